"""The chosen columns of any source, as one DuckDB relation under fixed names."""

import glob
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from regfuncs.core.layout import MODEL_VERSION
from regfuncs.core.model import Model
from regfuncs.duck.types import is_date, is_numeric
from regfuncs.errors import InputError
from regfuncs.sources.names import Selection, choose

RELATION = "the relation"
ZONED = "timestamp with time zone"


class Audit(NamedTuple):
    """What a source took on trust, to be checked in the same pass as the fit."""

    sql: str  # an aggregate, with the same value for every group
    verify: Callable[[Any], None]  # takes that value, or None if there are no groups, and may raise
    verify_levels: Callable[..., None]  # likewise, for a category's set of levels and, if they are new, its column

    def decline(self) -> None:
        """Raises, so that the source is read again with care, and then held."""
        self.verify(None)


class Table(NamedTuple):
    """`rows` has the columns y, x1…xk and, if they were chosen, w (the weight), k1 and k2 (the clusters), t (the order)
    and g1…gm (the groups), in the source's order. Rows to predict have no y, and have every column as written, as
    o1…on. It is lazy: each query on it reads the source again."""

    rows: duckdb.DuckDBPyRelation
    selection: Selection  # with the names as the source spells them
    source: str  # what to call the source in a message
    notes: tuple[str, ...] = ()  # sentences for the user: what was assumed or left out
    keys: Callable[[list[tuple[Any, ...]]], list[Any]] | None = None  # the groups' keys, if g1…gm only stand for them
    audit: Audit | None = None

    def types(self) -> dict[str, str]:
        return {name: kind.id for name, kind in zip(self.rows.columns, self.rows.types, strict=True)}

    def columns(self, role: str) -> list[str]:
        return [name for name in self.rows.columns if name[0] == role]


class TextColumnError(InputError):
    """A chosen column's type is not numeric."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def unnested(values: Sequence[Any], kind: str) -> str:
    """SQL for a column of these values. As one JSON literal, a million of them parse in a moment."""
    return f"unnest({literal(json.dumps(values))}::JSON::{kind}[])"


def stored_literal(model: Model) -> str:
    """SQL for a fit's `model` field."""
    return f"{{'version': {MODEL_VERSION}, 'terms': {literal(model.text)}, 'numbers': unhex('{model.numbers.hex()}')}}"


def path_literal(path: Path) -> str:
    """SQL that names this one local file, though DuckDB would read brackets and stars as a pattern."""
    return literal(glob.escape(str(path.absolute())))


def in_utc_note(name: str) -> str:
    return f"The times in {name} have a zone, so they count and are shown in UTC, as are their months and weekdays."


def select(
    relation: duckdb.DuckDBPyRelation, wanted: Selection, source: str, names: Sequence[str] | None = None
) -> Table:
    """A Table from a relation whose columns already have their types. `names` are the source's own, where DuckDB has
    renamed some that differ only in letter case."""
    kinds = [kind.id for kind in relation.types]
    dates = [at for at, kind in enumerate(kinds) if is_date(kind)]
    numbers = [at for at, kind in enumerate(kinds) if (is_numeric(kind) or kind == "interval") and at not in dates]
    selection, positions, notes = choose(wanted, names or relation.columns, source, numbers, dates)
    outputs = {alias: f"#{at + 1}" for alias, at in positions.items()}
    for alias, name in selection.variables().items():
        if kinds[at := positions[alias]] == "interval":  # durations count in days, as dates do
            outputs[alias] = f"epoch_us(#{at + 1}) / 86400e6"
        elif kinds[at] == "uuid" and selection.must_be_category(alias):
            outputs[alias] = f"#{at + 1}" + "::VARCHAR" * (alias[0] == "x")
        elif at not in (*numbers, *dates) and not (
            kinds[at] in ("varchar", "enum") and selection.may_be_category(alias)
        ):
            raise TextColumnError(
                f"column {name!r} of {source} is {relation.types[at]}, not numbers or dates; convert it first"
            )
        notes += (in_utc_note(name),) * (kinds[at] == ZONED and alias[0] in "xy")
    for alias, at in positions.items():
        if alias[0] == "g" and kinds[at] in ("float", "double"):  # adding 0 turns -0 into 0
            outputs[alias] = f"CASE WHEN NOT isnan(#{at + 1}) THEN #{at + 1} + 0 END"
    rows = relation.project(", ".join(f"{sql} AS {alias}" for alias, sql in outputs.items()))
    return Table(rows, selection, source, notes)
