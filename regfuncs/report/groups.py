"""The Groups sheet: a row for each group, a chart that compares them, and the answers that were asked for."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from regfuncs import sentences, tables
from regfuncs.core.curves import LOGS_X, LOGS_Y
from regfuncs.core.trends import Rate, Trend, rates, trend
from regfuncs.report import charts, styles
from regfuncs.report.answers import Answers
from regfuncs.report.charts import Axis, Numbers, Place
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW
from regfuncs.report.group_answers import Table, write_table
from regfuncs.report.live import UNDEFINED, Live, guarded
from regfuncs.report.plots import Plots
from regfuncs.report.rates import rate_changes, trend_changes
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import DETAILED_GROUPS, Gathered
from regfuncs.report.summary_tables import Results
from regfuncs.result import Fit

MOST_BARS, CHART_ROWS = 50, 26


class Detail(NamedTuple):
    """The cells of a group that has sheets of its own."""

    results: Results
    plots: Plots
    answers: dict[str, Answers]  # by their titles


class _Column(NamedTuple):
    title: str
    cells: Sequence[Any]
    form: str = ""  # if it does not depend on the values

    @property
    def values(self) -> list[Any]:
        return [cell.value if isinstance(cell, Live) else cell for cell in self.cells]


def write_groups(sheet: Sheet, found: Gathered, details: Sequence[Detail | None], answers: Sequence[Table]) -> None:
    """`details` are for the first groups. Their rows here follow their own sheets."""
    fits, count = [group.fit for group in found.groups], len(found.groups)
    results = [detail and detail.results for detail in details] + [None] * (count - len(details))
    pairs = list(zip(fits, results, strict=True))
    changes, terms = _changes(pairs, found.subjects[0].level), _terms(pairs)
    r2 = _Column("R Square", [(own or fit).r2 for fit, own in pairs], styles.PROPORTION)
    columns = [
        _Column("Rows used", [(own or fit).n for fit, own in pairs], styles.WHOLE),
        *changes,
        *terms,
        r2,
        _Column("P-value", [(own or fit).p_value for fit, own in pairs], styles.P_VALUE),
        _Column("Rows skipped", [fit.n_skipped for fit in fits], styles.WHOLE),
    ]
    span = len(columns) + 2
    _write_heading(sheet, found, span, answers)
    sheet.headers(HEADER_ROW, 1, [found.by, *[column.title for column in columns]], first_left=True)
    sheet.put(HEADER_ROW, span, "Remark", styles.MARK_HEADER)
    if not answers:  # which have headers of their own
        sheet.repeat_header(HEADER_ROW)
    sheet.fill(FIRST_ROW, 1, [group.label for group in found.groups], styles.LABEL)
    for at, column in enumerate(columns, 2):
        look = styles.NUMBER.showing(column.form or styles.column_format(styles.magnitude(column.values)))
        sheet.fill(FIRST_ROW, at, [UNDEFINED if cell is None else cell for cell in column.cells], look)
    sheet.fill(FIRST_ROW, span, list(map(_remark, fits)), styles.MARK)
    for at in range(1, span + 1):
        sheet.widen(at, 14)

    row, is_short = FIRST_ROW + count + 1, count < CHART_ROWS
    place = Place(row, 1, span, CHART_ROWS) if is_short else Place(FIRST_ROW, span + 2, 8, CHART_ROWS)
    if not _add_fits(sheet, place, found, details):
        barred = changes[0] if changes else terms[-1] if fits[0].is_line else r2
        _add_bars(sheet, place, found, barred, 2 + columns.index(barred))
    row += (CHART_ROWS + 1) * is_short
    for table in answers:
        row = write_table(sheet, row, found, table, [detail and detail.answers.get(table.title) for detail in details])


def _write_heading(sheet: Sheet, found: Gathered, span: int, answers: Sequence[Table]) -> None:
    fit, count = (
        next((own.fit for own in found.groups if own.fit.df is not None), found.groups[0].fit),
        len(found.groups),
    )
    sheet.put(1, 1, f"{found.subjects[0].title}, by {found.by}", styles.TITLE, span)
    which = f"The first {DETAILED_GROUPS} of the {count:,} groups have" if count > DETAILED_GROUPS else "Each group has"
    notes = [
        f"{which} further sheets.",
        "The answers that were asked for are at the end of this one." * bool(answers),
        f"The model is {fit.formula}." * bool(fit.model.recipe and not fit.curve),
        sentences.scale_sentence(fit),
        tables.units_sentence(fit),
        fit.model.errors and f"Standard errors are {tables.errors_name(fit, with_lags=False)}.",
        *sentences.group_verdict_sentences(found.verdicts),
        *found.subjects[0].notes,
    ]
    sheet.put(2, 1, " ".join(filter(None, notes)), styles.NOTE, span)
    sheet.heights[3] = 6


def _remark(fit: Fit) -> str:
    status = fit.status.replace("_", " ") * (fit.status != "ok")
    return ". ".join(filter(None, [status, tables.baselines_sentence(fit), fit.se_note]))


def _terms(pairs: Sequence[tuple[Fit, Results | None]]) -> list[_Column]:
    """Groups may differ in their levels, and one without a fit has only a stand-in for its terms."""
    first = pairs[0][0]
    fitted = [fit for fit, _ in pairs if fit.df is not None] or [first]
    names = list(dict.fromkeys(name for fit in fitted for name in fit.estimates))
    titles = ["Intercept"] * first.model.has_intercept
    titles += ["Slope"] if first.is_line else names[len(titles) :]
    rows = [dict(zip(fit.estimates, own.coefficients, strict=True)) if own else fit.estimates for fit, own in pairs]
    return [_Column(title, [row.get(name) for row in rows]) for title, name in zip(titles, names, strict=True)]


def _changes(pairs: Sequence[tuple[Fit, Results | None]], level: float) -> list[_Column]:
    """The trend, in the unit of the first group that has one, and a curve's rates, each with its interval."""
    columns: dict[tuple[str, bool], dict[int, Sequence[Any]]] = {}
    unit = None

    def add(title: str, is_relative: bool, index: int, change: Trend | Rate, cells: list[Live] | None) -> None:
        live = cells and [guarded(cell.formula, cell.value) for cell in cells]
        columns.setdefault((title, is_relative), {})[index] = live or (change.change, change.low, change.high)

    for index, (fit, own) in enumerate(pairs):
        if found := trend(fit.model, level, unit):
            unit, at = found.unit, found.term + fit.model.has_intercept
            add(
                f"Change {sentences.per_text(found)}",
                found.is_relative,
                index,
                found,
                own and trend_changes(own, at, found),
            )
        for rate in rates(fit.model, level):
            title = f"Change for {'1%' if fit.curve in LOGS_X else 1} more {rate.name}"
            add(title, fit.curve in LOGS_Y, index, rate, own and rate_changes(own, rate, fit.model))
    return [
        _Column(name, [rows[at][end] if at in rows else None for at in range(len(pairs))], "0.000%" * is_relative)
        for (title, is_relative), rows in columns.items()
        for end, name in enumerate([title, f"Lower {100 * level:g}%", f"Upper {100 * level:g}%"])
    ]


