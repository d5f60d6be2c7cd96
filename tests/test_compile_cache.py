"""The cache of machine code. Most tests here only open a database, which compiles a few small routines."""

import platform
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import EXAMPLES, NUMBA_WITHOUT_ITS_RUNTIME, cli, on_terminal, python

import regfuncs
from regfuncs.core import native

CONNECT = "import sys, regfuncs; regfuncs.connect(); print('compiled' if 'numba' in sys.modules else 'cached')"


def test_processes_that_start_at_once_share_an_empty_cache_and_a_damaged_file_is_replaced(tmp_path):
    env = {"REGFUNCS_CACHE": str(tmp_path)}
    assert "compiled" in set(ThreadPoolExecutor().map(lambda _: python(CONNECT, env=env), range(4)))
    assert python(CONNECT, env=env) == "cached"
    files = list(tmp_path.glob("*/*"))
    assert all(".dispatch." in path.name for path in files)  # none of the regression, and no partial file
    files[0].write_bytes(files[0].read_bytes()[:-100])
    assert [python(CONNECT, env=env) for _ in range(2)] == ["compiled", "cached"]


def test_a_change_to_any_kernels_source_compiles_afresh_and_says_so_once(tmp_path):
    package = shutil.copytree(Path(regfuncs.__file__).parent, tmp_path / "regfuncs")
    env = {"REGFUNCS_CACHE": str(tmp_path / "cache")}
    command = "-c", f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {CONNECT}"
    assert [on_terminal(*command, env=env).count("compiling for this machine") for _ in range(2)] == [1, 0]
    for name, outcome in ("equation", "cached"), ("machine/lanes", "compiled"), ("layout", "compiled"):
        with (package / "core" / f"{name}.py").open("a") as source:
            source.write("# changed\n")
        assert outcome in on_terminal(*command, env=env)


def test_the_cache_is_keyed_on_all_that_kernels_import():
    package = Path(regfuncs.__file__).parent
    sources = [
        path.read_text("utf-8") for path in (*package.glob("*/kernels/[!_]*.py"), *package.glob("*/machine/*.py"))
    ]
    imported = {name for text in sources for name in re.findall(r"^ *(?:from|import) regfuncs\.([\w.]+)", text, re.M)}
    others = {name for name in imported if not re.fullmatch(r"\w+\.(kernels|machine)\.\w+", name)}
    assert others <= {*native.SHAPING, "core", "duck", "errors"}  # the packages give native, capi and callbacks' names


def test_without_a_writable_cache_it_still_works_and_leaves_numba_as_it_was(tmp_path):
    (tmp_path / "file").touch()
    code = f"""
        {CONNECT}
        import numba, numpy as np
        total = numba.njit(lambda values: (values * 2).sum())
        assert numba.njit(lambda count: sum([min(i, 2) for i in range(count)]))(4) == 5
        print(total(np.arange(4.0)), numba.config.OPT, "fadd" in total.inspect_llvm(total.signatures[0]))
    """
    assert python(code, env={"REGFUNCS_CACHE": str(tmp_path / "file" / "cache")}).split() == [
        "compiled",
        "12.0",
        "_OptLevel(3)",
        "True",
    ]


def test_a_missing_c_runtime_is_named_in_one_line(tmp_path):
    (tmp_path / "numba.py").write_text(NUMBA_WITHOUT_ITS_RUNTIME)
    result = cli("fit", EXAMPLES / "five_points.csv", cwd=tmp_path, env={"REGFUNCS_CACHE": str(tmp_path)})
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "install the Microsoft Visual C++ Redistributable" in result.stderr


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 processor")
def test_a_processor_without_avx_or_fma_gives_the_same_bits():
    code = """
        import numpy as np, regfuncs
        rng = np.random.default_rng(0)
        x = rng.integers(0, 2**40, (1000, 3)) / 3
        print(regfuncs.fit(x[:, 0] + x[:, 1] + x[:, 2] / 7, x[:, :2], x[:, 2]).to_struct())
        print(regfuncs.fit(x[:, 0], x[:, 1], degree=6).to_struct())
    """
    assert python(code, env={"NUMBA_CPU_NAME": "x86-64"}) == python(code)
