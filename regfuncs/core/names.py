"""When two names are the same, for columns and predictors alike, and how a group is named."""

import unicodedata
from collections.abc import Hashable, Sequence

MISSING_LABEL = "(missing)"


def fold(name: str) -> str:
    """A name without its letter case and spacing, to compare by."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Where the name stands as written, or failing that in another letter case or spacing."""
    exact = [index for index, other in enumerate(names) if other == name]
    return exact or [index for index, other in enumerate(names) if fold(other) == fold(name)]


def label_text(key: Hashable) -> str:
    return ", ".join(map(label_text, key)) if isinstance(key, tuple) else MISSING_LABEL if key is None else str(key)
