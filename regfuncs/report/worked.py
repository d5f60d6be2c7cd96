"""The Worked sheet for a straight line: the textbook's table, and then each step."""

from collections.abc import Sequence

from regfuncs.core.curves import EXPONENTIAL
from regfuncs.core.equation import FEWEST_DIGITS, digits_needed
from regfuncs.core.worked import Worked
from regfuncs.report import styles
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, NOISE, Data, Derivation, legend, write_heading
from regfuncs.report.equation import equation
from regfuncs.report.live import Live, exp_of, factor, guarded, if_defined, number, text, written
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject
from regfuncs.report.terms import Terms
from regfuncs.tables import WORKED_TITLES

DERIVED = "dx", "dy", "dx2", "dy2", "dxdy", "x2", "y2", "xy"
SPAN = 11
SHORTCUT_LOSS = 1e7  # beyond this ratio of Σx² to SS_X, the shortcut's subtraction leaves under eight digits
LOST = "Left out: the two terms agree in so many digits that a spreadsheet would lose their difference."


def columns_of(data: Data) -> dict[str, int]:
    derived = {name: column for column, name in enumerate(DERIVED, data.last_column + 1)}
    return {"x": data.x_columns[0], "y": data.y_column} | derived


class Steps:
    """Writes one step to a row: its name, its formula in symbols, the numbers put in, and its result."""

    def __init__(self, sheet: Sheet, row: int) -> None:
        self.sheet, self.row, self.sections = sheet, row + 1, 0
        self._line(["Step", "Formula", "With the numbers", "Result"], [styles.LEFT_HEADER] * 3 + [styles.HEADER])

    def section(self, title: str) -> None:
        self.sections += 1
        self.sheet.put(self.row, 1, f"{self.sections}. {title}", styles.HEADING, SPAN)
        self.sheet.heights[self.row] = 24
        self.row += 1

    def add(
        self, name: str, symbols: str, numbers: str | Live, result: Live | str, number_format: str = "General"
    ) -> Live:
        if isinstance(numbers, Live) and isinstance(result, Live):
            numbers = if_defined(Live(self.sheet.ref(self.row, SPAN), result.value), numbers, "undefined")
        return self._line([name, symbols, numbers, result], [styles.PROSE] * 3 + [styles.RESULT.showing(number_format)])

    def _line(self, contents: Sequence[str | Live], looks: Sequence[styles.Look]) -> Live:
        for column, span, content, look in zip((1, 4, 7, SPAN), (3, 3, 4, 1), contents, looks, strict=True):
            cell = self.sheet.put(self.row, column, content, look, span)
        self.row += 1
        return cell


def write_worked(sheet: Sheet, subject: Subject, copied: Data | None = None) -> tuple[Derivation, Steps]:
    total_row = FIRST_ROW + subject.count
    data = Data(sheet, subject, Terms(subject))
    data.write_inputs(copied)
    data.write_made()
    note = f"{legend(subject)} {subject.liveness()} The steps start at row {total_row + 2}.".strip()
    write_heading(sheet, subject, "Answers" if copied else "How the line is found", note, SPAN)
    worked = subject.worked
    totals = _write_totals(data, worked)
    steps = Steps(sheet, total_row + 1)
    derivation, x_mean, y_mean = _write_steps(steps, data, worked, totals)
    _write_rows(data, worked, x_mean, y_mean)
    if subject.has_way_back:
        _write_way_back(steps, derivation)
    return derivation, steps


def _write_way_back(steps: Steps, derivation: Derivation) -> None:
    subject, (intercept, slope) = derivation.data.subject, derivation.coefficients
    steps.section("The way back from the logs")
    rows = [("The curve's factor", "a = e^intercept", intercept)]
    rows += [("Growth as x rises by 1", "e^slope", slope)] * (subject.original.curve == EXPONENTIAL)
    for (name, symbols, cell), scale in zip(rows, subject.term_scales, strict=False):
        result = guarded(*exp_of(cell))
        form = styles.format_for(
            styles.magnitude([result.value]), min(styles.magnitude([cell.value]), 1) * (cell is slope)
        )
        steps.add(name, symbols, text("e^", factor(cell, 6, scale)), result, form)
    steps.add("The curve, in the data's units", "a · e^(slope · x)", equation(derivation), "")


