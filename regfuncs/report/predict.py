"""Tables of predictions: cells for new inputs, with the fitted value and both intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from openpyxl.utils import get_column_letter

from regfuncs.fitting.predictions import predict_at
from regfuncs.report import styles
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Derivation, input_format, write_heading
from regfuncs.report.live import Live, guarded, is_number, text, when
from regfuncs.report.residuals import Errors
from regfuncs.report.seal import Seal
from regfuncs.report.sheet import Sheet
from regfuncs.sources.points import Point
from regfuncs.tables import INTERVAL_TITLES, NO_PREDICTION

SPARE_ROWS = 6


class Predictions(NamedTuple):
    """A table's cells, by column."""

    inputs: dict[str, list[Live]]
    fields: dict[str, list[Live]]
    asked: int  # the other rows are spare

    @property
    def band(self) -> tuple[list[Live], list[Live], str] | None:
        """The wider interval that the rows have, and what it is for."""
        for kind, meaning in ("pi", "a new value"), ("ci", "the mean"):
            if any(is_number(cell.value) for cell in self.fields[f"{kind}_low"]):
                return self.fields[f"{kind}_low"], self.fields[f"{kind}_high"], meaning
        return None


def write_predict(
    sheet: Sheet, derivation: Derivation, errors: Errors, seal: Seal, points: Sequence[Point]
) -> Predictions:
    subject = derivation.data.subject
    how = (
        "Type values into the shaded cells."
        if sheet.live
        else f"{subject.liveness()} Ask for predictions with --predict."
    )
    table = _Table(sheet, derivation, errors, seal, points, SPARE_ROWS * sheet.live)
    table.write_heading("Predict", how)
    predictions = table.write()
    table.write_marks()
    return predictions


