"""Adding a block's products to states a run of rows at a time, as dot products of its columns."""

from regfuncs.core import native
from regfuncs.core.kernels.block import SLOT, Block, slot
from regfuncs.core.kernels.state import add_to, entry, next_entry, sums_of
from regfuncs.core.layout import SPAN, WIDTH
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import Lanes, Mask, first_lanes, fma, splat, sqrt, total, totals, where
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    at,
    doubles,
    integers,
    load,
    prefetch,
    stack_room,
    stack_square,
    store,
)
from regfuncs.core.machine.wide import Wide, choose, load_wide, wide, wide_at, widen, zero_unless

LONG_RUN, FEWEST_TILED = 48, 6  # the rows and the columns from which tiles are faster
SIDE = 3
TILES_FIT = native.has_avx512()  # in the registers; elsewhere tiles are slower, though they give the same bits
TILE, DIAGONAL_TILE = SIDE * SIDE, SIDE * (SIDE + 1) // 2

stack_tile = stack_room(TILE)


@compiled
def add_runs(plan: Record, block: Block, runs: int) -> None:
    """Add each run of consecutive rows to its state."""
    if plan.terms == 1:  # with constant sizes the loops unroll, which a window's short runs need
        _add_runs(plan, block, runs, 3, 6)
    else:
        _add_runs(plan, block, runs, plan.terms + 2, 4)


@inlined
def _add_runs(plan: Record, block: Block, runs: int, size: int, together: int) -> None:
    ends, norms, next_norms = block.ends, block.scratch, at(block.scratch, SPAN)
    for run in range(-1, runs):  # the norms are found one run early, so that nothing waits for their square roots
        if run + 1 < runs:
            _find_norms(block, ends[run + 1], ends[run + 2], size, next_norms)
        if run >= 0:
            start, stop = ends[run], ends[run + 1]
            sums = sums_of(plan, doubles(block.owners[start]))
            if TILES_FIT and size >= FEWEST_TILED and stop - start >= LONG_RUN:
                _add_in_tiles(block, start, stop, size, norms, sums)
            else:
                _add_in_order(block, start, stop, size, together, norms, sums)
        norms, next_norms = next_norms, norms


@inlined
def _add_in_order(block: Block, start: int, stop: int, size: int, together: int, norms: Pointer, sums: Wide) -> None:
    """Take the entries as the state keeps them, `together` in one pass, so that eight can be added to it at once."""
    dots, pairs, entries = wide(stack_square(), stack_square()), integers(stack_square()), entry(size, 0)
    for lane in range(WIDTH):
        dots[lane] = widen(0.0)
    i = j = 0
    for place in range(0, entries, WIDTH):
        for first in range(0, min(entries - place, WIDTH), together):
            for index in range(together):
                pairs[2 * index], pairs[2 * index + 1] = i, j
                i, j = next_entry(i, j, size)
            ahead = at(block.ahead, min((place + first) >> 1, size - 3))
            _find_dots(block, start, stop, pairs, together, norms, ahead, wide_at(dots, first))
        add_to(sums, place, zero_unless(first_lanes(entries - place), wide(totals(dots.hi), totals(dots.lo))))


