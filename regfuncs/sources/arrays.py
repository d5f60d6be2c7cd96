"""Lists, arrays and Series as the core's columns. Arrays of numbers are used where they lie."""

import contextlib
import datetime as dt
import math
import numbers
import sys
from collections.abc import Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from regfuncs.core.arrays import Column
from regfuncs.core.encoding import NO_TICKS, SECONDS_PER_DAY, UNIX_EPOCH_SERIAL, Encoding, instants, split
from regfuncs.core.layout import Kind
from regfuncs.errors import InputError

Labelled = list[tuple[str, Column]]

_KINDS = {"f8": Kind.FLOAT64, "f4": Kind.FLOAT32, "?": Kind.UINT8}
_KINDS |= {
    f"{sign}{size}": Kind[f"{name}{8 * size}"] for sign, name in (("i", "INT"), ("u", "UINT")) for size in (1, 2, 4, 8)
}
_ENCODINGS = {np.dtype(code): Encoding(kind) for code, kind in _KINDS.items()}
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}
_LARGEST_EXACT = 2.0**53
_BEYOND_DOUBLES = Fraction(10**308)


def to_column(values: Any, label: str) -> Column:
    """One variable. None, NaN, NaT, NA and masked values are missing."""
    if (
        type(values) is np.ndarray
        and values.ndim == 1
        and values.flags.aligned
        and (encoding := _ENCODINGS.get(values.dtype))
    ):
        return Column(values, encoding)
    values = _plain(values)
    if (column := _decimals(values)) is not None:
        return column
    array = _as_array(values, label)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        got = f"the text {values!r}" if isinstance(values, str) else f"of shape {array.shape}"
        remedy = "pass data= to name columns" if isinstance(values, str) else "give one value for each row"
        raise InputError(f"{label} is {got}; {remedy}")
    if array.dtype.kind in "Mm":
        return _times(array)
    if array.dtype.kind in "fiub":
        native = array.dtype.newbyteorder("=")
        return to_column(
            array.astype(native if native in _ENCODINGS else np.float64, copy=not array.flags.aligned), label
        )
    return _objects(values if isinstance(values, list | tuple) and np.ndim(values) == 1 else array.tolist(), label)


def library_of(values: Any) -> str:
    return type(values).__module__.partition(".")[0]


def _plain(values: Any) -> Any:
    """Without the wrappings that NumPy would misread."""
    library, kind = library_of(values), str(getattr(values, "dtype", ""))
    if library == "pandas" and kind.endswith("[pyarrow]"):
        return _plain(sys.modules["pyarrow"].array(values))
    if library == "pandas" and kind.startswith("period"):
        return getattr(values, "dt", values).to_timestamp()  # each period's start
    if library == "pyarrow" and hasattr(getattr(values, "type", None), "index_type"):
        return values.cast(values.type.value_type)  # NumPy would give a null some value of the dictionary
    if library == "polars" and kind in ("Int128", "UInt128"):
        return values.to_list()
    if library in ("polars", "pyarrow") and str(kind or getattr(values, "type", "")).lower() in ("bool", "boolean"):
        return values.cast(int if library == "polars" else "int8")  # with a null, each would become an object
    return values


def _decimals(values: Any) -> Column | None:
    """A Polars or Arrow column of decimals as the integers that it stores, if 64 bits hold them."""
    kind: Any = getattr(values, "dtype", getattr(values, "type", None))
    if not str(kind).startswith(("Decimal", "decimal")) or not 0 <= kind.scale <= 18:
        return None
    with contextlib.suppress(Exception):  # each library has its own error for an overflow
        if library_of(values) == "polars":
            stored = values.to_physical().cast(int)
        else:
            arrow = sys.modules["pyarrow"]
            whole = arrow.chunked_array(values).combine_chunks().cast(arrow.decimal128(38, kind.scale))
            stored = whole.view(arrow.decimal128(38, 0)).cast("int64")
        return Column(np.asarray(stored.fill_null(NO_TICKS)), Encoding(Kind.TICKS, 10**kind.scale))
    return None


