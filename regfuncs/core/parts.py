"""Summing columns in memory into states that own memory, on every core."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from regfuncs.core.arrays import PART_ROWS, Column, address, describe
from regfuncs.core.native import Routine


class Summer(NamedTuple):
    """A program, and the routines for its states."""

    packed: bytes
    state_words: int
    add: Routine
    merge: Routine
    free: Routine
    explain: Callable[[int, int], None]  # raises the error for a fault, if there is one, in a state


@contextlib.contextmanager
def summed(
    summer: Summer,
    columns: Sequence[Column],
    codes: np.ndarray | None,
    count: int,
    most_parts: int | None = None,
    begin: Callable[[int, int], None] | None = None,
) -> Iterator[list[int]]:
    """The address of each group's state. `codes` has each row's group, of `count`; without them the rows are split into
    parts, which are merged. `begin` readies a new state for its group."""
    starts = range(0, max(len(columns[0].values), 1), PART_ROWS)
    step = -(-len(starts) // (1 if codes is not None else most_parts or len(starts)))
    parts = [starts[first : first + step] for first in range(0, len(starts), step)]
    states = np.zeros((len(parts) if codes is None else count, summer.state_words))
    places = address(states) + states.strides[0] * np.arange(len(states))

    def add(part: int) -> None:
        if begin:
            for group in range(count):  # there are several parts or several groups, never both
                begin(int(places[part + group]), group)
        for start in parts[part]:
            own, culprit = [column.part(start, start + PART_ROWS) for column in columns], np.zeros(1, np.int64)
            owners = places[[part] if codes is None else codes[start : start + PART_ROWS]]
            arguments = describe(own), len(own[0].values), address(owners), int(codes is not None), address(culprit)
            summer.explain(summer.add.run(summer.packed, *arguments), int(culprit[0]))

    try:
        if len(parts) == 1:
            add(0)
        else:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(add, range(len(parts))))
        for part in range(1, len(parts)):
            fault = summer.merge.run(summer.packed, address(places) + 8 * part, address(places), 1, 0)
            summer.explain(fault, int(places[0]))
        yield places[:count].tolist()
    finally:
        summer.free.run(summer.packed, address(places), len(places))
