"""Fitting variables that are in memory, straight through the compiled routines."""

from collections.abc import Hashable

from regfuncs.core.arrays import Column, fit_columns, fit_groups
from regfuncs.core.model import Model
from regfuncs.core.plan import Options, Plan, make_plan
from regfuncs.result import Fit
from regfuncs.sources.variables import Variables


def fit_variables(variables: Variables, options: Options) -> Fit:
    plan, columns, dates = _prepare(variables, options)
    stats, numbers = fit_columns(plan, columns)
    return Fit(stats, Model(plan.terms, numbers), variables.response, dates)


def fit_variables_by(variables: Variables, options: Options) -> dict[Hashable, Fit]:
    plan, columns, dates = _prepare(variables, options)
    if not variables.groups or not variables.groups.keys:
        return {}
    (codes, keys), response = variables.groups, variables.response
    return {
        key: Fit(stats, Model(plan.terms, numbers), response, dates)
        for key, (stats, numbers) in zip(keys, fit_groups(plan, columns, codes, len(keys)), strict=True)
    }


def _prepare(variables: Variables, options: Options) -> tuple[Plan, list[Column], tuple[str, ...]]:
    columns = [column for _, column in variables.columns]
    options.check(len(columns) - 1 - variables.is_weighted)  # the plans' cache takes only what can be hashed
    plan = make_plan(tuple([column.encoding for column in columns]), variables.names, variables.is_weighted, *options)
    return plan, columns, tuple([label for label, column in variables.columns if column.encoding.origin])
