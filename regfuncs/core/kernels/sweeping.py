"""Walking an absorbed factor's levels, each with s: its weighted sums of the design's columns. s₀ is its weight.

Sweeping a factor out takes Σ s·sᵀ / s₀ from the sums of products, which leaves those within its levels. That is exact,
and costs a level only the square of the number of columns that it meets.
"""

import math
from typing import NamedTuple

from regfuncs.core.kernels.logs import number_in, value_in
from regfuncs.core.kernels.state import entry, sums_of
from regfuncs.core.layout import LINK, WALK, WIDTH, Fault
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import splat
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    allocate_zeros,
    at,
    doubles,
    integers,
    plan_at,
    records_of,
    release,
)
from regfuncs.core.machine.wide import Wide, load_wide, plus_product, reciprocal, store_wide, wide, wide_at, widen

walk_at, link_at = records_of(WALK), records_of(LINK)


class Level(NamedTuple):
    sums: Wide  # 0 but for the columns that it met
    met: Pointer
    stamps: Pointer  # for each column, 1 + the last level that met it
    blocks: Pointer  # the first columns of the Lanes that hold those
    block_stamps: Pointer
    cursors: Pointer  # for each link, its next entry


@inlined
def _padded(count: int) -> int:
    return (count + WIDTH - 1) & -WIDTH


@compiled
def _begin(walk: Record) -> Level:
    """The caller releases its sums, whose address is 0 if there is no memory."""
    size = _padded(walk.columns) + WIDTH  # lists are written one place ahead
    words = integers(allocate_zeros(6 * size + walk.links, 8))
    cursors = at(words, 6 * size)
    for index in range(walk.links if address(words) else 0):
        link, stop = link_at(walk.links_at, index), link_at(walk.links_at, index).count
        while cursors[index] < stop:
            middle = (cursors[index] + stop) >> 1
            if number_in(link.entries, middle, link.side) < walk.first:
                cursors[index] = middle + 1
            else:
                stop = middle
    sums = wide(doubles(words), doubles(at(words, size)))
    return Level(sums, at(words, 2 * size), at(words, 3 * size), at(words, 4 * size), at(words, 5 * size), cursors)


@compiled
def _gather(walk: Record, number: int, level: Level, count: int) -> int:
    """Replace the `count` sums of the level before. Returns how many columns this one met."""
    sums, met, width = level.sums, level.met, walk.width
    for i in range(count):
        sums[met[i]] = wide(0.0, 0.0)
    payload, offsets = at(doubles(walk.payload), 2 * width * number), doubles(walk.offsets)
    plain, offset, count = wide(payload, at(payload, width)), wide(offsets, at(offsets, width)), 0
    for lane in range(width):
        column = integers(walk.places)[lane]
        if column >= 0:
            sums[column], met[count] = plain[lane] + plain[0] * offset[lane], column
            count += 1
    for index in range(walk.links):
        link, cursor = link_at(walk.links_at, index), level.cursors[index]
        entries, side, places = link.entries, link.side, integers(link.places)
        while cursor < link.count and number_in(entries, cursor, side) == number:
            column = places[number_in(entries, cursor, 1 - side)]
            if column >= 0:
                met[count] = column
                count += level.stamps[column] != number + 1
                level.stamps[column] = number + 1
                sums[column] += value_in(entries, cursor)
            cursor += 1
        level.cursors[index] = cursor
    return count


@inlined
def _spread(value: Wide) -> Wide:
    return wide(splat(value.hi), splat(value.lo))


