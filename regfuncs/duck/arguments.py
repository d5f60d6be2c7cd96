"""A call's arguments at bind time: their types, the options' values, and what to say when they are wrong."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.arrays import Column
from regfuncs.core.encoding import Encoding
from regfuncs.core.layout import Kind
from regfuncs.core.levels import Labels
from regfuncs.core.plan import default_names
from regfuncs.duck import capi, types
from regfuncs.duck.capi import CallError, Code, Handle, Index
from regfuncs.duck.types import SqlType
from regfuncs.errors import InputError

_FIT_FIELDS = ("model", "version", "terms", "numbers")  # all that the scalar functions read
_TEXT_REMEDY = (
    "use TRY_CAST({0} AS DOUBLE) or AS DATE, or read the file with nullstr = 'NA' if that is how it marks missing"
    " values"
)
_LIST_REMEDY = "pass each predictor as an argument of its own, or name them with struct_pack(a, b)"
_REMEDIES = {
    types.VARCHAR: _TEXT_REMEDY,
    types.LIST: _LIST_REMEDY,
    types.ARRAY: _LIST_REMEDY,
    types.STRUCT: "only x can be a struct, and then it holds all the predictors",
    types.INTERVAL: "use epoch({0}) for its seconds",
}


class Input(NamedTuple):
    column: Column  # without values
    source: tuple[int, int]  # the argument, and the struct's field or -1


def described(column: Column) -> list[Any]:
    """As JSON can hold it."""
    return [*column.encoding, column.labels and column.labels.texts]


def column_of(kind: int, divisor: int = 1, origin: int = 0, labels: Sequence[str] | None = None) -> Column:
    return Column(np.empty(0), Encoding(Kind(kind), divisor, origin), None if labels is None else Labels(labels, True))


class Arguments:
    def __init__(self, info: Handle, options: Sequence[str], takes_fit: bool) -> None:
        self.info = info
        counts = [Index() for _ in range(4)]
        capi.call("function_bind_get_arg_count", info, *map(ctypes.byref, counts))
        self.positional = counts[0].value + counts[1].value
        self.types = [
            types.read_type(
                capi.get("function_bind_get_arg_type", info, Index(i)), _FIT_FIELDS if takes_fit and not i else None
            )
            for i in range(sum(count.value for count in counts))
        ]
        if any(
            kind.id == types.UNKNOWN for argument in self.types for kind in (argument, *dict(argument.fields).values())
        ):
            raise CallError(Code.PARAMETER_NOT_RESOLVED, "")  # DuckDB binds again once it has the parameter's value
        self.named = {
            str(capi.get("function_bind_get_arg_name", info, Index(i), into=capi.Text)).lower(): i
            for i in range(self.positional, len(self.types))
        }
        for name in self.named:
            if name not in options:
                known = f"the options are {', '.join(options)}" if options else "it has none"
                raise InputError(f"there is no option {name!r}; {known}")

    def number(self, index: int, label: str) -> Input:
        return Input(_column(self.types[index], label, may_be_category=False), (index, -1))

    def field_names(self, index: int) -> list[str]:
        return [name for name, _ in self.types[index].fields]

    def field(self, index: int, at: int) -> Input:
        name, kind = self.types[index].fields[at]
        return Input(_column(kind, name or f"x{at + 1}"), (index, at))

    def predictors(
        self, first: int, unusable: dict[str, str] | None = None
    ) -> tuple[list[Input], tuple[str, ...] | None]:
        """The positional arguments from `first` on, or the fields of one struct with their names. If `unusable` is
        given, it receives the named fields of other types, with what to say if they are needed."""
        count = self.positional - first
        if count != 1 or self.types[first].id not in (types.STRUCT, types.TUPLE):
            labels = enumerate(default_names(count), first)
            return [Input(_column(self.types[index], label), (index, -1)) for index, label in labels], None
        names, inputs = self.field_names(first), []
        for at, name in enumerate(names):
            try:
                inputs.append(self.field(first, at))
            except InputError as error:
                if unusable is None or not name:
                    raise
                unusable[name] = str(error)
        return inputs, tuple(names[own.source[1]] for own in inputs) if all(names) else None

    def is_given(self, name: str) -> bool:
        """A plain NULL is how the table macros leave an option out."""
        return name in self.named and self.types[self.named[name]].id != types.NULL

    def optional_number(self, name: str) -> list[Input]:
        return [self.number(self.named[name], name)] if self.is_given(name) else []

    def weights(self) -> list[Input]:
        return self.optional_number("weights")

    def clusters(self) -> list[Input]:
        """A column, or each of a struct's fields."""
        if not self.is_given("cluster"):
            return []
        index = self.named["cluster"]
        fields = self.types[index].fields if self.types[index].id in (types.STRUCT, types.TUPLE) else ()
        kinds = {at: kind for at, (_, kind) in enumerate(fields)} or {-1: self.types[index]}
        return [Input(_labels(kind), (index, at)) for at, kind in kinds.items()]

    def boolean(self, name: str, default: bool) -> bool:
        text = self._constant(name, str(default).lower())
        if text not in ("true", "false"):
            raise InputError(f"{name} is {text}; give true or false")
        return text == "true"

    def whole_number(self, name: str, default: int) -> int:
        value = self.real_number(name, default)
        if not value.is_integer() or abs(value) > 2**62:
            raise InputError(f"{name} is {value:g}; give a whole number")
        return int(value)

    def real_number(self, name: str, default: float) -> float:
        text = self._constant(name, str(default))
        try:
            return float(text)
        except ValueError:
            raise InputError(f"{name} is {text}; give a number") from None

    def text(self, argument: str | int) -> str:
        """An option's text, which may be left out, or a positional argument's."""
        if isinstance(argument, str):
            return self._constant(argument, "")
        return self._value(argument, f"argument {argument + 1}")

    def optional_text(self, name: str) -> str | None:
        """None for a plain NULL too, which is how the table macros leave an option out."""
        return None if name not in self.named or self.types[self.named[name]].id == types.NULL else self.text(name)

    def _constant(self, name: str, default: str) -> str:
        return self._value(self.named[name], name) if name in self.named else default

    def _value(self, index: int, label: str) -> str:
        try:
            value = capi.get("function_bind_get_arg_value", self.info, Index(index))
        except CallError as error:
            if error.code == Code.PARAMETER_NOT_RESOLVED:
                raise
            raise InputError(f"{label} must be a constant, the same for every row") from None
        with capi.owned("value", value):
            return capi.render("value_to_string", value)


