"""Adding scattered rows to straight lines' states, the commonest grouped fit.

A line's whole state is two Lanes, so one visit to it can shift the row, count it and add its products:

    hi parts of  Σw  Σwx  Σwxx  Σwy  Σwyx  Σwyy | rows     skipped
    lo parts of  Σw  Σwx  Σwxx  Σwy  Σwyx  Σwyy | x shift  y shift
"""

from regfuncs.core.kernels.compiler import compiled, inlined
from regfuncs.core.kernels.lanes import first_lanes, picker, splat, where
from regfuncs.core.kernels.memory import Pointer, Record, doubles, load, prefetch, store
from regfuncs.core.kernels.products import anchor, slot
from regfuncs.core.kernels.state import HEAVIER
from regfuncs.core.kernels.wide import exact_sum, rough_product, wide
from regfuncs.core.layout import SPAN, WIDTH

SUMS = 6
X, Y, ONE, KEPT, SKIPPED = 6, 7, 8, 14, 15  # lanes of the shifted row, and then of its flags
AHEAD = 12  # rows; with many groups, each state has to come from main memory

_left = picker(ONE, X, X, Y, Y, Y, KEPT, SKIPPED)
_right = picker(ONE, ONE, X, ONE, X, Y, KEPT, SKIPPED)


@compiled
def add_line_rows(
    plan: Record, design: Pointer, weights: Pointer, has_low: Pointer, owners: Pointer, rows: int, all_kept: bool
) -> None:
    weighted = plan.weighted != 0
    if has_low[0] or has_low[1]:
        for column in range(1, 3):
            for i in range(0, 0 if has_low[column - 1] else rows, WIDTH):
                store(slot(design, column).lo, i, splat(0.0))
        _add(plan, design, weights, owners, rows, weighted, True, False)
    elif all_kept and weighted:
        _add(plan, design, weights, owners, rows, True, False, True)
    elif all_kept:
        _add(plan, design, weights, owners, rows, False, False, True)
    else:
        _add(plan, design, weights, owners, rows, weighted, False, False)


@inlined
def _add(
    plan: Record,
    design: Pointer,
    weights: Pointer,
    owners: Pointer,
    rows: int,
    weighted: bool,
    low: bool,
    all_kept: bool,
) -> None:
    """Where a flag is constant, its code drops out."""
    x, y, anchor_at, zero = slot(design, 1), slot(design, 2), plan.anchor_at, splat(0.0)
    sums, all_but_y = first_lanes(SUMS), first_lanes(Y)
    for i in range(rows):
        state, coming = doubles(owners[i]), owners[min(i + AHEAD, rows - 1)]
        prefetch(coming + 8 * WIDTH)
        prefetch(coming + 8 * (2 * WIDTH - 1))
        kept = 1.0 if all_kept else design[i]
        if (weights[i] > HEAVIER * state[anchor_at]) if weighted else state[SUMS] == 0.0:
            anchor(plan, design, weights, state, i, i + 1)
        before = wide(load(state, 0), load(state, WIDTH))
        row = exact_sum(where(all_but_y, x.hi[i], y.hi[i]), -before.lo)
        if low:
            row += where(all_but_y, x.lo[i], y.lo[i])
        if not all_kept:
            row = wide(where(splat(kept) != 0.0, row.hi, 0.0), where(splat(kept) != 0.0, row.lo, 0.0))
        flags = where(all_but_y, kept, 1.0 - kept)
        left, right = wide(_left(row.hi, flags), _left(row.lo, zero)), wide(_right(row.hi, flags), _right(row.lo, zero))
        if weighted:
            left = rough_product(left, wide(where(sums, weights[i], 1.0), where(sums, weights[SPAN + i], 0.0)))
        after = wide(before.hi, where(sums, before.lo, 0.0)) + rough_product(left, right)
        store(state, 0, after.hi)
        store(state, WIDTH, where(sums, after.lo, before.lo))
