"""Any `data=` as a Table."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from regfuncs.duck.extension import connect, missing_functions
from regfuncs.duck.shell import plain_errors
from regfuncs.errors import InputError
from regfuncs.progress import progress
from regfuncs.sources.options import ReadOptions
from regfuncs.sources.table import Selection, Table, select

T = TypeVar("T")


def with_table(data: Any, wanted: Selection, options: ReadOptions, work: Callable[[Table], T]) -> T:
    """Run `work` on the chosen columns of a path, a frame, an Arrow table or a DuckDB relation.

    The Table is valid only during the call. `work` may be called again with a more careful reading of a file, so it
    should only read.
    """
    is_path = isinstance(data, str | os.PathLike)
    if not is_path and options != ReadOptions():
        raise InputError("sheet, decimal, dates and totals are for files; leave them out for other data")
    with plain_errors():
        if isinstance(data, duckdb.DuckDBPyRelation):
            try:
                return work(select(data, wanted, "the relation"))
            except duckdb.CatalogException as error:
                raise missing_functions() if "regr_fit" in str(error) else error from None
        with (
            tempfile.TemporaryDirectory(prefix="regfuncs-") as folder,
            connect(config={"autoinstall_known_extensions": False, "temp_directory": folder}) as connection,
            progress(connection, "Reading"),
        ):
            if is_path:
                from regfuncs.sources.files import with_file

                return with_file(connection, os.fspath(data), wanted, options, Path(folder), work)
            try:
                connection.register("data", data)
            except duckdb.Error:
                raise InputError(
                    f"data is of type {type(data).__name__}; "
                    f"give a path, a pandas, Polars or Arrow table, or a DuckDB relation"
                ) from None
            return work(select(connection.table("data"), wanted, "the data"))
