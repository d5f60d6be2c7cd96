"""Reading the memory that a kernel or DuckDB owns."""

import ctypes
from typing import Any

import numpy as np


def view(place: int, count: int, kind: Any) -> np.ndarray:
    if not count:
        return np.empty(0, kind)
    return np.frombuffer((ctypes.c_char * (count * np.dtype(kind).itemsize)).from_address(place), kind)


def record_at(place: int, layout: np.dtype) -> dict[str, Any]:
    values = np.frombuffer(ctypes.string_at(place, layout.itemsize), layout)[0].item()
    return dict(zip(layout.names or (), values, strict=True))


def packed(layout: np.dtype, **fields: float) -> bytes:
    """A record, with 0 in the fields that are not given."""
    return np.array(tuple(fields.get(name, 0) for name in layout.names or ()), layout).tobytes()
