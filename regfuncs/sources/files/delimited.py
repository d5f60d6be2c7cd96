"""Delimited text as rows of cells: its encoding and separator, and whether DuckDB can parse it as it is."""

import codecs
import csv
import itertools
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regfuncs.errors import InputError
from regfuncs.sources.files.cells import SIGNS, STRAYS, tidy
from regfuncs.sources.files.grid import Grid, Parsed, csv_sql
from regfuncs.sources.files.header import Layout, Row, is_comment
from regfuncs.sources.files.kinds import is_value
from regfuncs.sources.files.options import MAX_LINE, ReadOptions

SEPARATORS = ",;\t| "  # a space stands for any run of spaces and tabs
CHUNK, SAMPLE_LINES = 1 << 16, 300
_END = "\ue001"  # a last line of ours: if it lands inside a cell, a quote was left open
_JUMBLED = re.compile(r".*[;\t|].*|[-+\d.]*\d(,| [-+\d., ]+|,[-+\d., ]+)").fullmatch
# DuckDB's name for each. Its Latin-1 refuses the bytes that Windows-1252 reads otherwise.
_ENCODINGS = {"utf-8": "utf-8", "utf-8-sig": "utf-8", "cp1252": "latin-1", "iso8859-1": "latin-1"}


class Scan(NamedTuple):
    """What one pass over a file's bytes shows."""

    lines: int  # up to the last that is not empty
    empty_lines: np.ndarray  # their numbers
    last_lines: list[bytes]
    not_ascii: bytes  # the first stretch that is more than ASCII
    strays: dict[str, int]  # where each of STRAYS last occurs


class Text(NamedTuple):
    path: Path
    source: str
    scan: Scan
    encoding: str
    separator: str = ","
    row_names: bool = False  # as R writes them: a quoted first cell in a row of bare numbers


def open_text(path: Path, options: ReadOptions, source: str) -> Text:
    scan = _scan(path)
    encoding = codecs.lookup(options.encoding or _encoding(scan.not_ascii, source)).name
    text = Text(path, source, scan, "utf-8-sig" if encoding == "utf-8" else encoding)
    wanted = itertools.islice(_lines(text), max((options.first or 1) - 1, 0), options.last)
    sample = list(itertools.islice((line[:CHUNK] for line in wanted if not is_comment(line)), SAMPLE_LINES))
    declared = re.match(r'"?sep=(.)', next(_lines(text), ""), re.IGNORECASE)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    separator = options.separator or (declared[1] if declared else max(SEPARATORS, key=lambda s: _merit(sample, s)))
    row_names = len(sample) > 1 and sample[0][0] == sample[1][0] == '"' and bool(re.search(r"[,;\s]-?\d", sample[1]))
    return text._replace(separator=separator, row_names=row_names)


def _scan(path: Path) -> Scan:
    lines, empty_lines, not_ascii, strays, end = 0, [np.empty(0, int)], b"", {}, b""
    with path.open("rb") as file:
        while chunk := file.read(CHUNK) + file.readline(MAX_LINE):
            not_ascii = not_ascii or (b"" if chunk.isascii() else chunk)
            for stray in (stray for stray in STRAYS if stray[0].encode() in chunk and stray.encode() in chunk):
                strays[stray] = file.tell() - len(chunk) + chunk.rfind(stray.encode())
            is_end, gap = np.frombuffer(chunk, np.uint8) == ord("\n"), 1 + chunk[: chunk.find(b"\n")].endswith(b"\r")
            if (is_end[gap:] & is_end[:-gap]).any() or is_end[:gap].any():
                empty_lines.append(lines + 1 + np.flatnonzero(np.diff(np.flatnonzero(is_end), prepend=-1) <= gap))
            lines, end = lines + int(np.count_nonzero(is_end)), end[-1000:] + chunk[-4000:]
    kept, found = end.rstrip(b"\r\n"), np.concatenate(empty_lines)
    lines += 1 - end.count(b"\n", len(kept))
    return Scan(lines, found[found < lines], kept.splitlines()[-2:], not_ascii, strays)


def _encoding(sample: bytes, source: str) -> str:
    if not sample:
        return "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"])["encoding"]
    if found is None:
        raise InputError(f"{source} is not text, Parquet or a workbook; save it as CSV, or give its --encoding")
    return found


