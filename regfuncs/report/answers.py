"""What the Predict, Forecast and Inverse sheets share: shaded cells for a question, and its answer beside them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.report import styles
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Derivation
from regfuncs.report.live import Live, guarded, is_number, when
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject

SPARE_ROWS = 6
FORECAST, INVERSE, PREDICTIONS = "Forecast", "Read from the fit", "Predictions"
NO_INTERVALS = "With absorbed effects there are no intervals."


class Column(NamedTuple):
    title: Live
    cells: list[Live]
    form: str


class Band(NamedTuple):
    low: Column
    high: Column
    purpose: str = ""  # like " for the mean"


class Answers(NamedTuple):
    """A table's cells, for the chart and the Summary."""

    title: str
    asked: int  # the other rows are spare
    given: list[Column]
    results: list[Column]  # the estimate, its standard error, and the ends of its intervals
    band: Band | None  # the widest interval that the rows have
    notes: Column | None
    lack: Live | None  # why a row has no interval, if one has none

    @property
    def estimate(self) -> Column:
        return self.results[0]


def has_numbers(column: Column) -> bool:
    return any(is_number(cell.value) for cell in column.cells)


def why_no_interval(subject: Subject) -> str:
    if subject.fit.model.has_absorbed:
        return f"{NO_INTERVALS} To have them, write | name as + C(name)."
    if subject.fit.model.is_weighted and subject.fit.sigma is not None and not subject.fit.se_note:
        return "In a weighted fit, an interval for a new value or a reading needs its weight: add ,weights=W to it."
    return "There is no interval where the standard errors are undefined."


def lack_of_intervals(sheet: Sheet, subject: Subject, estimate: Column, low: Column) -> Live | None:
    """The reason, for as long as some estimate has no interval."""
    if all(is_number(end.value) for own, end in zip(estimate.cells, low.cells, strict=True) if is_number(own.value)):
        return None
    estimates, ends = (
        f"COUNT({own.cells[0]}:{own.cells[-1].formula.removeprefix(sheet.prefix)})" for own in (estimate, low)
    )
    return when(f"{ends}<{estimates}", True, why_no_interval(subject), "")


def write_column(sheet: Sheet, column: int, title: str | Live, contents: Sequence[Any], look: styles.Look) -> Column:
    header = sheet.put(HEADER_ROW, column, title, styles.MARK_HEADER if look == styles.MARK else styles.HEADER)
    cells = [sheet.put(row, column, content, look) for row, content in enumerate(contents, FIRST_ROW)]
    sheet.widen(column, min(max(15, len(look.number_format) + 5), 22))  # with room for what is yet to be typed
    return Column(header, cells, look.number_format)


def write_centred(
    sheet: Sheet, derivation: Derivation, row: int, first: int, xs: Sequence[str], is_asked: str, values: np.ndarray
) -> str:
    """Hidden cells for `Derivation.at`, from the formulas and the values of a row of `xs`."""
    terms = derivation.terms(xs)
    if terms:
        equations = derivation.data.subject.equations
        centred = (equations.terms(values[None])[0] - equations.means).tolist()
        for column, (term, value) in enumerate(zip(terms, centred, strict=True), first):
            sheet.put(row, column, guarded(f'IF({is_asked},{term},"")', value, ""), styles.WORKING)
            sheet.hidden.add(column)
    return sheet.near(row, first, first + len(terms) - 1)
