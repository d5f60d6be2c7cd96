"""Copying plain states out of a fit, in real units."""

from regfuncs.core.kernels.finish import PLAN_BYTES, lanes_to_rows
from regfuncs.core.kernels.solve import Work, to_real_units
from regfuncs.core.kernels.state import move_origin, states_to_lanes, sums_of
from regfuncs.core.layout import WIDTH, Fault
from regfuncs.core.machine.lanes import any_lane
from regfuncs.core.machine.memory import aligned, allocate, at, doubles, integers, plan_at, release, vectors
from regfuncs.core.machine.wide import wide, widen


def export(plan_address: int, states: int, count: int, copies: int) -> int:
    """State i goes to the doubles copies[i · state_words]… A real shift, such as 0.1, is rounded to a double, and the
    sums are restated about that."""
    plan = plan_at(plan_address, 0)
    size = plan.terms + 2
    memory = allocate(8 * WIDTH * (plan.state_words + 4 * size + 1))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    state = vectors(aligned(memory))
    rest = at(state, plan.state_words)
    centres, row = wide(rest, at(rest, size)), wide(at(rest, 2 * size), at(rest, 3 * size))
    work = Work(state, rest, centres, row, row, row, rest, rest, rest, rest)  # only the state, centres and row are used
    for start in range(0, count, WIDTH):
        used = min(WIDTH, count - start)
        states_to_lanes(at(integers(states), start), used, plan.state_words, state)
        centres[plan.predictors] = to_real_units(plan, plan_address + PLAN_BYTES, work)
        for variable in range(plan.predictors + 1):
            state[plan.shift_at + variable] = centres.hi[variable]
            if any_lane(centres.lo[variable] != 0.0):
                move_origin(plan, sums_of(plan, state), variable, widen(centres.lo[variable]))
        lanes_to_rows(state, used, plan.state_words, at(doubles(copies), start * plan.state_words))
    release(memory)
    return Fault.NONE.value
