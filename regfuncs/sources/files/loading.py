"""Running a file's rules into a table, to look closely at the rows that are not plain data."""

import functools
import re
from typing import Any

import duckdb
import numpy as np

from regfuncs.errors import InputError
from regfuncs.sources.files import codes, spellings, totals
from regfuncs.sources.files.cells import Doubt, Sample, read_number, shape_sql, tidy
from regfuncs.sources.files.findings import extents_sql, left_out, may_hold_total, notes_of
from regfuncs.sources.files.grid import Grid, Irregular, is_parse_error
from regfuncs.sources.files.rules import Kind, Rules
from regfuncs.sources.table import Table, unnested

MOST_SHAPES = 20_000  # a column of numbers has far fewer
MEMORY = "1GB"  # beyond this, a loaded table goes to the scratch folder


def load(connection: duckdb.DuckDBPyConnection, rules: Rules, grid: Grid) -> Table:
    """The Table lasts as long as the connection."""
    connection.execute(f"SET memory_limit = '{MEMORY}'")
    try:
        loaded = _Loaded(connection, rules, grid)
    finally:
        connection.execute("RESET memory_limit")
    notes = [*loaded.leave_out_text(), *loaded.leave_out_totals()]
    loaded.refuse_doubts()
    notes += [note for alias in rules.groups for note in loaded.respell(alias)]
    rows = loaded.data.project(", ".join([*loaded.readings, *rules.groups, *rules.carried]))
    keys = functools.partial(spellings.keys, options=rules.options)
    return Table(
        rows, rules.layout.choice.selection, rules.layout.source, notes_of(rules, loaded.readings, notes), keys
    )


