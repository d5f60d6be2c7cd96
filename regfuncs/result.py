"""A fit, as Python sees it."""

import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np

from regfuncs.core.arrays import Column
from regfuncs.core.diagnostics import durbin_watson
from regfuncs.core.equation import equation
from regfuncs.core.layout import FIRST_LINE_STAT, MODEL_VERSION, STAT_COUNT, Output, Stat, Status
from regfuncs.core.model import Model, defined
from regfuncs.core.plan import NAME_SEPARATOR
from regfuncs.core.stored import read_model
from regfuncs.core.worked import Worked, work_through
from regfuncs.errors import InputError
from regfuncs.sources.arrays import as_floats, check_indexes, check_lengths, to_column
from regfuncs.sources.predictors import match_predictors

T = TypeVar("T")
STATS = struct.Struct(f"{STAT_COUNT}d")


class _Statistic(Generic[T]):
    """A field of the fit, unpacked only when it is read."""

    def __init__(self, kind: type[T]) -> None:
        self.kind: Any = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self.index = Stat[name].value

    @overload
    def __get__(self, fit: None, owner: type) -> Self: ...
    @overload
    def __get__(self, fit: "Fit", owner: type) -> T | None: ...
    def __get__(self, fit: "Fit | None", owner: type) -> Any:
        if fit is None:
            return self
        value = STATS.unpack(fit._stats)[self.index]
        return None if value != value or (self.index >= FIRST_LINE_STAT and not fit.is_line) else self.kind(value)


