"""The report: a workbook whose formulas restate the fit, saved with the core's values in them."""

import os
from pathlib import Path
from typing import Any

from regfuncs.core.plan import Options
from regfuncs.fitting import choose_source
from regfuncs.report.request import Request
from regfuncs.sources.files.options import ReadOptions


def write_report(
    path: str | os.PathLike[str],
    y: Any,
    x: Any = None,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any = None,
    by: Any = None,
    curve: str | None = None,
    se: str | None = None,
    cluster: Any = None,
    order_by: Any = None,
    lags: int | None = None,
    predict: Any = None,
    level: float = 0.95,
    forecast: int | None = None,
    inverse: Any = None,
    replicates: int = 1,
    exercise: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> Path:
    """Write a workbook that shows how the fit is found, with live formulas and charts, and return its path.

    The fit is given as for `fit` and `fit_by`. `predict` is one point or a list of them, and `forecast` is a number
    of steps past the data. `inverse` is one value of y or a list of them, each the mean of `replicates` readings, for
    which to find x. `level` is that of every interval. `exercise` writes questions and answers instead. An existing
    file is replaced only with `overwrite`.
    """
    from regfuncs.report.assembly import build_report

    target, options = Path(path).expanduser(), Options(intercept, degree, se=se, lags=lags, curve=curve)
    source, wanted = choose_source(y, x, weights, by, data, options, reading, cluster, order_by)
    request = Request(predict, level, forecast, inverse, replicates, exercise)
    build_report(target, source, wanted, ReadOptions(**reading), options, request, overwrite)
    return target
