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
from regfuncs.sources.options import ReadOptions
from regfuncs.sources.table import Selection, Table, find_column, select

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
            tempfile.TemporaryDirectory(prefix="regfuncs-", ignore_cleanup_errors=True) as folder,
            connect(config={"autoinstall_known_extensions": False, "temp_directory": folder}) as connection,
            progress(connection, "Reading"),
        ):
            if is_path:
                from regfuncs.sources.files import with_file

                return with_file(connection, os.fspath(data), wanted, options, Path(folder), work)
            if hasattr(data, "iloc") and hasattr(data, "columns"):
                data = _chosen_columns(data, wanted)
            try:
                connection.register("data", data)
            except duckdb.Error:
                raise InputError(
                    f"data is of type {type(data).__name__}; "
                    f"give a path, a pandas, Polars or Arrow table, or a DuckDB relation"
                ) from None
            return work(select(connection.table("data"), wanted, "the data"))


def _chosen_columns(frame: Any, wanted: Selection) -> Any:
    """DuckDB refuses a whole pandas frame for one column of periods or intervals, which as groups can be text."""
    names = list(map(str, frame.columns))
    chosen = {alias: find_column(name, names, "the data") for alias, name in wanted.aliases().items()}
    frame = frame.set_axis(names, axis=1)[list(dict.fromkeys(chosen.values()))]
    labels: Any = frame[chosen["g"]].dtypes if "g" in chosen else None
    if str(labels.categories.dtype if hasattr(labels, "categories") else labels).startswith(("period", "interval")):
        frame = frame.astype({chosen["g"]: "string"})
    return frame
