"""Delimited text as rows of cells."""

import collections
import csv
import itertools
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from regfuncs.errors import InputError
from regfuncs.sources.cells import is_value, tidy
from regfuncs.sources.header import Row
from regfuncs.sources.options import MAX_LINE

SEPARATORS = ",;\t|"
CHUNK = 1 << 16
SAMPLE_LINES = 60
_END = "\ue001"  # a last line of ours: if it lands inside a cell, a quote was left open


class Dialect(NamedTuple):
    encoding: str
    separator: str


def encoding_of(chunks: Iterable[bytes], source: str) -> str:
    """UTF-8, UTF-16 or Windows-1252, told from where the text is first more than ASCII."""
    sample = next((chunk for chunk in chunks if not chunk.isascii()), None)
    if sample is None:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"])["encoding"]
    if found is None:
        raise InputError(f"{source} is not text, Parquet or a workbook; save it as CSV")
    return found.lower()


def sniff(path: Path, source: str, whole: bool) -> Dialect:
    """From the file's start; with `whole`, the encoding is told from all of it."""
    with path.open("rb") as file:
        chunks = iter(lambda: file.read(CHUNK) + file.readline(CHUNK), b"")
        encoding = encoding_of(chunks if whole else itertools.islice(chunks, 1), source)
    sample = list(itertools.islice(_lines(path, encoding, source), SAMPLE_LINES))
    if sample and (declared := sample[0].strip('"\r\n')).lower().startswith("sep=") and len(declared) > 4:
        return Dialect(encoding, declared[4])
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    merits = {separator: _merit(sample, separator) for separator in SEPARATORS}
    best = max(merits, key=lambda separator: merits[separator])
    return Dialect(encoding, " " if merits[best] <= 0 < _merit(sample, " ") and not _splits(sample[:1], best) else best)


def _splits(lines: list[str], separator: str) -> list[list[str]]:
    return [cells for cells in _reader(lines, separator) if len(cells) > 1]


def _merit(lines: list[str], separator: str) -> int:
    """Values count for a separator, and cells that another would split count against it."""
    others = set(SEPARATORS) - {separator, ","}
    rows = _splits([line[:CHUNK] for line in lines], separator)
    widths = collections.Counter(map(len, rows))
    cells = [tidy(cell) for row in rows for cell in row[:50]]
    return sum(is_value(cell) - (not others.isdisjoint(cell)) for cell in cells) + max(widths.values(), default=0)


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True)


def _lines(path: Path, encoding: str, source: str) -> Iterator[str]:
    with path.open(encoding=encoding) as file:
        try:
            while line := file.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise InputError(f"{source} has a line of over {MAX_LINE:,} characters, the limit; is it a table?")
                yield line
        except UnicodeError:
            raise InputError(
                f"{source} is not all in one encoding (it starts as {encoding}); save it as UTF-8"
            ) from None


def read_rows(path: Path, dialect: Dialect, source: str) -> Generator[Row, None, None]:
    """The rows, numbered as a spreadsheet would show them."""
    lines = itertools.chain(_lines(path, dialect.encoding, source), [_END])
    number = 0
    try:
        for number, cells in enumerate(_reader(lines, dialect.separator), 1):
            if cells and cells[-1].endswith(_END):
                if cells == [_END]:
                    return
                break
            yield number, cells
    except csv.Error:
        number += 1
    raise InputError(f"row {number} of {source} opens a quote that is never closed; close it or remove it")


def last_rows(path: Path, dialect: Dialect) -> list[list[str]]:
    """The rows in the last stretch of a large file, unless it is UTF-16."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - CHUNK // 8, 0))
        lines = file.read().decode(dialect.encoding, errors="replace").splitlines()[1:]
    return [[tidy(cell) for cell in cells] for cells in _reader(lines, dialect.separator) if cells]
