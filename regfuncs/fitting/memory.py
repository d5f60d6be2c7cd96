"""Fitting variables that are in memory, straight through the compiled routines."""

from collections.abc import Hashable

from regfuncs.core.arrays import Column, fit_columns, fit_groups
from regfuncs.core.design import of_arguments
from regfuncs.core.model import Model, printable_name
from regfuncs.core.plan import Options, Plan, check_names, default_names, make_plan
from regfuncs.core.state import Summation
from regfuncs.result import Fit
from regfuncs.sources.variables import Variables


def fit_variables(variables: Variables, options: Options) -> Fit:
    columns = [column for _, column in variables.columns]
    how = prepare(variables, columns, options)
    if isinstance(how, Summation):
        return Fit(*how.fit(columns)[0])
    stats, numbers = fit_columns(how, columns)
    return Fit(stats, Model(how.terms, numbers, how.kinds, printable_name(variables.response)))


def fit_variables_by(variables: Variables, options: Options) -> dict[Hashable, Fit]:
    columns = [column for _, column in variables.columns]
    how = prepare(variables, columns, options)
    if not variables.groups or not variables.groups.keys:
        return {}
    (codes, keys), response = variables.groups, printable_name(variables.response)
    if isinstance(how, Summation):
        return {key: Fit(*solved) for key, solved in zip(keys, how.fit(columns, codes, len(keys)), strict=True)}
    return {
        key: Fit(stats, Model(how.terms, numbers, how.kinds, response))
        for key, (stats, numbers) in zip(keys, fit_groups(how, columns, codes, len(keys)), strict=True)
    }


def prepare(variables: Variables, columns: list[Column], options: Options) -> Plan | Summation:
    design, names, is_weighted = variables.design, variables.names, variables.is_weighted
    count, (_, encodings, labels) = len(columns) - 1 - is_weighted, zip(*columns, strict=True)
    options.check(1 if design else count)  # the plans' cache takes only what can be hashed
    if design is None and any(labels):
        check_names(names or ())
        design = of_arguments(variables.response, names or default_names(count), options.intercept, options.degree)
    if design:
        design = design.with_kinds("".join(column.kind for column in columns[: count + 1]))
        if not (degree := design.plain_degree(is_weighted)):
            return Summation(design, columns, options.min_n, names is not None)
        options = Options(design.intercept, degree, options.min_n)
    return make_plan(encodings, names, is_weighted, *options)
