"""The functions that Excel lacks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regfuncs import tables
from regfuncs.core.names import matches
from regfuncs.excel import results
from regfuncs.excel.cells import (
    DIV0,
    NA,
    NUM,
    REF,
    VALUE,
    CellError,
    Cells,
    Grid,
    as_grid,
    coerced,
    flag,
    flat,
    numbers_in,
    single,
    transposed,
)
from regfuncs.excel.columns import below, complete
from regfuncs.excel.ranges import (
    Variables,
    header_index,
    new_columns,
    solved,
    text_in,
    trimmed,
    undefined,
    value_or_error,
    variables,
)
from regfuncs.excel.udf import worksheet_function
from regfuncs.result import Fit
from regfuncs.sources.names import find_column


def _fitted(
    known_y: Cells,
    known_x: Cells,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    curve: Cells = None,
) -> tuple[Variables, Fit]:
    known, shape = variables(known_y, known_x, weights).with_categories(), text_in(curve)
    power = 1.0 if degree is None else coerced(single(degree))
    if min(known.shape) > 1:
        raise CellError(REF)
    if not power.is_integer():
        raise CellError(NUM)
    result = known.fit(flag(const, True), int(power), shape and shape.lower())
    return known, result if known.header is None else replace(
        result, model=result.model._replace(response=known.cells[0][known.header])
    )


def _for_each(cells: Cells, count: int) -> Any:
    """An option that has a number for each of so many new values, or one for all."""
    if cells is None:
        return None
    given = numbers_in(flat(as_grid(cells)))[0][:count]
    return given if len(given) > 1 else given[0]


def _influence(titles: Mapping[str, str], known: Variables, result: Fit) -> Grid:
    fields = solved(result).influence(known.y, known.x, known.weights)
    used = complete([fields["fitted"]])
    return known.laid_out(results.row_for_row(fields, titles, known.header, used, [DIV0] * len(titles)))


@worksheet_function
def regr_residuals(
    known_y: Cells,
    known_x: Cells,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    curve: Cells = None,
) -> Cells:
    """Each row's residual, y less its fitted value. It spills beside the data, row for row."""
    return _influence(
        {"residual": tables.INFLUENCE_TITLES["residual"]}, *_fitted(known_y, known_x, const, weights, degree, curve)
    )


@worksheet_function
def regr_influence(
    known_y: Cells,
    known_x: Cells,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    curve: Cells = None,
) -> Cells:
    """Each row's fitted value, residual, leverage, standardised residual and Cook's distance, row for row."""
    return _influence(tables.INFLUENCE_TITLES, *_fitted(known_y, known_x, const, weights, degree, curve))


@worksheet_function
def regr_predict(
    new_x: Cells,
    known_y: Cells,
    known_x: Cells,
    level: Cells = None,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    new_weights: Cells = None,
    curve: Cells = None,
) -> Cells:
    """For each new x: the fitted value, its standard error, and the intervals for the mean and for a new value."""
    known, result = _fitted(known_y, known_x, const, weights, degree, curve)
    columns = trimmed(new_columns(new_x, known))
    header, names = header_index(columns), known.names or []
    if header is not None and not any(isinstance(x, np.ndarray) for x in known.xs):  # then it may be a row of levels
        header = header if any(matches(column[header], names) for column in columns) else None
    if header is not None and len(names) > 1:
        titles = [column[header] for column in columns]
        columns = [columns[find_column(name, titles, "new_x")] for name in names]
    given = _for_each(new_weights, len(columns[0]))
    rows = results.intervals(result, [below(column, header) for column in columns], header, level, given)
    in_rows = known.in_rows if len(columns) > 1 or len(rows) == 1 else len(as_grid(new_x)) == 1
    return transposed(rows) if in_rows else rows


@worksheet_function
def regr_inverse(
    new_y: Cells,
    known_y: Cells,
    known_x: Cells,
    replicates: Cells = None,
    level: Cells = None,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    new_weights: Cells = None,
    curve: Cells = None,
) -> Cells:
    """Calibration. For each new y: the x at which the fit gives it, its standard error, and its interval."""
    known, result = _fitted(known_y, known_x, const, weights, degree, curve)
    columns, titles = trimmed([flat(as_grid(new_y))]), tables.INVERSE_TITLES
    (y,), header = numbers_in(*columns), header_index(columns)
    counts = 1 if replicates is None else _for_each(replicates, len(y))
    fields = solved(result).inverse(y, counts, results.level_in(level), _for_each(new_weights, len(y)))
    rows = results.row_for_row(fields, titles, header, complete([y]), results.estimate_errors(titles, result))
    in_rows = known.in_rows if len(rows) == 1 else len(as_grid(new_y)) == 1
    return transposed(rows) if in_rows else rows


@worksheet_function
def regr_summary(
    known_y: Cells,
    known_x: Cells,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    curve: Cells = None,
) -> Cells:
    """The Analysis ToolPak's regression statistics, ANOVA and coefficients, as a formula that follows the data."""
    known, result = _fitted(known_y, known_x, const, weights, degree, curve)
    return results.summary(result, known.cells, known.header)


@worksheet_function
def regr_stat(
    name: Cells,
    known_y: Cells,
    known_x: Cells,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    curve: Cells = None,
) -> Cells:
    """One statistic of the fit, by name: n, status, intercept, coefficients, r2, adj_r2, sigma, df, f_stat, p_value,
    slope, slope_se and others."""
    field = str(single(name)).strip().lower()
    known, result = _fitted(known_y, known_x, const, weights, degree, curve)
    fields = result.to_struct()
    if field not in fields or field == "model":
        raise CellError(NA if hasattr(result, field) and getattr(result, field) is None else VALUE)
    if field == "coefficients":
        return [[value_or_error(value, result) for value in result.coefficients]]
    if field == "n_skipped" and result.n_skipped:
        return result.n_skipped - (known.header is not None)
    return value_or_error(fields[field], result)


@worksheet_function
def regr_worked(known_y: Cells, known_x: Cells) -> Cells:
    """The textbook's worked table for a line: deviations, squares, products and residuals, with their totals."""
    known, result = _fitted(known_y, known_x)
    if not result.is_line:
        raise CellError(REF)
    if result.x_mean is None:
        raise CellError(undefined(result))
    grid = tables.worked_table(result.worked(known.y, known.x))
    rows = [[value_or_error(cell, result) for cell in row] for row in grid.rows]
    start = 0 if known.header is None else known.header
    rows[start : start + (known.header is not None)] = [list(grid.header)]
    return known.laid_out(rows)


@worksheet_function
def regr_equation(
    known_y: Cells,
    known_x: Cells,
    const: Cells = None,
    weights: Cells = None,
    degree: Cells = None,
    curve: Cells = None,
) -> Cells:
    """The fitted equation as text, such as y = 0.8x + 1.5."""
    return solved(_fitted(known_y, known_x, const, weights, degree, curve)[1]).equation()
