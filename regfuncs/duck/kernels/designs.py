"""The aggregate's callbacks for a fit with categories or transforms. Python names and solves its terms."""

from typing import Any

from regfuncs.core.kernels.columns import COLUMN_BYTES
from regfuncs.core.kernels.sparse import add
from regfuncs.core.kernels.sparse_merging import free, merge
from regfuncs.core.layout import Fault
from regfuncs.core.machine.compiler import inlined, linked
from regfuncs.core.machine.memory import address, allocate, release, stack_words
from regfuncs.duck.kernels.aggregate import argument, pair_count, row_count, row_states, sources, targets
from regfuncs.duck.kernels.api import bound_at, expect_interrupt, failed, get, getter, python, report
from regfuncs.duck.kernels.vectors import place_columns

_add, _merge, _free, _finalize = linked(add), linked(merge), linked(free), python("finalize", 3)
_destroyed_count, _destroyed = (getter(f"aggregate_function_destroy_get_{name}") for name in ("state_count", "states"))


@inlined
def update_with(add: Any, info: int, block: int, error: int) -> int:
    bound, culprit = bound_at(block, 0), stack_words()
    count, states = get(row_count(), info, error), get(row_states(), info, error)
    columns, fault = allocate(bound.inputs * COLUMN_BYTES), Fault.OUT_OF_MEMORY.value
    if columns:
        place_columns(argument(), info, block, columns, error)
        fault = Fault.NONE.value
        if not failed(error):
            fault = add(block + bound.plan_at, columns, count, states, 1, address(culprit))
        release(columns)
    report(fault, block, culprit[0], error)
    return 0


@inlined
def combine_with(merge: Any, info: int, block: int, error: int) -> int:
    count, culprit = get(pair_count(), info, error), stack_words()
    givers, takers = get(sources(), info, error), get(targets(), info, error)
    if not failed(error):
        fault = merge(block + bound_at(block, 0).plan_at, givers, takers, count, address(culprit))
        report(fault, block, culprit[0], error)
    return 0


def finalize_states(info: int, block: int, error: int) -> int:
    expect_interrupt(error)
    _finalize(info, block, error)
    return 0


@inlined
def destroy_with(free: Any, info: int, block: int, error: int) -> int:
    count, states = get(_destroyed_count(), info, error), get(_destroyed(), info, error)
    return free(block + bound_at(block, 0).plan_at, states, count) if states else 0


def update_states(info: int, block: int, error: int) -> int:
    return update_with(_add, info, block, error)


def combine_states(info: int, block: int, error: int) -> int:
    return combine_with(_merge, info, block, error)


def destroy_states(info: int, block: int, error: int) -> int:
    return destroy_with(_free, info, block, error)
