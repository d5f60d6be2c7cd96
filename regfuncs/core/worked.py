"""The textbook's derivation of a straight line: the table's totals, and each step from them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from regfuncs.core.layout import Head
from regfuncs.core.model import Model, defined


class Worked(NamedTuple):
    """`columns` are `regr_worked`'s and then x2, y2 and xy, with NaN in skipped rows. `totals` has their sums."""

    columns: dict[str, np.ndarray]
    totals: dict[str, float | None]
    steps: dict[str, float | None]


def work_through(rows: dict[str, np.ndarray], line: Mapping[str, float | None], model: Model) -> Worked:
    """From the compiled worked rows and the fields of their fit."""
    x, y = rows["x"], rows["y"]
    with np.errstate(over="ignore", invalid="ignore"):
        columns = rows | {"x2": x * x, "y2": y * y, "xy": x * y}
    totals = {name: _total(columns[name]) for name in ("x", "y", "x2", "y2", "xy")}
    # The other totals are known exactly from the fit; adding up rounded cells would only add noise.
    solved = line["slope"] is not None
    zero = None if line["x_mean"] is None else 0.0
    totals |= {"dx": zero, "dy": zero, "dx2": line["ss_x"], "dy2": line["ss_y"], "dxdy": line["ss_xy"]}
    totals |= {
        "fitted": totals["y"] if solved else None,
        "residual": 0.0 if solved else None,
        "residual2": defined(model.words[Head.ss_residual]),
    }
    n = line["n"] or 0
    steps = {name: line[name] for name in ("n", "x_mean", "y_mean", "ss_x", "ss_y", "ss_xy")}
    for name, squares in ("s_x", line["ss_x"]), ("s_y", line["ss_y"]):
        steps[name] = None if squares is None else math.sqrt(squares / (n - 1))
    steps |= {name: line[name] for name in ("slope", "intercept", "r", "r2")}
    return Worked(columns, {name: totals[name] for name in columns}, steps)


def _total(values: np.ndarray) -> float | None:
    used = values[~np.isnan(values)]
    return math.fsum(used) if len(used) and np.abs(used).max() < 1e300 else None
