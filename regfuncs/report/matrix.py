"""The Data and Worked sheets for any other fit: the centred terms, their cross-product matrix, and the solve."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from regfuncs.report import styles
from regfuncs.report.blocks import Blocks
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, NOISE, Data, Derivation, Run, write_heading
from regfuncs.report.limits import LARGEST_INFLATION, lack_of_matrix
from regfuncs.report.live import Live, exp_of, guarded, text
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject
from regfuncs.report.terms import Terms


def write_matrix(sheet: Sheet, data_sheet: Sheet, subject: Subject) -> tuple[Derivation, Blocks]:
    data, title = Data(data_sheet, subject, Terms(subject)), "How the fit is found"
    blocks = Blocks(sheet, max(len(subject.fit.model.terms) + 2, 7))
    if subject.levels and subject.has_matrix:
        _write_levels(blocks, data.terms)
    data.write_inputs()
    data.write_made()
    dropping = " A row drops out if its level is not listed on Worked, or a term is undefined."
    note = subject.liveness() + dropping * (subject.is_live and data.last_column > data.last_input)
    write_heading(data_sheet, subject, "Data", note, max(data.last_column, 7))
    if not subject.has_matrix:
        write_heading(sheet, subject, title, f"The matrix is left out, since {lack_of_matrix(subject)}.", 7)
        return _values_only(data), blocks
    write_heading(sheet, subject, title, subject.liveness(), blocks.span)
    return Solve(blocks, data).derivation(), blocks


def _write_levels(blocks: Blocks, terms: Terms) -> None:
    levels = terms.subject.levels
    note = "A level's term is 1 in the rows that have that level, and 0 in the others."
    note += " The calendar counts from 1 at January or Monday." * terms.has_calendar
    blocks.start("The levels", note, [f"Level {at + 1}" for at in range(max(map(len, levels.values())))])
    for index in levels:
        terms.list_levels(blocks.sheet, blocks.row, index)
        blocks.row += 1


class Solve:
    """Writes the steps in order. Each keeps the cells that later ones refer to."""

    def __init__(self, blocks: Blocks, data: Data) -> None:
        self.blocks, self.data, self.fit, self.equations = blocks, data, data.subject.fit, data.subject.equations
        self.size, self.is_polynomial = len(self.fit.model.terms), self.fit.model.degree > 1
        self.names: list[str | Live] = [text(name) for name in data.x_names]
        if self.is_polynomial:
            self.names = [_power("t", power) for power in range(1, self.size + 1)]
        blocks.names = self.names
        # After the data come the weights, the centred terms, centred y, and a polynomial's powers.
        self.first_helper = data.last_column + 1
        self.weights = data.column(self.first_helper)
        self.spreads = np.sqrt(self.equations.matrix.diagonal()).tolist()
        self.first_rows: dict[str, int] = {}
        self.mixes: list[str] = []
        self.ss_total = data.subject.sums["Total"]

    def derivation(self) -> Derivation:
        data = self.data
        n = self._rows()
        self.means = self._means() if self.total_weight else []
        _write_centred(data, self.names, self.terms, self.means[-1] if self.means else None)
        y = data.column(data.y_column)
        y_squares = f"SUMPRODUCT({self.weights},{y},{y})"
        total = self._cross_products(y_squares)
        self._inverse()
        self._solve()
        coefficients, variances = self._raw_coefficients()
        if data.subject.has_way_back:
            self._way_back(coefficients)
        offsets = [f"+{b}^2*{self.total_weight}*{mean}^2" for b, mean in zip(self.solution, self.means, strict=False)]
        return Derivation(
            data,
            n,
            total,
            f"({y_squares}{''.join(offsets)})*{self.inflation}",
            coefficients,
            variances,
            self.terms,
            lambda _, row: self.combination(row, from_mean=True),
            lambda index: data.sheet.near(FIRST_ROW + index, self.first_helper + 1, self.first_helper + self.size),
            self.solution,
            self.means,
            self.centre,
            self.total_weight,
            self.mixes,
            self.inverse_rows,
            self.run_of,
        )

    def run_of(self, first: int, last: int) -> Run:
        ref, (solution, matrix, inverse) = self.blocks.sheet.ref, (self.first_rows[name] for name in ("b", "S", "S⁻¹"))
        return Run(
            ref(solution, 2 + first, solution, 2 + last),
            ref(matrix + first, 2 + first, matrix + last, 2 + last),
            ref(inverse + first, 2 + first, inverse + last, 2 + last),
        )

    def raw_terms(self, xs: Sequence[str]) -> list[str]:
        return [f"({xs[0]}-{self.centre})^{power}" for power in range(1, self.size + 1)] if self.centre else list(xs)

    def terms(self, xs: Sequence[str]) -> list[str]:
        raw = self.raw_terms(xs)
        return [f"{term}-{mean}" for term, mean in zip(raw, self.means, strict=False)] or raw

    def combination(self, row: str, from_mean: bool) -> tuple[str, str]:
        """A row of cells times the solution, and the variance of that over σ²."""
        value = f"SUMPRODUCT({row},{self.solution_row})+0*{self.solution[0]}"  # unsolved is an error, not 0
        variance = f"SUMPRODUCT(MMULT({row},{self.inverse}),{row})"
        if from_mean and self.means:
            return f"{value}+{self.means[-1]}", f"{variance}+1/{self.total_weight}"
        return value, variance

    def _rows(self) -> Live:
        blocks, equations = self.blocks, self.equations
        about_t = " t is x less a round centre, which keeps its powers apart." * self.is_polynomial
        blocks.start("The rows", f"A row counts if it is complete.{about_t}", ["Value"])
        n = blocks.count("Rows, n", Live(f"COUNT({self.weights})", self.fit.n))
        weight = Live(f"SUM({self.weights})", equations.weight)
        self.total_weight = blocks.line("Total weight, Σw", [weight])[0] if self.fit.model.has_intercept else None
        self.centre = blocks.line("Centre of x", [equations.centre])[0] if self.is_polynomial else None
        return n

    def _means(self) -> list[Live]:
        data, equations = self.data, self.equations
        note = "Σ w·value / Σw. Each column of the Data sheet is then measured from its mean."
        self.blocks.start("The means", note, [*self.names, text(data.y_name)])
        sources = [data.column(column) for column in data.x_columns]
        if self.centre:  # arithmetic on x's range would fail at a row of text, so its powers have cells of their own
            sources = _write_powers(data, self.first_helper + self.size + 2, self.raw_terms)
        pairs = zip([*sources, data.column(data.y_column)], [*equations.means.tolist(), equations.y_mean], strict=True)
        cells = [guarded(f"SUMPRODUCT({self.weights},{source})/{self.total_weight}", mean) for source, mean in pairs]
        scales = [spread / math.sqrt(equations.weight) for spread in self.spreads]
        return self.blocks.line("Mean", cells, [*scales, data.subject.y_spread])

    def _cross_products(self, y_squares: str) -> Live:
        """Returns y's own sum of squares."""
        blocks, size, y_name = self.blocks, self.size, text(self.data.y_name)
        about = "their means" if self.means else "0, since the fit has no intercept"
        note = f"S has Σ w·a·b for each pair of terms, about {about}. The last column, s, pairs each with y."
        blocks.start("The cross-products", note, [*self.names, y_name])
        self.first_rows["S"] = blocks.row
        columns = [self.data.column(self.first_helper + index) for index in range(1, size + 2)]
        table = np.column_stack([self.equations.matrix, self.equations.moments]).tolist()
        norms = np.array([*self.spreads, math.sqrt(self.ss_total)])
        sums = [
            [
                Live(f"SUMPRODUCT({self.weights},{own},{other})", value)
                for other, value in zip(columns, row, strict=True)
            ]
            for own, row in zip(columns, table, strict=False)
        ]
        cells = blocks.lines(self.names, sums, np.outer(norms[:-1], norms).tolist())
        self.diagonal = [row[i] for i, row in enumerate(cells)]
        self.matrix, self.moments = blocks.last_rows(size, size), blocks.last_rows(size, 1, size + 2)
        squares = f"SUMPRODUCT({self.weights},{columns[-1]},{columns[-1]})"
        content = Live(f"IF({squares}>{NOISE}*{y_squares},{squares},0)", self.ss_total)
        total = blocks.sheet.put(blocks.row, size + 2, content, styles.NUMBER.showing(styles.format_for(self.ss_total)))
        blocks.line(y_name, [])
        return total

    def _inverse(self) -> None:
        blocks, size, inverse = self.blocks, self.size, self.equations.inverse
        left_out = " Collinear terms are left out, and have zeros here." * (self.fit.status == "collinear")
        blocks.start("The inverse", f"S⁻¹. Times σ², it gives the coefficients' variances.{left_out}", self.names)
        self.first_rows["S⁻¹"] = blocks.row
        norms = np.sqrt(inverse.diagonal())
        entries = [
            [guarded(f"INDEX(MINVERSE({self.matrix}),{i},{j})", value) for j, value in enumerate(row, 1)]
            for i, row in enumerate(inverse.tolist(), 1)
        ]
        cells = blocks.lines(self.names, entries, np.outer(norms, norms).tolist())
        inflations = [f"ABS({row[i]}*{self.diagonal[i]})" for i, row in enumerate(cells)]
        self.inverse = blocks.last_rows(size, size)
        self.inverse_rows = [blocks.sheet.ref(blocks.row - size + i, 2, 0, size + 1) for i in range(size)]
        self.inverse_columns = [blocks.last_rows(size, 1, 2 + j) for j in range(size)]
        largest = guarded(f"MAX({','.join(inflations)})", self.equations.inflation)
        (self.inflation,) = blocks.line("Largest variance inflation", [largest])

    def _solve(self) -> None:
        self.blocks.start("The solve", "b = S⁻¹ s.", self.names)
        self.first_rows["b"] = self.blocks.row
        solvable = f"{self.inflation}<{100 * LARGEST_INFLATION:.0E}"  # an edit may make the terms collinear
        formulas = [f'IF({solvable},SUMPRODUCT({column},{self.moments}),"n/a")' for column in self.inverse_columns]
        scales = [math.sqrt(self.ss_total) / spread if spread else 0.0 for spread in self.spreads]
        cells = list(map(guarded, formulas, self.equations.solution.tolist()))
        self.solution = self.blocks.line("Coefficient, b", cells, scales)
        self.solution_row = self.blocks.last_rows(1, self.size)

    def _way_back(self, coefficients: list[Live]) -> None:
        note = "The fit is of y's log, so y is e^(fitted). As a term rises by 1, y is multiplied by e^b."
        self.blocks.start("The way back", note, [*["Intercept"] * bool(self.means), *self.names])
        self.blocks.line("Factor, e^b", [guarded(*exp_of(cell)) for cell in coefficients])

    def _raw_coefficients(self) -> tuple[list[Live], list[str]]:
        """Those of the terms as the user gave them, and their variances over σ²."""
        blocks, size = self.blocks, self.size
        coefficients, variances = self.solution, [f"INDEX({self.inverse},{j},{j})" for j in range(1, size + 1)]
        if not self.means:
            return coefficients, variances
        note = "Each is b times its row here, summed; the intercept adds the mean of y."
        blocks.start("Back to the powers of x" if self.centre else "The intercept", note, [*self.names, "Coefficient"])
        estimates, restated, their_variances = [self.fit.intercept, *self.fit.coefficients], [], []
        for i in range(size + 1 if self.centre else 1):
            factors = [
                f"{math.comb(j, i)}*(-{self.centre})^{j - i}" if self.centre and j > i else str(int(j == i))
                for j in range(1, size + 1)
            ]
            if not i:
                factors = [f"{own}-{mean}".removeprefix("0") for own, mean in zip(factors, self.means, strict=False)]
            self.mixes.append(blocks.sheet.ref(blocks.row, 2, 0, size + 1))
            value, variance = self.combination(self.mixes[-1], from_mean=not i)
            cells = [*map(guarded, factors, self.equations.to_raw[i].tolist()), guarded(value, estimates[i])]
            scales = [0.0] * size + [self.data.subject.y_spread * (not i)]
            restated.append(blocks.line(_power("x", i) if i else "Intercept", cells, scales)[-1])
            their_variances.append(variance)
        return (restated, their_variances) if self.centre else (restated + coefficients, their_variances + variances)


