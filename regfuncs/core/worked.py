"""How a fit is derived: the textbook's steps for a straight line, and the normal equations for any other fit.

Both are recovered from the stored model, so they cover every row that was fitted, whichever rows are on show.
"""

import decimal
import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.layout import Head
from regfuncs.core.model import Model, defined

_EXACT = decimal.Context(prec=60, traps=[])


class Worked(NamedTuple):
    """`columns` are `regr_worked`'s and then x2, y2 and xy, with NaN in skipped rows. `totals` has their sums."""

    columns: dict[str, np.ndarray]
    totals: dict[str, float | None]
    steps: dict[str, float | None]


class NormalEquations(NamedTuple):
    """matrix · solution = moments, in terms about their (weighted) means, or about 0 without an intercept.

    A polynomial's terms are the powers of x − centre. `to_raw` turns the solution into the raw coefficients, less
    `y_mean` for the intercept, which is its first row.
    """

    centre: float
    weight: float  # Σw, or NaN without an intercept
    means: np.ndarray
    y_mean: float
    matrix: np.ndarray
    moments: np.ndarray
    inverse: np.ndarray
    solution: np.ndarray
    to_raw: np.ndarray

    @property
    def inflation(self) -> float:
        """The largest variance inflation factor: about how much the solve magnifies rounding."""
        with np.errstate(all="ignore"):
            return float((self.matrix.diagonal() * self.inverse.diagonal()).max())

    def terms(self, xs: np.ndarray) -> np.ndarray:
        """A row of terms for each row of predictors."""
        is_polynomial = xs.shape[1] < len(self.means)
        with np.errstate(over="ignore"):
            return (xs - self.centre) ** np.arange(1, len(self.means) + 1) if is_polynomial else xs


def _factors(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """As Decimals: the centres, the inverse pivots, the unit lower triangular basis and the shifted coefficients."""
    size = len(model.terms) + 1
    words, offsets = model.words, model.offsets
    centres, pivots, basis, gap = offsets.centres, offsets.pivots, offsets.basis, offsets.gap
    wide = np.array([Decimal(words[at]) + Decimal(words[at + gap]) for at in range(centres, centres + gap)])
    rows = np.identity(size + 1, int).astype(object) * Decimal(1)
    rows[np.tri(size + 1, k=-1, dtype=bool)] = wide[basis - centres :]
    return wide[: pivots - centres], wide[pivots - centres : basis - centres], rows[:size, :size], rows[size, :size]


def _power_shift(degree: int, distance: Decimal) -> np.ndarray:
    """The matrix that turns coefficients of the powers of t + distance into those of the powers of t."""
    powers = [Decimal(1)] + [distance**power for power in range(1, degree + 1)]
    return np.array([[math.comb(j, i) * powers[abs(j - i)] for j in range(degree + 1)] for i in range(degree + 1)])


def raw_basis(model: Model) -> np.ndarray:
    """The basis restated for the raw terms: row j is the mix of them that makes orthogonal column j."""
    with decimal.localcontext(_EXACT):
        centres, _, basis, _ = _factors(model)
        if model.degree > 1:
            return (basis @ _power_shift(model.degree, -centres[0]).T).astype(float)
        basis[:, 0] -= basis[:, 1:] @ centres
        return basis.astype(float)


def normal_equations(model: Model, centre: float = 0.0) -> NormalEquations:
    """For a fit that has coefficients. `centre` matters only for a polynomial with an intercept."""
    with decimal.localcontext(_EXACT):
        centres, inverse_pivots, basis, coefficients = _factors(model)
        size = len(basis)
        if model.degree > 1:
            origin = Decimal(centre if model.has_intercept else 0)
            restate, to_raw = _power_shift(size - 1, origin - centres[0]), _power_shift(size - 1, -origin)
        else:
            origin, to_raw = Decimal(0), np.identity(size, int).astype(object)
            restate = to_raw.copy()
            restate[0, 1:] = -centres
        basis, coefficients = basis @ restate.T, restate @ coefficients
        lower = np.identity(size, int).astype(object)  # the basis's inverse
        for i in range(1, size):
            lower[i, :i] = -(basis[i, :i] @ lower[:i, :i])
        means = lower[1:, 0] * model.has_intercept
        pivots = np.array([1 / value if value else value for value in inverse_pivots[1:]])
        matrix = (lower[1:, 1:] * pivots) @ lower[1:, 1:].T
        to_raw[0, 1:] -= means
        arrays = (
            matrix,
            matrix @ coefficients[1:],
            (basis[1:, 1:].T * inverse_pivots[1:]) @ basis[1:, 1:],
            coefficients[1:],
            to_raw[:, 1:],
        )
        return NormalEquations(
            float(origin),
            float(1 / inverse_pivots[0]) if model.has_intercept else math.nan,
            means.astype(float),
            float(coefficients[0] + means @ coefficients[1:]),
            *[array.astype(float) for array in arrays],
        )


def work_through(rows: dict[str, np.ndarray], line: Mapping[str, float | None], model: Model) -> Worked:
    """From the compiled worked rows and the fields of their fit."""
    x, y = rows["x"], rows["y"]
    with np.errstate(over="ignore", invalid="ignore"):
        columns = rows | {"x2": x * x, "y2": y * y, "xy": x * y}
    steps = {name: line[name] for name in ("n", "x_mean", "y_mean", "ss_x", "ss_y", "ss_xy")}
    for name, squares in ("s_x", line["ss_x"]), ("s_y", line["ss_y"]):
        steps[name] = None if squares is None else math.sqrt(squares / ((line["n"] or 0) - 1))
    steps |= {name: line[name] for name in ("slope", "intercept", "r", "r2")}
    totals = {} if line["x_mean"] is None else _totals(line, model)
    return Worked(columns, {name: totals.get(name) for name in columns}, steps)


def _totals(line: Mapping[str, float | None], model: Model) -> dict[str, float | None]:
    """Known exactly from the fit, where adding up the rounded cells would add noise."""
    with decimal.localcontext(_EXACT):
        (centre,), _, basis, (constant, slope) = _factors(model)
        n, ss_x, ss_y, ss_xy = (Decimal(line[name] or 0) for name in ("n", "ss_x", "ss_y", "ss_xy"))
        x_mean = centre - basis[1, 0] if line["x_mean"] else 0
        y_mean = constant - slope * basis[1, 0] if line["y_mean"] else 0
        sums: dict[str, Any] = {
            "x": n * x_mean,
            "y": n * y_mean,
            "dx": 0,
            "dy": 0,
            "dx2": ss_x,
            "dy2": ss_y,
            "dxdy": ss_xy,
        }
        sums |= {"x2": ss_x + n * x_mean**2, "y2": ss_y + n * y_mean**2, "xy": ss_xy + n * x_mean * y_mean}
        if line["slope"] is not None:
            sums |= {"fitted": sums["y"], "residual": 0, "residual2": model.words[Head.ss_residual]}
        return {name: defined(float(value)) for name, value in sums.items()}
