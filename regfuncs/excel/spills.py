"""The functions that Excel lacks."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regfuncs import tables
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
    is_numeric_text,
    numbers_in,
    single,
    transposed,
)
from regfuncs.excel.ranges import (
    Variables,
    complete,
    header_index,
    new_columns,
    solved,
    trimmed,
    undefined,
    value_or_error,
    variables,
)
from regfuncs.excel.udf import worksheet_function
from regfuncs.result import Fit


def _fitted(known_y: Cells, known_x: Cells, const: Cells, weights: Cells, degree: Cells) -> tuple[Variables, Fit]:
    known, power = variables(known_y, known_x, weights), 1.0 if degree is None else coerced(single(degree))
    if min(known.shape) > 1:
        raise CellError(REF)
    if not power.is_integer():
        raise CellError(NUM)
    result = known.fit(flag(const, True), int(power))
    return known, result if known.header is None else replace(
        result, model=result.model._replace(response=known.cells[0][known.header])
    )


def _row_for_row(
    fields: Mapping[str, np.ndarray], titles: Mapping[str, str], header: int | None, used: list[bool], errors: list[str]
) -> Grid:
    """`errors` stand for each column's missing numbers. A spill cannot hold a blank, so an unused row is empty text."""
    columns = [
        [
            (value if math.isfinite(value) else error) if is_used else ""
            for value, is_used in zip(fields[name].tolist(), used, strict=True)
        ]
        for name, error in zip(titles, errors, strict=True)
    ]
    rows = transposed(columns)
    if header is not None:
        rows[header] = list(titles.values())
    return rows


def _influence(titles: Mapping[str, str], known: Variables, result: Fit) -> Grid:
    fields = solved(result).influence(known.y, known.x, known.weights)
    used = complete([fields["fitted"]])
    return known.laid_out(_row_for_row(fields, titles, known.header, used, [DIV0] * len(titles)))


@worksheet_function
def regr_residuals(
    known_y: Cells, known_x: Cells, const: Cells = None, weights: Cells = None, degree: Cells = None
) -> Cells:
    """Each row's residual, y less its fitted value. It spills beside the data, row for row."""
    return _influence(
        {"residual": tables.INFLUENCE_TITLES["residual"]}, *_fitted(known_y, known_x, const, weights, degree)
    )


@worksheet_function
def regr_influence(
    known_y: Cells, known_x: Cells, const: Cells = None, weights: Cells = None, degree: Cells = None
) -> Cells:
    """Each row's fitted value, residual, leverage, standardised residual and Cook's distance, row for row."""
    return _influence(tables.INFLUENCE_TITLES, *_fitted(known_y, known_x, const, weights, degree))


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
) -> Cells:
    """For each new x: the fitted value, its standard error, and the intervals for the mean and for a new value."""
    known, result = _fitted(known_y, known_x, const, weights, degree)
    columns = trimmed(new_columns(new_x, known))
    xs, header = numbers_in(*columns), header_index(columns)
    x: Any = np.column_stack(xs)
    if header is not None and known.names and len(xs) > 1:
        x = {" ".join(column[header].split()): values for column, values in zip(columns, xs, strict=True)}
    given = None if new_weights is None else numbers_in(flat(as_grid(new_weights)))[0][: len(xs[0])]
    given = given if given is None or len(given) > 1 else given[0]
    fields = solved(result).interval(x, 0.95 if level is None else coerced(single(level)), given)
    # Without σ there are no intervals. Any other missing number has overflowed, or is one that the data cannot give.
    errors = [DIV0 if result.sigma is None and name != "fitted" else NUM for name in tables.INTERVAL_TITLES]
    rows, grid = _row_for_row(fields, tables.INTERVAL_TITLES, header, complete(xs), errors), as_grid(new_x)
    in_rows = known.in_rows if len(xs) > 1 or len(rows) == 1 else len(grid) == 1
    return transposed(rows) if in_rows else rows


@worksheet_function
def regr_summary(
    known_y: Cells, known_x: Cells, const: Cells = None, weights: Cells = None, degree: Cells = None
) -> Cells:
    """The Analysis ToolPak's regression statistics, ANOVA and coefficients, as a formula that follows the data."""
    known, result = _fitted(known_y, known_x, const, weights, degree)
    rows: list[list[Any]] = []
    for grid in tables.summary_tables(result):
        rows += [[grid.title], *[list(grid.header)] * bool(grid.header)]
        rows += [[value_or_error(cell, result) for cell in row] for row in grid.rows] + [[]]
    filled = [row for index, row in enumerate(zip(*known.cells, strict=True)) if index != known.header]
    rows.append(["Rows skipped", value_or_error(None if result.n is None else len(filled) - result.n, result)])
    rows.append(["With numbers stored as text", sum(any(map(is_numeric_text, row)) for row in filled)])
    rows += [[caveat]] if (caveat := tables.caveat(result)) else []
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


@worksheet_function
def regr_stat(
    name: Cells, known_y: Cells, known_x: Cells, const: Cells = None, weights: Cells = None, degree: Cells = None
) -> Cells:
    """One statistic of the fit, by name: n, status, intercept, coefficients, r2, adj_r2, sigma, df, f_stat, p_value,
    slope, slope_se and others."""
    field = str(single(name)).strip().lower()
    known, result = _fitted(known_y, known_x, const, weights, degree)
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
    known, result = _fitted(known_y, known_x, None, None, None)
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
    known_y: Cells, known_x: Cells, const: Cells = None, weights: Cells = None, degree: Cells = None
) -> Cells:
    """The fitted equation as text, such as y = 0.8x + 1.5."""
    return solved(_fitted(known_y, known_x, const, weights, degree)[1]).equation()