def fill_levels(walk_address: int, first_column: int, plan_address: int, state: int) -> int:
    """Put a factor's levels into a plain state, as its columns from `first_column` on."""
    walk, sums = walk_at(walk_address, 0), sums_of(plan_at(plan_address, 0), doubles(state))
    level, count = _begin(walk), 0
    if not address(level.sums.hi):
        return Fault.OUT_OF_MEMORY.value
    for number in range(walk.first, walk.stop):
        own, count = first_column + number, _gather(walk, number, level, count)
        for i in range(count):
            sums[entry(max(own, level.met[i]), min(own, level.met[i]))] = level.sums[level.met[i]]
        sums[entry(own, own)] = level.sums[0]
    release(address(level.sums.hi))
    return Fault.NONE.value


def add_between(walk_address: int, square: int) -> int:
    """Add each s·sᵀ / s₀ to the lower triangle of a square that is padded to whole Lanes: hi parts, then lo parts."""
    walk = walk_at(walk_address, 0)
    level, count, size = _begin(walk), 0, _padded(walk.columns)
    if not address(level.sums.hi):
        return Fault.OUT_OF_MEMORY.value
    between = wide(doubles(square), at(doubles(square), size * size))
    for number in range(walk.first, walk.stop):
        count, blocks = _gather(walk, number, level, count), 0
        for i in range(count):
            level.blocks[blocks] = block = level.met[i] & -WIDTH
            blocks += level.block_stamps[block] != number + 1
            level.block_stamps[block] = number + 1
        inverse = reciprocal(level.sums[0])
        for i in range(count):
            column = level.met[i]
            mean, row = _spread(level.sums[column] * inverse), wide_at(between, column * size)
            for j in range(blocks):
                block = level.blocks[j]
                if block <= column:
                    store_wide(row, block, plus_product(load_wide(row, block), mean, load_wide(level.sums, block)))
    release(address(level.sums.hi))
    return Fault.NONE.value


def sweep(plan_address: int, state: int, squares: int, count: int) -> int:
    """Take `count` of `add_between`'s squares from a state. The columns keep their means, and so their shifts."""
    plan = plan_at(plan_address, 0)
    sums, size = sums_of(plan, doubles(state)), _padded(plan.terms + 2)
    inverse = reciprocal(sums[0])
    for i in range(1, plan.terms + 2):
        for j in range(1, i + 1):
            between = -(sums[entry(i, 0)] * inverse * sums[entry(j, 0)])
            for part in range(count):
                square = at(doubles(squares), 2 * part * size * size)
                between += wide(square, at(square, size * size))[i * size + j]
            sums[entry(i, j)] -= between
            doubles(state)[plan.between_at + i] = abs(between.hi)  # the diagonal comes last
    return Fault.NONE.value


def project(walk_address: int, mixes: int, outputs: int, weight_at: int, result: int) -> int:
    """For each level, minus its mean of the columns' mixes, which must be followed by a spare Lanes. If `weight_at` is
    not 0, that output is 1 / √s₀, whose square is the level's share in a row's leverage."""
    walk = walk_at(walk_address, 0)
    level, count = _begin(walk), 0
    if not address(level.sums.hi):
        return Fault.OUT_OF_MEMORY.value
    room = wide(doubles(level.blocks), doubles(level.block_stamps))
    for number in range(walk.first, walk.stop):
        count, place = _gather(walk, number, level, count), at(doubles(result), 2 * outputs * number)
        inverse, out = reciprocal(level.sums[0]), wide(place, at(place, outputs))
        for first in range(0, outputs, WIDTH):
            total = widen(0.0)
            for i in range(count):
                mix = at(doubles(mixes), 2 * outputs * level.met[i])
                total = plus_product(
                    total, _spread(level.sums[level.met[i]]), load_wide(wide(mix, at(mix, outputs)), first)
                )
            store_wide(room, 0, (total + 0.0) * _spread(-inverse))
            for lane in range(min(WIDTH, outputs - first)):
                out[first + lane] = room[lane]
        if weight_at:
            root = wide(math.sqrt(inverse.hi), 0.0)
            out[weight_at] = root + (inverse - root * root).hi / (2.0 * root.hi)
    release(address(level.sums.hi))
    return Fault.NONE.value
