"""The Python interface: `fit`, `fit_by` and `state`."""

import os
from collections.abc import Hashable
from typing import Any

from regfuncs.core.formula import is_formula
from regfuncs.core.plan import Options
from regfuncs.errors import InputError
from regfuncs.fitting import distributed
from regfuncs.fitting.groups import by_key, fit_table
from regfuncs.fitting.memory import fit_variables, fit_variables_by
from regfuncs.fitting.states import State, sums_of_table, sums_of_variables
from regfuncs.result import Fit
from regfuncs.sources import spark
from regfuncs.sources.arrays import is_scalar
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import Selection, of_formula
from regfuncs.sources.opening import with_table
from regfuncs.sources.variables import Variables, from_frame, from_sequences, is_frame

_CHOSEN = Selection()  # Variables need no choosing


def fit(
    y: Any,
    x: Any = None,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any = None,
    min_n: int = 0,
    se: str | None = None,
    cluster: Any = None,
    order_by: Any = None,
    lags: int | None = None,
    curve: str | None = None,
    **reading: Any,
) -> Fit:
    """Fit y on x by least squares, or with `data` a formula such as "log(y) ~ a * b" in place of both.

    y and weights are lists, arrays or Series; x is one of those too, or a table of rows, a mapping or a frame. With
    `data` (a path, a pandas, Polars or Arrow table, a DuckDB relation or a Spark DataFrame) they are column names
    instead. With fewer than `min_n` complete rows there is no fit.

    `curve` is "exponential", "power" or "logarithmic".

    `se` is "robust", "hc0" to "hc3", or "newey_west", which takes `lags` and `order_by`. `cluster` is one or two
    columns of labels. The other keywords settle what a file leaves open, as on the command
    line: `sheet`, `rows`, `separator`, `encoding`, `decimal`, `dates`, `missing`, `totals` and `labels`.
    """
    options = Options(intercept, degree, min_n, se, lags, curve)
    source, wanted = choose_source(y, x, weights, None, data, options, reading, cluster, order_by)
    if isinstance(source, Variables):
        return fit_variables(source, options)
    if isinstance(source, spark.Frame):
        return distributed.fit_frame(source, options)
    return with_table(source, wanted, ReadOptions(**reading), lambda table: fit_table(table, options))[0].fit


def fit_by(
    by: Any,
    y: Any,
    x: Any = None,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any = None,
    min_n: int = 0,
    se: str | None = None,
    cluster: Any = None,
    order_by: Any = None,
    lags: int | None = None,
    curve: str | None = None,
    **reading: Any,
) -> dict[Hashable, Fit]:
    """A fit for each group, keyed by its label. Rows with no label form the group None.

    For several grouping columns give a list of them or a frame; the keys are then tuples. Other arguments are as for
    `fit`.
    """
    if by is None:
        raise InputError("by is None; give the groups' labels, or use fit")
    options = Options(intercept, degree, min_n, se, lags, curve)
    source, wanted = choose_source(y, x, weights, by, data, options, reading, cluster, order_by)
    if isinstance(source, Variables):
        return fit_variables_by(source, options)
    if isinstance(source, spark.Frame):
        return distributed.fit_frame_by(source, options)
    return with_table(source, wanted, ReadOptions(**reading), lambda table: by_key(fit_table(table, options)))


def state(
    y: Any,
    x: Any = None,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any = None,
    curve: str | None = None,
    **reading: Any,
) -> State:
    """The sums of these rows, to store, to add to those of other rows, and then to finish as a fit.

    The arguments are as for `fit`.
    """
    for name in reading.keys() & {"se", "cluster", "order_by", "lags"}:
        raise InputError(f"{name} needs a second reading of the rows, and a state keeps none; use fit")
    options = Options(intercept, degree, curve=curve)
    source, wanted = choose_source(y, x, weights, None, data, options, reading)
    if isinstance(source, Variables):
        return State(sums_of_variables(source, options)[0])
    if isinstance(source, spark.Frame):
        return State(distributed.sums_of_frame(source, options))
    return State(with_table(source, wanted, ReadOptions(**reading), lambda table: sums_of_table(table, options)))


def choose_source(
    y: Any,
    x: Any,
    weights: Any,
    by: Any,
    data: Any,
    options: Options,
    reading: dict[str, Any],
    cluster: Any = None,
    order_by: Any = None,
) -> tuple[Any, Selection]:
    """Variables for whatever is in memory. Other data stay as they are, with the columns to read from them."""
    if data is None and is_formula(y):
        x, data = None, x  # as in R
    if reading:
        _check_reading(reading, data)
    if data is None and x is None:
        raise InputError("x is missing; give y and x, or a formula such as 'y ~ x' and data=")
    if data is None:
        return from_sequences(y, x, weights, by, cluster, order_by), _CHOSEN
    others: dict[str, Any] = {
        "weights": None if weights is None else _names("weights", [weights])[0],
        "by": () if by is None else _names("by", by),
        "cluster": () if cluster is None else _names("cluster", cluster),
        "order_by": None if order_by is None else _names("order_by", [order_by])[0],
    }
    if x is None:
        options.check_beside_formula()
        wanted = of_formula(_names("the formula", [y])[0], **others)
    else:
        wanted = Selection(_names("y", [y])[0], _names("x", x), **others)
    if spark.is_spark(data):
        frame = spark.select(data, wanted)
        return frame, frame.selection
    return (from_frame(data, wanted), _CHOSEN) if is_frame(data) else (data, wanted)


def _check_reading(reading: dict[str, Any], data: Any) -> None:
    for name in reading:
        if name not in ReadOptions.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if reading[name] is not None and not isinstance(data, str | os.PathLike):
            raise InputError(f"{name} is for reading a file; leave it out, or give a path as data=")


def _names(label: str, given: Any) -> tuple[str, ...]:
    names = (given,) if is_scalar(given) else tuple(given)
    for name in names or [given]:
        if not isinstance(name, str):
            culprit = name if isinstance(given, list | tuple) else given
            found = "is empty" if not names else f"is of type {type(culprit).__name__}"
            raise InputError(f"with data=, {label} is a column's name, but it {found}")
    return names
