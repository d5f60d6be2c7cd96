"""A fit's rows as cells hold them: its inputs, and the terms and left side that are made from those."""

import contextlib
import datetime as dt
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from regfuncs.core.applying import form_terms
from regfuncs.core.curves import LOGS_Y
from regfuncs.core.design import CALENDARS, CATEGORY, DATE, Design
from regfuncs.core.encoding import SECONDS_PER_DAY, UNIX_EPOCH_SERIAL
from regfuncs.core.levels import level_of, places_by_value
from regfuncs.core.pulls import solution_covariance
from regfuncs.core.worked import NormalEquations, Worked, normal_equations
from regfuncs.fitting.rows import Rows
from regfuncs.result import Fit
from regfuncs.sources.arrays import as_floats, to_column
from regfuncs.sources.labels import to_predictor


@dataclass(frozen=True)
class Shown:
    original: Fit
    rows: Rows

    @cached_property
    def fit(self) -> Fit:
        """As least squares saw it, which for a curve is on the logs."""
        return replace(self.original, model=self.original.model.on_fitted_scale)

    @property
    def has_way_back(self) -> bool:
        """Whether answers are on y's own scale, though the fit is of its log."""
        return self.original.curve in LOGS_Y

    @property
    def fitted_title(self) -> str:
        """It names the left side where a reader might take the values for y's own."""
        return f"Fitted {self.fit.response}" if self.original.model.design.is_transformed else "Fitted"

    @property
    def count(self) -> int:
        return len(self.rows.numbers)

    @property
    def is_sample(self) -> bool:
        return self.count < (self.fit.n or 0)

    @cached_property
    def design(self) -> Design:
        return self.fit.model.design

    @property
    def is_plain(self) -> bool:
        """Whether the terms are just the inputs, or one input's powers."""
        return not self.fit.model.recipe

    @cached_property
    def linear(self) -> Fit:
        """The same fit, taking its terms as they stand in cells."""
        return replace(self.fit, model=self.fit.model._replace(kinds="", recipe=""))

    def is_text(self, name: str) -> bool:
        return self.fit.model.input_kinds.get(name) == CATEGORY

    def is_date(self, name: str) -> bool:
        return self.fit.model.input_kinds.get(name) == DATE

    @cached_property
    def inputs(self) -> dict[str, np.ndarray]:
        return {name: values if self.is_text(name) else _floats(values) for name, values in self.rows.inputs.items()}

    @cached_property
    def _made(self) -> np.ndarray:
        """A column for each term, and then the left side."""
        if self.is_plain:
            return np.column_stack(list(self.inputs.values()))
        return self._through_design(self.rows.inputs, self.design.observed)

    @property
    def xs(self) -> np.ndarray:
        """A row of terms for each row on show. A plain polynomial has only its x."""
        return self._made[:, :-1]

    @cached_property
    def y(self) -> np.ndarray:
        """The left side."""
        name, *operands = self.design.response.expression
        return self.inputs[operands[0]] if name == "input" else self._made[:, -1]

    @property
    def own_y(self) -> np.ndarray:
        """On the scale of the predictions."""
        return self.inputs[self.design.observed[0]] if self.has_way_back else self.y

    @cached_property
    def weights(self) -> np.ndarray | None:
        return None if self.rows.weights is None else _floats(self.rows.weights)

    def xs_at(self, points: Sequence[Sequence[Any]]) -> np.ndarray:
        """As `xs`, for points of a value for each predictor, and with NaN where the fit has no such term."""
        columns = dict(zip(self.design.predictors, map(list, zip(*points, strict=False)), strict=False))
        if self.is_plain:
            return np.column_stack([_floats(values) for values in columns.values()])
        terms = self._through_design(columns, ())
        return np.where(np.isfinite(terms).all(1, keepdims=True), terms, np.nan)

    def _through_design(self, given: Mapping[str, Any], observed: Sequence[str]) -> np.ndarray:
        sides = ([to_predictor(given[name], name) for name in names] for names in (self.design.predictors, observed))
        return np.column_stack([column.values.real for column in form_terms(self.fit.model, *sides)])

    def as_cell(self, name: str, value: Any) -> Any:
        """A predictor's value as it would be typed into a cell."""
        if not self.is_text(name):
            return float(_floats([value])[0])
        levels = next(own.levels for own in self.design.named if own.expression == ("input", name))
        with contextlib.suppress(KeyError):
            return value if isinstance(value, str) else levels[places_by_value(levels)[level_of(value)]]
        return level_of(value)

    def as_given(self, name: str, cell: Any) -> Any:
        """The reverse: a date is a date again."""
        if not self.is_date(name):
            return cell
        ticks = round((cell - UNIX_EPOCH_SERIAL) * SECONDS_PER_DAY * 1e6)
        return np.datetime64(ticks if abs(ticks) < 2**63 else "NaT", "us")

    @cached_property
    def levels(self) -> dict[int, list[Any]]:
        """For each category, what a cell holds or a formula gives at each of its levels."""
        found: dict[int, list[Any]] = {}
        for index in self.design.categories:
            levels, (operation, operand, *_) = (
                self.design.variables[index].levels,
                self.design.variables[index].expression,
            )
            if operation in CALENDARS:
                found[index] = [CALENDARS[operation].index(level) + 1 for level in levels]
            elif operation == "input" and self.is_text(operand):
                found[index] = list(levels)
            elif operation == "input" and self.is_date(operand):
                found[index] = _floats(list(map(dt.datetime.fromisoformat, levels))).tolist()
            else:
                found[index] = list(map(float, levels))
        return found

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Each predictor's least and greatest value in all the rows that were fitted."""
        return dict(zip(self.design.predictors, self.fit.model.ranges, strict=False))

    @cached_property
    def x_ranges(self) -> list[tuple[float, float]]:
        """Likewise for the columns of `xs`."""
        if self.is_plain:
            return self.fit.model.ranges
        return list(zip(self.xs.min(0).tolist(), self.xs.max(0).tolist(), strict=True))

    @cached_property
    def y_spread(self) -> float:
        """The natural size of a difference in the left side."""
        return float(np.ptp(self.y)) or abs(float(self.y[0])) or 1.0

    @cached_property
    def term_scales(self) -> list[float]:
        """For each coefficient, the size at which it would matter."""
        model, scales = self.fit.model, [self.y_spread] * self.fit.model.has_intercept
        reaches = [max(map(abs, ends)) for ends in model.ranges]
        for reach in reaches if self.is_plain else model.words[model.offsets.reaches : model.offsets.centres]:
            scale = self.y_spread
            scales += [scale := scale / (reach if reach > 0 else 1.0) for _ in range(model.degree)]
        return scales

    @cached_property
    def sums(self) -> dict[str, Any]:
        """The sums of squares, by their source."""
        return {row["source"]: row["ss"] for row in self.fit.anova()}

    @property
    def _arguments(self) -> tuple[Any, ...]:
        if not self.is_plain:
            return self.rows.inputs, None, self.rows.weights
        *xs, y = self.rows.inputs.values()
        return y, dict(zip(self.fit.model.predictors, xs, strict=True)), self.rows.weights

    @cached_property
    def influence(self) -> dict[str, list[float]]:
        """With a way back, also the `curve` and each row's `gap` from it, on y's own scale."""
        found = self.fit.influence(*self._arguments)
        if self.has_way_back:
            own = self.original.influence(*self._arguments)
            found |= {"curve": own["fitted"], "gap": own["residual"]}
        return {name: values.tolist() for name, values in found.items()}

    @cached_property
    def durbin_watson(self) -> float | None:
        return self.rows.durbin_watson if self.is_sample else self.fit.durbin_watson(*self._arguments)

    @cached_property
    def worked(self) -> Worked:
        y, x, _ = self._arguments if self.is_plain else (self.y, self.xs[:, 0], None)
        return (self.fit if self.is_plain else self.linear).worked(y, x)

    @cached_property
    def equations(self) -> NormalEquations:
        low, high = self.x_ranges[0]
        decimals = 1 - math.floor(math.log10(high - low)) if high > low else 0
        return normal_equations(self.fit.model, round(float(np.average(self.xs[:, 0], weights=self.weights)), decimals))

    @cached_property
    def sandwich(self) -> np.ndarray:
        return solution_covariance(self.fit.model, self.equations)


def _floats(values: Sequence[Any] | np.ndarray) -> np.ndarray:
    return as_floats(to_column(values, "x"))
