"""Adding rows to states, a block at a time: read, screen, choose shifts, form the design, add its products.

The work area has a slot (SPAN hi parts, SPAN lo parts) for each design column, the same again times the weights if
there are any, and some scratch. A skipped row is all zeros there, so the loops that add need no test.
"""

from regfuncs.core.kernels.columns import read_block
from regfuncs.core.kernels.compiler import compiled, inlined, linked
from regfuncs.core.kernels.lanes import any_lane, splat, total, where
from regfuncs.core.kernels.line import add_line_rows
from regfuncs.core.kernels.memory import (
    Pointer,
    Record,
    address,
    aligned,
    allocate,
    at,
    doubles,
    integers,
    load,
    plan_at,
    release,
    store,
)
from regfuncs.core.kernels.products import SLOT, add_rows, add_run, anchor, slot, values_of
from regfuncs.core.kernels.state import HEAVIER, design_column, entry, recentre
from regfuncs.core.kernels.wide import exact_sum, load_wide, store_wide, widen, zero_unless
from regfuncs.core.layout import BLOCK, SPAN, WIDTH, Fault

read = linked(read_block)

SHORTEST_RUN = 6  # below this many rows a state, on average, it is faster to add row by row
FAINT = 1e-290  # a smaller w·x² may underflow when x is shifted
ROOT_FAINT = FAINT**0.5
SMALLEST_DOUBLE = 5e-324


def update(plan_address: int, columns: int, count: int, states: int, step: int) -> int:
    """Add `count` rows. Row i goes to the state whose address is at states[i · step]; step is 1, or 0 for one state."""
    plan = plan_at(plan_address, 0)
    size = plan.terms + 2
    slots = size * (1 + plan.weighted)
    memory = allocate(8 * ((slots + 2) * SLOT + size + WIDTH))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    design = doubles(aligned(memory))
    weighted = at(design, (slots - size) * SLOT)  # the design itself, if there are no weights
    scratch = at(design, slots * SLOT)
    ends, has_low = integers(at(scratch, SLOT)), integers(at(scratch, 2 * SLOT))
    fault, has_ones = Fault.NONE.value, False
    for start in range(0, count, BLOCK):
        rows, owners = min(BLOCK, count - start), at(integers(states), start * step)
        for variable in range(plan.predictors + 1):
            has_low[variable] = read(
                columns, variable, start, rows, address(values_of(plan, design, variable)), address(scratch)
            )
        if plan.weighted and not read(columns, plan.predictors + 1, start, rows, address(weighted), address(scratch)):
            for i in range(0, rows, WIDTH):
                store(weighted, SPAN + i, splat(0.0))
        heaviest, all_kept, faint = 1.0, True, False
        if plan.weighted or not _all_ordinary(plan, design, rows):
            heaviest, all_kept, faint = _screen(plan, design, weighted, rows)
            has_ones = False
        elif not has_ones:
            for i in range(0, min(BLOCK, count), WIDTH):
                store_wide(slot(design, 0), i, widen(1.0))
            has_ones = True
        if heaviest < 0.0:
            fault = Fault.NEGATIVE_WEIGHT.value
            break
        if faint:
            _mark_faint(plan, design, weighted, owners, step, rows)
        runs = _find_runs(owners, rows, ends) if step else _one_run(rows, ends)
        if not runs and plan.terms == 1:
            add_line_rows(plan, design, weighted, has_low, owners, rows, all_kept)
            continue
        scattered = not runs
        if scattered:
            for i in range(rows + 1):
                ends[i] = i
            runs = rows
        _count_and_anchor(plan, design, weighted, owners, ends, runs, heaviest, all_kept)
        if plan.degree > 1:
            _follow_mean(plan, design, weighted, owners, step, rows)
        _form_design(plan, design, weighted, has_low, owners, ends, runs, scratch)
        if scattered:
            add_rows(plan, design, weighted, owners, rows)
        else:
            for run in range(runs):
                add_run(plan, design, weighted, doubles(owners[ends[run]]), ends[run], ends[run + 1], scratch)
    release(memory)
    return fault


@compiled
def _all_ordinary(plan: Record, design: Pointer, rows: int) -> bool:
    """Whether no value is missing or faint, as is usual."""
    strange = splat(0.0)
    for variable in range(plan.predictors + 1):
        values, found = values_of(plan, design, variable), splat(0.0)
        for i in range(0, rows, WIDTH):
            value = load(values, i)
            found = where(~(abs(value) >= ROOT_FAINT) & (value != 0.0), 1.0, found)
        strange += found
    return rows & (WIDTH - 1) == 0 and total(strange) == 0.0


