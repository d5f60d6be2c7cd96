"""Any `data=` as a Table."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from regfuncs.duck.extension import connect
from regfuncs.duck.shell import plain_errors
from regfuncs.errors import InputError
from regfuncs.progress import progress
from regfuncs.sources.table import Selection, Table, select

T = TypeVar("T")


def with_table(data: Any, wanted: Selection, work: Callable[[Table], T]) -> T:
    """Run `work` on the chosen columns of a path, a frame, an Arrow table or a DuckDB relation.

    The Table is valid only during the call. `work` may be called again with a more careful reading of the source, so
    it should only read.
    """
    with plain_errors():
        if isinstance(data, duckdb.DuckDBPyRelation):
            return work(select(data, wanted, "the relation"))
        with connect(config={"autoinstall_known_extensions": False}) as connection, progress(connection, "Reading"):
            if isinstance(data, str | os.PathLike):
                path = Path(data)
                if not path.is_file():
                    raise InputError(f"there is no file {str(path)!r}; check the path")
                if path.suffix.lower() == ".parquet":
                    return work(select(connection.read_parquet(str(path)), wanted, path.name))
                return work(select(connection.read_csv(str(path), na_values=["", "NA"]), wanted, path.name))
            connection.register("data", data)
            return work(select(connection.table("data"), wanted, "the data"))
