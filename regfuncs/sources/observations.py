"""Rows with their fitted values and residuals, for judging a fit by eye or by rule."""

from typing import NamedTuple

import numpy as np

from regfuncs.core.applying import Rows, evaluate
from regfuncs.core.layout import Output
from regfuncs.core.model import Model
from regfuncs.sources.arrays import as_floats


class Observations(NamedTuple):
    numbers: dict[str, np.ndarray]  # the predictors that are not categories; dates as serial numbers
    fitted: np.ndarray  # NaN for a row that was skipped
    residuals: np.ndarray
    errors: np.ndarray  # the residuals as least squares saw them, which should be alike in size
    leverage: np.ndarray


def observe(model: Model, rows: Rows) -> Observations:
    found, counted = evaluate(model, Output.INFLUENCE, rows), model.design.numbers
    pairs = zip(model.predictors, rows.predictors, strict=True)
    numbers = {name: as_floats(column) for name, column in pairs if name in counted}
    errors = (evaluate(model.on_fitted_scale, Output.INFLUENCE, rows) if model.curve else found)["residual"]
    errors = errors * np.sqrt(as_floats(rows.weights)) if rows.weights else errors
    return Observations(numbers, found["fitted"], found["residual"], errors, found["leverage"])
