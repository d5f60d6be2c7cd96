"""A sandwich's steps, for what the normal equations estimate: y's mean if there is an intercept, and the solution."""

import math

import numpy as np

from regfuncs.core.covariance import covariance_of
from regfuncs.core.model import Model
from regfuncs.core.worked import NormalEquations

LEVERAGE_POWERS = {"hc2": 0.5, "hc3": 1.0}  # of 1 − h, by which a residual is divided


def solution_covariance(model: Model, equations: NormalEquations) -> np.ndarray:
    """For a fit of full rank. The terms' orthonormal coordinates are the Cholesky factor of their cross-products."""
    first, sizes = int(model.has_intercept), np.sqrt(equations.matrix.diagonal())
    directions = np.identity(first + len(sizes)) / (math.sqrt(equations.weight) if first else 1)
    directions[first:, first:] = np.linalg.inv(np.linalg.cholesky(equations.matrix / sizes / sizes[:, None])) / sizes
    return covariance_of(model).of(directions)


def pulls(
    model: Model, equations: NormalEquations, xs: np.ndarray, residuals: np.ndarray, leverage: np.ndarray
) -> np.ndarray:
    """How far each row moves each of those. `residuals` are times their weights."""
    shares = (equations.terms(xs) - equations.means) @ equations.inverse
    if model.has_intercept:
        shares = np.column_stack([np.full(len(xs), 1 / equations.weight), shares])
    return shares * (residuals / (1 - leverage) ** LEVERAGE_POWERS.get(covariance_of(model).kind, 0))[:, None]


def small_sample_factor(model: Model, rows: int, df: int) -> float:
    """What the products of the pulls, or of their sums, are multiplied by. Clusters are one-way."""
    covariance = covariance_of(model)
    if covariance.clusters:
        return covariance.clusters[0] / covariance.df * (rows - 1) / df
    return rows / df / ((covariance.lags or 0) + 1) if covariance.kind in ("hc1", "newey_west") else 1.0