@compiled
def _add_in_tiles(block: Block, start: int, stop: int, size: int, norms: Pointer, sums: Wide) -> None:
    """Take the entries in square tiles, so that each value that is loaded serves several products."""
    tile, tiles = 0, entry((size + SIDE - 1) // SIDE, 0)
    for top in range(0, size, SIDE):
        for left in range(0, top + 1, SIDE):
            ahead = at(block.ahead, tile * (size - 3) // (tiles - 1))
            if left == top:
                _add_tile(block, start, stop, size, top, top, DIAGONAL_TILE, norms, ahead, sums)
            else:
                _add_tile(block, start, stop, size, top, left, TILE, norms, ahead, sums)
            tile += 1


@inlined
def _add_tile(
    block: Block,
    start: int,
    stop: int,
    size: int,
    top: int,
    left: int,
    count: int,
    norms: Pointer,
    ahead: Pointer,
    sums: Wide,
) -> None:
    dots, pairs = wide(stack_tile(), stack_tile()), integers(stack_square())
    i = j = 0
    for index in range(count):
        pairs[2 * index], pairs[2 * index + 1] = min(top + i, size - 1), min(left + j, size - 1)
        i, j = _next_in_tile(i, j, count)
    _find_dots(block, start, stop, pairs, count, norms, ahead, dots)
    i = j = 0
    for index in range(count):
        if top + i < size:
            sums[entry(top + i, left + j)] += wide(total(dots.hi[index]), total(dots.lo[index]))
        i, j = _next_in_tile(i, j, count)


@inlined
def _next_in_tile(i: int, j: int, count: int) -> tuple[int, int]:
    return (i + 1, 0) if j == (SIDE - 1 if count == TILE else i) else (i, j + 1)


@inlined
def _find_norms(block: Block, start: int, stop: int, size: int, norms: Pointer) -> None:
    """Each column's root weighted sum of squares."""
    squares, last = stack_square(), start + ((stop - start - 1) & -WIDTH)
    for lane in range(WIDTH):
        squares[lane] = splat(0.0)
    for column in range(size):
        a, b = at(block.weighted, column * SLOT), at(block.design, column * SLOT)
        even, odd = where(first_lanes(stop - last), load(a, last) * load(b, last), 0.0), splat(0.0)
        for row in range(start, last, WIDTH):  # two sums, taken in turn, hide the FMA's latency
            even, odd = odd, fma(load(a, row), load(b, row), even)
        squares[column % WIDTH] = even + odd
        if column % WIDTH == WIDTH - 1 or column == size - 1:
            store(norms, column & -WIDTH, sqrt(totals(squares)))


@inlined
def _find_dots(
    block: Block, start: int, stop: int, pairs: Pointer, count: int, norms: Pointer, ahead: Pointer, dots: Wide
) -> None:
    """For each pair, a weighted column's dot product with a design column, still spread over its lanes. Meanwhile,
    fetch the next block of three inputs.

    Σ|a·b| is at most the product of the norms (Cauchy–Schwarz). A running sum that starts at three times that stays
    within a factor of two of itself. Then each step's change is exact, and one FMA recovers what the step rounded
    away: six operations for a product, where the usual way takes twelve.
    """
    running, biases = wide(stack_tile(), stack_tile()), doubles(stack_square())
    last = start + ((stop - start - 1) & -WIDTH)
    first, second, third = ahead[0], ahead[1], ahead[2]
    for index in range(count):
        biases[index] = 3.0 * norms[pairs[2 * index]] * norms[pairs[2 * index + 1]]
        running[index] = widen(biases[index])
    for row in range(start, last, WIDTH):
        prefetch(first + 8 * row)
        prefetch(second + 8 * row)
        prefetch(third + 8 * row)
        _step_dots(block, pairs, count, row, first_lanes(WIDTH), running)
    _step_dots(block, pairs, count, last, first_lanes(stop - last), running)
    for index in range(count):
        dots[index] = wide(running.hi[index] - biases[index], running.lo[index])


@inlined
def _step_dots(block: Block, pairs: Pointer, count: int, row: int, present: Mask, running: Wide) -> None:
    for index in range(count):
        a, b = slot(block.weighted, pairs[2 * index]), slot(block.design, pairs[2 * index + 1])
        after = _biased_step(running[index], load_wide(a, row), load_wide(b, row))
        running[index] = choose(present, after, running[index])


@inlined
def _biased_step(running: Wide, a: Wide, b: Wide) -> Wide:
    rounded: Lanes = fma(a.hi, b.hi, running.hi)
    lost = fma(a.hi, b.hi, running.hi - rounded)
    return wide(rounded, running.lo + fma(a.lo, b.hi, fma(a.hi, b.lo, lost)))
