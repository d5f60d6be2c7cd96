"""Whether a cell, or most of a column, is numbers, dates or text."""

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


def is_category(cells: Iterable[str]) -> bool:
    """Whether most of a predictor's cells are labels, and not even numbers with a fault such as 12O or 1.2M."""
    present = [cell for cell in cells if kind_of(cell) != "missing"]
    return 2 * sum(not (is_value(cell) or reads_as_value(cell) or cell.lower() in TRUTH) for cell in present) > len(
        present
    )


def usual_kind(cells: Iterable[str]) -> str:
    """On a tie values win, since notes and units lie among them."""
    counts = Counter(map(kind_of, cells))
    return max(("number", "date", "text"), key=counts.__getitem__) if set(counts) - {"missing"} else "missing"
