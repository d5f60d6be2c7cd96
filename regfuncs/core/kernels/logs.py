"""A log of sums for pairs of numbers, such as a firm's and a year's. Entries are only appended, which is many times as
fast as finding each pair in a table. When they far outnumber the levels, those of each pair are added up."""

from regfuncs.core.kernels.columns import uint32s
from regfuncs.core.kernels.holding import give_back, hold, resized
from regfuncs.core.layout import LOG, Fault
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.memory import Pointer, Record, at, doubles, integers, prefetch, records_of
from regfuncs.core.machine.wide import Wide, wide

log_at = records_of(LOG)
LOG_BYTES = LOG.itemsize
ENTRIES_A_LEVEL, FEWEST_CONDENSED = 16, 4096
AHEAD = 16


@inlined
def number_in(entries: int, index: int, side: int) -> int:
    return integers(entries)[2 * index] >> (0 if side else 32) & 0xFFFFFFFF


@inlined
def value_in(entries: int, index: int) -> float:
    return doubles(entries)[2 * index + 1]


@inlined
def append(log: Record, first: int, second: int, value: Wide) -> None:
    """There must be room for two entries, since a lo part takes one of its own."""
    entry = at(integers(log.entries), 2 * log.count)
    entry[0], doubles(entry)[1] = first << 32 | second, value.hi
    if value.lo:
        entry[2], doubles(entry)[3] = first << 32 | second, value.lo
    log.count += 1 + (value.lo != 0.0)


def sort_log(place: int, side: int, levels: int, held: int) -> int:
    """By one side's numbers, of which there are `levels`."""
    log = log_at(place, 0)
    if not log.count:
        return Fault.NONE.value
    memory = hold(held, 8 * levels)
    ordered = hold(held, 16 * log.room) if memory > 0 else memory
    if ordered > 0:
        _scatter(log.entries, log.count, side, integers(memory), levels, integers(ordered))
        give_back(held, log.entries, 16 * log.room)
        log.entries = ordered
    give_back(held, max(memory, 0), 8 * levels)
    return max(-ordered, 0)


@inlined
def _scatter(entries: int, count: int, side: int, starts: Pointer, levels: int, ordered: Pointer) -> None:
    for index in range(count):
        starts[uint32s(entries)[4 * index + 1 - side]] += 1
    start = 0
    for level in range(levels):
        starts[level], start = start, start + starts[level]
    for index in range(count):
        prefetch(at(starts, number_in(entries, min(index + 2 * AHEAD, count - 1), side)))
        prefetch(at(ordered, 2 * starts[number_in(entries, min(index + AHEAD, count - 1), side)]))
        level = number_in(entries, index, side)
        to = starts[level]
        starts[level] = to + 1
        ordered[2 * to], ordered[2 * to + 1] = integers(entries)[2 * index], integers(entries)[2 * index + 1]


_sort = linked(sort_log)


@compiled
def _condense(place: int, firsts: int, seconds: int, held: int) -> int:
    side, others = int(seconds > firsts), min(firsts, seconds)
    memory = hold(held, 32 * others)
    fault = _sort(place, side, max(firsts, seconds), held) if memory > 0 else -memory
    log = log_at(place, 0)
    sums = wide(doubles(memory), at(doubles(memory), others))
    stamps, met = at(integers(memory), 2 * others), at(integers(memory), 3 * others)
    index, count = 0, 0 if fault else log.count
    log.count -= count
    while index < count:
        level, distinct = number_in(log.entries, index, side), 0
        while index < count and number_in(log.entries, index, side) == level:
            other = number_in(log.entries, index, 1 - side)
            if stamps[other] != level + 1:
                stamps[other], met[distinct], sums[other] = level + 1, other, wide(0.0, 0.0)
                distinct += 1
            sums[other] += value_in(log.entries, index)
            index += 1
        for i in range(distinct):  # a sum has a lo part only if it took two entries or more
            append(log, met[i] if side else level, level if side else met[i], sums[met[i]])
    give_back(held, max(memory, 0), 32 * others)
    return fault


@compiled
def reserve(place: int, more: int, firsts: int, seconds: int, held: int) -> int:
    """Make room for more entries. The two sides have so many numbers."""
    log = log_at(place, 0)
    if log.count + more <= log.room:
        return Fault.NONE.value
    is_long = log.count > ENTRIES_A_LEVEL * max(firsts, seconds) + FEWEST_CONDENSED
    fault = _condense(place, firsts, seconds, held) if is_long else Fault.NONE.value
    if fault:
        return fault
    room = max(log.count + (log.count >> 1) + more, log.room)
    entries = resized(held, log.entries, 16 * log.room, 16 * room)
    if entries > 0:
        log.entries, log.room = entries, room
    return max(-entries, 0)


@inlined
def free_log(place: int, held: int) -> None:
    log = log_at(place, 0)
    give_back(held, log.entries, 16 * log.room)
    log.entries = log.count = log.room = 0
