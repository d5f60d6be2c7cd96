"""Whether a cell, or most of a column, is numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Iterable

from regfuncs.core.levels import reads_as_value
from regfuncs.sources.files.cells import NATIVE, TRUTH, is_missing, is_time, read_number
from regfuncs.sources.files.dates import date_format

_IS_CODE = re.compile(r"0\d+|\d{16,}").fullmatch  # as a number it would lose its zeros, or its last digits


def kind_of(cell: str) -> str:
    """`missing`, `number`, `date` or `text`, for a tidied cell."""
    if cell.startswith(NATIVE) or read_number(cell) or is_time(cell):
        return "number"
    return "missing" if is_missing(cell) else "date" if date_format(cell) else "text"


def is_value(cell: str) -> bool:
    return kind_of(cell) in ("number", "date")


def is_category(cells: Iterable[str], is_asked_for: bool) -> bool:
    """Whether most of a predictor's cells are labels, and not even numbers with a fault such as 12O or 1.2M. Where a
    category is asked for, one label or code is enough."""
    present = [cell for cell in cells if kind_of(cell) != "missing"]
    if is_asked_for:
        return any(_IS_CODE(cell) or not (is_value(cell) or cell.lower() in TRUTH) for cell in present)
    labels = sum(not (is_value(cell) or reads_as_value(cell) or cell.lower() in TRUTH) for cell in present)
    return 2 * labels > len(present)


def usual_kind(cells: Iterable[str]) -> str:
    """On a tie values win, since notes and units lie among them."""
    counts = Counter(map(kind_of, cells))
    return max(("number", "date", "text"), key=counts.__getitem__) if set(counts) - {"missing"} else "missing"
