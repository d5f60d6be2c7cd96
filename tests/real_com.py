"""Worksheet functions in the real server, which xlwings' DLL starts by the command in a built add-in. Windows only.

Values are laid out by hand as VBA has them, since pywin32 would send every error value as "argument omitted".
"""

import atexit
import contextlib
import ctypes
import datetime as dt
import functools
import struct
import tempfile
from ctypes import byref, c_long, c_uint, c_void_p
from decimal import Decimal
from pathlib import Path

import pythoncom
from com_server import OMITTED
from pythoncom import VT_ARRAY, VT_BOOL, VT_BSTR, VT_CY, VT_DATE, VT_DISPATCH, VT_ERROR, VT_I4, VT_R8, VT_VARIANT
from win32com.server.util import NewCollection, wrap

from regfuncs.excel import addin, checking, com
from regfuncs.excel.com import Variant
from regfuncs.excel.launch import launch_of

INVOKE = 6  # its place among IDispatch's methods
NO_CALLER = -2146826265  # Application.Caller is #REF! when VBA calls
ole = ctypes.WinDLL("oleaut32")
ole.SysAllocString.restype = ole.SafeArrayCreate.restype = c_void_p


class Parameters(ctypes.Structure):
    _fields_ = (("values", c_void_p), ("names", c_void_p), ("count", c_uint), ("named", c_uint))


class ThisWorkbook:
    """xlwings searches its sheets for embedded code."""

    _public_methods_, _public_attrs_ = (), ("Worksheets",)

    def __init__(self):
        self.Worksheets = NewCollection([])


def packed(value):
    """A list is a range's rows, counted from 1. A tuple is VBA's Array(), and an int an error value."""
    match value:
        case None:
            return Variant()
        case bool():
            return Variant(VT_BOOL, -value)
        case int():
            return Variant(VT_ERROR, value)
        case float():
            return Variant(VT_R8, int.from_bytes(struct.pack("<d", value), "little"))
        case dt.datetime():
            return Variant(VT_DATE, packed((value - dt.datetime(1899, 12, 30)) / dt.timedelta(1)).value)
        case Decimal():
            return Variant(VT_CY, int(value * 10_000))
        case str():
            return Variant(VT_BSTR, ole.SysAllocString(value))
        case tuple():
            return _array([len(value), 0], {(index,): item for index, item in enumerate(value)})
    cells = {(i, j): cell for i, row in enumerate(value, 1) for j, cell in enumerate(row, 1)}
    return _array([len(value), 1, len(value[0]), 1], cells)


def _longs(numbers):
    return (c_long * len(numbers))(*numbers)


def _array(counts_and_starts, items):
    array = c_void_p(ole.SafeArrayCreate(VT_VARIANT, len(counts_and_starts) // 2, _longs(counts_and_starts)))
    for index, item in items.items():
        assert ole.SafeArrayPutElement(array, _longs(index), byref(packed(item))) == 0
    return Variant(VT_ARRAY | VT_VARIANT, array.value)


def unpacked(variant):
    if variant.kind == VT_ARRAY | VT_VARIANT:
        return _items(c_void_p(variant.value))
    if variant.kind == VT_BSTR:
        return ctypes.wstring_at(variant.value)
    return struct.unpack_from({VT_R8: "<d", VT_I4: "<i"}[variant.kind], variant.value.to_bytes(8, "little"))[0]


def _items(array, index=()):
    if len(index) == ole.SafeArrayGetDim(array):
        item = Variant()
        assert ole.SafeArrayGetElement(array, _longs(index), byref(item)) == 0
        return unpacked(item)
    last = c_long()
    ole.SafeArrayGetUBound(array, len(index) + 1, byref(last))
    return [_items(array, (*index, place)) for place in range(last.value + 1)]


@functools.cache
def _session():
    with tempfile.TemporaryDirectory() as folder:
        addin.build(Path(folder, "built.xlam"), launch_of())
        launch = addin.read_launch(Path(folder, "built.xlam"))
    running = contextlib.ExitStack()
    atexit.register(running.close)
    server = running.enter_context(com.running_server(checking.inspect(launch, "mbcs"), launch.command))
    member = pythoncom.ObjectFromAddress(server, pythoncom.IID_IDispatch).GetIDsOfNames("CallUDF")
    return server, member, wrap(ThisWorkbook())


def call(name, arguments):
    server, member, book = _session()
    book_address = int(repr(book).rpartition("0x")[2].rstrip(">"), 16)  # pywin32 tells it no other way
    crossing = tuple(OMITTED if argument is None else argument for argument in arguments)
    given = *map(packed, ("regfuncs.excel", name, crossing)), Variant(VT_DISPATCH, book_address), packed(NO_CALLER)
    values, result, failure = (Variant * len(given))(*reversed(given)), Variant(), (c_void_p * 8)()
    parameters = Parameters(ctypes.addressof(values), None, len(given), 0)
    invoke = functools.partial(ctypes.WINFUNCTYPE(c_long, *[c_void_p] * 8)(INVOKE, "Invoke"), c_void_p(server))
    status = invoke(member, bytes(16), 0, pythoncom.DISPATCH_METHOD, byref(parameters), byref(result), failure, None)
    assert status == 0, failure[2] and ctypes.wstring_at(failure[2])  # EXCEPINFO's description
    return unpacked(result)