@dataclass(frozen=True, repr=False)
class Fit:
    """An immutable least-squares fit, with the fields of SQL's `regr_fit`. An undefined statistic is None.

    The per-row methods answer in kind: a number for a number, a list (with None) for a list, and a NumPy array
    (with NaN) for an array, a Series or a frame.
    """

    _stats: bytes
    model: Model
    response: str = "y"
    dates: tuple[str, ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)

    n = _Statistic(int)
    n_skipped = _Statistic(int)
    intercept = _Statistic(float)
    r2 = _Statistic(float)
    adj_r2 = _Statistic(float)
    sigma = _Statistic(float)
    df = _Statistic(int)
    f_stat = _Statistic(float)
    p_value = _Statistic(float)
    slope = _Statistic(float)
    slope_se = _Statistic(float)
    intercept_se = _Statistic(float)
    r = _Statistic(float)
    x_mean = _Statistic(float)
    y_mean = _Statistic(float)
    ss_x = _Statistic(float)
    ss_y = _Statistic(float)
    ss_xy = _Statistic(float)

    @property
    def status(self) -> str:
        """`ok`, or why something is undefined: `collinear`, `constant_x`, `too_few_rows` or `out_of_range`."""
        return Status(int(STATS.unpack(self._stats)[Stat.status])).name

    @property
    def coefficients(self) -> list[float | None]:
        """The terms' coefficients, in order, without the intercept."""
        return self.model.coefficients

    @property
    def is_line(self) -> bool:
        """Whether this is a straight line in one x, and so has `slope`, `r` and the rest."""
        return len(self.model.terms) == 1

    @classmethod
    def from_struct(cls, struct: Mapping[str, Any]) -> "Fit":
        """The fit that `regr_fit` returned, fetched from a query, a table or a Parquet file."""
        model = read_model(struct)
        try:
            numbers = {**struct, "status": Status[struct["status"]]}
            values = [math.nan if (value := numbers.get(stat.name)) is None else float(value) for stat in Stat]
            if math.inf in map(abs, values) or values[Stat.r2] < 0:
                raise ValueError("a statistic is out of its range")
            return cls(STATS.pack(*values), model)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"this is not a whole fit ({error!r}); pass the struct that regr_fit returned") from None

    def to_struct(self) -> dict[str, Any]:
        """The fields of `regr_fit`'s struct, in its order."""
        names = [stat.name for stat in Stat][: STAT_COUNT if self.is_line else FIRST_LINE_STAT]
        names.insert(Stat.intercept + 1, "coefficients")
        terms = NAME_SEPARATOR.join(self.model.terms)
        model = {"version": MODEL_VERSION, "terms": terms, "numbers": self.model.numbers}
        return {name: getattr(self, name) for name in names} | {"model": model}

    def predict(self, x: Any) -> Any:
        """The fitted value at x. Named predictors are matched by name."""
        return self._per_row(Output.FITTED, x)["fitted"]

    def interval(self, x: Any, level: float = 0.95) -> dict[str, Any]:
        """`fitted`, `se_fit`, the mean's interval (`ci_low`, `ci_high`) and a new row's (`pi_low`, `pi_high`)."""
        return self._per_row(Output.INTERVAL, x, level=level)

    def residuals(self, y: Any, x: Any) -> Any:
        """y less the fitted value."""
        return self._per_row(Output.INFLUENCE, x, {"y": y})["residual"]

    def influence(self, y: Any, x: Any, weights: Any = None) -> dict[str, Any]:
        """`fitted`, `residual`, `leverage`, `std_residual` and `cooks_d` for the rows that were fitted."""
        return self._per_row(Output.INFLUENCE, x, self._observed(y, weights))

    def durbin_watson(self, y: Any, x: Any, weights: Any = None) -> float | None:
        """The Durbin-Watson statistic of the rows that were fitted, in the order given."""
        columns, _ = self._columns(x, self._observed(y, weights))
        residuals = self.model.evaluate(Output.INFLUENCE, columns)["residual"]
        return durbin_watson(residuals, None if weights is None else as_floats(columns[-1]))

    def terms(self, level: float = 0.95) -> list[dict[str, Any]]:
        """A row for each term, intercept first: estimate, standard error, t, p-value and confidence interval."""
        return self.model.term_table(level)

    def anova(self) -> list[dict[str, Any]]:
        """The rows Regression, Residual and Total, each with `source`, `df`, `ss` and `ms`."""
        return self.model.anova()

    def equation(self) -> str | None:
        """Like `y = -0.144848x + 6.40121`: six digits, more where the fitted values need them."""
        return equation(self.model)

    def worked(self, y: Any, x: Any) -> Worked:
        """The textbook's table, its totals and the steps to the line, for the rows that were fitted."""
        if not self.is_line or not self.model.has_intercept or self.model.is_weighted:
            raise InputError("the worked steps are for a straight line in one x, with an intercept and no weights")
        columns, _ = self._columns(x, {"y": y})
        return work_through(self.model.evaluate(Output.WORKED, columns), self.to_struct(), self.model)

    def __repr__(self) -> str:
        from regfuncs.render import summary_text

        return summary_text(self)

    def _repr_html_(self) -> str:
        from regfuncs.render import summary_html

        return summary_html(self)

    def _observed(self, y: Any, weights: Any) -> dict[str, Any]:
        if self.model.is_weighted != (weights is not None):
            raise InputError(
                "this fit is weighted; pass the same weights"
                if weights is None
                else "this fit has no weights; leave them out here, or fit with them"
            )
        return {"y": y} if weights is None else {"y": y, "weights": weights}

    def _columns(self, x: Any, observed: dict[str, Any]) -> tuple[list[Column], str]:
        labelled, shape = match_predictors(x, self.model.predictors, self.model.is_named)
        if shape != "row":
            check_indexes({"x": x, **observed})
        labelled += [
            (label, to_column(np.atleast_1d(v) if shape == "row" else v, label)) for label, v in observed.items()
        ]
        check_lengths(labelled)
        return [column for _, column in labelled], shape

    def _per_row(
        self, output: Output, x: Any, observed: dict[str, Any] | None = None, level: float = 0.95
    ) -> dict[str, Any]:
        columns, shape = self._columns(x, observed or {})
        fields = self.model.evaluate(output, columns, level)
        if shape == "array":
            return fields
        lists = {name: [defined(value) for value in values.tolist()] for name, values in fields.items()}
        return {name: values[0] for name, values in lists.items()} if shape == "row" else lists
