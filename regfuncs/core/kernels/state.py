"""The state of a fit in progress.

With d = (1, terms of x − shift, y − shift), the state is the lower triangle of Σ w·d·dᵀ in double-double, the shifts,
and two counts. Raw sums in doubles lose twice the digits that the offset takes from the data; here the shift removes
the offset, and the second double absorbs the squaring of the condition number. All zeros is the empty state.

A shift is a row of the data, so that a constant column sums to exactly zero, and nearly the heaviest row, so that it
is not far from the weighted mean. A polynomial's x is shifted to near its mean: powers about an end of the range are
far closer to collinear. `layout.state_offsets` says where each part is.
"""

from regfuncs.core.layout import WIDTH
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import transpose
from regfuncs.core.machine.memory import Pointer, Record, at, doubles, load, prefetch
from regfuncs.core.machine.wide import Wide, exact_sum, load_wide, rough_product, store_wide, wide

HEAVIER = 1024.0  # a row takes over as the shift when it weighs this many times the present one


@inlined
def entry(i: int, j: int) -> int:
    """Where the triangle keeps the sum for design columns i ≥ j."""
    return (i * (i + 1) >> 1) + j


@inlined
def next_entry(i: int, j: int, size: int) -> tuple[int, int]:
    """After the last comes the first again, to fill spare lanes."""
    return (i + 1 if i + 1 < size else 0, 0) if i == j else (i, j + 1)


@inlined
def sums_of(plan: Record, state: Pointer) -> Wide:
    return wide(state, at(state, plan.low_at))


@inlined
def prefetch_state(state: int) -> None:
    """Fetch all of a line's state, or the start of a larger one. With many groups it comes from main memory."""
    for line in range(3):
        prefetch(state + 8 * (WIDTH * line + 1))


@inlined
def design_column(plan: Record, variable: int) -> int:
    """The design column of an input: of x1…xk, numbered from 0, or of y after them."""
    return variable + 1 if variable < plan.predictors else plan.terms + 1


@inlined
def _add_multiple(sums: Wide, size: int, target: int, source: int, factor: Wide) -> None:
    """Restate the sums for column `target` + factor · column `source`, where source < target."""
    cross_before = sums[entry(target, source)]
    for j in range(size):
        if j != target:
            place = entry(max(target, j), min(target, j))
            sums[place] += rough_product(factor, sums[entry(max(source, j), min(source, j))])
    sums[entry(target, target)] += rough_product(factor, cross_before + sums[entry(target, source)])


@compiled
def move_origin(plan: Record, sums: Wide, variable: int, distance: Wide) -> None:
    """Restate the sums for an input's shifted values + distance."""
    column = design_column(plan, variable)
    degree = plan.degree if variable < plan.predictors else 1
    for lowest in range(degree):  # the binomial expansion of each power, as repeated neighbour additions
        for power in range(degree, lowest, -1):
            source = power - 1  # for a first power, the constant
            _add_multiple(sums, plan.terms + 2, column + power - 1, source, distance)


@inlined
def move_shift(plan: Record, state: Pointer, variable: int, shift: float) -> None:
    place = plan.shift_at + variable
    if state[0] != 0.0 and state[place] != shift:
        move_origin(plan, sums_of(plan, state), variable, exact_sum(state[place], -shift))
    state[place] = shift


@inlined
def adopt_if_heavier(plan: Record, state: Pointer, weight: float, values: Pointer, step: int) -> None:
    """Take a row's values, `step` apart, as the shifts, if there are none or the row is much heavier than theirs."""
    # Without weights the row count serves as the anchor's weight: all that matters is whether it is zero.
    if weight > HEAVIER * state[plan.anchor_at]:
        for variable in range(plan.predictors + 1):
            move_shift(plan, state, variable, values[variable * step])
        if plan.weighted:
            state[plan.anchor_at] = weight


@inlined
def announce(plan: Record, state: Pointer, weight: float, moment: float) -> None:
    """Note the Σw and Σw·(x − shift) of rows that are about to join a polynomial's state."""
    state[plan.pending_at] += weight
    state[plan.pending_at + 1] += moment


@inlined
def recentre(plan: Record, state: Pointer) -> None:
    """Move a polynomial's shift to x's mean, counting the announced rows, if that has drifted."""
    pending = at(state, plan.pending_at)
    if pending[0]:
        weight = state[0] + pending[0]
        drift = (state[entry(1, 0)] + pending[1]) / weight
        pending[0] = pending[1] = 0.0
        if 16.0 * drift * drift * weight > state[entry(1, 1)]:
            move_shift(plan, state, 0, state[plan.shift_at] + drift)


@inlined
def add_to(sums: Wide, place: int, addends: Wide) -> None:
    """Add to eight consecutive sums. Past the last sum come the counts, and then zeros to the end of the Lanes."""
    store_wide(sums, place, load_wide(sums, place) + addends)


@inlined
def states_to_lanes(states: Pointer, used: int, words: int, target: Pointer) -> None:
    """Lay up to eight states side by side: each word becomes Lanes. Spare lanes repeat the last state."""
    for first in range(0, words, WIDTH):
        word = min(first, words - WIDTH)  # the last square overlaps the one before
        for lane in range(WIDTH):
            target[word + lane] = load(doubles(states[min(lane, used - 1)]), word)
        transpose(at(target, word))
