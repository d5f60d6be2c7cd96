"""What only a Windows build of Python can show: its C library, its code page, and the add-in's real server."""

import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from front_ends import formula
from helpers import NUMBA_WITHOUT_ITS_RUNTIME, cli, close, python
from scipy import stats

from regfuncs.excel import checking
from regfuncs.excel.launch import launch_of

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs a Windows build of Python; see .ci/windows")


def test_the_command_line_gives_scipys_p_values_with_a_cold_cache_and_a_warm_one(tmp_path):
    x = np.arange(3000.0)
    groups = {"faint": np.sin(x * 1.7) + x / 30_000, "plain": np.sin(x * 1.7) + x / 300}  # the second's p underflows
    rows = [f"{name},{a},{b}\n" for name, y in groups.items() for a, b in zip(x, y, strict=True)]
    (tmp_path / "data.csv").write_text("g,x,y\n" + "".join(rows))
    query = "SELECT regr_fit(y, x).p_value AS p FROM 'data.csv' GROUP BY g ORDER BY g"
    for cache in "cold", "warm":
        printed = cli("sql", query, cwd=tmp_path, env={"REGFUNCS_CACHE": str(tmp_path / "cache")}).stdout
        expected = [close(stats.linregress(x, y).pvalue, 1e-9) for y in groups.values()]
        assert list(map(float, printed.split()[1:])) == expected, cache


def test_cached_code_calls_the_universal_c_runtimes_mathematics():
    code = """
        import ctypes, llvmlite.binding as llvm, regfuncs
        ctypes.cdll.msvcrt
        regfuncs.connect()
        import sys
        print("numba" in sys.modules, *(
            llvm.address_of_symbol(name) == ctypes.cast(getattr(ctypes.cdll.ucrtbase, name), ctypes.c_void_p).value
            for name in ("exp", "log", "log1p", "fma")
        ))
    """
    python(code)  # fills the cache, if it is empty
    assert python(code) == "False True True True True"


def test_every_command_writes_utf8_into_a_pipe(tmp_path):
    (tmp_path / "data.csv").write_text("größe,温度\n1,2\n2,3\n3,5\n4,4\n", "utf-8")
    for arguments in ["fit", "data.csv"], ["sql", "FROM 'data.csv'"], ["report", "data.csv", "-o", "größe温度.xlsx"]:
        printed = cli(*arguments, cwd=tmp_path).stdout
        assert ("größe" in printed, "温度" in printed) == (True, True), arguments
    assert "温度.csv" in cli("fit", "温度.csv", cwd=tmp_path).stderr


class Environment:
    """A virtual environment to spoil, which borrows this one's packages, and a user's own start-up folder."""

    def __init__(self, folder):
        self.folder, self.home = folder / "Zoë & co %OS% (x86)", folder
        self.python = self.folder / "Scripts" / "python.exe"
        self.addin = folder / "Microsoft" / "Excel" / "XLSTART" / "regfuncs.xlam"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.folder], check=True)
        self.dll = Path(shutil.copy(checking.inspect(launch_of(), "mbcs"), self.folder))
        self.at_start("borrow", f"import site; site.addsitedir({site.getsitepackages()[-1]!r})")

    def at_start(self, name, code):
        (self.folder / "Lib" / "site-packages" / f"{name}.pth").write_text(code)

    def excel(self, command, python=None, **variables):
        """What `regfuncs excel COMMAND` says, and its exit code."""
        result = subprocess.run(
            [python or self.python, "-P", "-m", "regfuncs", "excel", command],
            capture_output=True,
            encoding="utf-8",
            cwd=self.home,
            env=os.environ | {"APPDATA": str(self.home)} | variables,
        )
        return result.stdout + result.stderr, result.returncode

    def refusal(self, command, python=None, **variables):
        said, code = self.excel(command, python, **variables)
        assert (code, "Traceback" in said) == (2, False), said
        return said


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path)


def test_install_check_and_uninstall_with_a_decoy_in_excels_folder(environment):
    (environment.home / "duckdb.py").write_text("raise SystemExit")
    assert environment.excel("install")[1] == 0
    said, code = environment.excel("check", sys.executable)
    assert (code, f"starts {environment.python}, and its formulas answer correctly" in said) == (0, True), said
    with environment.addin.open("rb"):  # as Excel holds it
        assert "close Excel" in environment.refusal("uninstall")
    assert (environment.excel("uninstall")[1], environment.addin.exists()) == (0, False)
    assert "there is no add-in" in environment.refusal("check")


def test_check_follows_an_installed_add_in_as_its_environment_decays(environment):
    assert environment.excel("install")[1] == 0
    environment.at_start("spoil", "import sys; sys.modules['duckdb'] = None")
    assert "ModuleNotFoundError: import of duckdb halted" in environment.refusal("check", sys.executable)
    environment.at_start("spoil", "import os; os._exit(1)")  # the DLL notices, and so does not wait two minutes
    assert "Python process exited before" in environment.refusal("check", sys.executable)
    environment.at_start("spoil", "import xlwings; xlwings.serve = lambda _: __import__('faulthandler')._sigabrt()")
    assert "Fatal Python error: Aborted" in environment.refusal("check", sys.executable)
    environment.dll.rename(environment.dll.with_name("xlwings64-0.99.0.dll"))
    assert "now has xlwings64-0.99.0.dll" in environment.refusal("check", sys.executable)
    environment.python.unlink()
    assert f"{environment.python}, is gone" in environment.refusal("check", sys.executable)


def test_install_refuses_a_conda_environment_that_works_only_when_activated(environment):
    environment.python.with_name("conda-meta").mkdir()
    needs_path = "import os, sys; 'activated' in os.environ['PATH'] or sys.modules.update(duckdb=None)"
    environment.at_start("conda", needs_path)
    said = environment.refusal("install", PATH=rf"C:\activated;{os.environ['PATH']}")
    assert ("does not activate a conda environment" in said, environment.addin.exists()) == (True, False)


def test_install_names_the_runtime_that_numba_lacks(environment):
    (environment.folder / "Lib" / "site-packages" / "numba.py").write_text(NUMBA_WITHOUT_ITS_RUNTIME)
    said = environment.refusal("install", REGFUNCS_CACHE=str(environment.home / "empty"))
    assert ("Visual C++ Redistributable" in said, environment.addin.exists()) == (True, False)


def test_text_beyond_the_code_page_crosses_com():
    x = [["größe", "温度"], [1.0, 1.0], [2.0, 4.0], [3.0, 9.0], [4.0, 16.0]]
    assert formula("equation", [["y"], [2.0], [3.0], [5.0], [4.0]], x) == "y = 3.3*größe - 0.5*温度 - 1"
