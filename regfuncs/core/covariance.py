"""A fit's coefficients as uncorrelated coordinates, and their covariance. Tests and tables read only these."""

import functools
import math
from typing import NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import address
from regfuncs.core.layout import WIDTH, Head
from regfuncs.core.model import Model, defined
from regfuncs.core.native import Routine
from regfuncs.core.worked import raw_basis

_upper_tail = Routine(kernels.inference.upper_tail, 1)


class Covariance(NamedTuple):
    """Of the coordinates. The classical one is σ² times the identity."""

    kind: str
    sigma: float
    df: float

    def root(self, directions: np.ndarray) -> np.ndarray:
        """A matrix whose columns' products are the covariances of these mixes of the coordinates."""
        return self.sigma * directions

    def wald(self, directions: np.ndarray, values: np.ndarray) -> tuple[float | None, float | None]:
        """F and its p-value, for the hypothesis that independent mixes which have these values are 0."""
        count, (_, triangle) = directions.shape[1], np.linalg.qr(np.nan_to_num(self.root(directions)))
        if not count or not np.diagonal(triangle).all():
            return None, None
        f_stat = float(np.square(np.linalg.solve(triangle.T, values)).sum()) / count
        arguments = np.repeat([f_stat, count, self.df], WIDTH)
        _upper_tail.run(address(arguments))
        return defined(f_stat), defined(float(arguments[0]))


def covariance_of(model: Model) -> Covariance:
    return Covariance("classical", model.words[Head.sigma], model.words[Head.df])


class Coordinates:
    """The design's columns, intercept first, are mixes of orthonormal columns, one for each that was estimated. y's
    coordinates on those are uncorrelated, and the coefficients are mixes of them."""

    def __init__(self, model: Model) -> None:
        self.model, words, offsets = model, np.frombuffer(model.numbers), model.offsets
        size = len(model.terms) + 1
        self.is_kept = words[offsets.pivots : offsets.basis] > 0
        self.scales = np.sqrt(words[offsets.pivots : offsets.basis][self.is_kept])[:, None]
        self.estimates = words[offsets.estimates : offsets.errors]
        self.basis = np.identity(size + 1)
        self.basis[np.tril_indices(size + 1, -1)] = words[offsets.basis : offsets.centres + offsets.gap]

    @functools.cached_property
    def to_coefficients(self) -> np.ndarray:
        """A column for each coefficient: its mix of the coordinates."""
        return raw_basis(self.model)[self.is_kept] * self.scales

    @functools.cached_property
    def columns(self) -> np.ndarray:
        """The terms' own coordinates, apart from their means if there is an intercept."""
        mixes = np.linalg.inv(self.basis[:-1, :-1]).T[self.is_kept] / self.scales
        mixes[: self.model.has_intercept] = 0
        return mixes[:, 1:]

    @property
    def fitted(self) -> np.ndarray:
        return self.columns @ self.basis[-1, 1:-1]


def covariance_matrix(model: Model) -> np.ndarray:
    """In the order of the terms' table, with NaN for a term that was left out."""
    first, size = int(not model.has_intercept), len(model.terms) + 1
    if math.isnan(model.words[Head.rank]):
        return np.full((size - first, size - first), np.nan)
    coordinates = Coordinates(model)
    root = covariance_of(model).root(coordinates.to_coefficients)
    root[:, ~coordinates.is_kept] = np.nan
    with np.errstate(all="ignore"):
        return (root.T @ root)[first:, first:]
