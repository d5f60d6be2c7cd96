"""SQL that reads each column in the one notation that a sample of the rows shows.

A cell in any other notation fails the query, unless it marks a missing value.
"""

import datetime as dt
import re
from collections.abc import Set
from typing import NamedTuple

from regfuncs.sources.cells import MISSING, MISSING_SQL, read_number
from regfuncs.sources.header import Layout
from regfuncs.sources.numerals import Sample, number_sql
from regfuncs.sources.table import literal

SIGNS = {"point": ".", "comma": ","}

_ISO_FORMATS = ["%Y-%m-%d"] + [f"%Y-%m-%d{gap}%H:%M:%S{end}" for gap in " T" for end in ("", ".%f", "Z", ".%fZ")]
_LOCAL_FORMATS = {
    order: [f"{first}{gap}{second}{gap}%Y{clock}" for gap in "/.-" for clock in ("", " %H:%M", " %H:%M:%S")]
    for order, first, second in (("day-first", "%d", "%m"), ("month-first", "%m", "%d"))
}
_FULL_YEAR = r"^(\d\d?\D\d\d?\D)?\d{4}"  # DuckDB's %Y would take 26 for the year 26


class Columns(NamedTuple):
    types: dict[str, str]  # for the parser, of every column in the file
    missing: set[str]  # what the parser is to take as NULL
    values: dict[str, str]  # the SQL for each of the Table's columns
    numbers: list[str]  # the SQL for those that are neither dates nor labels


def read_columns(
    rows: list[list[str]], layout: Layout, mark: str, mark_is_sure: bool, date_order: str | None, lenient: bool
) -> Columns | None:
    columns = Columns({f"c{position}": "VARCHAR" for position in range(len(layout.names))}, {""}, {}, [])
    for alias, position in layout.positions.items():
        column, cells = f"c{position}", {cells[position] for cells in rows}
        present = {cell for cell in cells if cell.lower() not in MISSING}
        missing = cells - present - {""}
        value: str | None = column
        if alias == "g1":
            value = column if columns.types[column] == "VARCHAR" else None
        elif not present:
            value = None
        elif all(is_plain_number(cell, mark) for cell in present):
            # The parser's NULLs apply to labels too, and NA may be North America.
            if lenient or (missing and "g1" in layout.positions):
                value = _plain_numbers(column, mark)
            else:
                columns.types[column] = "DOUBLE"
                columns.missing.update(missing)
            value = f"CASE WHEN isinf({value}) THEN error('infinite') ELSE {value} END"
            columns.numbers.append(value)
        elif value := _dressed_numbers(column, present, mark, mark_is_sure):
            columns.numbers.append(value)
        else:
            value = _dates(column, present, date_order)
        if value is None:
            return None
        columns.values[alias] = value
    return columns


def is_plain_number(cell: str, mark: str) -> bool:
    return bool(re.fullmatch(rf"-?\d{{1,15}}(?:[{SIGNS[mark]}]\d+)?(?:[eE][-+]?\d+)?", cell, re.ASCII))


def _plain_numbers(column: str, mark: str) -> str:
    text = column if mark == "point" else f"translate({column}, ',.', '.?')"
    return _or_missing(column, f"TRY_CAST({text} AS DOUBLE)")


def _dressed_numbers(column: str, cells: Set[str], mark: str, mark_is_sure: bool) -> str | None:
    """For numbers with thousands separators, or one currency or percent sign."""
    numbers = [read_number(cell) for cell in cells]
    if not all(numbers) or len({number.unit for number in numbers if number}) != 1:
        return None
    thousands = "," if mark == "point" else "."
    grouped = rf"|[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}}){{1,4}}" if mark_is_sure else ""
    digits = rf"(?:[0-9]{{1,15}}{grouped})(?:[{SIGNS[mark]}][0-9]+)?"
    matches = [re.fullmatch(rf"([^0-9.,]*){digits}([^0-9.,]*)", cell) for cell in cells]
    if not all(matches):
        return None
    dresses = {(match[1], match[2]) for match in matches if match}
    dresses |= {(f"-{before}", after) for before, after in dresses if read_number(f"-{before}1{after}")}
    pattern = "|".join(re.escape(before) + digits + re.escape(after) for before, after in sorted(dresses))
    value = number_sql(column, [Sample(0, cell) for cell in cells], mark)
    return _or_missing(column, f"CASE WHEN regexp_full_match({column}, {literal(pattern)}) THEN {value} END")


def _dates(column: str, cells: Set[str], order: str | None) -> str | None:
    """For ISO dates, and for numeric ones if the cells or `order` settle which part is the day."""
    families = [_ISO_FORMATS, *(formats for name, formats in _LOCAL_FORMATS.items() if order in (None, name))]
    suitable = [form for formats in families for form in formats if _suits(form, cells)]
    if len(suitable) != 1:
        return None
    value = f"try_strptime({column}, '{suitable[0]}')"
    return _or_missing(column, f"CASE WHEN regexp_matches({column}, '{_FULL_YEAR}') THEN {value} END")


def _suits(form: str, cells: Set[str]) -> bool:
    try:
        for cell in cells:
            dt.datetime.strptime(cell, form)
    except ValueError:
        return False
    return True


def _or_missing(column: str, value: str) -> str:
    return f"coalesce({value}, CASE WHEN lower(trim({column})) NOT IN ({MISSING_SQL}) THEN error('unusual') END)"
