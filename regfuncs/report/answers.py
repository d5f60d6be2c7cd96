"""What the Predict, Forecast and Inverse sheets share: shaded cells for a question, and its answer beside them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.report import styles
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Derivation
from regfuncs.report.live import Live, guarded, is_number
from regfuncs.report.sheet import Sheet

SPARE_ROWS = 6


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
    estimate: Column
    band: Band | None  # the widest interval that the rows have
    notes: Column | None


def has_numbers(column: Column) -> bool:
    return any(is_number(cell.value) for cell in column.cells)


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
