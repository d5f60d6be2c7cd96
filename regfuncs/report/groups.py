"""The Groups sheet: a row for each group, and a chart that compares them."""

from collections.abc import Sequence
from typing import Any

from regfuncs import tables
from regfuncs.fitting.groups import Group
from regfuncs.report import charts, styles
from regfuncs.report.charts import Axis, Numbers, Place
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW
from regfuncs.report.live import UNDEFINED, Live
from regfuncs.report.plots import Plots
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import DETAILED_GROUPS
from regfuncs.report.summary_tables import Results

MOST_BARS = 50


def write_groups(
    sheet: Sheet,
    by: str,
    groups: Sequence[Group],
    notes: Sequence[str],
    details: Sequence[tuple[Results, Plots] | None],
) -> None:
    """`details` are for the first groups, which have sheets of their own. Their rows here follow those sheets."""
    fit = groups[0].fit
    # Groups may differ in their levels, and one without a fit has only a stand-in for its terms.
    fitted = [group.fit for group in groups if group.fit.df is not None] or [fit]
    names = list(dict.fromkeys(name for own in fitted for name in own.estimates))
    terms = ["Intercept"] * fit.model.has_intercept
    terms += ["Slope"] if fit.is_line else names[len(terms) :]
    titles = [by, "Rows used", *terms, "R Square", "P-value", "Rows skipped", "Remark"]
    span = len(titles)
    sheet.put(
        1,
        1,
        f"{fit.response} against {', '.join(fit.model.predictors[:4])}{'…' * (len(fit.model.predictors) > 4)}, by {by}",
        styles.TITLE,
        span,
    )
    which = (
        "Each group has"
        if len(groups) <= DETAILED_GROUPS
        else f"The first {DETAILED_GROUPS} of the {len(groups):,} groups have"
    )
    kind = fit.model.errors and f"Standard errors are {tables.errors_name(fit, with_lags=False)}."
    sheet.put(
        2,
        1,
        " ".join(filter(None, [f"{which} further sheets.", tables.units_sentence(fit), kind, *notes])),
        styles.NOTE,
        span,
    )
    sheet.heights[3] = 6
    sheet.headers(HEADER_ROW, 1, titles, first_left=True)
    sheet.put(HEADER_ROW, span, titles[-1], styles.MARK_HEADER)
    sheet.repeat_header(HEADER_ROW)

    rows: list[list[Any]] = []
    for index, group in enumerate(groups):
        own, detail = group.fit, details[index] if index < len(details) else None
        numbers: list[Any] = [own.n, *map(own.estimates.get, names), own.r2, own.p_value]
        if detail:
            cells = dict(zip(own.estimates, detail[0].coefficients, strict=True))
            numbers = [detail[0].n, *map(cells.get, names), detail[0].r2, detail[0].p_value]
        remarks = [own.status.replace("_", " ")] * (own.status != "ok") + [tables.baselines_sentence(own)]
        remark = ". ".join(filter(None, remarks))
        rows.append(
            [group.label, *[UNDEFINED if value is None else value for value in [*numbers, own.n_skipped]], remark]
        )
    columns = list(zip(*rows, strict=True))
    values = [[cell.value if isinstance(cell, Live) else cell for cell in column] for column in columns]
    formats = [
        styles.WHOLE,
        *[styles.column_format(styles.magnitude(column)) for column in values[2:-4]],
        styles.PROPORTION,
        styles.P_VALUE,
        styles.WHOLE,
    ]
    for column, (contents, look) in enumerate(
        zip(columns, [styles.LABEL, *map(styles.NUMBER.showing, formats), styles.MARK], strict=True), 1
    ):
        sheet.fill(FIRST_ROW, column, contents, look)
        sheet.widen(column, 14)

    place = Place(FIRST_ROW + len(groups) + 1, 1, span, 26) if len(groups) <= 25 else Place(FIRST_ROW, span + 2, 8, 26)
    drawn = [(group, detail[1]) for group, detail in zip(groups, details, strict=False) if detail]
    if drawn and len(groups) <= DETAILED_GROUPS and drawn[0][1].has_one_x:
        series = [
            plots.points_and_line(colour, colour, group.label)
            for (group, plots), colour in zip(drawn, styles.SERIES_COLOURS, strict=False)
        ]
        axes = drawn[0][1].x_axis, drawn[0][1].y_axis
        charts.add_scatter(
            sheet,
            place,
            "Each group and its fit",
            *axes,
            [points for points, _ in series] + [line for _, line in series],
        )
    else:
        shown, column = min(len(groups), MOST_BARS), span - 4 if fit.is_line else span - 3
        labels, heights = (
            Numbers(sheet.ref(FIRST_ROW, at, FIRST_ROW + shown - 1), values[at - 1][:shown]) for at in (1, column)
        )
        title = (
            f"{titles[column - 1]} in each group"
            if shown == len(groups)
            else f"{titles[column - 1]} in the first {shown} groups"
        )
        charts.add_bars(sheet, place, title, Axis(by), Axis(titles[column - 1]), labels, heights)
