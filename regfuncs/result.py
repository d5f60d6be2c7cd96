"""A fit, as Python sees it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from regfuncs.core.applying import Rows, evaluate
from regfuncs.core.design import DATE, UNKNOWN
from regfuncs.core.diagnostics import durbin_watson
from regfuncs.core.inverse import check_response, inverse
from regfuncs.core.layout import Output
from regfuncs.core.model import defined, printable_name
from regfuncs.core.solution import Solution
from regfuncs.core.worked import Worked, work_through
from regfuncs.errors import InputError
from regfuncs.plotting import check_matplotlib
from regfuncs.render import summary_html, summary_text
from regfuncs.sources.arrays import as_floats, check_indexes, check_lengths, is_scalar, to_column
from regfuncs.sources.predictors import column_names, match_predictors, pick_named
from regfuncs.sources.variables import is_frame
from regfuncs.tables import Findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Solution):
    """An immutable least-squares fit, with the fields of SQL's `regr_fit`. An undefined statistic is None.

    The per-row methods answer in kind: a number for a number, a list (with None) for a list, and a NumPy array
    (with NaN) for an array, a Series or a frame.
    """

    def predict(self, x: Any, strict: bool = True) -> Any:
        """The fitted value at x. Named predictors are matched by name. Where a term was left out as collinear, a row
        that breaks the collinearity has none, unless `strict` is False."""
        return self._per_row(Output.FITTED if strict else Output.EXTENDED, x)["fitted"]

    def interval(self, x: Any, level: float = 0.95, weights: Any = None) -> dict[str, Any]:
        """`fitted`, `se_fit`, the mean's interval (`ci_low`, `ci_high`) and a new row's (`pi_low`, `pi_high`). For a
        weighted fit, the last needs the new rows' `weights`."""
        return self._per_row(Output.INTERVAL, x, weights=weights, level=level)

    def inverse(self, y: Any, replicates: Any = 1, level: float = 0.95, weights: Any = None) -> dict[str, Any]:
        """Calibration: the `x` at which the fit gives y, its standard error `se`, and its interval `low` to `high`.
        y is the mean of `replicates` readings. For a weighted fit, all but `x` need each reading's `weights`."""
        arguments = {"y": [y] if is_scalar(y) else y, "replicates": replicates, "weights": weights}
        check_indexes(arguments)
        columns = [(name, to_column(own, name)) for name, own in arguments.items() if not is_scalar(own)]
        check_lengths(columns)
        check_response(self.model, "" if columns[0][1].is_all_missing else columns[0][1].kind)
        fields = inverse(self.model, level=level, **arguments | {name: as_floats(own) for name, own in columns})
        return _in_kind(fields, "row" if is_scalar(y) else "list" if isinstance(y, list | tuple) else "array")

    def residuals(self, y: Any, x: Any = None) -> Any:
        """y less the fitted value. This and the next two also take one table that has both, in place of y and x."""
        return self._per_row(Output.INFLUENCE, x, y, 1 if self.model.is_weighted else None)["residual"]

    def influence(self, y: Any, x: Any = None, weights: Any = None) -> dict[str, Any]:
        """`fitted`, `residual`, `leverage`, `std_residual` and `cooks_d` for the rows that were fitted."""
        return self._per_row(Output.INFLUENCE, x, y, weights)

    def durbin_watson(self, y: Any, x: Any = None, weights: Any = None) -> float | None:
        """The Durbin-Watson statistic of the rows that were fitted, in the order given."""
        rows, _ = self._rows(Output.INFLUENCE, x, y, weights)
        residuals = evaluate(self.model.on_fitted_scale, Output.INFLUENCE, rows)["residual"]
        return durbin_watson(residuals, rows.weights and as_floats(rows.weights))

    def plot(self, y: Any, x: Any = None, weights: Any = None, level: float = 0.95) -> "Figure":
        """A Matplotlib figure of the rows that were fitted: the fit with its band, and the residual checks. With one
        table in place of y and x, `weights` may name its column."""
        check_matplotlib()
        from regfuncs.plotting.figures import one_fit
        from regfuncs.plotting.subject import Subject

        if x is None and not is_frame(y):
            raise InputError("plot needs the rows in memory: y and x, or a frame. For a file, use regfuncs fit --plot")
        if x is None and isinstance(weights, str):
            (weights,) = pick_named(y, [weights]).values()
        return one_fit(Subject(self, self._rows(Output.INFLUENCE, x, y, weights)[0], Findings(level)))

    def worked(self, y: Any, x: Any) -> Worked:
        """The textbook's table, its totals and the steps to the line, for the rows that were fitted."""
        if not self.is_line or not self.model.has_intercept or self.model.is_weighted:
            raise InputError("the worked steps are for a straight line in one x, with an intercept and no weights")
        rows, _ = self._rows(Output.WORKED, x, y, None)
        return work_through(evaluate(self.model, Output.WORKED, rows), self.to_struct(), self.model)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self.to_struct(), self.notes)

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """For pickles of the first release, which kept y's name and the dates beside a model of format 1."""
        model = fields["model"]._replace(response=printable_name(fields["response"]))
        kinds = [DATE if name in fields["dates"] else UNKNOWN for name in (*model.predictors, fields["response"])]
        vars(self).update(_stats=fields["_stats"], model=model.with_kinds("".join(kinds)), notes=fields["notes"])

    def __repr__(self) -> str:
        return summary_text(self)

    def _repr_html_(self) -> str:
        return summary_html(self)

    def _rows(self, output: Output, x: Any, y: Any, weights: Any) -> tuple[Rows, str]:
        """With the form of x: one `row`, a `list` or an `array`."""
        model, observed = self.model, {"y": y} if output >= Output.INFLUENCE else {}
        if observed and x is None and column_names(y) is not None:
            if not model.response:
                raise InputError("this fit's y was given without its name; pass y, and then x or the table")
            x, observed = pick_named(y, model.predictors), pick_named(y, model.observed)
        elif len(observed) not in (0, len(model.observed)):
            raise InputError(f"the fit's left side is {model.response}; give one table, in place of y and x")
        predictors, shape = match_predictors(x, model.predictors, model.is_named)
        if shape != "row":
            check_indexes({"x": x, **observed, "weights": weights})
        count = len(predictors[0][1].values)
        others = [
            (label, to_column([value] if shape == "row" and is_scalar(value) else value, label))
            for label, value in observed.items()
        ]
        if weights is not None:
            others.append(("weights", to_column(np.full(count, weights) if is_scalar(weights) else weights, "weights")))
        check_lengths(predictors + others)
        columns = [column for _, column in others]
        return Rows([column for _, column in predictors], columns[: len(observed)], *columns[len(observed) :]), shape

    def _per_row(
        self, output: Output, x: Any, y: Any = None, weights: Any = None, level: float = 0.95
    ) -> dict[str, Any]:
        rows, shape = self._rows(output, x, y, weights)
        return _in_kind(evaluate(self.model, output, rows, level), shape)


def _in_kind(fields: dict[str, np.ndarray], shape: str) -> dict[str, Any]:
    if shape == "array":
        return fields
    lists = {name: [defined(value) for value in values.tolist()] for name, values in fields.items()}
    return {name: values[0] for name, values in lists.items()} if shape == "row" else lists


def restore(struct: dict[str, Any], notes: tuple[str, ...]) -> Fit:
    """What a pickle calls. It holds only the stored format and this name, so modules are free to move."""
    return replace(Fit.from_struct(struct), notes=notes)


restore.__module__, restore.__qualname__ = "regfuncs", "_restore"
