"""known_y and known_x as the variables of a fit, whichever way they lie."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regfuncs.core.plan import default_names
from regfuncs.excel.cells import (
    DIV0,
    NUM,
    REF,
    VALUE,
    CellError,
    Cells,
    Grid,
    as_grid,
    flat,
    is_numeric_text,
    misfit,
    numbers_in,
    single,
    transposed,
)
from regfuncs.excel.columns import Values, as_predictor, below
from regfuncs.fitting import fit
from regfuncs.result import Fit


def undefined(result: Fit) -> str:
    """The error value for a statistic that this fit lacks."""
    return NUM if result.status == "out_of_range" else DIV0


def value_or_error(value: Any, result: Fit) -> Any:
    return undefined(result) if value is None else value


def solved(result: Fit) -> Fit:
    if result.df is None:
        raise CellError(undefined(result))
    return result


def finite_or_overflow(value: float) -> float | str:
    """For a value that the fit and the row define, so that only its size can have spoilt it."""
    return value if math.isfinite(value) else NUM


def text_in(cells: Cells) -> str | None:
    """An option that is a word. A blank leaves it out."""
    cell = None if cells is None else single(cells)
    if not isinstance(cell, str | None):
        raise CellError(VALUE)
    return (cell or "").strip() or None


def header_index(columns: list[list[Any]]) -> int | None:
    """Where the first row that is not blank is, if it is text in every column."""
    for index, row in enumerate(zip(*columns, strict=True)):
        if any(cell is not None for cell in row):
            return index if all(isinstance(cell, str) and not is_numeric_text(cell) for cell in row) else None
    return None


def trimmed(columns: list[list[Any]]) -> list[list[Any]]:
    """Without the blank rows at the end, so that B:B spills only as far as the data."""
    length = len(columns[0])
    while length > 1 and all(column[length - 1] is None for column in columns):
        length -= 1
    return [column[:length] for column in columns]


@dataclass(frozen=True)
class Variables:
    cells: list[list[Any]]  # y, each x, and any weights
    y: np.ndarray
    xs: list[Values]
    weights: np.ndarray | None
    shape: tuple[int, int]  # known_y's
    header: int | None

    @property
    def in_rows(self) -> bool:
        return self.shape[0] == 1 and self.shape[1] > 1

    @property
    def names(self) -> list[str] | None:
        """The predictors', if a header gives each one of its own."""
        if self.header is None:
            return None
        names = [" ".join(column[self.header].split()) for column in self.cells[1 : len(self.xs) + 1]]
        return names if len({name.casefold() for name in names}) == len(names) else None

    @property
    def x(self) -> Any:
        return dict(zip(self.names or default_names(len(self.xs)), self.xs, strict=True))

    def with_categories(self) -> "Variables":
        """Excel's own functions skip text and booleans. Ours read a column that holds nothing else."""
        pairs = zip(self.cells[1:], self.xs, strict=False)
        return replace(self, xs=[as_predictor(below(cells, self.header), np.asarray(x)) for cells, x in pairs])

    def fit(self, intercept: bool = True, degree: int = 1, curve: str | None = None) -> Fit:
        return fit(self.y, self.x, self.weights, intercept, degree, curve=curve)

    def laid_out(self, rows: Grid) -> Grid:
        """A row for each point, turned to lie as the data do."""
        return transposed(rows) if self.in_rows else rows


def variables(known_y: Cells, known_x: Cells, weights: Cells = None, trim: bool = True) -> Variables:
    """With y as a column the predictors are columns; with y as a row they are rows. An omitted x is 1…n."""
    grid = as_grid(known_y)
    shape, y = (len(grid), len(grid[0])), flat(grid)
    xs: list[list[Any]] = [[float(number) for number in range(1, len(y) + 1)]]
    if known_x is not None:
        grid = as_grid(known_x)
        if (len(grid), len(grid[0])) == shape:
            xs = [flat(grid)]
        elif shape[1] == 1 and len(grid) == shape[0]:
            xs = transposed(grid)
        elif shape[0] == 1 and len(grid[0]) == shape[1]:
            xs = [list(row) for row in grid]
        else:
            raise misfit(REF, known_y, known_x)
    columns = [y, *xs] + ([] if weights is None else [flat(as_grid(weights))])
    if len(columns[-1]) != len(y):
        raise misfit(REF, known_y, weights)
    if trim:
        columns = trimmed(columns)
    numbers = numbers_in(*columns)
    return Variables(
        columns,
        numbers[0],
        [*numbers[1 : len(xs) + 1]],
        None if weights is None else numbers[-1],
        shape,
        header_index(columns),
    )


def new_columns(new_x: Cells, known: Variables) -> list[list[Any]]:
    """new_x as a list of cells for each predictor."""
    grid = as_grid(new_x)
    if len(known.xs) == 1:
        return [flat(grid)]
    columns = [list(row) for row in grid] if known.in_rows else transposed(grid)
    if len(columns) != len(known.xs):
        raise misfit(REF, new_x)
    return columns
