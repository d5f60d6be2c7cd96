"""The Predict and Forecast sheets: new inputs, with the fitted value and both intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regfuncs.fitting.predictions import predict_at
from regfuncs.report import styles
from regfuncs.report.answers import (
    FORECAST,
    NO_INTERVALS,
    PREDICTIONS,
    SPARE_ROWS,
    Answers,
    Band,
    Column,
    has_numbers,
    lack_of_intervals,
    write_centred,
    write_column,
)
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Derivation, input_format, write_heading
from regfuncs.report.live import Live, guarded, if_defined, text, when
from regfuncs.report.sheet import Sheet
from regfuncs.report.uncertainty import Uncertainty
from regfuncs.sources.points import Point
from regfuncs.tables import INTERVAL_TITLES, NO_PREDICTION


def write_predict(sheet: Sheet, derivation: Derivation, errors: Uncertainty, points: Sequence[Point]) -> Answers:
    values_only = f"{derivation.data.subject.liveness()} Ask for predictions with --predict."
    table = _Table(sheet, derivation, errors, points, SPARE_ROWS * sheet.live)
    answers = table.write("Predict", "Type values into the shaded cells." if sheet.live else values_only)
    return answers._replace(title=PREDICTIONS, notes=table.write_marks(answers.estimate))


def write_forecast(sheet: Sheet, derivation: Derivation, errors: Uncertainty) -> Answers:
    points = derivation.data.subject.forecast
    opening = f"The next {len(points):,} step{'s' * (len(points) > 1)}, if the fit goes on holding."
    return _Table(sheet, derivation, errors, points, 0).write(FORECAST, opening)


class _Table:
    """The inputs and any weight, the results, a note, and then hidden cells for the centred terms."""

    def __init__(
        self, sheet: Sheet, derivation: Derivation, errors: Uncertainty, points: Sequence[Point], spare: int
    ) -> None:
        self.sheet, self.derivation, self.errors, self.points = sheet, derivation, errors, points
        self.data, self.subject = derivation.data, derivation.data.subject
        self.names, self.is_weighted = self.subject.design.predictors, self.subject.weights is not None
        self.count, self.first_result = len(points) + spare, len(self.names) + self.is_weighted + 1
        self.mark_column = self.first_result + len(INTERVAL_TITLES)
        self.found = [predict_at(point, self.subject.original, self.subject.level) for point in points] + [{}] * spare

    def write(self, title: str, opening: str) -> Answers:
        sheet, subject = self.sheet, self.subject
        note = f"{opening} The first {subject.percent} interval is for the mean, and the second for one new value."
        note += " The second needs the new value's weight." * self.is_weighted
        if subject.fit.model.has_absorbed:
            note = f"{opening} {NO_INTERVALS}"
        write_heading(sheet, subject, title, note, self.mark_column - 1)
        sheet.repeat_header(HEADER_ROW)
        given = [self._write_input(column, name) for column, name in enumerate(self.names, 1)]
        if self.is_weighted:
            weights = [next(map(float, point[len(self.names) :]), None) for point in self.points]
            self._write_given(self.first_result - 1, "Weight", weights, "General")
        fields = self._write_results()
        kinds = {"pi": " for a new value", "ci": " for the mean"}
        bands = [Band(fields[f"{kind}_low"], fields[f"{kind}_high"], purpose) for kind, purpose in kinds.items()]
        band = next((band for band in bands if has_numbers(band.low)), None)
        lack = lack_of_intervals(sheet, subject, fields["fitted"], (band or bands[-1]).low)
        return Answers(title, len(self.points), given, list(fields.values()), band, None, lack)

    def _write_input(self, column: int, name: str) -> Column:
        values = [self.subject.as_cell(name, point[column - 1]) for point in self.points]
        form = input_format(self.subject, name, values + self.subject.inputs[name].tolist())
        self.data.terms.offer_levels(self.sheet, name, self.sheet.ref(FIRST_ROW, column, FIRST_ROW + self.count - 1))
        return self._write_given(column, text(self.data.input_name(name)), values, form)

    def _write_given(self, column: int, title: str | Live, values: list[Any], form: str) -> Column:
        look = (styles.INPUT if self.sheet.live else styles.NUMBER).showing(form)
        return write_column(self.sheet, column, title, values + [None] * (self.count - len(values)), look)

    def _cells(self, index: int) -> dict[str, str]:
        return {name: self.sheet.near(FIRST_ROW + index, column) for column, name in enumerate(self.names, 1)}

    def _write_results(self) -> dict[str, Column]:
        subject = self.subject
        xs = np.full((self.count, subject.xs.shape[1]), np.nan)
        if self.sheet.live and self.points:
            xs[: len(self.points)] = subject.xs_at(self.points)
        rows = [self._formulas(index, own) if self.sheet.live else {} for index, own in enumerate(xs)]
        size = styles.magnitude([*subject.own_y.tolist(), *[found.get("fitted") for found in self.found]])
        noise = (subject.fit.sigma or 0) * (float(subject.own_y.min()) if subject.has_way_back else 1)
        look = styles.NUMBER.showing(styles.column_format(size or 1, noise))
        fields, titles = {}, INTERVAL_TITLES | {"fitted": subject.fitted_title}
        for column, (name, title) in enumerate(titles.items(), self.first_result):
            cells = [
                guarded(row.get(name, ""), found.get(name), "") for row, found in zip(rows, self.found, strict=True)
            ]
            fields[name] = write_column(self.sheet, column, title, cells, look._replace(bold=name == "fitted"))
        return fields

    def _formulas(self, index: int, values: np.ndarray) -> dict[str, str]:
        sheet, row, errors = self.sheet, FIRST_ROW + index, self.errors
        cells, terms = self._cells(index), self.data.terms
        xs, is_filled = terms.formulas(cells), terms.are_defined(cells)
        centred = write_centred(sheet, self.derivation, row, self.mark_column + 1, xs, is_filled, values)
        value, _ = self.derivation.at(xs, centred)
        fitted, error, weight = (sheet.near(row, self.first_result + offset) for offset in (0, 1, -1))
        t, spread = errors.t_value, f"{errors.sigma}^2" + f"/SQRT({weight})^2" * self.is_weighted
        mean = f"SQRT({errors.of_mean(xs, centred)})+0*{fitted}"
        if self.subject.has_way_back:  # a margin on the log is a factor
            mean, error = f"({mean})*{fitted}", f"({error}/{fitted})"
        end = "{}*EXP({}{})" if self.subject.has_way_back else "{}{}{}"
        margins = f"{t}*{error}", f"{t}*SQRT({error}^2+{spread})"
        formulas = [f'IF({is_filled},{self.data.way_back(value)},"")', mean]
        formulas += [end.format(fitted, sign, margin) for margin in margins for sign in "-+"]
        return dict(zip(INTERVAL_TITLES, formulas, strict=True))

    def write_marks(self, fitted: Column) -> Column:
        sheet, subject, marks = self.sheet, self.subject, []
        ends = {name: self.data.ends(name) for name in self.names if name in subject.design.numbers}
        for index, found in enumerate(self.found):
            row, cells = FIRST_ROW + index, self._cells(index)
            outside = ",".join(f"{cells[name]}<{low},{cells[name]}>{high}" for name, (low, high) in ends.items())
            mark = when(f"OR({outside or 'FALSE'})", bool(found.get("extrapolation")), "extrapolation", "")
            is_typed = f"AND(COUNTA({sheet.near(row, 1, len(cells))})={len(cells)},ISNUMBER({self.errors.df}))"
            unknown = when(is_typed, bool(found) and subject.fit.df is not None, NO_PREDICTION, "")
            marks.append(if_defined(fitted.cells[index], mark, unknown))
        sheet.widen(self.mark_column, len(NO_PREDICTION) + 1)
        return write_column(sheet, self.mark_column, "Note", marks, styles.MARK)
