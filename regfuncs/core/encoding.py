"""What a column's stored values mean: floats, integers, decimals, or ticks of time."""

import functools
import struct
from fractions import Fraction
from typing import NamedTuple

from regfuncs.core.design import CATEGORY, DATE, NUMBER, UNKNOWN
from regfuncs.core.layout import Kind

UNIX_EPOCH_SERIAL = 25569  # 1970-01-01 in days since 1899-12-30, Excel's serial number
SECONDS_PER_DAY = 86400
NO_TICKS = -(2**63)  # a missing value in a column of TICKS

_SIZES = {
    1: (Kind.INT8, Kind.UINT8),
    2: (Kind.INT16, Kind.UINT16),
    4: (Kind.FLOAT32, Kind.INT32, Kind.UINT32, Kind.DAYS),
    8: (Kind.FLOAT64, Kind.INT64, Kind.UINT64, Kind.TICKS, Kind.MISSING),
    16: (Kind.INT128, Kind.UINT128, Kind.BIGNUM, Kind.PAIR, Kind.TEXT, Kind.OPAQUE),
}
SIZE = {kind: size for size, kinds in _SIZES.items() for kind in kinds}
_ROUNDING = {Kind.FLOAT32: 2.0**-24, Kind.FLOAT64: 2.0**-53, Kind.PAIR: 2.0**-100}

PLACE = struct.Struct("=4q")  # the head of a COLUMN record: data, stride, selection, validity
_MEANING = struct.Struct("=2q5d")  # and the rest


class Encoding(NamedTuple):
    """A real value is stored value / divisor + origin."""

    kind: Kind
    divisor: int | Fraction = 1
    origin: int = 0

    @property
    def is_date(self) -> bool:
        return self.origin == UNIX_EPOCH_SERIAL


@functools.cache
def kind_letter(encoding: Encoding) -> str:
    """The kind of input, as a Design has it."""
    return {Kind.TEXT: CATEGORY, Kind.MISSING: UNKNOWN}.get(encoding.kind, DATE if encoding.is_date else NUMBER)


def instants(ticks_per_second: int | Fraction) -> Encoding:
    """Ticks since 1970, read as Excel's serial number."""
    return Encoding(Kind.TICKS, ticks_per_second * SECONDS_PER_DAY, UNIX_EPOCH_SERIAL)


@functools.cache
def meaning(encoding: Encoding) -> bytes:
    """The part of a COLUMN record that follows its PLACE."""
    # A power of two brings ticks near their real size without rounding, so that their powers cannot overflow.
    prescale = Fraction(1, 1 << max(int(encoding.divisor).bit_length() - 1, 0))
    factor = 1 / (encoding.divisor * prescale)
    return _MEANING.pack(
        encoding.kind,
        SIZE[encoding.kind],
        prescale,
        *split(factor),
        encoding.origin,
        _ROUNDING.get(encoding.kind, 0.0),
    )


def unplaced(encodings: tuple[Encoding, ...]) -> bytes:
    """COLUMN records whose data is yet to be pointed to."""
    return b"".join(PLACE.pack(0, SIZE[encoding.kind], 0, 0) + meaning(encoding) for encoding in encodings)


def split(value: Fraction) -> tuple[float, float]:
    """The nearest double-double."""
    high = float(value)
    return high, float(value - Fraction(high))
