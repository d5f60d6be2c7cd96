"""Group labels: from a plain sequence, and as they were typed in a file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from regfuncs.sources.cells import NATIVE
from regfuncs.sources.names import fold

SHORTEST_WORD = 4  # below this, letter case often carries meaning: Aa and AA


class NeedsCare(Exception):
    """The quick reading of a file met something that only the careful one handles."""


def tidy_label(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.removeprefix(NATIVE).strip())


def respellings(labels: Iterable[str | None]) -> dict[str, str]:
    """Each label that is an earlier one typed another way (north, NORTH, North.), with that earlier one."""
    spellings = defaultdict(list)
    for label in labels:
        if (
            label
            and len(label) >= SHORTEST_WORD
            and label in (label.lower(), label.upper(), label.title(), label.capitalize())
        ):
            spellings[fold(label).removesuffix(".")].append(label)
    return {other: first for first, *others in spellings.values() for other in others}


def typed(labels: list[str | None]) -> list[Any]:
    """The labels as integers or floats if all are plainly so. 007 is a code, and stays text."""
    present = [label for label in labels if label is not None]
    for kind, pattern in (int, r"0|-?[1-9]\d{0,17}"), (float, r"-?(0|[1-9]\d{0,14})(\.\d+)?"):
        if all(re.fullmatch(pattern, label, re.ASCII) for label in present) and len(set(map(kind, present))) == len(
            present
        ):
            return [None if label is None else kind(label) for label in labels]
    return list(labels)


def keys(labels: list[tuple[Any, ...]]) -> list[Any]:
    return typed([label for (label,) in labels])


def quick_keys(rows: list[tuple[Any, ...]]) -> list[Any]:
    labels = [label for (label,) in rows]
    if respellings(labels) or any(label != tidy_label(label) for label in filter(None, labels)):
        raise NeedsCare
    return keys(rows)
