"""Putting a report's sheets together."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regfuncs.core.plan import Options
from regfuncs.errors import InputError
from regfuncs.report import residuals
from regfuncs.report.charts import Place
from regfuncs.report.derivation import FIRST_ROW
from regfuncs.report.exercise import write_exercise
from regfuncs.report.fit_chart import FitChart
from regfuncs.report.group_answers import tables_of
from regfuncs.report.groups import Detail, write_groups
from regfuncs.report.inverse import write_inverse
from regfuncs.report.matrix import write_matrix
from regfuncs.report.plots import Plots
from regfuncs.report.predict import write_forecast, write_predict
from regfuncs.report.request import Request
from regfuncs.report.sandwich import Sandwich
from regfuncs.report.saving import check_target, save
from regfuncs.report.seal import Seal
from regfuncs.report.sheet import Book
from regfuncs.report.subject import DETAILED_GROUPS, LIVE_ROWS, Gathered, Subject, gather
from regfuncs.report.summary import write_no_fit, write_summary
from regfuncs.report.uncertainty import Uncertainty
from regfuncs.report.worked import write_worked
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import Selection
from regfuncs.sources.opening import with_table
from regfuncs.sources.points import Point, read_points
from regfuncs.sources.readings import Reading, read_readings

MOST_GROUPS = 100_000


def build_report(
    path: Path,
    data: Any,
    wanted: Selection,
    reading: ReadOptions,
    options: Options,
    request: Request,
    overwrite: bool,
) -> Gathered:
    check_target(path, data, overwrite)
    request.check()
    found = with_table(data, wanted, reading, lambda table: gather(table, options, request))
    groups, subjects = found.groups, found.subjects
    if not 0 < len(groups) <= MOST_GROUPS:
        raise InputError(f"the data have {len(groups):,} groups; a report takes from 1 to {MOST_GROUPS:,}")
    points, book = read_points(request.predict, groups[0].fit), Book()
    readings = read_readings(request.inverse, groups[0].fit, request.replicates)
    if request.exercise:
        if len(groups) > DETAILED_GROUPS or any(subject.is_sample or not subject.count for subject in subjects):
            raise InputError(
                f"an exercise takes from 1 to {LIVE_ROWS:,} complete rows in each of at most {DETAILED_GROUPS} groups"
            )
        for subject in subjects:
            write_exercise(
                book.add("Exercise", subject.label),
                book.add("Answers", subject.label, subject.has_working and subject.is_live),
                subject,
                points,
            )
    else:
        overview = book.add("Groups") if found.by else None
        details = [_write_sheets(book, subject, points, readings) for subject in subjects]
        if overview:
            write_groups(overview, found, details, tables_of(found, points, readings))
    save(book, path, overwrite)
    return found


def _write_sheets(book: Book, subject: Subject, points: Sequence[Point], readings: Sequence[Reading]) -> Detail | None:
    if not subject.has_working:
        write_no_fit(book.add("Summary", subject.label), subject)
        return None
    summary, working, rows = (
        book.add(kind, subject.label, subject.is_live) for kind in ("Summary", "Worked", "Residuals")
    )
    has_formulas = subject.imprecision is None  # the sheets of answers are live even where the rows are a sample
    predict = book.add("Predict", subject.label, has_formulas)
    forecast = book.add("Forecast", subject.label, has_formulas) if subject.forecast else None
    inverse = book.add("Inverse", subject.label, has_formulas) if readings else None
    steps = None
    if subject.is_textbook:
        derivation, _ = write_worked(working, subject)
    else:
        derivation, steps = write_matrix(working, book.add("Data", subject.label, subject.is_live), subject)
    pulls = book.add("Errors", subject.label) if subject.fit.model.errors and subject.is_live else None
    chart_data = book.add("Chart data", subject.label, subject.is_live)
    chart_data.page.sheet_state = "hidden"
    plots = Plots(chart_data, derivation, rows)

    totals = residuals.write_residuals(rows, derivation)
    if steps and subject.fit.model.errors and has_formulas:
        errors: Uncertainty = Sandwich(derivation, totals, steps, pulls, rows)
    else:
        errors = Uncertainty(derivation, totals)
    if subject.fit.df is not None:
        beside = subject.count > 20  # a long table would push the charts out of sight
        plots.add_diagnostics(
            rows,
            Place(FIRST_ROW, max(rows.widths) + 2, 9, 15) if beside else Place(totals.next_row, 1, residuals.SPAN),
        )
    seal, chart, answers = Seal(chart_data, derivation), FitChart(plots), []
    if forecast:
        answers.append(write_forecast(forecast, derivation, errors))
        chart.add_forecast(answers[-1], forecast)
    if inverse:
        answers.append(write_inverse(inverse, derivation, errors, seal, readings))
        chart.add_inverse(answers[-1])
    answers.append(write_predict(predict, derivation, errors, points))
    chart.add_predictions(answers[-1])
    results = write_summary(summary, derivation, errors, seal, chart, answers)
    return Detail(results, plots, {table.title: table for table in answers})
