"""Group labels as they were typed in a file."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from regfuncs.core.names import fold
from regfuncs.sources.files.cells import NATIVE
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.labels import joined

_HAS_WORD = re.compile(r"[^\W\d_]{4}").search  # in anything shorter, letter case often carries meaning: Aa and AA
_NO_LEVEL = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")  # None may well be a level


def missing_levels(options: ReadOptions) -> tuple[str, ...]:
    return () if options.codes_are_real else _NO_LEVEL


def tidy_level(cell: str | None, options: ReadOptions) -> str | None:
    return None if (label := tidy_label(cell, options)) in missing_levels(options) else label


def tidy_label(cell: str | None, options: ReadOptions) -> str | None:
    label = (cell or "").removeprefix(NATIVE)
    label = label if options.labels == "exact" else unicodedata.normalize("NFC", label.strip().rstrip("\0"))
    return None if not label or label in options.codes else label


def _gist(label: str) -> str:
    """pandas writes a whole number as 3.0 in any column that has a gap."""
    if label.endswith(".0") and label[:-2].removeprefix("-").isdigit():
        return label[:-2]
    return fold(label).removesuffix(".") if _HAS_WORD(label) else label


def may_hold_code_na(cells: Iterable[str | None], options: ReadOptions) -> bool:
    """Among codes such as DE and EU, NA may be Namibia or North America."""
    others = {tidy_level(cell, options) for cell in cells} - {None}
    is_open = not options.codes and not options.codes_are_real
    return (
        is_open
        and len(others) > 1
        and all(len(own) == 2 and own.isalpha() and own.isupper() for own in map(str, others))
    )


def usual_spellings(
    cells: Collection[str | None], options: ReadOptions, known: Collection[str] = ()
) -> dict[str | None, str | None]:
    """For each cell that is an earlier one typed another way (north, NORTH, North.; 3, 3.0), that earlier one. A fit's
    `known` labels come before them all, and stay apart."""
    if all(cell in known for cell in cells):
        return {}
    labels = {cell: tidy_label(cell, options) for cell in (*known, *cells)}
    alike = defaultdict(list)
    for cell, label in labels.items():
        alike[_gist(label) if label and not options.labels else label].append(cell)
    usual: dict[str | None, str | None] = {}
    for same in (same for same in alike.values() if len(same) > 1):
        # One AaBb shows that letter case means something here.
        is_typing = sum(cell in known for cell in same) < 2 and all(
            text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in map(str, same)
        )
        firsts: dict[str | None, str | None] = {}
        for cell in same:
            if (first := firsts.setdefault(None if is_typing else labels[cell], cell)) != cell and cell not in known:
                usual[cell] = first
    return usual


def keys(rows: Sequence[tuple[str | None, ...]], options: ReadOptions) -> list[Any]:
    columns = [_typed([tidy_label(cell, options) for cell in cells]) for cells in zip(*rows, strict=True)]
    return list(map(joined, zip(*columns, strict=True)))


def _typed(labels: list[str | None]) -> list[Any]:
    """As numbers, if each is written just as its number would be. 007 and 3.10 are codes, and stay text."""
    present = {label for label in labels if label is not None}
    for kind in int, float:
        with contextlib.suppress(ValueError):
            numbers = {label: kind(label) for label in present}
            is_plain = all(repr(number) in (label, f"{label}.0") for label, number in numbers.items())
            if is_plain and len(set(numbers.values())) == len(numbers) and not present & {"nan", "inf", "-inf"}:
                return [None if label is None else numbers[label] for label in labels]
    return labels
