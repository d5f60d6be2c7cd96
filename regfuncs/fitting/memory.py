"""Fitting variables that are in memory, straight through the compiled routines."""

from collections.abc import Hashable, Sequence

import numpy as np

from regfuncs.core.arrays import Column, fit_columns, fit_groups
from regfuncs.core.curves import with_curve
from regfuncs.core.design import of_arguments
from regfuncs.core.error_kinds import CLASSICAL, Errors, choose_errors
from regfuncs.core.model import Model, printable_name
from regfuncs.core.plan import Options, Plan, check_names, default_names, make_plan
from regfuncs.core.sandwich import Sandwich, plain_summation
from regfuncs.core.solved import of_plain
from regfuncs.core.state import Summation
from regfuncs.result import Fit
from regfuncs.sources.variables import Variables


def fit_variables(variables: Variables, options: Options) -> Fit:
    return Fit(*_fit(variables, options, None, 1)[0])


def fit_variables_by(variables: Variables, options: Options) -> dict[Hashable, Fit]:
    codes, keys = variables.groups or (np.empty(0, int), [])
    return {key: Fit(*own) for key, own in zip(keys, _fit(variables, options, codes, len(keys)), strict=True)}


def _fit(variables: Variables, options: Options, codes: np.ndarray | None, count: int) -> list[tuple[bytes, Model]]:
    inputs, errors, guards = [column for _, column in variables.columns], CLASSICAL, []
    if variables.clusters or variables.order_by or options.se is not None or options.lags is not None:  # for speed
        errors, guards = _errors(variables, options), [column for _, column in variables.guards]
    columns = inputs + guards
    how = prepare(variables, inputs, options, guards)
    if not count:
        return []
    if isinstance(how, Summation):
        if not errors:
            return how.fit(columns, codes, count, lambda solved: solved[:2])
        second = Sandwich(how, errors)
        return second.fit(how.fit(columns, codes, count, second.stage), columns, codes)
    fits, response = [], printable_name(variables.response)
    for stats, numbers in [fit_columns(how, columns)] if codes is None else fit_groups(how, columns, codes, count):
        fits.append((stats, Model(how.terms, numbers, how.kinds, response)))
    if not errors:
        return fits
    second = Sandwich(
        plain_summation(tuple(own.encoding for own in inputs), variables.is_weighted, len(guards)), errors
    )
    return second.fit([second.stage(of_plain(*fit)) for fit in fits], columns, codes)


def _errors(variables: Variables, options: Options) -> Errors:
    order = variables.order_by and variables.order_by[0]
    return choose_errors(options.se, [name for name, _ in variables.clusters], order, options.lags)


def prepare(
    variables: Variables, columns: list[Column], options: Options, guards: Sequence[Column] = ()
) -> Plan | Summation:
    design, names, is_weighted = variables.design, variables.names, variables.is_weighted
    count, (_, encodings, labels) = len(columns) - 1 - is_weighted, zip(*columns, strict=True)
    options.check(1 if design else count)  # the plans' cache takes only what can be hashed
    if design is None and (any(labels) or options.curve):
        check_names(names or ())
        design = of_arguments(variables.response, names or default_names(count), options.intercept, options.degree)
    if design:
        design = with_curve(design.with_kinds("".join(column.kind for column in columns[: count + 1])), options.curve)
        if not (degree := design.plain_degree(is_weighted)):
            return Summation(design, columns, options.min_n, names is not None, len(guards))
        options = Options(design.intercept, degree, options.min_n)
    for guard in guards:
        encodings += (guard.encoding,)
    return make_plan(encodings, names, is_weighted, *options[:3], len(guards))