def _as_array(values: Any, label: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        exact = values.dtype.kind in "iu"
        return (
            np.array(values.tolist())
            if exact or values.dtype.kind not in "fMm"
            else values.filled(values.dtype.type("nat" if values.dtype.kind in "Mm" else "nan"))
        )
    if getattr(getattr(values, "dtype", None), "tz", None) is not None:  # pandas would make an object of each
        return np.asarray(values, f"datetime64[{values.dtype.unit}]")
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{label} has rows of different lengths; give every row the same length") from None
    if (
        array.dtype.kind == "f"
        and array.ndim == 1
        and _may_hold_integers(values)
        and (np.abs(array) >= _LARGEST_EXACT).any()
    ):
        # Integers beside a missing value have been rounded to floats, so take them one by one.
        items = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
        return np.array(items, object)
    return array


def _may_hold_integers(values: Any) -> bool:
    return (
        isinstance(values, list | tuple) or "int" in str(getattr(values, "dtype", getattr(values, "type", ""))).lower()
    )


def _times(array: np.ndarray) -> Column:
    unit, _ = np.datetime_data(array.dtype)
    unit = unit if unit in _TICKS_PER_SECOND else "s"
    encoding = instants(_TICKS_PER_SECOND[unit])
    ticks = array.astype(f"={array.dtype.kind}8[{unit}]", copy=False).view(np.int64)
    return Column(ticks, encoding if array.dtype.kind == "M" else encoding._replace(origin=0))


def is_missing(item: Any) -> bool:
    return item is None or type(item).__name__ == "NAType" or (item != item) is True or (item != item) is np.True_


def _objects(items: Sequence[Any], label: str) -> Column:
    if all(item is None or type(item) is float for item in items):
        return to_column(np.array(items, np.float64), label)
    present = [item for item in items if not is_missing(item)]
    is_date = bool(present) and isinstance(present[0], dt.date | np.datetime64)
    pairs = np.full(len(items), math.nan, np.complex128)
    for row, item in enumerate(items):
        if not is_missing(item):
            exact = _days(item) if is_date else _number(item)
            if exact is None:
                wanted = "dates" if is_date else "numbers"
                raise InputError(
                    f"{label} holds {item!r} in row {row + 1}; give {wanted}, with None for a missing value"
                )
            pairs[row] = complex(*split(exact)) if abs(exact) < _BEYOND_DOUBLES else math.inf
    if any(isinstance(item, float) for item in present) and not pairs.imag.any():
        return to_column(pairs.real.copy(), label)
    return Column(pairs, Encoding(Kind.PAIR, origin=UNIX_EPOCH_SERIAL * is_date))


def _number(item: Any) -> Fraction | None:
    if isinstance(item, numbers.Integral | np.bool_) and not isinstance(item, np.timedelta64):
        return Fraction(int(item))
    if isinstance(item, Fraction):
        return item
    if isinstance(item, float | np.floating | Decimal):
        return Fraction(*item.as_integer_ratio()) if math.isfinite(item) else _BEYOND_DOUBLES
    if isinstance(item, dt.time):
        item = dt.datetime.combine(dt.date.min, item, None) - dt.datetime.min - (item.utcoffset() or dt.timedelta())
    if isinstance(item, dt.timedelta):
        return Fraction(item // dt.timedelta(microseconds=1), SECONDS_PER_DAY * 10**6)
    return None


def _days(item: Any) -> Fraction | None:
    """Days since 1970, in UTC."""
    if isinstance(item, np.datetime64):
        ticks, encoding, _ = _times(np.array([item]))
        return Fraction(int(ticks[0])) / encoding.divisor
    if not isinstance(item, dt.date):
        return None
    days = Fraction(item.toordinal() - dt.date(1970, 1, 1).toordinal())
    if isinstance(item, dt.datetime):
        clock = dt.timedelta(0, item.second, item.microsecond, 0, item.minute, item.hour) - (
            item.utcoffset() or dt.timedelta()
        )
        nanoseconds = 1000 * (clock // dt.timedelta(microseconds=1)) + getattr(item, "nanosecond", 0)
        days += Fraction(nanoseconds, SECONDS_PER_DAY * 10**9)
    return days


def as_floats(column: Column) -> np.ndarray:
    """A column's real values, rounded to doubles."""
    values, encoding, _ = column
    floats = np.where(values == NO_TICKS, np.nan, values) if encoding.kind == Kind.TICKS else values.real
    return floats / float(encoding.divisor) + encoding.origin


def as_scannable(column: Column) -> np.ndarray:
    """A column as an array that DuckDB reads as the same values."""
    values, encoding, _ = column
    if encoding.is_date:
        if encoding.kind == Kind.TICKS:
            unit = next(
                unit for unit, ticks in _TICKS_PER_SECOND.items() if ticks * SECONDS_PER_DAY == encoding.divisor
            )
            return values.view(f"datetime64[{unit}]").copy()
        missing = np.isnan(values.real)
        microseconds = np.round(np.where(missing, 0, values.real) * (SECONDS_PER_DAY * 1e6)).astype("datetime64[us]")
        return np.where(missing, np.datetime64("NaT"), microseconds)
    if encoding.kind == Kind.PAIR and values.imag.any() and (np.abs(values.real) >= _LARGEST_EXACT).any():
        return np.array(
            [None if value != value else int(value.real) + int(value.imag) for value in values.tolist()], object
        )
    return as_floats(column) if encoding.kind in (Kind.PAIR, Kind.TICKS) else np.ascontiguousarray(values)


def is_scalar(value: Any) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0


def check_lengths(labelled: Labelled) -> None:
    first, count = labelled[0][0], len(labelled[0][1].values)
    for label, column in labelled:
        if len(column.values) != count:
            raise InputError(f"{label} has {len(column.values)} rows but {first} has {count}; give equal lengths")


def check_indexes(arguments: Mapping[str, Any]) -> None:
    """Rows are paired by position, so pandas objects must agree on which row is which."""
    indexed = [
        (label, part.index)
        for label, value in arguments.items()
        if value is not None and type(value) is not np.ndarray
        for part in _parts(value)
        if hasattr(part, "iloc")
    ]
    for label, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"the indexes of {indexed[0][0]} and {label} differ; pair the rows by label with"
                " y, x = y.align(x, join='inner', axis=0), or by position with .to_numpy()"
            )


def _parts(value: Any) -> Sequence[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    return value if isinstance(value, list | tuple) and value and hasattr(value[0], "iloc") else [value]
