"""A state as users store it: what it holds, and checking it. docs/stored-states.md is the contract."""

import enum
import functools
import itertools
import json
import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.curves import check_curve
from regfuncs.core.design import CATEGORY, Design, Expression, from_json
from regfuncs.core.layout import KIND_LETTERS
from regfuncs.core.names import fold
from regfuncs.errors import InputError

STATE_VERSION = 1
NOT_A_STATE = "pass the whole struct that regr_state or regr_merge returned"
DAMAGED_STATE = "the state is damaged or has been edited; make it again from its rows"
UNKNOWN_CONTENT = "the state is damaged, or needs a later regfuncs; upgrade, or make it again from its rows"
PRECISIONS = "edf"  # exact, double and float: each coarser than the one before
NO_CELLS = "[]"
FLAWS = ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, StopIteration
_WORD = struct.Struct("<d")


class Tag(enum.IntEnum):
    """The sections after the plain sums. The first three are as a stored fit's."""

    RANGES = 1
    LOG_WEIGHTS = 2
    OUTSIDE = 3
    CELLS = 6  # 5 is kept for absorbed effects
    PAIRS = 7


class Heading(NamedTuple):
    """What was summed. The last two have an item for each of the design's inputs."""

    design: Design
    weighted: bool
    named: bool
    precisions: str
    orders: tuple[tuple[str, ...] | None, ...]  # the levels of a categorical type

    @property
    def identity(self) -> tuple[Any, ...]:
        """What parts must share. How the formula was spelled is not in it, nor y's name, which SQL does not learn."""
        design = self.design
        is_column = design.curve or design.response.expression[0] == "input"
        is_bare = is_column and design.observed[0] not in design.predictors
        inputs = design.predictors if is_bare else design.inputs
        spell = fold if len(set(map(fold, inputs))) == len(inputs) else str  # beside x, X is another column

        def spelled(own: Expression) -> Expression:
            if own[0] == "input":
                return own[0], spell(own[1])
            return own if own[0] == "number" else (own[0], *map(spelled, own[1:]))

        variables = [
            ([spelled(part.expression) for part in own.parts], own.is_category, own.baseline)
            for own in design.variables
        ]
        response = None if is_bare else spelled(design.response.expression)
        return response, variables, design.effects, design.intercept, design.curve, self.weighted

    def __str__(self) -> str:
        return (
            self.design.formula + f" ({self.design.curve})" * bool(self.design.curve) + " with weights" * self.weighted
        )


def check_storable(design: Design) -> None:
    if design.absorbed:
        name = design.absorbed[0].name
        raise InputError(f"a state cannot hold absorbed effects, such as | {name}; write + C({name}), or use a fit")


@functools.lru_cache(maxsize=64)
def heading_text(heading: Heading) -> str:
    return json.dumps(heading._asdict() | {"design": json.loads(heading.design.to_json())}, separators=(",", ":"))


@functools.lru_cache(maxsize=64)
def heading_of(text: str) -> Heading:
    try:
        fields = json.loads(text)
        orders = tuple(None if order is None else tuple(map(str, order)) for order in fields["orders"])
        heading = Heading(**fields | {"design": from_json(json.dumps(fields["design"])), "orders": orders})
        design = heading.design.with_kinds(heading.design.kinds)
        is_whole = len(heading.precisions) == len(orders) == len(design.inputs) and bool(design.predictors)
        is_whole = is_whole and set(heading.precisions) <= set(PRECISIONS) and set(design.kinds) <= set(KIND_LETTERS)
        check_curve(design.curve)
        hash(heading)
    except FLAWS:
        is_whole = False
    if not is_whole or not isinstance(heading.weighted, bool) or not isinstance(heading.named, bool):
        raise InputError(UNKNOWN_CONTENT)
    check_storable(heading.design)
    return heading


