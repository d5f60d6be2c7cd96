"""The aggregates' callbacks for standard errors that take a second pass. Its last input is the fit's stage."""

from regfuncs.core.kernels.columns import is_set, stored_row, text_at
from regfuncs.core.kernels.scored import adopt, free, merge, scored_at
from regfuncs.core.kernels.scoring import add
from regfuncs.core.layout import Fault
from regfuncs.core.machine.compiler import compiled, linked
from regfuncs.core.machine.memory import column_at, integers
from regfuncs.duck.bound import BOUND
from regfuncs.duck.kernels.api import bound_at, expect_interrupt, python
from regfuncs.duck.kernels.designs import combine_with, destroy_with, update_with

_adopt, _add, _merge, _free = linked(adopt), linked(add), linked(merge), linked(free)
_finalize = python("finalize_pass", 3)
BOUND_BYTES = BOUND.itemsize


@compiled
def _adopt_and_add(program: int, columns: int, count: int, states: int, step: int, culprit: int) -> int:
    bound, last = bound_at(program - BOUND_BYTES, 0), 0
    stages = column_at(columns, bound.inputs - 1)
    for i in range(count):
        state = integers(states)[i]
        if state != last and not scored_at(state, 0).stage and is_set(stages.validity, stored_row(stages, i)):
            place, size = text_at(stages.data + 16 * stored_row(stages, i))
            fault = _adopt(program, state, place, size, bound.token)
            if fault != Fault.NONE.value:
                return fault
        last = state
    return _add(program, columns, count, states, step, culprit)


def update_states(info: int, block: int, error: int) -> int:
    return update_with(_adopt_and_add, info, block, error)


def combine_states(info: int, block: int, error: int) -> int:
    return combine_with(_merge, info, block, error)


def destroy_states(info: int, block: int, error: int) -> int:
    return destroy_with(_free, info, block, error)


def finalize_states(info: int, block: int, error: int) -> int:
    expect_interrupt(error)
    _finalize(info, block, error)
    return 0


def ignore(info: int, block: int, error: int) -> int:
    return 0
