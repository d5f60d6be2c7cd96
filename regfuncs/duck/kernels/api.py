"""DuckDB's C API for compiled code.

A call that fails marks the callback's error slot, which fails the query. A getter then returns 0, which every later
call refuses in turn; callers check `failed` before they touch memory.
"""

from typing import Any

from numba import types

from regfuncs.core.machine.compiler import compiled, external, inlined
from regfuncs.core.machine.memory import address, call, integers, located, records_of, stack_words
from regfuncs.duck import callbacks, capi
from regfuncs.duck.bound import BOUND, SOURCE, Problem

INVALID_INPUT, INTERRUPT, API = capi.Code.INVALID_INPUT.value, capi.Code.INTERRUPT.value, Problem.API.value

bound_at, source_at = records_of(BOUND), records_of(SOURCE)


def function(name: str, arity: int) -> Any:
    return external(capi.address_of, name, types.int32(*[types.int64] * arity))


def getter(name: str) -> Any:
    """A function to pass to `get` or `get_item`, as `getter()`."""
    return located(capi.address_of, name)


def python(name: str, arity: int) -> Any:
    return external(callbacks.address_of, name, types.void(*[types.int64] * arity))


_set_code, _get_code = function("error_info_set_code", 2), function("error_info_get_code", 2)
_explain = python("explain", 4)


@compiled
def report(problem: int, block: int, detail: int, error: int) -> None:
    """Fail the query if there is a problem. `raise` would only print, and the query would succeed."""
    if problem:
        _set_code(integers(error)[0], INVALID_INPUT)
        _explain(problem, block, detail, error)


@inlined
def check(code: int, error: int) -> bool:
    """Whether a call succeeded. Only its low 32 bits are the C enum."""
    if code & 0xFFFFFFFF:
        report(API, 0, 0, error)
        return False
    return True


@inlined
def get(getter: int, handle: int, error: int) -> int:
    result = stack_words()
    return result[0] if check(call(getter, (handle, address(result), 0)), error) else 0


@inlined
def get_item(getter: int, handle: int, index: int, error: int) -> int:
    result = stack_words()
    return result[0] if check(call(getter, (handle, index, address(result), 0)), error) else 0


@inlined
def failed(error: int) -> bool:
    code = stack_words()
    code[0] = 0
    _get_code(integers(error)[0], address(code))
    return code[0] != 0


@inlined
def expect_interrupt(error: int) -> None:
    """Before calling Python, which clears this if it finishes."""
    _set_code(integers(error)[0], INTERRUPT)
