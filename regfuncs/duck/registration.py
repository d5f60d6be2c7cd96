"""Adding the catalog's functions to a database as it opens."""

import contextlib
import ctypes
from collections.abc import Iterator

from regfuncs.core import native
from regfuncs.duck import capi, kernels, types
from regfuncs.duck.capi import Handle, Index, call, get, owned, text
from regfuncs.duck.catalog import FUNCTIONS, MACROS, Function, Macro

STANDARD, VARIADIC, KEYWORDS = 1, 2, 4  # kinds of parameter
TABLE_MACRO = 1
NULL_HANDLING, NULLS_ARE_PASSED = 0x010100, 0x010101

_CALLBACKS = {
    "aggregate_function": ("bind", "size", "init", "update", "combine", "finalize", "destroy"),
    "scalar_function": ("bind", "exec"),
}


def add_functions(extension: Handle, context: Handle) -> None:
    factory = get("context_get_factory", context)
    with _type(factory, types.ANY) as anything:
        for macro in MACROS:
            _add_macro(extension, factory, anything, macro)
        # regr_fit comes last: where it is found, all the others are there too.
        for number, function in reversed(list(enumerate(FUNCTIONS, 1))):
            _add_function(extension, factory, anything, function, number)


def _type(factory: Handle, type_id: int) -> contextlib.AbstractContextManager[Handle]:
    return owned("logical_type", get("factory_create_type_from_id", factory, type_id, None, None, Index(0)))


@contextlib.contextmanager
def _adding(extension: Handle, kind: str, handle: Handle, entry: Function | Macro) -> Iterator[Handle]:
    """Name and document a new function, yield its signature, and register it."""
    with owned(kind, handle):
        call(f"{kind}_set_name", handle, text(entry.name))
        docs = get(f"{kind}_get_docs", handle)
        call("function_docs_set_description", docs, text(entry.description))
        call("function_docs_add_example", docs, text(""), text(entry.example))
        call("function_docs_add_category", docs, text("regfuncs"))
        yield get(f"{kind}_get_signature", handle)
        call(f"extension_register_{kind}", extension, handle)


def _add_function(extension: Handle, factory: Handle, anything: Handle, function: Function, number: int) -> None:
    kind = "scalar_function" if function.returns else "aggregate_function"
    handle = get(f"{kind}_create", factory)
    with _adding(extension, kind, handle, function) as signature:
        for parameter in function.parameters.split():
            role = (STANDARD, VARIADIC, KEYWORDS)[parameter.count("*")]
            call("function_signature_add_parameter", signature, text(parameter.lstrip("*")), anything, None, role)
        if function.returns:
            with capi.type_from_text(factory, function.returns) as returns:
                call("function_signature_set_return_type", signature, returns)
        else:
            # regr_fit is not declared independent of order, though it is: DuckDB would then read the two ends of each
            # window frame in turn, and load two chunks for every row of a wide one.
            call("function_signature_set_return_type", signature, anything)
        call(f"{kind}_set_property", handle, NULL_HANDLING, NULLS_ARE_PASSED)
        call(f"{kind}_set_user_data", handle, ctypes.byref(capi.Opaque(number)))
        for phase in _CALLBACKS[kind]:
            call(
                f"{kind}_set_{phase}_callback",
                handle,
                Handle(native.entry_address(getattr(kernels.dispatch, f"on_{phase}"))),
            )


def _add_macro(extension: Handle, factory: Handle, anything: Handle, macro: Macro) -> None:
    handle = get("macro_function_create", factory, TABLE_MACRO)
    with _adding(extension, "macro_function", handle, macro) as signature:
        call("macro_function_set_body", handle, text(macro.body))
        for name in macro.parameters:
            call("function_signature_add_parameter", signature, text(name), anything, None, STANDARD)
        for name, default in macro.defaults.items():
            with owned("value", _value(factory, default)) as value:
                call("function_signature_add_parameter", signature, text(name), anything, value, STANDARD)


def _value(factory: Handle, value: bool | int | None) -> Handle:
    if value is None:
        with capi.type_from_text(factory, '"NULL"') as null:
            return get("value_create_null", factory, null)
    if isinstance(value, bool):
        return get("value_create_bool", factory, ctypes.c_bool(value))
    return get("value_create_bigint", factory, ctypes.c_int64(value))
