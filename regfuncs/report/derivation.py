"""What the Worked sheet offers to the sheets that build on it, and the block of data that it starts from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from regfuncs.report import styles
from regfuncs.report.live import Live
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject

HEADER_ROW, FIRST_ROW = 4, 5  # of every table with a row for each point
NOISE = "1E-29"  # a sum of squares this small beside the raw one is only rounding


class Data(NamedTuple):
    """Columns B onwards of a sheet hold x1…xk, y and any weights. Rows are counted from 0."""

    sheet: Sheet
    subject: Subject
    x_names: list[Live]
    y_name: Live

    @property
    def y_column(self) -> int:
        return 2 + len(self.x_names)

    @property
    def last_column(self) -> int:
        return self.y_column + (self.subject.weights is not None)

    def column(self, column: int) -> str:
        return self.sheet.ref(FIRST_ROW, column, FIRST_ROW + self.subject.count - 1)

    def ends(self, predictor: int) -> tuple[Live, Live]:
        """A predictor's least and greatest value."""
        low, high = self.subject.ranges[predictor]
        if self.subject.is_sample:
            return Live(f"({low!r})", low), Live(f"({high!r})", high)
        return Live(f"MIN({self.column(2 + predictor)})", low), Live(f"MAX({self.column(2 + predictor)})", high)

    def xs(self, index: int) -> list[str]:
        return [self.sheet.near(FIRST_ROW + index, column) for column in range(2, self.y_column)]

    def y(self, index: int) -> str:
        return self.sheet.near(FIRST_ROW + index, self.y_column)

    def weight(self, index: int) -> str:
        return self.sheet.near(FIRST_ROW + index, self.y_column + 1)

    def if_used(self, index: int, formula: str) -> str:
        """A row in which a cell has been emptied drops out of the fit, as it would in the core."""
        complete = f"COUNT({self.sheet.near(FIRST_ROW + index, 2, self.last_column)})={self.last_column - 1}"
        condition = complete if self.subject.weights is None else f"AND({complete},{self.weight(index)}>0)"
        return f'IF({condition},{formula},"")'


class Derivation(NamedTuple):
    data: Data
    n: Live
    ss_total: Live
    raw_squares: str  # a formula for the size of what the residuals are differences of
    coefficients: list[Live]  # the intercept, if there is one, and then the terms'
    variances: list[str]  # formulas for their variances over σ²
    terms: Callable[[Sequence[str]], list[str]]  # from cells with x, the helper cells that `at` needs
    at: Callable[[Sequence[str], str], tuple[str, str]]  # from those, the fitted value and its variance over σ²
    row_terms: Callable[[int], str]  # a data row's helper cells


def write_data(sheet: Sheet, subject: Subject, copied: Data | None = None) -> Data:
    """The rows' numbers and values, as cells to edit or as copies of another sheet's."""
    fit = subject.fit
    names = [*fit.model.predictors, fit.response] + ["Weight"] * (subject.weights is not None)
    _, *headers = sheet.headers(HEADER_ROW, 1, ["Row", *names], first_left=True)
    sheet.repeat_header(HEADER_ROW)
    sheet.fill(FIRST_ROW, 1, subject.rows.numbers, styles.QUIET._replace(align="left").showing("0"))
    columns = [*subject.xs.T, subject.y] + ([] if subject.weights is None else [subject.weights])
    for column, (name, array) in enumerate(zip(names, columns, strict=True), 2):
        values = array.tolist()
        look = styles.INPUT if subject.is_live and not copied else styles.NUMBER
        look = look.showing(styles.input_format(values, name in fit.dates))
        if copied:
            cells = [copied.sheet.near(row, column) for row in range(FIRST_ROW, FIRST_ROW + len(values))]
            values = [Live(f'IF(ISNUMBER({cell}),{cell},"")', value) for cell, value in zip(cells, values, strict=True)]
        sheet.fill(FIRST_ROW, column, values, look)
    predictors = len(fit.model.predictors)
    return Data(sheet, subject, headers[:predictors], headers[predictors])


def write_heading(sheet: Sheet, subject: Subject, title: str, note: str, span: int) -> None:
    sheet.put(1, 1, title if subject.label is None else f"{title}: {subject.label}", styles.TITLE, span)
    sheet.put(2, 1, note, styles.NOTE, span)
    sheet.heights[3] = 6


def legend(subject: Subject) -> str:
    """What the letters stand for in a line's table."""
    x, y = subject.fit.model.predictors[0], subject.fit.response
    return "" if (x, y) == ("x", "y") else f"x is {x} and y is {y}."
