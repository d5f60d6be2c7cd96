"""The absorbed effects that a fit stores, as docs/stored-fits.md describes, and finding a row's among them."""

import hashlib
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.layout import Section
from regfuncs.core.model import Model

DIGEST_WORDS, NO_TEXT = 2, -1
WHOLE = 2.0**53  # from here on, a number's level depends on its lo part too


class Factor(NamedTuple):
    """A value for each level."""

    keys: np.ndarray  # the hi parts and then the lo parts of numbers, or where in `text` each label ends
    text: bytes | memoryview | None
    effects: np.ndarray  # likewise hi parts and lo parts
    nulls: np.ndarray  # see `Effects`

    @property
    def labels(self) -> list[str]:
        ends, text = [0, *self.keys.astype(int).tolist()], bytes(self.text or b"")
        return [text[start:end].decode(errors="replace") for start, end in itertools.pairwise(ends)]


class Effects(NamedTuple):
    """`nulls` is a mix of the centred terms, and with the factors' own it is 0 in every row that was fitted. It is
    drawn from all such mixes, so where it is not 0 the data cannot say what a row's fitted value is."""

    nulls: np.ndarray
    factors: list[Factor]


def level_keys(pairs: np.ndarray) -> np.ndarray:
    """Complex double-doubles without the digits that do not tell levels apart."""
    return np.where(np.abs(pairs.real) < WHOLE, pairs.real, pairs) if pairs.imag.any() else pairs


def pack_section(parameters: float, squares: float, effects: Effects, numbers: bytes) -> list[Any]:
    """In pieces, since they can be large. `numbers` are the rest of the model's."""
    pieces: list[Any] = [np.array([parameters, squares]), effects.nulls]
    for keys, text, own, nulls in effects.factors:
        pieces += [np.array([len(nulls), NO_TEXT if text is None else len(text)], float), keys, own, nulls]
        pieces += [bytes(text), bytes(-len(text) % 8)] if text else []
    digest = hashlib.sha256(numbers)
    for piece in pieces:
        digest.update(piece)
    pieces.append((np.frombuffer(digest.digest(), "<u8", DIGEST_WORDS) >> 11).astype(float))
    words = sum(memoryview(piece).nbytes for piece in pieces) // 8
    return [np.array([Section.ABSORBED, words], float), *pieces]


def _split(words: np.ndarray, terms: int, factors: int) -> tuple[Effects, int]:
    """With the number of words that they take."""
    at, found = 2 + terms + 1, []
    for _ in range(factors):
        count, length = map(int, words[at : at + 2])
        if count < 0 or length < NO_TEXT:
            raise ValueError("a size is negative")
        sizes: Sequence[int] = 2, count * (1 + (length < 0)), 2 * count, count, math.ceil(length / 8)
        _, *starts, at = itertools.accumulate(sizes, initial=at)
        keys, effects, nulls, text = (words[start:stop] for start, stop in itertools.pairwise([*starts, at]))
        found.append(Factor(keys, None if length < 0 else text.view("u1")[:length].data, effects, nulls))
    return Effects(words[2 : 2 + terms + 1], found), at + DIGEST_WORDS


def is_whole_section(model: Model) -> bool:
    words = np.asarray(model.section(Section.ABSORBED))
    try:
        return _split(words, len(model.terms), len(model.design.absorbed))[1] == len(words) and not np.isinf(words[0])
    except (ValueError, OverflowError):
        return False


def level_counts(model: Model) -> list[int]:
    return [len(factor.nulls) for factor in effects_of(model).factors]


def effects_of(model: Model) -> Effects:
    return _split(np.asarray(model.section(Section.ABSORBED)), len(model.terms), len(model.design.absorbed))[0]
