"""A fit's coefficients as uncorrelated coordinates, and their covariance. Tests and tables read only these."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import address
from regfuncs.core.layout import (
    CANCELLED,
    FAINT_VARIANCE,
    HAS_COVARIANCE,
    INTERCEPT_TERM,
    NAME_SEPARATOR,
    WIDTH,
    ErrorKind,
    Head,
    Section,
    Spread,
    Stat,
)
from regfuncs.core.model import Model, defined, section
from regfuncs.core.native import Routine
from regfuncs.core.worked import raw_basis

_upper_tail = Routine(kernels.inference.upper_tail, 1)
_NO_VARIANCE = (  # by how many ways the rows are clustered
    "the variance is 0, since the fit leaves no residual where it would count",
    "the variance is 0, since the terms account for the clusters",
    "the two-way variance is negative or 0",
)


class Covariance(NamedTuple):
    """Of the coordinates: σ² times `matrix`, which for the classical one is the identity."""

    kind: str
    sigma: float
    df: float
    matrix: np.ndarray | None = None
    names: Sequence[str] = ()  # of the clusters or the order
    clusters: tuple[int, ...] = ()  # how many there are, each way
    lags: int | None = None
    has_full_leverage: bool = False

    def of(self, directions: np.ndarray) -> np.ndarray:
        """The covariances of these mixes of the coordinates, with NaN for any that has no standard error."""
        root, is_known = self.sigma * directions, ~np.isnan(self.std_errors(directions))
        with np.errstate(all="ignore"):
            products = root.T @ (root if self.matrix is None else self.matrix @ root)
        return np.where(is_known & is_known[:, None], (products + products.T) / 2, np.nan)

    def std_errors(self, directions: np.ndarray) -> np.ndarray:
        """A sandwich's variance is undefined if it is negative, or is only what is left of parts that cancel."""
        sizes = np.maximum(np.abs(directions).max(0, initial=0), 1e-300)  # their squares might overflow
        directions = directions / sizes
        variances = classical = np.square(directions).sum(0)
        if self.matrix is not None:
            variances = (directions * (self.matrix @ directions)).sum(0)
            is_sound = (variances >= self._noise(directions) + FAINT_VARIANCE * classical) | (not self.sigma)
            variances = np.where(is_sound, variances, np.nan)
        return self.sigma * sizes * np.sqrt(variances)

    def _noise(self, directions: np.ndarray) -> np.ndarray:
        return CANCELLED * np.square(np.sqrt(np.abs(np.diagonal(self.matrix))) @ np.abs(directions))  # type: ignore[arg-type]

    def wald(self, directions: np.ndarray, values: np.ndarray) -> tuple[float | None, float | None]:
        """F and its p-value, for the hypothesis that independent mixes which have these values are 0."""
        count, (axes, triangle) = directions.shape[1], np.linalg.qr(np.nan_to_num(self.sigma * directions))
        if not count or not np.diagonal(triangle).all():
            return None, None
        values = np.linalg.solve(triangle.T, values)
        if self.matrix is not None:
            if (self.clusters and count > self.df) or not np.isfinite(self.matrix).all():
                return None, None
            variances, turn = np.linalg.eigh(axes.T @ self.matrix @ axes)
            if (variances < np.maximum(self._noise(axes @ turn), CANCELLED * variances[-1]) + FAINT_VARIANCE).any():
                return None, None
            values = turn.T @ values / np.sqrt(variances)
        f_stat = float(np.square(values).sum()) / count
        arguments = np.repeat([f_stat, count, self.df], WIDTH)
        _upper_tail.run(address(arguments))
        return defined(f_stat), defined(float(arguments[0]))


