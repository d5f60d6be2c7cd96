"""`regr_fit`'s update and combine: fetch DuckDB's pointers and call the core."""

from regfuncs.core.kernels.accumulate import update
from regfuncs.core.kernels.columns import COLUMN_BYTES
from regfuncs.core.kernels.merging import merge
from regfuncs.core.layout import Fault
from regfuncs.core.machine.compiler import linked
from regfuncs.core.machine.memory import allocate, release
from regfuncs.duck.kernels.api import bound_at, failed, get, getter, report
from regfuncs.duck.kernels.vectors import place_columns

_update, _merge = linked(update), linked(merge)
row_count, row_states, argument = (
    getter(f"aggregate_function_update_get_{name}") for name in ("row_count", "states", "arg")
)
pair_count, sources, targets = (
    getter(f"aggregate_function_combine_get_{name}") for name in ("state_count", "sources", "targets")
)


def update_states(info: int, block: int, error: int) -> int:
    bound = bound_at(block, 0)
    count, states = get(row_count(), info, error), get(row_states(), info, error)
    columns = allocate(bound.inputs * COLUMN_BYTES)
    fault = Fault.OUT_OF_MEMORY.value
    if columns:
        place_columns(argument(), info, block, columns, error)
        fault = Fault.NONE.value if failed(error) else _update(block + bound.plan_at, columns, count, states, 1)
        release(columns)
    report(fault, block, 0, error)
    return 0


def combine_states(info: int, block: int, error: int) -> int:
    count, givers, takers = (
        get(pair_count(), info, error),
        get(sources(), info, error),
        get(targets(), info, error),
    )
    if not failed(error):
        report(_merge(block + bound_at(block, 0).plan_at, givers, takers, count), block, 0, error)
    return 0
