"""The points for a forecast: the next steps of a date or an evenly spaced x, ready for `predict_at`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regfuncs.core.design import DATE
from regfuncs.core.steps import Steps, crosses_coded_years, next_numbers, next_times
from regfuncs.errors import InputError
from regfuncs.fitting.groups import Group
from regfuncs.fitting.observations import alias_of, used_rows
from regfuncs.result import Fit
from regfuncs.sources.arrays import as_scannable, to_column
from regfuncs.sources.table import Table

MAX_STEPS = 10_000
LATEST, ENOUGH = 2000, 200  # values from which the step is told, and distinct ones that will do
NO_STEPS = Steps([], "")
_REMEDY = "give the points yourself, with --predict or --predict-file"

Points = list[tuple[Any, ...]]


def forecasts_of(table: Table, groups: Sequence[Group], steps: int) -> list[Points]:
    """For each group, the `steps` points after the last row that its fit used."""
    return [[(value,) for value in found.values] for found in steps_of(table, groups, steps)]


def steps_of(table: Table, groups: Sequence[Group], steps: int) -> list[Steps]:
    """In one pass over the Table, or two if x repeats often. A group with no fit has none."""
    if not groups:
        return []
    name = _stepped(groups[0].fit, steps)
    alias, is_date = alias_of(table, name), groups[0].fit.model.input_kinds.get(name) == DATE
    rows = used_rows(table, groups).project(f"place, {f'epoch_us({alias})' if is_date else alias} AS x")
    for distinct in "", "DISTINCT":  # which keeps every distinct value, so it waits until those are known to be few
        latest = dict(rows.aggregate(f"place, max({distinct} x, {LATEST})", "place").fetchall())
        if all(len(values) < LATEST or len(set(values)) >= ENOUGH for values in latest.values()):
            break
    forecasts = []
    for place, group in enumerate(groups):
        values = latest.get(place, [])
        x = np.array(values, "datetime64[us]") if is_date else values
        try:
            forecasts.append(steps_after(x, group.fit, steps) if group.fit.df is not None else NO_STEPS)
        except InputError as error:
            raise InputError(f"in the group {group.label}, {error}") if table.selection.by else error from None
    return forecasts


def steps_after(x: Any, fit: Fit, steps: int) -> Steps:
    """The `steps` points after these values of the fit's x, which may be in any order, repeated or missing."""
    name, values = _stepped(fit, steps), as_scannable(to_column(x, "x"))
    is_date = values.dtype.kind == "M"
    values = values.astype("datetime64[us]" if is_date else float if values.dtype.kind in "Ob" else values.dtype)
    values = np.unique(values[np.isfinite(values)])[-LATEST:]
    try:
        following = (next_times if is_date else next_numbers)(values, steps) if len(values) > 1 else None
    except OverflowError:
        raise InputError(f"{steps:,} steps of {name} pass the year 9999; ask for fewer") from None
    if following and not is_date and crosses_coded_years(values, following.values):
        raise InputError(
            f"{name} looks like codes for a year and its week, quarter or day (it ends {values[-1]:.0f}), which jump at"
            f" each new year; write them as dates, or {_REMEDY}"
        )
    if following is None:
        last = ", ".join(np.datetime_as_string(values[-5:], "auto") if is_date else [f"{v:.10g}" for v in values[-5:]])
        raise InputError(f"{name} is not evenly spaced (it ends {last}), so its next step is unclear; {_REMEDY}")
    return following


def _stepped(fit: Fit, steps: int) -> str:
    """The predictor to step along."""
    if not isinstance(steps, int | np.integer) or not 1 <= steps <= MAX_STEPS:
        raise InputError(f"forecast is {steps!r}; give a whole number of steps from 1 to {MAX_STEPS:,}")
    numbers = fit.model.design.numbers
    name, *others = sorted(fit.model.predictors, key=lambda name: (name not in fit.dates, name not in numbers))
    if name not in numbers:
        raise InputError(f"a forecast steps along a date or a number, but {name} is a category; {_REMEDY}")
    if others:
        raise InputError(f"a forecast along {name} also needs {' and '.join(others)}, which it cannot know; {_REMEDY}")
    return name
