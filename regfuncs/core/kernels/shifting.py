"""From a block's values to its design: choosing each state's shift, subtracting it, and forming powers and weights."""

from regfuncs.core.kernels.block import SLOT, Block, slot, values_of
from regfuncs.core.kernels.state import HEAVIER, adopt_if_heavier, announce, recentre
from regfuncs.core.layout import WIDTH
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import splat
from regfuncs.core.machine.memory import Pointer, Record, at, doubles, load, store
from regfuncs.core.machine.wide import exact_sum, load_wide, store_wide, zero_unless


@compiled
def anchor(plan: Record, block: Block, state: Pointer, start: int, stop: int) -> None:
    """Take a state's shift from these rows, if it has none or one of them is much heavier."""
    for i in range(start, stop):
        adopt_if_heavier(plan, state, block.weighted[i], at(values_of(plan, block, 0), i), plan.degree * SLOT)
        if block.weighted[i] and not plan.weighted:
            return


@compiled
def count_and_anchor(plan: Record, block: Block, runs: int, heaviest: float, all_kept: bool) -> None:
    """Count each state's rows, and give it a shift if it has none or if a much heavier row has come."""
    count_at, anchor_at = plan.count_at, plan.anchor_at
    for run in range(runs):
        start, stop = block.ends[run], block.ends[run + 1]
        state = doubles(block.owners[start])
        if heaviest > HEAVIER * state[anchor_at]:
            anchor(plan, block, state, start, stop)
        skipped = 0
        if not all_kept:
            for i in range(start, stop):
                skipped += block.design[i] == 0.0
            state[count_at + 1] += skipped
        state[count_at] += stop - start - skipped


@compiled
def follow_mean(plan: Record, block: Block, runs: int) -> None:
    """Keep each polynomial's shift near its mean. Two passes, since a state's rows can lie all over the block."""
    x, weights, ends = at(block.design, SLOT), block.weighted, block.ends
    for run in range(runs):
        state = doubles(block.owners[ends[run]])
        shift, weight, moment = state[plan.shift_at], 0.0, 0.0
        for i in range(ends[run], ends[run + 1]):
            if weights[i]:
                weight += weights[i]
                moment += weights[i] * (x[i] - shift)
        announce(plan, state, weight, moment)
    for run in range(runs):
        recentre(plan, doubles(block.owners[ends[run]]))


@compiled
def form_design(plan: Record, block: Block, runs: int) -> None:
    """Subtract each row's shift without rounding, then form the powers and the weighted copy."""
    design, weighted, owners, rows, shifts = block.design, block.weighted, block.owners, block.rows, block.scratch
    for variable in range(plan.predictors + 1):
        values, place = slot(values_of(plan, block, variable), 0), plan.shift_at + variable
        shift, low = splat(doubles(owners[0])[place]), block.has_low[variable]
        if runs == rows:
            for i in range(rows):
                shifts[i] = doubles(owners[i])[place]
        elif runs > 1:
            _spread_over_runs(block, runs, place, shifts)
        for i in range(0, rows, WIDTH):
            shifted = exact_sum(load(values.hi, i), -(load(shifts, i) if runs > 1 else shift))
            if low:
                shifted += load(values.lo, i)
            store_wide(values, i, zero_unless(load(design, i) != 0.0, shifted))
    for power in range(2, plan.degree + 1):
        _multiply(design, power, design, power - 1, design, 1, rows)
    if plan.weighted:
        for column in range(1, plan.terms + 2):
            _multiply(weighted, column, weighted, 0, design, column, rows)


@inlined
def _multiply(target: Pointer, to: int, a: Pointer, a_column: int, b: Pointer, b_column: int, rows: int) -> None:
    for i in range(0, rows, WIDTH):
        store_wide(slot(target, to), i, load_wide(slot(a, a_column), i) * load_wide(slot(b, b_column), i))


@inlined
def _spread_over_runs(block: Block, runs: int, place: int, target: Pointer) -> None:
    """Give each row a word of its state. A run writes too many, and the next overwrites them."""
    for run in range(runs):
        start = block.ends[run]
        word = splat(doubles(block.owners[start])[place])
        store(target, start, word)
        store(target, start + WIDTH, word)  # most of a window's runs end here, and so need no branch
        for i in range(start + 2 * WIDTH, block.ends[run + 1], WIDTH):
            store(target, i, word)
