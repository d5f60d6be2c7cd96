"""The Summary sheet: the equation, what it means, the chart, and the tables."""

from collections.abc import Sequence

from regfuncs import tables
from regfuncs.report import rates, sentences, styles
from regfuncs.report.answers import Answers
from regfuncs.report.charts import Place
from regfuncs.report.derivation import Derivation
from regfuncs.report.equation import equation, letters_sentence
from regfuncs.report.excerpts import write_excerpt
from regfuncs.report.fit_chart import FitChart
from regfuncs.report.live import Live, text, when
from regfuncs.report.plots import Plots
from regfuncs.report.seal import Seal
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject
from regfuncs.report.summary_tables import Results, write_tables
from regfuncs.report.uncertainty import Uncertainty
from regfuncs.sentences import scale_sentence

SPAN, FIRST_SENTENCE, CHART_ROWS = 7, 5, 20
HEADLINE_TERMS = 6  # an equation with more goes below the tables


def _write_title(sheet: Sheet, subject: Subject) -> None:
    group = "" if subject.label is None else f": {subject.label}"
    sheet.put(1, 1, subject.title + group, styles.TITLE, SPAN)
    for column in range(1, SPAN + 1):
        sheet.widen(column, 15.5 if column > 1 else 23)


def _write_notes(sheet: Sheet, row: int, subject: Subject, n: Live | None = None, *more: str | Live | None) -> None:
    source = f"Source: {subject.source}. {tables.rows_sentence(subject.fit) or ''}"
    if n and subject.is_live:
        dropped = text("Edits have since left out ", Live(f"({subject.count}-{n})", 0), " of those rows.")
        more = (*more, when(f"{n}<{subject.count}", False, dropped, ""))
    for offset, line in enumerate(filter(None, [source, *subject.notes, *more])):
        sheet.put(row + offset, 1, line, styles.NOTE, SPAN)


def write_no_fit(sheet: Sheet, subject: Subject) -> None:
    _write_title(sheet, subject)
    sheet.put(3, 1, tables.caveat(subject.original), styles.WARNING, SPAN)
    _write_notes(sheet, 5, subject)


def _headline(derivation: Derivation, results: Results, plots: Plots) -> tuple[Live | str, Live | str] | None:
    """Two lines to lead with, where the equation would tell a reader little."""
    subject = derivation.data.subject
    if subject.trend:
        return rates.trend_sentences(derivation, results, subject.trend)
    is_over_time = plots.has_one_x and subject.is_date(plots.along) and subject.fit.df is not None
    if is_over_time and (span := rates.span_sentence(plots)):
        return span, str(subject.fit.formula)
    return (
        (str(subject.fit.formula), "")
        if len(subject.fit.model.terms) > HEADLINE_TERMS and not subject.is_plain
        else None
    )


def write_summary(
    sheet: Sheet, derivation: Derivation, errors: Uncertainty, seal: Seal, chart: FitChart, answers: Sequence[Answers]
) -> Results:
    data, subject = derivation.data, derivation.data.subject
    _write_title(sheet, subject)
    by_level = rates.level_trend_sentences(derivation, errors, seal.sheet)
    share_row = (
        FIRST_SENTENCE
        + len(by_level)
        + len(sentences.readings(derivation, Results.blank(len(derivation.coefficients))))
    )
    row = share_row + 3
    chart.place(sheet, Place(row, 1, SPAN, CHART_ROWS))
    row += CHART_ROWS + 1
    for table in answers:
        row = write_excerpt(sheet, row, table, subject.percent, SPAN)
    results, end = write_tables(sheet, row, derivation, errors, seal)

    algebra = equation(derivation), letters_sentence(data)
    headline = _headline(derivation, results, chart.plots)
    first, second = headline or algebra
    sheet.put(2, 1, first, styles.EQUATION, SPAN)
    sheet.put(3, 1, second, styles.PROSE if headline else styles.NOTE, SPAN)
    sheet.put(4, 1, sentences.caveat(derivation, errors, results.r2), styles.WARNING, SPAN)
    for row, sentence in enumerate(by_level + sentences.readings(derivation, results), FIRST_SENTENCE):
        sheet.put(row, 1, sentence, styles.PROSE, SPAN)
    sheet.put(share_row, 1, sentences.share(derivation, results.r2, seal), styles.PROSE, SPAN)
    look = styles.WARNING._replace(bold=False) if any(subject.verdict) else styles.PROSE
    sheet.put(share_row + 1, 1, sentences.significance(subject, errors, results.p_value, seal), look, SPAN)
    where = f" The data are on the sheet {data.sheet.page.title}." * subject.is_live
    more = (
        *[line for line in algebra if line not in (first, second)],
        "With these standard errors F is Wald's statistic, not a ratio of mean squares."
        * bool(subject.fit.model.errors),
        scale_sentence(subject.original),
        tables.baselines_sentence(subject.fit),
        tables.absorbed_sentence(subject.fit),
    )
    _write_notes(sheet, end + 1, subject, results.n, *more, subject.liveness() + where)

    named = {"n": results.n, "r_squared": results.r2}
    named |= {"intercept": results.coefficients[0]} if subject.fit.model.has_intercept else {}
    named |= {"slope": results.coefficients[-1]} if subject.fit.is_line else {}
    for name, cell in named.items():
        sheet.name(name, cell, everywhere=subject.label is None)
    return results
