"""The Residuals sheet: a row for each point, what follows from their total, and the diagnostic charts."""

from typing import NamedTuple

from regfuncs.core.diagnostics import HIGH_LEVERAGE, LARGE_COOKS_D, LARGE_RESIDUAL
from regfuncs.report import styles
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, NOISE, Derivation, write_heading
from regfuncs.report.live import Live, guarded, number, text, when
from regfuncs.report.sheet import Sheet
from regfuncs.tables import INFLUENCE_TITLES, WORKED_TITLES

COLUMNS = {"fitted": 3, "residual": 4, "residual2": 5, "std_residual": 6, "leverage": 7, "cooks_d": 8}
SPAN = 9
WAY_BACK = {"observed": 10, "curve": 11, "gap": 12}
_NOTE = (
    f"A residual is y less its fitted value. A row is marked if its Cook's distance is over {LARGE_COOKS_D}, its"
    f" standardised residual is beyond ±{LARGE_RESIDUAL}, or its leverage is over {HIGH_LEVERAGE} times the average."
)
_NO_LEVERAGE = (
    "A residual is y less its fitted value. With absorbed effects there is no leverage, and no row is marked."
)


class Errors(NamedTuple):
    ss: Live
    df: Live
    sigma: Live
    next_row: int


def write_residuals(sheet: Sheet, derivation: Derivation) -> Errors:
    data, subject = derivation.data, derivation.data.subject
    note = _NO_LEVERAGE if subject.fit.model.has_absorbed else _NOTE
    write_heading(sheet, subject, "Residuals", note + f" {subject.liveness()}" * (not subject.is_live), SPAN)
    titles = WORKED_TITLES | INFLUENCE_TITLES | ({} if subject.weights is None else {"residual2": "Weight × residual²"})
    sheet.headers(HEADER_ROW, 1, ["Row", text(data.y_name), *[titles[name] for name in COLUMNS]], first_left=True)
    sheet.repeat_header(HEADER_ROW)
    sheet.put(HEADER_ROW, SPAN, "Unusual", styles.MARK_HEADER)
    sheet.widen(SPAN, 17)
    sheet.fill(FIRST_ROW, 1, subject.rows.numbers, styles.QUIET._replace(align="left").showing("0"))
    ys = subject.y.tolist()
    look = styles.NUMBER.showing(styles.input_format(ys, subject.is_date(subject.fit.response)))
    sheet.fill(FIRST_ROW, 2, [Live(data.if_used(i, data.y(i)), y) for i, y in enumerate(ys)], look)
    errors = _write_totals(sheet, derivation)
    _write_rows(sheet, derivation, errors)
    if subject.has_way_back:
        _write_way_back(sheet, derivation)
    if subject.fit.model.has_absorbed:
        sheet.hidden |= set(range(COLUMNS["std_residual"], SPAN + 1))
    return errors


def _write_way_back(sheet: Sheet, derivation: Derivation) -> None:
    data, subject = derivation.data, derivation.data.subject
    sheet.headers(HEADER_ROW, WAY_BACK["observed"], [text(data.own_y_name), "Curve, e^fitted", "Difference"])
    ys, rows = subject.own_y.tolist(), range(FIRST_ROW, FIRST_ROW + subject.count)
    copies = [Live(data.if_used(i, data.sheet.near(FIRST_ROW + i, data.own_y_column)), y) for i, y in enumerate(ys)]
    sheet.fill(FIRST_ROW, WAY_BACK["observed"], copies, styles.NUMBER.showing(styles.input_format(ys, False)))
    formulas = {
        "curve": [data.way_back(sheet.near(row, COLUMNS["fitted"])) for row in rows],
        "gap": [f"{sheet.near(row, WAY_BACK['observed'])}-{sheet.near(row, WAY_BACK['curve'])}" for row in rows],
    }
    look = styles.NUMBER.showing(styles.column_format(max(ys), min(ys)))
    for name, own in formulas.items():
        pairs = zip(own, subject.influence[name], strict=True)
        sheet.fill(FIRST_ROW, WAY_BACK[name], [guarded(formula, value, "") for formula, value in pairs], look)


def _column(sheet: Sheet, derivation: Derivation, name: str, skip_first: int = 0, skip_last: int = 0) -> str:
    return sheet.ref(FIRST_ROW + skip_first, COLUMNS[name], FIRST_ROW + derivation.data.subject.count - 1 - skip_last)


def _residual_size(derivation: Derivation) -> float:
    subject = derivation.data.subject
    return styles.magnitude(subject.influence["residual"]) if subject.fit.sigma else subject.y_spread


