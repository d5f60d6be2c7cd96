"""A state's hash table of cells, which grows as levels appear.

A cell is one block of memory: a CELL record, 16 bytes of key for each of its categories, a row of sums for each of its
terms, and the bytes of any long labels. A row's hi parts, and then its lo parts, are the term's products with the plain
columns (`width` of them) and with every cell's terms up to its own.
"""

from regfuncs.core.kernels.deriving import list_at, program_at
from regfuncs.core.kernels.holding import give_back, hold
from regfuncs.core.kernels.keys import hashed, is_same, long_length
from regfuncs.core.layout import CELL, GROUP, MAX_SUMMED, STATE_HEAD, TABLE, WIDTH, Fault
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    aligned,
    at,
    copy_bytes,
    doubles,
    integers,
    records_of,
)
from regfuncs.core.machine.wide import Wide, wide

cell_at, table_at, head_at, _group_at = (records_of(layout) for layout in (CELL, TABLE, STATE_HEAD, GROUP))
CELL_BYTES, TABLE_BYTES = CELL.itemsize, TABLE.itemsize
FEWEST_BUCKETS = 16


@inlined
def group_at(program_address: int, index: int) -> Record:
    return _group_at(address(list_at(program_address, program_at(program_address, 0).groups_at)), index)


@inlined
def row_of(cell: Record, term: int) -> Wide:
    """The sums of the cell's term of this number."""
    sums = at(doubles(cell.rows), 2 * term * cell.length)
    return wide(sums, at(sums, cell.length))


@inlined
def find(program_address: int, state: int, index: int, sources: Pointer, count: int, key: Pointer) -> int:
    """The address of the cell with this key, made if need be, or minus a Fault. `sources` and `count` are the keys
    of group `index`."""
    code = index
    for i in range(count):
        code = hashed(code, sources[i] < 0, at(key, 2 * i), 0)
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
    is_equal = True
    for i in range(count):
        is_equal = is_equal and is_same(sources[i] < 0, at(key, 2 * i), 0, integers(cell + CELL_BYTES + 16 * i), 0)
    return is_equal


@inlined
def _link(table: int, cell: int) -> None:
    buckets, mask = integers(table + TABLE_BYTES), table_at(table, 0).mask
    bucket = cell_at(cell, 0).hash & mask
    while buckets[bucket]:
        bucket = (bucket + 1) & mask
    buckets[bucket] = cell


@inlined
def _with_room(held: int, old: int) -> int:
    """A table that is under a quarter full, or minus a Fault."""
    if old and 4 * table_at(old, 0).cells <= table_at(old, 0).mask:
        return old
    buckets = 4 * (table_at(old, 0).mask + 1) if old else FEWEST_BUCKETS
    table = hold(held, TABLE_BYTES + 8 * buckets)
    if table > 0:
        if old:
            copy_bytes(table, old, TABLE_BYTES)
            give_back(held, old, TABLE_BYTES + 8 * (table_at(old, 0).mask + 1))
        table_at(table, 0).mask = buckets - 1
        cell = table_at(table, 0).newest
        while cell:
            _link(table, cell)
            cell = cell_at(cell, 0).previous
    return table


@compiled
def _insert(program_address: int, state: int, index: int, key: Pointer, code: int) -> int:
    held = program_at(program_address, 0).held
    group, place = group_at(program_address, index), _with_room(held, head_at(state, 0).table)
    if place < 0:
        return place
    head_at(state, 0).table = place
    table, sources = table_at(place, 0), list_at(program_address, group.keys_at)
    if table.terms + group.values > MAX_SUMMED:
        return -Fault.TOO_MANY_LEVELS.value
    length = (program_at(program_address, 0).width + table.terms + group.values + WIDTH - 1) & -WIDTH
    size = text_at = CELL_BYTES + 16 * group.keys + 8 * WIDTH + 16 * length * group.values
    for i in range(group.keys):
        size += long_length(sources[i] < 0, at(key, 2 * i))
    new = hold(held, size)
    if new < 0:
        return new
    cell, own = cell_at(new, 0), integers(new + CELL_BYTES)
    cell.previous, cell.hash, cell.group, cell.first, cell.size = table.newest, code, index, table.terms, size
    cell.rows, cell.length = aligned(new + CELL_BYTES + 16 * group.keys), length
    copy_bytes(own, key, 16 * group.keys)
    for i in range(group.keys):
        label = long_length(sources[i] < 0, at(key, 2 * i))
        if label:
            own[2 * i + 1] = new + text_at
            copy_bytes(new + text_at, key[2 * i + 1], label)
            text_at += label
    table.newest, table.terms, table.cells = new, table.terms + group.values, table.cells + 1
    _link(place, new)
    return new


@inlined
def free_cells(held: int, head: Record) -> None:
    if head.table:
        table = table_at(head.table, 0)
        while table.newest:
            cell = table.newest
            table.newest = cell_at(cell, 0).previous
            give_back(held, cell, cell_at(cell, 0).size)
        give_back(held, head.table, TABLE_BYTES + 8 * (table.mask + 1))
        head.table = 0
