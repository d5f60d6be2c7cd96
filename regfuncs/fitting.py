"""The Python interface: `fit`, `fit_by` and `write_report`."""

import os
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import numpy as np

from regfuncs.core.arrays import Column, fit_columns
from regfuncs.core.model import Model
from regfuncs.core.plan import check_names, check_shape, make_plan
from regfuncs.errors import InputError
from regfuncs.result import Fit
from regfuncs.sources.arrays import Labelled, as_scannable, check_lengths, is_scalar, to_column
from regfuncs.sources.grouping import Group, fit_groups
from regfuncs.sources.labels import rows_by_label
from regfuncs.sources.opening import with_table
from regfuncs.sources.options import ReadOptions
from regfuncs.sources.predictors import predictor_columns
from regfuncs.sources.table import Selection


def fit(
    y: Any,
    x: Any,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any = None,
    **reading: str | None,
) -> Fit:
    """Fit y on x by least squares.

    y and weights are lists, arrays or Series; x is one of those too, or a table of rows, a mapping or a frame. With
    `data` (a path, a pandas, Polars or Arrow table, or a DuckDB relation) they are column names instead.
    `sheet`, `decimal`, `dates` and `totals` settle what a file leaves open, as on the command line.
    """
    if data is not None:
        return _fit_data(data, column_names(y, x, weights), intercept, degree, reading)[0].fit
    labelled, names = _columns(y, x, weights, reading)
    return _fit_arrays(labelled, names, weights is not None, intercept, degree)


def fit_by(
    by: Any,
    y: Any,
    x: Any,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any = None,
    **reading: str | None,
) -> dict[Hashable, Fit]:
    """A fit for each group, keyed by its label. Rows with no label form the group None. Arguments are as for `fit`."""
    if data is not None:
        return {
            group.key: group.fit
            for group in _fit_data(data, column_names(y, x, weights, by), intercept, degree, reading)
        }
    labelled, names = _columns(y, x, weights, reading)
    fits = {}
    for key, rows in rows_by_label(by, len(labelled[0][1].values)).items():
        part = [(label, Column(values[rows], encoding)) for label, (values, encoding) in labelled]
        fits[key] = _fit_arrays(part, names, weights is not None, intercept, degree)
    return fits


def column_names(y: Any, x: Any, weights: Any = None, by: Any = None) -> Selection:
    """The arguments that go with `data=`, checked."""
    predictors = (x,) if is_scalar(x) else tuple(x)
    optional = [(label, name) for label, name in (("weights", weights), ("by", by)) if name is not None]
    for label, name in [("y", y), *[("x", name) for name in predictors or [x]], *optional]:
        if not isinstance(name, str):
            raise InputError(f"with data=, {label} is a column's name, but it is of type {type(name).__name__}")
    return Selection(y, predictors, weights, by)


def _fit_data(data: Any, wanted: Selection, intercept: bool, degree: int, reading: dict[str, Any]) -> list[Group]:
    _check_options(len(wanted.x), intercept, degree)
    return with_table(data, wanted, ReadOptions(**reading), lambda table: fit_groups(table, intercept, degree))


def _check_options(predictors: int, intercept: bool, degree: int) -> None:
    check_shape(predictors, degree)
    if not isinstance(intercept, (bool, np.bool_)):
        raise InputError(f"intercept is {intercept!r}; give True or False")


def _columns(y: Any, x: Any, weights: Any, reading: dict[str, Any]) -> tuple[Labelled, tuple[str, ...] | None]:
    if reading:
        raise TypeError(f"unexpected argument {next(iter(reading))!r}; the options for reading a file go with data=")
    labelled, names = predictor_columns(x)
    labelled.append(("y", to_column(y, "y")))
    if weights is not None:
        labelled.append(("weights", to_column(weights, "weights")))
    check_lengths(labelled)
    return labelled, names


def _fit_arrays(labelled: Labelled, names: tuple[str, ...] | None, weighted: bool, intercept: bool, degree: int) -> Fit:
    _check_options(len(labelled) - 1 - weighted, intercept, degree)
    columns = [column for _, column in labelled]
    plan = make_plan(tuple([column.encoding for column in columns]), names, weighted, bool(intercept), int(degree))
    stats, numbers = fit_columns(plan, columns)
    dates = tuple([label for label, column in labelled if column.encoding.origin])
    return Fit(stats, Model(plan.terms, numbers), "y", dates)


def write_report(
    path: str | os.PathLike[str],
    y: Any,
    x: Any,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any = None,
    by: Any = None,
    predict: Any = None,
    exercise: bool = False,
    overwrite: bool = False,
    **reading: str | None,
) -> Path:
    """Write a workbook that shows how the fit is found, with live formulas and charts, and return its path.

    The data are given as for `fit` and `fit_by`. `predict` is one value of x or a list of them. `exercise` writes
    questions and answers instead. An existing file is replaced only with `overwrite`.
    """
    from regfuncs.report.assembly import build_report

    if data is None:
        data, wanted = _as_table(y, x, weights, by, reading)
    else:
        wanted = column_names(y, x, weights, by)
    _check_options(len(wanted.x), intercept, degree)
    target = Path(path).expanduser()
    build_report(target, data, wanted, ReadOptions(**reading), intercept, degree, predict, exercise, overwrite)
    return target


def _as_table(
    y: Any, x: Any, weights: Any, by: Any, reading: dict[str, Any]
) -> tuple[dict[str, np.ndarray], Selection]:
    """Plain sequences as columns that DuckDB can scan."""
    labelled, _ = _columns(y, x, weights, reading)
    names = [label for label, _ in labelled] + ["group"] * (by is not None)
    check_names([name.casefold() for name in names])
    columns = {label: as_scannable(column) for label, column in labelled}
    if by is not None:
        labels = columns["group"] = np.empty(len(columns["y"]), object)
        for key, rows in rows_by_label(by, len(labels)).items():
            labels[rows] = None if key is None else str(key)
    predictors = tuple(names[: names.index("y")])
    return columns, Selection("y", predictors, None if weights is None else "weights", None if by is None else "group")
