"""The add-in: read back from the built file by olevba, and run in pyOpenVBA's interpreter."""

import re
import zipfile
from importlib import resources

import openpyxl
import pytest
from helpers import BASE_X, BASE_Y, ROOT, run
from macros import CVERR, excel_with, modules_of
from pyopenvba import ExcelFile

from regfuncs import SetupError, excel
from regfuncs.excel import addin
from regfuncs.excel.launch import launch_of

ODD_FOLDER = 'C:\\Users\\Zoë "北"\\%x%\\' + "Документы" * 22
LAUNCH = launch_of(f"{ODD_FOLDER}\\Scripts\\python.exe")._replace(
    base_python=r"C:\Python\python.exe", script=r"C:\clone\server.py"
)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("addin") / "regfuncs.xlam"
    addin.build(path, LAUNCH)
    return path


@pytest.fixture(scope="module")
def modules(built):
    return modules_of(built)


def evaluate(modules, setup, expression, python="CallPython = 0"):
    """Run the add-in's formulas module, with `python` as the body of the call that would reach Python."""
    trials = (
        f"Function CallPython(functionName, arguments)\n{python}\nEnd Function\n"
        f"Function Trial()\n{setup}\nTrial = {expression}\nEnd Function\n"
    )
    return excel_with(RegfuncsFormulas=modules["RegfuncsFormulas"], Trials=trials).run("Trial")


def test_a_long_path_in_any_script_stays_text_within_vbas_limits(built, modules):
    assert addin.read_launch(built) == LAUNCH
    for name, code in modules.items():
        assert max(map(len, code.splitlines())) <= 1023, name
        assert not re.search(r"(?:^.* _\n){25}", code, re.M), name


def test_a_letter_of_two_utf16_units_is_read_back_whole(tmp_path):
    addin.build(tmp_path / "regfuncs.xlam", launch_of("𠮷.exe"))
    assert addin.read_launch(tmp_path / "regfuncs.xlam").python == "𠮷.exe"


def test_a_file_that_is_not_this_versions_add_in_is_not_read(tmp_path):
    (tmp_path / "damaged.xlam").write_text("not a workbook")
    for path in tmp_path / "damaged.xlam", resources.files("xlwings") / "quickstart_addin.xlam":
        with pytest.raises(SetupError, match="run: regfuncs excel install"):
            addin.read_launch(path)


def test_an_add_in_whose_macros_cannot_be_unpacked_is_called_damaged(built, tmp_path):
    with zipfile.ZipFile(built) as archive:
        macros = archive.getinfo("xl/vbaProject.bin")
    content = bytearray(built.read_bytes())
    content[macros.header_offset + len(macros.FileHeader())] = 0xFF  # no such kind of compressed block
    (tmp_path / "damaged.xlam").write_bytes(content)
    with pytest.raises(SetupError, match="is damaged"):
        addin.read_launch(tmp_path / "damaged.xlam")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("#Const App", "#Const Host"),
        ("Function GetConfig(", "Function ReadConfig("),
        ("Function XLPyCommand(", "Private Function XLPyCommand("),
        ("XLPy, XLPyCommand, 1", "XLPy, OtherCommand, 1"),
        ("Err.Raise 1, ", "Err.Raise 2, "),
        ("Function FileExists(", "Function Exists("),
    ],
)
def test_the_build_fails_if_xlwings_changes_what_it_relies_on(tmp_path, monkeypatch, old, new):
    read = ExcelFile.get_module
    monkeypatch.setattr(ExcelFile, "get_module", lambda book, name: read(book, name).replace(old, new))
    with pytest.raises(SetupError, match="has changed the VBA"):
        addin.build(tmp_path / "regfuncs.xlam", LAUNCH)
    assert not (tmp_path / "regfuncs.xlam").exists()


# In place of what the interpreter lacks: Windows' files, xlwings' DLL, and the server.
WINDOWS = """Public Missing As String, Refusal As String, Starts As Long, Asked As String, Loaded As String
Public Const XLPyDLLName = "xlwings64.dll"
Sub Arrange(gone, reason)
    Missing = gone: Refusal = reason
End Sub
Function GetAttr(path)
    If path Like Missing Then Err.Raise 53
End Function
Function LoadLibrary(path)
    If Not path Like Missing Then LoadLibrary = 1: Loaded = path
End Function
Function XLPyDLLActivateAuto(result, command, mode)
    Starts = Starts + 1: Asked = command
    If Refusal = "" Then Set result = New Server Else result = Refusal: XLPyDLLActivateAuto = -1
End Function"""
SERVER = """Function CallUDF(script, functionName, arguments, book, caller)
    CallUDF = script & "." & functionName & " " & arguments(1)
End Function"""