def _write_totals(data: Data, worked: Worked) -> dict[str, Live]:
    sheet, row = data.sheet, FIRST_ROW + data.subject.count
    sheet.put(row, 1, "Σ, all rows" if data.subject.is_sample else "Σ", styles.TOTAL._replace(align="left"))
    totals, columns = {}, columns_of(data)
    for column in range(2, data.last_column + 1):
        sheet.put(row, column, None, styles.TOTAL)
    for name, column in columns.items():
        formula, size = f"SUM({data.column(column)})", styles.magnitude(worked.columns[name].tolist())
        if name in ("x", "y"):
            other = data.column(columns["y" if name == "x" else "x"])
            formula = f"SUMPRODUCT(--ISNUMBER({other}),{data.column(column)})"  # of complete pairs
        elif name in ("dx", "dy"):
            reach = styles.magnitude(worked.columns[name[1]].tolist()) * data.subject.count
            formula = f"ROUND({formula},{styles.decimals_for(reach, 13)})"  # 0, and not 4.4E-16
        total = worked.totals[name]
        look = styles.TOTAL.showing(styles.format_for(size if size < 1e9 or not total else max(size, abs(total))))
        totals[name] = sheet.put(row, column, Live(formula, total), look)
    return totals


def _write_rows(data: Data, worked: Worked, x_mean: Live, y_mean: Live) -> None:
    sheet, columns = data.sheet, columns_of(data)
    patterns = {"dx": f"{{x}}-{x_mean}", "dy": f"{{y}}-{y_mean}", "dx2": "{dx}^2", "dy2": "{dy}^2", "dxdy": "{dx}*{dy}"}
    patterns |= {"x2": "{x}^2", "y2": "{y}^2", "xy": "{x}*{y}"}
    sheet.headers(HEADER_ROW, columns["dx"], [WORKED_TITLES[name] for name in patterns])
    sheet.widen(columns["dxdy"], 15)
    cells = [
        {name: sheet.near(FIRST_ROW + i, columns[name]) for name in ("x", "y", "dx", "dy")}
        for i in range(data.subject.count)
    ]
    for name, pattern in patterns.items():
        pattern, values = pattern.replace(sheet.prefix, ""), worked.columns[name].tolist()
        contents = [Live(data.if_used(i, pattern.format(**cells[i])), value) for i, value in enumerate(values)]
        sheet.fill(
            FIRST_ROW, columns[name], contents, styles.NUMBER.showing(styles.format_for(styles.magnitude(values)))
        )


