"""How an add-in starts Python."""

import sys
from pathlib import Path
from typing import NamedTuple

import xlwings

from regfuncs.excel import server


class Launch(NamedTuple):
    python: str
    base_python: str  # the one that a virtual environment was made from
    script: str  # the server, among regfuncs' own files
    xlwings_version: str
    command: str  # xlwings' DLL puts a new class id in place of $(CLSID)


def launch_of(python: str = sys.executable) -> Launch:
    """xlwings' own command puts Excel's current folder on sys.path. It also goes through `cmd.exe /K`, which outlives a
    Python that fails, so that the DLL waits two minutes for it. -E and -P keep out PYTHONPATH and the script's folder.
    """
    command = f'"{python}" -E -P "{server.__file__}" $(CLSID)'
    return Launch(python, str(Path(sys.base_prefix, "python.exe")), server.__file__, xlwings.__version__, command)
