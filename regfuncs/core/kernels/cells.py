"""A state's hash table of cells, which grows as levels appear.

A cell is one block of memory: a CELL record, 16 bytes of key for each of its categories, a row of sums for each of its
terms, and the bytes of any long labels. A row's hi parts, and then its lo parts, are the term's products with the plain
columns (`width` of them) and with every cell's terms up to its own.
"""

from regfuncs.core.kernels.deriving import list_at, program_at
from regfuncs.core.layout import CELL, GROUP, MAX_HELD, MAX_SUMMED, STATE_HEAD, TABLE, WIDTH, Fault
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    add_atomically,
    address,
    aligned,
    allocate_zeros,
    at,
    copy_bytes,
    differ,
    doubles,
    integers,
    octets,
    records_of,
    release,
)
from regfuncs.core.machine.wide import Wide, wide

cell_at, table_at, head_at, _group_at = (records_of(layout) for layout in (CELL, TABLE, STATE_HEAD, GROUP))
CELL_BYTES, TABLE_BYTES = CELL.itemsize, TABLE.itemsize
FEWEST_BUCKETS, INLINE = 16, 12
MIX = 0x2545F4914F6CDD1D


@inlined
def group_at(program_address: int, index: int) -> Record:
    return _group_at(address(list_at(program_address, program_at(program_address, 0).groups_at)), index)


@inlined
def row_of(cell: Record, term: int) -> Wide:
    """The sums of the cell's term of this number."""
    sums = at(doubles(cell.rows), 2 * term * cell.length)
    return wide(sums, at(sums, cell.length))


@inlined
def _long_length(sources: Pointer, key: Pointer, index: int) -> int:
    """A label's length if its key only points to it, and otherwise 0."""
    length = key[2 * index] & 0xFFFFFFFF
    return length if sources[index] < 0 and length > INLINE else 0


@inlined
def _mixed(code: int, word: int) -> int:
    code = (code ^ word) * MIX
    return code ^ (code >> 32 & 0xFFFFFFFF)


@compiled
def _hash_bytes(place: int, length: int) -> int:
    code = integers(place + length - 8)[0]
    for i in range(length >> 3):
        code = _mixed(code * MIX, integers(place)[i])
    return code


@inlined
def find(program_address: int, state: int, index: int, sources: Pointer, count: int, key: Pointer) -> int:
    """The address of the cell with this key, made if need be, or minus a Fault. `sources` and `count` are the keys
    of group `index`."""
    code = index
    for i in range(count):
        length = _long_length(sources, key, i)
        code = _mixed(_mixed(code, key[2 * i]), _hash_bytes(key[2 * i + 1], length) if length else key[2 * i + 1])
    table = head_at(state, 0).table
    if table:
        buckets, mask = integers(table + TABLE_BYTES), table_at(table, 0).mask
        bucket = code & mask
        while buckets[bucket]:
            cell = cell_at(buckets[bucket], 0)
            if cell.hash == code and cell.group == index and _is_key(buckets[bucket], sources, count, key):
                return buckets[bucket]
            bucket = (bucket + 1) & mask
    return _insert(program_address, state, index, key, code)


@inlined
def _is_key(cell: int, sources: Pointer, count: int, key: Pointer) -> bool:
    own = integers(cell + CELL_BYTES)
    for i in range(count):
        length = _long_length(sources, key, i)
        if own[2 * i] != key[2 * i]:
            return False
        if (
            differ(octets(own[2 * i + 1]), octets(key[2 * i + 1]), length)
            if length
            else own[2 * i + 1] != key[2 * i + 1]
        ):
            return False
    return True


@inlined
def _hold(program_address: int, size: int) -> int:
    """Zeroed memory, or minus a Fault. DuckDB neither counts nor spills it, so the process's total has a limit."""
    held = program_at(program_address, 0).held
    if integers(held)[0] + size > MAX_HELD:
        return -Fault.TOO_MUCH_HELD.value
    place = allocate_zeros(1, size)
    add_atomically(held, size if place else 0)
    return place if place else -Fault.OUT_OF_MEMORY.value


@inlined
def _give_back(program_address: int, place: int, size: int) -> None:
    add_atomically(program_at(program_address, 0).held, -size)
    release(place)


@inlined
def _link(table: int, cell: int) -> None:
    buckets, mask = integers(table + TABLE_BYTES), table_at(table, 0).mask
    bucket = cell_at(cell, 0).hash & mask
    while buckets[bucket]:
        bucket = (bucket + 1) & mask
    buckets[bucket] = cell


@inlined
def _with_room(program_address: int, old: int) -> int:
    """A table that is under a quarter full, or minus a Fault."""
    if old and 4 * table_at(old, 0).cells <= table_at(old, 0).mask:
        return old
    buckets = 4 * (table_at(old, 0).mask + 1) if old else FEWEST_BUCKETS
    table = _hold(program_address, TABLE_BYTES + 8 * buckets)
    if table > 0:
        if old:
            copy_bytes(table, old, TABLE_BYTES)
            _give_back(program_address, old, TABLE_BYTES + 8 * (table_at(old, 0).mask + 1))
        table_at(table, 0).mask = buckets - 1
        cell = table_at(table, 0).newest
        while cell:
            _link(table, cell)
            cell = cell_at(cell, 0).previous
    return table


@compiled
def _insert(program_address: int, state: int, index: int, key: Pointer, code: int) -> int:
    group, place = group_at(program_address, index), _with_room(program_address, head_at(state, 0).table)
    if place < 0:
        return place
    head_at(state, 0).table = place
    table, sources = table_at(place, 0), list_at(program_address, group.keys_at)
    if table.terms + group.values > MAX_SUMMED:
        return -Fault.TOO_MANY_LEVELS.value
    length = (program_at(program_address, 0).width + table.terms + group.values + WIDTH - 1) & -WIDTH
    size = text_at = CELL_BYTES + 16 * group.keys + 8 * WIDTH + 16 * length * group.values
    for i in range(group.keys):
        size += _long_length(sources, key, i)
    new = _hold(program_address, size)
    if new < 0:
        return new
    cell, own = cell_at(new, 0), integers(new + CELL_BYTES)
    cell.previous, cell.hash, cell.group, cell.first, cell.size = table.newest, code, index, table.terms, size
    cell.rows, cell.length = aligned(new + CELL_BYTES + 16 * group.keys), length
    copy_bytes(own, key, 16 * group.keys)
    for i in range(group.keys):
        if _long_length(sources, key, i):
            own[2 * i + 1] = new + text_at
            copy_bytes(new + text_at, key[2 * i + 1], _long_length(sources, key, i))
            text_at += _long_length(sources, key, i)
    table.newest, table.terms, table.cells = new, table.terms + group.values, table.cells + 1
    _link(place, new)
    return new


def free(program_address: int, states: int, count: int) -> int:
    for i in range(count):
        head = head_at(integers(states)[i], 0)
        if head.table:
            table = table_at(head.table, 0)
            while table.newest:
                cell = table.newest
                table.newest = cell_at(cell, 0).previous
                _give_back(program_address, cell, cell_at(cell, 0).size)
            _give_back(program_address, head.table, TABLE_BYTES + 8 * (table.mask + 1))
            head.table = 0
    return Fault.NONE.value
