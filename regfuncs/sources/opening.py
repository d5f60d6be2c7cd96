"""Any `data=` as a Table."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from regfuncs.duck.extension import connect, missing_functions, plain_errors
from regfuncs.errors import InputError
from regfuncs.progress import progress
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import Selection
from regfuncs.sources.spark import Frame
from regfuncs.sources.table import RELATION, Table, select
from regfuncs.sources.variables import SOURCE, Variables, as_table

T = TypeVar("T")


def with_table(data: Any, wanted: Selection, options: ReadOptions, work: Callable[[Table], T]) -> T:
    """Run `work` on the chosen columns of a path, Variables, an Arrow stream or a DuckDB relation.

    The Table is valid only during the call. `work` may be called again with a more careful reading of a file, so it
    should only read.
    """
    if isinstance(data, Frame):
        raise InputError("this needs rows that are here, not on a Spark cluster; give data=frame.select(…).toArrow()")
    with plain_errors():
        if isinstance(data, duckdb.DuckDBPyRelation):
            try:
                return work(select(data, wanted, RELATION))
            except duckdb.CatalogException as error:
                raise missing_functions() if "regr_" in str(error) else error from None
        with (
            tempfile.TemporaryDirectory(prefix="regfuncs-", ignore_cleanup_errors=True) as folder,
            connect(config={"autoinstall_known_extensions": False, "temp_directory": folder}) as connection,
            progress(connection, "Reading"),
        ):
            if isinstance(data, str | os.PathLike):
                from regfuncs.sources.files.formats import with_file

                return with_file(connection, os.fspath(data), wanted, options, Path(folder), work)
            if isinstance(data, Variables):
                return work(as_table(data, connection))
            try:
                connection.register("data", data)
            except duckdb.Error:
                raise InputError(
                    f"data is of type {type(data).__name__}; "
                    f"give a path, a pandas, Polars or Arrow table, or a DuckDB relation"
                ) from None
            names = getattr(getattr(data, "schema", None), "names", None)
            return work(select(connection.table("data"), wanted, SOURCE, names if isinstance(names, list) else None))
