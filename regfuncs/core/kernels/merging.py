"""Merging states, eight pairs at a time: a window merges several states for every row."""

from regfuncs.core.kernels.compiler import compiled, inlined
from regfuncs.core.kernels.lanes import any_lane, transpose, with_lane
from regfuncs.core.kernels.memory import (
    Pointer,
    Record,
    aligned,
    allocate,
    at,
    copy_bytes,
    doubles,
    integers,
    plan_at,
    release,
    vectors,
)
from regfuncs.core.kernels.state import (
    HEAVIER,
    add_to,
    announce,
    entry,
    move_origin,
    move_shift,
    prefetch_state,
    recentre,
    states_to_lanes,
    sums_of,
)
from regfuncs.core.kernels.wide import exact_sum
from regfuncs.core.layout import WIDTH, Fault

AHEAD = 2 * WIDTH  # pairs


def merge(plan_address: int, sources: int, targets: int, count: int) -> int:
    """Add each source state to its target, as if one pair after another. The sources are left as they were."""
    plan = plan_at(plan_address, 0)
    memory = allocate(8 * WIDTH * (plan.state_words + 1))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    copies, start = vectors(aligned(memory)), 0
    while start < count:
        givers, takers = at(integers(sources), start), at(integers(targets), start)
        first = doubles(takers[0])
        is_empty = first[plan.count_at] + first[plan.count_at + 1] == 0.0
        used = 1 if is_empty else _independent(givers, takers, min(WIDTH, count - start))
        for i in range(AHEAD, min(AHEAD + used, count - start)):
            prefetch_state(givers[i])
            prefetch_state(takers[i])
        if is_empty:
            copy_bytes(first, givers[0], 8 * plan.state_words)
        else:
            states_to_lanes(givers, used, plan.state_words, copies)
            _prepare(plan, givers, takers, used)
            _add(plan, copies, takers, used)
        start += used
    release(memory)
    return Fault.NONE.value


@inlined
def _independent(sources: Pointer, targets: Pointer, most: int) -> int:
    """How many pairs come before one whose source is an earlier target, as happens in a DISTINCT window."""
    for i in range(1, most):
        for earlier in range(i):
            if sources[i] == targets[earlier]:
                return i
    return most


@compiled
def _prepare(plan: Record, sources: Pointer, targets: Pointer, used: int) -> None:
    """Settle the targets' shifts."""
    anchor_at, shift_at = plan.anchor_at, plan.shift_at
    for lane in range(used):
        source, target = doubles(sources[lane]), doubles(targets[lane])
        if source[anchor_at] > HEAVIER * target[anchor_at]:
            for variable in range(plan.predictors + 1):
                move_shift(plan, target, variable, source[shift_at + variable])
            if plan.weighted:
                target[anchor_at] = source[anchor_at]
    if plan.degree > 1:
        for lane in range(used):
            source, target = doubles(sources[lane]), doubles(targets[lane])
            announce(plan, target, source[0], source[entry(1, 0)] + source[0] * (source[shift_at] - target[shift_at]))
        for lane in range(used):
            recentre(plan, doubles(targets[lane]))


@compiled
def _add(plan: Record, copies: Pointer, targets: Pointer, used: int) -> None:
    """Restate the sources' copies about their targets' shifts, and add them, counts and all."""
    sums = sums_of(plan, copies)
    for variable in range(plan.predictors + 1):
        place = plan.shift_at + variable
        shifts = copies[place]
        for lane in range(WIDTH):
            shifts = with_lane(shifts, lane, doubles(targets[min(lane, used - 1)])[place])
        distance = exact_sum(copies[place], -shifts)
        if any_lane(distance.hi != 0.0):
            move_origin(plan, sums, variable, distance)
    for place in range(0, plan.low_at, WIDTH):
        transpose(at(sums.hi, place))
        transpose(at(sums.lo, place))
        for lane in range(used):
            add_to(sums_of(plan, doubles(targets[lane])), place, sums[place + lane])
