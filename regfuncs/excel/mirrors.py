"""The functions that mirror Excel's own. Where Excel's rules differ from ours, Excel's win here."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from regfuncs.core.curves import EXPONENTIAL
from regfuncs.excel.cells import NA, NUM, CellError, Cells, as_grid, coerced, flag, flat, misfit, numbers_in
from regfuncs.excel.columns import Values, complete
from regfuncs.excel.ranges import (
    Variables,
    finite_or_overflow,
    new_columns,
    solved,
    undefined,
    value_or_error,
    variables,
)
from regfuncs.excel.udf import worksheet_function
from regfuncs.fitting import fit
from regfuncs.result import Fit


def _line(known_y: Cells, known_x: Cells) -> Fit:
    y, x = flat(as_grid(known_y)), flat(as_grid(known_x))
    if len(y) != len(x):
        raise misfit(NA, known_y, known_x)
    ys, xs = numbers_in(y, x)
    return fit(ys, xs)


def _statistic(name: str, known_y: Cells, known_x: Cells) -> Any:
    line = _line(known_y, known_x)
    return value_or_error(getattr(line, name), line)


@worksheet_function
def regr_slope(known_y: Cells, known_x: Cells) -> Cells:
    """The slope of the least-squares line, as SLOPE but exact."""
    return _statistic("slope", known_y, known_x)


@worksheet_function
def regr_intercept(known_y: Cells, known_x: Cells) -> Cells:
    """The intercept of the least-squares line, as INTERCEPT but exact."""
    return _statistic("intercept", known_y, known_x)


@worksheet_function
def regr_rsq(known_y: Cells, known_x: Cells) -> Cells:
    """The share of y's variation that the line explains, as RSQ but exact."""
    return _statistic("r2", known_y, known_x)


@worksheet_function
def regr_correl(known_y: Cells, known_x: Cells) -> Cells:
    """The correlation coefficient, as CORREL but exact."""
    return _statistic("r", known_y, known_x)


@worksheet_function
def regr_steyx(known_y: Cells, known_x: Cells) -> Cells:
    """The standard error of the regression, as STEYX but exact."""
    return _statistic("sigma", known_y, known_x)


@worksheet_function
def regr_forecast(x: Cells, known_y: Cells, known_x: Cells) -> Cells:
    """The line's value at x, as FORECAST but exact."""
    grid = as_grid(x)
    values, errors = [], {}
    for index, cell in enumerate(flat(grid)):
        try:
            values.append(coerced(cell))
        except CellError as error:  # it comes before any error in the data
            values.append(math.nan)
            errors[index] = str(error)
    try:
        line = _line(known_y, known_x)
        results = [finite_or_overflow(value) for value in solved(line).predict(np.array(values)).tolist()]
    except CellError as error:
        results = [str(error)] * len(values)
    return _shaped([errors.get(index, result) for index, result in enumerate(results)], len(grid[0]))


def _shaped(values: list[Any], width: int) -> Cells:
    return values[0] if len(values) == 1 else [values[start : start + width] for start in range(0, len(values), width)]


def _fit_as_excel(known: Variables, intercept: bool, curve: str | None) -> tuple[Fit, bool]:
    """The fit, and whether it is just y's mean: Excel falls back on that where no predictor can be estimated."""
    result = known.fit(intercept, curve=curve)
    if result.df is None and intercept and result.n and result.status != "out_of_range":
        return fit(known.y, _ones(known.xs), intercept=False, curve=curve), True
    if result.df is None:
        raise CellError(undefined(result))
    return result, False


def _ones(xs: Sequence[Values]) -> np.ndarray:
    return np.where(complete(xs), 1.0, np.nan)


@worksheet_function
def regr_trend(known_y: Cells, known_x: Cells = None, new_x: Cells = None, const: Cells = None) -> Cells:
    """The fitted values at new_x, as TREND but exact. Rows with blanks or text are skipped."""
    return _trend(known_y, known_x, new_x, const, None)


@worksheet_function
def regr_growth(known_y: Cells, known_x: Cells = None, new_x: Cells = None, const: Cells = None) -> Cells:
    """An exponential curve's values at new_x, as GROWTH. Rows with blanks or text are skipped."""
    return _trend(known_y, known_x, new_x, const, EXPONENTIAL)


def _trend(known_y: Cells, known_x: Cells, new_x: Cells, const: Cells, curve: str | None) -> Cells:
    known = variables(known_y, known_x, trim=False)
    result, is_mean = _fit_as_excel(known, flag(const, True), curve)
    xs: Sequence[Values]
    if new_x is None:
        xs, width = known.xs, known.shape[1]
    else:
        xs, grid = numbers_in(*new_columns(new_x, known)), as_grid(new_x)
        width = len(grid[0]) if len(xs) == 1 or known.in_rows else 1
    fitted = result.predict(_ones(xs) if is_mean else np.array(xs).T, strict=False).tolist()
    rows = zip(fitted, complete(xs), strict=True)
    return _shaped([finite_or_overflow(value) if is_complete else "" for value, is_complete in rows], width)


@worksheet_function
def regr_linest(known_y: Cells, known_x: Cells = None, const: Cells = None, stats: Cells = None) -> Cells:
    """The coefficients, last first, and optionally their statistics, as LINEST but exact. Rows with blanks or text are
    skipped."""
    return _linest(known_y, known_x, const, stats, None)


@worksheet_function
def regr_logest(known_y: Cells, known_x: Cells = None, const: Cells = None, stats: Cells = None) -> Cells:
    """An exponential curve's factors, last first, and optionally the statistics of their logs, as LOGEST. Rows with
    blanks or text are skipped."""
    logs, *rest = _linest(known_y, known_x, const, stats, EXPONENTIAL)
    with np.errstate(over="ignore"):
        return [list(map(finite_or_overflow, np.exp(logs).tolist())), *rest]


def _linest(known_y: Cells, known_x: Cells, const: Cells, stats: Cells, curve: str | None) -> list[list[Any]]:
    known, intercept = variables(known_y, known_x, trim=False), flag(const, True)
    result, is_mean = _fit_as_excel(known, intercept, curve)
    terms = [(term["estimate"] or 0.0, term["std_error"] or 0.0) for term in result.terms()]
    if is_mean:
        terms += [(0.0, 0.0)] * len(known.xs)
    rows: list[list[Any]] = [list(row) for row in zip(*reversed(terms), strict=True)]
    if not intercept:
        rows = [[*rows[0], 0.0], [*rows[1], NA]]
    if not flag(stats, False):
        return rows[:1]
    model, residual, _ = result.anova()
    r2 = 1.0 if not residual["ss"] else 0.0 if is_mean else result.r2
    f_stat = NUM if is_mean or result.f_stat is None else result.f_stat
    explained = 0.0 if is_mean else model["ss"]
    pairs: list[list[Any]] = [[r2, result.sigma or 0.0], [f_stat, result.df], [explained, residual["ss"]]]
    return rows + [pair + [NA] * (len(known.xs) - 1) for pair in pairs]
