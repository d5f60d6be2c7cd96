"""Excel's cell rules: what counts as a number, and errors."""

import array
import datetime as dt
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from regfuncs.sources.points import as_numbers

# Any, since xlwings takes any other annotation for the name of a converter.
Cells: TypeAlias = Any
Grid: TypeAlias = Sequence[Sequence[Any]]

# The numbers that VBA's CVErr takes.
ERROR_CODES = {
    "#NULL!": 2000,
    "#DIV/0!": 2007,
    "#VALUE!": 2015,
    "#REF!": 2023,
    "#NAME?": 2029,
    "#NUM!": 2036,
    "#N/A": 2042,
    "#GETTING_DATA": 2043,
    "#SPILL!": 2045,
    "#CONNECT!": 2046,
    "#BLOCKED!": 2047,
    "#UNKNOWN!": 2048,
    "#FIELD!": 2049,
    "#CALC!": 2050,
    "#BUSY!": 2051,
}
DIV0, VALUE, REF, NUM, NA = "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#N/A"
_ERRORS_BY_CODE = {code: error for error, code in ERROR_CODES.items()}
_COM_ERROR_BASE = -2146828288  # xlwings leaves the newer errors as this plus their code


class CellError(Exception):
    """The formula's result is this error value."""


def as_grid(cells: Cells) -> Grid:
    """xlwings passes rows of cells. A call from Python may pass one cell, or a flat list as a column."""
    if not isinstance(cells, (list, tuple)):
        return [[cells]]
    return cells if cells and isinstance(cells[0], (list, tuple)) else [[cell] for cell in cells]


def flat(grid: Grid) -> list[Any]:
    return [row[0] for row in grid] if grid and len(grid[0]) == 1 else list(chain.from_iterable(grid))


def transposed(grid: Grid) -> list[list[Any]]:
    return [list(line) for line in zip(*grid, strict=True)]


def error_in(cell: Any) -> str | None:
    if type(cell) is int and 2000 <= cell - _COM_ERROR_BASE < 2100:
        return _ERRORS_BY_CODE.get(cell - _COM_ERROR_BASE, VALUE)
    return cell if isinstance(cell, str) and cell in ERROR_CODES else None


def pass_on_errors(cells: Iterable[Any]) -> None:
    for cell in cells:
        if error := error_in(cell):
            raise CellError(error)


def misfit(error: str, *arguments: Cells) -> CellError:
    """For arguments whose sizes differ. One that is itself an error, as a deleted range is, passes that on instead."""
    lone = [cells[0] for cells in (flat(as_grid(argument)) for argument in arguments) if len(cells) == 1]
    return CellError(next(filter(None, map(error_in, lone)), error))


def number_in(cell: Any) -> float:
    """NaN for a blank, a boolean or text, even "12"."""
    if isinstance(cell, (float, int, Decimal)) and not isinstance(cell, bool):
        return float(cell)
    return as_numbers([cell])[0] if isinstance(cell, dt.date | dt.time) else math.nan


def numbers_in(*columns: Sequence[Any]) -> list[np.ndarray]:
    """Columns of equal length as floats, with NaN for the cells to skip. The first error, by row, is the result."""
    kinds = set(map(type, chain(*columns)))
    if kinds == {float}:
        return [np.frombuffer(array.array("d", column)) for column in columns]
    pass_on_errors(cell for cell in chain.from_iterable(zip(*columns, strict=True)) if type(cell) is not float)
    return [
        np.array([cell if type(cell) is float else number_in(cell) for cell in column], float) for column in columns
    ]


def is_numeric_text(cell: Any) -> bool:
    try:
        return isinstance(cell, str) and math.isfinite(float(cell))
    except ValueError:
        return False


def coerced(cell: Any) -> float:
    """A single value as Excel's arithmetic takes it: a blank is 0, TRUE is 1, and "12" is 12."""
    pass_on_errors([cell])
    value = float(cell or 0) if cell is None or isinstance(cell, bool) or is_numeric_text(cell) else number_in(cell)
    if math.isnan(value):
        raise CellError(VALUE)
    return value


def single(cells: Cells) -> Any:
    values = flat(as_grid(cells))
    pass_on_errors(values)
    if len(values) != 1:
        raise CellError(VALUE)
    return values[0]


def flag(cells: Cells, default: bool) -> bool:
    if cells is None:
        return default
    cell = single(cells)
    if isinstance(cell, str) and cell.upper() in ("TRUE", "FALSE"):
        return cell.upper() == "TRUE"
    return bool(coerced(cell))
