"""Adding the products of a block's design columns to states: the inner loops of a fit."""

from regfuncs.core.kernels.compiler import compiled, inlined
from regfuncs.core.kernels.lanes import Lanes, first_lanes, fma, splat, sqrt, total, transpose, where
from regfuncs.core.kernels.memory import Pointer, Record, at, doubles, load, prefetch, stack_square, store
from regfuncs.core.kernels.state import HEAVIER, design_column, entry, move_shift, sums_of
from regfuncs.core.kernels.wide import Wide, load_wide, rough_product, wide, widen, zero_unless
from regfuncs.core.layout import SPAN, WIDTH

SLOT = 2 * SPAN
AHEAD = 4 * WIDTH  # many large states do not fit in the cache


@inlined
def slot(work: Pointer, index: int) -> Wide:
    return wide(at(work, index * SLOT), at(work, index * SLOT + SPAN))


@inlined
def values_of(plan: Record, design: Pointer, variable: int) -> Pointer:
    return at(design, design_column(plan, variable) * SLOT)


@compiled
def anchor(plan: Record, design: Pointer, weights: Pointer, state: Pointer, start: int, stop: int) -> None:
    """Take a state's shift from these rows, if it has none or one of them is much heavier."""
    # Without weights the row count serves as the anchor's weight: all that matters is whether it is zero.
    for i in range(start, stop):
        if weights[i] > HEAVIER * state[plan.anchor_at]:
            for variable in range(plan.predictors + 1):
                move_shift(plan, state, variable, values_of(plan, design, variable)[i])
            if not plan.weighted:
                return
            state[plan.anchor_at] = weights[i]


@compiled
def add_run(
    plan: Record, design: Pointer, weighted: Pointer, state: Pointer, start: int, stop: int, norms: Pointer
) -> None:
    """Add consecutive rows to one state, a dot product for each entry."""
    size, rows, sums = plan.terms + 2, stop - start, sums_of(plan, state)
    design, weighted = at(design, start), at(weighted, start)
    for i in range(size):
        norms[i] = _norm(at(weighted, i * SLOT), at(design, i * SLOT), rows)
    for i in range(size):
        sums[entry(i, 0)] += _dot(slot(weighted, i), slot(design, 0), rows, norms[i] * norms[0], True)
        for j in range(1, i + 1):
            sums[entry(i, j)] += _dot(slot(weighted, i), slot(design, j), rows, norms[i] * norms[j], False)


@inlined
def _norm(a: Pointer, b: Pointer, rows: int) -> float:
    even = odd = splat(0.0)
    whole = (rows - 1) & -WIDTH
    for i in range(0, whole, WIDTH):
        even, odd = odd, fma(load(a, i), load(b, i), even)
    last = where(first_lanes(rows - whole), load(a, whole) * load(b, whole), 0.0)
    return sqrt(total(even + odd + last))


@inlined
def _dot(a: Wide, b: Wide, rows: int, bound: float, b_is_constant: bool) -> Wide:
    """Σ a·b in double-double, given that Σ|a·b| ≤ bound, as the product of the norms is (Cauchy–Schwarz).

    The running sum starts at 3·bound and so stays within a factor of two of itself. Then each step's change is exact,
    and one FMA recovers what the step rounded away: six operations for a product, where the usual way takes twelve.
    """
    bias = splat(3.0 * bound)
    even = odd = wide(bias, splat(0.0))  # two sums, taken in turn, hide the FMA's latency
    whole = (rows - 1) & -WIDTH
    for i in range(0, whole, WIDTH):
        even, odd = odd, _biased_step(even, load_wide(a, i), widen(1.0) if b_is_constant else load_wide(b, i))
    left = first_lanes(rows - whole)
    even = _biased_step(even, zero_unless(left, load_wide(a, whole)), zero_unless(left, load_wide(b, whole)))
    return wide(total((even.hi - bias) + (odd.hi - bias)), total(even.lo + odd.lo))


@inlined
def _biased_step(running: Wide, a: Wide, b: Wide) -> Wide:
    rounded: Lanes = fma(a.hi, b.hi, running.hi)
    lost = fma(a.hi, b.hi, running.hi - rounded)
    return wide(rounded, running.lo + fma(a.lo, b.hi, fma(a.hi, b.lo, lost)))


@compiled
def add_rows(plan: Record, design: Pointer, weighted: Pointer, owners: Pointer, rows: int) -> None:
    """Add each row to its own state: eight entries' products for eight rows, turned so that each row has one Lanes."""
    high, low = stack_square(), stack_square()
    entries, low_at = plan.entries, plan.low_at
    for start in range(0, rows, WIDTH):
        i = j = 0
        for place in range(0, entries, WIDTH):
            used = first_lanes(entries - place)
            for lane in range(WIDTH):
                high[lane] = low[lane] = splat(0.0)
                if place + lane < entries:
                    product = rough_product(load_wide(slot(weighted, i), start), load_wide(slot(design, j), start))
                    high[lane], low[lane] = product.hi, product.lo
                    i, j = (i + 1, 0) if i == j else (i, j + 1)
            transpose(high)
            transpose(low)
            for lane in range(min(WIDTH, rows - start)):
                state = at(doubles(owners[start + lane]), place)
                prefetch(at(state, AHEAD))
                prefetch(at(state, low_at + AHEAD))
                before = wide(load(state, 0), load(state, low_at))
                after = before + wide(high[lane], low[lane])
                store(state, 0, where(used, after.hi, before.hi))  # the unused lanes hold the counts and shifts
                store(state, low_at, where(used, after.lo, before.lo))
