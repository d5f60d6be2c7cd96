"""Adding the products of a block's design columns to states: the inner loops of a fit."""

from regfuncs.core.kernels.block import SLOT, Block, slot
from regfuncs.core.kernels.compiler import compiled, inlined
from regfuncs.core.kernels.lanes import Lanes, Mask, first_lanes, fma, splat, sqrt, totals, transpose, where
from regfuncs.core.kernels.memory import Pointer, Record, at, doubles, integers, load, prefetch, stack_square, store
from regfuncs.core.kernels.state import add_to, entry, sums_of
from regfuncs.core.kernels.wide import Wide, choose, load_wide, rough_product, wide, wide_at, widen, zero_unless
from regfuncs.core.layout import SPAN, WIDTH

AHEAD = 4 * WIDTH  # many large states do not fit in the cache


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
            sums = sums_of(plan, doubles(block.owners[ends[run]]))
            _add_run(block, ends[run], ends[run + 1], size, together, norms, sums)
        norms, next_norms = next_norms, norms


@inlined
def _add_run(block: Block, start: int, stop: int, size: int, together: int, norms: Pointer, sums: Wide) -> None:
    """Add the dot product of each weighted column with each design column up to it, `together` in one pass."""
    dots, entries = wide(stack_square(), stack_square()), entry(size, 0)
    for lane in range(WIDTH):
        dots[lane] = widen(0.0)
    i = j = 0
    for place in range(0, entries, WIDTH):
        for first in range(0, min(entries - place, WIDTH), together):
            i, j = _find_dots(block, start, stop, size, i, j, together, norms, wide_at(dots, first))
        add_to(sums, place, zero_unless(first_lanes(entries - place), wide(totals(dots.hi), totals(dots.lo))))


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
    block: Block, start: int, stop: int, size: int, i: int, j: int, count: int, norms: Pointer, dots: Wide
) -> tuple[int, int]:
    """The dot products for `count` entries from (i, j) on, each still spread over its lanes. Returns the next entry.

    Σ|a·b| is at most the product of the norms (Cauchy–Schwarz). A running sum that starts at three times that stays
    within a factor of two of itself. Then each step's change is exact, and one FMA recovers what the step rounded
    away: six operations for a product, where the usual way takes twelve.
    """
    running, biases, pairs = wide(stack_square(), stack_square()), stack_square(), integers(stack_square())
    last = start + ((stop - start - 1) & -WIDTH)
    ahead = at(block.ahead, min(entry(i, j) >> 1, size - 3))
    first, second, third = ahead[0], ahead[1], ahead[2]
    for lane in range(count):
        pairs[lane], pairs[WIDTH + lane] = i, j
        biases[lane] = splat(3.0 * norms[i] * norms[j])
        running[lane] = wide(biases[lane], splat(0.0))
        i, j = _next_entry(i, j, size)
    for row in range(start, last, WIDTH):
        prefetch(first + 8 * row)
        prefetch(second + 8 * row)
        prefetch(third + 8 * row)
        _step_dots(block, pairs, count, row, first_lanes(WIDTH), running)
    _step_dots(block, pairs, count, last, first_lanes(stop - last), running)
    for lane in range(count):
        dots[lane] = wide(running.hi[lane] - biases[lane], running.lo[lane])
    return i, j


@inlined
def _next_entry(i: int, j: int, size: int) -> tuple[int, int]:
    """After the last comes the first again, to fill spare lanes."""
    return (i + 1 if i + 1 < size else 0, 0) if i == j else (i, j + 1)


@inlined
def _step_dots(block: Block, pairs: Pointer, count: int, row: int, present: Mask, running: Wide) -> None:
    for lane in range(count):
        a, b = slot(block.weighted, pairs[lane]), slot(block.design, pairs[WIDTH + lane])
        running[lane] = choose(
            present, _biased_step(running[lane], load_wide(a, row), load_wide(b, row)), running[lane]
        )


@inlined
def _biased_step(running: Wide, a: Wide, b: Wide) -> Wide:
    rounded: Lanes = fma(a.hi, b.hi, running.hi)
    lost = fma(a.hi, b.hi, running.hi - rounded)
    return wide(rounded, running.lo + fma(a.lo, b.hi, fma(a.hi, b.lo, lost)))


@compiled
def add_rows(plan: Record, block: Block) -> None:
    """Add each row to its own state: eight entries' products for eight rows, turned so that each row has one Lanes."""
    products, states = wide(stack_square(), stack_square()), integers(stack_square())
    size, entries, low_at, rows = plan.terms + 2, plan.entries, plan.low_at, block.rows
    for start in range(0, rows, WIDTH):
        for column in range(size):
            prefetch(block.ahead[column] + 8 * start)
        for lane in range(WIDTH):
            states[lane] = block.owners[min(start + lane, rows - 1)]  # rows past the end add zeros
        a, b, i, j = at(block.weighted, start), at(block.design, start), 0, 0
        for place in range(0, entries, WIDTH):
            for lane in range(WIDTH):
                products[lane] = rough_product(load_wide(slot(a, i), 0), load_wide(slot(b, j), 0))
                i, j = _next_entry(i, j, size)
            transpose(products.hi)
            transpose(products.lo)
            used = first_lanes(entries - place)
            for lane in range(WIDTH):
                sums = wide(at(doubles(states[lane]), place), at(doubles(states[lane]), low_at + place))
                prefetch(at(sums.hi, AHEAD))
                prefetch(at(sums.lo, AHEAD))
                add_to(sums, 0, zero_unless(used, products[lane]))