class _Loaded:
    """The table `cells` has each row's values and kind, and its text only where some could not be read."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, rules: Rules, grid: Grid) -> None:
        self.connection, self.rules, self.grid, self.source = connection, rules, grid, rules.layout.source
        self.readings, query = rules.readings(grid), ""
        while query != (query := self._query()):
            try:
                ((count,),) = self.ask(f"CREATE OR REPLACE TABLE cells AS {query}")
            except duckdb.Error as error:
                if grid.rows is None or not is_parse_error(error):
                    raise
                raise Irregular from None
            if grid.rows not in (None, count):
                raise Irregular
            for index, alias in enumerate(self.readings, 1):
                shapes = (
                    f"SELECT min(rowid), arg_min(unread[{index}], rowid) FROM cells WHERE unread[{index}] IS NOT NULL"
                )
                found = self.ask(f"{shapes} GROUP BY {shape_sql(f'unread[{index}]')} ORDER BY 1 LIMIT {MOST_SHAPES}")
                rules.written[alias] |= {self.row(at): cell for at, cell in found}
            self.readings = rules.readings(grid)
        self.data = connection.sql(f"SELECT rowid AS at_row, * FROM cells WHERE kind = {Kind.DATA}")

    def _query(self) -> str:
        rules, end = self.rules, max(self.rules.columns.values(), default=0)
        left = sorted(at for at in {*rules.labels, *rules.columns.values()} if at <= end)
        unread = ", ".join(f"if({alias}_odd, c{at}, NULL)" for alias, at in rules.columns.items())
        outputs = [*self.readings, *rules.groups, *rules.carried, "kind", "width::INTEGER AS width"]
        outputs += [f"CASE WHEN is_unread THEN [{unread}] END AS unread", f"{rules.label(left, True)} AS label"]
        outputs += [f"{rules.label([at for at in rules.labels if at > end], True)} AS aside"]
        return f"SELECT {', '.join(outputs)} FROM ({rules.query(self.grid, self.readings)})"

    def ask(self, query: str) -> list[Any]:
        return self.connection.execute(query).fetchall()

    def row(self, at: int) -> int:
        """A row's number in the file."""
        return self.rules.layout.header_row + 1 + int(at) + int(np.searchsorted(self.grid.empty_lines, at, "right"))

    def mark(self, rows: list[int], kind: Kind) -> None:
        if rows:
            self.ask(f"UPDATE cells SET kind = {kind} WHERE rowid IN (SELECT {unnested(rows, 'BIGINT')})")

    def leave_out_text(self) -> list[str]:
        """Text above or below the data is notes. Between them it is rows of the table, unless it is a header again."""
        ((first, last),) = self.data.aggregate("min(at_row), max(at_row)").fetchall()
        if first is None:
            self.ask(f"UPDATE cells SET kind = {Kind.DATA} WHERE kind = {Kind.TEXT}")
            self._refuse_unread()
            names = ", ".join(repr(place.name) for place in self.rules.places.values())
            raise InputError(f"{self.source} has no numbers in {names}; choose other columns")
        found = self.connection.sql(f"SELECT rowid, kind, width IS NULL AS fits FROM cells WHERE kind <> {Kind.DATA}")
        at, kinds, fits = found.fetchnumpy().values()
        is_inside = (first < at) & (at < last)
        self._refuse_second_table(at[is_inside], kinds[is_inside])
        is_row = is_inside & fits & (kinds == Kind.TEXT)
        self.mark(at[is_row].tolist(), Kind.DATA)
        blank = sum(
            np.count_nonzero(np.less_equal(rows, last)) for rows in (at[kinds == Kind.BLANK], self.grid.empty_lines)
        )
        text = at[~is_row & (kinds != Kind.BLANK)]
        where = f"row {self.row(text[0])}" if len(text) else ""
        return left_out(int(blank), "blank row") + left_out(len(text), "row", " of text, such as units or notes", where)

    def _refuse_second_table(self, at: np.ndarray, kinds: np.ndarray) -> None:
        """A header that comes again straight after data, or page after page, continues the table."""
        headers, kind_at = at[kinds == Kind.HEADER].tolist(), dict(zip(at.tolist(), kinds.tolist(), strict=True))
        for header in headers if not self.rules.options.rows else ():
            start = header
            while start - 1 in kind_at:
                start -= 1
            has_title = any(kind_at[above] in (Kind.TEXT, Kind.COMMENT) for above in range(start, header))
            first, again, end = self.rules.layout.header_row, self.row(header), self.row(start - 1)
            if has_title or (again > end + 1 and len(headers) < 3):
                raise InputError(
                    f"row {again} of {self.source} has the header again, so a second table may start there; choose one"
                    f" with --rows {first}:{end} or --rows {again}:, or fit them as one with --rows {first}:"
                )

    def leave_out_totals(self) -> list[str]:
        choice, numbers = self.rules.options.totals, [alias for alias, it in self.readings.items() if not it.is_date]
        labelled = self.data.filter("coalesce(label, aside) IS NOT NULL")
        is_group = " OR ".join(f"{alias} IS NOT DISTINCT FROM coalesce(label, aside)" for alias in self.rules.groups)
        labelled = labelled.project(f"at_row, coalesce(label, aside), label IS NULL, {is_group or 'false'}")
        at, labels, is_aside, is_grouped = labelled.fetchnumpy().values()
        if not len(at) and not may_hold_total(self.rules, self.data.aggregate(extents_sql(numbers)).fetchall()[0][0]):
            return []
        values = ["at_row", *[f"coalesce({alias}::DOUBLE, 'nan') AS {alias}" for alias in numbers]]
        rows, *columns = self.data.project(", ".join(values)).fetchnumpy().values()
        places = np.searchsorted(rows, at)
        labelled_rows = totals.Labelled(places, labels, is_aside, is_grouped)
        found, doubts, grand_total = totals.find_totals(columns, labelled_rows, not self.rules.options.rows)
        if grand_total is not None:
            raise InputError(
                f"row {self.row(rows[grand_total])} of {self.source} looks like a grand total, and shows that other"
                " rows are subtotals without a label; export the table without them, or give --totals keep"
            )
        if choice == "drop":
            named = {label for label in set(labels) if totals.is_labelled_total(label)}
            found = dict.fromkeys(doubts, "") | found
            found |= {place: label for place, label in zip(places.tolist(), labels, strict=True) if label in named}
        elif doubts:
            where = f"row {self.row(rows[min(doubts)])} of {self.source}"
            reason, header = doubts[min(doubts)], self.rules.layout.header_row
            keep = f"--rows {header}:" if reason.startswith("follows") else "--totals keep"
            raise InputError(f"{where} {reason}; give {keep} or --totals drop")
        if not found:
            return []
        self.mark(rows[list(found)].tolist(), Kind.TOTAL)
        label = found[min(found)].strip()
        return left_out(
            len(found), "row", " of totals", f"row {self.row(rows[min(found)])}" + f", {label!r}" * bool(label)
        )

    def refuse_doubts(self) -> None:
        for at, width in self.data.filter("width IS NOT NULL").project("at_row, width").limit(1).fetchall():
            raise InputError(
                f"row {self.row(at)} of {self.source} has {width} cells but the header has"
                f" {len(self.rules.layout.titles)}; put quotes round any cell that is empty or holds the separator,"
                " or give --separator or --rows"
            )
        doubts: list[Doubt] = [doubt for reading in self.readings.values() for doubt in reading.doubts]
        numbers = [alias for alias, reading in self.readings.items() if not reading.is_date]
        conditions = ", ".join(doubt.condition for doubt in doubts)
        ((extents, holding, _),) = self.data.aggregate(f"{extents_sql(numbers)}, [{conditions}], count(*)").fetchall()
        for doubt, holds in zip(doubts, holding, strict=True):
            if holds and doubt.condition == "true":
                raise InputError(doubt.message)
        self._refuse_unread()
        for doubt, holds in zip(doubts, holding, strict=True):
            if holds:
                raise InputError(doubt.message)
        for alias, (low, high, _) in (
            zip(numbers, extents, strict=True) if not self.rules.options.codes_are_real else ()
        ):
            ends = () if self.rules.layout.choice.selection.must_be_category(alias) else (low, high)  # 9999 is an id
            for end in (end for end in ends if codes.is_suspect(self.data, alias, end, True)):
                ((at,),) = self.data.filter(f"{alias}::DOUBLE = '{end!r}'").aggregate("min(at_row)").fetchall()
                raise InputError(codes.code_message(self.rules.places[alias], self.row(at), end))

    def _refuse_unread(self) -> None:
        """In a row that has all its cells. An incomplete row is skipped whatever it holds."""
        given = [f"({alias} IS NOT NULL OR unread[{at}] IS NOT NULL)" for at, alias in enumerate(self.readings, 1)]
        given += [f"{alias} IS NOT NULL" for alias in self.rules.categories]
        rows = self.data.filter(" AND ".join(["unread IS NOT NULL", *given]))
        for at, cells in rows.project("at_row, unread").limit(1).fetchall():
            alias, cell = next(pair for pair in zip(self.readings, cells, strict=True) if pair[1] is not None)
            cell, selection = tidy(cell), self.rules.layout.choice.selection
            remedy = "correct the cell, skip such rows with --missing, or end the table with --rows"
            remedy = remedy if selection.carried is None else "correct the cell, or skip such rows with --missing"
            problem = "not a number"
            if self.readings[alias].is_date:
                problem = "not a date like the others" + " (see --dates)" * cell[:1].isdigit()
            elif cell.lower().lstrip("+-−") in ("inf", "infinity", "∞") or read_number(cell):
                problem = "an infinity"
            elif re.fullmatch(r".*\d ?(?i:[kmb]|bn|mn)", cell):
                problem = "not a number, since letters such as K and M are not read as thousands or millions"
            if selection.carried is None and selection.may_be_category(alias) and not selection.must_be_category(alias):
                remedy += ". For labels, use C(…) in a formula"
            raise InputError(f"{self.rules.places[alias].of(Sample(self.row(at), cell))}, which is {problem}; {remedy}")

    def respell(self, alias: str) -> list[str]:
        """Into each label's commonest spelling."""
        options = self.rules.options
        counted = self.data.aggregate(f"{alias}, count(*) AS uses, min(at_row) AS start", alias).order(
            "uses DESC, start"
        )
        cells = [cell for cell, *_ in counted.fetchall()]
        usual = spellings.usual_spellings(cells, options, self.rules.known[alias])
        if alias in self.rules.categories:  # a level goes into the fit as it is
            if "NA" in cells and spellings.may_hold_code_na(cells, options):
                name = self.rules.layout.choice.selection.variables()[alias]
                raise InputError(
                    f"column {name!r} of {self.source} has NA among two-letter codes, so it may be one of them;"
                    " give --missing none if it is, or --missing NA to skip those rows"
                )
            levels = {cell: spellings.tidy_level(usual.get(cell, cell), options) for cell in cells}
            usual = {cell: level for cell, level in levels.items() if level != cell}
        if usual:
            pairs = (
                f"SELECT {unnested(list(usual), 'VARCHAR')} AS old, {unnested(list(usual.values()), 'VARCHAR')} AS new"
            )
            self.ask(f"UPDATE cells SET {alias} = new FROM ({pairs}) WHERE {alias} IS NOT DISTINCT FROM old")
        changes = {spellings.tidy_label(old, options): spellings.tidy_label(new, options) for old, new in usual.items()}
        notes = [f"Read the label {old!r} as {new!r}." for old, new in changes.items() if new and old != new]
        more = f"Did likewise for {len(notes) - 5:,} more. " * (len(notes) > 5)
        return [*notes[:5], f"{more}--labels exact keeps such spellings apart."] if notes else []
