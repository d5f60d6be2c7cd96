"""Fetching the rows that a group's fit used: all of them, or a sample in bounded memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import duckdb
import numpy as np

from regfuncs.duck.types import is_date, is_numeric
from regfuncs.fitting.groups import Group, row_is_used
from regfuncs.fitting.observations import alias_of
from regfuncs.sources.table import Table, literal, stored_literal

SAMPLE_ROWS, INFLUENTIAL_ROWS = 900, 100
_WIDE_INTEGERS = ("hugeint", "uhugeint", "bignum")  # NumPy would round them


class Rows(NamedTuple):
    numbers: list[int]  # each row's place among the source's rows of data, from 1
    inputs: dict[str, np.ndarray]  # the design's, in its order
    weights: np.ndarray | None
    durbin_watson: float | None = None  # of all the rows, for a sample
    is_random: Sequence[bool] = ()  # for a sample, the rows that were drawn by chance
    guards: Sequence[Any] = ()  # for all the rows, each one's first cluster or its order, as a number or text
    ranks: Sequence[int] = ()  # in the order of those, or of the clusters' first rows


def _used(table: Table, group: Group) -> duckdb.DuckDBPyRelation:
    rows = table.rows.project("row_number() OVER () AS number, *").filter(
        row_is_used(table) if group.fit.n else "false"
    )
    for name, label in zip(table.columns("g"), group.identity, strict=True):
        rows = rows.filter(f"{name} IS NULL" if label is None else f"{name}::VARCHAR = {literal(label)}")
    return rows.project(", ".join(["number", *table.selection.variables()]))


def all_rows(table: Table, group: Group) -> Rows:
    rows = _used(table, group)
    if not (guards := sorted(table.columns("k") + table.columns("t"))):
        return _as_rows(table, group, _fetch(rows))
    name, kind = guards[0], table.types()[guards[0]]
    shown = name if is_numeric(kind) and not is_date(kind) else f"{name}::VARCHAR"
    rank = "rank() OVER (ORDER BY t)" if name == "t" else f"min(number) OVER (PARTITION BY {name})"
    columns = _fetch(rows.project(f"*, {shown} AS guard, {rank} AS rank").order("number"))
    return _as_rows(table, group, columns)._replace(guards=columns["guard"].tolist(), ranks=columns["rank"].tolist())


def sampled_rows(table: Table, group: Group) -> Rows:
    """The most influential rows and a pseudo-random sample, in one pass that also sums for Durbin-Watson."""
    rows, model = _used(table, group), group.fit.model.on_fitted_scale
    aliases = {name: alias_of(table, name) for name in model.design.inputs}
    *predictors, y = aliases.values()
    whole_row = f"{{{', '.join(f'{literal(name)}: {alias}' for name, alias in aliases.items())}}}"
    inputs = whole_row if model.recipe else ", ".join([y, *predictors])
    weights, scale = (", weights := w", " * sqrt(w::DOUBLE)") if model.is_weighted else ("", "")
    point = f"struct_pack({', '.join(rows.columns)})"
    judged = rows.project(f"*, regr_influence({stored_literal(model)}, {inputs}{weights}) AS found")
    steps = judged.project(
        f"number, {point} AS point, found.cooks_d, found.residual{scale} AS e, e - lag(e) OVER () AS step"
    )
    summary = steps.aggregate(
        f"max_by(point, coalesce(cooks_d, 'inf'), {INFLUENTIAL_ROWS}) AS influential,"
        f" min_by(point, hash(number), {SAMPLE_ROWS}) AS drawn, fsum(step * step) / nullif(fsum(e * e), 0) AS ratio"
    )
    points = summary.project(
        "unnest(list_distinct(influential || drawn)) AS point, list_contains(drawn, point) AS drawn_too, ratio"
    )
    columns = _fetch(points.project("point.*, drawn_too, ratio").order("number"))
    return _as_rows(table, group, columns)._replace(
        durbin_watson=columns["ratio"].tolist()[0], is_random=columns["drawn_too"].tolist()
    )


def _fetch(rows: duckdb.DuckDBPyRelation) -> dict[str, Any]:
    wide = [name for name, kind in zip(rows.columns, rows.types, strict=True) if kind.id in _WIDE_INTEGERS]
    as_text = wide + [name for name, kind in zip(rows.columns, rows.types, strict=True) if kind.id == "enum"]
    columns = rows.project(
        ", ".join(f"{name}::VARCHAR AS {name}" if name in as_text else name for name in rows.columns)
    ).fetchnumpy()
    return {
        name: np.array(list(map(int, values)), object) if name in wide else values for name, values in columns.items()
    }


def _as_rows(table: Table, group: Group, columns: dict[str, Any]) -> Rows:
    inputs = {name: columns[alias_of(table, name)] for name in group.fit.model.design.inputs}
    return Rows(columns["number"].tolist(), inputs, columns.get("w"))