def _power(letter: str, power: int) -> str:
    return f"{letter}^{power}" if power > 1 else letter


def _values_only(data: Data) -> Derivation:
    """For a fit with no formulas at all, so that only the values matter."""
    fit = data.subject.fit
    coefficients = [guarded("", term["estimate"]) for term in fit.terms()]
    total = Live("", data.subject.sums["Total"])
    return Derivation(
        data,
        Live("", fit.n),
        total,
        "",
        coefficients,
        [""] * len(coefficients),
        lambda _: [],
        lambda *_: ("", ""),
        lambda _: "",
    )


def _fill(data: Data, column: int, title: str | Live, formulas: Sequence[str], values: list[float]) -> None:
    data.sheet.put(HEADER_ROW, column, title, styles.HEADER)
    contents = [
        Live(data.if_used(i, formula), value) for i, (formula, value) in enumerate(zip(formulas, values, strict=True))
    ]
    data.sheet.fill(FIRST_ROW, column, contents, styles.NUMBER.showing(styles.format_for(styles.magnitude(values))))


def _write_powers(data: Data, first_column: int, raw_terms: Callable[[Sequence[str]], list[str]]) -> list[str]:
    subject = data.subject
    formulas = zip(*[raw_terms(data.xs(i)) for i in range(subject.count)], strict=True)
    powers = subject.equations.terms(subject.xs).T.tolist()
    for index, (column, values) in enumerate(zip(formulas, powers, strict=True)):
        _fill(data, first_column + index, _power("t", index + 1), column, values)
    return [data.column(first_column + index) for index in range(len(powers))]


def _write_centred(
    data: Data, names: Sequence[str | Live], terms: Callable[[Sequence[str]], list[str]], y_mean: Live | None
) -> None:
    subject, first = data.subject, data.last_column + 1
    indices, suffix, equations = range(subject.count), ", centred" if y_mean else "", subject.equations
    if subject.weights is None:
        _fill(data, first, "w", ["1"] * subject.count, [1.0] * subject.count)
    else:
        _fill(data, first, "w", [data.weight(i) for i in indices], subject.weights.tolist())
    formulas = [
        *zip(*[terms(data.xs(i)) for i in indices], strict=True),
        [data.y(i) + (f"-{y_mean}" if y_mean else "") for i in indices],
    ]
    values = [*(equations.terms(subject.xs) - equations.means).T.tolist(), (subject.y - equations.y_mean).tolist()]
    for index, (name, column, numbers) in enumerate(zip([*names, data.y_name], formulas, values, strict=True), 1):
        _fill(data, first + index, text(name, suffix), column, numbers)