def joined(headings: Iterable[Heading], used: Iterable[Heading]) -> Heading:
    """The heading of parts together, whatever their order. A column with no values has any type, so only the parts
    that `used` some rows decide the kinds."""
    headings = sorted(headings, key=lambda own: (bool(own.design.response.name), heading_text(own)))
    first, used = headings[0], list(used) or headings[:1]  # y is left without a name if any part has none
    for one, other in itertools.pairwise(headings):
        if one.identity != other.identity or fold(one.design.response.name) not in (
            "",
            fold(other.design.response.name),
        ):
            raise InputError(f"these states are of different models, {one} and {other}; merge each model's apart")
    kinds, orders = "", []
    for at, name in enumerate(first.design.inputs):
        seen = sorted({own.design.kinds[at] for own in used})
        if len(seen) > 1:
            words = dict(zip(KIND_LETTERS, ("numbers", "dates", "text", "NULL"), strict=True))
            raise InputError(f"{name} is {' in one state and '.join(words[kind] for kind in seen[:2])} in another")
        kinds += seen[0]
        declared = [order for own in headings if (order := own.orders[at]) is not None and kinds[at] == CATEGORY]
        orders.append(max(declared, key=lambda order: (len(order), order), default=None))
    precisions = "".join(max(own, key=PRECISIONS.index) for own in zip(*[own.precisions for own in used], strict=True))
    named = any(own.named for own in headings)
    return Heading(first.design._replace(kinds=kinds), first.weighted, named, precisions, tuple(orders))


class Sums(NamedTuple):
    """A stored state's fields, but for its version."""

    design: str  # a Heading
    cells: str
    numbers: bytes

    @property
    def words(self) -> np.ndarray:
        """Without the checksum."""
        return np.frombuffer(self.numbers, "<f8")[:-1]

    @property
    def counts(self) -> tuple[float, ...]:
        """Of the rows used, and of those skipped."""
        return struct.unpack_from("<2d", self.numbers)

    def to_struct(self) -> dict[str, Any]:
        return {"version": STATE_VERSION, "design": self.design, "cells": self.cells, "numbers": self.numbers}


@functools.lru_cache(maxsize=64)
def _checksum_of_texts(design: str, cells: str) -> int:
    return zlib.crc32((design + cells).encode(errors="replace"))


def sealed(design: str, cells: str, words: bytes) -> Sums:
    return Sums(design, cells, words + _WORD.pack(zlib.crc32(words, _checksum_of_texts(design, cells))))


def read_sums(state: Any) -> Sums:
    """From a struct, whatever has happened to it since. Sizes are checked as the sums are loaded."""
    if not isinstance(state, Mapping) or "version" not in state:
        raise InputError(f"this is not a state: it has no version field; {NOT_A_STATE}")
    if state["version"] is not None and state["version"] != STATE_VERSION:
        raise InputError(
            f"the state has format version {state['version']}, and this regfuncs reads up to {STATE_VERSION};"
            " upgrade regfuncs"
        )
    design, cells, numbers = state.get("design"), state.get("cells"), state.get("numbers")
    if not (state["version"] and isinstance(design, str) and isinstance(cells, str)):
        raise InputError(DAMAGED_STATE)
    if not isinstance(numbers, bytes | bytearray) or len(numbers) < 24 or len(numbers) % 8:
        raise InputError(DAMAGED_STATE)
    sums = sealed(design, cells, bytes(numbers[:-8]))
    if sums.numbers != numbers or not all(0 <= count < 2**63 and count % 1 == 0 for count in sums.counts):
        raise InputError(DAMAGED_STATE)
    return sums


def sections_of(words: np.ndarray) -> dict[Tag, np.ndarray]:
    """Unlike a fit's, a section that is not known cannot be passed over, since it could not be merged."""
    sections, at = {}, 0
    while at < len(words):
        if not 0 <= words[at + 1] <= len(words) - at - 2:
            raise ValueError("a section overruns the numbers")
        start, tag = at + 2, Tag(words[at])
        at = start + int(words[at + 1])
        sections[tag] = words[start:at]
    return sections
