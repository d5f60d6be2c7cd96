"""Predictions at a few points, and whether they reach beyond the data."""

from collections.abc import Sequence
from typing import Any

from regfuncs.result import Fit
from regfuncs.sources.points import as_numbers


def is_extrapolation(x: dict[str, Any], fit: Fit) -> bool:
    """Whether any number or date is outside its range in the rows that were fitted."""
    numbers = fit.model.design.numbers
    return any(
        not low <= as_numbers([value])[0] <= high and low <= high
        for (name, value), (low, high) in zip(x.items(), fit.model.ranges, strict=False)
        if name in numbers
    )


def predict_at(point: Sequence[Any], fit: Fit) -> dict[str, Any]:
    """`point` has a value for each predictor, and then perhaps a weight."""
    x = dict(zip(fit.model.predictors, point, strict=False))
    interval = fit.interval(x, weights=next(iter(point[len(x) :]), None))
    return {"x": x, **interval, "extrapolation": is_extrapolation(x, fit)}
