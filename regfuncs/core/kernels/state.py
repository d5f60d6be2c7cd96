"""The state of a fit in progress, and merging two of them.

With d = (1, terms of x − shift, y − shift), the state is the lower triangle of Σ w·d·dᵀ in double-double, the shifts,
and two counts. Raw sums in doubles lose twice the digits that the offset takes from the data; here the shift removes
the offset, and the second double absorbs the squaring of the condition number. All zeros is the empty state.

A shift is a row of the data, so that a constant column sums to exactly zero, and nearly the heaviest row, so that it
is not far from the weighted mean. A polynomial's x is shifted to near its mean: powers about an end of the range are
far closer to collinear. `plan.Plan` sets the offsets.
"""

from regfuncs.core.kernels.compiler import compiled, inlined
from regfuncs.core.kernels.lanes import Lanes
from regfuncs.core.kernels.memory import Pointer, Record, allocate, at, copy_bytes, doubles, integers, plan_at, release
from regfuncs.core.kernels.wide import Wide, exact_sum, rough_product, wide
from regfuncs.core.layout import Fault

HEAVIER = 1024.0  # a row takes over as the shift when it weighs this many times the present one


@inlined
def entry(i: int, j: int) -> int:
    """Where the triangle keeps the sum for design columns i ≥ j."""
    return (i * (i + 1) >> 1) + j


@inlined
def sums_of(plan: Record, state: Pointer) -> Wide:
    return wide(state, at(state, plan.low_at))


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
def move_shift(plan: Record, state: Pointer, variable: int, shift: Lanes) -> None:
    place = plan.shift_at + variable
    if state[0] != 0.0 and state[place] != shift:
        move_origin(plan, sums_of(plan, state), variable, exact_sum(state[place], -shift))
    state[place] = shift


@compiled
def recentre(plan: Record, state: Pointer, new_weight: float, new_moment: float) -> None:
    """Move a polynomial's shift to x's mean, if that has drifted, before rows with this Σw and Σw·(x − shift) join."""
    weight = state[0] + new_weight
    drift = (state[entry(1, 0)] + new_moment) / weight
    if 16.0 * drift * drift * weight > state[entry(1, 1)]:
        move_shift(plan, state, 0, state[plan.shift_at] + drift)


def merge(plan_address: int, sources: int, targets: int, count: int) -> int:
    """Add each source state to its target. The sources are left as they were."""
    plan = plan_at(plan_address, 0)
    spare = allocate(8 * plan.state_words)
    if not spare:
        return Fault.OUT_OF_MEMORY.value
    for i in range(count):
        source, target = doubles(integers(sources)[i]), doubles(integers(targets)[i])
        rows = target[plan.count_at] + source[plan.count_at]
        skipped = target[plan.count_at + 1] + source[plan.count_at + 1]
        if target[plan.count_at] == 0.0:
            copy_bytes(target, source, 8 * plan.state_words)
        elif source[plan.count_at] != 0.0:
            copy_bytes(spare, source, 8 * plan.state_words)
            _absorb(plan, target, doubles(spare))
        target[plan.count_at], target[plan.count_at + 1] = rows, skipped
    release(spare)
    return Fault.NONE.value


@inlined
def _absorb(plan: Record, target: Pointer, source: Pointer) -> None:
    if plan.weighted and source[plan.anchor_at] > HEAVIER * target[plan.anchor_at]:
        for word in range(plan.state_words):
            source[word], target[word] = target[word], source[word]
    if plan.degree > 1:
        moment = source[entry(1, 0)] + source[0] * (source[plan.shift_at] - target[plan.shift_at])
        recentre(plan, target, source[0], moment)
    for variable in range(plan.predictors + 1):
        move_shift(plan, source, variable, target[plan.shift_at + variable])
    sums, others = sums_of(plan, target), sums_of(plan, source)
    for place in range(plan.entries):
        sums[place] += others[place]
