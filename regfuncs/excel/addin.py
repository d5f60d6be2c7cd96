"""Writing regfuncs.xlam from xlwings' own add-in template, which names the DLL of the installed xlwings."""

import re
import zipfile
import zlib
from importlib import resources
from pathlib import Path

import xlwings
from pyopenvba import ExcelFile
from pyopenvba.apps.excel import ExcelApplication
from pyopenvba.exceptions import PyOpenVBAError

from regfuncs.errors import SetupError
from regfuncs.excel import vba
from regfuncs.excel.launch import Launch

LAUNCH_MODULE = "RegfuncsLaunch"
# What to put in place of each pattern in xlwings' module. The last three only show that what we call is still there.
EDITS = {
    r"^#Const App\b": r"Option Private Module\n\g<0>",
    r"^Function GetConfig\(.*?^End Function": vba.SETTINGS_FUNCTION,
    r"^Function XLPyCommand\(.*?^End Function": vba.COMMAND_FUNCTION,
    r"^Function XLPy\(\)\s+XLPyLoadDLL\s+If 0 <> XLPyDLLActivateAuto\(XLPy, XLPyCommand, 1\)": r"\g<0>",
    r'Err\.Raise 1, Description:= _\s+"Could not load "': r"\g<0>",
    r"^Function FileExists\(": r"\g<0>",
}


def build(path: Path, launch: Launch) -> None:
    with (
        resources.as_file(resources.files(xlwings) / "quickstart_addin.xlam") as template,
        ExcelFile(template) as book,
    ):
        book.set_module("xlwings", _stored(_edited(book.get_module("xlwings").replace("\r\n", "\n"))))
        project = book.vba_project()
        project.delete_module("Module1")
        project.add_module("RegfuncsFormulas", _stored(vba.functions_module()))
        project.add_module("RegfuncsBridge", _stored(vba.source_of("bridge.bas")))
        project.add_module(LAUNCH_MODULE, _stored(vba.launch_module(launch)))
        book.save(path)


def read_launch(path: Path) -> Launch:
    """What a built add-in would run, as its own VBA gives it."""
    try:
        with ExcelFile(path) as book:
            source = book.get_module(LAUNCH_MODULE)
        host = ExcelApplication()
        host.add_module(source, name=LAUNCH_MODULE)
        units = [str(host.run(f"Launch_{field}")).encode("utf-16", "surrogatepass") for field in Launch._fields]
        return Launch(*(text.decode("utf-16") for text in units))  # VBA leaves surrogate pairs apart
    except (KeyError, PyOpenVBAError, zipfile.BadZipFile, zlib.error):
        raise SetupError(
            f"{path} is damaged, or was built by another version of regfuncs; run: regfuncs excel install"
        ) from None


def _edited(source: str) -> str:
    for pattern, replacement in EDITS.items():
        source, found = re.subn(pattern, replacement, source, flags=re.M | re.S)
        if found != 1:
            raise SetupError(
                f"xlwings {xlwings.__version__} has changed the VBA that the add-in is built from;"
                " run: pip install xlwings==0.37.8"
            )
    return source


def _stored(source: str) -> str:
    return source.replace("\n", "\r\n")
