"""A path, or standard input, as a Table."""

import contextlib
import gzip
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

import duckdb

from regfuncs.errors import InputError
from regfuncs.sources import delimited
from regfuncs.sources.careful import read_carefully
from regfuncs.sources.header import Row, find_layout, take_head
from regfuncs.sources.names import Selection
from regfuncs.sources.options import ReadOptions
from regfuncs.sources.quick import read_quickly
from regfuncs.sources.spellings import NeedsCare
from regfuncs.sources.table import Table, TextColumnError, path_literal, select

T = TypeVar("T")

STANDARD_INPUT = "-"
QUICK_FROM = 1 << 17  # bytes; a smaller file is read carefully in no time
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def source_name(name: str) -> str:
    return "standard input" if name == STANDARD_INPUT else Path(name).name


def with_file(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    wanted: Selection,
    options: ReadOptions,
    folder: Path,
    work: Callable[[Table], T],
) -> T:
    """The format is told from the content, not the name. `folder` is for scratch files."""
    source = source_name(name)
    path = _as_plain_file(name, folder, source)
    start = _start_of(path)
    if start.startswith(_WORKBOOKS):
        from regfuncs.sources.workbooks import open_sheet

        layout, rows = open_sheet(path, options.sheet, wanted, source)
        return work(read_carefully(connection, rows, layout, options, folder, source))
    if options.sheet is not None:
        raise InputError(f"{source} is not a workbook, so it has no sheets; leave out --sheet")
    is_parquet = start.startswith(_PARQUET)
    if is_parquet or start.removeprefix(b"\xef\xbb\xbf").translate(None, b" \t\r\n[").startswith(b'{"'):
        # Every line has a say in a JSON column's type: guessed from the first, later decimals would be rounded.
        reader = "read_parquet({}" if is_parquet else "read_json({}, sample_size = -1, compression = 'uncompressed'"
        relation = connection.sql(f"FROM {reader.format(path_literal(path))}, hive_partitioning = false)")
        if not is_parquet and any(f"{name.lower()}_1" in map(str.lower, relation.columns) for name in relation.columns):
            raise InputError(f"{source} has a key in more than one letter case")
        with contextlib.suppress(TextColumnError):
            table = select(relation, wanted, source)
            return work(table)
        layout = find_layout(take_head(_rows_as_text(relation)), wanted, source)
        return work(read_carefully(connection, _rows_as_text(relation), layout, options, folder, source))
    return _with_text(connection, path, wanted, options, folder, source, work)


def _with_text(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    wanted: Selection,
    options: ReadOptions,
    folder: Path,
    source: str,
    work: Callable[[Table], T],
) -> T:
    if path.stat().st_size >= QUICK_FROM:
        with contextlib.suppress(NeedsCare, duckdb.InvalidInputException):
            dialect = delimited.sniff(path, source, whole=False)
            layout = find_layout(take_head(delimited.read_rows(path, dialect, source)), wanted, source)
            for lenient in False, True:  # a failed conversion may be an NA, where the first rows have none
                with contextlib.suppress(duckdb.ConversionException):
                    table = read_quickly(connection, path, dialect, layout, options, source, lenient)
                    if table is None:
                        break
                    return work(table)
    dialect = delimited.sniff(path, source, whole=True)
    layout = find_layout(take_head(delimited.read_rows(path, dialect, source)), wanted, source)
    with contextlib.closing(delimited.read_rows(path, dialect, source)) as rows:  # Windows cannot delete an open file
        return work(read_carefully(connection, rows, layout, options, folder, source, dialect.separator))


def _as_plain_file(name: str, folder: Path, source: str) -> Path:
    """A file that can be read more than once: a pipe is copied, and gzip is unpacked."""
    path = Path(name).expanduser()
    if name == STANDARD_INPUT:
        path = _copy(sys.stdin.buffer, folder / "input")
    elif not path.exists():
        raise InputError(f"there is no file {name!r}; check the path")
    elif path.is_dir():
        raise InputError(f"{name!r} is a folder; name a file in it")
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, folder / "input")
    if _start_of(path).startswith(_GZIP):
        try:
            with gzip.open(path) as packed:
                path = _copy(packed, folder / "unpacked")
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{source} is a damaged gzip file ({error}); fetch or pack it again") from None
    return path


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(64)
    except OSError as error:
        raise InputError(f"{str(path)!r} cannot be read: {error.strerror}") from None


def _copy(stream: BinaryIO | gzip.GzipFile, target: Path) -> Path:
    with target.open("wb") as file:
        shutil.copyfileobj(stream, file)
    return target


def _rows_as_text(relation: duckdb.DuckDBPyRelation) -> Iterator[Row]:
    """For a typed file in which numbers are stored as text. The header is row 0, so that rows count from 1."""
    yield 0, list(relation.columns)
    texts = [
        f"#{at} ->> '$'" if str(kind) == "JSON" else f"#{at}::VARCHAR" for at, kind in enumerate(relation.types, 1)
    ]
    for number, row in enumerate(relation.project(", ".join(f"coalesce({text}, '')" for text in texts)).iter_rows(), 1):
        yield number, list(row)
