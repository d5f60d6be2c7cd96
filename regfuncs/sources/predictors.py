"""x as one or several columns, and new x matched to a fit's predictors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regfuncs.errors import InputError
from regfuncs.sources.arrays import Labelled, is_scalar, to_column


def named_columns(x: Any) -> dict[str, Any] | None:
    """The columns of a mapping, a frame, an Arrow table or a structured array; None for anything else."""
    if isinstance(x, np.ndarray):
        if not x.dtype.names:
            return None
        names = list(x.dtype.names)
    elif isinstance(x, Mapping):
        names = list(x)
    elif hasattr(x, "columns"):
        names = list(getattr(x, "column_names", x.columns))
    else:
        return None
    columns = {str(name): x[name] for name in names}
    if len(columns) < len(names):
        raise InputError("x has two columns with the same name; give each predictor a name of its own")
    return columns


def named_row(x: Any) -> dict[str, Any] | None:
    """One row of a pandas frame, by its labels; None for anything else."""
    is_row = getattr(x, "ndim", 0) == 1 and getattr(getattr(x, "index", None), "inferred_type", "") == "string"
    return dict(x.items()) if is_row else None


def predictor_columns(x: Any) -> tuple[Labelled, tuple[str, ...] | None]:
    """x as labelled columns, and their names if x names them. A table without names has a row for each point."""
    if (named := named_columns(x)) is not None:
        return [(name, to_column(values, name)) for name, values in named.items()], tuple(named)
    if isinstance(x, (list, tuple)) and x and np.ndim(x[0]) == 1:
        if len({np.shape(row) for row in x}) > 1:
            raise InputError("x has rows of different lengths; give every row the same length")
        columns: Any = list(zip(*x, strict=True))
    elif getattr(x, "ndim", 1) == 2:
        columns = list(x.T if isinstance(x, np.ma.MaskedArray) else np.asarray(x).T)
    else:
        return [("x", to_column(x, "x"))], None
    return [(f"x{number}", to_column(values, f"x{number}")) for number, values in enumerate(columns, 1)], None


def match_predictors(x: Any, wanted: tuple[str, ...], by_name: bool) -> tuple[Labelled, str]:
    """New x in a fit's order, and its form: one `row`, a `list` or an `array`."""
    named = (named_row(x) if by_name and len(wanted) > 1 else None) or named_columns(x)
    if named is not None:
        chosen = pick_named(named, wanted) if by_name else named
        parts = list(chosen.values())
        is_row = all(map(is_scalar, parts))
        x = {name: [value] for name, value in chosen.items()} if is_row else chosen
    else:
        parts = [x]
        is_row = is_scalar(x) or (len(wanted) > 1 and len(x) > 0 and is_scalar(next(iter(x))))
        x = [x if is_scalar(x) else list(x)] if is_row else x
    labelled, _ = predictor_columns(x)
    if len(labelled) != len(wanted):
        raise InputError(f"the fit has {len(wanted)} predictor(s) ({', '.join(wanted)}) but x has {len(labelled)}")
    return labelled, "row" if is_row else "list" if all(isinstance(part, list | tuple) for part in parts) else "array"


def pick_named(given: Mapping[str, Any], wanted: Sequence[str]) -> dict[str, Any]:
    return {name: given[_find(name, given)] for name in wanted}


def _find(name: str, given: Mapping[str, Any]) -> str:
    matches = [name] if name in given else [other for other in given if other.casefold() == name.casefold()]
    if len(matches) != 1:
        raise InputError(f"the fit needs the predictor {name!r}, and x has {', '.join(map(repr, given))}")
    return matches[0]
