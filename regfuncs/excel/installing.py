"""Putting the add-in where Excel loads it, checking it there, and taking it away."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from regfuncs import excel
from regfuncs.errors import InputError
from regfuncs.excel import addin, checking
from regfuncs.excel.launch import Launch, launch_of

FILE_NAME = "regfuncs.xlam"
ON_WINDOWS = sys.platform == "win32"


def install(folder: Path | None) -> Path:
    """An add-in that fails its check is not installed, and replaces nothing."""
    target = _place(folder, "--to")
    with tempfile.TemporaryDirectory() as scratch:
        built = Path(scratch, FILE_NAME)
        addin.build(built, launch_of())
        if ON_WINDOWS:
            checking.check(addin.read_launch(built))
        else:
            checking.try_formulas(lambda name, *arguments: getattr(excel, name)(*arguments))
        target.parent.mkdir(parents=True, exist_ok=True)
        with _changing(target):
            target.write_bytes(built.read_bytes())
    return target


def check(folder: Path | None) -> tuple[Path, Launch]:
    if not ON_WINDOWS:
        raise InputError("the add-in runs only on Windows, so it can be checked only there")
    path = _installed(folder, "--in")
    launch = addin.read_launch(path)
    checking.check(launch)
    return path, launch


def uninstall(folder: Path | None) -> Path:
    path = _installed(folder, "--from")
    with _changing(path):
        path.unlink()
    return path


def _place(folder: Path | None, option: str) -> Path:
    """By default in the folder whose every add-in Excel opens as it starts."""
    if folder is None and not ON_WINDOWS:
        raise InputError(f"the add-in needs Excel for Windows; for a file here anyway, give {option} FOLDER")
    return (folder or Path(os.environ["APPDATA"], "Microsoft", "Excel", "XLSTART")) / FILE_NAME


def _installed(folder: Path | None, option: str) -> Path:
    path = _place(folder, option)
    if not path.exists():
        raise InputError(
            f"there is no add-in at {path}; `regfuncs excel install` makes one, and {option} FOLDER looks elsewhere"
        )
    return path


@contextlib.contextmanager
def _changing(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise InputError(f"{path} is in use or read-only; close Excel and run this again") from None
