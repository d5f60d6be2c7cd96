"""The chosen columns of any source, as one DuckDB relation under fixed names."""

import difflib
import glob
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

from regfuncs.duck.types import is_date, is_numeric
from regfuncs.errors import InputError

CHOICE_HINT = "; choose others with -x and -y."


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
    labels_are_text: bool = False  # g came from text, so labels that are numbers have yet to become them
    is_quick: bool = False  # g has not been tidied


class TextColumnError(InputError):
    """A chosen column's type is not numeric."""


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def path_literal(path: Path) -> str:
    """SQL that names this one local file, though DuckDB would read brackets and stars as a pattern."""
    return literal(glob.escape(str(path.absolute())))


def read_csv_sql(path: Path, types: dict[str, str], settings: str = "") -> str:
    """A read_csv call that guesses nothing, not even from the folder's name."""
    fixed = "auto_detect = false, header = false, compression = 'none', hive_partitioning = false"
    return f"read_csv({path_literal(path)}, columns = {types}, quote = '\"', escape = '\"', {fixed}{settings})"


def fold(name: str) -> str:
    """A name without its letter case and spacing, to compare by."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_column(name: str, columns: Sequence[str], source: str) -> str:
    if name in columns:
        return name
    matches = [column for column in columns if fold(column) == fold(name)]
    if len(matches) == 1:
        return matches[0]
    close = difflib.get_close_matches(fold(name), list(map(fold, columns)), cutoff=0.5)
    if suggestions := matches or [column for folded in close for column in columns if fold(column) == folded]:
        raise InputError(f"{source} has no column {name!r}; did you mean {' or '.join(map(repr, suggestions))}?")
    raise InputError(f"{source} has no column {name!r}; its columns are {_listing(columns)}")


def _listing(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:20])) + (f" and {len(names) - 20} more" if len(names) > 20 else "")


def resolve(
    wanted: Selection, columns: Sequence[str], numbers: Sequence[str], dates: Sequence[str], source: str
) -> tuple[Selection, tuple[str, ...]]:
    """The selection with real column names, and a note if y or x was chosen for the user."""
    y, weights, by = (
        None if name is None else find_column(name, columns, source) for name in (wanted.y, wanted.weights, wanted.by)
    )
    x = tuple(find_column(name, columns, source) for name in wanted.x)
    if y is not None and x:
        return Selection(y, x, weights, by), ()
    needed = (y is None) + (not x)
    for pool in numbers, [*dates, *numbers]:  # a date is x only where the numbers are too few
        if len(candidates := [name for name in pool if name not in (y, *x, weights, by)]) == needed:
            if list(map(fold, candidates)) == ["y", "x"]:
                candidates.reverse()
            y, x = candidates[-1] if y is None else y, x or (candidates[0],)
            return Selection(y, x, weights, by), (f"Took {' and '.join(x)} as x and {y} as y{CHOICE_HINT}",)
    found = f"numbers or dates in {_listing([*dates, *numbers])}" if numbers or dates else "no column of numbers"
    raise InputError(f"{source} has {found}; name the response with -y and the predictors with -x")


def select(relation: duckdb.DuckDBPyRelation, wanted: Selection, source: str) -> Table:
    """A Table from a relation whose columns already have their types."""
    if any(kind.id == "interval" for kind in relation.types):  # durations count in days, as dates do
        columns = enumerate(zip(relation.columns, relation.types, strict=True), 1)
        days = [
            f"epoch_us(#{at}) / 86400e6 AS {quote(name)}" if kind.id == "interval" else f"#{at}"
            for at, (name, kind) in columns
        ]
        relation = relation.project(", ".join(days))
    types = dict(zip(relation.columns, relation.types, strict=True))
    dates = [name for name, kind in types.items() if is_date(kind.id)]
    numbers = [name for name, kind in types.items() if is_numeric(kind.id) and name not in dates]
    selection, notes = resolve(wanted, relation.columns, numbers, dates, source)
    for alias, name in selection.aliases().items():
        # DuckDB ignores letter case, and renames the second of X and x to x_1.
        if any(fold(other) == f"{fold(name)}_1" and other[:-2] != name for other in relation.columns):
            raise InputError(f"{source} has columns named {name!r} in more than one letter case; rename all but one")
        if alias != "g" and not is_numeric(types[name].id):
            raise TextColumnError(
                f"column {name!r} of {source} is {types[name]}, not numbers or dates; convert it first"
            )
    positions = {alias: relation.columns.index(name) + 1 for alias, name in selection.aliases().items()}
    return Table(
        relation.project(", ".join(f"#{at} AS {alias}" for alias, at in positions.items())), selection, source, notes
    )
