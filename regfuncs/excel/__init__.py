"""Worksheet functions for xlwings. `regfuncs excel install` puts them in an add-in."""

from regfuncs.excel.mirrors import (
    regr_correl,
    regr_forecast,
    regr_growth,
    regr_intercept,
    regr_linest,
    regr_logest,
    regr_rsq,
    regr_slope,
    regr_steyx,
    regr_trend,
)
from regfuncs.excel.models import regr_model, regr_score
from regfuncs.excel.spills import (
    regr_equation,
    regr_influence,
    regr_inverse,
    regr_predict,
    regr_residuals,
    regr_stat,
    regr_summary,
    regr_worked,
)

__all__ = [
    "regr_correl",
    "regr_equation",
    "regr_forecast",
    "regr_growth",
    "regr_influence",
    "regr_intercept",
    "regr_inverse",
    "regr_linest",
    "regr_logest",
    "regr_model",
    "regr_predict",
    "regr_residuals",
    "regr_rsq",
    "regr_score",
    "regr_slope",
    "regr_stat",
    "regr_steyx",
    "regr_summary",
    "regr_trend",
    "regr_worked",
]