def _write_steps(steps: Steps, data: Data, worked: Worked, totals: dict[str, Live]) -> tuple[Derivation, Live, Live]:
    subject, known = data.subject, worked.steps
    low, high = subject.x_ranges[0]
    x_spread, y_spread = high - low or 1.0, subject.y_spread
    digits = (digits_needed(subject.fit.model) or 15) if known["slope"] is not None else FEWEST_DIGITS

    def step(
        name: str, symbols: str, numbers: str | Live, formula: str, key: str, scale: float, finest: float = 0
    ) -> Live:
        result = guarded(formula, known[key])
        return steps.add(
            name,
            symbols,
            numbers,
            result,
            styles.format_for(max(styles.magnitude([result.value]), scale / 1000), finest),
        )

    steps.section("The means")
    xs, ys = data.column(data.x_columns[0]), data.column(data.y_column)
    pairs = Live(f"SUMPRODUCT(ISNUMBER({xs})*ISNUMBER({ys}))", known["n"])
    n = steps.add("Number of points", "n", "", pairs, styles.WHOLE)
    x_mean, y_mean = (
        step(
            f"Mean of {v}",
            f"{bar} = Σ{v} / n",
            text(written(totals[v], 12, scale), " / ", n),
            f"{totals[v]}/{n}",
            f"{v}_mean",
            scale,
            scale / 10,
        )
        for v, bar, scale in (("x", "x̄", x_spread), ("y", "ȳ", y_spread))
    )

    steps.section("The sums of squares, from the deviations")
    product_scale = (number(totals["dx2"]) ** 0.5 * number(totals["dy2"]) ** 0.5) or 1.0
    ss_x, ss_y = (
        step(
            f"Spread of {v}",
            f"SS_{v.upper()} = Σ{WORKED_TITLES[f'd{v}2']}",
            "the column's total",
            f"IF({totals[f'd{v}2']}>{NOISE}*{totals[v + '2']},{totals[f'd{v}2']},0)",
            f"ss_{v}",
            0,
        )
        for v in "xy"
    )
    ss_xy = step(
        "How they vary together",
        "SS_XY = Σ(x − x̄)(y − ȳ)",
        "the column's total",
        f"IF(MIN({ss_x},{ss_y})>0,{totals['dxdy']},0)",
        "ss_xy",
        product_scale,
    )

    steps.section("The same sums, by the shortcut")
    for a, b, exact, scale in (
        ("x", "x", ss_x, number(ss_x)),
        ("y", "y", ss_y, number(ss_y)),
        ("x", "y", ss_xy, product_scale),
    ):
        _shortcut(
            steps, a, b, totals, n, exact, scale, f"SQRT({ss_x if a == 'x' else ss_y}*{ss_x if b == 'x' else ss_y})"
        )

    steps.section("The line")
    shown_xy, slope_scale = written(ss_xy, digits, product_scale), y_spread / x_spread
    slope = step(
        "Slope",
        "slope = SS_XY / SS_X",
        text(shown_xy, " / ", written(ss_x, digits)),
        f"{ss_xy}/{ss_x}",
        "slope",
        slope_scale,
    )
    numbers = text(
        written(y_mean, digits, y_spread),
        " − ",
        factor(slope, digits, slope_scale),
        " × ",
        factor(x_mean, digits, x_spread),
    )
    intercept = step(
        "Intercept",
        "intercept = ȳ − slope · x̄",
        numbers,
        f"{y_mean}-{slope}*{x_mean}",
        "intercept",
        y_spread,
        y_spread / 10,
    )

    steps.section("How well it fits")
    numbers = text(shown_xy, " / √(", written(ss_x), " × ", written(ss_y), ")")
    r = steps.add(
        "Correlation",
        "r = SS_XY / √(SS_X · SS_Y)",
        numbers,
        guarded(f"{ss_xy}/SQRT({ss_x}*{ss_y})", known["r"]),
        styles.PROPORTION,
    )
    steps.add(
        "Share of variation explained",
        "r² = r · r",
        text(factor(r, 6, 1), "²"),
        guarded(f"{r}^2", known["r2"]),
        styles.PROPORTION,
    )

    steps.section("The slope again, from r")
    s_x, s_y = (
        step(
            f"Standard deviation of {v}",
            f"S_{v.upper()} = √(SS_{v.upper()} / (n − 1))",
            text("√(", written(ss), " / ", Live(f"({n}-1)", n.value - 1), ")"),
            f"SQRT({ss}/({n}-1))",
            f"s_{v}",
            0,
        )
        for v, ss in (("x", ss_x), ("y", ss_y))
    )
    again = guarded(f"{r}*{s_y}/{s_x}", None if known["r"] is None else known["slope"])
    numbers = text(written(r, 6, 1), " × ", written(s_y), " / ", written(s_x))
    steps.add(
        "Slope",
        "slope = r · S_Y / S_X",
        numbers,
        again,
        styles.format_for(max(styles.magnitude([slope.value]), slope_scale / 1000)),
    )

    def at(xs: Sequence[str], _: str) -> tuple[str, str]:
        return f"{y_mean}+{slope}*({xs[0]}-{x_mean})", f"1/{n}+({xs[0]}-{x_mean})^2/{ss_x}"

    variances = [f"1/{n}+{x_mean}^2/{ss_x}", f"1/{ss_x}"]
    raw_squares = f"({totals['y2']}+{slope}^2*{totals['x2']})"
    derivation = Derivation(data, n, ss_y, raw_squares, [intercept, slope], variances, lambda _: [], at, lambda _: "")
    return derivation._replace(slopes=[slope], means=[x_mean, y_mean]), x_mean, y_mean


def _shortcut(
    steps: Steps, a: str, b: str, totals: dict[str, Live], n: Live, exact: Live, scale: float, live_scale: str
) -> None:
    raw = totals[f"{a}2" if a == b else "xy"]
    symbols = f"SS_{a.upper()} = Σ{a}² − (Σ{a})² / n" if a == b else "SS_XY = Σxy − Σx · Σy / n"
    name = f"Spread of {a}" if a == b else "How they vary together"
    size = (number(totals[f"{a}2"]) ** 0.5) * (number(totals[f"{b}2"]) ** 0.5)
    if not size <= SHORTCUT_LOSS * scale or not all(number(totals[f"d{v}2"]) for v in (a, b)):
        steps.add(name, symbols, LOST if number(exact) else "Not needed: the deviations give 0.", "")
        return
    first, second = (factor(totals[v], 12, number(totals[f"{v}2"]) ** 0.5) for v in (a, b))
    product = text(first, "²") if a == b else text(first, " × ", second)
    numbers = text(written(raw, 12, size), " − ", product, " / ", n)
    formula = f"{raw}-{totals[a]}*{totals[b]}/{n}"
    result = guarded(
        f'IF(ABS({formula}-{exact})<=1E-7*{live_scale},{formula},"n/a")', exact.value
    )  # should an edit add an offset
    steps.add(name, symbols, numbers, result, styles.format_for(max(abs(exact.value), scale / 1000)))
