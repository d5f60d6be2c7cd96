"""Deciding which of a block's rows count."""

from regfuncs.core.kernels.block import SLOT, Block, slot, values_of
from regfuncs.core.kernels.state import design_column, entry
from regfuncs.core.layout import WIDTH
from regfuncs.core.machine.compiler import compiled
from regfuncs.core.machine.lanes import any_lane, splat, total, where
from regfuncs.core.machine.memory import Record, at, doubles, load
from regfuncs.core.machine.wide import load_wide, store_wide, widen, zero_unless

FAINT = 1e-290  # a smaller w·x² may underflow when x is shifted
ROOT_FAINT = FAINT**0.5
SMALLEST_DOUBLE = 5e-324


@compiled
def all_ordinary(plan: Record, block: Block) -> bool:
    """Whether no value is missing or faint, as is usual."""
    strange, rows = splat(0.0), block.rows
    if rows % WIDTH:
        return False  # the padding looks missing
    for variable in range(plan.predictors + 1):
        values, found = values_of(plan, block, variable), splat(0.0)
        for i in range(0, rows, WIDTH):
            value = load(values, i)
            found = where(~(abs(value) >= ROOT_FAINT) & (value != 0.0), 1.0, found)
        strange += found
    return total(strange) == 0.0


@compiled
def screen(plan: Record, block: Block) -> tuple[float, bool, bool]:
    """Set the constant column to 1 for rows that count and 0 for rows to skip, and zero the latter's weights.

    Returns the largest weight (-1 if one is negative), whether all rows count, and whether any value is faint.
    """
    design, weights, rows = block.design, block.weighted, block.rows
    kept, heaviest = splat(0.0), splat(0.0)
    faint = negative = kept != kept
    is_weighted, variables = plan.weighted, plan.predictors + 1
    y = values_of(plan, block, plan.predictors)
    for i in range(0, rows, WIDTH):
        weight = load(weights, i) if is_weighted else splat(1.0)
        keep = weight > 0.0
        for variable in range(1, variables + 1):
            value = load(y if variable == variables else at(design, variable * SLOT), i)
            keep &= value == value
            faint |= (value * value * weight < FAINT) & (value != 0.0) & keep
        if is_weighted:
            negative |= weight < 0.0
            store_wide(slot(weights, 0), i, zero_unless(keep, load_wide(slot(weights, 0), i)))
            heaviest = where(keep & (weight > heaviest), weight, heaviest)
        ones = where(keep, 1.0, 0.0)
        store_wide(slot(design, 0), i, widen(ones))
        kept += ones
    # The sum of the lanes' maxima is near enough to the maximum for choosing a shift.
    largest = -1.0 if any_lane(negative) else total(heaviest) if is_weighted else 1.0
    return largest, total(kept) == rows, any_lane(faint)


@compiled
def mark_faint(plan: Record, block: Block, step: int) -> None:
    """Leave a trace of values whose squares vanish, so that a column of nothing else is not taken for constant."""
    for variable in range(plan.predictors + 1):
        column = design_column(plan, variable)
        for i in range(block.rows):
            value, weight = block.design[column * SLOT + i], block.weighted[i]
            if weight and value and value * value * weight < FAINT:
                doubles(block.owners[i * step])[entry(column, column)] += SMALLEST_DOUBLE
