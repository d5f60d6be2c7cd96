"""`regr_fit`'s finalize: finish the states in the core, and write the fits' struct."""

import numpy as np

from regfuncs.core.kernels.columns import int32s
from regfuncs.core.kernels.finish import finish
from regfuncs.core.layout import FIRST_LINE_STAT, HEAD_WORDS, MODEL_VERSION, STAT_COUNT, WIDTH, Fault, Stat, Status
from regfuncs.core.machine.compiler import compiled, linked
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    aligned,
    allocate,
    at,
    copy_bytes,
    doubles,
    integers,
    load,
    plan_at,
    release,
    store,
)
from regfuncs.duck.kernels.api import bound_at, failed, get, getter, report
from regfuncs.duck.kernels.vectors import TEXT_BYTES, arena_bytes, child, data_of, grow, null_undefined, set_text

_finish = linked(finish)
_count, _states, _result, _offset = (
    getter(f"aggregate_function_finalize_get_{name}") for name in ("state_count", "states", "result", "result_offset")
)

COEFFICIENTS_FIELD = Stat.intercept + 1
# Every status fits inside its string's header.
STATUS_HEADERS = np.frombuffer(
    b"".join(len(status.name).to_bytes(4, "little") + status.name.encode().ljust(12, b"\0") for status in Status),
    np.int64,
).copy()


def write_fits(info: int, block: int, error: int) -> int:
    bound = bound_at(block, 0)
    plan = plan_at(block + bound.plan_at, 0)
    count, states = get(_count(), info, error), get(_states(), info, error)
    result, offset = get(_result(), info, error), get(_offset(), info, error)
    stat_count = STAT_COUNT if plan.terms == 1 else FIRST_LINE_STAT
    model = child(result, stat_count + 1, error)
    models = arena_bytes(child(model, 2, error), 8 * plan.model_words * count, error) if count else 0
    if not models:
        return 0
    memory = allocate(8 * (STAT_COUNT + 1) * (count + 2 * WIDTH))
    fault = (
        _finish(block + bound.plan_at, states, count, aligned(memory), models) if memory else Fault.OUT_OF_MEMORY.value
    )
    if not fault:
        stats = doubles(aligned(memory))
        column = at(stats, STAT_COUNT * (count + WIDTH))
        for stat in range(stat_count):
            for row in range(0, count, WIDTH):
                store(column, row, load(stats, row * STAT_COUNT + stat * WIDTH))
            _write_stat(stat, column, child(result, stat + (stat >= COEFFICIENTS_FIELD), error), offset, count, error)
        _write_coefficients(plan, doubles(models), child(result, COEFFICIENTS_FIELD, error), offset, count, error)
        _write_models(plan, block, models, model, offset, count, error)
    release(memory)
    report(fault, block, 0, error)
    return 0


@compiled
def _write_stat(stat: int, values: Pointer, vector: int, offset: int, count: int, error: int) -> None:
    data = data_of(vector, error)
    if not data:
        return
    if stat == Stat.status.value:
        headers = integers(data + TEXT_BYTES * offset)
        for i in range(count):
            headers[2 * i], headers[2 * i + 1] = (
                STATUS_HEADERS[2 * int(values[i])],
                STATUS_HEADERS[2 * int(values[i]) + 1],
            )
    elif stat == Stat.n.value or stat == Stat.n_skipped.value or stat == Stat.df.value:
        for i in range(count):
            integers(data)[offset + i] = int(values[i] if values[i] > 0.0 else 0.0)
    else:
        copy_bytes(data + 8 * offset, values, 8 * count)
    null_undefined(vector, values, offset, count, error)


@compiled
def _write_coefficients(plan: Record, models: Pointer, vector: int, offset: int, count: int, error: int) -> None:
    terms, words, items = plan.terms, plan.model_words, child(vector, 0, error)
    first = grow(items, count * terms, error)
    lists, values = at(integers(data_of(vector, error)), 2 * offset), at(doubles(data_of(items, error)), first)
    if failed(error):
        return
    for i in range(count):
        lists[2 * i], lists[2 * i + 1] = first + i * terms, terms
    for term in range(terms):
        for i in range(count):
            values[i * terms + term] = models[i * words + HEAD_WORDS + 1 + term]
    null_undefined(items, values, first, count * terms, error)


@compiled
def _write_models(plan: Record, block: int, models: int, vector: int, offset: int, count: int, error: int) -> None:
    bound, length = bound_at(block, 0), 8 * plan.model_words
    versions = int32s(data_of(child(vector, 0, error), error))
    terms = data_of(child(vector, 1, error), error) + TEXT_BYTES * offset
    numbers = data_of(child(vector, 2, error), error) + TEXT_BYTES * offset
    names = arena_bytes(child(vector, 1, error), bound.names_length + 1, error)
    if failed(error):
        return
    copy_bytes(names, block + bound.names_at, bound.names_length)
    set_text(terms, names, bound.names_length)
    for i in range(count):
        versions[offset + i] = MODEL_VERSION
        integers(terms)[2 * i], integers(terms)[2 * i + 1] = integers(terms)[0], integers(terms)[1]
        set_text(numbers + TEXT_BYTES * i, models + length * i, length)
