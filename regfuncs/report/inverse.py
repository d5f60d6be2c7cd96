"""The Inverse sheet: cells for readings of y, with the x that each implies."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regfuncs.core.curves import is_only_logged
from regfuncs.core.inverse import INVERSE_FIELDS, inverse
from regfuncs.core.model import Model
from regfuncs.fitting.predictions import invert_at
from regfuncs.report import styles
from regfuncs.report.answers import (
    INVERSE,
    SPARE_ROWS,
    Answers,
    Band,
    Column,
    has_numbers,
    lack_of_intervals,
    write_centred,
    write_column,
)
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Derivation, write_heading
from regfuncs.report.live import Live, guarded, if_defined, is_number, text, when
from regfuncs.report.roots import Solver, solver_for
from regfuncs.report.seal import Seal
from regfuncs.report.sheet import Sheet
from regfuncs.report.uncertainty import Uncertainty
from regfuncs.sources.points import as_numbers
from regfuncs.sources.readings import Reading

NO_ROOT = "no clear answer"
_LIVE = (
    "Type a reading, and how many replicates it is the mean of, into the shaded cells. There is no clear answer where"
    " the fit does not reach the reading, or its slope there is not distinguishable from 0."
)
_SEALED = (
    "These are regfuncs' values, which go if the data are edited, because formulas solve only a line, a log, or a"
    " parabola that does not turn within the data."
)


def write_inverse(
    sheet: Sheet, derivation: Derivation, errors: Uncertainty, seal: Seal, readings: Sequence[Reading]
) -> Answers:
    return _Table(sheet, derivation, errors, seal, readings).write()


def read_back(reading: Reading, model: Model, level: float) -> dict[str, float]:
    """As cells hold it: a date is its serial number, unrounded."""
    found = inverse(model, as_numbers([reading.y]), reading.replicates, level, reading.weight)
    return {field: float(values[0]) for field, values in found.items()}


class _Table:
    """y, its replicates and any weight, the results, a note, and then hidden cells for the centred terms."""

    def __init__(
        self, sheet: Sheet, derivation: Derivation, errors: Uncertainty, seal: Seal, readings: Sequence[Reading]
    ) -> None:
        self.sheet, self.derivation, self.errors, self.seal, self.readings = sheet, derivation, errors, seal, readings
        self.data, self.subject = derivation.data, derivation.data.subject
        (self.name,), self.is_weighted = self.subject.design.predictors, self.subject.weights is not None
        self.solver = solver_for(derivation) if sheet.live else None
        self.spare, self.first_result = SPARE_ROWS * bool(self.solver), 3 + self.is_weighted
        self.mark_column = self.first_result + len(INVERSE_FIELDS)
        self.ys, model = as_numbers([reading.y for reading in readings]), self.subject.original.model
        self.found = [read_back(reading, model, self.subject.level) for reading in readings] + [{}] * self.spare

    def write(self) -> Answers:
        sheet, subject = self.sheet, self.subject
        note = _LIVE if self.solver else _SEALED if sheet.live else subject.liveness()
        note += " The interval needs the reading's weight." * self.is_weighted
        write_heading(sheet, subject, "Inverse prediction", note, self.mark_column)
        sheet.repeat_header(HEADER_ROW)
        given, results = self._write_given(), self._write_results()
        x, _, low, high = results
        band = Band(low, high) if has_numbers(low) else None
        lack = lack_of_intervals(sheet, subject, x, low)
        return Answers(INVERSE, len(self.readings), given[:2], results, band, self._write_marks(x), lack)

    def _write_given(self) -> list[Column]:
        subject, look = self.subject, styles.INPUT if self.solver else styles.NUMBER
        columns: list[tuple[str | Live, list[Any], str]] = [
            (text(self.data.own_y_name), self.ys, styles.input_format(self.ys, subject.is_date(subject.fit.response))),
            ("Replicates", [int(reading.replicates) for reading in self.readings], "0"),
            ("Weight", [reading.weight for reading in self.readings], "General"),
        ]
        return [
            write_column(self.sheet, column, title, values + [None] * self.spare, look.showing(form))
            for column, (title, values, form) in enumerate(columns[: self.first_result - 1], 1)
        ]

    def _write_results(self) -> list[Column]:
        subject, (first, last) = self.subject, self.subject.ranges[self.name]
        errors = [found["se"] for found in self.found if found and found["se"] > 0]
        size = styles.magnitude([first, last, *[found.get("x") for found in self.found]])
        finest = min(errors, default=(last - first) / 100)
        form = styles.column_format(size, finest)
        days = [
            value // 1 for found in self.found for field, value in found.items() if field != "se" and is_number(value)
        ]
        x_form = styles.input_format([first, last, *days], True) if subject.is_date(self.name) else form
        rows = [self._results(index) for index in range(len(self.found))]
        columns: list[tuple[str | Live, styles.Look]] = [
            (text(self.data.input_name(self.name)), styles.RESULT.showing(x_form)),
            ("Standard error", styles.NUMBER.showing(form)),
            *[(f"{end} {subject.percent}", styles.NUMBER.showing(x_form)) for end in ("Lower", "Upper")],
        ]
        return [
            write_column(self.sheet, self.first_result + at, title, [row[at] for row in rows], look)
            for at, (title, look) in enumerate(columns)
        ]

    def _results(self, index: int) -> list[Live]:
        values = [self.found[index].get(field) for field in INVERSE_FIELDS]
        if not self.solver:
            return [self.seal.kept(value, "") for value in values]
        formulas = self._formulas(FIRST_ROW + index, self.solver, values[0])
        return [guarded(formula, value, "") for formula, value in zip(formulas, values, strict=True)]

    def _formulas(self, row: int, solver: Solver, value: float | None) -> list[str]:
        sheet, subject, sigma = self.sheet, self.subject, self.errors.sigma
        y, replicates, weight = (sheet.near(row, column) for column in (1, 2, 3))
        x, error = (sheet.near(row, self.first_result + offset) for offset in (0, 1))
        height = f"LN({y})" if subject.has_way_back else y
        t, root = self.errors.t_value, solver(height, x)
        trial = solver(height, f"({root.x})")  # the test of the slope cannot wait for x's cell, which it guards
        is_flat = f"IFERROR(ABS({trial.slope})<={t}*SQRT({self.errors.of_slopes(trial.shares)}),FALSE)"

        point = [subject.as_given(self.name, value)] if is_number(value) else None
        values = subject.xs_at([point])[0] if point else np.full(subject.xs.shape[1], np.nan)
        xs = self.data.terms.formulas({self.name: x})
        centred = write_centred(sheet, self.derivation, row, self.mark_column + 1, xs, f"ISNUMBER({x})", values)
        readings = f"MAX(1,{replicates})" + f"*SQRT({weight})^2" * self.is_weighted
        end = "{0}*EXP({1}{2}/{0})" if is_only_logged(subject.design, self.name) else "{0}{1}{2}"
        return [
            f'IF(ISNUMBER({y}),IF({is_flat},"",{root.x}),"")',
            f"SQRT({self.errors.of_mean(xs, centred)}+{sigma}^2/({readings}))/ABS({root.slope})+0*{x}",
            *[end.format(x, sign, f"{t}*{error}") for sign in "-+"],
        ]

    def _write_marks(self, xs: Column) -> Column:
        subject, marks, (low, high) = self.subject, [], self.data.ends(self.name)
        for index, x in enumerate(xs.cells):
            told = invert_at(self.readings[index], subject.original, subject.level) if self.found[index] else {}
            mark = when(f"OR({x}<{low},{x}>{high})", bool(told.get("extrapolation")), "extrapolation", "")
            is_typed = f"ISNUMBER({self.sheet.near(FIRST_ROW + index, 1)})"
            unknown = when(is_typed, bool(told), NO_ROOT, "") if self.solver else told["reason"] or ""
            marks.append(if_defined(x, mark, unknown))
        self.sheet.widen(self.mark_column, len(NO_ROOT) + 4)
        return write_column(self.sheet, self.mark_column, "Note", marks, styles.MARK)
