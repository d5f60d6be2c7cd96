"""The Python that compiled callbacks call. They set an error before each call, since ctypes swallows an exception
(even Ctrl-C) and DuckDB would go on as if all were well. Python replaces that error, or clears it on success."""

import contextlib
import ctypes
from collections.abc import Iterator

import numpy as np

from regfuncs.core import native
from regfuncs.core.equation import equation
from regfuncs.core.layout import COLUMN, IS_WEIGHTED, Fault, Head
from regfuncs.core.model import Model
from regfuncs.core.names import matches
from regfuncs.core.plan import FAULT_MESSAGES, NAME_SEPARATOR
from regfuncs.core.stored import DAMAGED, unknown_version
from regfuncs.duck import capi
from regfuncs.duck.bound import BOUND, Problem
from regfuncs.duck.capi import CallError, Code, Handle, Index
from regfuncs.duck.catalog import FUNCTIONS
from regfuncs.errors import InputError, RegfuncsError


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


def _bytes_at(header: int) -> bytes:
    length = ctypes.c_uint32.from_address(header).value
    return ctypes.string_at(header + 4 if length <= 12 else ctypes.c_uint64.from_address(header + 8).value, length)


def _model_at(terms: int, numbers: int) -> Model:
    return Model(tuple(_bytes_at(terms).decode(errors="replace").split(NAME_SEPARATOR)), _bytes_at(numbers))


def equations(headers: int, count: int, vector: int, places: int, error: int) -> None:
    """`headers` has the addresses of each fit's terms and numbers, or zeros. Their equations go in the vector's arena,
    and each one's address and length (zeros for none) in `places`."""
    with _reporting(error, Code.INVALID_INPUT, "regr_equation"):
        pairs = np.frombuffer(ctypes.string_at(headers, 16 * count), np.int64).reshape(-1, 2).tolist()
        texts = [((terms and equation(_model_at(terms, numbers))) or "").encode() for terms, numbers in pairs]
        joined, lengths = b"".join(texts), np.array([len(text) for text in texts], np.int64)
        start = capi.get("arena_allocate", capi.get("vector_get_arena", Handle(vector)), Index(len(joined) + 1)).value
        ctypes.memmove(start, joined, len(joined))
        ctypes.memmove(places, np.column_stack([start + lengths.cumsum() - lengths, lengths]).tobytes(), 16 * count)


def _given(block: int) -> tuple[int, list[str]]:
    """How many predictors a call passes, and their names if they have any."""
    call = np.frombuffer(ctypes.string_at(block, BOUND.itemsize), BOUND)[0]
    names = ctypes.string_at(block + int(call["names_at"]), int(call["names_length"])).decode()
    return int(call["predictors"]), names.split(NAME_SEPARATOR) if names else []


def _wrong_predictors(block: int, wanted: tuple[str, ...]) -> str:
    count, names = _given(block)
    given = f" ({', '.join(names)})" * bool(names)
    return f"the fit has {len(wanted)} predictor(s) ({', '.join(wanted)}) but was given {count}{given}"


def reorder(block: int, terms: int, numbers: int, given: int, ordered: int, error: int) -> None:
    """As `fits.order_by_name`, for names that differ in more than the case of ASCII letters."""
    with _reporting(error, Code.INVALID_INPUT, "regfuncs"):
        wanted, size = _model_at(terms, numbers).predictors, COLUMN.itemsize
        for position, name in enumerate(wanted):
            if len(found := matches(name, _given(block)[1])) != 1:
                raise InputError(_wrong_predictors(block, wanted))
            ctypes.memmove(ordered + position * size, given + found[0] * size, size)


def explain(problem: int, block: int, terms: int, numbers: int, error: int) -> None:
    """Put words to a failure. `terms` and `numbers` are the fit's string headers, or `terms` is its version."""
    if problem in FAULT_MESSAGES:
        message = FAULT_MESSAGES[Fault(problem)]
    elif problem == Problem.VERSION:
        message = unknown_version(terms)
    elif problem == Problem.DAMAGED:
        message = DAMAGED
    elif problem == Problem.WEIGHTS:
        weighted = int(_model_at(terms, numbers).words[Head.flags]) & IS_WEIGHTED
        message = (
            "the fit is weighted; pass the same weights :=" if weighted else "the fit has no weights; leave them out"
        )
    elif problem == Problem.PREDICTORS:
        message = _wrong_predictors(block, _model_at(terms, numbers).predictors)
    else:
        message = "a call from regfuncs to DuckDB's C API failed; please report this query"
    capi.set_error(error, Code.OUT_OF_MEMORY if problem == Fault.OUT_OF_MEMORY else Code.INVALID_INPUT, message)
