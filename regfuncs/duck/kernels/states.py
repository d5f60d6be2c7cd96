"""The callbacks of `regr_state`, `regr_merge` and `regr_finish`, which leave stored states to Python."""

from regfuncs.core.kernels.columns import COLUMN_BYTES
from regfuncs.core.layout import Fault
from regfuncs.core.machine.compiler import inlined
from regfuncs.core.machine.memory import allocate, integers, release
from regfuncs.duck.bound import Step
from regfuncs.duck.kernels.api import bound_at, expect_interrupt, failed, get, getter, python, report
from regfuncs.duck.kernels.vectors import place_columns

_take_step = python("take_step", 5)
_of_update, _of_exec = getter("aggregate_function_update_get_arg"), getter("scalar_function_exec_get_arg")
_destroyed_count, _destroyed = (getter(f"aggregate_function_destroy_get_{name}") for name in ("state_count", "states"))


@inlined
def _pass_on(step: int, argument: int, info: int, block: int, error: int) -> int:
    """With a COLUMN record for each field of the stored states, if the step has an `argument`."""
    columns = allocate(bound_at(block, 0).inputs * COLUMN_BYTES + 1)
    if not columns:
        report(Fault.OUT_OF_MEMORY.value, block, 0, error)
    elif argument:
        place_columns(argument, info, block, columns, error)
    if not failed(error):
        expect_interrupt(error)
        _take_step(step, info, block, columns, error)
    release(columns)
    return 0


def save_states(info: int, block: int, error: int) -> int:
    return _pass_on(Step.save.value, 0, info, block, error)


def collect(info: int, block: int, error: int) -> int:
    return _pass_on(Step.collect.value, _of_update(), info, block, error)


def combine(info: int, block: int, error: int) -> int:
    return _pass_on(Step.combine.value, 0, info, block, error)


def merge(info: int, block: int, error: int) -> int:
    return _pass_on(Step.merge.value, 0, info, block, error)


def finish(info: int, block: int, error: int) -> int:
    return _pass_on(Step.finish.value, _of_exec(), info, block, error)


def destroy(info: int, block: int, error: int) -> int:
    """Without Python, which may be shutting down, or waiting for this thread."""
    count, states = get(_destroyed_count(), info, error), get(_destroyed(), info, error)
    for i in range(count if states else 0):
        release(integers(integers(states)[i])[0])
        integers(integers(states)[i])[0] = 0
    return 0
