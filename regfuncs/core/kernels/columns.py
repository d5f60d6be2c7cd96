"""Reading a block of any column as double-doubles, with NaN for a missing value. No stored digit is lost."""

import math

from numba import types

from regfuncs.core.layout import COLUMN, SPAN, WIDTH, Kind
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import mask_of, splat, where
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    column_at,
    copy_bytes,
    doubles,
    integers,
    load,
    octets,
    pointer_to,
    store,
)
from regfuncs.core.machine.wide import Wide, exact_sum, wide

float32s, int8s, int16s, int32s = map(pointer_to, (types.float32, types.int8, types.int16, types.int32))
uint16s, uint32s = map(pointer_to, (types.uint16, types.uint32))

COLUMN_BYTES = COLUMN.itemsize
HALF_WORD = 2.0**32
LOW_BITS = 2**32 - 1
LARGEST_INT32, LARGEST_INT64 = 2**31 - 1, 2**63 - 1


def read_block(columns: int, index: int, start: int, count: int, slot: int, scratch: int) -> int:
    """Write rows start… of a column to a slot: SPAN hi parts, then SPAN lo parts. The last Lanes is padded with NaN.

    Returns whether the lo parts matter. If not, take them as zero. `scratch` is another slot.
    """
    column = column_at(columns, index)
    out = wide(doubles(slot), doubles(slot + 8 * SPAN))
    has_low = False
    if column.kind >= Kind.MISSING:
        for i in range(0, SPAN, WIDTH):
            store(out.hi, i, splat(0.0 if column.kind >= Kind.TEXT else math.nan))
    else:
        values = column.data + start * column.stride
        if column.selection or column.stride != column.size:
            values = scratch
            _gather(column, start, count, values)
        has_low = _convert(column, values, start, count, out)
    if column.validity:
        _blank_nulls(column, start, count, out.hi)
    store(out.hi, count, splat(math.nan))
    return has_low


@inlined
def can_be_missing(column: Record) -> bool:
    kind = column.kind
    is_float = kind <= Kind.FLOAT32 or kind == Kind.PAIR
    return column.validity != 0 or is_float or kind == Kind.TICKS or kind == Kind.MISSING


@inlined
def blank_where_missing(values: Pointer, guard: Pointer, count: int) -> None:
    for i in range(0, count, WIDTH):
        store(values, i, where(load(guard, i) == load(guard, i), load(values, i), math.nan))


@inlined
def upcoming(columns: int, index: int, start: int) -> int:
    """Where the rows from `start` on are stored, or near it, so that they can be fetched while others are summed."""
    column = column_at(columns, index)
    return column.data + start * column.stride if column.data and not column.selection else columns


@inlined
def reordered(columns: int, index: int, order: Pointer, count: int, room: Pointer) -> int:
    """The address of a COLUMN record for a column's rows order[0…count]. It and its selection are built in `room`."""
    column, copy = column_at(columns, index), column_at(address(room), 0)
    copy_bytes(room, columns + index * COLUMN_BYTES, COLUMN_BYTES)
    copy.selection = address(order)
    if column.selection:
        copy.selection = address(room) + COLUMN_BYTES
        for i in range(count):
            uint32s(copy.selection)[i] = uint32s(column.selection)[order[i]]
    return address(room)


@inlined
def _gather_as(source: Pointer, target: Pointer, selection: Pointer, start: int, count: int, step: int) -> None:
    if address(selection):
        for i in range(count):
            target[i] = source[selection[start + i] * step]
    else:
        for i in range(count):
            target[i] = source[(start + i) * step]


@compiled
def _gather(column: Record, start: int, count: int, target: int) -> None:
    """Bring selected or strided values side by side."""
    data, selection, stride = column.data, uint32s(column.selection), column.stride
    if column.size == 8:
        _gather_as(integers(data), integers(target), selection, start, count, stride >> 3)
    elif column.size == 4:
        _gather_as(int32s(data), int32s(target), selection, start, count, stride >> 2)
    else:
        for i in range(count):
            source = octets(data + stored_row(column, start + i) * stride)
            for byte in range(column.size):
                octets(target)[i * column.size + byte] = source[byte]


@inlined
def stored_row(column: Record, index: int) -> int:
    return types.int64(uint32s(column.selection)[index]) if column.selection else index


@inlined
def is_set(validity: int, row: int) -> bool:
    """Whether a stored value is present. `validity` has a bit for each, or is 0 if all are."""
    return not validity or integers(validity)[row >> 6] >> (row & 63) & 1 != 0


@inlined
def _is_present(column: Record, index: int) -> bool:
    return is_set(column.validity, stored_row(column, index))


