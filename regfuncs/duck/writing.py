"""Writing Python values to a result vector, for the results that Python computes."""

import ctypes
import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from regfuncs.core.records import view
from regfuncs.duck import capi
from regfuncs.duck.capi import Handle, Index

Shape: TypeAlias = "str | list[Shape] | dict[str, Shape]"  # a type's name, a list of one shape, or a struct
_NUMBERS = {"DOUBLE": np.float64, "BIGINT": np.int64, "INTEGER": np.int32}


def sql_type(shape: Shape) -> str:
    if isinstance(shape, dict):
        return f"STRUCT({', '.join(f'{chr(34)}{name}{chr(34)} {sql_type(own)}' for name, own in shape.items())})"
    return shape if isinstance(shape, str) else f"{sql_type(shape[0])}[]"


def write(vector: Handle, shape: Shape, first: int, values: Sequence[Any]) -> None:
    """To rows `first` on. None is NULL, and so is a DOUBLE that is not finite, or a field left out."""
    if not len(values):
        return
    is_null = [value is None or (shape == "DOUBLE" and not math.isfinite(value)) for value in values]
    if isinstance(shape, dict):
        for index, (name, own) in enumerate(shape.items()):
            write(_child(vector, index), own, first, [value and value.get(name) for value in values])
    elif isinstance(shape, list):
        items, start = _child(vector, 0), capi.get("vector_get_size", _child(vector, 0), into=Index).value
        lengths = np.array([len(value or ()) for value in values], np.int64)
        capi.call("vector_set_size", items, Index(start + int(lengths.sum())))
        _copy(vector, first, np.column_stack([start + lengths.cumsum() - lengths, lengths]))
        write(items, shape[0], start, [item for value in values for item in value or ()])
    elif shape in _NUMBERS:
        _copy(vector, first, np.array([value or 0 for value in values], _NUMBERS[shape]))
    else:
        # Text often repeats, but a BLOB may be too large to hash.
        header = functools.lru_cache(None if shape == "VARCHAR" else 0)(functools.partial(_header, vector))
        _copy(vector, first, np.array([header(value or b"") for value in values], "V16"))
    if any(is_null):
        rows = first + np.flatnonzero(is_null)
        validity = view(capi.get("vector_flat_get_validity_mutable", vector).value, rows[-1] // 8 + 1, np.uint8)
        np.bitwise_and.at(validity, rows // 8, ~(1 << rows % 8).astype(np.uint8))


def _child(vector: Handle, index: int) -> Handle:
    return capi.get("vector_get_child", vector, Index(index))


def _copy(vector: Handle, first: int, values: np.ndarray) -> None:
    data = capi.get("vector_get_data_mutable", vector).value
    ctypes.memmove(data + first * values.strides[0], values.tobytes(), values.nbytes)


def _header(vector: Handle, value: str | bytes) -> bytes:
    content = value.encode(errors="replace") if isinstance(value, str) else value
    length = len(content).to_bytes(4, "little")
    if len(content) <= 12:
        return length + content.ljust(12, b"\0")
    place = capi.get("arena_allocate", capi.get("vector_get_arena", vector), Index(len(content))).value
    ctypes.memmove(place, content, len(content))
    return length + content[:4] + place.to_bytes(8, "little")
