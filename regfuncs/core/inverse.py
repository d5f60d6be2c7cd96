"""Inverse prediction, or calibration: the x at which a fit gives y, and how well that x is known."""

import functools
import math
from typing import Any

import numpy as np

from regfuncs.core.applying import Rows, evaluate
from regfuncs.core.branches import Function
from regfuncs.core.curves import LOGS_Y, is_only_logged
from regfuncs.core.design import CATEGORY, DATE, NUMBER
from regfuncs.core.layout import OUTPUT_FIELDS, Fault, Head, Output
from regfuncs.core.model import Model, critical_value
from regfuncs.core.plan import raise_fault
from regfuncs.core.serials import real_column
from regfuncs.errors import InputError

INVERSE_FIELDS = OUTPUT_FIELDS[Output.INVERSE]

_function_of = functools.lru_cache(maxsize=256)(Function)


def check_invertible(model: Model) -> None:
    """Raises unless the fit is a function of one number or date."""
    if len(model.predictors) > 1:
        raise InputError(
            f"inverse prediction needs one x, but the fit has {', '.join(model.predictors)}; fit y on that x alone,"
            " for each group if need be"
        )
    if model.design.categories or model.has_absorbed or CATEGORY in model.input_kinds.values():
        raise InputError(f"inverse prediction needs a number, but the fit makes a category of {model.predictors[0]}")


def check_response(model: Model, kind: str) -> None:
    """Raises if values of this kind cannot be the fit's y."""
    if {model.kinds[-1:], kind} == {NUMBER, DATE}:
        had, wanted = ("numbers", "a number") if kind == DATE else ("dates", "a date")
        raise InputError(f"{model.response or 'y'} was {had} in the fit; give {wanted} to find its x")


def inverse(
    model: Model, y: Any, replicates: Any = 1, level: float = 0.95, weights: Any = None
) -> dict[str, np.ndarray]:
    """For an array of y: `x`, its standard error `se`, and x ∓ t·se as `low` and `high`, with NaN for undefined.

    y is on the scale of the fit's predictions, and is the mean of `replicates` readings that each have the weight
    `weights`. Either is one number or an array. A weighted fit without `weights` gives only x. A date x is a serial
    number. The error is the delta method's: that of y less the fitted value, over the slope. If x enters only
    through its log, the interval is formed on that scale.
    """
    check_invertible(model)
    y, readings = np.atleast_1d(np.asarray(y, float)), _total_weight(model, replicates, weights)
    (model, y), t = _as_fitted(model, y), critical_value(model, level)
    if math.isnan(model.words[Head.rank]):
        return {name: np.full(len(y), np.nan) for name in INVERSE_FIELDS}
    with np.errstate(all="ignore"):
        function = _function_of(model)
        x, _ = _only_root(function, y)
        _, slope = function.height_and_slope(x)
        at = Rows([real_column(x, model.input_kinds.get(model.predictors[0]) == DATE)])
        interval = evaluate(model, Output.INTERVAL, at, level)
        x[~np.isfinite(interval["fitted"]) | (np.abs(slope) <= t * function.slope_error(x))] = np.nan
        se = np.hypot(interval["se_fit"], model.words[Head.sigma] / np.sqrt(readings)) / np.abs(slope)
        se[np.isnan(x) | np.isinf(se)] = np.nan
        reach = np.array([-t * se, t * se])
        ends = x * np.exp(reach / x) if is_only_logged(model.design, model.predictors[0]) else x + reach
        ends[np.isinf(ends)] = np.nan
        return dict(zip(INVERSE_FIELDS, (x, se, *ends), strict=True))


def why_undefined(model: Model, y: float, level: float = 0.95) -> str | None:
    """A clause that says why `inverse` has no x for this y, or None if it has one."""
    if math.isfinite(inverse(model, y, level=level)["x"][0]):
        return None
    if math.isnan(model.words[Head.rank]):
        return "there is no fit"
    if not _function_of(model).coordinates.is_kept[1:].all():
        return "a term was left out as collinear"
    model, target = _as_fitted(model, np.array([y], float))
    with np.errstate(all="ignore"):
        _, (count,) = _only_root(_function_of(model), target)
    if count > 1:
        return "the curve reaches it more than once"
    if not count and any(model.coefficients):
        return "the curve does not reach it"
    return "the slope there is not distinguishable from 0"


def _as_fitted(model: Model, y: np.ndarray) -> tuple[Model, np.ndarray]:
    with np.errstate(all="ignore"):
        return model.on_fitted_scale, np.log(y) if model.curve in LOGS_Y else y


def _only_root(function: Function, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The root, and how many there are. Roots beyond the data count only if there is none among them."""
    roots, (low, high) = function.roots(y), function.span
    margin = 1e-9 * (high - low)
    is_inside = (low - margin <= roots) & (roots <= high + margin)
    counted = np.isfinite(roots) & (is_inside | ~is_inside.any(axis=0))
    counts = counted.sum(axis=0)
    return np.where(counts == 1, roots.sum(axis=0, where=counted), np.nan), counts


def _total_weight(model: Model, replicates: Any, weights: Any) -> np.ndarray:
    counts = np.asarray(replicates)
    wrong = counts[(counts < 1) | (np.floor(counts) < counts)].tolist() if counts.dtype.kind in "iuf" else [replicates]
    if wrong:
        raise InputError(f"replicates is {wrong[0]!r}; give the number of readings that y is the mean of, 1 or more")
    if isinstance(weights, str):
        raise InputError(f"weights is {weights!r}; give each reading's weight as a number")
    each = np.asarray((np.nan if model.is_weighted else 1) if weights is None else weights, float)
    raise_fault(Fault.NEGATIVE_WEIGHT if (each < 0).any() else Fault.NONE)
    return counts * each
