"""The script that the add-in runs: xlwings' COM server, with a log, since nobody sees its console.

It is run by its path and imports regfuncs last, so that a failure to import is logged too.
"""

import contextlib
import faulthandler
import logging
import os
import sys
from pathlib import Path

import platformdirs

LONGEST_LOG = 1_000_000  # bytes; a longer one is begun again


def log_path() -> Path:
    return platformdirs.user_log_path("regfuncs", appauthor=False) / "excel.log"


def read_log() -> str:
    return log_path().read_text("utf-8", "replace") if log_path().exists() else ""


def _start_log() -> None:
    path = log_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = "w" if path.exists() and path.stat().st_size > LONGEST_LOG else "a"
    sys.stderr = path.open(mode, buffering=1, encoding="utf-8", errors="backslashreplace")
    faulthandler.enable(all_threads=False)
    logging.basicConfig(format="%(asctime)s %(message)s")


def serve(class_id: str) -> None:
    os.chdir(sys.prefix)  # Excel's current folder could not be renamed or ejected while we stayed in it
    with contextlib.suppress(OSError):  # the formulas matter more than their log
        _start_log()
    try:
        import xlwings

        import regfuncs.excel  # noqa: F401

        xlwings.serve(class_id)  # type: ignore[call-arg, unused-ignore]  # off Windows it is a stub
    except Exception:
        logging.exception("the server stopped")
        sys.exit(1)


if __name__ == "__main__":
    serve(sys.argv[1])
