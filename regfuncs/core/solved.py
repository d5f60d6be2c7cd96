"""A first pass's result, with what a second pass needs to know of how rows become its columns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from regfuncs.core.layout import INLINE
from regfuncs.core.model import Model
from regfuncs.core.sweeping import Sweep

NO_COLUMN = -1


class Lookup(NamedTuple):
    """The keys of one set of categories, as `kernels/keys.py` has them."""

    keys: np.ndarray
    text: np.ndarray
    columns: np.ndarray | None  # for each key, each of its values' columns. None for the factor that was swept out


class Solved(NamedTuple):
    stats: bytes
    model: Model
    whole: Model  # with any hidden terms first
    plain: Sequence[int]  # the columns of the constant, the terms that have no category, and y
    lookups: Callable[[], list[Lookup]] = list
    sweep: Sweep | None = None

    def mixes(self, rows: Sequence[int]) -> np.ndarray:
        """For each column and then NO_COLUMN, the hi and lo parts of its share in these orthogonal columns, of which
        the last that there is stands for the residual. With absorbed effects, the levels take the constant's part."""
        words, offsets = np.frombuffer(self.whole.numbers), self.whole.offsets
        y = len(self.whole.terms) + 1
        mixes = np.zeros((y + 2, 2, len(rows)))
        for at, row in enumerate(rows):
            start = offsets.basis + row * (row - 1) // 2
            mixes[:row, 0, at], mixes[:row, 1, at] = words[start : start + row], words[start + offsets.gap :][:row]
            if row == y:  # the model has the coefficients there, and y is measured from the first
                mixes[:, :, at] *= -1
                mixes[0, :, at] = 0
            mixes[row, 0, at] = 1
        if self.sweep:
            mixes[0] = 0
        return mixes


def of_plain(stats: bytes, model: Model) -> Solved:
    return Solved(stats, model, model, range(len(model.terms) + 2))


def lookup_of(keys: Sequence[tuple[str | tuple[float, ...], ...]], columns: Sequence[Sequence[int]]) -> Lookup:
    headers, text = bytearray(), bytearray()
    for part in (part for key in keys for part in key):
        if not isinstance(part, str):
            headers += np.array(part).tobytes()
            continue
        label = part.encode()
        is_long = len(label) > INLINE
        headers += len(label).to_bytes(4, "little")
        headers += label[:4] + len(text).to_bytes(8, "little") if is_long else label.ljust(INLINE, b"\0")
        text += label * is_long
    return Lookup(np.frombuffer(headers, "u1"), np.frombuffer(text, "u1"), np.array(columns, int))
