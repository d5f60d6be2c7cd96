"""The quick reading: a large, regular CSV goes straight from DuckDB's parser to the fit.

It is tried when the first and last rows keep to one notation in each column. Anything else further in raises an error,
and the careful reading takes over, so the two give the same answer.
"""

import re
from pathlib import Path

import duckdb
import numpy as np

from regfuncs.sources.cells import kind_of
from regfuncs.sources.delimited import Dialect, last_rows
from regfuncs.sources.header import Layout
from regfuncs.sources.options import ReadOptions
from regfuncs.sources.quick_columns import SIGNS, is_plain_number, read_columns
from regfuncs.sources.spellings import quick_keys
from regfuncs.sources.staging import is_bare_total, total_label
from regfuncs.sources.table import Table, literal, read_csv_sql
from regfuncs.sources.totals import holds

# DuckDB's name for each. Its Latin-1 refuses the bytes that Windows-1252 reads otherwise.
_ENCODINGS = {"utf-8": "utf-8", "utf-8-sig": "utf-8", "windows-1252": "latin-1"}


def read_quickly(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    dialect: Dialect,
    layout: Layout,
    options: ReadOptions,
    source: str,
    lenient: bool,
) -> Table | None:
    """If `lenient`, numbers are read as text, which is slower but allows any spelling of a missing value."""
    if dialect.encoding not in _ENCODINGS or dialect.separator == " " or options.totals == "drop":
        return None
    tail = last_rows(path, dialect)
    label = total_label(tail[-1]) if tail and options.totals is None else None
    label_at = tail.pop().index(label) if label and is_bare_total(label) else None
    rows = [cells for _, cells in layout.body] + tail
    shown = {options.decimal} if options.decimal else layout.decimal_marks()
    marks = shown or ({"point"} if dialect.separator != ";" else set())
    if len(marks) != 1 or not tail or not _is_plain_table(rows, len(layout.names)):
        return None
    (mark,) = marks
    if any(_ends_out_of_scale([cells[at] for cells in rows], mark) for at in layout.positions.values()):
        return None
    columns = read_columns(rows, layout, mark, bool(shown), options.dates, lenient)
    if columns is None:
        return None

    settings = {
        "skip": layout.header_row,
        "delim": literal(dialect.separator),
        "decimal_separator": literal(SIGNS[mark]),
        "encoding": literal(_ENCODINGS[dialect.encoding]),
        "nullstr": f"[{', '.join(map(literal, sorted(columns.missing)))}]",
    }
    reader = read_csv_sql(path, columns.types, "".join(f", {name} = {value}" for name, value in settings.items()))
    # A subtotal's label would be in the first column, or the first of text.
    texts = [at for at, cell in enumerate(rows[0]) if kind_of(cell) == "text"]
    labels = {f"c{at}" for at in [0, *texts[:1]] if columns.types[f"c{at}"] == "VARCHAR"}
    test = " OR ".join(f"contains({name}, 'otal') OR contains({name}, 'OTAL')" for name in labels) or "false"
    cases, notes = f"WHEN {test} THEN error('a total') ELSE true", layout.notes
    if label and label_at is not None:
        is_total = f"c{label_at} IS NOT DISTINCT FROM {literal(label)}"
        if columns.types.get(f"c{label_at}") != "VARCHAR" or not _is_sole_total(
            connection, reader, columns.numbers, is_total, label
        ):
            return None
        cases = f"WHEN {is_total} THEN false {cases}"
        notes += (f"Left out 1 row of totals (the last row, {label!r}).",)
    outputs = ", ".join(f"{value} AS {alias}" for alias, value in columns.values.items())
    relation = connection.sql(f"SELECT {outputs} FROM {reader} WHERE CASE {cases} END")
    return Table(relation, layout.selection, source, notes, quick_keys)


def _is_sole_total(
    connection: duckdb.DuckDBPyConnection, reader: str, numbers: list[str], test: str, label: str
) -> bool:
    """Whether just one row passes the test, and it holds the sums of the others."""
    if not numbers:
        return False
    names = [f"v{index}" for index in range(len(numbers))]
    values = f"(SELECT {test}, {', '.join(numbers)} FROM {reader}) t(is_total, {', '.join(names)})"
    sums = ", ".join(f"sum({name}), count({name})" for name in names)
    parts = connection.sql(f"SELECT count(*), {sums} FROM {values} GROUP BY is_total ORDER BY is_total").fetchall()
    if len(parts) != 2 or parts[1][0] != 1:
        return False
    others, own = (np.array(part[1:], float).reshape(-1, 2) for part in parts)
    return holds(own[:, 0], others, label.casefold())


def _is_plain_table(rows: list[list[str]], width: int) -> bool:
    """No ragged or blank rows, and nothing like a total, labelled or not, at either end."""
    if not all(len(cells) == width and any(cells) for cells in rows):
        return False
    return bool(rows[-1][0]) and not any(map(total_label, rows[:1] + rows[-10:]))


def _ends_out_of_scale(cells: list[str], mark: str) -> bool:
    """As a total without a label would."""
    sizes = [_size(cell, mark) for cell in cells]
    return sizes[-1] > 3 * max(sizes[:-1])


def _size(cell: str, mark: str) -> float:
    if is_plain_number(cell, mark):
        return abs(float(cell.replace(",", ".")))
    digits = re.sub(rf"[^0-9{SIGNS[mark]}]", "", cell).replace(",", ".")
    return float(digits) if is_plain_number(digits, "point") and kind_of(cell) == "number" else 0
