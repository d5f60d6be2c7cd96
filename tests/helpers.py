"""What several test modules share."""

import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"

BASE_X, BASE_Y = [1, 2, 3, 4], [2, 3, 5, 4]
BASE = "(VALUES (1, 2), (2, 3), (3, 5), (4, 4)) base(x, y)"

# A numba.py that fails as the real one does on Windows without MSVCP140.dll.
NUMBA_WITHOUT_ITS_RUNTIME = "raise ImportError('DLL load failed while importing _typeconv: Module not found.')"


def one(con, query, *parameters):
    return con.execute(query, list(parameters)).fetchall()[0][0]


def close(expected, rel=1e-14):
    """Like approx, without its absolute tolerance: 0 must be 0, and None None."""
    return expected if expected is None or isinstance(expected, str) else pytest.approx(expected, rel=rel, abs=0)


def digits(value, exact):
    """Correct digits, capped at 15, as NIST counts them."""
    error = abs(value - exact) / (abs(exact) or 1)
    return 15 if error < 1e-15 else -math.log10(error)


def run(*arguments, env=None, **options):
    environment = {**os.environ, "PYTHONUTF8": "1", **(env or {})}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, env=environment, **options)


def python(code, **options):
    """Run code in a process of its own, where a crash is only a failure, and return what it printed."""
    result = run("-c", textwrap.dedent(code), **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def cli(*arguments, env=None, **options):
    """As a user runs it, so on Windows with Python's code page."""
    return run("-m", "regfuncs", *arguments, env={"PYTHONUTF8": "0", **(env or {})}, **options)


def on_terminal(*arguments, env=None):
    """What a Python command shows when its output goes to a terminal."""
    pty = pytest.importorskip("pty", reason="this system has no pseudo-terminals")
    ours, theirs = pty.openpty()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env={**os.environ, **(env or {})}):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(ours)
    return shown.decode()
