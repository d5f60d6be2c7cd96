"""The rows below a header as columns of text that DuckDB can scan, whatever they came from."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np

from regfuncs.sources.files.cells import STRAYS
from regfuncs.sources.files.header import Layout, Row
from regfuncs.sources.files.options import MAX_LINE
from regfuncs.sources.table import literal, path_literal


class Irregular(Exception):
    """The rows need more than the present way of reading them can give."""


def is_parse_error(error: duckdb.Error) -> bool:
    """Line breaks inside cells give an error of no particular class."""
    return isinstance(error, duckdb.InvalidInputException) or type(error) is duckdb.Error


class Grid(NamedTuple):
    sql: str  # a table with a column c0, c1, … for each position that was asked for
    width: str = "NULL"  # SQL for the number of cells in a row where that is wrong
    strays: Sequence[str] = STRAYS  # those that may occur
    # Where DuckDB parses the user's own text:
    rows: int | None = None  # how many it must find
    empty_lines: Sequence[int] | np.ndarray = ()  # for each that it passes over, how many rows come before
    last_rows: Sequence[list[str]] = ()
    parsed: Sequence[int] = ()  # positions that it reads as numbers, into n0, n1, …; their text is only '0' or NULL


class Parsed(NamedTuple):
    """Columns of plain numbers, which a parser can convert faster than a query can."""

    positions: Sequence[int] = ()
    mark: str = "point"
    missing: Sequence[str] = ()


def csv_sql(path: Path, columns: Iterable[str], **settings: object) -> str:
    """A read_csv call that guesses nothing, not even from the folder's name."""
    settings |= {"quote": '"', "escape": '"', "compression": "none", "auto_detect": False, "hive_partitioning": False}
    listed = (f"{name} = {literal(value) if isinstance(value, str) else value}" for name, value in settings.items())
    types = {name: "DOUBLE" if name[0] == "n" else "VARCHAR" for name in columns}
    return f"read_csv({path_literal(path)}, columns = {types}, header = false, {', '.join(listed)})"


def copy_rows(
    rows: Iterable[Row], layout: Layout, positions: Sequence[int], last: int | None, folder: Path, separator: str = ""
) -> Grid:
    """Any rows, by way of a regular CSV. A cell too many, or among spaces one too few, would shift the others."""
    path, width = folder / "cells.csv", len(layout.titles)
    with path.open("w", encoding="utf-8", newline="") as file:
        write = csv.writer(file).writerow
        for number, cells in rows:
            if number > layout.header_row:
                count, is_wrong = len(cells), False
                if count != width:
                    is_wrong = separator == " " or any(map(str.strip, cells[width:]))
                    if separator == " " and count > width:  # words after a row of numbers, such as Provisional
                        is_wrong = not all(map(str.isalpha, cells[width:])) or any(
                            c[:1].isalpha() for c in cells[:width]
                        )
                    cells += [""] * (width - count)
                write([count if is_wrong else "", *[cells[at] for at in positions]])
            if number == last:
                break
    columns = ["width", *[f"c{at}" for at in positions]]
    return Grid(
        csv_sql(path, columns, new_line="\\r\\n", max_line_size=4 * MAX_LINE, buffer_size=8 * MAX_LINE), "width"
    )
