"""Every group's forecasts, inverse predictions and predictions, in tables on the Groups sheet."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from regfuncs.core.model import defined
from regfuncs.fitting.predictions import invert_at, predict_at
from regfuncs.report import styles
from regfuncs.report.answers import FORECAST, INVERSE, PREDICTIONS, Answers, why_no_interval
from regfuncs.report.excerpts import copy_of
from regfuncs.report.inverse import read_back
from regfuncs.report.live import Live, is_number
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Gathered, answered
from regfuncs.result import Fit
from regfuncs.sources.points import Point, as_numbers
from regfuncs.sources.readings import Reading
from regfuncs.tables import INTERVAL_TITLES


class Table(NamedTuple):
    title: str  # that of the groups' own `Answers`
    given: list[str]  # the columns' titles
    results: list[str]
    dates: Sequence[int]  # the columns that hold them
    rows: list[list[list[Any]]]  # for each group, rows of what is given, the results and a note


def tables_of(found: Gathered, points: Sequence[Point], readings: Sequence[Reading]) -> list[Table]:
    tables = [
        _predictions(found, FORECAST, found.forecasts),
        _inverses(found, readings),
        _predictions(found, PREDICTIONS, [points] * len(answered(found.groups, len(points)))),
    ]
    return [table for table in tables if any(table.rows)]


def _predictions(found: Gathered, title: str, points: Sequence[Sequence[Point]]) -> Table:
    first = found.subjects[0]
    names = list(first.design.predictors)

    def row(answer: dict[str, Any]) -> list[Any]:
        given = [str(x) if first.is_text(name) else as_numbers([x])[0] for name, x in answer["x"].items()]
        mark = "extrapolation" * (answer["extrapolation"] and title != FORECAST)
        return [*given, *map(answer.get, INTERVAL_TITLES), answer["reason"] or mark]

    rows = [
        [row(predict_at(point, group.fit, first.level)) for point in own]
        for group, own in zip(found.groups, points, strict=False)
    ]
    results = list((INTERVAL_TITLES | {"fitted": first.fitted_title}).values())
    return Table(title, names, results, [at for at, name in enumerate(names) if first.is_date(name)], rows)


def _inverses(found: Gathered, readings: Sequence[Reading]) -> Table:
    first = found.subjects[0]
    x, y = first.design.predictors[0], first.original.response

    def row(reading: Reading, fit: Fit) -> list[Any]:
        told, numbers = invert_at(reading, fit, first.level), read_back(reading, fit.model, first.level).values()
        note = told["reason"] or "extrapolation" * told["extrapolation"]
        return [*as_numbers([reading.y]), int(reading.replicates), *map(defined, numbers), note]

    groups = answered(found.groups, len(readings))
    rows = [[row(reading, group.fit) for reading in readings] for group in groups]
    dates = [0] * first.is_date(y) + [2, 4, 5] * first.is_date(x)
    return Table(INVERSE, [y, "Replicates"], [x, "Standard error", "Lower", "Upper"], dates, rows)


def write_table(sheet: Sheet, row: int, found: Gathered, table: Table, details: Sequence[Answers | None]) -> int:
    """The rows of a group with sheets of its own follow its `details`. Returns the row for whatever comes next."""
    first, lines = found.subjects[0], list[list[Any]]()
    for index, (group, rows) in enumerate(zip(found.groups, table.rows, strict=False)):
        if index < len(details) and (own := details[index]):
            columns = [*own.given, *own.results, *filter(None, [own.notes])]
            rows = [
                [copy_of(column.cells[at]) for column in columns] + [""] * (not own.notes) for at in range(own.asked)
            ]
        lines += [[group.label, *line] for line in rows]
    labels, *contents, notes = zip(*lines, strict=True)
    values = [[cell.value if isinstance(cell, Live) else cell for cell in column] for column in contents]
    start, span = len(table.given), len(contents) + 2
    which = f" (the first {len(table.rows):,} groups)" * (len(table.rows) < len(found.groups))
    sheet.put(row, 1, f"{table.title}, with {first.percent} intervals{which}", styles.HEADING, span)
    sheet.headers(row + 1, 1, [found.by, *table.given, *table.results], first_left=True)
    sheet.put(row + 1, span, "Note", styles.MARK_HEADER)
    sheet.fill(row + 2, 1, labels, styles.LABEL)
    finest = min((error for error in values[start + 1] if is_number(error) and error > 0), default=0)
    form = styles.column_format(styles.magnitude(values[start + (start in table.dates)]), finest)
    for at, (cells, column) in enumerate(zip(contents, values, strict=True)):
        is_as_given = at < start or at in table.dates
        own_form = styles.input_format(filter(is_number, column), at in table.dates) if is_as_given else form
        sheet.fill(row + 2, at + 2, cells, (styles.RESULT if at == start else styles.NUMBER).showing(own_form))
    sheet.fill(row + 2, span, notes, styles.MARK)
    row += len(lines) + 2
    if any(is_number(estimate) and not is_number(end) for estimate, end in zip(values[start], values[-1], strict=True)):
        sheet.put(row, 1, why_no_interval(first), styles.NOTE, span)
        row += 1
    return row + 1
