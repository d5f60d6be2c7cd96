"""DuckDB's C API (version 2), as the `duckdb` wheel exports it."""

import contextlib
import ctypes
import enum
import functools
from collections.abc import Iterator
from typing import Any

import _duckdb

from regfuncs.core.native import pointer_value

Handle = ctypes.c_void_p
Index = ctypes.c_uint64


class Code(enum.IntEnum):
    NONE = 0
    INVALID_INPUT = 2001
    OUT_OF_MEMORY = 3002
    BINDER = 5003
    PARAMETER_NOT_RESOLVED = 5010
    INTERRUPT = 8003


class CallError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Text(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", Index))

    def __str__(self) -> str:
        return ctypes.string_at(self.data, self.size).decode(errors="replace") if self.size else ""


class Opaque(ctypes.Structure):
    _fields_ = (("pointer", Handle), ("destroy", Handle), ("equals", Handle))


class ExtensionInput(ctypes.Structure):
    _fields_ = (("get_api", Handle), ("extension", Handle), ("context", Handle), ("error", Handle))


class Descriptor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32),
        ("set_error", Handle),
        ("internal", Handle),
        ("name", ctypes.c_char_p),
        ("extension_version", Handle),
        ("api_version", Handle),
        ("entry_cpp", Handle),
        ("entry_v1", Handle),
        ("entry_v2", Handle),
    )


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(_duckdb.__file__)


def _function(name: str) -> Any:
    return getattr(library(), f"duckdb_v2_{name}")


def address_of(name: str) -> int:
    return pointer_value(_function(name))


def text(value: str) -> Any:
    """An argument that lends a string to DuckDB."""
    encoded = value.encode(errors="replace")
    view = Text(pointer_value(encoded), len(encoded))
    view.owner = encoded
    return ctypes.byref(view)


def call(name: str, *arguments: Any) -> None:
    """Wrap each address in a Handle and each idx_t in an Index: ctypes would pass a bare int as 32 bits."""
    error = Handle()
    if code := _function(name)(*arguments, ctypes.byref(error)):
        message = Text()
        _function("error_info_get_text")(error, ctypes.byref(message))
        failure = CallError(code, str(message) or name)
        _function("error_info_destroy")(ctypes.byref(error))
        raise failure


def get(name: str, *arguments: Any, into: Any = Handle) -> Any:
    """Call a function whose last argument receives its result."""
    result = into()
    call(name, *arguments, ctypes.byref(result))
    return result


@contextlib.contextmanager
def owned(kind: str, handle: Handle) -> Iterator[Handle]:
    """Destroy a handle of this kind, such as `value`, after use."""
    try:
        yield handle
    finally:
        _function(f"{kind}_destroy")(ctypes.byref(handle))


def render(name: str, handle: Handle) -> str:
    """The text of a value or a type, from a function that fills a buffer."""
    length = get(name, handle, None, Index(0), into=Index).value
    buffer = ctypes.create_string_buffer(length + 1)
    get(name, handle, buffer, Index(length + 1), into=Index)
    return buffer.raw[:length].decode(errors="replace")


def type_from_text(factory: Handle, sql: str) -> contextlib.AbstractContextManager[Handle]:
    return owned("logical_type", get("factory_create_type_from_text", factory, text(sql)))


def set_error(slot: int, code: int, message: str = "") -> None:
    """Fill in, or with Code.NONE clear, the error slot of a callback."""
    error = Handle.from_address(slot)
    _function("error_info_set_text")(error, text(message))
    _function("error_info_set_code")(error, int(code))
