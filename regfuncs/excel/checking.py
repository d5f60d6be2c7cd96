"""Whether Excel could run an add-in's formulas, and if not, why and what to do."""

import functools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from regfuncs.errors import SetupError
from regfuncs.excel.launch import Launch
from regfuncs.excel.server import log_path, read_log

REINSTALL = "install regfuncs in a virtual environment, and from there run: regfuncs excel install"
STORE_FOLDER = "windowsapps\\pythonsoftwarefoundation.python."

# Between them these run every compiled routine that a formula can need, so that none is compiled while Excel waits.
_Y, _X = [2.0, 3.0, 5.0, 4.0], [1.0, 2.0, 3.0, 4.0]
_TABLE = [["y", "x", "f", "g"], *[[float(i**3 % 7), float(i), float(i % 3), float(i % 2)] for i in range(8)]]
TRIALS = (
    ("regr_summary", _Y, _X),
    ("regr_predict", 5.0, _Y, _X),
    ("regr_growth", _Y, _X),
    ("regr_model", "y ~ x | f + g", _TABLE, "cluster", "f"),
    ("regr_stat", "p_value", _Y, _X),
)
P_VALUE = 0.2


def check(launch: Launch) -> None:
    """Start the server as Excel would, and try formulas in it."""
    from regfuncs.excel import com

    dll, earlier = inspect(launch, "mbcs"), read_log()
    try:
        with com.running_server(dll, launch.command) as server:
            try_formulas(functools.partial(com.call, server))
    except (com.ServerError, SetupError) as error:
        raise SetupError(_explained(launch, str(error), read_log().removeprefix(earlier))) from None


def inspect(launch: Launch, code_page: str) -> Path:
    """Find the faults that show without starting anything. Returns the DLL that the add-in would load."""
    python = Path(launch.python)
    # xlwings' server is reported not to start from Excel with it, whatever a trial from this terminal would show.
    if STORE_FOLDER in launch.base_python.lower():
        raise SetupError(
            f"Excel cannot use Python from the Microsoft Store; install Python from python.org, {REINSTALL}"
        )
    if not python.exists():
        raise SetupError(f"the add-in's Python, {python}, is gone; {REINSTALL}")
    if not Path(launch.base_python).exists():
        raise SetupError(f"{python} was made from {launch.base_python}, which is gone; {REINSTALL}")
    if not Path(launch.script).exists():
        raise SetupError(f"the add-in's regfuncs has been moved or removed: {launch.script} is gone; {REINSTALL}")
    # The DLL is given its command in the code page, and takes $( for the start of a macro.
    command = launch.command.removesuffix(" $(CLSID)")
    if command.encode(code_page, "replace").decode(code_page) != command or "$(" in command:
        raise SetupError(f"xlwings cannot run {command}; in a folder whose path has only plain letters, {REINSTALL}")
    dlls = {dll.name: dll for folder in (python.parent.parent, python.parent) for dll in folder.glob("xlwings64-*.dll")}
    if not dlls:
        raise SetupError(f"xlwings' DLL is not beside {python}, where Excel looks for it; {REINSTALL}")
    wanted = f"xlwings64-{launch.xlwings_version}.dll"
    if wanted not in dlls:
        raise SetupError(
            f"the add-in was built for xlwings {launch.xlwings_version}, but {python} now has {', '.join(dlls)};"
            " close Excel, and run: regfuncs excel install"
        )
    return dlls[wanted]


def try_formulas(call: Callable[..., Any]) -> None:
    for name, *arguments in TRIALS:
        result = call(name, *arguments)
        if isinstance(result, str):
            raise SetupError(f"a trial of {name.upper()} gave {result}")
    if not math.isclose(result, P_VALUE):
        raise SetupError(f"a trial gave a p-value of {result} instead of {P_VALUE}")


def _explained(launch: Launch, symptom: str, logged: str) -> str:
    # The last message. That of a crash is followed by a heading, indented frames and a list of modules.
    cause = ["", *re.findall(r"^(?!Extension modules)\S.*[^:\n]$", logged, re.M)][-1]
    if cause.startswith("regfuncs.errors."):  # ours names its own remedy
        return f"Excel's formulas would fail: {cause.partition(': ')[2]}"
    said = f"{cause} (more in {log_path()})" if cause else symptom.partition("\n")[0].rstrip(".")
    if Path(launch.python).with_name("conda-meta").is_dir():
        said += ". Excel does not activate a conda environment, and conda's packages may need that"
    return f"Excel's formulas would fail: {said}. With pip, {REINSTALL}"
