"""A fit, as Python sees it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regfuncs.core.arrays import Column
from regfuncs.core.diagnostics import durbin_watson
from regfuncs.core.layout import Output
from regfuncs.core.model import defined
from regfuncs.core.solution import Solution
from regfuncs.core.worked import Worked, work_through
from regfuncs.errors import InputError
from regfuncs.render import summary_html, summary_text
from regfuncs.sources.arrays import as_floats, check_indexes, check_lengths, to_column
from regfuncs.sources.predictors import match_predictors


@dataclass(frozen=True, repr=False)
class Fit(Solution):
    """An immutable least-squares fit, with the fields of SQL's `regr_fit`. An undefined statistic is None.

    The per-row methods answer in kind: a number for a number, a list (with None) for a list, and a NumPy array
    (with NaN) for an array, a Series or a frame.
    """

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

    def worked(self, y: Any, x: Any) -> Worked:
        """The textbook's table, its totals and the steps to the line, for the rows that were fitted."""
        if not self.is_line or not self.model.has_intercept or self.model.is_weighted:
            raise InputError("the worked steps are for a straight line in one x, with an intercept and no weights")
        columns, _ = self._columns(x, {"y": y})
        return work_through(self.model.evaluate(Output.WORKED, columns), self.to_struct(), self.model)

    def __repr__(self) -> str:
        return summary_text(self)

    def _repr_html_(self) -> str:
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
