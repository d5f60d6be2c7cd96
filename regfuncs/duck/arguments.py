"""A call's arguments at bind time: their types, the options' values, and what to say when they are wrong."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

from regfuncs.core.encoding import Encoding
from regfuncs.duck import capi, types
from regfuncs.duck.capi import CallError, Code, Handle, Index
from regfuncs.duck.types import SqlType
from regfuncs.errors import InputError

_FIT_FIELDS = ("model", "version", "terms", "numbers")  # all that the scalar functions read
_TEXT_REMEDY = (
    "use TRY_CAST({0} AS DOUBLE), or read the file with nullstr = 'NA' if that is how it marks missing values"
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
    encoding: Encoding
    source: tuple[int, int]  # the argument, and the struct's field or -1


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
        return Input(_encoding(self.types[index], label), (index, -1))

    def predictors(self, first: int) -> tuple[list[Input], tuple[str, ...] | None]:
        """The positional arguments from `first` on, or the fields of one struct with their names."""
        count = self.positional - first
        if count == 1 and self.types[first].id in (types.STRUCT, types.TUPLE):
            fields = self.types[first].fields
            inputs = [Input(_encoding(kind, name or f"x{i + 1}"), (first, i)) for i, (name, kind) in enumerate(fields)]
            return inputs, tuple(name for name, _ in fields) if all(name for name, _ in fields) else None
        return [self.number(first + i, "x" if count == 1 else f"x{i + 1}") for i in range(count)], None

    def weights(self) -> list[Input]:
        """The weights, unless they are absent or a plain NULL, which is how the table macros leave them out."""
        index = self.named.get("weights")
        return [] if index is None or self.types[index].id == types.NULL else [self.number(index, "weights")]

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

    def _constant(self, name: str, default: str) -> str:
        if name not in self.named:
            return default
        try:
            value = capi.get("function_bind_get_arg_value", self.info, Index(self.named[name]))
        except CallError as error:
            if error.code == Code.PARAMETER_NOT_RESOLVED:
                raise
            raise InputError(f"{name} must be a constant, the same for every row") from None
        with capi.owned("value", value):
            return capi.render("value_to_string", value)


def _encoding(kind: SqlType, label: str) -> Encoding:
    if kind.encoding is None:
        remedy = _REMEDIES.get(kind.id, "cast it to DOUBLE, DATE or TIMESTAMP").format(label)
        raise InputError(f"{label} is {kind.text}, not a number or a date; {remedy}")
    return kind.encoding
