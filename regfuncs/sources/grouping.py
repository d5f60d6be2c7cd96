"""Fitting a Table, whole or by group, in one streaming pass of `regr_fit`."""

from dataclasses import replace
from typing import Any, NamedTuple

from regfuncs.core.plan import check_names, check_shape
from regfuncs.duck.types import is_date
from regfuncs.result import Fit
from regfuncs.sources.labels import NeedsCare, respellings, tidy_label, typed
from regfuncs.sources.table import Table

MISSING_GROUP = "(missing)"


class Group(NamedTuple):
    key: Any  # None for the whole table, and for the rows whose group is missing
    fit: Fit
    identity: str | None  # the Table's column g as text, to select the group's rows by
    ranges: list[tuple[Any, Any]]  # each predictor's least and greatest value in the rows used, if asked for

    @property
    def label(self) -> str:
        return MISSING_GROUP if self.key is None else str(self.key)


def fit_call(table: Table, intercept: bool, degree: int) -> str:
    """The `regr_fit(…)` expression for a Table's rows. Its terms are x1…xk: users' names stay out of the query."""
    selection = table.selection
    check_shape(len(selection.x), degree)
    check_names(selection.x)
    weights = ", weights := w" if selection.weights is not None else ""
    predictors = ", ".join(f"x{number + 1}" for number in range(len(selection.x)))
    return f"regr_fit(y, {predictors}{weights}, intercept := {bool(intercept)}, degree := {int(degree)})"


def row_is_used(table: Table) -> str:
    """The condition on a Table's row under which `regr_fit` counts it."""
    types = dict(zip(table.rows.columns, table.rows.types, strict=True))
    tests = [
        f"NOT isnan({name})" if kind.id in ("double", "float") else f"{name} IS NOT NULL"
        for name, kind in types.items()
        if name != "g"
    ]
    return " AND ".join(tests + ["w::DOUBLE > 0"] * ("w" in types))


def fit_groups(table: Table, intercept: bool = True, degree: int = 1, ranges: bool = False) -> list[Group]:
    """One Group for each value of `by`, in order, or just one without it."""
    selection, grouped = table.selection, table.selection.by is not None
    types = dict(zip(table.rows.columns, table.rows.types, strict=True))
    outputs = [
        _in_utc("g", types["g"]) if grouped else "NULL",
        "g::VARCHAR" if grouped else "NULL",
        fit_call(table, intercept, degree),
    ]
    if ranges:
        for name in (f"x{number + 1}" for number in range(len(selection.x))):
            outputs += [_in_utc(f"{end}({name}) FILTER ({row_is_used(table)})", types[name]) for end in ("min", "max")]
    query = table.rows.aggregate(", ".join(outputs), "g" if grouped else "")
    dates = tuple(name for alias, name in selection.aliases().items() if alias != "g" and is_date(types[alias].id))
    groups = []
    results = (query.order("#1 NULLS LAST") if grouped else query).fetchall()
    for key, (_, identity, struct, *ends) in zip(_keys(table, [row[0] for row in results]), results, strict=True):
        fit = Fit.from_struct(struct)
        fit = replace(
            fit, model=fit.model.named(selection.x), response=str(selection.y), dates=dates, notes=table.notes
        )
        groups.append(Group(key, fit, identity, list(zip(ends[::2], ends[1::2], strict=True))))
    return sorted(groups, key=lambda group: (group.key is None, group.key)) if table.labels_are_text else groups


def _keys(table: Table, labels: list[Any]) -> list[Any]:
    if not table.labels_are_text:
        return list(map(_hashable, labels))
    if table.is_quick and (respellings(labels) or any(label != tidy_label(label) for label in filter(None, labels))):
        raise NeedsCare
    return typed(labels)


def _in_utc(expression: str, kind: Any) -> str:
    # Fetching a zoned time needs pytz, which may not be installed.
    return f"make_timestamp(epoch_us({expression}))" if kind.id == "timestamp with time zone" else expression


def _hashable(key: Any) -> Any:
    if isinstance(key, dict):
        key = list(key.values())
    return tuple(map(_hashable, key)) if isinstance(key, list) else key
