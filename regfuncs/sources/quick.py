"""The quick reading: a large, clean CSV goes straight from DuckDB's parser to the fit.

It is tried when the first and last rows are plain. Anything else further in raises an error, and the careful reading
takes over, so the two give the same answer.
"""

import datetime as dt
import re
from collections.abc import Callable
from pathlib import Path

import duckdb

from regfuncs.sources.cells import MISSING, kind_of
from regfuncs.sources.delimited import Dialect, last_rows
from regfuncs.sources.header import Layout
from regfuncs.sources.options import ReadOptions
from regfuncs.sources.staging import total_label
from regfuncs.sources.table import Table, literal, read_csv_sql

_DATE_FORMATS = ["%Y-%m-%d"] + [f"%Y-%m-%d{gap}%H:%M:%S{end}" for gap in " T" for end in ("", ".%f", "Z", ".%fZ")]
_SIGNS = {"point": ".", "comma": ","}


def read_quickly(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    dialect: Dialect,
    layout: Layout,
    options: ReadOptions,
    source: str,
) -> Table | None:
    if not dialect.encoding.startswith("utf-8") or dialect.separator == " " or options.totals == "drop":
        return None
    rows = [cells for _, cells in layout.body] + last_rows(path, dialect)
    marks = {options.decimal} if options.decimal else layout.decimal_marks()
    if not marks and dialect.separator != ";":
        marks = {"point"}
    if len(marks) != 1 or len(rows) == len(layout.body) or not _is_plain_table(rows, len(layout.names)):
        return None
    sign, positions = _SIGNS[marks.pop()], layout.positions
    is_number = re.compile(rf"-?\d{{1,15}}(?:[{sign}]\d+)?(?:[eE][-+]?\d+)?", re.ASCII).fullmatch
    types = {f"c{position}": "VARCHAR" for position in range(len(layout.names))}
    outputs, tokens = [], {""}
    if any(_ends_out_of_scale([cells[at] for cells in rows], is_number) for at in positions.values()):
        return None
    for alias, position in positions.items():
        column, cells = f"c{position}", {cells[position] for cells in rows}
        present = {cell for cell in cells if cell.lower() not in MISSING}
        missing, value = cells - present - {""}, column
        if "g" not in positions:
            tokens |= missing
        elif missing and alias != "g":  # nullstr would apply to the labels too, and NA may be North America
            value = f"CASE WHEN {column} NOT IN ({', '.join(map(literal, missing))}) THEN {column} END"
        if alias == "g":
            if types[column] != "VARCHAR":
                return None
        elif present and all(map(is_number, present)):
            if value == column:
                types[column] = "DOUBLE"
            else:
                value = f"({value})::DOUBLE" if sign == "." else f"translate({value}, ',.', '.?')::DOUBLE"
            value = f"CASE WHEN isinf({value}) THEN error('infinite') ELSE {value} END"
        elif form := _date_format(present):
            value = f"CASE WHEN length({value}) < 10 THEN error('short year') ELSE strptime({value}, '{form}') END"
        else:
            return None
        outputs.append(f"{value} AS {alias}")
    # A subtotal's label would be in the first column, or the first of text.
    texts = [at for at, cell in enumerate(rows[0]) if kind_of(cell) == "text"]
    labels = {f"c{at}" for at in [0, *texts[:1]] if types[f"c{at}"] == "VARCHAR"}
    test = " OR ".join(f"contains({label}, 'otal') OR contains({label}, 'OTAL')" for label in labels) or "false"
    guard = f"WHERE CASE WHEN {test} THEN error('a total') ELSE true END"
    settings = f", skip = {layout.header_row}, delim = {literal(dialect.separator)}, decimal_separator = '{sign}'"
    settings += f", nullstr = [{', '.join(map(literal, sorted(tokens)))}]"
    relation = connection.sql(f"SELECT {', '.join(outputs)} FROM {read_csv_sql(path, types, settings)} {guard}")
    return Table(relation, layout.selection, source, layout.notes, labels_are_text=True, is_quick=True)


def _is_plain_table(rows: list[list[str]], width: int) -> bool:
    """No ragged or blank rows, and nothing like a total, labelled or not, at either end."""
    if not all(len(cells) == width and any(cells) for cells in rows):
        return False
    return bool(rows[-1][0]) and not any(map(total_label, rows[:1] + rows[-10:]))


def _ends_out_of_scale(cells: list[str], is_number: Callable[[str], object]) -> bool:
    """As a total without a label would."""
    sizes = [abs(float(cell.replace(",", "."))) if is_number(cell) else 0 for cell in cells]
    return sizes[-1] > 3 * max(sizes[:-1])


def _date_format(cells: set[str]) -> str | None:
    for form in _DATE_FORMATS if cells else ():
        try:
            for cell in cells:
                dt.datetime.strptime(cell, form)
        except ValueError:
            continue
        return form
    return None
