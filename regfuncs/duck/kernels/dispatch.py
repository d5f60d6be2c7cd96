"""The callbacks that a database is given when it opens. They are tiny, and pass on to the routines that binding chose,
so that opening a database compiles none of the regression."""

from regfuncs.core.machine.memory import call, differ, doubles, integers, octets
from regfuncs.duck.kernels.api import bound_at, check, expect_interrupt, failed, function, get, getter, python

_bind = python("bind", 4)
_set_state_size = function("aggregate_function_size_set_state_size", 3)
size_block, init_block, update_block, combine_block, finalize_block = (
    getter(f"aggregate_function_{phase}_get_bind_data") for phase in ("size", "init", "update", "combine", "finalize")
)
init_count, init_states = (
    getter("aggregate_function_init_get_state_count"),
    getter("aggregate_function_init_get_states"),
)
destroy_block = getter("aggregate_function_destroy_get_bind_data")
exec_block = getter("scalar_function_exec_get_bind_data")


def on_bind(info: int, result: int, context: int, error: int) -> int:
    # Were an interrupted bind to go unreported, the call would keep the type ANY, and that invalidates the database.
    expect_interrupt(error)
    _bind(info, result, context, error)
    return 0


def same_block(first: int, second: int) -> int:
    """Whether two calls were bound alike, so that DuckDB computes them once."""
    if bound_at(first, 0).size != bound_at(second, 0).size:
        return 0
    return not differ(octets(first), octets(second), bound_at(first, 0).size)


def on_size(info: int, error: int) -> int:
    block = get(size_block(), info, error)
    return check(_set_state_size(info, 8 * bound_at(block, 0).state_words, 0) if block else 1, error)


def on_init(info: int, error: int) -> int:
    block, count, states = (
        get(init_block(), info, error),
        get(init_count(), info, error),
        get(init_states(), info, error),
    )
    if not failed(error):
        words = bound_at(block, 0).state_words
        for i in range(count):
            state = doubles(integers(states)[i])
            for word in range(words):
                state[word] = 0.0
    return 0


def on_update(info: int, error: int) -> int:
    block = get(update_block(), info, error)
    return call(bound_at(block, 0).run, (info, block, error)) if block else 0


def on_combine(info: int, error: int) -> int:
    block = get(combine_block(), info, error)
    return call(bound_at(block, 0).combine, (info, block, error)) if block else 0


def on_finalize(info: int, error: int) -> int:
    block = get(finalize_block(), info, error)
    return call(bound_at(block, 0).finalize, (info, block, error)) if block else 0


def on_destroy(info: int, error: int) -> int:
    block = get(destroy_block(), info, error)
    return call(bound_at(block, 0).destroy, (info, block, error)) if block and bound_at(block, 0).destroy else 0


def on_exec(info: int, context: int, error: int) -> int:
    block = get(exec_block(), info, error)
    return call(bound_at(block, 0).run, (info, block, error)) if block else 0
