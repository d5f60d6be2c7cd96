"""`regfuncs excel`, the server's script and the check's advice, as far as they can be tried on any system."""

import re
import shlex
import subprocess
import sys

import pytest
from helpers import cli, python
from macros import modules_of

from regfuncs import SetupError, excel
from regfuncs.excel import addin, checking, server
from regfuncs.excel.launch import Launch, launch_of

not_on_windows = pytest.mark.skipif(sys.platform == "win32", reason="there it would use Excel's folder")


def test_install_builds_for_this_python_and_uninstall_removes_only_that(tmp_path):
    folder = tmp_path / "new folder"
    assert "regfuncs excel uninstall --from" in cli("excel", "install", "--to", folder).stdout
    assert addin.read_launch(folder / "regfuncs.xlam").python == sys.executable
    formulas = modules_of(folder / "regfuncs.xlam")["RegfuncsFormulas"]
    assert re.findall(r"Public Function (\w+)", formulas) == [name.upper() for name in excel.__all__]

    (folder / "other.xlam").touch()
    assert cli("excel", "uninstall", "--from", folder).stdout == f"Removed {folder / 'regfuncs.xlam'}\n"
    assert [path.name for path in folder.iterdir()] == ["other.xlam"]
    again = cli("excel", "uninstall", "--from", folder)
    assert (again.returncode, "there is no add-in" in again.stderr) == (2, True)


@not_on_windows
@pytest.mark.parametrize(
    ("command", "advice"), [("install", "--to FOLDER"), ("uninstall", "--from FOLDER"), ("check", "only on Windows")]
)
def test_elsewhere_than_windows_each_command_says_what_it_needs(command, advice):
    result = cli("excel", command)
    assert (result.returncode, advice in result.stderr) == (2, True)


def test_after_the_trials_no_formula_has_anything_left_to_compile():
    code = """
        from regfuncs import excel
        from regfuncs.core import native
        from regfuncs.excel import checking
        checking.try_formulas(lambda name, *arguments: getattr(excel, name)(*arguments))
        ready, y, x = set(native._addresses), [2.0, 3.0, 5.0, 4.0], [1.0, 2.0, 3.0, 4.0]
        for name in excel.__all__:
            first = {"regr_forecast": [5.0], "regr_predict": [5.0], "regr_stat": ["n"]}.get(name, [])
            getattr(excel, name)(*first, y, x)
        excel.regr_influence(y, x, False, x, 2.0)
        table = [["y", "x", "g"], *[[float(i * i % 5), float(i + 1), "ab"[i % 2]] for i in range(9)]]
        for formula, se in ("log(x) ~ y * g", "hc3"), ("y ~ x", "newey_west"), ("y ~ x | g", "classical"):
            assert len(excel.regr_model(formula, table, se)) > 9 and len(excel.regr_score(table, formula, table)) > 8
        assert len(excel.regr_inverse(3.0, y, x)[-1]) > 3
        print(set(native._addresses) - ready)
    """
    assert python(code) == "set()"


@pytest.mark.parametrize(("answer", "message"), [("#VALUE!", "REGR_SUMMARY gave #VALUE!"), (-4.96, "p-value of -4.96")])
def test_a_trial_fails_on_an_error_or_a_wrong_number(answer, message):
    with pytest.raises(SetupError, match=message):
        checking.try_formulas(lambda *_: answer)


def test_the_server_imports_nothing_from_excels_folder_and_logs_why_it_stopped(tmp_path, monkeypatch):
    for module in "duckdb", "platformdirs", "xlwings", "regfuncs":
        (tmp_path / f"{module}.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    addin.build(tmp_path / "regfuncs.xlam", launch_of())
    command = addin.read_launch(tmp_path / "regfuncs.xlam").command.replace("$(CLSID)", "no-class-id")
    earlier = server.read_log()
    assert subprocess.run([word.strip('"') for word in shlex.split(command, posix=False)], cwd=tmp_path).returncode == 1
    assert not (tmp_path / "imported").exists()
    assert "xlwings.serve(class_id)" in server.read_log().removeprefix(earlier)  # so it got past every import


@pytest.mark.skipif(sys.platform != "linux", reason="moves the log with XDG_STATE_HOME")
@pytest.mark.parametrize(("size", "kept"), [(100, True), (2_000_000, False)])
def test_the_log_is_added_to_until_it_is_long(tmp_path, monkeypatch, size, kept):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    server.log_path().parent.mkdir(parents=True)
    server.log_path().write_text("earlier".ljust(size))
    subprocess.run([sys.executable, "-P", server.__file__, "no-class-id"])
    logged = server.log_path().read_text()
    assert (logged.startswith("earlier"), "the server stopped" in logged) == (kept, True)


def environment(folder, dll="xlwings64-0.37.8.dll"):
    """The files of a virtual environment on Windows."""
    python, base = folder / "env" / "Scripts" / "python.exe", folder / "python.exe"
    python.parent.mkdir(parents=True)
    for path in python, base, folder / "env" / dll:
        path.touch()
    return Launch(str(python), str(base), server.__file__, "0.37.8", f'"{python}" server.py $(CLSID)')


def test_a_sound_environment_passes_inspection(tmp_path):
    launch = environment(tmp_path / "Zoë & co (x86)")
    assert checking.inspect(launch, "cp1252") == tmp_path / "Zoë & co (x86)" / "env" / "xlwings64-0.37.8.dll"


STORE = r"C:\Program Files\WindowsApps\PythonSoftwareFoundation.Python.3.11_3.11.2544.0_x64__qbz5n2kfra8p0\python.exe"


@pytest.mark.parametrize(
    ("folder", "changes", "message"),
    [
        ("plain", {"python": "removed.exe"}, "the add-in's Python, removed.exe, is gone"),
        ("plain", {"base_python": "removed.exe"}, "was made from removed.exe, which is gone"),
        ("plain", {"script": "removed.py"}, "regfuncs has been moved or removed: removed.py is gone"),
        ("plain", {"base_python": STORE}, "Microsoft Store; install Python from python.org"),
        ("plain", {"xlwings_version": "0.37.1"}, "built for xlwings 0.37.1, but .* now has xlwings64-0.37.8.dll"),
        ("北", {}, "only plain letters"),
        ("$(x)", {}, "only plain letters"),
    ],
)
def test_inspection_names_the_fault_and_the_remedy(tmp_path, folder, changes, message):
    with pytest.raises(SetupError, match=f"{message}.*regfuncs excel install"):
        checking.inspect(environment(tmp_path / folder)._replace(**changes), "cp1252")


def test_a_python_without_xlwings_dll_beside_it_is_refused(tmp_path):
    with pytest.raises(SetupError, match=r"DLL is not beside.*virtual environment"):
        checking.inspect(environment(tmp_path, "other.dll"), "cp1252")
