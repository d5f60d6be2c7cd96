"""Declaring a worksheet function."""

import functools
import inspect
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from xlwings import arg, func

from regfuncs.errors import InputError
from regfuncs.excel.cells import NUM, VALUE, CellError

F = TypeVar("F", bound=Callable[..., Any])

CATEGORY = "regfuncs"
ARGUMENT_HELP = {
    "known_y": "The observed values of y: one column or one row.",
    "known_x": "The values of x, beside known_y. Where several predictors are allowed, a column for each.",
    "x": "The value, or values, of x at which to predict.",
    "new_weights": "For a weighted fit: each new value's weight, or one for all. Its interval needs that.",
    "new_x": "The values of x at which to predict, laid out like known_x.",
    "const": "TRUE or omitted fits an intercept. FALSE forces the fit through the origin.",
    "stats": "TRUE adds standard errors, r squared, F and the sums of squares.",
    "weights": "A weight for each row, 0 or more; with a table, the name of its column. Omit it for equal weights.",
    "degree": "The degree of a polynomial in one x, from 1 to 20. Omit it for a straight line.",
    "level": "The confidence level. Omit it for 0.95.",
    "curve": '"exponential", "power" or "logarithmic", as a chart\'s trendlines. Omit it for none.',
    "new_y": "The readings of y for which to find x.",
    "replicates": "How many readings each new y is the mean of: one number, or one for each. Omit it for 1.",
    "formula": 'A model such as "log(sales) ~ price * region", in the names of the table\'s header.',
    "table": "The data, with a header row. A column of text is a category.",
    "new_rows": "The rows at which to predict, under a header that names the predictors.",
    "se": 'The kind of standard error: "robust", "hc0" to "hc3" or "newey_west". Omit it for classical.',
    "cluster": "The name of the column by which errors are clustered, or an array of two names.",
    "name": 'The statistic, such as "slope", "r2", "sigma" or "p_value".',
}
VBA_NAMES = {"const": "constant", "name": "statistic"}  # these are VBA's own words
LONGEST_IN_SPILL, LONGEST_IN_CELL = 255, 32_767  # UTF-16 units; longer text makes the whole result #VALUE!


def _within_limits(result: Any) -> Any:
    if not isinstance(result, list):
        return _cut(result, LONGEST_IN_CELL) if isinstance(result, str) else result
    return [[_cut(cell, LONGEST_IN_SPILL) if isinstance(cell, str) else cell for cell in row] for row in result]


def _cut(text: str, longest: int) -> str:
    units = text.encode("utf-16-le", "surrogatepass")
    return text if len(units) <= 2 * longest else units[: 2 * (longest - 1)].decode("utf-16-le", "ignore") + "…"


def worksheet_function(function: F) -> F:
    """Register with xlwings, with help for each argument, so that any failure is an error value and not a traceback."""
    parameters = inspect.signature(function).parameters

    @functools.wraps(function)
    def guarded(*arguments: Any, **named: Any) -> Any:
        try:
            return _within_limits(function(*arguments, **named))
        except CellError as error:
            return str(error)
        except InputError as error:  # an error value alone would not say what is wrong with a formula
            return _within_limits([[NUM], [str(error)]]) if "formula" in parameters else NUM
        except Exception:
            logging.getLogger("regfuncs").exception("%s failed", function.__name__)
            return VALUE

    declared: Any = guarded
    for name in parameters:
        # Without err_to_str, an error cell would arrive as a blank and its row would vanish.
        declared = arg(name, ndim=2, err_to_str=True, doc=ARGUMENT_HELP[name])(declared)
    declared = func(category=CATEGORY)(declared)
    for argument in getattr(declared, "__xlfunc__", {}).get("args", ()):  # Import Functions writes these names in VBA
        argument["name"] = VBA_NAMES.get(argument["name"], argument["name"])
    return cast(F, declared)
