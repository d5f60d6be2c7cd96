"""What a fit's residuals say of it."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from regfuncs.core.model import defined

# The usual rules of thumb for a row that deserves a look.
LARGE_RESIDUAL = 2  # standardised
HIGH_LEVERAGE = 3  # times the average
LARGE_COOKS_D = 1

# A pattern is remarked on only if it is both large and beyond chance.
STRONG_CORRELATION = 0.5  # of each residual with the next, which is a Durbin-Watson statistic of 1
WIDE_FAN = 2  # the residuals' size in one outer third of the fitted values, over that in the other
BEYOND_CHANCE = 3  # standard errors
MOST_TIES = 0.1  # the share of rows that may repeat the one before, in what is still an order


class Verdict(NamedTuple):
    """What is wrong with the classical standard errors."""

    autocorrelated_along: str | None = None  # the predictor in whose order the residuals run together
    fans_out: bool = False
    needs_weights: bool = False  # they fan out, and intervals for single values were asked for


def durbin_watson(residuals: np.ndarray, weights: np.ndarray | None = None) -> float | None:
    """Σ(eᵢ − eᵢ₋₁)² / Σeᵢ² over the rows that were fitted, in order, with each residual times √weight."""
    used = ~np.isnan(residuals)
    scaled = residuals[used] if weights is None else residuals[used] * np.sqrt(weights[used])
    squares = float(np.square(scaled).sum())
    return defined(float(np.square(np.diff(scaled)).sum()) / squares) if squares else None


def normal_quantiles(count: int, ranks: Sequence[int] | None = None) -> list[float]:
    """Where a normal sample's values are expected, in order: the quantiles of (i − ½) / count. `ranks` picks some,
    counting from 0."""
    return [NormalDist().inv_cdf((i + 0.5) / count) for i in (range(count) if ranks is None else ranks)]


def is_autocorrelated(residuals: np.ndarray) -> bool:
    """Whether each residual, in the order given, is strongly like the one before."""
    statistic = durbin_watson(residuals)
    if statistic is None:
        return False
    correlation = 1 - statistic / 2
    return correlation >= max(STRONG_CORRELATION, BEYOND_CHANCE / math.sqrt(len(residuals)))


def fans_out(residuals: np.ndarray, fitted: np.ndarray) -> bool:
    """Whether the residuals grow, or shrink, with the fitted value. Chance is judged by Spearman's correlation, which
    a few wild rows do not move."""
    sizes = np.abs(residuals)
    if len(sizes) <= BEYOND_CHANCE**2 or not np.ptp(sizes) or not np.ptp(fitted):
        return False
    lower, upper = np.quantile(fitted, [1 / 3, 2 / 3])
    narrow, wide = sorted([sizes[fitted <= lower].mean(), sizes[fitted >= upper].mean()])
    correlation = np.corrcoef(_ranks(sizes), _ranks(fitted))[0, 1]
    return bool(wide >= WIDE_FAN * narrow and abs(correlation) * math.sqrt(len(sizes) - 1) >= BEYOND_CHANCE)


def _ranks(values: np.ndarray) -> np.ndarray:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


def judge(
    residuals: np.ndarray, fitted: np.ndarray, numbers: Mapping[str, np.ndarray], dates: tuple[str, ...] = ()
) -> Verdict:
    """`residuals` are each times √weight, with NaN for a skipped row. `numbers` has the predictors that are not
    categories, and `dates` names those of them that are dates.

    Autocorrelation is sought in order of a date, or of a number by which the rows are already sorted. A series that
    wanders also seems to fan out, and the remedy for the first covers both, so then only the first is named."""
    used = np.isfinite(residuals) & np.isfinite(fitted)
    residuals, fitted = residuals[used], fitted[used]
    for name in sorted(numbers, key=lambda name: name not in dates):
        values = numbers[name][used]
        order = np.argsort(values, kind="stable") if name in dates else slice(None)
        steps = np.diff(values[order])
        is_order = ((steps >= 0).all() or (steps <= 0).all()) and (steps == 0).sum() <= MOST_TIES * len(steps)
        if is_order and is_autocorrelated(residuals[order]):
            return Verdict(name)
    return Verdict(None, fans_out(residuals, fitted))
