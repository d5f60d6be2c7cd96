"""Finding each row's level among a category's, or among those of an absorbed factor."""

import functools
from collections.abc import Sequence

import numpy as np

from regfuncs.core.absorbed import Factor, level_keys
from regfuncs.core.arrays import Column
from regfuncs.core.design import NUMBER, Variable
from regfuncs.core.levels import level_at, places_by_value


class Levels:
    """A level is known by its text, whatever its type."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable

    @property
    def texts(self) -> Sequence[str]:
        return self.variable.levels

    @functools.cached_property
    def _by_text(self) -> dict[str, int]:
        return {level: place for place, level in enumerate(self.texts)}

    @functools.cached_property
    def _by_value(self) -> dict[str, int]:
        return places_by_value(self.texts)

    def places(self, keys: np.ndarray, column: Column | None) -> np.ndarray:
        """Each row's level, or -1. `keys` are the variable's values, and `column` its input if it is just one."""
        is_known, places = np.isfinite(keys.real), np.full(len(keys), -1)
        present = keys[is_known]
        if column and column.labels and len(column.labels.texts) <= len(keys):
            texts, codes = column.labels.texts, present.real.astype(int)
        else:
            distinct, codes = np.unique(present if present.imag.any() else present.real, return_inverse=True)
            texts = [self._text(key.real, key.imag, column) for key in distinct.tolist()]
        levels = self._by_text if column and column.labels else self._by_value
        places[is_known] = np.array([levels.get(text, -1) for text in texts], int)[codes]
        return places

    def _text(self, high: float, low: float, column: Column | None) -> str:
        if column and column.labels:
            return column.labels.texts[int(high)]
        return level_at(self.variable, column.kind if column else NUMBER, high, low)


class AbsorbedLevels(Levels):
    """There may be millions, so numbers are matched to numbers of their `kind` without being written out."""

    def __init__(self, variable: Variable, kind: str, factor: Factor) -> None:
        super().__init__(variable)
        self.kind, self.factor = kind, factor

    @functools.cached_property
    def texts(self) -> Sequence[str]:
        if self.factor.text is not None:
            return self.factor.labels
        return [level_at(self.variable, self.kind, *key) for key in self.factor.keys.reshape(2, -1).T.tolist()]

    @functools.cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys and their places, with one more that nothing equals."""
        high, low = self.factor.keys.reshape(2, -1)
        keys = np.append(high + 1j * low if low.any() else high, np.nan)
        order = np.argsort(keys)
        return keys[order], order

    def places(self, keys: np.ndarray, column: Column | None) -> np.ndarray:
        if self.factor.text is not None or (column.kind if column else NUMBER) != self.kind:
            return super().places(keys, column)
        (known, order), keys = self._sorted, level_keys(keys)
        found = np.minimum(np.searchsorted(known, keys if known.dtype == complex else keys.real), len(known) - 1)
        return np.where(known[found] == keys, order[found], -1)
