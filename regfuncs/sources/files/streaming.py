"""Running a regular file's rules in the same pass as its fit."""

import re
from typing import Any

import duckdb

from regfuncs.sources.files import codes, spellings, totals
from regfuncs.sources.files.findings import extents_sql, left_out, may_hold_total, notes_of
from regfuncs.sources.files.grid import Grid, Irregular
from regfuncs.sources.files.numerals import EXACT_DIGITS
from regfuncs.sources.files.rules import Kind, Rules
from regfuncs.sources.table import Audit, Table, literal

SAMPLE_ROWS = 10_000


def stream(connection: duckdb.DuckDBPyConnection, rules: Rules, grid: Grid) -> Table:
    """One pass. It fails, or its audit does, wherever `load` could give anything else."""
    readings = rules.readings(grid)
    doubts = [doubt.condition for reading in readings.values() for doubt in reading.doubts]
    ends_in_label = any(re.search(totals.ANY_LABEL, cell) for cell in grid.last_rows[-1])
    if any(doubt == "true" or "DISTINCT" in doubt for doubt in doubts) or ends_in_label:
        raise Irregular
    is_regular = (
        f"CASE WHEN kind <> {Kind.DATA} OR is_unread THEN error('irregular') WHEN {rules.is_unlabelled()} THEN true"
        f" WHEN {rules.label(rules.labels, with_weak=False)} IS NULL THEN true ELSE error('irregular') END"
    )
    outputs = ", ".join([*readings, *rules.groups, *rules.carried])
    rows = connection.sql(f"SELECT {outputs} FROM ({rules.query(grid, readings)}) WHERE {is_regular}")
    numbers = [alias for alias, reading in readings.items() if not reading.is_date]

    def verify(found: list[Any] | None) -> None:
        if not found or found[0] != grid.rows or found[1] or may_hold_total(rules, found[2]):
            raise Irregular
        if grid.parsed and not all(abs(end or 0) < 10**EXACT_DIGITS for extent in found[2] for end in extent[:2]):
            raise Irregular
        for alias, (low, high, _) in zip(numbers, found[2], strict=True) if not rules.options.codes_are_real else ():
            at, sample = rules.columns[alias], rows.limit(SAMPLE_ROWS).project(alias)
            for row in grid.last_rows if at in grid.parsed else ():  # a sorted column comes near its end only there
                cell = literal("".join(row[at : at + 1]).replace(",", "."))
                sample = sample.union(connection.sql(f"SELECT nullif(TRY_CAST({cell} AS DOUBLE), 'nan')"))
            if any(codes.is_suspect(sample, alias, end, False) for end in (low, high)):
                raise Irregular

    def keys(labels: list[tuple[Any, ...]]) -> list[Any]:
        columns = zip([alias for alias in rules.groups if alias[0] == "g"], zip(*labels, strict=True), strict=False)
        if any(spellings.usual_spellings(set(cells), rules.options, rules.known[alias]) for alias, cells in columns):
            raise Irregular
        return spellings.keys(labels, rules.options)

    def verify_levels(levels: set[str], alias: str = "") -> None:
        is_tidy = all(spellings.tidy_level(level, rules.options) == level for level in levels)
        if not is_tidy or spellings.usual_spellings(levels, rules.options, rules.known.get(alias, ())):
            raise Irregular

    audit = Audit(
        f"row(sum(count(*)) OVER (), {' OR '.join(doubts) or 'false'}, {extents_sql(numbers)})", verify, verify_levels
    )
    notes = notes_of(rules, readings, left_out(len(grid.empty_lines), "blank row"))
    return Table(rows, rules.layout.choice.selection, rules.layout.source, notes, keys, audit)
