"""Running a user's SQL for the command line, since DuckDB's own shell cannot load these functions."""

import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

from regfuncs.duck.extension import connect, plain_errors
from regfuncs.progress import progress

_NO_RESULT = (["Count"], ["Success"])  # what CREATE, INSERT and SET answer


def run_script(script: str) -> None:
    """Print each query's result: as a table on a terminal, and otherwise as CSV, with a blank line between results."""
    with plain_errors(), connect() as connection, tempfile.TemporaryDirectory() as folder:
        csv_path, separator = Path(folder, "result.csv"), b""
        for statement in connection.extract_statements(script):
            with progress(connection, "Running"):
                result = connection.sql(statement)
                if result is None or (statement.type != duckdb.StatementType.SELECT and result.columns in _NO_RESULT):
                    continue
                if not sys.stdout.isatty():
                    result.write_csv(str(csv_path))  # a failure part-way then prints no half of a table
                table = str(result) if sys.stdout.isatty() else None
            if table is not None:
                print(table)
                continue
            with csv_path.open("rb") as written:
                sys.stdout.buffer.write(separator)
                shutil.copyfileobj(written, sys.stdout.buffer)
            separator = b"\n"
