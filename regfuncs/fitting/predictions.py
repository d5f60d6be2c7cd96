"""Predictions and inverse predictions at a few points, and whether they reach beyond the data."""

from collections.abc import Sequence
from typing import Any

from regfuncs.core.inverse import inverse, why_undefined
from regfuncs.core.model import defined
from regfuncs.core.serials import as_date
from regfuncs.result import Fit
from regfuncs.sources.points import as_numbers
from regfuncs.sources.readings import Reading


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
    return {"x": x, **interval, "extrapolation": is_extrapolation(x, fit)}


def invert_at(reading: Reading, fit: Fit, level: float = 0.95) -> dict[str, Any]:
    """`regr_inverse`'s fields, with dates for a date x, and the `reason` if there is no x."""
    (y,), name = as_numbers([reading.y]), fit.model.predictors[0]
    arrays = inverse(fit.model, y, reading.replicates, level, reading.weight)
    found: dict[str, Any] = {field: defined(float(values[0])) for field, values in arrays.items()}
    reason = why_undefined(fit.model, y, level) if found["x"] is None else None
    is_outside = not reason and is_extrapolation({name: found["x"]}, fit)
    if name in fit.dates:
        found |= {field: as_date(arrays[field][0]) for field in ("x", "low", "high")}
    return {"y": reading.y, "replicates": reading.replicates, **found, "extrapolation": is_outside, "reason": reason}
