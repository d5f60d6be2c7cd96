"""The points at which a user asks for predictions: command-line text, values, rows or mappings."""

import csv
import datetime as dt
import math
from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from regfuncs.core.design import CATEGORY, DATE
from regfuncs.core.names import matches
from regfuncs.core.solution import Solution
from regfuncs.errors import InputError
from regfuncs.sources.arrays import as_floats, is_missing, is_scalar, to_column
from regfuncs.sources.predictors import column_names, named_row, pick_named

Point = tuple[Any, ...]  # a value for each predictor, and then perhaps a weight


def parse_point(text: str, fit: Solution) -> Point:
    """A command line's value of x: `18`, `2030-01-01`, or for several predictors `3.2,110` or `hp=110,wt=3.2`."""
    names, parts = list(fit.model.predictors), [part.strip() for part in next(csv.reader([text]), [])]
    kinds = fit.model.input_kinds
    if len(names) == 1 and kinds.get(names[0]) == CATEGORY and "=" not in text and len(parts) > 1:
        parts = [text.strip()]  # a level with a comma
    has_names = all("=" in part for part in parts)
    given = (
        {name.strip(): value.strip() for name, _, value in (_named(part, names) for part in parts)} if has_names else {}
    )
    if len(given) == 1 and matches(fit.response, list(given)) and not matches(fit.response, names):
        raise InputError(
            f"--predict {text} names the response; to find the x that gives it, use --inverse {given.popitem()[1]}"
        )
    names += ["weights"] * ("weights" in given and "weights" not in names)
    if len(parts) != len(names):
        example = ",".join(f"{name}=…" for name in names) if len(names) > 1 else "a number with a decimal point"
        raise InputError(f"--predict {text} has {len(parts)} value(s) for {len(names)} predictor(s); give {example}")
    if has_names:
        if missing := [name for name in names if not matches(name, list(given))]:
            raise InputError(f"--predict {text} has no value for {missing[0]!r}; give name=value for each predictor")
        parts = list(pick_named(given, names).values())
    return tuple(
        part if kinds.get(name) == CATEGORY else parse_value(part, name, kinds.get(name) == DATE)
        for part, name in zip(parts, names, strict=True)
    )


def _named(part: str, names: Sequence[str]) -> tuple[str, str, str]:
    """Either side of the sign may hold another."""
    return part.partition("=") if matches(part.partition("=")[0], names) else part.rpartition("=")


def parse_value(text: str, name: str, is_date: bool, option: str = "--predict") -> Any:
    if text.lower() in ("true", "false") and not is_date:
        return text.lower() == "true"
    try:
        if is_date:  # a bare number is refused: 2030 would be a day in 1905
            return dt.date.fromisoformat(text) if len(text) <= 10 else dt.datetime.fromisoformat(text)
        if math.isfinite(number := Decimal(text)):
            return int(number) if number == int(number) and abs(number) < 2**63 else float(number)
    except (ValueError, InvalidOperation):
        pass
    raise InputError(f"{option} has {text!r} for {name}; give {'a date such as 2030-01-31' if is_date else 'a number'}")


def as_numbers(point: Sequence[Any]) -> list[float]:
    return [float(as_floats(to_column([value], "x"))[0]) for value in point]


def read_points(given: Any, fit: Solution) -> list[Point]:
    """`predict=` as points: one point or a list of them. A point is a value, a row, a mapping or command-line text."""
    if given is None:
        return []
    names = fit.model.predictors
    if len(names) > 1 and (row := named_row(given)):
        given = row
    if column_names(given) is not None:
        chosen = {name: [own] if is_scalar(own) else np.asarray(own) for name, own in _picked(given, fit).items()}
        count = max(map(len, chosen.values()))
        columns = [list(own) * count if len(own) == 1 else own for own in chosen.values()]
        if any(len(own) != count for own in columns):
            raise InputError("predict has columns of different lengths; give equal lengths, or a single value")
        given = [dict(zip(chosen, row, strict=True)) for row in zip(*columns, strict=True)]
    items = list(given) if hasattr(given, "__iter__") and not isinstance(given, str) else [given]
    is_text = all(isinstance(item, str) and ("," in item or "=" in item) for item in items)
    if len(names) > 1 and all(map(is_scalar, items)) and not is_text:
        items = [items]
    return [_point(item, fit) for item in items]


def _picked(given: Any, fit: Solution) -> dict[str, Any]:
    names = fit.model.predictors
    has_weights = fit.model.is_weighted and "weights" in (column_names(given) or ()) and "weights" not in names
    return pick_named(given, [*names, *["weights"] * has_weights])


def _point(item: Any, fit: Solution) -> Point:
    names, kinds = fit.model.predictors, fit.model.input_kinds
    item = named_row(item) or item
    if isinstance(item, str):
        return parse_point(item, fit)
    is_named = isinstance(item, Mapping)
    point = tuple(_picked(item, fit).values() if is_named else item if hasattr(item, "__iter__") else [item])
    is_whole = is_named or len(point) == len(names)
    if not is_whole or not all(
        not is_missing(value) if kinds.get(name) == CATEGORY else math.isfinite(as_numbers([value])[0])
        for name, value in zip([*names, ""], point, strict=False)
    ):
        what = "a number, a date or a level" if CATEGORY in kinds.values() else "a number or a date"
        raise InputError(f"predict has {item!r}; give {what} for each of {', '.join(names)}")
    return point
