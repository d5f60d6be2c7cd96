"""Building regfuncs.xlam from xlwings' own add-in template, which names the DLL of the installed xlwings."""

import os
import re
import sys
import tempfile
from importlib import resources
from pathlib import Path

from pyopenvba import ExcelFile

from regfuncs import excel
from regfuncs.errors import InputError, SetupError
from regfuncs.excel import vba

FILE_NAME = "regfuncs.xlam"


def startup_folder() -> Path:
    """Excel opens every add-in in this folder as it starts."""
    if sys.platform != "win32":
        raise InputError("the add-in needs Excel for Windows; to build the file here anyway, give --to FOLDER")
    return Path(os.environ["APPDATA"], "Microsoft", "Excel", "XLSTART")


def install(folder: Path | None) -> Path:
    target = (folder or startup_folder()) / FILE_NAME
    if sys.platform == "win32":
        check_interpreter(Path(sys.executable), "mbcs")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, FILE_NAME)
        build(built, sys.executable)
        _compile()
        try:
            target.write_bytes(built.read_bytes())
        except PermissionError:
            raise InputError(f"{target} cannot be replaced; close Excel and run this again") from None
    return target


def check_interpreter(python: Path, code_page: str) -> None:
    """xlwings' VBA loads its DLL from beside Python or the folder above, through a call that is not Unicode."""
    has_dll = any(any(folder.glob("xlwings*.dll")) for folder in (python.parent, python.parent.parent))
    if not has_dll or str(python).encode(code_page, "replace").decode(code_page) != str(python):
        raise SetupError(
            f"Excel could not load xlwings' DLL from beside {python}; install regfuncs in a virtual environment"
            " whose path has only plain letters"
        )


def build(path: Path, interpreter: str) -> None:
    with (
        resources.as_file(resources.files("xlwings") / "quickstart_addin.xlam") as template,
        ExcelFile(template) as book,
    ):
        source = book.get_module("xlwings").replace("\r\n", "\n")
        settings = vba.settings_function(interpreter)
        source, found = re.subn(r"^Function GetConfig\(.*?^End Function", lambda _: settings, source, flags=re.M | re.S)
        if found != 1:
            raise SetupError("this version of xlwings has another add-in template; install xlwings 0.37")
        source = source.replace('" -B -c ', '" -P -B -c ')  # nor does Python import from Excel's current folder
        source = source.replace("ActiveWorkbook.FullName", "ThisWorkbook.FullName")  # there may be no active one
        book.set_module("xlwings", _stored(source.replace("#Const App", "Option Private Module\n#Const App", 1)))
        project = book.vba_project()
        project.delete_module("Module1")
        project.add_module("RegfuncsFormulas", _stored(vba.functions_module()))
        project.add_module("RegfuncsBridge", _stored(vba.bridge_module()))
        book.save(path)


def _stored(source: str) -> str:
    return source.replace("\n", "\r\n")


def _compile() -> None:
    """Run each kind of routine once, so that the first formula does not freeze Excel."""
    y, x = [2.0, 3.0, 5.0], [1.0, 2.0, 3.0]
    for result in excel.regr_summary(y, x), excel.regr_predict(x, y, x):
        if isinstance(result, str):
            raise SetupError(f"a trial formula gave {result}; the cause is above")
