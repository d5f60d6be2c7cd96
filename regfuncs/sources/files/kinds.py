"""Whether a cell, or most of a column, is numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Iterable

from regfuncs.core.levels import reads_as_value
from regfuncs.sources.files.cells import NATIVE, TRUTH, is_missing, is_time, read_number
from regfuncs.sources.files.dates import date_format


def kind_of(cell: str) -> str:
    """`missing`, `number`, `date` or `text`, for a tidied cell."""
    if cell.startswith(NATIVE) or read_number(cell) or is_time(cell):
        return "number"
    return "missing" if is_missing(cell) else "date" if date_format(cell) else "text"


def is_value(cell: str) -> bool:
    return kind_of(cell) in ("number", "date")


def is_category(cells: Iterable[str], is_asked_for: bool) -> bool:
    """Whether most of a predictor's cells are labels, and not even numbers with a fault such as 12O or 1.2M. Where a
    category is asked for, numerals are labels too, since 1.1 and 1.10 or 010 and 10 may differ."""
    present = [cell for cell in cells if kind_of(cell) != "missing"]
    if is_asked_for:
        return not present or not all(map(_is_typed, present))
    labels = sum(not (is_value(cell) or reads_as_value(cell) or cell.lower() in TRUTH) for cell in present)
    return 2 * labels > len(present)


def _is_typed(cell: str) -> bool:
    """A workbook's own number, true or false, or a date with its day."""
    has_day = kind_of(cell) == "date" and len(re.findall(r"\d+|[^\W\d]+", cell)) > 2
    return has_day or cell.startswith(NATIVE) or cell.lower() in TRUTH


def usual_kind(cells: Iterable[str]) -> str:
    """On a tie values win, since notes and units lie among them."""
    counts = Counter(map(kind_of, cells))
    return max(("number", "date", "text"), key=counts.__getitem__) if set(counts) - {"missing"} else "missing"
