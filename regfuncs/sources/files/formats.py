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
from regfuncs.sources.files import delimited, records
from regfuncs.sources.files.grid import Irregular, Parsed, copy_rows, is_parse_error
from regfuncs.sources.files.header import find_layout, take_head
from regfuncs.sources.files.loading import load
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.files.rules import Rules
from regfuncs.sources.files.streaming import stream
from regfuncs.sources.names import Selection
from regfuncs.sources.table import Table, TextColumnError, select

T = TypeVar("T")

STANDARD_INPUT = "-"
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def with_file(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    wanted: Selection,
    options: ReadOptions,
    folder: Path,
    work: Callable[[Table], T],
) -> T:
    """The format is told from the content, not the name. `folder` is for scratch files."""
    source = "standard input" if name == STANDARD_INPUT else Path(name).name
    path = _as_plain_file(name, folder, source)
    # DuckDB would lift the rules' slow and rare branches out of their CASEs, and copy others into a filter.
    connection.execute("SET disabled_optimizers = 'common_subexpressions, filter_pushdown'")
    start = _start_of(path)
    is_parquet = start.startswith(_PARQUET) and b"\0" in start
    is_json = start.removeprefix(b"\xef\xbb\xbf").translate(None, b" \t\r\n[").startswith(b'{"')
    if start.startswith(_WORKBOOKS):
        from regfuncs.sources.files.workbooks import open_sheet

        _refuse(options, ("separator", "encoding"), f"{source} is a workbook")
        layout, rows = open_sheet(path, options, wanted, folder, source)
        rules = Rules(layout, options, "")
        return work(load(connection, rules, copy_rows(rows, layout, rules.positions, options.last, folder)))
    _refuse(options, ("sheet",), f"{source} is not a workbook")
    if not is_parquet and not is_json:
        return _with_text(connection, delimited.open_text(path, options, source), wanted, options, folder, work)

    _refuse(options, ("separator", "encoding", "rows"), f"{source} is {'Parquet' if is_parquet else 'JSON'}")
    if is_parquet:
        relation, names = records.parquet_columns(connection, path)
        if options in (ReadOptions(), ReadOptions(totals="keep")):
            with contextlib.suppress(TextColumnError):
                table = select(relation, wanted, source, names)
                if not records.has_numbers_as_text(table):
                    with _unchanged(path, source):
                        return work(table)
        cells = records.parquet_cells(relation)
    else:
        cells, names = records.json_cells(connection, path)
    layout, grid = records.open_records(connection, cells, names, wanted, source)
    return work(load(connection, Rules(layout, options, ","), grid))


def _with_text(
    connection: duckdb.DuckDBPyConnection,
    text: delimited.Text,
    wanted: Selection,
    options: ReadOptions,
    folder: Path,
    work: Callable[[Table], T],
) -> T:
    """The fastest way of running the rules that the file allows."""
    with contextlib.closing(delimited.read_rows(text)) as rows:  # Windows cannot delete an open file
        head = take_head(rows, options, text.source)
    layout = find_layout(head, wanted, options.first, text.source, text.separator, text.row_names)
    rules = Rules(layout, options, text.separator)
    if grid := delimited.as_it_is(text, layout, options, Parsed()):
        try:
            with contextlib.suppress(duckdb.ConversionException):  # perhaps at the first NA
                parsed = delimited.as_it_is(text, layout, options, rules.plain_columns(grid))
                return work(stream(connection, rules, parsed or grid))
            return work(stream(connection, rules, grid))
        except (Irregular, duckdb.Error) as error:
            if isinstance(error, duckdb.Error) and not is_parse_error(error):
                raise
        with contextlib.suppress(Irregular):
            return work(load(connection, rules, grid))
    with contextlib.closing(delimited.read_rows(text)) as rows:
        grid = copy_rows(rows, layout, rules.positions, options.last, folder, text.separator)
    return work(load(connection, rules, grid))


@contextlib.contextmanager
def _unchanged(path: Path, source: str) -> Iterator[None]:
    """For a file that may be read twice. DuckDB would take its old footer for the new pages'."""
    before = path.stat()
    try:
        yield
    finally:
        after = path.stat()
        if (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            raise InputError(f"{source} changed while it was being read; fit again once it is written")


def _refuse(options: ReadOptions, names: tuple[str, ...], reason: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise InputError(f"{reason}; leave out --{name}")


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
