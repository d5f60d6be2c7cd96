"""Merging states, eight pairs at a time, one in each lane."""

from regfuncs.core.kernels.state import (
    add_to,
    adopt_if_heavier,
    announce,
    entry,
    move_origin,
    prefetch_state,
    recentre,
    states_to_lanes,
    sums_of,
)
from regfuncs.core.layout import WIDTH, Fault
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import any_lane, transpose, with_lane
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    aligned,
    allocate,
    at,
    copy_bytes,
    differ,
    doubles,
    integers,
    plan_at,
    release,
    stack_square,
    vectors,
)
from regfuncs.core.machine.wide import exact_sum

AHEAD = 2 * WIDTH  # pairs


def merge(plan_address: int, source_list: int, target_list: int, count: int) -> int:
    """Add each source state to its target, as if one pair after another. The sources are left as they were.

    Neighbouring rows of a window take the same run of sources, from DuckDB's tree of partial states. Such a run is
    merged once, into `shared`, which then stands for it.
    """
    plan, sources, targets = plan_at(plan_address, 0), integers(source_list), integers(target_list)
    memory = allocate(8 * (WIDTH + 1) * (plan.state_words + 1))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    copies = vectors(aligned(memory))
    shared = doubles(at(copies, plan.state_words))
    givers = integers(stack_square())
    takers = at(givers, WIDTH)
    start = queued = length = 0
    while start < count:
        previous, length = length, _run_length(at(targets, start), count - start)
        giver, taker = sources[start] if length == 1 else address(shared), doubles(targets[start])
        is_new_run = length > 1 and (
            length != previous or differ(at(sources, start - length), at(sources, start), length)
        )
        # In a DISTINCT window, each target is the next pair's source.
        if queued and (queued == WIDTH or is_new_run or _is_among(giver, takers, queued)):
            _merge_pairs(plan, givers, takers, queued, copies)
            queued = 0
        if is_new_run:
            _merge_run(plan, at(sources, start), length, shared, copies)
        if not queued and taker[plan.count_at] + taker[plan.count_at + 1] == 0.0:
            copy_bytes(taker, giver, 8 * plan.state_words)
        else:
            givers[queued], takers[queued] = giver, address(taker)
            queued += 1
        start += length
        if start + AHEAD < count:
            prefetch_state(sources[start + AHEAD])
            prefetch_state(targets[start + AHEAD])
    if queued:
        _merge_pairs(plan, givers, takers, queued, copies)
    release(memory)
    return Fault.NONE.value


@inlined
def _run_length(states: Pointer, most: int) -> int:
    length = 1
    while length < most and states[length] == states[0]:
        length += 1
    return length


@inlined
def _is_among(state: int, states: Pointer, count: int) -> bool:
    found = False
    for i in range(count):
        found |= states[i] == state
    return found


@inlined
def _merge_run(plan: Record, sources: Pointer, count: int, result: Pointer, copies: Pointer) -> None:
    targets = integers(stack_square())
    for lane in range(WIDTH):
        targets[lane] = address(result)
    copy_bytes(result, sources[0], 8 * plan.state_words)
    for first in range(1, count, WIDTH):
        _merge_pairs(plan, at(sources, first), targets, min(WIDTH, count - first), copies)


@compiled
def _merge_pairs(plan: Record, sources: Pointer, targets: Pointer, used: int, copies: Pointer) -> None:
    """Merge up to eight pairs, side by side. No source may be an earlier pair's target."""
    states_to_lanes(sources, used, plan.state_words, copies)
    _prepare(plan, sources, targets, used)
    _add(plan, copies, targets, used)


@inlined
def _prepare(plan: Record, sources: Pointer, targets: Pointer, used: int) -> None:
    """Settle the targets' shifts."""
    anchor_at, shift_at = plan.anchor_at, plan.shift_at
    for lane in range(used):
        source = doubles(sources[lane])
        adopt_if_heavier(plan, doubles(targets[lane]), source[anchor_at], at(source, shift_at), 1)
    if plan.degree > 1:
        for lane in range(used):
            source, target = doubles(sources[lane]), doubles(targets[lane])
            announce(plan, target, source[0], source[entry(1, 0)] + source[0] * (source[shift_at] - target[shift_at]))
        for lane in range(used):
            recentre(plan, doubles(targets[lane]))


@inlined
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
