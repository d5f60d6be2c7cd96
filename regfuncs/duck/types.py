"""DuckDB's types: reading them through the C API, and how each stores a number."""

import ctypes
from typing import NamedTuple

from regfuncs.core.encoding import UNIX_EPOCH_SERIAL, Encoding, instants
from regfuncs.core.layout import Kind
from regfuncs.duck import capi
from regfuncs.duck.capi import Handle, Index

NULL, UNKNOWN, ANY, DECIMAL, VARCHAR, BLOB, INTERVAL = 1, 2, 3, 21, 25, 26, 27
UUID, STRUCT, LIST, ENUM, ARRAY, TUPLE = 54, 100, 101, 104, 108, 110

# The C API's id, and the Python client's, of each type that counts as a number.
_NUMERIC = {
    (NULL, '"null"'): Encoding(Kind.MISSING),
    (10, "boolean"): Encoding(Kind.UINT8),
    (11, "tinyint"): Encoding(Kind.INT8),
    (12, "smallint"): Encoding(Kind.INT16),
    (13, "integer"): Encoding(Kind.INT32),
    (14, "bigint"): Encoding(Kind.INT64),
    (15, "date"): Encoding(Kind.DAYS, 1, UNIX_EPOCH_SERIAL),
    (16, "time"): instants(10**6)._replace(origin=0),
    (17, "timestamp_s"): instants(1),
    (18, "timestamp_ms"): instants(10**3),
    (19, "timestamp"): instants(10**6),
    (20, "timestamp_ns"): instants(10**9),
    (DECIMAL, "decimal"): Encoding(Kind.INT128),
    (22, "float"): Encoding(Kind.FLOAT32),
    (23, "double"): Encoding(Kind.FLOAT64),
    (28, "utinyint"): Encoding(Kind.UINT8),
    (29, "usmallint"): Encoding(Kind.UINT16),
    (30, "uinteger"): Encoding(Kind.UINT32),
    (31, "ubigint"): Encoding(Kind.UINT64),
    (32, "timestamp with time zone"): instants(10**6),
    (33, "timestamptz_ns"): instants(10**9),
    (35, "time_ns"): instants(10**9)._replace(origin=0),
    (39, "bignum"): Encoding(Kind.BIGNUM),
    (49, "uhugeint"): Encoding(Kind.UINT128),
    (50, "hugeint"): Encoding(Kind.INT128),
}
_BY_ID = {number: encoding for (number, _), encoding in _NUMERIC.items()}
_BY_NAME = {name: encoding for (_, name), encoding in _NUMERIC.items()}
_DECIMAL_STORAGE = ((4, Kind.INT16), (9, Kind.INT32), (18, Kind.INT64), (38, Kind.INT128))


def is_numeric(client_id: str) -> bool:
    return client_id in _BY_NAME


def is_date(client_id: str) -> bool:
    return client_id in _BY_NAME and _BY_NAME[client_id].is_date


class SqlType(NamedTuple):
    id: int
    text: str
    fields: tuple[tuple[str, "SqlType"], ...]  # a struct's (a row's have empty names), or a type's parameters

    @property
    def encoding(self) -> Encoding | None:
        if self.id == DECIMAL:
            width, scale = (int(parameter.text) for _, parameter in self.fields)
            return Encoding(next(kind for digits, kind in _DECIMAL_STORAGE if width <= digits), 10**scale)
        return _BY_ID.get(self.id)

    def field(self, name: str) -> tuple[int, "SqlType"] | None:
        return next(((index, kind) for index, (other, kind) in enumerate(self.fields) if other.lower() == name), None)


def read_type(handle: Handle, only: tuple[str, ...] | None = None) -> SqlType:
    """Describe a type and destroy its handle. With `only`, a struct's other fields are just named."""
    with capi.owned("logical_type", handle):
        number = capi.get("logical_type_get_id", handle, into=ctypes.c_int).value
        fields = []
        if number in (STRUCT, TUPLE, DECIMAL, ENUM):
            for index in range(capi.get("logical_type_get_param_count", handle, into=Index).value):
                name = capi.Text()
                with capi.owned(
                    "value", capi.get("logical_type_get_param", handle, Index(index), ctypes.byref(name))
                ) as value:
                    if number in (DECIMAL, ENUM):
                        kind = SqlType(ANY, capi.render("value_to_string", value), ())
                    elif only is None or str(name).lower() in only:
                        kind = read_type(capi.get("value_get_type", value))
                    else:
                        kind = SqlType(ANY, "", ())
                fields.append((str(name), kind))
        return SqlType(number, str(capi.get("logical_type_get_name", handle, into=capi.Text)), tuple(fields))
