"""The add-in's VBA, generated from the worksheet functions' own signatures."""

import inspect
from collections.abc import Callable
from importlib import resources
from typing import Any

from regfuncs import excel
from regfuncs.excel.cells import ERROR_CODES
from regfuncs.excel.udf import ARGUMENT_HELP, CATEGORY, VBA_NAMES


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
            resources.files(excel).joinpath("support.bas").read_text("ascii"),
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


def bridge_module() -> str:
    """The one call into xlwings."""
    return f"""Option Explicit
Option Private Module

Public Function CallPython(functionName As String, arguments As Variant) As Variant
    CallPython = XLPy.CallUDF("{excel.__name__}", functionName, arguments, ThisWorkbook, Application.Caller)
End Function
"""


def settings_function(interpreter: str) -> str:
    """In place of xlwings' own, which would let any open workbook name a program to run or a folder to import from."""
    parameters = 'configKey As String, Optional default As String = "", Optional source As String = ""'
    return f"""Function GetConfig({parameters}) As Variant
    Select Case configKey
        Case "INTERPRETER_WIN": GetConfig = {literal(interpreter)}
        Case "ADD_WORKBOOK_TO_PYTHONPATH": GetConfig = "false"
        Case Else: GetConfig = default
    End Select
End Function"""