def _add_fits(sheet: Sheet, place: Place, found: Gathered, details: Sequence[Detail | None]) -> bool:
    """Returns whether the groups are few and simple enough for one chart."""
    drawn = [(group.label, detail.plots) for group, detail in zip(found.groups, details, strict=False) if detail]
    if not drawn or len(found.groups) > DETAILED_GROUPS or not (first := drawn[0][1]).has_one_x:
        return False
    colours = zip(drawn, styles.SERIES_COLOURS, strict=False)
    points, lines = zip(
        *[plots.points_and_line(colour, colour, label) for (label, plots), colour in colours], strict=True
    )
    charts.add_scatter(sheet, place, "Each group and its fit", first.x_axis, first.y_axis, points + lines)
    return True


def _add_bars(sheet: Sheet, place: Place, found: Gathered, column: _Column, at: int) -> None:
    shown = min(len(found.groups), MOST_BARS)
    labels, heights = (
        Numbers(sheet.ref(FIRST_ROW, own, FIRST_ROW + shown - 1), values[:shown])
        for own, values in ((1, [group.label for group in found.groups]), (at, column.values))
    )
    title = f"{column.title} in {'each group' if shown == len(found.groups) else f'the first {shown} groups'}"
    charts.add_bars(sheet, place, title, Axis(found.by), Axis(column.title), labels, heights, "%" in column.form)
