"""The residual checks, which show the residuals as least squares saw them: of the logs, and times √weight."""

import numpy as np
from matplotlib.axes import Axes

from regfuncs.core.curves import LOGS_Y
from regfuncs.core.diagnostics import normal_quantiles
from regfuncs.plotting import marks
from regfuncs.plotting.marks import BLUE, placed
from regfuncs.plotting.subject import Subject

QUANTILES = 500  # drawn from each tail, and as many from between


def draw_checks(panels: list[Axes], subject: Subject) -> None:
    fit, seen = subject.fit, subject.seen
    spread, order, normal, leverage = panels
    _around_zero(spread, "Even spread?", placed(seen.fitted, subject.has_dates_in_y), seen.errors)
    marks.label(spread.xaxis, "Fitted", subject.has_dates_in_y)
    name = "Weighted residual" if fit.model.is_weighted else "Residual"
    marks.label(spread.yaxis, f"{name} of the log" if fit.curve in LOGS_Y else name)

    date = next((name for name in seen.numbers if name in fit.dates), None)
    times = placed(seen.numbers[date], True) if date else np.arange(1.0, len(seen.errors) + 1)
    _around_zero(order, "No pattern in order?", times, seen.errors)
    marks.label(order.xaxis, date or "Row", bool(date))

    _normal(normal, seen.errors)
    if np.isfinite(seen.leverage).all():
        _around_zero(leverage, "No row with undue pull?", seen.leverage, seen.errors)
        marks.label(leverage.xaxis, "Leverage")
    else:
        leverage.set_visible(False)


def _around_zero(axes: Axes, title: str, x: np.ndarray, errors: np.ndarray) -> None:
    marks.tidy(axes, title)
    axes.locator_params(nbins=4)
    marks.points(axes, x, errors)
    axes.axhline(0, color=BLUE, lw=1)


def _normal(axes: Axes, errors: np.ndarray) -> None:
    count = len(errors)
    tail = np.unique(np.geomspace(1, count, 2 * QUANTILES).round().astype(int)) - 1
    ranks = np.unique([*tail, *(count - 1 - tail), *np.linspace(0, count - 1, QUANTILES).astype(int)])
    expected = np.array(normal_quantiles(count, ranks.tolist()))
    marks.tidy(axes, "Normal?")
    marks.points(axes, expected, np.sort(errors)[ranks])
    axes.plot(expected[[0, -1]], errors.mean() + errors.std() * expected[[0, -1]], color=BLUE, lw=1)
    marks.label(axes.xaxis, "Normal quantile")
