"""What the Worked sheet offers to the sheets that build on it, and the block of data that it starts from."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from regfuncs.core.design import Expression
from regfuncs.report import styles
from regfuncs.report.live import Live
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject
from regfuncs.report.terms import Terms, formula_of

HEADER_ROW, FIRST_ROW = 4, 5  # of every table with a row for each point
NOISE = "1E-29"  # a sum of squares this small beside the raw one is only rounding


class Data:
    """Columns B onwards of a sheet: the inputs, any weights, and then whatever terms and left side are made from the
    inputs. Rows are counted from 0."""

    def __init__(self, sheet: Sheet, subject: Subject, terms: Terms) -> None:
        self.sheet, self.subject, self.terms = sheet, subject, terms
        self.input_columns = {name: column for column, name in enumerate(subject.inputs, 2)}
        self.last_input = self.last_column = self.weight_column = (
            len(subject.inputs) + 1 + (subject.weights is not None)
        )
        self.titles = {column: name for name, column in self.input_columns.items()}
        self.x_columns = [self._column_for(term.name, term.value, bool(term.levels)) for term in terms.terms]
        self.y_column = self._column_for(subject.fit.response, subject.design.response.expression)
        self.titles |= {self.weight_column: "Weight"} if subject.weights is not None else {}
        self.titles |= {self.y_column: subject.fit.response} if subject.is_plain else {}

    def _column_for(self, title: str, value: Expression, has_levels: bool = False) -> int:
        if value[0] == "input" and not has_levels:
            return self.input_columns[value[1]]
        self.last_column += 1
        self.titles[self.last_column] = title
        return self.last_column

    def name(self, column: int) -> Live:
        return Live(self.sheet.ref(HEADER_ROW, column), self.titles[column])

    def input_name(self, name: str) -> Live:
        return self.name(self.input_columns[name])

    @property
    def x_names(self) -> list[Live]:
        return list(map(self.name, self.x_columns))

    @property
    def y_name(self) -> Live:
        return self.name(self.y_column)

    @property
    def own_y_column(self) -> int:
        return self.input_columns[self.subject.design.observed[0]] if self.subject.has_way_back else self.y_column

    @property
    def own_y_name(self) -> Live:
        return self.name(self.own_y_column)

    def way_back(self, formula: str) -> str:
        """From the scale of the fit to that of its predictions."""
        return f"EXP({formula})" if self.subject.has_way_back else formula

    def column(self, column: int) -> str:
        return self.sheet.ref(FIRST_ROW, column, FIRST_ROW + self.subject.count - 1)

    def ends(self, name: str) -> tuple[Live, Live]:
        """A predictor's least and greatest value."""
        (low, high), cells = self.subject.ranges[name], self.column(self.input_columns[name])
        if self.subject.is_sample:
            return Live(f"({low!r})", low), Live(f"({high!r})", high)
        return Live(f"MIN({cells})", low), Live(f"MAX({cells})", high)

    def inputs(self, index: int) -> dict[str, str]:
        return {name: self.sheet.near(FIRST_ROW + index, column) for name, column in self.input_columns.items()}

    def xs(self, index: int) -> list[str]:
        return [self.sheet.near(FIRST_ROW + index, column) for column in self.x_columns]

    def y(self, index: int) -> str:
        return self.sheet.near(FIRST_ROW + index, self.y_column)

    def weight(self, index: int) -> str:
        return self.sheet.near(FIRST_ROW + index, self.weight_column)

    def if_complete(self, index: int, formula: str) -> str:
        """A row in which a cell has been emptied drops out of the fit, as it would in the core."""
        if self.subject.is_plain:
            test = f"COUNT({self.sheet.near(FIRST_ROW + index, 2, self.last_input)})={self.last_input - 1}"
        else:
            test = self.terms.are_defined(self.inputs(index))
        test = test if self.subject.weights is None else f"AND({test},N({self.weight(index)})>0)"
        return f'IF({test},{formula},"")'

    def if_used(self, index: int, formula: str) -> str:
        """The same, but leaving the test to the first column that is made, if there is one."""
        if self.last_column == self.last_input:
            return self.if_complete(index, formula)
        return f'IF(ISNUMBER({self.sheet.near(FIRST_ROW + index, self.last_input + 1)}),{formula},"")'

    def write_inputs(self, copied: "Data | None" = None) -> None:
        """The rows' numbers and values, as cells to edit or as copies of another sheet's."""
        sheet, subject = self.sheet, self.subject
        sheet.headers(
            HEADER_ROW, 1, ["Row", *[self.titles[at] for at in range(2, self.last_input + 1)]], first_left=True
        )
        sheet.repeat_header(HEADER_ROW)
        sheet.fill(FIRST_ROW, 1, subject.rows.numbers, styles.QUIET._replace(align="left").showing("0"))
        look = styles.INPUT if subject.is_live and not copied else styles.NUMBER
        for name, column in self.input_columns.items():
            values = subject.inputs[name].tolist()
            self._fill_input(column, values, look.showing(input_format(subject, name, values)), copied)
            self.terms.offer_levels(sheet, name, self.column(column))
        if subject.weights is not None:
            values = subject.weights.tolist()
            self._fill_input(self.weight_column, values, look.showing(styles.input_format(values, False)), copied)

    def _fill_input(self, column: int, values: list[Any], look: styles.Look, copied: "Data | None") -> None:
        if copied:
            cells = [copied.sheet.near(row, column) for row in range(FIRST_ROW, FIRST_ROW + len(values))]
            values = [Live(f'IF(ISNUMBER({cell}),{cell},"")', value) for cell, value in zip(cells, values, strict=True)]
        self.sheet.fill(FIRST_ROW, column, values, look)

    def write_made(self) -> None:
        """The terms and the left side that are not inputs as they stand."""
        if self.last_column == self.last_input:
            return
        subject, response = self.subject, self.subject.design.response.expression
        rows = [
            [*self.terms.formulas(cells), formula_of(response, cells)]
            for cells in map(self.inputs, range(subject.count))
        ]
        values = [*(subject.xs.T if self.x_columns else ()), subject.y]
        for column, formulas, own in zip(
            [*self.x_columns, self.y_column], zip(*rows, strict=True), values, strict=True
        ):
            if column > self.last_input:
                guard = self.if_complete if column == self.last_input + 1 else self.if_used
                numbers = own.tolist()
                contents = list(map(Live, itertools.starmap(guard, enumerate(formulas)), numbers))
                self.sheet.put(HEADER_ROW, column, self.titles[column], styles.HEADER)
                self.sheet.fill(FIRST_ROW, column, contents, styles.NUMBER.showing(styles.input_format(numbers, False)))