def _labels(kind: SqlType) -> Column:
    """Only whether two values are equal matters, so wide ones are compared as they are stored."""
    if kind.id == types.UUID or (kind.encoding and kind.encoding.kind in (Kind.INT128, Kind.UINT128)):
        return column_of(Kind.OPAQUE)
    if kind.id == types.BLOB or (kind.encoding and kind.encoding.kind == Kind.BIGNUM):
        return column_of(Kind.TEXT)
    if kind.id in (types.LIST, types.ARRAY):
        raise InputError("cluster is a list; give one column, or two in round brackets, as in cluster := (firm, year)")
    return _column(kind, "cluster")


def _column(kind: SqlType, label: str, may_be_category: bool = True) -> Column:
    if may_be_category and kind.id == types.VARCHAR:
        return column_of(Kind.TEXT)
    if may_be_category and kind.id == types.ENUM:
        labels = [own.text for _, own in kind.fields]
        return column_of(
            Kind.UINT8 if len(labels) < 2**8 else Kind.UINT16 if len(labels) < 2**16 else Kind.UINT32, labels=labels
        )
    if kind.encoding is None:
        remedy = _REMEDIES.get(kind.id, "cast it to DOUBLE, DATE or TIMESTAMP" + ", or to VARCHAR" * may_be_category)
        raise InputError(f"{label} is {kind.text}, not a number or a date; {remedy.format(label)}")
    return Column(np.empty(0), kind.encoding)
