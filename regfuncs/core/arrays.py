"""The compiled routines, called on NumPy arrays."""

import ctypes
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regfuncs.core import native
from regfuncs.core.encoding import PLACE, Encoding, meaning
from regfuncs.core.layout import STAT_COUNT
from regfuncs.core.plan import Plan, raise_fault


class Column(NamedTuple):
    """One variable's stored values. A PAIR column is complex: hi in the real part, lo in the imaginary."""

    values: np.ndarray
    encoding: Encoding


def address(array: np.ndarray) -> int:
    return array.ctypes.data


def describe(columns: Sequence[Column]) -> bytes:
    """COLUMN records that point into the arrays, which must outlive them."""
    return b"".join([PLACE.pack(address(values), values.strides[0], 0, 0) + meaning(how) for values, how in columns])


@functools.cache
def _result_type(model_words: int) -> type[ctypes.Array[ctypes.c_char]]:
    return ctypes.c_char * (8 * (STAT_COUNT + model_words))


def fit_columns(plan: Plan, columns: Sequence[Column]) -> tuple[bytes, bytes]:
    """The statistics and the model's numbers, as packed doubles, for columns x1…xk, y and perhaps the weight."""
    result = _result_type(plan.model_words)()
    run = native.function("core.kernels.finish.fit_columns", 4)
    raise_fault(run(plan.packed, describe(columns), len(columns[0].values), result))
    packed = result.raw
    return packed[: 8 * STAT_COUNT], packed[8 * STAT_COUNT :]
