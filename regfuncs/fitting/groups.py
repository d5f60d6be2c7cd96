"""Fitting a Table, whole or by group, in one streaming pass of `regr_fit`."""

import datetime as dt
from dataclasses import replace
from typing import Any, NamedTuple

from regfuncs.core.names import label_text
from regfuncs.core.plan import Options, check_names
from regfuncs.duck.types import is_date
from regfuncs.result import Fit
from regfuncs.sources.labels import joined, missing_last
from regfuncs.sources.table import Table

_ZONED = "timestamp with time zone"


class Group(NamedTuple):
    key: Any  # None for the whole table, and for the rows whose group is missing
    fit: Fit
    identity: list[str | None]  # the Table's columns g1…gm as text, to select the group's rows by
    ranges: list[tuple[Any, Any]]  # each predictor's least and greatest value in the rows used, if asked for

    @property
    def label(self) -> str:
        return label_text(self.key)


def by_key(groups: list[Group]) -> dict[Any, Fit]:
    return {group.key: group.fit for group in groups}


def fit_call(table: Table, options: Options) -> str:
    """The `regr_fit(…)` expression for a Table's rows. Its terms are x1…xk: users' names stay out of the query."""
    options.check(len(table.selection.x))
    check_names(table.selection.x)
    arguments = ["y", *table.columns("x"), *["weights := w" for _ in table.columns("w")]]
    return f"regr_fit({', '.join(arguments + [f'{name} := {value}' for name, value in options._asdict().items()])})"


def row_is_used(table: Table) -> str:
    """The condition on a Table's row under which `regr_fit` counts it."""
    types = _types(table)
    tests = [
        f"NOT isnan({name})" if types[name] in ("double", "float") else f"{name} IS NOT NULL"
        for name in table.selection.variables()
    ]
    return " AND ".join(tests + ["w::DOUBLE > 0"] * ("w" in types))


def fit_table(table: Table, options: Options, ranges: bool = False) -> list[Group]:
    """A Group for each key, in order, or just one without `by`."""
    selection, types, by = table.selection, _types(table), table.columns("g")
    ends = [
        _in_utc(f"{end}({name}) FILTER ({row_is_used(table)})", types[name])
        for name in (table.columns("x") if ranges else ())
        for end in ("min", "max")
    ]
    outputs = [
        *[_in_utc(name, types[name]) for name in by],
        f"[{', '.join(f'{name}::VARCHAR' for name in by)}]",
        table.audit.sql if table.audit else "NULL",
        fit_call(table, options),
        *ends,
    ]
    query = table.rows.aggregate(", ".join(outputs), ", ".join(by))
    order = ", ".join(f"#{number} NULLS LAST" for number in range(1, len(by) + 1))
    results = (query.order(order) if by else query).fetchall()
    if table.audit:
        table.audit.verify(results[0][len(by) + 1] if results else None)

    dates = tuple(name for alias, name in selection.variables().items() if is_date(types[alias]))
    groups = []
    keys = _keys(table, [row[: len(by)] for row in results])
    if len(set(keys)) < len(keys):  # Python's types cannot tell them apart, as with nanoseconds
        keys = [joined(row[len(by)]) for row in results]
    for key, row in zip(keys, results, strict=True):
        identity, _, struct, *found = row[len(by) :]
        fit = Fit.from_struct(struct)
        fit = replace(
            fit, model=fit.model.named(selection.x), response=str(selection.y), dates=dates, notes=table.notes
        )
        groups.append(Group(key, fit, identity, list(zip(found[::2], found[1::2], strict=True))))
    is_text = any(types[name] == "varchar" for name in by)  # labels that turned out to be numbers sort as numbers
    return sorted(groups, key=lambda group: missing_last(group.key)) if table.keys and is_text else groups


def _types(table: Table) -> dict[str, str]:
    return {name: kind.id for name, kind in zip(table.rows.columns, table.rows.types, strict=True)}


def _keys(table: Table, labels: list[tuple[Any, ...]]) -> list[Any]:
    if not table.selection.by:
        return [None]
    if table.keys:
        return table.keys(labels)
    zoned = [_types(table)[name] == _ZONED for name in table.columns("g")]
    return [
        joined(
            [label.replace(tzinfo=dt.UTC) if utc and label else label for label, utc in zip(row, zoned, strict=True)]
        )
        for row in labels
    ]


def _in_utc(expression: str, kind: str) -> str:
    # Fetching a zoned time needs pytz, which may not be installed.
    return f"make_timestamp(epoch_us({expression}))" if kind == _ZONED else expression
