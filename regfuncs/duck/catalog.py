"""Every SQL function: its signature, its description, and what binds or defines it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from regfuncs.core.layout import OUTPUT_FIELDS, TERM_FIELDS, Output
from regfuncs.duck import aggregate, merging, models, scalars, states
from regfuncs.duck.capi import Handle
from regfuncs.duck.passes import fits_query, is_absent
from regfuncs.duck.writing import sql_type


class Function(NamedTuple):
    name: str
    parameters: str  # as in Python. Options are keywords, not defaults, which a window would copy for every row
    returns: str | None  # None for the aggregate, whose type depends on the call
    bind: Callable[[Handle, Handle, Handle], None]
    description: str
    example: str


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    defaults: dict[str, bool | int | None]
    body: str
    description: str
    example: str


def _doubles(fields: tuple[str, ...]) -> str:
    return ", ".join(f"{name} DOUBLE" for name in fields)


def _per_row(name: str, parameters: str, output: Output, description: str, example: str) -> Function:
    returns = "DOUBLE" if output == Output.FITTED else f"STRUCT({_doubles(OUTPUT_FIELDS[output])})"
    return Function(name, parameters, returns, partial(scalars.bind_rows, output), description, example)


def _description(name: str, parameters: str, description: str, example: str) -> Function:
    returns = sql_type(scalars.DESCRIPTIONS[name].shape)
    return Function(name, parameters, returns, partial(scalars.bind_description, name), description, example)


FUNCTIONS = (
    Function(
        "regr_fit",
        "y *x **options",
        None,
        aggregate.bind_fit,
        "The least-squares fit of y on one or more x, or on a struct that names them. Text is a category."
        " Options: weights, intercept := true, degree := 1, min_n := 0, curve.",
        "regr_fit(mpg, struct_pack(wt, hp))",
    ),
    _per_row("regr_predict", "fit *x", Output.FITTED, "The fitted value at x.", "regr_predict(fit, 18)"),
    _per_row(
        "regr_interval",
        "fit *x **options",
        Output.INTERVAL,
        "The fitted value at x with its confidence and prediction intervals. Options: level := 0.95, weights.",
        "regr_interval(fit, 18, level := 0.9)",
    ),
    _per_row(
        "regr_influence",
        "fit y *x **options",
        Output.INFLUENCE,
        "A fitted row's residual, leverage, standardised residual and Cook's distance. Option: weights.",
        "regr_influence(fit, mpg, wt, hp)",
    ),
    Function(
        "regr_inverse",
        "fit y **options",
        f"STRUCT({_doubles(OUTPUT_FIELDS[Output.INVERSE])})",
        scalars.bind_inverse,
        "The x at which the fit gives y, with its standard error and interval."
        " Options: replicates := 1, level := 0.95, weights.",
        "regr_inverse(fit, 0.402, replicates := 3)",
    ),
    _per_row("__regr_worked_row", "fit y x", Output.WORKED, "Internal to regr_worked.", "FROM regr_worked(t, y, x)"),
    Function(
        "regr_terms",
        "fit **options",
        f"STRUCT(term VARCHAR, {_doubles(TERM_FIELDS)})[]",
        scalars.bind_terms,
        "Each term's estimate, standard error, t, p-value and confidence interval. Option: level := 0.95.",
        "unnest(regr_terms(fit), recursive := true)",
    ),
    _description("regr_equation", "fit", "The fitted equation as text.", "regr_equation(regr_fit(y, x))"),
    _description(
        "regr_expression",
        "fit **options",
        "The fitted value as plain SQL. Option: dialect := 'standard', 'sqlite' or 'spark'.",
        "regr_expression(regr_fit(mpg, struct_pack(wt, hp)))",
    ),
    _description(
        "regr_summary", "fit", "The formula, the kind of errors, the likelihood, AIC and BIC.", "regr_summary(fit).aic"
    ),
    _description(
        "regr_covariance", "fit", "The coefficients' covariance matrix, in regr_terms' order.", "regr_covariance(fit)"
    ),
    _description(
        "regr_effects",
        "fit",
        "Each effect's type II test and generalised VIF.",
        "unnest(regr_effects(fit), recursive := true)",
    ),
    _description(
        "regr_test",
        "fit *hypotheses",
        "An F test of linear hypotheses, all together.",
        "regr_test(fit, 'a = b', 'c = 0')",
    ),
    Function(
        "regr_state",
        "y *x **options",
        None,
        states.bind_state,
        "The sums from which regr_fit's result follows, to store and merge. Options: weights, intercept := true,"
        " degree := 1, curve, or a formula for one struct of columns.",
        "regr_state(mpg, struct_pack(wt, hp))",
    ),
    Function("regr_merge", "state", None, merging.bind_merge, "States of one model, added up.", "regr_merge(state)"),
    Function(
        "regr_finish",
        "state **options",
        sql_type(merging.FINISHED_SHAPE),
        merging.bind_finish,
        "The fit of a state's rows. Option: min_n := 0.",
        "regr_finish(regr_merge(state))",
    ),
    Function(
        "__regr_state", "row **options", None, states.bind_designed_state, "Internal to Python.", "regr_state(y, x)"
    ),
    Function(
        "__regr_model",
        "row **options",
        None,
        models.bind_model,
        "Internal to regr_model.",
        "FROM regr_model(t, 'y ~ x')",
    ),
    Function(
        "__regr_sandwich",
        "row stage **options",
        None,
        models.bind_sandwich,
        "Internal to regr_model.",
        "FROM regr_model(t, 'y ~ x', se := 'robust')",
    ),
)

# A macro's parameters replace columns of the same name all through its body, hence the underscores. The rows are
# materialised because a second reading of a view or a stream need not give the rows that were fitted.
_ROWS = '__rows AS MATERIALIZED (FROM query_table("table"))'
_IS_ABSENT = """typeof({}) = '"NULL"'"""
_FIT = "regr_fit(y, x, weights := weights, intercept := intercept, degree := degree, min_n := min_n, curve := curve)"
_INFLUENCE = "unnest(regr_influence(__model, y, x, weights := weights))"

# Macros have no varargs, so a second predictor would silently land in the first option. `more_x` catches it.
_RESIDUALS = f"""
WITH {_ROWS}
SELECT __rows.*, {_INFLUENCE}
FROM __rows, (SELECT {_FIT}.model AS __model FROM __rows)
WHERE CASE WHEN {_IS_ABSENT.format("more_x")} THEN {_IS_ABSENT.format("group_by")}
      ELSE error('regr_residuals takes one x; pass several as struct_pack(x1, x2), and options by name') END
