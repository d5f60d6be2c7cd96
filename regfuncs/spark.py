"""Results that stay on a Spark cluster. `regfuncs.fit`, `fit_by` and `state` take a Spark DataFrame too."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from regfuncs.core.applying import check_kinds
from regfuncs.core.names import fold
from regfuncs.core.plan import Options
from regfuncs.duck.merging import FINISHED_SHAPE
from regfuncs.duck.writing import Shape
from regfuncs.errors import InputError
from regfuncs.fitting import choose_source
from regfuncs.fitting.distributed import whole_groups
from regfuncs.result import Fit
from regfuncs.sources.names import find_column
from regfuncs.sources.spark import SOURCE, by_position, is_spark, letter_of

__all__ = ["fit_groups", "predict"]

_TYPES = {  # DuckDB's, and then Spark's and Arrow's
    "DOUBLE": ("DOUBLE", "float64"),
    "BIGINT": ("BIGINT", "int64"),
    "INTEGER": ("INT", "int32"),
    "VARCHAR": ("STRING", "string"),
    "BLOB": ("BINARY", "binary"),
}


def fit_groups(
    by: Any,
    y: Any,
    x: Any = None,
    weights: Any = None,
    intercept: bool = True,
    degree: int = 1,
    *,
    data: Any,
    min_n: int = 0,
    curve: str | None = None,
    se: str | None = None,
    cluster: Any = None,
    order_by: Any = None,
    lags: int | None = None,
) -> Any:
    """As `fit_by`, but gives a DataFrame of the `by` columns and `fit`, a struct like `regr_fit`'s. There may be
    millions of groups, and each must fit in an executor's memory."""
    _check_frame(data)
    if by is None:
        raise InputError("by is None; give the names of the groups' columns, or use regfuncs.fit")
    options = Options(intercept, degree, min_n, se, lags, curve)
    frame, selection = choose_source(y, x, weights, by, data, options, {}, cluster, order_by)
    _check_new("fit", selection.by)
    rows, fitted = whole_groups(frame, options)
    aliases = frame.columns("g")

    def structs(batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for part, groups, fits in fitted(batches):
            firsts = np.unique(groups.codes, return_index=True)[1]
            column = pa.array([fit.to_struct() for fit in fits.values()], _arrow_type(FINISHED_SHAPE))
            yield from pa.table(
                [*[part[name].take(firsts) for name in aliases], column], [*aliases, "fit"]
            ).to_batches()

    from pyspark.sql.types import DataType, StructField, StructType

    fit = StructField("fit", DataType.fromDDL(_spark_type(FINISHED_SHAPE)))
    schema = StructType([*[rows.schema[name] for name in aliases], fit])
    return rows.mapInArrow(structs, schema).toDF(*selection.by, "fit")


def predict(fit: Fit, data: Any, name: str = "fitted") -> Any:
    """The DataFrame with one more column, the fitted value. It is null where `fit.predict` has none."""
    _check_frame(data)
    if not isinstance(fit, Fit):
        raise InputError(f"fit is of type {type(fit).__name__}; give a Fit, such as Fit.from_struct makes of a struct")
    _check_new(name, data.columns)
    import pyarrow as pa
    from pyspark.sql import functions as sql

    (renamed, columns), names = by_position(data), fit.model.predictors
    places = [find_column(predictor, data.columns, SOURCE) for predictor in names]
    check_kinds(fit.model, [letter_of(*data.dtypes[at]) for at in places])
    chosen = [columns[at] for at in places]

    def fitted(*values: pa.Array) -> pa.Array:  # Spark reads these annotations
        return pa.array(fit.predict(pa.table(values, names)), pa.float64(), from_pandas=True)

    return renamed.withColumn("fitted", sql.arrow_udf(fitted, "double")(*chosen)).toDF(*data.columns, name)


def _check_frame(data: Any) -> None:
    if not is_spark(data):
        raise InputError(f"data is of type {type(data).__name__}; give a Spark DataFrame")


def _check_new(name: str, columns: Iterable[str]) -> None:
    if fold(name) in map(fold, columns):
        raise InputError(f"the result would have two columns named {name!r}; rename one")


def _spark_type(shape: Shape) -> str:
    if isinstance(shape, dict):
        return f"STRUCT<{', '.join(f'`{name}`: {_spark_type(own)}' for name, own in shape.items())}>"
    return _TYPES[shape][0] if isinstance(shape, str) else f"ARRAY<{_spark_type(shape[0])}>"


def _arrow_type(shape: Shape) -> Any:
    import pyarrow as pa

    if isinstance(shape, dict):
        return pa.struct([(name, _arrow_type(own)) for name, own in shape.items()])
    return pa.type_for_alias(_TYPES[shape][1]) if isinstance(shape, str) else pa.list_(_arrow_type(shape[0]))
