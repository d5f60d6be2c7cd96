"""x as one or several columns, and new x matched to a fit's predictors."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regfuncs.core.names import matches
from regfuncs.errors import InputError
from regfuncs.sources.arrays import Labelled, is_scalar, library_of, to_column
from regfuncs.sources.labels import to_predictor
from regfuncs.sources.names import listing


def column_names(table: Any) -> list[str] | None:
    """The names in a mapping, a frame, an Arrow table or a structured array; None for anything else."""
    if isinstance(table, np.ndarray):
        return list(table.dtype.names) if table.dtype.names else None
    if isinstance(table, Mapping):
        return list(map(str, table))
    if hasattr(table, "collect_schema"):
        return list(table.collect_schema())
    return list(map(str, getattr(table, "column_names", table.columns))) if hasattr(table, "columns") else None


def columns_at(table: Any, positions: Sequence[int]) -> list[Any]:
    """Only these columns are touched, so the others may be of any type."""
    if hasattr(table, "iloc"):
        return [table.iloc[:, at] for at in positions]
    if library_of(table) == "pyspark":
        raise InputError(
            "this needs rows in memory, not a Spark DataFrame; use regfuncs.spark.predict(fit, frame), or bring the"
            " columns here with .select(…).toArrow()"
        )
    if hasattr(table, "column_names"):
        return [table.column(at) for at in positions]
    names = list(table) if isinstance(table, Mapping) else column_names(table) or []
    if hasattr(table, "collect"):  # a Polars LazyFrame, in which a name like ^a$ would be a pattern
        table = table.select(sys.modules["polars"].nth(*set(positions))).collect()
    return [table[names[at]] for at in positions]


def named_columns(table: Any) -> dict[str, Any] | None:
    if (names := column_names(table)) is None:
        return None
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two columns are named {twice!r}; give each a name of its own")
    return dict(zip(names, columns_at(table, range(len(names))), strict=True))


def named_row(x: Any) -> dict[str, Any] | None:
    """One row of a pandas frame, by its labels; None for anything else."""
    is_row = getattr(x, "ndim", 0) == 1 and getattr(getattr(x, "index", None), "inferred_type", "") == "string"
    return dict(x.items()) if is_row else None


def predictor_columns(x: Any) -> tuple[Labelled, tuple[str, ...] | None]:
    """x as labelled columns, and their names if x names them. A table without names has a row for each point."""
    if type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in "fiu":
        return [("x", to_column(x, "x"))], None
    if (named := named_columns(x)) is not None:
        return [(name, to_predictor(values, name)) for name, values in named.items()], tuple(named)
    if isinstance(x, (list, tuple)) and x and not is_scalar(x[0]):
        if len({0 if is_scalar(row) else len(row) for row in x}) > 1:
            raise InputError("x has rows of different lengths; give every row the same length")
        columns: Any = list(zip(*x, strict=True))
    elif getattr(x, "ndim", 1) == 2:
        columns = list(x.T if isinstance(x, np.ma.MaskedArray) else np.asarray(x).T)
    else:
        return [("x", to_predictor(x, "x"))], None
    return [(f"x{number}", to_predictor(values, f"x{number}")) for number, values in enumerate(columns, 1)], None


def match_predictors(x: Any, wanted: tuple[str, ...], by_name: bool) -> tuple[Labelled, str]:
    """New x in a fit's order, and its form: one `row`, a `list` or an `array`."""
    x = (named_row(x) if by_name and len(wanted) > 1 else None) or x
    if isinstance(x, list | tuple) and x and all(isinstance(row, Mapping) for row in x):
        x = {name: [row.get(name) for row in x] for name in dict.fromkeys(name for row in x for name in row)}
    if column_names(x) is not None:
        chosen = pick_named(x, wanted) if by_name else named_columns(x) or {}
        parts = [value for value in chosen.values() if not is_scalar(value)]
        is_row, count = not parts, len(parts[0]) if parts else 1
        x = {name: [value] * count if is_scalar(value) else value for name, value in chosen.items()}
    else:
        parts = [x]
        is_row = is_scalar(x) or (len(wanted) > 1 and len(x) > 0 and is_scalar(next(iter(x))))
        x = [x if is_scalar(x) else list(x)] if is_row else x
    labelled, _ = predictor_columns(x)
    if len(labelled) != len(wanted):
        raise InputError(f"the fit has {len(wanted)} predictor(s) ({', '.join(wanted)}) but x has {len(labelled)}")
    return labelled, "row" if is_row else "list" if all(isinstance(part, list | tuple) for part in parts) else "array"


def pick_named(given: Any, wanted: Sequence[str]) -> dict[str, Any]:
    """The wanted columns of anything that has `column_names`."""
    names = column_names(given) or []
    found = [matches(name, names) for name in wanted]
    for name, places in zip(wanted, found, strict=True):
        if len(places) != 1:
            raise InputError(f"the fit needs the predictor {name!r} once, and x has {listing(names)}")
    return dict(zip(wanted, columns_at(given, [place for (place,) in found]), strict=True))
