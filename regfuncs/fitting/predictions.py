"""Predictions and inverse predictions at a few points, and whether they reach beyond the data."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regfuncs.core.design import inputs_in
from regfuncs.core.inverse import inverse, why_undefined
from regfuncs.core.model import defined
from regfuncs.core.program import Program, derive_from
from regfuncs.core.serials import as_date, real_column
from regfuncs.result import Fit
from regfuncs.sources.points import as_numbers
from regfuncs.sources.readings import Reading
from regfuncs.tables import NO_PREDICTION

TOO_LARGE = "the value is too large to hold"
LONG_SPAN = 28  # days. Over more, whole dates are answered with whole dates


def is_extrapolation(x: dict[str, Any], fit: Fit) -> bool:
    """Whether any number or date is outside its range in the rows that were fitted."""
    numbers = fit.model.design.numbers
    return any(
        not low <= as_numbers([value])[0] <= high and low <= high
        for (name, value), (low, high) in zip(x.items(), fit.model.ranges, strict=False)
        if name in numbers
    )


def predict_at(point: Sequence[Any], fit: Fit, level: float = 0.95) -> dict[str, Any]:
    """`point` has a value for each predictor, and then perhaps a weight."""
    x = dict(zip(fit.model.predictors, point, strict=False))
    interval = fit.interval(x, level, weights=next(iter(point[len(x) :]), None))
    reason = _why_no_prediction(x, fit) if interval["fitted"] is None else None
    return {"x": x, **interval, "extrapolation": is_extrapolation(x, fit), "reason": reason}


def _why_no_prediction(x: dict[str, Any], fit: Fit) -> str:
    if fit.df is None:
        return "there is no fit"
    design = fit.model.design
    amounts = [own for at, own in enumerate(design.variables) if at not in design.categories]
    for name, expression in (part for variable in amounts for part in variable.parts):
        inputs = tuple(dict.fromkeys(inputs_in(expression)))
        columns = [real_column(np.array(as_numbers([x[own]]))) for own in inputs]
        if not np.isfinite(derive_from(Program(inputs).pack([expression]), columns).real).all():
            return f"{name} is undefined or infinite here"
    takes_any_row = not (design.categories or design.absorbed or None in fit.coefficients)
    is_log_known = fit.curve and replace(fit, model=fit.model.on_fitted_scale).predict(x) is not None
    return TOO_LARGE if takes_any_row or is_log_known else NO_PREDICTION


def invert_at(reading: Reading, fit: Fit, level: float = 0.95) -> dict[str, Any]:
    """`regr_inverse`'s fields, with dates for a date x, and the `reason` if there is no x."""
    (y,), name = as_numbers([reading.y]), fit.model.predictors[0]
    arrays = inverse(fit.model, y, reading.replicates, level, reading.weight)
    found: dict[str, Any] = {field: defined(float(values[0])) for field, values in arrays.items()}
    reason = why_undefined(fit.model, y, level) if found["x"] is None else None
    is_outside = not reason and is_extrapolation({name: found["x"]}, fit)
    if name in fit.dates:
        is_daily = any(low % 1 == high % 1 == 0 and high - low > LONG_SPAN for low, high in fit.model.ranges)
        found |= {
            field: as_date((arrays[field].round() if is_daily else arrays[field])[0]) for field in ("x", "low", "high")
        }
    return {"y": reading.y, "replicates": reading.replicates, **found, "extrapolation": is_outside, "reason": reason}