UNION ALL
SELECT __rows.*, {_INFLUENCE}
FROM __rows LEFT JOIN (SELECT group_by AS __group, {_FIT}.model AS __model FROM __rows GROUP BY 1)
     ON group_by IS NOT DISTINCT FROM __group
WHERE NOT {_IS_ABSENT.format("group_by")}
"""

_WORKED = f"""
WITH {_ROWS}
SELECT unnest(__point)
FROM (SELECT __regr_worked_row(__model, y, x) AS __point
      FROM __rows, (SELECT regr_fit(y, x).model AS __model FROM __rows))
WHERE __point['x'] IS NOT NULL
"""

# The formula only chooses columns here. A name is a whole word of it, and a dot on its own takes them all. Other
# alphabets count as gaps, which may add a column; a class of all letters takes a millisecond a column to compile.
_BETWEEN = r"[^\w.]"
_IS_USED = (
    f"__name = '{models.SPARE_COLUMN}' OR regexp_matches(' ' || formula || ' ', '(?i){_BETWEEN}(\\.|' ||"
    f" regexp_replace(regexp_escape(replace(trim(__name), '`', '``')), '(\\\\ )+', ' +', 'g') || '){_BETWEEN}')"
)
# Binding learns which columns the other arguments use from this struct's names. No row of it is read.
_TAKEN = (
    "(SELECT struct_pack(*COLUMNS(*)) FROM (SELECT row(cluster), order_by, group_by, weights FROM __source LIMIT 0))"
)
_ROWS_FOR_FORMULA = (
    f"SELECT struct_pack(*COLUMNS(lambda __name: {_IS_USED})) AS __row, group_by AS __group, weights AS __weight,"
    f" cluster AS __cluster, order_by AS __order, {_TAKEN} AS __without"
    f" FROM (SELECT *, NULL AS {models.SPARE_COLUMN} FROM __source)"
)
# The table is named once, where no column is in scope, since one may have the table's name.
_MODEL = fits_query(
    'FROM query_table("table")',
    _ROWS_FOR_FORMULA,
    "formula := formula, min_n := min_n, se := se, lags := lags, without := __without",
    "unnest({'whole': {'fit': __fit}, 'grouped': {'group': __group, 'fit': __fit}}"
    f"[CASE WHEN {is_absent('__group')} THEN 'whole' ELSE 'grouped' END])",
)

MACROS = (
    Macro(
        "regr_model",
        ("table", "formula"),
        {"group_by": None, "weights": None, "min_n": 0} | dict.fromkeys(("se", "cluster", "order_by", "lags")),
        _MODEL,
        "The fit of a formula to a table, whole or for each group, with classical, robust, clustered or Newey-West"
        " standard errors.",
        "FROM regr_model(cars, 'log(mpg) ~ wt * C(cyl)', group_by := am)",
    ),
    Macro(
        "regr_residuals",
        ("table", "y", "x"),
        {"more_x": None, "group_by": None, "weights": None, "intercept": True, "degree": 1, "min_n": 0, "curve": None},
        _RESIDUALS,
        "A table's rows with their fitted value, residual, leverage, standardised residual and Cook's distance.",
        "FROM regr_residuals(cars, mpg, struct_pack(wt, hp), group_by := cyl)",
    ),
    Macro(
        "regr_worked",
        ("table", "y", "x"),
        {},
        _WORKED,
        "The textbook's worked table for a straight line: deviations, their squares and product, and residuals.",
        "FROM regr_worked('five_points.csv', y, x)",
    ),
)
