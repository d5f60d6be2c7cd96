"""Starting the server through xlwings' DLL and calling it, as the add-in's VBA does. Windows only."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pythoncom
import win32api
import win32profile
import win32security
from win32com.client import VARIANT, dynamic

START, STOP = 1, -1


class ServerError(Exception):
    """What xlwings or COM said went wrong."""


class Variant(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_uint16), ("value", ctypes.c_uint64), ("record", ctypes.c_void_p))


@contextlib.contextmanager
def running_server(dll: Path, command: str) -> Iterator[int]:
    """The address of the server's IDispatch."""
    result, line = Variant(), command.encode("mbcs")
    try:
        activate = ctypes.CDLL(str(dll)).XLPyDLLActivateAuto
    except OSError as error:
        raise ServerError(str(error)) from None
    with _excels_path():
        if activate(ctypes.byref(result), line, START):
            raise ServerError(ctypes.wstring_at(result.value))
    try:
        yield result.value
    finally:
        activate(ctypes.byref(Variant()), line, STOP)


def call(address: int, name: str, *arguments: Any) -> Any:
    """A worksheet function's result. Each argument is a value or a row."""
    server = dynamic.Dispatch(pythoncom.ObjectFromAddress(address, pythoncom.IID_IDispatch))
    # pywin32 would make one table of rows of equal length.
    array = [VARIANT(pythoncom.VT_VARIANT, argument) for argument in arguments]
    try:
        return server.CallUDF("regfuncs.excel", name, array, None, None)
    except pythoncom.com_error as error:
        raise ServerError(str(error)) from None


@contextlib.contextmanager
def _excels_path() -> Iterator[None]:
    """Excel has the PATH of the user's login, without whatever this terminal has activated."""
    access = win32security.TOKEN_QUERY | win32security.TOKEN_DUPLICATE
    user = win32security.OpenProcessToken(win32api.GetCurrentProcess(), access)
    at_login = {name.upper(): value for name, value in win32profile.CreateEnvironmentBlock(user, False).items()}
    ours, os.environ["PATH"] = os.environ["PATH"], at_login["PATH"]
    try:
        yield
    finally:
        os.environ["PATH"] = ours