@compiled
def _blank_nulls(column: Record, start: int, count: int, values: Pointer) -> None:
    if column.selection or start & 7:
        for i in range(count):
            values[i] = values[i] if _is_present(column, start + i) else math.nan
    else:
        for i in range(0, count, WIDTH):
            present = mask_of(octets(column.validity)[(start + i) >> 3])
            store(values, i, where(present, load(values, i), math.nan))


@inlined
def text_at(header: int) -> tuple[int, int]:
    """The address and length of the bytes behind a 16-byte string header, which holds up to 12 of them itself."""
    length = types.int64(uint32s(header)[0])
    return header + 4 if length <= 12 else integers(header)[1], length


@inlined
def _big_number(header: int) -> Wide:
    place, length = text_at(header)
    negative = octets(place)[0] < 128
    value = wide(0.0, 0.0)
    for byte in range(3, length):
        digit = float(octets(place)[byte])
        value = wide(256.0 * value.hi, 256.0 * value.lo) + (digit - 255.0 if negative else digit)
    return value if value.hi == value.hi else wide(math.inf, 0.0)


@inlined
def _copy_as(source: Pointer, count: int, scale: float, target: Pointer) -> None:
    for i in range(count):
        target[i] = source[i] * scale


@inlined
def _split(word: int, signed: bool) -> Wide:
    upper = word >> 32 if signed else word >> 32 & LOW_BITS
    return exact_sum(upper * HALF_WORD, float(word & LOW_BITS))


@compiled
def _convert(column: Record, values: int, start: int, count: int, out: Wide) -> bool:
    kind, scale = column.kind, column.prescale
    if kind == Kind.FLOAT64:
        whole = count & -WIDTH
        for i in range(0, whole, WIDTH):
            store(out.hi, i, load(doubles(values), i))
        for i in range(whole, count):
            out.hi[i] = doubles(values)[i]
    elif kind == Kind.FLOAT32:
        _copy_as(float32s(values), count, scale, out.hi)
    elif kind == Kind.INT8:
        _copy_as(int8s(values), count, scale, out.hi)
    elif kind == Kind.UINT8:
        _copy_as(octets(values), count, scale, out.hi)
    elif kind == Kind.INT16:
        _copy_as(int16s(values), count, scale, out.hi)
    elif kind == Kind.UINT16:
        _copy_as(uint16s(values), count, scale, out.hi)
    elif kind == Kind.INT32:
        _copy_as(int32s(values), count, scale, out.hi)
    elif kind == Kind.UINT32:
        _copy_as(uint32s(values), count, scale, out.hi)
    elif kind == Kind.DAYS:
        for i in range(count):
            day = float(int32s(values)[i])
            out.hi[i] = day if abs(day) < LARGEST_INT32 else math.inf
    else:
        _convert_long(column, values, start, count, out)
        return _any_low(out.lo, count)
    return False


@inlined
def _any_low(lows: Pointer, count: int) -> bool:
    """Most long values, such as cents and microseconds, fit a double after all."""
    bits = 0
    for i in range(count):
        bits |= integers(lows)[i]
    return bits << 1 != 0  # without the sign


@compiled
def _convert_long(column: Record, values: int, start: int, count: int, out: Wide) -> None:
    """The kinds that can hold more digits than a double."""
    kind, scale, stored = column.kind, column.prescale, integers(values)
    if kind == Kind.PAIR:
        for i in range(count):
            out[i] = wide(doubles(values)[2 * i], doubles(values)[2 * i + 1])
    elif kind == Kind.BIGNUM:
        for i in range(count):
            out[i] = _big_number(values + 16 * i) if _is_present(column, start + i) else wide(math.nan, 0.0)
    elif kind == Kind.INT128 or kind == Kind.UINT128:
        for i in range(count):
            # The lower word is read as signed, and carried, so that a small negative number involves no cancellation.
            upper = _split(stored[2 * i + 1], kind == Kind.INT128) + (1.0 if stored[2 * i] < 0 else 0.0)
            value = wide(upper.hi * HALF_WORD**2, upper.lo * HALF_WORD**2) + _split(stored[2 * i], True)
            out[i] = wide(value.hi * scale, value.lo * scale)
    else:
        signed = kind != Kind.UINT64
        for i in range(count):
            value = _split(stored[i], signed)
            out[i] = wide(value.hi * scale, value.lo * scale)
        if kind == Kind.TICKS:
            for i in range(count):
                special = math.nan if stored[i] < -LARGEST_INT64 else math.inf
                out.hi[i] = out.hi[i] if -LARGEST_INT64 < stored[i] < LARGEST_INT64 else special
