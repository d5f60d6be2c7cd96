"""The Summary sheet: the equation, what it means, the chart, and the Analysis ToolPak's three tables."""

from collections.abc import Sequence
from typing import NamedTuple

from regfuncs import tables
from regfuncs.report import sentences, styles
from regfuncs.report.charts import Place
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live, guarded, text
from regfuncs.report.plots import Plots
from regfuncs.report.residuals import Errors
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject

SPAN = 7


class Results(NamedTuple):
    n: Live
    coefficients: list[Live]
    r2: Live
    p_value: Live


def _write_title(sheet: Sheet, subject: Subject) -> None:
    predictors = subject.fit.model.predictors
    on = ", ".join(predictors) if len(predictors) <= 4 else f"{len(predictors)} predictors"
    group = "" if subject.label is None else f": {subject.label}"
    sheet.put(1, 1, f"{subject.fit.response} against {on}{group}", styles.TITLE, SPAN)
    for column in range(1, SPAN + 1):
        sheet.widen(column, 15.5 if column > 1 else 23)


def _write_notes(sheet: Sheet, row: int, subject: Subject, *more: str) -> None:
    fit = subject.fit
    lines = [f"Source: {subject.source}. {tables.rows_sentence(fit) or ''}", *subject.notes, *more]
    for offset, line in enumerate(lines):
        sheet.put(row + offset, 1, line, styles.NOTE, SPAN)


def write_no_fit(sheet: Sheet, subject: Subject) -> None:
    _write_title(sheet, subject)
    sheet.put(3, 1, tables.caveat(subject.fit), styles.WARNING, SPAN)
    _write_notes(sheet, 5, subject)


def write_summary(sheet: Sheet, derivation: Derivation, errors: Errors, plots: Plots) -> Results:
    data, subject = derivation.data, derivation.data.subject
    _write_title(sheet, subject)
    sheet.put(2, 1, sentences.equation(derivation), styles.EQUATION, SPAN)
    of_x: list[str | Live] = [" and x is ", data.x_names[0]] if len(data.x_names) == 1 else []
    remarks = " Dates count as days since 1899-12-30." * bool(subject.fit.dates)
    remarks += " The fit is by weighted least squares." * (subject.weights is not None)
    is_obvious = data.y_name.value == "y" and (not of_x or data.x_names[0].value == "x")
    sheet.put(
        3, 1, remarks.strip() if is_obvious else text("y is ", data.y_name, *of_x, f".{remarks}"), styles.NOTE, SPAN
    )

    first_sentence = 5
    chart_row = first_sentence + len(sentences.readings(derivation, Live("", 0), Live("", 0))) + 1
    place = Place(chart_row, 1, SPAN, 20)
    plots.add_fit(sheet, place)
    results, end = _write_tables(sheet, chart_row + place.rows + 1, derivation, errors)
    sheet.put(4, 1, sentences.caveat(derivation, errors, results.r2), styles.WARNING, SPAN)
    for row, sentence in enumerate(sentences.readings(derivation, results.r2, results.p_value), first_sentence):
        sheet.put(row, 1, sentence, styles.PROSE, SPAN)
    where = f" The data are on the sheet {data.sheet.page.title}." * subject.is_live
    _write_notes(sheet, end + 1, subject, subject.liveness() + where)

    named = {"n": results.n, "r_squared": results.r2}
    named |= {"intercept": results.coefficients[0]} if subject.fit.model.has_intercept else {}
    named |= {"slope": results.coefficients[-1]} if subject.fit.is_line else {}
    for name, cell in named.items():
        sheet.name(name, cell, everywhere=subject.label is None)
    return results


