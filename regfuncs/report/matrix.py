"""The Data and Worked sheets for any other fit: the centred terms, their cross-product matrix, and the solve."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from regfuncs.report import styles
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, NOISE, Data, Derivation, write_data, write_heading
from regfuncs.report.live import Live, guarded, text
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import LARGEST_INFLATION, SHOWN_TERMS, Subject


class Blocks:
    """Writes titled tables down a sheet, with a column for each term."""

    def __init__(self, sheet: Sheet, span: int) -> None:
        self.sheet, self.span, self.row = sheet, span, 4

    def start(self, title: str, note: str, columns: Sequence[str | Live]) -> None:
        self.sheet.put(self.row, 1, title, styles.HEADING, self.span)
        self.sheet.put(self.row + 1, 1, note, styles.NOTE, self.span)
        self.sheet.headers(self.row + 2, 1, ["", *columns])
        self.row += 3

    def line(
        self, label: str | Live, contents: Sequence[Live | float], scales: Sequence[float] | None = None
    ) -> list[Live]:
        self.sheet.put(self.row, 1, label, styles.LABEL)
        cells = []
        for column, content in enumerate(contents):
            size = styles.magnitude(
                [content.value if isinstance(content, Live) else content, scales[column] / 1000 if scales else 0]
            )
            cells.append(self.sheet.put(self.row, 2 + column, content, styles.NUMBER.showing(styles.format_for(size))))
        self.row += 1
        return cells

    def last_rows(self, rows: int, columns: int, first_column: int = 2) -> str:
        return self.sheet.ref(self.row - rows, first_column, self.row - 1, first_column + columns - 1)

    def gap(self) -> None:
        self.row += 1


def write_matrix(sheet: Sheet, data_sheet: Sheet, subject: Subject) -> Derivation:
    fit, model = subject.fit, subject.fit.model
    data = write_data(data_sheet, subject)
    size = len(model.terms)
    write_heading(data_sheet, subject, "Data", subject.liveness(), max(data.last_column, 7))
    span = max(min(size, SHOWN_TERMS) + 2, 7)
    if size > SHOWN_TERMS:
        write_heading(
            sheet,
            subject,
            "How the fit is found",
            f"The matrix is left out, since there are more than {SHOWN_TERMS} terms.",
            7,
        )
        return _values_only(data)
    write_heading(sheet, subject, "How the fit is found", subject.liveness(), span)

    equations, blocks = subject.equations, Blocks(sheet, span)
    weight_column = data.last_column + 1  # then the centred terms, and centred y
    weights, *columns, y_column = (data.column(weight_column + index) for index in range(size + 2))
    names: list[str | Live] = [text(name) for name in data.x_names]
    if model.degree > 1:
        names = [f"t^{power}" if power > 1 else "t" for power in range(1, size + 1)]

    blocks.start(
        "1. The rows",
        "A row counts if all its cells hold numbers."
        + " t is x less a round centre, which keeps its powers apart." * (model.degree > 1),
        ["Value"],
    )
    n = sheet.put(blocks.row, 2, Live(f"COUNT({weights})", fit.n), styles.NUMBER.showing(styles.WHOLE))
    blocks.line("Rows, n", [])
    total_weight = (
        blocks.line("Total weight, Σw", [Live(f"SUM({weights})", equations.weight)])[0] if model.has_intercept else None
    )
    centre = blocks.line("Centre of x", [equations.centre])[0] if model.degree > 1 else None
    blocks.gap()

    def raw_terms(xs: Sequence[str]) -> list[str]:
        return [f"({xs[0]}-{centre})^{power}" for power in range(1, size + 1)] if centre else list(xs)

    spreads = np.sqrt(equations.matrix.diagonal()).tolist()
    means: list[Live] = []
    if total_weight:
        blocks.start(
            "2. The means",
            "Σ w·value / Σw. Each column of the Data sheet is then measured from its mean.",
            [*names, text(data.y_name)],
        )
        sources = [data.column(column) for column in range(2, data.y_column)]
        if centre:  # arithmetic on the range would fail at a row of text, so x's powers have cells of their own
            sources = _write_powers(data, weight_column + size + 2, raw_terms)
        values = [*equations.means.tolist(), equations.y_mean]
        formulas = [
            f"SUMPRODUCT({weights},{source})/{total_weight}" for source in [*sources, data.column(data.y_column)]
        ]
        scales = [spread / math.sqrt(equations.weight) for spread in spreads] + [subject.y_spread]
        means = blocks.line("Mean", [guarded(*pair) for pair in zip(formulas, values, strict=True)], scales)
        blocks.gap()

    def terms(xs: Sequence[str]) -> list[str]:
        return [f"{term}-{mean}" for term, mean in zip(raw_terms(xs), means, strict=False)] or raw_terms(xs)

    _write_centred(data, names, terms, means[-1] if means else None)
    about = "their means" if means else "0, since the fit has no intercept"
    number = 2 + bool(means)
    blocks.start(
        f"{number}. The cross-products",
        f"S has Σ w·a·b for each pair of terms, about {about}. The last column, s, pairs each with y.",
        [*names, text(data.y_name)],
    )
    ss_total = fit.anova()[2]["ss"]
    y_norm = math.sqrt(ss_total)
    diagonal = []
    for i, name in enumerate(names):
        values = [*equations.matrix[i].tolist(), float(equations.moments[i])]
        sums = [
            Live(f"SUMPRODUCT({weights},{columns[i]},{other})", value)
            for other, value in zip([*columns, y_column], values, strict=True)
        ]
        diagonal.append(blocks.line(name, sums, [spreads[i] * other for other in [*spreads, y_norm]])[i])
    matrix, moments = blocks.last_rows(size, size), blocks.last_rows(size, 1, size + 2)
    y_squares = f"SUMPRODUCT({weights},{data.column(data.y_column)},{data.column(data.y_column)})"
    total = f"SUMPRODUCT({weights},{y_column},{y_column})"
    total_cell = sheet.put(
        blocks.row,
        size + 2,
        Live(f"IF({total}>{NOISE}*{y_squares},{total},0)", ss_total),
        styles.NUMBER.showing(styles.format_for(ss_total)),
    )
    blocks.line(text(data.y_name), [])
    blocks.gap()

    left_out = " Collinear terms are left out, and have zeros here." * (fit.status == "collinear")
    blocks.start(f"{number + 1}. The inverse", f"S⁻¹. Times σ², it gives the coefficients' variances.{left_out}", names)
    inverse_spreads, inflations = np.sqrt(equations.inverse.diagonal()).tolist(), []
    for i, name in enumerate(names):
        cells = [
            guarded(f"INDEX(MINVERSE({matrix}),{i + 1},{j + 1})", value)
            for j, value in enumerate(equations.inverse[i].tolist())
        ]
        own = blocks.line(name, cells, [inverse_spreads[i] * other for other in inverse_spreads])[i]
        inflations.append(f"ABS({own}*{diagonal[i]})")
    inverse = blocks.last_rows(size, size)
    inverse_columns = [blocks.last_rows(size, 1, 2 + j) for j in range(size)]
    (inflation,) = blocks.line(
        "Largest variance inflation", [guarded(f"MAX({','.join(inflations)})", equations.inflation)]
    )
    blocks.gap()

    blocks.start(f"{number + 2}. The solve", "b = S⁻¹ s.", names)
    scales = [y_norm / spread if spread else 0.0 for spread in spreads]
    solvable = f"{inflation}<{100 * LARGEST_INFLATION:.0E}"  # an edit may make the terms collinear
    solved = [
        guarded(f'IF({solvable},SUMPRODUCT({column},{moments}),"n/a")', value)
        for column, value in zip(inverse_columns, equations.solution.tolist(), strict=True)
    ]
    solution_cells = blocks.line("Coefficient, b", solved, scales)
    solution = blocks.last_rows(1, size)
    blocks.gap()

    def variance(row: str, from_mean: bool) -> str:
        return f"SUMPRODUCT(MMULT({row},{inverse}),{row})" + (
            f"+1/{total_weight}" if from_mean and total_weight else ""
        )

    def combination(row: str, from_mean: bool) -> str:  # adding 0 · b makes an unsolved fit an error, not 0
        return f"SUMPRODUCT({row},{solution})+0*{solution_cells[0]}" + (f"+{means[-1]}" if from_mean and means else "")

    coefficients, variances = solution_cells, [f"INDEX({inverse},{j + 1},{j + 1})" for j in range(size)]
    if means:
        note = "Each is b times its row here, summed; the intercept adds the mean of y."
        blocks.start(
            f"{number + 3}. {'Back to the powers of x' if centre else 'The intercept'}", note, [*names, "Coefficient"]
        )
        estimates, restated = [fit.intercept, *fit.coefficients], []
        for i, label in enumerate(
            ["Intercept", *(f"x^{power}" if power > 1 else "x" for power in range(1, size + 1) if centre)]
        ):
            factors = [
                f"{math.comb(j, i)}*(-{centre})^{j - i}" if centre and j > i else str(int(j == i))
                for j in range(1, size + 1)
            ]
            if not i:
                factors = [f"{factor}-{mean}".removeprefix("0") for factor, mean in zip(factors, means, strict=False)]
            row = sheet.ref(blocks.row, 2, 0, size + 1)
            cells = [guarded(*pair) for pair in zip(factors, equations.to_raw[i].tolist(), strict=True)]
            cell = blocks.line(
                label,
                [*cells, guarded(combination(row, not i), estimates[i])],
                [0.0] * size + [subject.y_spread * (not i)],
            )[-1]
            restated.append((cell, variance(row, not i)))
        coefficients = [cell for cell, _ in restated] + ([] if centre else coefficients)
        variances = [formula for _, formula in restated] + ([] if centre else variances)

    offsets = "".join(f"+{b}^2*{total_weight}*{mean}^2" for b, mean in zip(solution_cells, means, strict=False))
    return Derivation(
        data,
        n,
        total_cell,
        f"({y_squares}{offsets})*{inflation}",
        coefficients,
        variances,
        terms,
        lambda _, row: (combination(row, True), variance(row, True)),
        lambda index: data_sheet.near(FIRST_ROW + index, weight_column + 1, weight_column + size),
    )


def _values_only(data: Data) -> Derivation:
    """For a fit with no formulas at all, so that only the values matter."""
    fit = data.subject.fit
    coefficients = [guarded("", term["estimate"]) for term in fit.terms()]
    total = Live("", fit.anova()[2]["ss"])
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
        _fill(data, first_column + index, f"t^{index + 1}" if index else "t", column, values)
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
