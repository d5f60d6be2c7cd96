"""Columns of cells as a fit's inputs, for the functions that are not mirrors: numbers, TRUE and FALSE, or labels."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from regfuncs.core.design import CATEGORY, DATE
from regfuncs.core.levels import level_of
from regfuncs.core.model import Model
from regfuncs.core.serials import real_column
from regfuncs.excel.cells import NUM, CellError, is_numeric_text, numbers_in
from regfuncs.sources.arrays import as_scannable

Values: TypeAlias = np.ndarray | list[str | None]
LAST_SERIAL = 2_958_466  # the day after 9999-12-31


def below(cells: Sequence[Any], header: int | None) -> list[Any]:
    """With a blank in the header's place, so that rows stay in line."""
    return list(cells) if header is None else [*cells[:header], None, *cells[header + 1 :]]


def as_predictor(cells: Sequence[Any], numbers: np.ndarray, is_label: bool = False) -> Values:
    """`numbers` is what `numbers_in` made of the cells. Text that is mostly numerals stays skipped, unless labels were
    asked for."""
    if not np.isnan(numbers).all():
        return as_labels(cells) if is_label and any(cell and isinstance(cell, str) for cell in cells) else numbers
    present = [cell for cell in cells if cell not in (None, "")]
    if all(isinstance(cell, bool) for cell in present):
        return np.array([None if cell == "" else cell for cell in cells], float)
    is_text = all(isinstance(cell, str) for cell in present) and 2 * sum(map(is_numeric_text, set(present))) <= len(
        set(present)
    )
    return as_labels(cells) if is_text or is_label else numbers


def as_labels(cells: Sequence[Any]) -> list[str | None]:
    return [None if cell is None else level_of(cell).strip() or None for cell in cells]


def as_dates(serials: np.ndarray) -> np.ndarray:
    """A cell does not say that it is a date, so this is for the columns that a formula takes for dates."""
    if ((serials < 0) | (serials >= LAST_SERIAL)).any():
        raise CellError(NUM)
    return as_scannable(real_column(serials, True))


def as_new_predictors(columns: Sequence[Sequence[Any]], model: Model) -> dict[str, Values]:
    """Each column, in the model's order, read as the fit's own was."""
    found: dict[str, Values] = {}
    for name, cells, numbers in zip(model.predictors, columns, numbers_in(*columns), strict=True):
        kind = model.input_kinds.get(name)
        if kind == CATEGORY:
            found[name] = as_labels(cells)
        else:
            own = as_predictor(cells, numbers)
            found[name] = as_dates(numbers) if kind == DATE else own if isinstance(own, np.ndarray) else numbers
    return found


def complete(columns: Sequence[Values]) -> list[bool]:
    """Whether each row has a value in every column."""
    missing = [
        np.isnan(own) if isinstance(own, np.ndarray) else np.array([not cell for cell in own]) for own in columns
    ]
    return (np.sum(missing, axis=0) == 0).tolist()
