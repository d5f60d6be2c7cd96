"""The compiled routines, called on NumPy arrays."""

import ctypes
import functools
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.design import CATEGORY
from regfuncs.core.encoding import NO_TICKS, PLACE, Encoding, kind_letter, meaning
from regfuncs.core.layout import STAT_COUNT, WIDTH, Kind
from regfuncs.core.levels import Labels
from regfuncs.core.native import Routine
from regfuncs.core.plan import Plan, raise_fault

PART_ROWS = 1 << 19
GROUPED_ROWS = 1 << 15

_fit_columns = Routine(kernels.finish.fit_columns, 5)
_update = Routine(kernels.accumulate.update, 5)
_finish = Routine(kernels.finish.finish, 5)
_merge = Routine(kernels.merging.merge, 4)


class Column(NamedTuple):
    """One variable's stored values. A PAIR column is complex: hi in the real part, lo in the imaginary."""

    values: np.ndarray
    encoding: Encoding
    labels: Labels | None = None  # for a category, whose values are then codes, as TICKS

    @property
    def kind(self) -> str:
        return CATEGORY if self.labels else kind_letter(self.encoding)

    @property
    def is_all_missing(self) -> bool:
        return bool((self.values == NO_TICKS if self.encoding.kind == Kind.TICKS else self.values != self.values).all())

    def part(self, start: int, stop: int) -> "Column":
        return Column(self.values[start:stop], self.encoding, self.labels)


def categories(codes: np.ndarray, labels: Labels) -> Column:
    """A negative code is missing."""
    return Column(np.where(codes < 0, NO_TICKS, codes), Encoding(Kind.TICKS), labels)


def bytes_at(header: int) -> bytes:
    """Those behind a 16-byte string header, which holds up to 12 of them itself."""
    length = ctypes.c_uint32.from_address(header).value
    return ctypes.string_at(header + 4 if length <= 12 else ctypes.c_uint64.from_address(header + 8).value, length)


def text_at(header: int) -> str:
    return bytes_at(header).decode(errors="replace")


def address(array: np.ndarray) -> int:
    if array.flags.carray and array.size:  # four times as fast, which shows in a small fit
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    return array.ctypes.data


def describe(columns: Sequence[Column]) -> bytes:
    """COLUMN records that point into the arrays, which must outlive them."""
    return b"".join([PLACE.pack(address(values), values.strides[0], 0, 0) + meaning(how) for values, how, _ in columns])


@functools.cache
def _result_type(model_words: int) -> type[ctypes.Array[ctypes.c_char]]:
    return ctypes.c_char * (8 * (STAT_COUNT + model_words))


def fit_columns(plan: Plan, columns: Sequence[Column]) -> tuple[bytes, bytes]:
    """The statistics and the model's numbers, as packed doubles, for columns x1…xk, y and perhaps the weight."""
    rows = len(columns[0].values)
    if rows > PART_ROWS:
        return finish_state(plan, sum_parts(plan, columns))
    return _solve(plan, describe(columns), rows, 0)


def finish_state(plan: Plan, state: np.ndarray) -> tuple[bytes, bytes]:
    return _solve(plan, 0, 0, address(state))


def _solve(plan: Plan, records: bytes | int, rows: int, state: int) -> tuple[bytes, bytes]:
    result = _result_type(plan.model_words)()
    raise_fault(_fit_columns.run(plan.packed, records, rows, state, result))
    packed = result.raw
    return packed[: 8 * STAT_COUNT], packed[8 * STAT_COUNT :]


def fit_groups(plan: Plan, columns: Sequence[Column], codes: np.ndarray, count: int) -> list[tuple[bytes, bytes]]:
    """As `fit_columns`, for each of `count` groups. `codes` has each row's group, from 0."""
    return finish_states(plan, sum_groups(plan, columns, codes, count))


def places_of(states: np.ndarray) -> np.ndarray:
    """The address of each row."""
    return address(states) + states.strides[0] * np.arange(len(states))


def sum_groups(plan: Plan, columns: Sequence[Column], codes: np.ndarray, count: int) -> np.ndarray:
    states = np.zeros((count, plan.state_words))
    places = places_of(states)
    for start in range(0, len(codes), GROUPED_ROWS):
        part = [column.part(start, start + GROUPED_ROWS) for column in columns]
        owners = places[codes[start : start + GROUPED_ROWS]]
        raise_fault(_update.run(plan.packed, describe(part), len(owners), address(owners), 1))
    return states


def finish_states(plan: Plan, states: np.ndarray) -> list[tuple[bytes, bytes]]:
    count, places = len(states), places_of(states)
    size = -(-count // WIDTH) * STAT_COUNT * WIDTH
    room, models = np.empty(size + WIDTH), np.empty((count, plan.model_words))
    lanes = room[-address(room) // 8 % WIDTH :][:size]  # aligned
    raise_fault(_finish.run(plan.packed, address(places), count, address(lanes), address(models)))
    stats = lanes.reshape(-1, STAT_COUNT, WIDTH).transpose(0, 2, 1).reshape(-1, STAT_COUNT)
    return [(own.tobytes(), model.tobytes()) for own, model in zip(stats, models, strict=False)]


def addresses(arrays: Sequence[np.ndarray]) -> bytes:
    return np.array([address(array) for array in arrays], np.int64).tobytes()


def sum_parts(plan: Plan, columns: Sequence[Column]) -> np.ndarray:
    """The rows' state, summed on every core. The parts are the same on any machine, and so is the result."""

    def accumulate(start: int) -> np.ndarray:
        part = [column.part(start, start + PART_ROWS) for column in columns]
        state = np.zeros(plan.state_words)
        raise_fault(_update.run(plan.packed, describe(part), len(part[0].values), addresses([state]), 0))
        return state

    starts = range(0, len(columns[0].values), PART_ROWS)
    if len(starts) <= 1:
        return accumulate(0)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return merge_states(plan, pool.map(accumulate, starts))


def merge_states(plan: Plan, states: Iterable[np.ndarray]) -> np.ndarray:
    whole = np.zeros(plan.state_words)
    target = addresses([whole])
    for state in states:
        raise_fault(_merge.run(plan.packed, addresses([state]), target, 1))
    return whole
