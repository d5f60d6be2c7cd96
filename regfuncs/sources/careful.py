"""The careful reading: any rows of cells as a Table, with every rule applied to whole columns."""

from collections.abc import Iterable
from pathlib import Path

import duckdb

from regfuncs.errors import InputError
from regfuncs.sources import dates, numerals
from regfuncs.sources.cells import MISSING_SQL, kind_of
from regfuncs.sources.header import Layout, Row
from regfuncs.sources.numerals import Place, Sample
from regfuncs.sources.options import MAX_LINE, ReadOptions
from regfuncs.sources.spellings import keys, respellings
from regfuncs.sources.staging import stage
from regfuncs.sources.table import Table, literal, read_csv_sql
from regfuncs.sources.totals import find_totals, totals_note

MOST_SHAPES = 20_000  # a column of numbers has far fewer


def read_carefully(
    connection: duckdb.DuckDBPyConnection,
    rows: Iterable[Row],
    layout: Layout,
    options: ReadOptions,
    folder: Path,
    source: str,
    separator: str = "",
) -> Table:
    """`separator` is that of delimited text. The Table lasts as long as the connection and the folder."""
    staged = stage(rows, layout, folder / "cells.csv", source, separator)
    aliases = layout.selection.aliases()
    places = {alias: Place(name, source) for alias, name in aliases.items() if alias != "g1"}
    columns = {"row": "BIGINT", "section": "BIGINT"} | dict.fromkeys(aliases, "VARCHAR")
    present = ", ".join(
        f"CASE WHEN lower({alias}) NOT IN ({MISSING_SQL}) THEN {alias} END AS {alias}" for alias in places
    )
    reader = read_csv_sql(staged.path, columns, f", max_line_size = {4 * MAX_LINE}, buffer_size = {8 * MAX_LINE}")
    cells = connection.sql(f"SELECT * REPLACE ({present}) FROM {reader}")

    samples = {alias: _samples(cells, alias, place) for alias, place in places.items()}
    readings, date_columns = _readings(connection, cells, samples, layout, options, places, separator)
    values = cells.project(
        ", ".join(
            ["row", "section", *[f"{sql} AS {alias}, {alias} AS {alias}_cell" for alias, sql in readings.items()]]
            + ["g1"] * ("g1" in aliases)
        )
    )
    totals = find_totals(
        values, [alias for alias in places if alias not in date_columns], staged, options.totals, source
    )
    if totals:
        values = values.filter(
            f"row NOT IN (SELECT unnest({totals}))" if len(totals) > 100 else f"row NOT IN {tuple(totals)}"
        )
    _refuse_unreadable(values, places, date_columns)

    notes = [*layout.notes, *staged.notes(), *totals_note(totals, staged)]
    outputs = list(places)
    if "g1" in aliases:
        labels = values.aggregate("g1, count(*) AS uses, min(row) AS start", "g1").order("uses DESC, start").fetchall()
        merged = respellings(label for label, *_ in labels)
        outputs.append(
            f"CASE g1 {' '.join(f'WHEN {literal(a)} THEN {literal(b)}' for a, b in merged.items())} ELSE g1 END AS g1"
            if merged
            else "g1"
        )
        notes += [f"Read the group {other!r} as {usual!r}." for other, usual in list(merged.items())[:10]]
    return Table(values.project(", ".join(outputs)), layout.selection, source, tuple(notes), keys)


def _samples(cells: duckdb.DuckDBPyRelation, alias: str, place: Place) -> list[Sample]:
    shapes = cells.filter(f"{alias} IS NOT NULL").aggregate(
        f"min(row), arg_min({alias}, row)", numerals.shape_of(alias)
    )
    samples = [Sample(*found) for found in shapes.order("#1").limit(MOST_SHAPES + 1).fetchall()]
    if len(samples) > MOST_SHAPES:
        stray = next((sample for sample in samples if kind_of(sample.cell) == "text"), samples[0])
        raise InputError(f"{place.of(stray)}, and much other text; choose a column of numbers or dates")
    return samples


def _readings(
    connection: duckdb.DuckDBPyConnection,
    cells: duckdb.DuckDBPyRelation,
    samples: dict[str, list[Sample]],
    layout: Layout,
    options: ReadOptions,
    places: dict[str, Place],
    separator: str,
) -> tuple[dict[str, str], set[str]]:
    """The SQL that reads each column, and which columns are dates."""
    date_samples = {
        alias: [sample for sample in found if kind_of(sample.cell) == "date"] for alias, found in samples.items()
    }
    date_columns = {alias for alias, found in date_samples.items() if found and _leads(found[0], samples[alias])}
    marks = layout.decimal_marks().union(
        *[numerals.marks_in(samples[alias]) for alias in places if alias not in date_columns]
    )
    readings = {}
    for alias, place in places.items():
        if alias in date_columns:
            connection.execute("SET TimeZone = 'UTC'")  # for times without a zone beside times with one
            readable = date_samples[alias]
            order = options.dates or dates.date_order(cells, alias, readable, place)
            sql = dates.date_sql(alias, readable, order)
            dates.check_short_years(cells, alias, readable, sql, bool(options.dates), place)
        else:
            readable = [sample for sample in samples[alias] if numerals.is_readable(sample.cell)]
            numerals.check_units(readable, place)
            sql = numerals.number_sql(
                alias, readable, numerals.decimal_mark(readable, options.decimal, marks, separator, place)
            )
        if len(readable) < len(samples[alias]):  # a lenient cast might make something of the others, such as 1_000
            shapes = ", ".join(numerals.shape_of(literal(sample.cell)) for sample in readable) or "NULL"
            sql = f"CASE WHEN {numerals.shape_of(alias)} IN ({shapes}) THEN {sql} END"
        readings[alias] = sql
    return readings, date_columns


def _leads(first_date: Sample, samples: list[Sample]) -> bool:
    """Whether a column's first value is a date, not a number."""
    return not any(kind_of(sample.cell) == "number" for sample in samples if sample.row < first_date.row)


def _refuse_unreadable(values: duckdb.DuckDBPyRelation, places: dict[str, Place], date_columns: set[str]) -> None:
    """Other text, or an infinity, in a row that has all its cells. An incomplete row is skipped whatever it holds."""
    complete = " AND ".join(f"{alias}_cell IS NOT NULL" for alias in places)
    tests = {
        alias: f"coalesce(NOT isfinite({alias}{'' if alias in date_columns else '::DOUBLE'}), true)" for alias in places
    }
    unread = ", ".join(f"CASE WHEN {test} THEN {alias}_cell END" for alias, test in tests.items())
    for row, *found in (
        values.filter(f"{complete} AND ({' OR '.join(tests.values())})")
        .project(f"row, {unread}")
        .order("row")
        .limit(1)
        .fetchall()
    ):
        alias, cell = next((alias, cell) for alias, cell in zip(places, found, strict=True) if cell is not None)
        is_infinite = cell.lower().lstrip("+-−") in ("inf", "infinity", "∞") or numerals.is_readable(cell)
        problem = "not a date" if alias in date_columns else "an infinity" if is_infinite else "not a number"
        raise InputError(
            f"{places[alias].of(Sample(row, cell))}, which is {problem}; correct the cell, or empty it to skip the row"
        )