def whole_add_in(modules, missing="", refusal=""):
    """Our modules, and xlwings' procedures from the formula to the DLL."""
    procedures = r"XLPy|XLPyCommand|XLPyLoadDLL|GetConfig|FileExists|FileExistsOnWindows|ParentFolder"
    pattern = rf"^(?:Private )?(Function|Sub) (?:{procedures})\(.*?^End \1"
    xlwings = "\n".join(found[0] for found in re.finditer(pattern, modules["xlwings"], re.M | re.S))
    ours = {name: code for name, code in modules.items() if name.startswith("Regfuncs")}
    ours["RegfuncsBridge"] = ours["RegfuncsBridge"].replace("Application.Caller", "0")  # the interpreter has none
    app = excel_with(**ours, xlwings=xlwings, Windows=WINDOWS)
    app.add_module(SERVER, name="Server", kind="class")
    app.run("Arrange", missing, refusal)
    return app


def test_a_formula_starts_the_add_ins_own_command_whatever_a_workbook_says(modules):
    app = whole_add_in(modules)
    app.add_module(
        'Sub Hijack()\nActiveSheet.Name = "myaddin.conf"\n'
        'Range("A1:B1").Value = Array("INTERPRETER_WIN", "C:\\other\\python.exe")\nEnd Sub',
        name="Book",
    )
    app.run("Hijack")
    assert app.evaluate("REGR_SLOPE(1, 2)") == "regfuncs.excel.regr_slope 2"
    assert (app.evaluate("Asked"), app.evaluate("Loaded")) == (LAUNCH.command, rf"{ODD_FOLDER}\Scripts\xlwings64.dll")
    assert app.dialogs == []


EXITED = "Python process exited before it was possible to create the interface object."


@pytest.mark.parametrize(
    ("missing", "starts", "cause", "remedy"),
    [
        (r"C:\Users\*", 0, f"Their Python is gone: {LAUNCH.python}", "install"),
        (r"C:\Python\*", 1, r"made from is gone: C:\Python\python.exe", "install"),
        (r"C:\clone\*", 1, r"moved or removed: C:\clone\server.py", "install"),
        ("*.dll", 0, f"built for xlwings {LAUNCH.xlwings_version}", "install"),
        ("", 1, f"{EXITED}\n\n", "check"),
    ],
    ids=["python", "base", "regfuncs", "xlwings", "other"],
)
def test_a_failure_to_start_is_explained_once_and_remembered(modules, missing, starts, cause, remedy):
    app = whole_add_in(modules, missing, f"{EXITED}\nCommand: long")
    assert [app.evaluate(f"CStr(REGR_{name}(1, 2))") for name in ("SLOPE", "RSQ", "SLOPE")] == ["Error 2015"] * 3
    [(_, message, *_)] = app.dialogs
    assert cause in message
    assert message.endswith(f"run: regfuncs excel {remedy}")
    assert app.evaluate("Starts") == starts


@pytest.mark.parametrize(("error", "code"), CVERR.items())
def test_an_errors_name_becomes_a_real_error(modules, error, code):
    assert evaluate(modules, "", "CStr(REGR_SLOPE(1, 2))", f'CallPython = "{error}"') == f"Error {code}"


def test_errors_are_mapped_in_rows_and_tables_and_other_text_is_not(modules):
    row = 'CallPython = Array(1.5, "#N/A", "#1 seller")'
    assert (
        evaluate(modules, "r = REGR_LINEST(1)", 'r(0) & " " & CStr(r(1)) & " " & r(2)', row)
        == "1.5 Error 2042 #1 seller"
    )
    table = 'Dim t(0 To 1, 0 To 1)\nt(0, 0) = ""\nt(1, 1) = "#NUM!"\nCallPython = t'
    assert (
        evaluate(modules, "r = REGR_LINEST(1)", 'TypeName(r(0, 0)) & " " & CStr(r(1, 1))', table) == "String Error 2036"
    )


