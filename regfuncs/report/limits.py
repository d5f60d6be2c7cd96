"""How far cell arithmetic can follow the core."""

import math

import numpy as np

from regfuncs.core.covariance import covariance_of
from regfuncs.core.design import CALENDARS
from regfuncs.core.pulls import LEVERAGE_POWERS
from regfuncs.report.sheet import clean
from regfuncs.report.shown import Shown
from regfuncs.report.styles import FIRST_DAY, LAST_DAY

SHOWN_TERMS = 20  # a larger matrix fits no page

# Cells hold doubles. These limits leave them at least six digits, which is more than the sheets show.
LARGEST_OFFSET = 2.0**32  # a column's size over its spread
LARGEST_INFLATION = 1e5
MOST_LAGS = 200  # a moving sum's cost grows with them
SAFE_MAGNITUDES = 1e-60, 1e60

_OFFSET = "the values are so large beside their differences that a spreadsheet's 15 digits would lose them"


def lack_of_matrix(shown: Shown) -> str | None:
    """Why the terms and their matrix are not shown, if they are not."""
    if shown.fit.model.has_absorbed:
        return "the absorbed effects have no terms"
    return f"there are more than {SHOWN_TERMS} terms" if len(shown.fit.model.terms) > SHOWN_TERMS else None


def imprecision(shown: Shown) -> str | None:
    """Why formulas would not reach the core's answer, if they would not."""
    fit = shown.fit
    if fit.status == "collinear":
        return "formulas cannot tell which terms are collinear"
    if reason := lack_of_matrix(shown):
        return reason
    if fit.df is None:
        is_constant = np.ptp(shown.xs) == 0 and fit.ss_x == 0 and not _is_coarse(shown.y)
        return None if is_constant else "x differs only in its last digits"
    return (None if shown.is_plain else _in_the_terms(shown)) or _in_the_solve(shown) or _in_the_errors(shown)


def _is_coarse(values: np.ndarray) -> bool:
    return bool(0 < LARGEST_OFFSET * np.ptp(values) < np.abs(values).max())


def _in_the_terms(shown: Shown) -> str | None:
    for index, levels in shown.levels.items():
        variable = shown.design.variables[index]
        typed = {clean(level) if isinstance(level, str) else f"{level:.14g}" for level in levels}
        if len(typed - {""}) < len(levels):
            return f"cells cannot tell the levels of {variable.name} apart"
        if variable.expression[0] in CALENDARS:
            low, high = shown.ranges[variable.expression[1][1]]
            if low < FIRST_DAY or high > LAST_DAY:
                return "a spreadsheet's calendar runs only from March 1900 to 9999"
    if any(_is_coarse(shown.inputs[name]) for name in shown.design.computed):
        return _OFFSET
    parts = [*[term.value for term in shown.design.terms()], shown.design.response.expression]
    for part, column in zip(parts, [*shown.xs.T, shown.y], strict=True):
        if part[0] == "log1p" and _is_coarse(np.append(1 + column, 1 + 2.0**-52)):  # a cell has only LN(1+x)
            return "the values are so small that a spreadsheet's 15 digits would lose them in 1 + x"
    return None


def _in_the_solve(shown: Shown) -> str | None:
    fit, count = shown.fit, shown.xs.shape[1]
    columns = [shown.y, *shown.xs.T] + ([] if shown.weights is None else [shown.weights])
    sizes = [float(np.abs(column).max()) for column in columns]
    least, most = (limit ** (1 / fit.model.degree) for limit in SAFE_MAGNITUDES)
    if not all(size == 0 or least < size < most for size in sizes):
        return "the numbers are too large or too small for a spreadsheet to square"
    equations, x_sizes = shown.equations, sizes[1 : 1 + count]
    weight = (shown.count if shown.weights is None else float(shown.weights.sum())) * (fit.n or 0) / shown.count
    spreads = np.sqrt(equations.matrix.diagonal()[:count] / weight)
    noise = math.sqrt((shown.sums["Residual"] or shown.sums["Total"]) / weight)
    reach = sizes[0] + np.abs(equations.solution[:count]) @ x_sizes
    if (x_sizes > LARGEST_OFFSET * spreads).any() or 0 < LARGEST_OFFSET * noise < reach:
        return _OFFSET
    if not equations.inflation < LARGEST_INFLATION:
        return "the terms are so nearly collinear that a spreadsheet's 15 digits cannot solve for them"
    return None


def _in_the_errors(shown: Shown) -> str | None:
    fit, covariance = shown.fit, covariance_of(shown.fit.model)
    if not fit.model.errors:
        return None
    if len(covariance.clusters) > 1:
        return "the errors are clustered two ways"
    if (covariance.lags or 0) > MOST_LAGS:
        return "the errors have so many lags"
    if fit.f_stat is None or None in fit.std_errors.values() or not np.isfinite(shown.sandwich).all():
        return "formulas cannot tell a variance that is undefined from one that is small"
    if covariance.kind in LEVERAGE_POWERS and max(shown.influence["leverage"]) > 1 - 1 / LARGEST_INFLATION:
        return "a row's leverage is so near 1 that a spreadsheet's 15 digits would lose the difference"
    sizes = np.sqrt(shown.sandwich.diagonal())
    slopes = (shown.sandwich / sizes / sizes[:, None])[fit.model.has_intercept :, fit.model.has_intercept :]
    if np.linalg.cond(slopes) > 100 * LARGEST_INFLATION:
        return "the terms' errors are so alike that a spreadsheet's 15 digits cannot test them"
    return None
