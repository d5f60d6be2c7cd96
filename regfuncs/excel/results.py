"""A fit's answers as the grids that spill."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regfuncs import sentences, tables
from regfuncs.core.trends import extent_of
from regfuncs.excel.cells import DIV0, NUM, Cells, Grid, coerced, is_numeric_text, single, transposed
from regfuncs.excel.columns import as_new_predictors, complete
from regfuncs.excel.ranges import solved, value_or_error
from regfuncs.result import Fit

_NAMED_FOR_DATES = re.compile(r"(?i)(?<![a-z])(dates?|datum|day|week|month|quarter|period)(?![a-z])").search
_FIRST_DATE, _LAST_DATE = 18_264, 73_051  # 1950 and 2100
_SENTENCES = (
    sentences.trend_sentence,
    sentences.curve_sentence,
    sentences.scale_sentence,
    tables.baselines_sentence,
    tables.absorbed_sentence,
    tables.errors_sentence,
    tables.caveat,
)


def level_in(level: Cells) -> float:
    return 0.95 if level is None else coerced(single(level))


def row_for_row(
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


def estimate_errors(titles: Mapping[str, str], result: Fit) -> list[str]:
    """For an estimate and its intervals. Without σ there are none of those. Any other missing number has overflowed, or
    is one that the data cannot give."""
    return [NUM, *[DIV0 if result.sigma is None else NUM] * (len(titles) - 1)]


def intervals(
    result: Fit, columns: Sequence[Sequence[Any]], header: int | None, level: Cells, weights: Any = None
) -> Grid:
    """`columns` has the cells of each predictor, in the fit's order and without their header."""
    x, titles = as_new_predictors(columns, result.model), tables.INTERVAL_TITLES
    fields = solved(result).interval(x, level_in(level), weights)
    arrays = {name: np.array(values, float) for name, values in fields.items()}
    return row_for_row(arrays, titles, header, complete(list(x.values())), estimate_errors(titles, result))


def summary(result: Fit, columns: Sequence[Sequence[Any]], header: int | None) -> Grid:
    """`columns` has the cells that were fitted, with their header."""
    rows: list[list[Any]] = []
    for grid in tables.summary_tables(result):
        rows += [[grid.title], *[list(grid.header)] * bool(grid.header)]
        rows += [[value_or_error(cell, result) for cell in row] for row in grid.rows] + [[]]
    filled = [row for index, row in enumerate(zip(*columns, strict=True)) if index != header]
    rows.append(["Rows skipped", value_or_error(None if result.n is None else len(filled) - result.n, result)])
    rows.append(["With numbers stored as text", sum(any(map(is_numeric_text, row)) for row in filled)])
    told = _with_dates(result)
    rows += [[text] for sentence in _SENTENCES if (text := sentence(told))]
    if result.df is None:  # beside the title, so that no cell moves
        rows[0].append(tables.caveat(result))
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def _with_dates(result: Fit) -> Fit:
    """A cell does not say that it is a date, so for the sentences a column's name and range tell."""
    model, dates = result.model, []
    plain = {term.value[1] for term in model.design.terms() if term.value[0] == "input"} if result.df else set()
    for name in filter(_NAMED_FOR_DATES, plain):
        if (extent := extent_of(model, name)) and _FIRST_DATE <= extent[0] <= extent[1] <= _LAST_DATE:
            dates.append(name)
    return replace(result, model=model.with_dates(dates)) if dates else result