@compiled
def _screen(plan: Record, design: Pointer, weights: Pointer, rows: int) -> tuple[float, bool, bool]:
    """Set the constant column to 1 for rows that count and 0 for rows to skip, and zero the latter's weights.

    Returns the largest weight (-1 if one is negative), whether all rows count, and whether any value is faint.
    """
    kept, heaviest = splat(0.0), splat(0.0)
    faint = negative = kept != kept
    is_weighted, variables = plan.weighted, plan.predictors + 1
    y = values_of(plan, design, plan.predictors)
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


@inlined
def _one_run(rows: int, ends: Pointer) -> int:
    ends[0], ends[1] = 0, rows
    return 1


@compiled
def _find_runs(owners: Pointer, rows: int, ends: Pointer) -> int:
    """Split the block into runs of rows with one state: run r is rows ends[r] to ends[r + 1]. Returns how many, or 0
    if they are too short to be worth it."""
    changes = 0
    for i in range(1, rows):
        changes += owners[i] != owners[i - 1]
    if not changes:
        return _one_run(rows, ends)
    if (changes + 1) * SHORTEST_RUN > rows:
        return 0
    ends[0], runs = 0, 1
    for i in range(1, rows):
        ends[runs] = i
        runs += owners[i] != owners[i - 1]
    ends[runs] = rows
    return runs


@compiled
def _count_and_anchor(
    plan: Record,
    design: Pointer,
    weights: Pointer,
    owners: Pointer,
    ends: Pointer,
    runs: int,
    heaviest: float,
    all_kept: bool,
) -> None:
    """Count each state's rows, and give it a shift if it has none or if a much heavier row has come."""
    count_at, anchor_at = plan.count_at, plan.anchor_at
    for run in range(runs):
        start, stop = ends[run], ends[run + 1]
        state = doubles(owners[start])
        if heaviest > HEAVIER * state[anchor_at]:
            anchor(plan, design, weights, state, start, stop)
        skipped = 0
        if not all_kept:
            for i in range(start, stop):
                skipped += design[i] == 0.0
            state[count_at + 1] += skipped
        state[count_at] += stop - start - skipped


@compiled
def _follow_mean(plan: Record, design: Pointer, weights: Pointer, owners: Pointer, step: int, rows: int) -> None:
    """Keep each polynomial's shift near its mean. Two passes, since a state's rows can lie all over the block."""
    x, pending_at, shift_at = at(design, SLOT), plan.pending_at, plan.shift_at
    for i in range(rows):
        if weights[i]:
            state = doubles(owners[i * step])
            state[pending_at] += weights[i]
            state[pending_at + 1] += weights[i] * (x[i] - state[shift_at])
    for i in range(rows):
        state = doubles(owners[i * step])
        if state[pending_at]:
            recentre(plan, state, state[pending_at], state[pending_at + 1])
            state[pending_at] = state[pending_at + 1] = 0.0


@compiled
def _mark_faint(plan: Record, design: Pointer, weights: Pointer, owners: Pointer, step: int, rows: int) -> None:
    """Leave a trace of values whose squares vanish, so that a column of nothing else is not taken for constant."""
    for variable in range(plan.predictors + 1):
        column = design_column(plan, variable)
        for i in range(rows):
            value = design[column * SLOT + i]
            if weights[i] and value and value * value * weights[i] < FAINT:
                doubles(owners[i * step])[entry(column, column)] += SMALLEST_DOUBLE


@compiled
def _form_design(
    plan: Record,
    design: Pointer,
    weighted: Pointer,
    has_low: Pointer,
    owners: Pointer,
    ends: Pointer,
    runs: int,
    shifts: Pointer,
) -> None:
    """Subtract each row's shift without rounding, then form the powers and the weighted copy."""
    rows = ends[runs]
    for variable in range(plan.predictors + 1):
        values, place, low = slot(values_of(plan, design, variable), 0), plan.shift_at + variable, has_low[variable]
        shift = splat(doubles(owners[0])[place])
        if runs > 1:
            for i in range(rows):
                shifts[i] = doubles(owners[i])[place]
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