def _write_totals(sheet: Sheet, derivation: Derivation) -> Errors:
    data, subject = derivation.data, derivation.data.subject
    fit, row, size = subject.fit, FIRST_ROW + subject.count, _residual_size(derivation)
    for column in range(1, SPAN + 1):
        sheet.put(
            row,
            column,
            ("Σ, all rows" if subject.is_sample else "Σ") if column == 1 else None,
            styles.TOTAL._replace(align="left"),
        )
    solved = f"+0*{derivation.coefficients[-1]}"  # makes the totals undefined with the fit
    if fit.model.has_intercept and subject.weights is None:  # only then is the sum 0
        decimals = styles.decimals_for(max(styles.magnitude(subject.y.tolist()), size * 1e6) * subject.count, 11)
        rounded = f"ROUND(SUM({_column(sheet, derivation, 'residual')}),{decimals})"  # 0, and not 4.4E-16
        total = guarded(rounded + solved, None if fit.df is None else 0)
        sheet.put(row, COLUMNS["residual"], total, styles.TOTAL.showing(styles.format_for(size)))
    squares = f"SUM({_column(sheet, derivation, 'residual2')})"
    formula = f"IF({squares}>{NOISE}*{derivation.raw_squares},{squares},0){solved}"
    ss = sheet.put(
        row,
        COLUMNS["residual2"],
        guarded(formula, subject.sums["Residual"]),
        styles.TOTAL.showing(_squares_format(derivation)),
    )

    def below(offset: int, label: str, content: Live, number_format: str) -> Live:
        sheet.put(row + offset, 1, label, styles.LABEL, 4)
        return sheet.put(row + offset, 5, content, styles.RESULT.showing(number_format))

    df = below(
        2, "Degrees of freedom", guarded(f"{derivation.n}-{len(derivation.coefficients)}{solved}", fit.df), styles.WHOLE
    )
    sigma = below(
        3,
        "Standard error, σ = √(Σ residual² / df)",
        guarded(f"SQRT({ss}/{df})", fit.sigma),
        styles.format_for(fit.sigma or size),
    )
    later, earlier = (_column(sheet, derivation, "residual", *skips) for skips in ((1, 0), (0, 1)))
    if subject.weights is not None:
        later, earlier = (
            f"{cells}*SQRT({data.sheet.ref(FIRST_ROW + skip, data.weight_column, row - 2 + skip)})"
            for cells, skip in ((later, 1), (earlier, 0))
        )
    watson = guarded(f"SUMPRODUCT(({later}-{earlier})^2)/{ss}", subject.durbin_watson if fit.sigma else None)
    below(4, "Durbin-Watson (near 2 if rows are independent)", watson, styles.PROPORTION)
    return Errors(ss, df, sigma, row + 6)


def _squares_format(derivation: Derivation) -> str:
    weights = derivation.data.subject.weights
    return styles.format_for(_residual_size(derivation) ** 2 * (1.0 if weights is None else float(weights.mean())))


def _write_rows(sheet: Sheet, derivation: Derivation, errors: Errors) -> None:
    data, subject = derivation.data, derivation.data.subject
    found, rank = subject.influence, len(derivation.coefficients)
    weights = [1.0] * subject.count if subject.weights is None else subject.weights.tolist()
    values = found | {"residual2": [w * e * e for w, e in zip(weights, found["residual"], strict=True)]}
    average_leverage = ((subject.fit.n or 0) - (subject.fit.df or 0)) / (subject.fit.n or 1)
    columns: dict[str, list[Live]] = {name: [] for name in COLUMNS}
    marks = []
    for i in range(subject.count):
        y, fitted, e, standardised, h, cooks = (sheet.near(FIRST_ROW + i, column) for column in (2, 3, 4, 6, 7, 8))
        value, variance = derivation.at(data.xs(i), derivation.row_terms(i))
        w = "" if subject.weights is None else f"{data.weight(i)}*"
        formulas = {
            "fitted": f"{value}+0*{y}",
            "residual": f"{y}-{fitted}",
            "residual2": f"{w}{e}^2",
            "std_residual": f'IF({h}<1-1E-10,{e}*SQRT({w}1/(1-{h}))/{errors.sigma},"")',
            "leverage": f"{w}({variance})+0*{e}",
            "cooks_d": f"{standardised}^2*{h}/(1-{h})/{rank}",
        }
        for name, formula in formulas.items():
            columns[name].append(guarded(formula, values[name][i], ""))
        leverage, residual, distance = (number(columns[name][-1]) for name in ("leverage", "std_residual", "cooks_d"))
        mark = when(
            f"N({h})>{HIGH_LEVERAGE * rank}/{derivation.n}",
            leverage > HIGH_LEVERAGE * average_leverage,
            "high leverage",
            "",
        )
        mark = when(f"ABS(N({standardised}))>{LARGE_RESIDUAL}", abs(residual) > LARGE_RESIDUAL, "large residual", mark)
        marks.append(when(f"N({cooks})>{LARGE_COOKS_D}", distance > LARGE_COOKS_D, "influential", mark))
    size = _residual_size(derivation)
    formats = {
        "fitted": styles.format_for(styles.magnitude(found["fitted"]) or subject.y_spread, size),
        "residual": styles.format_for(size),
        "residual2": _squares_format(derivation),
        "std_residual": "0.00",
        "leverage": "0." + "0" * max(4, styles.decimals_for(average_leverage, 2)),
        "cooks_d": "0." + "0" * max(4, styles.decimals_for(average_leverage, 2)),
    }
    for name, column in COLUMNS.items():
        sheet.fill(FIRST_ROW, column, columns[name], styles.NUMBER.showing(formats[name]))
    sheet.fill(FIRST_ROW, SPAN, marks, styles.MARK)
