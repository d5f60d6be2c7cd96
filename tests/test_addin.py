"""The add-in: read back from the built file by olevba, and run in pyOpenVBA's interpreter."""

import re
import sys

import openpyxl
import pytest
from helpers import BASE_X, BASE_Y, ROOT, cli, run
from oletools.olevba import VBA_Parser
from pyopenvba.apps.excel import ExcelApplication

from regfuncs import SetupError, excel
from regfuncs.excel import addin
from regfuncs.excel.cells import ERROR_CODES

ODD_PATH = 'C:\\Users\\Zoë "北"\\%x%\\python.exe'


def modules_of(path):
    parser = VBA_Parser(str(path))
    found = {name.partition(".")[0]: code.replace("\r\n", "\n") for *_, name, code in parser.extract_macros()}
    parser.close()
    return found


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    path = tmp_path_factory.mktemp("addin") / "regfuncs.xlam"
    addin.build(path, ODD_PATH)
    return modules_of(path)


def evaluate(modules, setup, expression, python="CallPython = 0"):
    """Run the add-in's formulas module, with `python` as the body of the call that would reach Python."""
    app = ExcelApplication()
    app.add_workbook()
    app.add_module(modules["RegfuncsFormulas"], name="RegfuncsFormulas")
    app.add_module(
        f"Function CallPython(functionName, arguments)\n{python}\nEnd Function\n"
        f"Function Trial()\n{setup}\nTrial = {expression}\nEnd Function\n",
        name="Trials",
    )
    return app.run("Trial")


def test_install_builds_for_this_python_and_says_how_to_undo_it(tmp_path):
    result = cli("excel", "install", "--to", tmp_path / "new folder")
    assert "delete that file" in result.stdout
    found = modules_of(tmp_path / "new folder" / "regfuncs.xlam")
    assert sys.executable in found["xlwings"]
    assert re.findall(r"Public Function (\w+)", found["RegfuncsFormulas"]) == [name.upper() for name in excel.__all__]
    assert 'XLPy.CallUDF("regfuncs.excel"' in found["RegfuncsBridge"]
    assert all(len(line) < 1024 for code in found.values() for line in code.splitlines())


@pytest.mark.skipif(sys.platform == "win32", reason="there it would install")
def test_install_elsewhere_than_windows_needs_a_folder():
    result = cli("excel", "install")
    assert (result.returncode, "--to FOLDER" in result.stderr) == (2, True)


def test_a_python_whose_xlwings_dll_excel_could_not_load_is_refused(tmp_path):
    for folder in "plain", "北":
        (tmp_path / folder / "Scripts").mkdir(parents=True)
        (tmp_path / folder / "xlwings64-0.37.8.dll").touch()
    addin.check_interpreter(tmp_path / "plain" / "Scripts" / "python.exe", "cp1252")
    for python in tmp_path / "北" / "Scripts" / "python.exe", tmp_path / "user" / "python.exe":
        with pytest.raises(SetupError, match="virtual environment"):
            addin.check_interpreter(python, "cp1252")


def test_the_interpreters_path_stays_text_and_no_workbook_can_change_it(modules):
    settings = re.search(r"^Function GetConfig\(.*?^End Function", modules["xlwings"], re.M | re.S)[0]
    assert "Workbook" not in settings
    app = ExcelApplication()
    app.add_workbook()
    app.add_module(settings, name="Settings")
    assert app.evaluate('GetConfig("INTERPRETER_WIN")') == ODD_PATH


@pytest.mark.parametrize(("error", "code"), ERROR_CODES.items())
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


def test_the_module_for_import_functions_has_every_function():
    code = "import regfuncs_udfs; print(*[name for name in dir(regfuncs_udfs) if name.startswith('regr_')])"
    assert run("-c", code, cwd=ROOT / "excel_addin").stdout.split() == excel.__all__
