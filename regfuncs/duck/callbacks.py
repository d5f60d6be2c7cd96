"""The Python that compiled callbacks call. They set an error before each call, since ctypes swallows an exception
(even Ctrl-C) and DuckDB would go on as if all were well. Python replaces that error, or clears it on success."""

import contextlib
import ctypes
import functools
import json
from collections.abc import Iterator

from regfuncs.core import native
from regfuncs.core.layout import Fault
from regfuncs.core.plan import FAULT_MESSAGES
from regfuncs.core.records import view
from regfuncs.core.stored import DAMAGED, unknown_version
from regfuncs.duck import capi, merging, states
from regfuncs.duck.aggregate import summation_of, write_solutions
from regfuncs.duck.bound import Problem, Step, notes_at
from regfuncs.duck.capi import CallError, Code, Handle
from regfuncs.duck.catalog import FUNCTIONS
from regfuncs.duck.models import write_pass
from regfuncs.duck.rows import apply_fits, model_at
from regfuncs.duck.scalars import DESCRIPTIONS
from regfuncs.duck.writing import write
from regfuncs.errors import InputError, RegfuncsError

_MEMORY_FAULTS = Fault.OUT_OF_MEMORY, Fault.TOO_MUCH_HELD


def address_of(name: str) -> int:
    function = globals()[name]
    signature = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * function.__code__.co_argcount)
    return native.pointer_value(native.keep_forever(signature(function)))


@contextlib.contextmanager
def _reporting(error: int, code: Code, prefix: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        capi.set_error(error, Code.INTERRUPT, "Interrupted")
    except Exception as failure:
        retry = isinstance(failure, CallError) and failure.code == Code.PARAMETER_NOT_RESOLVED
        message = str(failure) if isinstance(failure, RegfuncsError | CallError) else repr(failure)
        capi.set_error(error, Code.PARAMETER_NOT_RESOLVED if retry else code, f"{prefix}: {message}")
    else:
        capi.set_error(error, Code.NONE)


def bind(info: int, result: int, context: int, error: int) -> None:
    function = FUNCTIONS[capi.get("function_bind_get_user_data", Handle(info)).value - 1]
    with _reporting(error, Code.BINDER, function.name):
        function.bind(Handle(info), Handle(result), Handle(context))


_parsed = functools.lru_cache(maxsize=32)(json.loads)


def finalize(info: int, block: int, error: int) -> None:
    with _reporting(error, Code.INVALID_INPUT, "regr_fit"):
        write_solutions(Handle(info), summation_of(notes_at(block)))


def finalize_pass(info: int, block: int, error: int) -> None:
    with _reporting(error, Code.INVALID_INPUT, "regr_model"):
        write_pass(Handle(info), notes_at(block))


_STEPS = {
    Step.save: ("regr_state", states.save),
    Step.collect: ("regr_merge", merging.collect),
    Step.combine: ("regr_merge", merging.combine),
    Step.merge: ("regr_merge", merging.merge),
    Step.finish: ("regr_finish", merging.finish),
}


def take_step(step: int, info: int, block: int, columns: int, error: int) -> None:
    name, function = _STEPS[Step(step)]
    with _reporting(error, Code.INVALID_INPUT, name):
        function(Handle(info), notes_at(block), columns)


def apply(block: int, records: int, count: int, models: int, headers: int, step: int, fields: int, error: int) -> None:
    with _reporting(error, Code.INVALID_INPUT, "regfuncs"):
        apply_fits(_parsed(notes_at(block)), records, count, models, headers, step, fields)


def describe(block: int, headers: int, count: int, step: int, vector: int, error: int) -> None:
    """`headers` has the addresses of the string headers of each fit's terms and numbers, or zeros."""
    with _reporting(error, Code.INVALID_INPUT, "regfuncs"):
        name, *arguments = _parsed(notes_at(block))
        shape, compute, _ = DESCRIPTIONS[name]
        pairs = view(headers, 2 * (count if step else 1), "i8").reshape(-1, 2).tolist()
        values = [compute(model_at(terms, numbers), *arguments) if terms else None for terms, numbers in pairs]
        write(Handle(vector), shape, 0, values if step else values * count)


def explain(problem: int, block: int, detail: int, error: int) -> None:
    """Put words to a failure. `detail` is a fit's version, or the state that has too many levels."""
    with _reporting(error, Code.OUT_OF_MEMORY if problem in _MEMORY_FAULTS else Code.INVALID_INPUT, "regfuncs"):
        if problem == Fault.TOO_MANY_LEVELS:
            summation_of(notes_at(block)).explain(problem, detail)
        messages = {**FAULT_MESSAGES, Problem.VERSION: unknown_version(detail), Problem.DAMAGED: DAMAGED}
        raise InputError(messages.get(problem, "a call to DuckDB's C API failed; please report this query"))
