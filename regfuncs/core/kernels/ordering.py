"""Finding and making runs of rows with one state, which are added several times as fast as scattered rows."""

from regfuncs.core.kernels.block import Block
from regfuncs.core.kernels.columns import uint16s
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.memory import Pointer, at

SHORTEST_RUN = 4  # below this many rows a state, on average, it is faster to add row by row
SAMPLE = 32
MOST_ORDERED = 2048  # the rows in one of DuckDB's vectors
WORTH_ORDERING = 400  # products in a run, to repay the sort
TABLE_BITS = 12
TABLE_SIZE = 1 << TABLE_BITS
ORDERING_WORDS = (TABLE_SIZE + 3 * MOST_ORDERED) // 4
GOLDEN = 0x61C88647  # 2³² / φ², which spreads evenly spaced addresses evenly


@inlined
def _changes(owners: Pointer, rows: int) -> int:
    changes = 0
    for i in range(1, rows):
        changes += owners[i] != owners[i - 1]
    return changes


@inlined
def looks_scattered(owners: Pointer, rows: int) -> bool:
    return rows > SAMPLE and 3 * _changes(owners, SAMPLE + 1) > SAMPLE


@inlined
def one_run(block: Block) -> int:
    block.ends[0], block.ends[1] = 0, block.rows
    return 1


@compiled
def find_runs(block: Block) -> int:
    """Fill in the block's `ends`. Returns how many runs there are, or 0 if they are too short to be worth it."""
    owners, rows, ends = block.owners, block.rows, block.ends
    changes = _changes(owners, rows)
    if not changes:
        return one_run(block)
    if (changes + 1) * SHORTEST_RUN > rows:
        return 0
    ends[0], runs = 0, 1
    for i in range(1, rows):
        ends[runs] = i
        runs += owners[i] != owners[i - 1]
    ends[runs] = rows
    return runs


@compiled
def order_by_state(owners: Pointer, rows: int, entries: int, order: Pointer, ordered: Pointer, work: Pointer) -> bool:
    """A stable counting sort: `order` receives the rows' numbers, and `ordered` their owners. Gives up, and returns
    False, if the runs would be too short to pay. `work` has ORDERING_WORDS."""
    table = uint16s(work)  # a hash table of groups, numbered from 1
    groups = at(table, TABLE_SIZE)
    places, firsts = at(groups, MOST_ORDERED), at(groups, 2 * MOST_ORDERED)
    for i in range(TABLE_SIZE):
        table[i] = 0
    found, shortest = 0, 2 * SHORTEST_RUN + WORTH_ORDERING // entries
    for row in range(rows):
        owner = owners[row]
        bucket = ((owner >> 3 & 0xFFFFFFFF) * GOLDEN >> 32 - TABLE_BITS) & (TABLE_SIZE - 1)
        while table[bucket] and owners[firsts[table[bucket]]] != owner:
            bucket = (bucket + 1) & (TABLE_SIZE - 1)
        if not table[bucket]:
            found += 1
            if found * shortest > rows:
                return False
            table[bucket], firsts[found], places[found] = found, row, 0
        groups[row] = group = table[bucket]
        places[group] += 1
    start = 0
    for index in range(1, found + 1):
        places[index], start = start, start + places[index]
    for row in range(rows):
        place = places[groups[row]]
        places[groups[row]] = place + 1
        order[place], ordered[place] = row, owners[row]
    return True
