"""The quick reading: a large, regular CSV goes straight from DuckDB's parser to the fit.

It is tried when the first and last rows keep to one notation in each column. Anything else further in raises an error,
and the careful reading takes over, so the two give the same answer.
"""

import re
from pathlib import Path

import duckdb

from regfuncs.sources.cells import MISSING, kind_of
from regfuncs.sources.delimited import Dialect, last_rows
from regfuncs.sources.header import Layout
from regfuncs.sources.options import ReadOptions
from regfuncs.sources.quick_columns import SIGNS, dates, dressed_numbers, is_plain_number, plain_numbers
from regfuncs.sources.staging import total_label
from regfuncs.sources.table import Table, literal, read_csv_sql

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
    rows = [cells for _, cells in layout.body] + last_rows(path, dialect)
    shown = {options.decimal} if options.decimal else layout.decimal_marks()
    marks = shown or ({"point"} if dialect.separator != ";" else set())
    if len(marks) != 1 or len(rows) == len(layout.body) or not _is_plain_table(rows, len(layout.names)):
        return None
    (mark,), positions = marks, layout.positions
    if any(_ends_out_of_scale([cells[at] for cells in rows], mark) for at in positions.values()):
        return None
    types = {f"c{position}": "VARCHAR" for position in range(len(layout.names))}
    outputs, tokens = [], {""}
    for alias, position in positions.items():
        column, cells = f"c{position}", {cells[position] for cells in rows}
        present = {cell for cell in cells if cell.lower() not in MISSING}
        missing = cells - present - {""}
        value: str | None = column
        if alias == "g":
            value = column if types[column] == "VARCHAR" else None
        elif not present:
            value = None
        elif all(is_plain_number(cell, mark) for cell in present):
            if lenient or (missing and "g" in positions):  # nullstr applies to labels too, and NA may be North America
                value = plain_numbers(column, mark)
            else:
                types[column] = "DOUBLE"
                tokens |= missing
            value = f"CASE WHEN isinf({value}) THEN error('infinite') ELSE {value} END"
        else:
            value = dressed_numbers(column, present, mark, bool(shown)) or dates(column, present, options.dates)
        if value is None:
            return None
        outputs.append(f"{value} AS {alias}")
    # A subtotal's label would be in the first column, or the first of text.
    texts = [at for at, cell in enumerate(rows[0]) if kind_of(cell) == "text"]
    labels = {f"c{at}" for at in [0, *texts[:1]] if types[f"c{at}"] == "VARCHAR"}
    test = " OR ".join(f"contains({label}, 'otal') OR contains({label}, 'OTAL')" for label in labels) or "false"
    guard = f"WHERE CASE WHEN {test} THEN error('a total') ELSE true END"
    settings = (
        f", skip = {layout.header_row}, delim = {literal(dialect.separator)}, decimal_separator = '{SIGNS[mark]}'"
    )
    settings += f", encoding = '{_ENCODINGS[dialect.encoding]}'"
    settings += f", nullstr = [{', '.join(map(literal, sorted(tokens)))}]"
    relation = connection.sql(f"SELECT {', '.join(outputs)} FROM {read_csv_sql(path, types, settings)} {guard}")
    return Table(relation, layout.selection, source, layout.notes, labels_are_text=True, is_quick=True)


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
