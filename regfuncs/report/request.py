"""What a report is asked to show besides the fit."""

from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.plan import check_level
from regfuncs.errors import InputError


class Request(NamedTuple):
    """`predict` and `inverse` are as the user gave them, since only the fit can tell how to read them."""

    predict: Any = None
    level: float = 0.95
    forecast: int | None = None
    inverse: Any = None
    replicates: int = 1
    exercise: bool = False

    @property
    def has_new_values(self) -> bool:
        """Whether any answer's interval is for a new value or a reading."""
        asked = [own for own in (self.predict, self.inverse) if own is not None]
        return bool(self.forecast) or any(not isinstance(own, list | tuple) or own for own in asked)

    def check(self) -> None:
        check_level(self.level)
        if self.exercise and (self.forecast or np.size(self.inverse if self.inverse is not None else ())):
            raise InputError("an exercise has no forecast or inverse predictions; leave out one or the other")
