"""xlwings' real Windows dispatch and converters, with only pywin32 faked.

On other systems xlwings' decorators do nothing, so a direct call tests none of it. The fakes change xlwings for good,
so tests reach this through a process of its own. `real_com` has COM itself, on Windows.
"""

import atexit
import ctypes
import datetime as dt
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

OMITTED = -2147352572  # how COM passes a missing optional argument
_PYWIN32 = (
    "pythoncom pywintypes win32api win32con win32event win32gui win32process win32timezone win32com win32com.client"
    " win32com.server win32com.server.util win32com.server.policy win32com.server.dispatcher"
)
_SHEET = MagicMock()


class Range:
    """As pywin32 shows one: Value is a single cell's, or a tuple of rows."""

    _interface = SimpleNamespace()  # `start` gives it its iid
    _oleobj_ = SimpleNamespace(GetTypeInfo=lambda: SimpleNamespace(GetTypeAttr=lambda: Range._interface))
    Row = Column = 1

    def __init__(self, rows):
        self.Rows, self.Columns = SimpleNamespace(Count=len(rows)), SimpleNamespace(Count=len(rows[0]))
        self.Count, self.Worksheet = len(rows) * len(rows[0]), _SHEET
        self.Value = rows[0][0] if self.Count == 1 else tuple(map(tuple, rows))


def _not_wrapped(_):
    raise ValueError


def start():
    """Fake pywin32. Returns the function through which Excel calls a UDF: (module, name, *arguments)."""
    import xlwings

    fakes = {name: MagicMock(__file__=name) for name in _PYWIN32.split()}
    sys.modules.update(fakes)
    fakes["pywintypes"].configure_mock(TimeType=dt.datetime, IID=str, com_error=type("com_error", (Exception,), {}))
    fakes["win32com.client"].configure_mock(
        **{name: type(name, (), {}) for name in ("CDispatch", "CoClassBaseClass", "DispatchBaseClass")}
    )
    with patch.multiple(ctypes, create=True, oledll=MagicMock(), windll=MagicMock(), PyDLL=MagicMock()):
        from xlwings import _xlwindows, com_server, udfs
    # On Windows xlwings has the real pywin32 by now, whose IID equals no string.
    Range._interface.iid = _xlwindows.pywintypes.IID("{00020846-0000-0000-C000-000000000046}")
    atexit.unregister(_xlwindows.cleanup)
    com_server.win32com = SimpleNamespace(server=SimpleNamespace(util=SimpleNamespace(unwrap=_not_wrapped)))
    xlwings.engines.add(xlwings.Engine(impl=_xlwindows.engine))
    xlwings.func, xlwings.arg = udfs.xlfunc, udfs.xlarg
    server, caller = com_server.XLPython(), Range([[None]])
    return lambda module, name, *arguments: server.CallUDF(module, name, arguments, None, caller)


_call = None


def call(name, arguments, as_ranges):
    """The add-in passes a range's values. xlwings' own wrappers pass the range."""
    global _call
    _call = _call or start()

    def crossing(argument):
        if not isinstance(argument, list):
            return OMITTED if argument is None else argument
        return Range(argument) if as_ranges else Range(argument).Value

    return _call("regfuncs.excel", name, *map(crossing, arguments))


def imported_vba():
    """The module that xlwings' Import Functions would write for ours."""
    import io

    call("regr_slope", [1.0, 1.0], False)
    from xlwings import udfs

    from regfuncs import excel

    text = io.StringIO()
    udfs.generate_vba_wrapper("regfuncs_udfs", excel, text, SimpleNamespace(Name="Book1.xlsm"))
    return text.getvalue(), {name: getattr(excel, name).__xlfunc__["args"] for name in excel.__all__}
