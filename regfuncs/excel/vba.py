"""The add-in's VBA, generated from the worksheet functions' own signatures."""

import inspect
import re
from collections.abc import Callable
from importlib import resources
from typing import Any

from regfuncs import excel
from regfuncs.excel.cells import ERROR_CODES
from regfuncs.excel.launch import Launch
from regfuncs.excel.udf import ARGUMENT_HELP, CATEGORY, VBA_NAMES

# In place of xlwings' own, which would let any open workbook name a program to run or a folder to import from.
SETTINGS_FUNCTION = """\
Function GetConfig(configKey As String, Optional default As String = "", Optional source As String = "") As Variant
    GetConfig = default
    If configKey = "INTERPRETER_WIN" Then GetConfig = Launch_python()
End Function"""
COMMAND_FUNCTION = """\
Function XLPyCommand()
    XLPyCommand = Launch_command()
End Function"""


def source_of(file_name: str) -> str:
    return resources.files(excel).joinpath(file_name).read_text("ascii")


def literal(text: str) -> str:
    """A VBA expression for any text. A module is stored in a code page, so only ASCII is written as it is."""
    units = memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")
    pieces = [chr(unit).replace('"', '""') if 32 <= unit < 127 else f'" & ChrW({unit}) & "' for unit in units]
    return '"' + "".join(pieces) + '"'


def _wrapper(function: Callable[..., Any]) -> str:
    name, parameters = function.__name__.upper(), inspect.signature(function).parameters.values()
    names = [VBA_NAMES.get(parameter.name, parameter.name) for parameter in parameters]
    declared = [
        f"{'Optional ' * (each.default is None)}{vba} As Variant" for each, vba in zip(parameters, names, strict=True)
    ]
    return (
        f"Public Function {name}({', '.join(declared)}) As Variant\n"
        f'    {name} = WithErrors(CallPython("{function.__name__}", Prepared(Array({", ".join(names)}))))\n'
        "End Function\n"
    )


def _help(function: Callable[..., Any]) -> str:
    arguments = ", _\n        ".join(literal(ARGUMENT_HELP[name]) for name in inspect.signature(function).parameters)
    return (
        f'    Application.MacroOptions Macro:="{function.__name__.upper()}", Category:="{CATEGORY}", _\n'
        f"        Description:={literal(' '.join(str(function.__doc__).split()))}, _\n"
        f"        ArgumentDescriptions:=Array({arguments})\n"
    )


def functions_module() -> str:
    functions = [getattr(excel, name) for name in excel.__all__]
    cases = "".join(f'        Case "{error}": AsError = CVErr({code})\n' for error, code in ERROR_CODES.items())
    return "\n".join(
        [
            "Option Explicit\n",
            source_of("support.bas"),
            "Private Function AsError(ByVal text As String) As Variant\n    Select Case text\n"
            f"{cases}        Case Else: AsError = text\n    End Select\nEnd Function\n",
            *map(_wrapper, functions),
            "' Excel takes help text only from a workbook that is not hidden. The functions work without it.\n"
            "Private Sub Auto_Open()\n    On Error Resume Next\n    ThisWorkbook.IsAddin = False\n"
            "    ThisWorkbook.Windows(1).Visible = True\n"
            f"{''.join(map(_help, functions))}    ThisWorkbook.IsAddin = True\n    ThisWorkbook.Saved ="
            f" True\nEnd Sub\n",
        ]
    )


def launch_module(launch: Launch) -> str:
    """A function for each field, such as Launch_python()."""
    functions = [_text_function(f"Launch_{field}", text) for field, text in launch._asdict().items()]
    return "\n".join(["Option Explicit\nOption Private Module\n", *functions])


def _text_function(name: str, text: str) -> str:
    """A statement for each piece, since VBA allows a line 1,023 characters and a statement 25 lines."""
    pieces = re.findall(r"[ -~]{1,200}|.{1,10}", text, re.S)
    statements = "".join(f"    text = text & {literal(piece)}\n" for piece in pieces)
    return f"Public Function {name}() As String\n    Dim text As String\n{statements}    {name} = text\nEnd Function\n"
