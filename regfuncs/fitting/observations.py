"""Rows that a fit used, as the core's columns."""

from collections.abc import Sequence

import duckdb
import numpy as np

from regfuncs.core.applying import Rows
from regfuncs.fitting.groups import Group, row_is_used
from regfuncs.sources.arrays import to_column
from regfuncs.sources.labels import to_predictor
from regfuncs.sources.table import Table, unnested


def alias_of(table: Table, name: str) -> str:
    """The Table's column for one of a model's inputs."""
    aliases = {own: alias for alias, own in table.selection.variables().items() if alias[0] == "x"}
    return aliases.get(name, "y")


def used_rows(table: Table, groups: Sequence[Group]) -> duckdb.DuckDBPyRelation:
    """The rows that these groups' fits used, in no set order, each with its group's `place` in the list, from 0."""
    rows = table.rows.filter(row_is_used(table))
    if not (by := table.columns("g")):
        return rows.project("*, 0 AS place")
    identities, places = [group.identity for group in groups], list(range(len(groups)))
    wanted = f"SELECT {unnested(identities, 'VARCHAR[]')} AS identity, {unnested(places, 'INTEGER')} AS place"
    own = f"[{', '.join(f'{name}::VARCHAR' for name in by)}]"
    return rows.project(f"*, (SELECT place FROM ({wanted}) WHERE identity = {own}) AS place").filter("place NOT NULL")


def first_rows(table: Table, groups: Sequence[Group], count: int) -> list[Rows]:
    """For each group, the rows that it used among the Table's first so many."""
    return _fetch(table, groups, table.rows.limit(count), "true")


def spread_rows(table: Table, groups: Sequence[Group], most: int) -> list[Rows]:
    """For each group, the rows that it used; or if there are too many in all, a pseudo-random sample of its share."""
    counts = [group.fit.n or 0 for group in groups]
    share = most // len(groups) if sum(counts) > most else most
    sizes = f"{[max(count, 1) for count in counts]}[place + 1]"
    return _fetch(table, groups, table.rows, f"hash(number) % {sizes}::UBIGINT < {share}")


def _fetch(table: Table, groups: Sequence[Group], rows: duckdb.DuckDBPyRelation, condition: str) -> list[Rows]:
    """In the source's order. `condition` is on a row's `number` and `place`."""
    numbered = rows.project("*, row_number() OVER () AS number")
    chosen = used_rows(table._replace(rows=numbered), groups).filter(condition).order("number")
    kinds = {name: kind for name, kind in table.types().items() if name[0] in "xyw"}
    outputs = [f"{name}::VARCHAR AS {name}" if kind == "enum" else name for name, kind in kinds.items()]
    arrays = chosen.project(", ".join([*outputs, "place"])).fetchnumpy()
    order = np.argsort(arrays["place"], kind="stable")
    ends = np.searchsorted(arrays["place"][order], np.arange(1, len(groups)))
    fetched = []
    for group, own in zip(groups, np.split(order, ends), strict=True):
        model = group.fit.model
        observed = [alias_of(table, name) for name in model.observed] if model.recipe else ["y"]
        fetched.append(
            Rows(
                [to_predictor(arrays[alias_of(table, name)][own], name) for name in model.predictors],
                [to_column(arrays[alias][own], "y") for alias in observed],
                to_column(arrays["w"][own], "weights") if model.is_weighted else None,
            )
        )
    return fetched
