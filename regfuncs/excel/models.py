"""The functions that take a formula, and a range with a header row."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from regfuncs.core.design import CALENDARS, inputs_in
from regfuncs.core.formula import parse
from regfuncs.core.levels import level_of
from regfuncs.core.names import matches
from regfuncs.excel import results
from regfuncs.excel.cells import REF, Cells, as_grid, flat, misfit, numbers_in, pass_on_errors, transposed
from regfuncs.excel.columns import Values, as_dates, as_predictor, below
from regfuncs.excel.ranges import text_in, trimmed
from regfuncs.excel.udf import worksheet_function
from regfuncs.fitting import fit
from regfuncs.result import Fit
from regfuncs.sources.names import find_column


class _Table(Mapping[str, Values]):
    """A column is read only when the fit asks for it, so the others may hold anything, errors included."""

    def __init__(self, cells: Cells, formula: str, clusters: Sequence[str]) -> None:
        self.columns = trimmed(transposed(as_grid(cells)))
        self.header, titles = _first_row(self.columns)
        self.names = [
            title if title and titles.count(title) == 1 else f"column{at}" for at, title in enumerate(titles, 1)
        ]
        self.used: list[list[Any]] = []
        if len(self.columns) == 1:
            pass_on_errors(self.columns[0])  # as in place of a deleted range
        design = parse(formula, self._spelling, self.names)
        calendars = [own.expression for own in design.named if own.expression[0] in CALENDARS]
        self.dates = {name for expression in calendars for name in inputs_in(expression)}
        self.labels = set(design.inputs) - design.numbers | set(map(self._spelling, clusters))

    def _spelling(self, name: str) -> str:
        return self.names[find_column(name, self.names, "the table")]

    def __getitem__(self, name: str) -> Values:
        self.used.append(column := self.columns[self.names.index(name)])
        (numbers,) = numbers_in(cells := below(column, self.header))
        return as_dates(numbers) if name in self.dates else as_predictor(cells, numbers, name in self.labels)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


def _first_row(columns: list[list[Any]]) -> tuple[int, list[str]]:
    """The first that is not blank, and its cells as names."""
    at = next((at for at, row in enumerate(zip(*columns, strict=True)) if any(cell is not None for cell in row)), 0)
    return at, ["" if column[at] is None else " ".join(level_of(column[at]).split()) for column in columns]


def _fitted(
    formula: Cells, table: Cells, se: Cells = None, cluster: Cells = None, weights: Cells = None
) -> tuple[_Table, Fit]:
    text = text_in(formula) or ""
    clusters, kind = [name for cell in flat(as_grid(cluster)) if (name := text_in(cell))], text_in(se)
    data = _Table(table, text, clusters)
    return data, fit(text, weights=text_in(weights), data=data, se=kind and kind.lower(), cluster=clusters or None)


@worksheet_function
def regr_model(formula: Cells, table: Cells, se: Cells = None, cluster: Cells = None, weights: Cells = None) -> Cells:
    """The summary tables for a formula such as "log(sales) ~ price * region", on a range with a header row."""
    data, result = _fitted(formula, table, se, cluster, weights)
    return results.summary(result, data.used, data.header)


@worksheet_function
def regr_score(new_rows: Cells, formula: Cells, table: Cells, level: Cells = None) -> Cells:
    """For each new row: a formula's fitted value, its standard error, and the intervals for the mean and for a new
    value."""
    data, result = _fitted(formula, table)
    columns, wanted = trimmed(transposed(as_grid(new_rows))), result.model.predictors
    first, titles = _first_row(columns)
    header = first if any(matches(name, titles) for name in wanted) else None
    if header is None:
        titles = data.names if len(columns) == len(data.names) else list(wanted)
        if len(titles) != len(columns):
            raise misfit(REF, new_rows)
    chosen = [below(columns[find_column(name, titles, "new_rows")], header) for name in wanted]
    return results.intervals(result, chosen, header, level)
