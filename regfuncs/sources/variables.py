"""A fit's variables in memory, from sequences or from the columns of a frame."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import duckdb
import numpy as np

from regfuncs.core.arrays import Column
from regfuncs.core.design import Design
from regfuncs.core.plan import check_names
from regfuncs.errors import InputError
from regfuncs.sources.arrays import (
    Labelled,
    as_scannable,
    check_indexes,
    check_lengths,
    is_scalar,
    library_of,
    to_column,
)
from regfuncs.sources.labels import Groups, group_rows, to_labels, to_predictor
from regfuncs.sources.names import Selection, choose, numbered
from regfuncs.sources.predictors import column_names, columns_at, named_columns, predictor_columns
from regfuncs.sources.table import Table, literal

SOURCE = "the data"


class Variables(NamedTuple):
    columns: Labelled  # x1…xk, y and any weights
    names: tuple[str, ...] | None  # the predictors', if they have any
    is_weighted: bool
    by: tuple[str, ...] = ()
    groups: Groups | None = None
    design: Design | None = None  # a formula's, whose inputs the columns then are
    response: str = ""  # y's name, if it has one
    clusters: Sequence[tuple[str, Column]] = ()
    order_by: tuple[str, Column] | None = None

    @property
    def guards(self) -> Labelled:
        return [*self.clusters, self.order_by] if self.order_by else list(self.clusters)


def from_sequences(
    y: Any, x: Any, weights: Any = None, by: Any = None, cluster: Any = None, order_by: Any = None
) -> Variables:
    columns, names = predictor_columns(x)
    columns.append(("y", to_column(y, "y")))
    if weights is not None:
        columns.append(("weights", to_column(weights, "weights")))
    check_lengths(columns)
    variables = Variables(columns, names, weights is not None)
    if type(y) is type(x) is np.ndarray and weights is by is cluster is order_by is None:  # which shows in a small fit
        return variables
    check_indexes({"y": y, "x": x, "weights": weights, "by": by, "cluster": cluster, "order_by": order_by})
    rows = len(columns[0][1].values)
    if by is not None:
        labels = key_columns(by, rows)
        variables = variables._replace(by=tuple(labels), groups=group_rows(list(labels.values())))
    if cluster is not None:
        labels = key_columns(cluster, rows, "cluster", "cluster")
        variables = variables._replace(clusters=[(name, to_labels(own, name)) for name, own in labels.items()])
    if order_by is not None:
        variables = variables._replace(order_by=("order_by", to_column(order_by, "order_by")))
    check_lengths(columns + variables.guards)
    return variables


def key_columns(by: Any, rows: int, option: str = "by", name: str = "group") -> dict[str, Any]:
    """`by=` or `cluster=` as named columns of labels. It is one sequence, a list of sequences, or a table."""
    if is_scalar(by):
        raise InputError(f"{option} is {by!r}; give a label for each row, or pass data= to name columns")
    columns = named_columns(by)
    if columns is None and getattr(by, "ndim", 1) == 2:
        by = list(np.asarray(by).T)
    if columns is None and isinstance(by, list | tuple) and by and not any(map(is_scalar, by)):
        is_rows = len(by) == rows and isinstance(by[0], list | tuple)
        columns = None if is_rows else {f"{name} {number}": labels for number, labels in enumerate(by, 1)}
    columns = {name: by} if columns is None else columns
    for length in {len(labels) for labels in columns.values()} - {rows} if columns else [0]:
        raise InputError(f"{option} has {length} rows but y has {rows}; give equal lengths")
    return columns


def is_frame(data: Any) -> bool:
    """Whether the data are columns in memory, and not a path, a relation or a stream."""
    return not isinstance(data, duckdb.DuckDBPyRelation) and column_names(data) is not None


def from_frame(frame: Any, wanted: Selection) -> Variables:
    selection, positions, _ = choose(wanted, column_names(frame) or [], SOURCE)
    values = dict(zip(positions, columns_at(frame, list(positions.values())), strict=True))
    if library_of(frame) == "builtins":
        check_indexes({name: values[alias] for alias, name in selection.aliases().items()})
    return from_columns(values, selection)


def from_columns(values: dict[str, Any], selection: Selection) -> Variables:
    """`values` are the chosen columns, under a Table's names."""
    design, aliases = selection.design, {name: alias for alias, name in reversed(selection.variables().items())}
    order = [aliases[name] for name in design.inputs] if design else [*numbered("x", selection.x), "y"]
    order += ["w"] * (selection.weights is not None)
    columns = [_typed_column(values[alias], selection, alias) for alias in order]
    labels = {name: values[alias] for alias, name in selection.aliases().items() if alias[0] == "g"}
    clusters = [(name, to_labels(values[alias], name)) for alias, name in numbered("k", selection.cluster).items()]
    order_by = None if selection.order_by is None else _typed_column(values["t"], selection, "t")
    check_lengths(columns + clusters + ([order_by] if order_by else []))
    groups = group_rows(list(key_columns(labels, len(values["y"])).values())) if labels else None
    names = design.predictors if design else selection.x
    is_weighted = selection.weights is not None
    response = columns[-1 - is_weighted][0]
    return Variables(columns, names, is_weighted, selection.by, groups, design, response, clusters, order_by)


def _typed_column(values: Any, selection: Selection, alias: str) -> tuple[str, Column]:
    name, convert = selection.variables()[alias], to_predictor if selection.may_be_category(alias) else to_column
    kind = getattr(values, "dtype", getattr(values, "type", type(values).__name__))
    return name, convert(values, f"column {name!r} of {SOURCE} ({kind})")


def as_table(variables: Variables, connection: duckdb.DuckDBPyConnection) -> Table:
    labels, groups, design = [label for label, _ in variables.columns], variables.groups, variables.design
    count = len(labels) - 1 - variables.is_weighted
    selection = Selection(labels[count], tuple(labels[:count]), labels[-1] if variables.is_weighted else None)
    if design:
        selection = selection.with_design(design)._replace(formula=design.formula)
        columns = {alias: variables.columns[labels.index(name)][1] for alias, name in selection.variables().items()}
    else:
        check_names(labels[:count])
        aliases = sorted(selection.variables(), key=lambda alias: "xyw".index(alias[0]))
        columns = {alias: column for alias, (_, column) in zip(aliases, variables.columns, strict=True)}
    guards = {**numbered("k", variables.clusters), **({"t": variables.order_by} if variables.order_by else {})}
    columns |= {alias: column for alias, (_, column) in guards.items()}
    cluster, order_by = tuple(name for name, _ in variables.clusters), variables.order_by and variables.order_by[0]
    arrays = {alias: as_scannable(column) for alias, column in columns.items()}
    connection.register("data", arrays | ({"g1": groups.codes} if groups else {}))
    outputs = [f"{_decoded(alias, column)} AS {alias}" for alias, column in columns.items()] + ["g1"] * bool(groups)
    keys = (lambda codes: [groups.keys[code] for (code,) in codes]) if groups else None
    rows = connection.table("data").project(", ".join(outputs))
    return Table(rows, selection._replace(by=variables.by, cluster=cluster, order_by=order_by), SOURCE, keys=keys)


def _decoded(alias: str, column: Column) -> str:
    """SQL for a column's values. A category is scanned as its codes, and keeps its type's order as an ENUM."""
    if not column.labels:
        return alias
    texts, is_declared, _ = column.labels
    label = f"({literal(json.dumps(texts))}::JSON::VARCHAR[])[try_cast({alias} + 1 AS INTEGER)]"
    return f"{label}::ENUM({', '.join(map(literal, texts))})" if is_declared and texts else label
