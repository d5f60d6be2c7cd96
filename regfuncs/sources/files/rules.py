"""A file's rules as one query over its cells: each row's values, what kind of row it is, and any label of a total."""

import contextlib
import enum
import re

from regfuncs.sources.files import dates, numerals, totals
from regfuncs.sources.files.cells import (
    MISSING,
    NATIVE,
    POWER,
    SIGNS,
    Place,
    Reading,
    Sample,
    is_missing,
    matches_sql,
    tidy,
    tidy_sql,
)
from regfuncs.sources.files.grid import Grid, Parsed
from regfuncs.sources.files.header import COMMENT, Layout
from regfuncs.sources.files.kinds import is_category, is_value, kind_of, usual_kind
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.files.spellings import may_hold_code_na, missing_levels
from regfuncs.sources.table import literal

LABEL_COLUMNS = 4  # the first so many that are not fitted are searched for labels, and as many of text
FEW_LABELS = 30


class Kind(enum.IntEnum):
    DATA = 0  # even if it is incomplete or mistyped
    BLANK = 1
    HEADER = 2
    COMMENT = 3
    TEXT = 4
    TOTAL = 5


class Rules:
    """A column is read in the ways that its samples show. They come from the first rows, and then from any cells that
    could not be read."""

    def __init__(self, layout: Layout, options: ReadOptions, separator: str) -> None:
        self.layout, self.options, self.separator = layout, options, separator
        selection, positions, _ = layout.choice
        self.categories = [
            alias
            for alias in selection.variables()
            if selection.may_be_category(alias)
            and is_category(layout.cells(positions[alias]), selection.must_be_category(alias))
        ]
        numbers = {alias: name for alias, name in selection.variables().items() if alias not in self.categories}
        self.places = {alias: Place(name, layout.source) for alias, name in numbers.items()}
        self.columns = {alias: positions[alias] for alias in self.places}
        self.carried = {alias: at for alias, at in positions.items() if alias[0] == "o"}
        self.groups = {
            alias: positions[alias] for alias in selection.aliases() if alias not in self.places
        }  # or levels
        self.known = {alias: selection.labels.get(selection.aliases()[alias], ()) for alias in self.groups}
        self.code_numbers = [number for code in options.codes if (number := _as_number(code)) is not None]

        others = [at for at in range(len(layout.titles)) if at not in self.columns.values()]
        self.kinds = {at: usual_kind(layout.cells(at)) for at in {0, *others[:50], *self.groups.values()}}
        named = [at for at in others[:50] if layout.titles[at] or not at or at < max(self.columns.values(), default=0)]
        filled = [at for at in named if any(layout.cells(at))]
        texts = [at for at in named if self.kinds[at] == "text"]
        self.labels = sorted(
            {*filled[:LABEL_COLUMNS], *texts[:LABEL_COLUMNS], *self.groups.values()} - {*self.columns.values()}
        )
        self.positions = sorted({0, *positions.values(), *self.labels, *named[:1]})
        self.marks = {
            mark
            for at in others[:50]
            if self.kinds[at] == "number"
            for mark in numerals.marks_in(Sample(0, cell) for cell in layout.cells(at))
        }
        self.written: dict[str, dict[int, str]] = {alias: {} for alias in self.columns}
        for alias, at in self.columns.items():
            self.written[alias] = {row: cells[at] for row, cells in layout.body if at < len(cells)}

    def samples(self, alias: str) -> list[Sample]:
        samples = (Sample(row, tidy(cell)) for row, cell in sorted(self.written[alias].items()))
        return [
            sample
            for sample in samples
            if kind_of(sample.cell) in ("number", "date")
            and sample.cell not in self.options.codes
            and not (self.code_numbers and _as_number(sample.cell) in self.code_numbers)
        ]

    def readings(self, grid: Grid) -> dict[str, Reading]:
        samples = {alias: self.samples(alias) for alias in self.columns}
        marks = self.marks.union(*map(numerals.marks_in, samples.values()))
        context, readings = numerals.Context(self.options.decimal, marks, self.separator, grid.strays), {}
        for alias, found in samples.items():
            cell, place, given = self._cell(alias), self.places[alias], self.options.dates
            if found and kind_of(found[0].cell) == "date":
                readings[alias] = dates.read_dates(cell, alias, found, given, place)
            else:
                numbers = numerals.read_numbers(cell, alias, found, context, place)
                readings[alias] = (
                    alias != "w" and dates.read_compact_dates(numbers, alias, found, given, place)
                ) or numbers
            if self.columns[alias] in grid.parsed:
                readings[alias] = Reading(f"n{self.columns[alias]}", f"{alias}_guess", [])
        return readings

    def plain_columns(self, grid: Grid) -> Parsed:
        """Those in whose first rows a parser would find just what the rules do."""
        marks = {self.columns[alias]: reading.plain_mark for alias, reading in self.readings(grid).items()}
        mark = next(filter(None, marks.values()), "point")
        marks |= {at: mark for at in self.labels if not grid.strays}
        is_plain = re.compile(rf"-?\d+({re.escape(SIGNS[mark])}\d+)?({POWER})?|", re.ASCII).fullmatch
        others = {at: {cell for cell in self.layout.cells(at) if not is_plain(cell)} for at in marks}
        positions = [
            at
            for at, own in marks.items()
            if own == mark
            and at not in (*self.groups.values(), *self.carried.values())
            and all(cell.isalpha() and is_missing(cell) and not self.groups for cell in others[at])  # NA is a label
        ]
        if self.options.codes or SIGNS[mark] == self.separator or any(is_value(self.layout.titles[at]) for at in marks):
            return Parsed()
        return Parsed(positions, mark, sorted(set().union(*[others[at] for at in positions])))

    def query(self, grid: Grid, readings: dict[str, Reading]) -> str:
        """With the grid's columns, the Table's, `width`, `kind`, `is_unread` and `is_complete`."""
        guesses = "".join(f", {reading.guess} AS {alias}_guess" for alias, reading in readings.items())
        values = "".join(f", {reading.sql} AS {alias}_read" for alias, reading in readings.items())
        cells = ", ".join(f"c{at}" for at in self.positions)
        rows = f"SELECT *{values} FROM (SELECT {cells}, {grid.width} AS width{guesses} FROM {grid.sql})"

        outputs = [
            f"c{at} AS {alias}" for alias, at in (self.groups | self.carried).items() if alias not in self.categories
        ]
        for alias in self.categories:
            at = self.groups[alias]
            is_open = may_hold_code_na(self.layout.cells(at), self.options)  # loading then looks at all the labels
            cell, marks = f"c{at}", (*missing_levels(self.options)[: not is_open], *self.options.codes)
            tests = " AND ".join(f"{cell} <> {literal(mark)}" for mark in marks)
            outputs.append(f"CASE WHEN {tests or 'true'} THEN {cell} END AS {alias}")
        for alias, reading in readings.items():
            is_code = _is_among(f"trim({self._cell(alias)}, ' {NATIVE}')", self.options.codes)
            if self.code_numbers and not reading.is_date:
                is_code += f" OR list_contains({self.code_numbers}::DOUBLE[], {alias}_read::DOUBLE)"
            is_absent = f"c{self.columns[alias]} IS NULL OR {matches_sql(self._cell(alias), MISSING)}"
            outputs += [
                f"CASE WHEN {is_code} THEN NULL ELSE {alias}_read END AS {alias}",
                f"CASE WHEN {is_code} OR {alias}_read IS NOT NULL THEN false ELSE NOT ({is_absent}) END {alias}_odd",
            ]
        is_unread = " OR ".join(f"{alias}_odd" for alias in readings) or "false"
        rows = f"SELECT *, {', '.join(outputs)} FROM ({rows})"
        return f"SELECT *, {is_unread} AS is_unread, ({self._kind()})::TINYINT AS kind FROM ({rows})"

    def label(self, positions: list[int], with_weak: bool) -> str:
        """SQL for a row's cell that labels it as a total, if any. Weak labels are a statistic's name, and an empty
        first cell, which is '' here."""
        cases, pattern = [], totals.ANY_LABEL if with_weak else totals.LABEL
        for at in positions if self.options.totals != "keep" else ():
            is_plain = self._is_number(at)
            cases.append(
                f"CASE WHEN {is_plain} THEN NULL WHEN regexp_matches(c{at}, {literal(pattern)}) THEN c{at} END"
            )
        first = next(at for at in self.positions if at == self.positions[-1] or any(self.layout.cells(at)))
        is_usually_filled = 2 * sum(map(bool, self.layout.cells(first))) > len(self.layout.body)
        if first in positions and is_usually_filled and cases and (with_weak or first in self.labels):
            cases.append(f"CASE WHEN c{first} IS NULL THEN '' END")
        return f"coalesce({', '.join([*cases, 'NULL::VARCHAR'])})"

    def is_unlabelled(self) -> str:
        """A cheap test that most rows pass, and none that has a label. Its IN becomes a join, which loses the rows'
        order in a table."""
        tests = ["true"]
        for at in self.labels if self.options.totals != "keep" else ():
            known = [label for label in self._known(at) if not re.search(totals.LABEL, label)]
            tests.append(f"c{at} IN ({', '.join(map(literal, known))})" if known else self._is_number(at))
        return " AND ".join(tests)

    def _is_number(self, at: int) -> str:
        aliases = [alias for alias, own in self.columns.items() if own == at]
        if aliases or self.kinds[at] == "number":
            return f"NOT {aliases[0]}_odd" if aliases else f"TRY_CAST(c{at} AS DOUBLE) IS NOT NULL"
        return f"c{at} < ':' AND c{at}[-1] < ':' AND c{at}[-1] >= '0'" if self.kinds[at] == "date" else "false"

    def _cell(self, alias: str) -> str:
        return tidy_sql(f"c{self.columns[alias]}", "".join(self.written[alias].values()))

    def _known(self, at: int) -> list[str]:
        """The labels in the first rows, if they are few."""
        labels = {cells[at] for _, cells in self.layout.body if at < len(cells) and cells[at]}
        return sorted(labels) if len(labels) <= FEW_LABELS else []

    def _kind(self) -> str:
        titles, columns = self.layout.titles, self.columns
        is_header = " AND ".join(
            f"lower(trim(c{at}, ' {NATIVE}')) = lower({literal(titles[at])})" for at in columns.values() if titles[at]
        )
        are_numbers = all(kind_of(titles[at]) != "text" for at in columns.values())
        has_digit = rf"{NATIVE}?[-+0-9.,:/ T]*[0-9]"
        number_first = literal(r"^[^('\pL]*[0-9]")
        signs_of_data = [
            *[f"{alias}_read IS NOT NULL" for alias in columns],
            *[_is_among(f"c{at}", self._known(at)) for at in self.labels],
            *[matches_sql(f"c{at}", has_digit) for at in self.labels],
            " AND ".join(f"NOT {alias}_odd" for alias in columns) * bool(self.carried),  # it is owed a line of output
            # Every cell says that it is missing, or was meant for a number.
            " AND ".join(
                f"if({alias}_odd, regexp_matches(c{at}, {number_first}), NOT starts_with(trim(c{at}) || '--', '--'))"
                for alias, at in columns.items()
            ),
        ]
        cases = {
            is_header if are_numbers else "": Kind.HEADER,
            " AND ".join([f"{alias}_read IS NOT NULL" for alias in columns] + ["width IS NULL"]): Kind.DATA,
            f"regexp_matches(c0, {literal('^' + COMMENT)})": Kind.COMMENT,
            f"{is_header} " if is_header else "": Kind.HEADER,
            f"trim(concat({', '.join(f'c{at}' for at in self.positions)}), ' \t') = ''": Kind.BLANK,
            "width IS NOT NULL AND NOT regexp_matches(c0, '[0-9]')" * (self.kinds[0] != "text"): Kind.COMMENT,
            **dict.fromkeys(signs_of_data, Kind.DATA),
        }
        return (
            f"CASE {' '.join(f'WHEN {test} THEN {kind}' for test, kind in cases.items() if test)} ELSE {Kind.TEXT} END"
        )


def _is_among(cell: str, texts: list[str]) -> str:
    return f"list_contains([{', '.join(map(literal, texts))}], {cell})" if texts else "false"


def _as_number(text: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(text) if re.fullmatch(r"[-+\d.eE]+", text := text.lstrip(NATIVE).replace(",", ".")) else None
    return None
