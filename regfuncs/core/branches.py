"""A fit in one number as a function of it: its slope, the stretches over which it is monotone, and its roots."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Polynomial

from regfuncs.core.covariance import Coordinates, covariance_of
from regfuncs.core.design import ONE, Expression, inputs_in
from regfuncs.core.model import Model
from regfuncs.core.program import Program, derive_from
from regfuncs.core.serials import real_column

ZERO: Expression = ("number", 0.0)
_INSIDE, _OUTSIDE = np.linspace(0, 1, 513), 2.0 ** np.arange(-8, 64, 0.125)  # in widths of the data's span
_TOWARDS_ZERO = 2.0 ** -np.arange(0, 256, 0.5)  # where logs and roots do their changing
_REFINEMENTS, _MOST_STEPS = 8, 100


def derivative(expression: Expression) -> Expression:
    """With respect to the only input."""
    if not any(inputs_in(expression)):
        return ZERO
    if expression[0] == "input":
        return ONE
    name, u, v = expression[0], expression[1], expression[-1]
    du, dv = derivative(u), derivative(v)
    if name in ("+", "-"):
        return name, du, dv
    if name == "*":
        return "+", ("*", du, v), ("*", u, dv)
    if name == "/":
        return "/", ("-", du, ("*", expression, dv)), v
    if name == "^" and dv == ZERO:
        return "*", ("*", v, ("^", u, ("number", v[1] - 1) if v[0] == "number" else ("-", v, ONE))), du
    if name == "^":
        return "*", expression, derivative(("*", v, ("log", u)))
    divisors = {
        "log": u,
        "log2": ("*", u, ("log", ("number", 2.0))),
        "log10": ("*", u, ("log", ("number", 10.0))),
        "log1p": ("+", u, ONE),
        "sqrt": ("+", expression, expression),
        "abs": ("/", expression, u),
    }
    return ("*", du, expression) if name == "exp" else ("/", du, divisors[name])


class Branch(NamedTuple):
    """Points along a stretch over which the fit only rises or only falls, in order of their height."""

    x: np.ndarray
    heights: np.ndarray


class Function:
    """The fitted value of a solved model with one input and no category."""

    def __init__(self, model: Model) -> None:
        self.model, self.coordinates = model, Coordinates(model)
        self.centres = np.array(model.words[model.offsets.centres : model.offsets.pivots])[:, None]
        self.coefficients = self.coordinates.basis[-1, :-1]
        if model.recipe:
            values = [term.value for term in model.design.terms()]
            self.program = Program(model.predictors).pack(values + [derivative(value) for value in values])

    def _terms(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centred terms and their derivatives, with a column for each x."""
        if self.model.recipe:
            values, rates = np.split(derive_from(self.program, [real_column(x)]).real, 2)
            return values - self.centres, rates
        powers = np.vander(x - self.centres[0], self.model.degree + 1, increasing=True).T
        return powers[1:], powers[:-1] * np.arange(1, len(powers))[:, None]

    def height_and_slope(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, rates = self._terms(x)
        return self.coefficients[0] + self.coefficients[1:] @ values, self.coefficients[1:] @ rates

    def slope_error(self, x: np.ndarray) -> np.ndarray:
        own = self.coordinates
        mixes = own.basis[:-1, 1:-1][own.is_kept] * own.scales
        return covariance_of(self.model).std_errors(mixes @ self._terms(x)[1])

    def roots(self, y: np.ndarray) -> np.ndarray:
        """A row for each branch that passes through the data, with NaN where it does not reach y."""
        if not self.model.recipe and self.model.degree == 1:
            return self.centres + (y - self.coefficients[0]) / (self.coefficients[1] or np.nan)
        roots = np.full((len(self.branches), len(y)), np.nan)
        for own, branch in zip(roots, self.branches, strict=True):
            is_reached = (branch.heights[0] <= y) & (y <= branch.heights[-1])
            own[is_reached] = self._root_on(branch, y[is_reached])
        return roots

    def _root_on(self, branch: Branch, y: np.ndarray) -> np.ndarray:
        """Newton's method, which bisects whenever it would leave the two points that y lies between."""
        place = np.searchsorted(branch.heights, y).clip(1)
        under, over = branch.x[place - 1], branch.x[place]
        x, widths, active = (under + over) / 2, np.abs(over - under), np.arange(len(y))
        for _ in range(_MOST_STEPS):
            at = x[active]
            height, slope = self.height_and_slope(at)
            miss = height - y[active]
            under, over = np.where(miss < 0, at, under), np.where(miss > 0, at, over)
            guess = at - miss / slope
            x[active] = guess = np.where((guess - under) * (guess - over) <= 0, guess, (under + over) / 2)
            is_moving = np.abs(guess - at) > 2.0**-40 * widths[active]
            active, under, over = active[is_moving], under[is_moving], over[is_moving]
            if not active.size:
                break
        return x

    @functools.cached_property
    def span(self) -> tuple[float, float]:
        """The data's least and greatest x, or for a polynomial that did not note them, a generous estimate."""
        if self.model.ranges:
            return self.model.ranges[0]
        if self.model.degree == 1 or not self.coordinates.is_kept[1:].all():
            return -np.inf, np.inf
        # The stored basis is the data's orthogonal polynomials, P[j+1] = (t − a[j])·P[j] − b[j]²·P[j−1]. For rows that
        # fill an interval, a ± 2b tends to its ends whatever their weights. 3b leaves a margin.
        first, own = int(not self.model.has_intercept), self.coordinates
        basis, scales = own.basis[:-1, :-1], own.scales[:, 0]
        a, b = -np.diff(np.diagonal(basis, -1), prepend=0)[first:], scales[:-1] / scales[1:]
        low, high = (a - 3 * b)[a.argmin()], (a + 3 * b)[a.argmax()]
        if not self.model.is_weighted:  # no row's leverage is above 1, which bounds a few standards closely
            stretched = basis[first:] * scales[:, None] * (high - low) ** np.arange(len(basis))
            ends = (sum(Polynomial(row) ** 2 for row in stretched) - Polynomial([1 + 1e-9])).roots()
            if (ends := ends.real[ends.imag == 0] * (high - low)).size:
                low, high = max(low, ends.min()), min(high, ends.max())
        low, high = low + self.centres[0, 0], high + self.centres[0, 0]
        return (min(low, 0), max(high, 0)) if first else (low, high)

    @functools.cached_property
    def branches(self) -> list[Branch]:
        """Those that pass through the data, each followed outwards until it turns or ends."""
        low, high = self.span
        width, near_zero = high - low, max(-low, high) * _TOWARDS_ZERO
        x = np.concatenate([low + width * _INSIDE, low - width * _OUTSIDE, high + width * _OUTSIDE])
        x = np.concatenate([x, near_zero, -near_zero, [0]]) if self.model.recipe else x
        for _ in range(_REFINEMENTS):
            grid = np.unique(x)
            heights, slopes = self.height_and_slope(grid)
            directions = np.where(np.isfinite(heights), np.sign(np.nan_to_num(slopes)), 0)
            is_pole = np.diff(heights) * directions[1:] < -1e-6 * (np.abs(heights[1:]) + abs(self.coefficients[0]))
            breaks = np.flatnonzero((np.diff(directions) != 0) | is_pole)
            x = np.append(grid, np.linspace(grid[breaks], grid[breaks + 1], 33))
        branches = []
        for run in np.split(np.arange(len(grid)), breaks + 1):
            if len(run) > 1 and directions[run[0]] and grid[run[0]] < high and grid[run[-1]] > low:
                rising = run[:: int(directions[run[0]])]
                branches.append(Branch(grid[rising], np.maximum.accumulate(heights[rising])))
        return branches
