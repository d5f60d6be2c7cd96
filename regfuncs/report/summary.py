"""The Summary sheet: the equation, what it means, the chart, and the tables."""

from regfuncs import tables
from regfuncs.report import sentences, styles
from regfuncs.report.charts import Place
from regfuncs.report.derivation import Data, Derivation
from regfuncs.report.fit_chart import FitChart
from regfuncs.report.live import Live, text, when
from regfuncs.report.residuals import Errors
from regfuncs.report.seal import Seal
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject
from regfuncs.report.summary_tables import Results, write_tables

SPAN = 7


def _write_title(sheet: Sheet, subject: Subject) -> None:
    predictors = subject.fit.model.predictors
    on = ", ".join(predictors) if len(predictors) <= 4 else f"{len(predictors)} predictors"
    group = "" if subject.label is None else f": {subject.label}"
    sheet.put(1, 1, f"{subject.fit.response} against {on}{group}", styles.TITLE, SPAN)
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
    sheet.put(3, 1, tables.caveat(subject.fit), styles.WARNING, SPAN)
    _write_notes(sheet, 5, subject)


def _legend(data: Data) -> str | Live:
    """What the equation's letters stand for."""
    subject, fit = data.subject, data.subject.fit
    remarks = " Dates count as days since 1899-12-30." * bool(tables.units_sentence(fit))
    remarks += " The fit is by weighted least squares." * (subject.weights is not None)
    letters = {"y": data.y_name} if sentences.left_side(subject) == "y" else {}
    letters |= {"x": data.x_names[0]} if subject.is_plain and len(data.x_names) == 1 else {}
    if all(letter == name.value for letter, name in letters.items()):
        return remarks.strip()
    parts = [part for letter, name in letters.items() for part in (" and ", f"{letter} is ", name)]
    return text(*parts[1:], f".{remarks}")


def write_summary(sheet: Sheet, derivation: Derivation, errors: Errors, seal: Seal, chart: FitChart) -> Results:
    data, subject = derivation.data, derivation.data.subject
    _write_title(sheet, subject)
    sheet.put(2, 1, sentences.equation(derivation), styles.EQUATION, SPAN)
    sheet.put(3, 1, _legend(data), styles.NOTE, SPAN)

    first_sentence = 5
    chart_row = first_sentence + len(sentences.readings(derivation, Live("", 0), Live("", 0))) + 1
    place = Place(chart_row, 1, SPAN, 20)
    chart.add(sheet, place)
    results, end = write_tables(sheet, chart_row + place.rows + 1, derivation, errors, seal)
    sheet.put(4, 1, sentences.caveat(derivation, errors, results.r2), styles.WARNING, SPAN)
    for row, sentence in enumerate(sentences.readings(derivation, results.r2, results.p_value), first_sentence):
        sheet.put(row, 1, sentence, styles.PROSE, SPAN)
    where = f" The data are on the sheet {data.sheet.page.title}." * subject.is_live
    _write_notes(sheet, end + 1, subject, results.n, tables.baselines_sentence(subject.fit), subject.liveness() + where)

    named = {"n": results.n, "r_squared": results.r2}
    named |= {"intercept": results.coefficients[0]} if subject.fit.model.has_intercept else {}
    named |= {"slope": results.coefficients[-1]} if subject.fit.is_line else {}
    for name, cell in named.items():
        sheet.name(name, cell, everywhere=subject.label is None)
    return results