def _merit(lines: list[str], separator: str) -> tuple[int, int]:
    """A line counts if it splits into the usual number of cells with a value among them, and again if none of them
    looks like several. So does a header above such lines."""
    rows = [[tidy(cell) for cell in cells] for cells in _reader(lines, separator) if cells]
    valued = [at for at, row in enumerate(rows) if len(row) > 1 and any(map(is_value, row))]
    if not valued:
        return 0, sum(len(row) > 1 for row in rows) * (separator != " ")
    width = Counter(len(rows[at]) for at in valued).most_common(1)[0][0]
    usual = [at for at in valued if len(rows[at]) == width]
    clean = [at for at in usual if not any(_JUMBLED(cell) and not is_value(cell) for cell in rows[at])]
    return len(usual) + len(clean) + (usual[0] > 0 and len(rows[usual[0] - 1]) == width), 0


def _reader(lines: Iterable[str], separator: str) -> "csv._reader":  # type: ignore[name-defined]
    spaced = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines) if separator == " " else lines
    return csv.reader(spaced, delimiter=separator, skipinitialspace=True)


def _lines(text: Text) -> Iterator[str]:
    with text.path.open(encoding=text.encoding) as file:
        try:
            while line := file.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise InputError(f"{text.source} has a line of over {MAX_LINE:,} characters, the limit")
                yield line
        except UnicodeError:
            problem = f"is not all in one encoding (it was read as {text.encoding.removesuffix('-sig')})"
            raise InputError(f"{text.source} {problem}; give its --encoding, or save it as UTF-8") from None


def read_rows(text: Text) -> Generator[Row, None, None]:
    """The rows, numbered as a spreadsheet would show them."""
    lines = (
        line.replace('"', "") if line[0] in "#%" and is_comment(line) and line.count('"') % 2 else line
        for line in _lines(text)
    )
    reader, number, line = _reader(itertools.chain(lines, [_END]), text.separator), 0, 0
    try:
        for number, cells in enumerate(reader, 1):
            if cells and _END in cells[-1]:
                if cells == [_END]:
                    return
                break
            if reader.line_num > line + 1 and _swallows_rows(cells, text.separator):
                break
            line = reader.line_num
            yield number, cells
    except csv.Error:
        number += 1
    raise InputError(f"row {number} of {text.source} opens a quote that it does not close; close it or remove it")


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether two of the lines that make up one row are each like a whole row."""
    lines = [line.split(separator) for line in separator.join(cells).split("\n")]
    whole = [tuple(is_value(tidy(cell)) for cell in line) for line in lines if len(line) >= max(len(cells), 2)]
    return any(uses > 1 and any(pattern) for pattern, uses in Counter(whole).items())


def as_it_is(text: Text, layout: Layout, options: ReadOptions, parsed: Parsed) -> Grid | None:
    """For DuckDB's own parser, which is ten times as fast. It is trusted only if it finds a row on every line."""
    if text.encoding not in _ENCODINGS or text.separator == " " or not text.separator.isascii() or options.last:
        return None
    with text.path.open("rb") as file:
        above = list(itertools.islice(iter(lambda: file.readline(MAX_LINE), b""), layout.header_row + 1))
    if b'  "' in above[-1] or any(line.count(b'"') % 2 or b"\r" in line[:-2] for line in above):
        return None
    sql = csv_sql(
        text.path,
        [f"{'cn'[at in parsed.positions]}{at}" for at in range(len(layout.titles))],
        skip=layout.header_row,
        delim=text.separator,
        new_line="\\r\\n" if above[-1].endswith(b"\r\n") else "\\n",
        encoding=_ENCODINGS[text.encoding],
        null_padding=True,
        decimal_separator=SIGNS[parsed.mark],
        nullstr=["", *parsed.missing],
    )
    texts = "".join(f", CASE WHEN n{at} IS NOT NULL THEN '0' END AS c{at}" for at in parsed.positions)
    scan, start = text.scan, sum(map(len, above[:-1]))
    empty = scan.empty_lines[scan.empty_lines > layout.header_row] - layout.header_row
    return Grid(
        f"(SELECT *{texts} FROM {sql})",
        parsed=parsed.positions,
        strays=[stray for stray, offset in scan.strays.items() if offset >= start],
        rows=scan.lines - layout.header_row - len(empty),
        empty_lines=empty - 1 - np.arange(len(empty)),
        last_rows=list(_reader([line.decode(text.encoding, "replace") for line in scan.last_lines], text.separator)),
    )