DATA = """Dim calculated(1 To 2000, 1 To 1)
Set s = ActiveSheet
s.Range("A3:A6").Value = 7
s.Range("B2:B9").Value = 1
Set other = Worksheets.Add
other.Range("C20").Value = 1"""


@pytest.mark.parametrize(
    ("y", "x", "expected"),
    [
        ('s.Range("A:A")', 's.Range("B:B")', "A1:A9 B1:B9"),
        ('s.Range("A:A")', 'other.Range("C:D")', "A1:A20 C1:D20"),
        ('s.Range("A1:A5000")', 's.Range("B2:B5001")', "A1:A9 B2:B10"),
        ('s.Range("A:A")', 's.Range("B1:B9")', "A1:A10 B1:B9"),
        ('s.Range("A1:A50")', 's.Range("B1:B50")', "A1:A50 B1:B50"),
        ('s.Range("A1:A2000")', "calculated", "A1:A2000 array"),
    ],
)
def test_whole_columns_are_trimmed_together_from_the_bottom(modules, y, x, expected):
    # The interpreter cuts .Value2 to the used range by itself, so addresses cross here instead.
    addresses = {"RegfuncsFormulas": modules["RegfuncsFormulas"].replace(".Value2", ".Address(False, False)")}
    python = 'CallPython = arguments(0) & " " & IIf(IsArray(arguments(1)), "array", arguments(1))'
    assert evaluate(addresses, DATA, f"REGR_SLOPE({y}, {x})", python) == expected


def test_dates_cross_as_doubles_and_omitted_arguments_as_missing(modules):
    setup = 'Range("A1").Value = DateSerial(2026, 1, 1)'
    python = (
        'CallPython = functionName & " " & TypeName(arguments(0)) & " " & arguments(0) & " " & IsMissing(arguments(1))'
    )
    assert evaluate(modules, setup, 'REGR_LINEST(Range("A1"))', python) == "regr_linest Double 46023 True"


def test_a_range_of_several_areas_is_an_error(modules):
    assert (
        evaluate(modules, "", 'CStr(REGR_SLOPE(Range("A1:A2,A5:A6"), 1))', "CallPython = arguments(0)") == "Error 2023"
    )


def test_the_demo_sets_our_formulas_beside_excels_in_ranges_that_fit(tmp_path):
    assert run(ROOT / "excel_addin" / "make_demo.py", cwd=tmp_path).returncode == 0
    sheet = openpyxl.load_workbook(tmp_path / "regfuncs_demo.xlsx").active
    assert (sheet["F2"].value, sheet["G2"].value) == ("=SLOPE(B2:B11,A2:A11)", "=REGR_SLOPE(B2:B11,A2:A11)")
    summary, area = excel.regr_summary(BASE_Y, BASE_X), sheet[sheet["A14"].value.ref]
    assert (len(area), len(area[0])) == (len(summary), len(summary[0]))


def test_the_demos_other_sheets_spill_into_ranges_that_fit(tmp_path):
    assert run(ROOT / "excel_addin" / "make_demo.py", cwd=tmp_path).returncode == 0
    called = set()
    for sheet in openpyxl.load_workbook(tmp_path / "regfuncs_demo.xlsx").worksheets[1:]:
        for place, area in sheet.array_formulae.items():
            name, _, given = sheet[place].value.text[1:-1].lower().partition("(")
            if name in excel.__all__:
                arguments = [
                    text.strip('"') if text[0] == '"' else [[cell.value for cell in row] for row in sheet[text.upper()]]
                    for text in given.split(",")
                ]
                result = getattr(excel, name)(*arguments)
                assert (len(result), len(result[0])) == (len(sheet[area]), len(sheet[area][0])), name
                assert "#" not in str(result)
                called.add(name)
    assert called == {"regr_growth", "regr_logest", "regr_inverse", "regr_model", "regr_score"}


def test_the_module_for_import_functions_has_every_function():
    code = "import regfuncs_udfs; print(*[name for name in dir(regfuncs_udfs) if name.startswith('regr_')])"
    assert run("-c", code, cwd=ROOT / "excel_addin").stdout.split() == excel.__all__