def covariance_of(model: Model) -> Covariance:
    sigma = model.words[Head.sigma]
    if not model.errors:
        return Covariance(ErrorKind.classical.name, sigma, model.words[Head.df])
    words, size = np.frombuffer(model.numbers)[model.offsets.words :], len(model.terms) + 1
    matrix, lower = np.empty((size, size)), np.tri(size, dtype=bool)
    matrix[lower] = matrix.T[lower] = words[Spread.matrix : Spread.matrix + size * (size + 1) // 2]
    is_kept = np.asarray(model.words[model.offsets.pivots : model.offsets.basis]) > 0
    _, _, df, *counts, lags, has_full_leverage = words[: Spread.matrix].tolist()
    kind, *names = model.errors.split(NAME_SEPARATOR)
    clusters = tuple(int(count) for count in counts if math.isfinite(count))
    lags = int(lags) if math.isfinite(lags) else None
    return Covariance(kind, sigma, df, matrix[is_kept][:, is_kept], names, clusters, lags, has_full_leverage > 0)


def with_covariance(stats: bytes, model: Model, header: Sequence[float], matrix: np.ndarray) -> tuple[bytes, Model]:
    """A classical fit restated for a sandwich. `header` has `Spread`'s words from `df` on."""
    words, offsets, values = np.frombuffer(model.numbers), model.offsets, np.frombuffer(stats).copy()
    head, stored = (
        words[: offsets.words].copy(),
        section(Section.COVARIANCE, np.concatenate([header, matrix[np.tri(len(matrix), dtype=bool)]])),
    )
    head[Head.flags] = int(head[Head.flags]) | HAS_COVARIANCE
    if not math.isnan(head[Head.rank]):
        restated = model._replace(numbers=head.tobytes() + stored)
        coordinates, covariance = Coordinates(restated), covariance_of(restated)
        errors = head[offsets.errors : offsets.reaches]
        errors[:] = np.where(coordinates.is_kept, covariance.std_errors(coordinates.to_coefficients), np.nan)
        test = _overall_test(coordinates, covariance)
        if covariance.sigma or np.isnan(errors).all():  # a perfect fit keeps its p-value of 0
            values[[Stat.f_stat, Stat.p_value]] = np.array(test, float)
        values[[Stat.intercept_se, Stat.slope_se]] = errors[:2]
    return values.tobytes(), model._replace(numbers=b"".join([head.data, stored, words[offsets.words :].data]))


def _overall_test(coordinates: "Coordinates", covariance: Covariance) -> tuple[float | None, float | None]:
    first = coordinates.model.has_intercept
    return covariance.wald(np.identity(len(coordinates.scales))[:, first:], coordinates.fitted[first:])


def why_undefined(model: Model) -> str | None:
    """For a fit that would have classical standard errors and an F."""
    if not model.errors or not model.words[Head.df] > 0:
        return None
    covariance, words, offsets = covariance_of(model), model.words, model.offsets
    if 1 in covariance.clusters:
        return "There is only one cluster, so the standard errors are undefined."
    if covariance.has_full_leverage:
        return (
            f"A row has leverage 1, as the only row of a level has, so {covariance.kind.upper()} standard errors are"
            " undefined. HC1 does not depend on leverage."
        )
    if (covariance.lags or 0) >= words[Head.rank] + words[Head.df] + model.absorbed[0]:
        return "There are no more rows than lags, so the standard errors are undefined."
    terms = zip((INTERCEPT_TERM, *model.terms), words[offsets.errors :], words[offsets.pivots :], strict=False)
    if undefined := [term for term, error, pivot in terms if pivot > 0 and math.isnan(error)]:
        names = ", ".join(undefined[:5]) + f" and {len(undefined) - 5:,} more" * (len(undefined) > 5)
        return f"The standard error of {names} is undefined: {_NO_VARIANCE[len(covariance.clusters)]}."
    tested = int(words[Head.rank]) - model.has_intercept
    if covariance.clusters and min(covariance.clusters) <= tested:
        return f"F is undefined: {min(covariance.clusters):,} clusters are too few to test {tested:,} terms together."
    if tested > 1 and covariance.sigma and _overall_test(Coordinates(model), covariance)[0] is None:
        return "F is undefined: some mix of the terms has a variance that is negative or 0."
    return None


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
        self.basis[np.tri(size + 1, k=-1, dtype=bool)] = words[offsets.basis : offsets.centres + offsets.gap]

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
    matrix = covariance_of(model).of(coordinates.to_coefficients)
    matrix[~coordinates.is_kept] = matrix[:, ~coordinates.is_kept] = np.nan
    return matrix[first:, first:]
