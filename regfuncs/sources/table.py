"""The chosen columns of any source, as one DuckDB relation under fixed names."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from regfuncs.duck.types import is_numeric
from regfuncs.errors import InputError


@dataclass(frozen=True)
class Selection:
    """Which columns to use. With neither y nor x, a source with exactly two numeric columns gives x, then y."""

    y: str | None = None
    x: tuple[str, ...] = ()
    weights: str | None = None
    by: str | None = None

    def aliases(self) -> dict[str, str]:
        """The source's name for each of a Table's columns."""
        roles = {"y": self.y, **{f"x{number}": name for number, name in enumerate(self.x, 1)}}
        return {alias: name for alias, name in (roles | {"w": self.weights, "g": self.by}).items() if name is not None}


@dataclass(frozen=True)
class Table:
    """`rows` has the columns y, x1…xk and, if they were chosen, w (the weight) and g (the group), in the source's
    order. It is lazy: each query on it reads the source again."""

    rows: duckdb.DuckDBPyRelation
    selection: Selection  # with the names as the source spells them
    source: str  # what to call the source in a message
    notes: tuple[str, ...] = ()  # sentences for the user: what was assumed or left out


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def find_column(name: str, columns: Sequence[str], source: str) -> str:
    """The column that `name` means, whatever its letter case and the spaces round it."""
    if name in columns:
        return name
    folded = {column: column.strip().casefold() for column in columns}
    matches = [column for column in columns if folded[column] == name.strip().casefold()]
    if len(matches) == 1:
        return matches[0]
    close = difflib.get_close_matches(name.casefold(), folded.values(), cutoff=0.5)
    if suggestions := matches or [column for column in columns if folded[column] in close]:
        raise InputError(f"{source} has no column {name!r}; did you mean {' or '.join(map(repr, suggestions))}?")
    raise InputError(f"{source} has no column {name!r}; its columns are {_listing(columns)}")


def _listing(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:20])) + (f" and {len(names) - 20} more" if len(names) > 20 else "")


def resolve(
    wanted: Selection, columns: Sequence[str], numeric: Sequence[str], source: str
) -> tuple[Selection, tuple[str, ...]]:
    """The selection with real column names, and a note if y or x was chosen for the user."""
    y, weights, by = (
        None if name is None else find_column(name, columns, source) for name in (wanted.y, wanted.weights, wanted.by)
    )
    x = tuple(find_column(name, columns, source) for name in wanted.x)
    if y is not None and x:
        return Selection(y, x, weights, by), ()
    candidates = [name for name in numeric if name not in (y, *x, weights, by)]
    if len(candidates) != (y is None) + (not x):
        found = f"the numeric columns {_listing(numeric)}" if numeric else "no numeric columns"
        raise InputError(f"{source} has {found}; name the response with -y and the predictors with -x")
    y, x = candidates[-1] if y is None else y, x or (candidates[0],)
    note = f"Took {' and '.join(x)} as x and {y} as y, from the numeric columns in order. Choose others with -x and -y."
    return Selection(y, x, weights, by), (note,)


def select(relation: duckdb.DuckDBPyRelation, wanted: Selection, source: str) -> Table:
    """A Table from a relation whose columns already have their types."""
    types = dict(zip(relation.columns, relation.types, strict=True))
    numeric = [name for name, kind in types.items() if is_numeric(kind.id)]
    selection, notes = resolve(wanted, relation.columns, numeric, source)
    for alias, name in selection.aliases().items():
        if alias != "g" and name not in numeric:
            raise InputError(f"column {name!r} of {source} is {types[name]}, not numbers or dates; convert it first")
    rows = relation.project(", ".join(f"{quote(name)} AS {alias}" for alias, name in selection.aliases().items()))
    return Table(rows, selection, source, notes)
