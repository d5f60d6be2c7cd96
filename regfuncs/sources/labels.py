"""Groups' keys and categories' levels: what a label stands for, and which rows of a sequence share one."""

import contextlib
import datetime as dt
import re
import sys
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.arrays import Column, categories
from regfuncs.core.encoding import NO_TICKS, Encoding
from regfuncs.core.layout import Kind
from regfuncs.core.levels import Labels, level_of
from regfuncs.errors import InputError
from regfuncs.sources.arrays import is_missing, library_of, to_column


class Groups(NamedTuple):
    codes: np.ndarray  # for each row, its key's place
    keys: list[Hashable]  # in order


def key_of(label: Any) -> Hashable:
    """None for any missing value, a tuple for a list or a struct, and text for pandas' periods and bins."""
    if isinstance(label, dict | list | tuple):
        return tuple(map(key_of, label.values() if isinstance(label, dict) else label))
    if is_missing(label):
        return None
    if isinstance(label, dt.datetime) and label.tzinfo:  # within one zone, the hour that repeats would compare equal
        return label.astimezone(dt.UTC)
    return str(label) if type(label).__name__ in ("Period", "Interval") else label


def joined(labels: Sequence[Any]) -> Hashable:
    """The key for one label from each grouping column."""
    return key_of(labels[0] if len(labels) == 1 else labels)


def missing_last(key: Hashable) -> tuple[bool, Any]:
    return key is None, tuple(map(missing_last, key)) if isinstance(key, tuple) else key


def group_rows(columns: Sequence[Any]) -> Groups:
    """Keys are in the order of a categorical's own levels, or else sorted if they can be. A missing one comes last."""
    parts = [_group_column(labels) for labels in columns]
    codes = parts[0].codes
    if len(parts) == 1:
        return parts[0]
    for part in parts[1:]:
        firsts, codes = _distinct(codes * len(part.keys) + part.codes)
    return Groups(codes, list(zip(*[[part.keys[at] for at in part.codes[firsts]] for part in parts], strict=True)))


def to_predictor(values: Any, label: str) -> Column:
    """Numbers or dates, or a category if the values are text or their type is categorical."""
    if type(values) is np.ndarray and values.dtype.kind not in "OUT":
        return to_column(values, label)
    kind = str(getattr(values, "dtype", getattr(values, "type", "object"))).lower()
    is_declared = kind.startswith(("categor", "enum", "interval")) or ("dictionary" in kind and "string" in kind)
    if not is_declared and not _is_text(values, kind):
        return to_column(values, label)
    codes, keys = _group_column(values)
    texts = [level_of(key) for key in keys if key is not None]
    return categories(np.where(codes < len(texts), codes, -1), Labels(texts, is_declared, _declared(values)))


def _declared(values: Any) -> Any:
    """Parts of the data may each lack some of a type's levels, and only all of them give the order."""
    if getattr(getattr(values, "type", None), "ordered", False):
        return (values.combine_chunks() if hasattr(values, "chunks") else values).dictionary.to_pylist()
    kind = getattr(values, "dtype", None)
    return getattr(kind, "categories", None) if library_of(values) == "pandas" or str(kind).startswith("Enum") else None


def to_labels(values: Any, label: str) -> Column:
    """For clusters, of which it matters only which rows share one."""
    if re.match(
        r"u?int|float|double|date|timestamp", str(getattr(values, "dtype", getattr(values, "type", ""))).lower()
    ):
        return to_column(values, label)
    codes, distinct, _ = _encode(values)
    keys: dict[Hashable, int] = {None: NO_TICKS}
    places = [keys.setdefault(own if type(own) is str else key_of(own), len(keys)) for own in distinct]
    return Column(np.array(places, np.int64)[codes], Encoding(Kind.TICKS))


def _is_text(values: Any, kind: str) -> bool:
    if isinstance(values, str) or not hasattr(values, "__len__") or getattr(values, "ndim", 1) != 1:
        return False
    if kind == "object":
        return isinstance(next((value for value in values if not is_missing(value)), None), str)
    return kind.startswith(("str", "large_string", "<u"))


def _group_column(labels: Any) -> Groups:
    codes, distinct, is_ordered = _encode(labels)
    found = [key_of(label) for label in distinct]
    keys = sorted(dict.fromkeys(found), key=lambda key: key is None)
    with contextlib.suppress(TypeError):
        keys = keys if is_ordered else sorted(keys, key=missing_last)
    places = {key: place for place, key in enumerate(keys)}
    return Groups(np.array([places[key] for key in found], np.int64)[codes], keys)


def _encode(labels: Any) -> tuple[np.ndarray, list[Any], bool]:
    """Each row's place among the distinct labels, those labels, and whether their order is their type's own."""
    if str(getattr(labels, "dtype", "")) == "Datetime(time_unit='ns', time_zone=None)":
        labels = labels.to_numpy()  # Polars would list it in microseconds
    library = library_of(labels)
    with contextlib.suppress(TypeError, NotImplementedError):  # lists and the like are taken one by one
        if library == "pandas":
            is_ordered = str(labels.dtype).startswith(("category", "interval"))
            codes, distinct = sys.modules["pandas"].Series(labels).factorize(sort=is_ordered, use_na_sentinel=False)
            return codes, distinct.tolist(), is_ordered
        if library == "polars" and not labels.dtype.is_object():
            polars = sys.modules["polars"]
            if is_ordered := labels.dtype == polars.Enum:
                alike = labels.to_physical().cast(int).fill_null(len(labels.dtype.categories))
            else:
                alike = labels.to_frame("label").with_row_index().select(polars.first("index").over("label"))["index"]
            firsts, codes = _distinct(alike.to_numpy())
            return codes, labels.gather(firsts).to_list(), is_ordered
        if library == "pyarrow":
            encoded = labels.combine_chunks() if hasattr(labels, "chunks") else labels
            is_ordered = getattr(encoded.type, "ordered", False)
            encoded = encoded.dictionary_encode()
            firsts, codes = _distinct(encoded.indices.cast("int64").fill_null(len(encoded.dictionary)).to_numpy())
            return codes, encoded.take(firsts).to_pylist(), is_ordered
        if type(labels) is np.ndarray and labels.dtype.kind != "O":
            firsts, codes = _distinct(labels)
            values = labels[firsts]  # nanoseconds would be listed as integers
            coarse = values.astype(str(values.dtype).replace("[ns]", "[us]"))
            return codes, coarse.tolist() if len(np.unique(coarse)) == len(values) else list(values), False
    listed = next(
        (getattr(labels, way)() for way in ("to_pylist", "to_list", "tolist") if hasattr(labels, way)), labels
    )
    places: dict[Hashable, int] = {}
    try:
        codes = np.array([places.setdefault(key_of(label), len(places)) for label in listed], np.int64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"by or cluster holds something that cannot be a label ({error}); give text, numbers or dates"
        ) from None
    return codes, list(places), False


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each distinct value, in the values' order, and each row's place among them."""
    if values.dtype.kind in "iu" and values.size and values.min() >= 0 and values.max() < 4 * values.size:
        rows = np.full(int(values.max()) + 1, -1)  # small whole numbers need no sort
        rows[values] = np.arange(values.size)
        return rows[rows >= 0], (np.cumsum(rows >= 0) - 1)[values]
    return np.unique(values, return_index=True, return_inverse=True)[1:]
