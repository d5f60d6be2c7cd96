"""The rules for a column of dates: the SQL that reads it, and whether the day or the month comes first."""

import re
from collections.abc import Sequence

import duckdb

from regfuncs.errors import InputError
from regfuncs.sources.cells import MONTHS
from regfuncs.sources.numerals import Place, Sample
from regfuncs.sources.options import remedy

LATEST_SHORT_YEAR = 2040  # 55 is read as 2055, but may well be 1955
_ISO = r"\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d[-+:.\dZ]*)?"
_CLOCK = r"[T, ]+(\d\d?:\d\d.*)"
_CLOCK_FORMATS = ["%H:%M:%S.%f", "%H:%M:%S", "%H:%M", "%I:%M:%S%p", "%I:%M%p"]
_ORDERS = {"day-first": "%d %m", "month-first": "%m %d"}
_NUMERIC = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d+")


def date_sql(column: str, samples: Sequence[Sample], order: str) -> str:
    """SQL for the column's values in UTC, with NULL for anything else."""
    zoned = any(re.search(r":\d\d.*[-+Z]", sample.cell) for sample in samples)
    iso = f"timezone('UTC', TRY_CAST({column} AS TIMESTAMPTZ))" if zoned else f"TRY_CAST({column} AS TIMESTAMP)"
    if all(re.fullmatch(_ISO, sample.cell) for sample in samples):
        return iso
    # Down to numbers and a month's first three letters, with single spaces between.
    day = f"lower(regexp_replace({column}, '{_CLOCK}', ''))"
    day = f"regexp_replace({day}, '^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(\\d)(st|nd|rd|th)', '\\2', 'g')"
    day = f"regexp_replace({day}, '({MONTHS})[a-z]*', ' \\1 ')"
    day = f"trim(regexp_replace({day}, '[-/., ]+', ' ', 'g'))"
    # %Y would take 26 for the year 26, so %y goes first.
    formats = [f"{start} {year}" for start in (_ORDERS[order], "%d %b", "%b %d", "%b") for year in ("%y", "%Y")] + [
        "%m %Y"
    ]
    date = (
        f"CASE WHEN regexp_matches({column}, '^\\d{{4}}') THEN try_strptime({day}, ['%Y %m %d', '%Y %m', '%Y %b %d'])"
    )
    date += f" ELSE try_strptime({day}, {formats}) END"
    if any(":" in sample.cell for sample in samples):
        clock = f"coalesce(nullif(replace(regexp_extract({column}, '{_CLOCK}', 1), ' ', ''), ''), '0:00')"
        date = f"({date})::DATE + try_strptime({clock}, {_CLOCK_FORMATS})::TIME"
    return f"CASE WHEN regexp_full_match({column}, '{_ISO}') THEN {iso} ELSE {date} END"


def date_order(cells: duckdb.DuckDBPyRelation, column: str, samples: Sequence[Sample], place: Place) -> str:
    """The order under which more of the column's cells are dates. Refuses if both suit it and give different dates."""
    if not any(_NUMERIC.match(sample.cell) for sample in samples):
        return "day-first"
    readings = ", ".join(f"{date_sql(column, samples, order)} AS {order[0]}" for order in _ORDERS)
    differing = f"min(row) FILTER (d <> m), arg_min({column}, row) FILTER (d <> m)"
    ((day_first, month_first, row, cell),) = (
        cells.project(f"row, {column}, {readings}").aggregate(f"count(d), count(m), {differing}").fetchall()
    )
    if day_first == month_first and row is not None:
        raise InputError(
            f"{place.of(Sample(row, cell))}, and nothing settles which part is the day; give {remedy('dates')}"
        )
    return "day-first" if day_first >= month_first else "month-first"


def check_short_years(
    cells: duckdb.DuckDBPyRelation, column: str, samples: Sequence[Sample], sql: str, order_is_given: bool, place: Place
) -> None:
    """Refuse a column in which two digits may not be the year, or the month, that they were read as."""
    year, first = "year(day)", f"TRY_CAST({column}[:2] AS INTEGER)"
    doubts = {  # the cells that raise a doubt, what confirms it, and the other reading
        r"\D*\d\d?\D+(\d\d?\D+)?\d\d( .*)?|\D+\d\d": (f"max({year}) >= {LATEST_SHORT_YEAR}", "in either century"),
        r"\D+\d\d": (
            f"count(DISTINCT {year}) >= count(DISTINCT month(day)) AND max({year}) <= 2031",
            "a month and a day",
        ),
        r"\d{4}[-/]\d\d": (f"bool_and(({year} + 1) % 100 = month(day))", "a span of two years"),
    }
    if not order_is_given:
        varies = f"count(DISTINCT {first}) < count(DISTINCT {year})"
        doubts[r"\d\d-\d\d-\d\d( .*)?"] = (f"{varies} AND max({year}) <= 2031", "year first")
    for pattern, (confirms, reading) in doubts.items():
        if sample := next((sample for sample in samples if re.fullmatch(pattern, sample.cell)), None):
            dated = cells.filter(f"regexp_full_match({column}, '{pattern}')").project(f"{column}, {sql} AS day")
            if dated.aggregate(confirms).fetchall()[0][0]:
                raise InputError(
                    f"{place.of(sample)}, which could be {reading}; write the dates in full, like 2026-01-31"
                )