class _Table:
    """The inputs and any weight, the results, a note, and then hidden cells for the centred terms."""

    def __init__(
        self, sheet: Sheet, derivation: Derivation, errors: Errors, seal: Seal, points: Sequence[Point], spare: int
    ) -> None:
        self.sheet, self.derivation, self.errors, self.seal, self.points = sheet, derivation, errors, seal, points
        self.data, self.subject = derivation.data, derivation.data.subject
        self.names, self.is_weighted = self.subject.design.predictors, self.subject.weights is not None
        self.count, self.first_result = len(points) + spare, len(self.names) + self.is_weighted + 1
        self.mark_column = self.first_result + len(INTERVAL_TITLES)
        self.found: list[dict[str, Any]] = [predict_at(point, self.subject.fit) for point in points] + [{}] * spare

    def write_heading(self, title: str, opening: str) -> None:
        note = f"{opening} The first {self.subject.percent} interval is for the mean, and the second for one new value."
        note += " The second needs the new value's weight." * self.is_weighted
        write_heading(self.sheet, self.subject, title, note, self.mark_column)

    def write(self) -> Predictions:
        sheet, subject = self.sheet, self.subject
        titles = [*[text(self.data.input_name(name)) for name in self.names], *["Weight"] * self.is_weighted]
        sheet.headers(HEADER_ROW, 1, [*titles, *INTERVAL_TITLES.values()])
        sheet.repeat_header(HEADER_ROW)
        inputs = {name: self._write_input(column, name) for column, name in enumerate(self.names, 1)}
        if self.is_weighted:
            weights = [next(map(float, point[len(self.names) :]), None) for point in self.points]
            self._fill(self.first_result - 1, weights, "General")

        size = styles.magnitude([*subject.y.tolist(), *[found.get("fitted") for found in self.found]])
        look = styles.NUMBER.showing(styles.column_format(size or 1, subject.fit.sigma or 0))
        xs = subject.xs_at(self.points) if sheet.live and self.points else np.empty(0)
        fields: dict[str, list[Live]] = {name: [] for name in INTERVAL_TITLES}
        for index in range(self.count):
            results = self._results(index, xs[index] if index < len(xs) else None)
            for column, name in enumerate(INTERVAL_TITLES, self.first_result):
                fields[name].append(
                    sheet.put(FIRST_ROW + index, column, results[name], look._replace(bold=name == "fitted"))
                )
        for column in range(self.first_result, self.mark_column):
            sheet.widen(column, max(14, len(f"{min(size, 1e12):,.0f}{look.number_format}")))
        return Predictions(inputs, fields, len(self.points))

    def _write_input(self, column: int, name: str) -> list[Live]:
        values = [self.subject.as_cell(name, point[column - 1]) for point in self.points]
        form = input_format(self.subject, name, values + self.subject.inputs[name].tolist())
        self.data.terms.offer_levels(self.sheet, name, self.sheet.ref(FIRST_ROW, column, FIRST_ROW + self.count - 1))
        return self._fill(column, values, form)

    def _fill(self, column: int, values: list[Any], form: str) -> list[Live]:
        values = values + [None] * (self.count - len(values))
        self.sheet.fill(FIRST_ROW, column, values, (styles.INPUT if self.sheet.live else styles.NUMBER).showing(form))
        self.sheet.widen(column, len(form) + 3)
        return [Live(self.sheet.ref(row, column), value) for row, value in enumerate(values, FIRST_ROW)]

    def _cells(self, index: int) -> dict[str, str]:
        return {name: self.sheet.near(FIRST_ROW + index, column) for column, name in enumerate(self.names, 1)}

    def _results(self, index: int, values: np.ndarray | None) -> dict[str, Live]:
        sheet, row, found, errors = self.sheet, FIRST_ROW + index, self.found[index], self.errors
        if not sheet.live:
            return {name: guarded("", found[name], "") for name in INTERVAL_TITLES}
        cells, terms = self._cells(index), self.data.terms
        xs, is_filled = terms.formulas(cells), terms.are_defined(cells)
        value, variance = self.derivation.at(xs, self._write_centred(row, xs, is_filled, values))
        fitted, error, weight = (sheet.near(row, self.first_result + offset) for offset in (0, 1, -1))
        t, spread = errors.t_value(self.subject.level), f"{errors.sigma}^2" + f"/SQRT({weight})^2" * self.is_weighted
        new = f"{t}*SQRT({error}^2+{spread})"
        formulas = [f'IF({is_filled},{value},"")', f"{errors.sigma}*SQRT({variance})+0*{fitted}"]
        formulas += [f"{fitted}-{t}*{error}", f"{fitted}+{t}*{error}", f"{fitted}-{new}", f"{fitted}+{new}"]
        return {
            name: guarded(formula, found.get(name), "") for name, formula in zip(INTERVAL_TITLES, formulas, strict=True)
        }

    def _write_centred(self, row: int, xs: Sequence[str], is_filled: str, values: np.ndarray | None) -> str:
        sheet, first, terms = self.sheet, self.mark_column + 1, self.derivation.terms(xs)
        if terms:
            equations = self.subject.equations
            centred = (
                [None] * len(terms) if values is None else (equations.terms(values[None])[0] - equations.means).tolist()
            )
            for column, (term, value) in enumerate(zip(terms, centred, strict=True), first):
                sheet.put(row, column, guarded(f'IF({is_filled},{term},"")', value, ""), styles.WORKING)
                sheet.page.column_dimensions[get_column_letter(column)].hidden = True
        return sheet.near(row, first, first + len(terms) - 1)

    def write_marks(self) -> None:
        sheet, subject = self.sheet, self.subject
        sheet.put(HEADER_ROW, self.mark_column, "Note", styles.MARK_HEADER)
        sheet.widen(self.mark_column, len(NO_PREDICTION) + 1)
        ends = {name: self.data.ends(name) for name in self.names if name in subject.design.numbers}
        for index, found in enumerate(self.found):
            row, cells = FIRST_ROW + index, self._cells(index)
            outside = ",".join(f"{cells[name]}<{low},{cells[name]}>{high}" for name, (low, high) in ends.items())
            mark = when(f"OR({outside or 'FALSE'})", bool(found.get("extrapolation")), "extrapolation", "")
            is_typed = f"AND(COUNTA({sheet.near(row, 1, len(cells))})={len(cells)},ISNUMBER({self.errors.df}))"
            unknown = when(is_typed, bool(found) and subject.fit.df is not None, NO_PREDICTION, "")
            has_answer = f"ISNUMBER({sheet.near(row, self.first_result)})"
            sheet.put(
                row, self.mark_column, when(has_answer, found.get("fitted") is not None, mark, unknown), styles.MARK
            )
