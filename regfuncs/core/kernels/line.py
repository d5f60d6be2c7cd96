"""Adding scattered rows to straight lines' states, the commonest grouped fit.

A line's sums and counts are two Lanes, so one operation counts a row and adds all its products:

    hi parts of  Σw  Σwx  Σwxx  Σwy  Σwyx  Σwyy | rows  skipped
    lo parts of  Σw  Σwx  Σwxx  Σwy  Σwyx  Σwyy | 0     0
    x shift  y shift  and, if weighted, the weight of the row that they came from

Rows are shifted four at a time, as the Lanes x₀ y₀ x₁ y₁ x₂ y₂ x₃ y₃, and one step before they are added, so that
the processor need not wait for them.
"""

import math
from collections.abc import Callable

from regfuncs.core.kernels.block import Block, slot
from regfuncs.core.kernels.shifting import anchor
from regfuncs.core.kernels.state import HEAVIER, prefetch_state
from regfuncs.core.layout import WIDTH, state_offsets
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import lanes_of, picker, splat
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    at,
    copy_bytes,
    doubles,
    integers,
    load,
    prefetch,
    stack_square,
    store,
)
from regfuncs.core.machine.wide import (
    Wide,
    exact_sum,
    load_wide,
    plus_product,
    rough_product,
    store_wide,
    wide,
    widen,
    zero_unless,
)

ROWS, X_SHIFT, ANCHOR = (state_offsets(1, 1, True)[name] for name in ("count_at", "shift_at", "anchor_at"))
Y_SHIFT = X_SHIFT + 1
STEP = WIDTH // 2
AHEAD = 16  # rows

_pair = picker(0, 8, 1, 9, 2, 10, 3, 11)


@compiled
def add_line_rows(plan: Record, block: Block, all_kept: bool) -> None:
    rows, owners = block.rows, integers(block.scratch)
    nobody = doubles(stack_square())  # takes the rows past the end, and never needs a shift
    for word in range(ANCHOR + 1):
        nobody[word] = math.inf
    copy_bytes(owners, block.owners, 8 * rows)
    for i in range(AHEAD + STEP):
        owners[rows + i] = address(nobody)
        prefetch_state(owners[i])
    low = block.has_low[0] != 0 or block.has_low[1] != 0
    for variable in range(2):
        for i in range(0, rows if low and not block.has_low[variable] else 0, WIDTH):
            store(slot(block.design, variable + 1).lo, i, splat(0.0))
    if all_kept and not low and not plan.weighted:  # where a flag is constant, its code drops out
        _add(plan, block, owners, False, False, True)
    else:
        _add(plan, block, owners, plan.weighted != 0, low, all_kept)


@inlined
def _add(plan: Record, block: Block, owners: Pointer, weighted: bool, low: bool, all_kept: bool) -> None:
    design, weights = block.design, block.weighted
    next_x, next_y, next_weights = block.ahead[0], block.ahead[1], block.ahead[2]
    _anchor(plan, block, owners, 0)
    values = _shifted(design, owners, 0, low)
    for i in range(0, block.rows, STEP):
        if _lacks_shift(weights, owners, i + STEP, weighted):
            _anchor(plan, block, owners, i + STEP)
            values = _shifted(design, owners, i, low)  # these rows' shifts may have moved too
        coming = _shifted(design, owners, i + STEP, low)
        kept = splat(1.0)
        if not all_kept:
            kept = load(design, i)
            values = zero_unless(_pair(kept, kept) != 0.0, values)
        times_weight, weight_and_one = values, widen(1.0)
        if weighted:
            weight = load_wide(slot(weights, 0), i)
            times_weight = rough_product(values, _pair_wide(weight, weight))
            weight_and_one = _pair_wide(weight, widen(1.0))
            prefetch(next_weights + 8 * i)
        prefetch(next_x + 8 * i)
        prefetch(next_y + 8 * i)
        for row in range(STEP):
            prefetch_state(owners[i + AHEAD + row])
        operands = times_weight, weight_and_one, values, widen(_pair(kept, 1.0 - kept))
        _add_first(owners[i], *operands)
        _add_second(owners[i + 1], *operands)
        _add_third(owners[i + 2], *operands)
        _add_fourth(owners[i + 3], *operands)
        values = coming


@inlined
def _lacks_shift(weights: Pointer, owners: Pointer, first: int, weighted: bool) -> bool:
    for i in range(STEP):
        state = owners[first + i]
        if weights[first + i] > HEAVIER * doubles(state)[ANCHOR] if weighted else not integers(state)[ROWS]:
            return True
    return False


@compiled
def _anchor(plan: Record, block: Block, owners: Pointer, first: int) -> None:
    for i in range(first, min(first + STEP, block.rows)):
        anchor(plan, block, doubles(owners[i]), i, i + 1)


@inlined
def _pair_wide(a: Wide, b: Wide) -> Wide:
    return wide(_pair(a.hi, b.hi), _pair(a.lo, b.lo))


@inlined
def _shifted(design: Pointer, owners: Pointer, i: int, low: bool) -> Wide:
    a, b, c, d = doubles(owners[i]), doubles(owners[i + 1]), doubles(owners[i + 2]), doubles(owners[i + 3])
    shifts = lanes_of((a[X_SHIFT], a[Y_SHIFT], b[X_SHIFT], b[Y_SHIFT], c[X_SHIFT], c[Y_SHIFT], d[X_SHIFT], d[Y_SHIFT]))
    values = _pair_wide(load_wide(slot(design, 1), i), load_wide(slot(design, 2), i))
    shifted = exact_sum(values.hi, -shifts)
    return shifted + values.lo if low else shifted


def _adder(row: int) -> Callable[..., None]:
    """The function that adds one of the four rows."""
    x, y = 2 * row, 2 * row + 1
    weight, one = kept, skipped = WIDTH + x, WIDTH + y
    left, right = picker(weight, x, x, y, y, y, one, one), picker(kept, kept, x, kept, x, y, kept, skipped)

    @inlined
    def add(owner: int, times_weight: Wide, weight_and_one: Wide, values: Wide, flags: Wide) -> None:
        sums = wide(doubles(owner), at(doubles(owner), WIDTH))
        a = wide(left(times_weight.hi, weight_and_one.hi), left(times_weight.lo, weight_and_one.lo))
        b = wide(right(values.hi, flags.hi), right(values.lo, flags.lo))
        store_wide(sums, 0, plus_product(load_wide(sums, 0), a, b))

    return add


_add_first, _add_second, _add_third, _add_fourth = map(_adder, range(STEP))
