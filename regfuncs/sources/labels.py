"""Group labels: from a plain sequence, and as they were typed in a file."""

import contextlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from regfuncs.errors import InputError
from regfuncs.sources.arrays import is_missing, is_scalar
from regfuncs.sources.cells import NATIVE
from regfuncs.sources.table import fold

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


def rows_by_label(labels: Any, rows: int) -> dict[Any, list[int]]:
    """The rows of each group, in the labels' order if they have one. A missing label is None, and comes last."""
    if is_scalar(labels):
        raise InputError(f"by is {labels!r}; give a label for each row, or pass data= to name columns")
    if len(labels) != rows:
        raise InputError(f"by has {len(labels)} rows but y has {rows}; give equal lengths")
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "M":
        labels = labels.astype("datetime64[us]")  # nanoseconds would be listed as integers
    listed = next(
        (getattr(labels, way)() for way in ("to_pylist", "to_list", "tolist") if hasattr(labels, way)), labels
    )
    groups: dict[Any, list[int]] = {}
    for row, label in enumerate(listed):
        key = tuple(label) if isinstance(label, list) else label
        groups.setdefault(None if is_missing(key) or key != key else key, []).append(row)
    with contextlib.suppress(TypeError):
        return {key: groups[key] for key in sorted(groups, key=lambda key: (key is None, key))}
    return groups
