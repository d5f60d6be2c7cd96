"""When two names are the same, for columns and predictors alike."""

import unicodedata
from collections.abc import Sequence


def fold(name: str) -> str:
    """A name without its letter case and spacing, to compare by."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Where the name stands as written, or failing that in another letter case or spacing."""
    exact = [index for index, other in enumerate(names) if other == name]
    return exact or [index for index, other in enumerate(names) if fold(other) == fold(name)]