def _write_grid(
    sheet: Sheet, row: int, grid: tables.Grid, formulas: Sequence[Sequence[str]], formats: Sequence[Sequence[str]]
) -> list[list[Live]]:
    """The core's table, with a formula for each of its numbers."""
    sheet.headers(row, 1, [grid.title.replace("Coefficients", "Term"), *(grid.header[1:] or [""])], first_left=True)
    cells = []
    for at, ((label, *values), line, forms) in enumerate(zip(grid.rows, formulas, formats, strict=True), row + 1):
        sheet.put(at, 1, label, styles.PROSE)
        triples = enumerate(zip(line, values, forms, strict=False), 2)
        cells.append(
            [
                sheet.put(at, column, guarded(formula, value), styles.NUMBER.showing(form))
                for column, (formula, value, form) in triples
            ]
        )
    return cells


def _write_tables(sheet: Sheet, row: int, derivation: Derivation, errors: Errors) -> tuple[Results, int]:
    subject = derivation.data.subject
    fit, total, (ss, df, sigma, _) = subject.fit, derivation.ss_total, errors
    terms = len(fit.model.terms)

    r2 = sheet.ref(row + 2, 2)
    formulas = [
        [f"SQRT({r2})"],
        [f"MAX(0,1-{ss}/{total})"],
        [f"1-(1-{r2})*({df}+{terms})/{df}"],
        [f"{sigma}+0"],
        [str(derivation.n)],
    ]
    formats = [[styles.PROPORTION]] * 3 + [[styles.format_for(fit.sigma or subject.y_spread)], [styles.WHOLE]]
    _, (r2_cell,), _, _, (n,) = _write_grid(sheet, row, tables.statistics_table(fit), formulas, formats)

    row += 7
    model_ss, model_ms, f, residual_ms = (
        sheet.ref(row + 1, 3),
        sheet.ref(row + 1, 4),
        sheet.ref(row + 1, 5),
        sheet.ref(row + 2, 4),
    )
    perfect = f"AND({ss}=0,{df}>0,{total}>0)"
    formulas = [
        [
            f"{terms}+0*{df}",
            f"MAX(0,{total}-{ss})",
            f"{model_ss}/{terms}",
            f"{model_ms}/{residual_ms}",
            f"IF({perfect},0,FDIST({f}+0,{terms},{df}))",
        ],
        [f"{df}+0", f"{ss}+0", f"{ss}/{df}"],
        [f"{df}+{terms}", f"{model_ss}+{ss}"],
    ]
    sums = styles.format_for(styles.magnitude([total.value]), fit.anova()[1]["ms"] or 0)
    formats = [[styles.WHOLE, sums, sums, styles.format_for(max(fit.f_stat or 0, 1)), styles.P_VALUE]] * 3
    p_value = _write_grid(sheet, row, tables.anova_table(fit), formulas, formats)[0][4]

    row += 5
    grid, formulas, formats = tables.terms_table(fit), [], []
    lines = zip(
        derivation.coefficients, derivation.variances, sentences.term_scales(derivation), fit.terms(), strict=True
    )
    for at, (cell, variance, scale, term) in enumerate(lines, row + 1):
        estimate, error, t = (sheet.ref(at, column) for column in (2, 3, 4))
        margin = f"TINV(0.05,{df})*{error}"
        p = f'IF({error}=0,IF(ABS({estimate})>{scale * 1e-9:.0E},0,"n/a"),TDIST(ABS({t}),{df},2))'
        formulas.append(
            [
                f"{cell}+0",
                f"{sigma}*SQRT({variance})",
                f"{estimate}/{error}",
                p,
                f"{estimate}-{margin}",
                f"{estimate}+{margin}",
            ]
        )
        size = styles.magnitude([term["estimate"], term["std_error"], scale / 1000])
        form = styles.format_for(size, 10 * (term["std_error"] or 0))
        formats.append([form, form, styles.format_for(max(abs(term["t_stat"] or 0), 10)), styles.P_VALUE, form, form])
    coefficients = [line[0] for line in _write_grid(sheet, row, grid, formulas, formats)]
    return Results(n, coefficients, r2_cell, p_value), row + len(grid.rows) + 1
