"""Fitting a Table, whole or by group, in one streaming pass of `regr_fit`."""

import datetime as dt
from typing import Any, NamedTuple

from regfuncs.core.design import CATEGORY, DATE, NUMBER, Design, of_arguments
from regfuncs.core.names import label_text
from regfuncs.core.plan import Options, check_names
from regfuncs.duck.types import is_date, is_numeric
from regfuncs.result import Fit
from regfuncs.sources.labels import joined, missing_last
from regfuncs.sources.points import as_numbers
from regfuncs.sources.table import Table, literal

_ZONED = "timestamp with time zone"


class Group(NamedTuple):
    key: Any  # None for the whole table, and for the rows whose group is missing
    fit: Fit
    identity: list[str | None]  # the Table's columns g1…gm as text, to select the group's rows by

    @property
    def label(self) -> str:
        return label_text(self.key)


def by_key(groups: list[Group]) -> dict[Any, Fit]:
    return {group.key: group.fit for group in groups}


def design_of(table: Table, options: Options) -> Design:
    selection, types = table.selection, table.types()
    options.check(1 if selection.design else len(selection.x))
    check_names(() if selection.design else selection.x)
    design = selection.design or of_arguments(str(selection.y), selection.x, options.intercept, options.degree)
    kinds = [types[alias] for alias in _inputs(table, design)]
    return design.with_kinds(
        "".join(DATE if is_date(kind) else NUMBER if is_numeric(kind) else CATEGORY for kind in kinds)
    )


def _inputs(table: Table, design: Design) -> list[str]:
    aliases = {name: alias for alias, name in table.selection.variables().items() if alias != "w"}
    return [aliases.get(name, "y") for name in design.inputs]


def fit_call(table: Table, design: Design, degree: int | None, min_n: int) -> str:
    """The aggregate for a Table's rows. Users' names are in it only as text."""
    options = ["weights := w" for _ in table.columns("w")] + [f"min_n := {min_n}"]
    inputs = _inputs(table, design)
    if degree:
        options += [f"intercept := {design.intercept}", f"degree := {degree}"]
        return f"regr_fit({', '.join([inputs[-1], *inputs[:-1], *options])})"
    return f"__regr_model(row({', '.join(inputs)}), design := {literal(design.to_json())}, {', '.join(options)})"


def row_is_used(table: Table) -> str:
    """The condition on a Table's row under which `regr_fit` counts it."""
    types = table.types()
    tests = [
        f"NOT isnan({name})" if types[name] in ("double", "float") else f"{name} IS NOT NULL"
        for name in table.selection.variables()
    ]
    return " AND ".join(tests + ["w::DOUBLE > 0"] * ("w" in types))


def fit_table(table: Table, options: Options, ranges: bool = False) -> list[Group]:
    """A Group for each key, in order, or just one without `by`. With `ranges`, a plain fit notes its predictors'."""
    design = design_of(table, options)
    degree = design.plain_degree(bool(table.selection.formula and table.selection.weights))
    types, by = table.types(), table.columns("g")
    ends = [
        _in_utc(f"{end}({name}) FILTER ({row_is_used(table)})", types[name])
        for name in (_inputs(table, design)[:-1] if ranges and degree else ())
        for end in ("min", "max")
    ]
    outputs = [
        *[_in_utc(name, types[name]) for name in by],
        f"[{', '.join(f'{name}::VARCHAR' for name in by)}]",
        table.audit.sql if table.audit else "NULL",
        fit_call(table, design, degree, options.min_n),
        *ends,
    ]
    query = table.rows.aggregate(", ".join(outputs), ", ".join(by))
    order = ", ".join(f"#{number} NULLS LAST" for number in range(1, len(by) + 1))
    results = (query.order(order) if by else query).fetchall()
    if table.audit:
        table.audit.verify(results[0][len(by) + 1] if results else None)

    groups, predictors = [], design.predictors
    keys = _keys(table, [row[: len(by)] for row in results])
    if len(set(keys)) < len(keys):  # Python's types cannot tell them apart, as with nanoseconds
        keys = [joined(row[len(by)]) for row in results]
    for key, row in zip(keys, results, strict=True):
        identity, _, struct, *found = row[len(by) :]
        fit = Fit.from_struct(struct)
        model = fit.model.named(predictors, design.response.name) if degree else fit.model
        model = model.with_ranges(as_numbers(found)) if found else model
        groups.append(Group(key, Fit(fit._stats, model, table.notes), identity))
    if table.audit:
        for index in design.categories:
            table.audit.verify_levels(
                {level for group in groups for level in group.fit.model.design.variables[index].levels}
            )
    is_text = any(types[name] == "varchar" for name in by)  # labels that turned out to be numbers sort as numbers
    return sorted(groups, key=lambda group: missing_last(group.key)) if table.keys and is_text else groups


def _keys(table: Table, labels: list[tuple[Any, ...]]) -> list[Any]:
    if not table.selection.by:
        return [None]
    if table.keys:
        return table.keys(labels)
    zoned = [table.types()[name] == _ZONED for name in table.columns("g")]
    return [
        joined(
            [label.replace(tzinfo=dt.UTC) if utc and label else label for label, utc in zip(row, zoned, strict=True)]
        )
        for row in labels
    ]


def _in_utc(expression: str, kind: str) -> str:
    # Fetching a zoned time needs pytz, which may not be installed.
    return f"make_timestamp(epoch_us({expression}))" if kind == _ZONED else expression
