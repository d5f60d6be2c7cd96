"""Predictions at a few points, and whether they reach beyond the data."""

from collections.abc import Sequence
from typing import Any

from regfuncs.fitting.groups import Group
from regfuncs.sources.points import as_numbers


def is_extrapolation(point: Sequence[Any], group: Group) -> bool:
    """Whether any predictor is outside its range in the rows that were fitted."""
    pairs = zip(as_numbers(point), map(as_numbers, group.ranges), strict=True)
    return any(value < low or value > high for value, (low, high) in pairs)


def predict_at(point: Sequence[Any], group: Group) -> dict[str, Any]:
    x = dict(zip(group.fit.model.predictors, point, strict=True))
    return {"x": x, **group.fit.interval(x), "extrapolation": is_extrapolation(point, group)}