class Run(NamedTuple):
    """The parts of b, S and S⁻¹ for some neighbouring terms."""

    slopes: str
    matrix: str
    inverse: str


class Derivation(NamedTuple):
    data: Data
    n: Live
    ss_total: Live
    raw_squares: str  # a formula for the size of what the residuals are differences of
    coefficients: list[Live]  # the intercept, if there is one, and then the terms'
    variances: list[str]  # formulas for their variances over σ²
    terms: Callable[[Sequence[str]], list[str]]  # from formulas for a row of `xs`, the helper cells that `at` needs
    at: Callable[[Sequence[str], str], tuple[str, str]]  # from those, the fitted value and its variance over σ²
    row_terms: Callable[[int], str]  # a data row's helper cells
    slopes: Sequence[Live] = ()  # the centred terms' coefficients
    means: Sequence[Live] = ()  # the terms' and then y's, if there is an intercept
    centre: Live | None = None  # from which a polynomial's x is measured
    # The rest are for a fit with a matrix.
    total_weight: Live | None = None
    mixes: Sequence[str] = ()  # for the first coefficients, which are not slopes themselves, the slopes' shares
    inverse_rows: Sequence[str] = ()
    run_of: Callable[[int, int], Run] = lambda first, last: Run("", "", "")


def input_format(subject: Subject, name: str, values: Sequence[Any]) -> str:
    return styles.TEXT if subject.is_text(name) else styles.input_format(values, subject.is_date(name))


def write_heading(sheet: Sheet, subject: Subject, title: str, note: str, span: int) -> None:
    sheet.put(1, 1, title if subject.label is None else f"{title}: {subject.label}", styles.TITLE, span)
    sheet.put(2, 1, note, styles.NOTE, span)
    sheet.heights[3] = 6


def legend(subject: Subject) -> str:
    """What the letters stand for in a line's table."""
    names = {"x": subject.fit.model.terms[0], "y": subject.fit.response}
    meanings = [f"{letter} is {name}" for letter, name in names.items() if letter != name]
    return " and ".join(meanings) + "." * bool(meanings)
