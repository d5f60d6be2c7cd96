"""Fitting a Table, whole or by group, in one streaming pass of `regr_fit`, or two for some standard errors."""

import contextlib
import datetime as dt
import json
import uuid
from typing import Any, NamedTuple

import duckdb

from regfuncs.core.curves import with_curve
from regfuncs.core.design import CATEGORY, DATE, NUMBER, Design, of_arguments
from regfuncs.core.error_kinds import Errors, choose_errors
from regfuncs.core.layout import Fault
from regfuncs.core.names import label_text
from regfuncs.core.plan import FAULT_MESSAGES, Options, check_names
from regfuncs.duck.passes import fits_query
from regfuncs.duck.types import is_date, is_numeric
from regfuncs.result import Fit
from regfuncs.sources.labels import joined, missing_last
from regfuncs.sources.points import as_numbers
from regfuncs.sources.table import RELATION, ZONED, Table, literal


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
    kinds = [types[alias] for alias in inputs_of(table, design)]
    letters = "".join(DATE if is_date(kind) else NUMBER if is_numeric(kind) else CATEGORY for kind in kinds)
    return with_curve(design.with_kinds(letters), options.curve)


def inputs_of(table: Table, design: Design) -> list[str]:
    aliases = {name: alias for alias, name in table.selection.variables().items() if alias[0] in "xy"}
    return [aliases.get(name, "y") for name in design.inputs]


def fit_call(table: Table, design: Design, degree: int | None, min_n: int) -> str:
    """The aggregate for a Table's rows. Users' names are in it only as text."""
    options = ["weights := w" for _ in table.columns("w")] + [f"min_n := {min_n}"]
    inputs = inputs_of(table, design)
    if degree:
        options += [f"intercept := {design.intercept}", f"degree := {degree}"]
        return f"regr_fit({', '.join([inputs[-1], *inputs[:-1], *options])})"
    return f"__regr_model(row({', '.join(inputs)}), design := {literal(design.to_json())}, {', '.join(options)})"


def errors_of(table: Table, options: Options) -> Errors:
    return choose_errors(options.se, table.selection.cluster, table.selection.order_by, options.lags)


def _two_passes(table: Table, design: Design, degree: int | None, options: Options, outputs: list[str]) -> list[Any]:
    """The outputs, which may use g1…gm and __fit, for each group in order."""
    errors, by, clusters = errors_of(table, options), table.columns("g"), sorted(table.columns("k"))
    order = "t" if table.columns("t") else "__place" if errors.is_ordered else "NULL"
    group = f"struct_pack({', '.join(by)})" if by else "NULL"
    rows = (
        f"SELECT row({', '.join(inputs_of(table, design))}) AS __row, {group} AS __group,"
        f" {'w' if table.columns('w') else 'NULL'} AS __weight, ({', '.join(clusters) or 'NULL'}) AS __cluster,"
        f" {order} AS __order FROM __source"
    )
    settings = f"design := {literal(design.to_json())}, plain := {bool(degree)}, min_n := {options.min_n}"
    settings += f", se := '{errors.kind.name}', lags := {'NULL' if errors.lags is None else errors.lags}"
    settings += f", names := {literal(json.dumps(errors.guards or ['the rows'] * errors.is_ordered))}"
    view = f"__regr_{uuid.uuid4().hex}"
    source = f"SELECT *{', row_number() OVER () AS __place' * (order == '__place')} FROM {view}"

    def run(holds: bool) -> list[Any]:
        fits = fits_query(source, rows, settings, ", ".join([*[f"__group.{name}" for name in by], "__fit"]), holds)
        return _in_order(table.rows.query(view, f"SELECT {', '.join(outputs)} FROM ({fits})"), len(by))

    try:
        return run(False)
    except duckdb.InvalidInputException as error:
        if FAULT_MESSAGES[Fault.OTHER_ROWS] not in str(error) or table.source != RELATION:
            raise
        return run(True)  # DuckDB takes a random sample for a source that can be read twice
    finally:
        with contextlib.suppress(duckdb.Error):
            table.rows.query(view, f"DROP VIEW {view}")


def _in_order(results: Any, keys: int) -> list[Any]:
    order = ", ".join(f"#{number} NULLS LAST" for number in range(1, keys + 1))
    return (results.order(order) if keys else results).fetchall()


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
    design, errors = design_of(table, options), errors_of(table, options)
    if table.audit and (errors or design.absorbed):
        table.audit.decline()
    degree = design.plain_degree(bool(table.selection.formula and table.selection.weights))
    types, by = table.types(), table.columns("g")
    ends = [
        _in_utc(f"{end}({name}) FILTER ({row_is_used(table)})", types[name])
        for name in (inputs_of(table, design)[:-1] if ranges and degree else ())
        for end in ("min", "max")
    ]
    outputs = [
        *labels_of(table),
        f"[{', '.join(f'{name}::VARCHAR' for name in by)}]",
        table.audit.sql if table.audit else "NULL",
    ]
    if errors:
        results = _two_passes(table, design, degree, options, [*outputs, "__fit"])
        extents = (
            _in_order(table.rows.aggregate(", ".join(outputs[: len(by)] + ends), ", ".join(by)), len(by))
            if ends
            else []
        )
        results = [row + own[len(by) :] for row, own in zip(results, extents, strict=True)] if ends else results
    else:
        outputs += [fit_call(table, design, degree, options.min_n), *ends]
        results = _in_order(table.rows.aggregate(", ".join(outputs), ", ".join(by)), len(by))
    if table.audit:
        table.audit.verify(results[0][len(by) + 1] if results else None)

    groups, predictors = [], design.predictors
    keys = keys_of(table, [row[: len(by)] for row in results])
    if len(set(keys)) < len(keys):  # Python's types cannot tell them apart, as with nanoseconds
        keys = [joined(row[len(by)]) for row in results]
    for key, row in zip(keys, results, strict=True):
        identity, _, struct, *found = row[len(by) :]
        fit = Fit.from_struct(struct)
        model = fit.model.named(predictors, design.response.name) if degree else fit.model
        model = model._replace(errors=errors.text) if errors else model
        model = model.with_ranges(as_numbers(found)) if found else model
        groups.append(Group(key, Fit(fit._stats, model, table.notes), identity))
    if table.audit:
        for index in design.categories:
            table.audit.verify_levels(
                {level for group in groups for level in group.fit.model.design.variables[index].levels}
            )
    is_text = any(types[name] == "varchar" for name in by)  # labels that turned out to be numbers sort as numbers
    return sorted(groups, key=lambda group: missing_last(group.key)) if table.keys and is_text else groups


def labels_of(table: Table) -> list[str]:
    """SQL for the groups' labels, as `keys_of` takes them."""
    return [_in_utc(name, table.types()[name]) for name in table.columns("g")]


def keys_of(table: Table, labels: list[tuple[Any, ...]]) -> list[Any]:
    if not table.selection.by:
        return [None]
    if table.keys:
        return table.keys(labels)
    zoned = [table.types()[name] == ZONED for name in table.columns("g")]
    return [
        joined(
            [label.replace(tzinfo=dt.UTC) if utc and label else label for label, utc in zip(row, zoned, strict=True)]
        )
        for row in labels
    ]


def _in_utc(expression: str, kind: str) -> str:
    # Fetching a zoned time needs pytz, which may not be installed.
    return f"make_timestamp(epoch_us({expression}))" if kind == ZONED else expression
