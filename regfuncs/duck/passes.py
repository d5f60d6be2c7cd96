"""The query that fits a formula in one pass or two, for `regr_model` and for Tables alike.

A macro cannot choose its body, so every way is a branch of one query. Their conditions ask only for types, which
binding knows, and DuckDB drops the branches that are not taken. It then reads a table or a Parquet file twice, and
holds any source that might not give the same rows again.
"""

_IS_ABSENT = """typeof({{'a': {}}}) = 'STRUCT(a "NULL")'"""  # unlike a plain NULL's, this type is known while binding
_COLUMNS = "weights := __weight, cluster := __cluster, order_by := __order"


def is_absent(value: str) -> str:
    return _IS_ABSENT.format(value)


def fits_query(source: str, rows: str, options: str, outputs: str, holds: bool = False) -> str:
    """`rows` takes __row, __group, __weight, __cluster and __order from __source, each of which but the first may be a
    plain NULL. `outputs` are made of __group and __fit."""
    first = f"__regr_model(__row, {_COLUMNS}, {options})"
    second = f"__regr_sandwich(__row, __stage, {_COLUMNS}, {options}"
    is_whole, is_unordered, has_stage = is_absent("__group"), is_absent("__order"), "typeof(__stage) = 'BLOB'"
    only_whole = is_absent("any_value({'a': __group}).a")
    # A row of its own carries each stage, so that a group whose rows have gone is still finished, and refused.
    staged = "(SELECT __rows.*, {} AS __stage FROM __rows {} UNION ALL BY NAME FROM __first)".format
    # A cross product would copy a bare BLOB for every vector of rows, but only points to a list's items.
    crossed = staged("__list[1]", ", (SELECT [__stage] AS __list FROM __first)")
    joined = staged("__stage", "JOIN __first ON __rows.__group IS NOT DISTINCT FROM __first.__group")
    return f"""
WITH __source AS {"MATERIALIZED" * holds} ({source})
SELECT {outputs} FROM (
WITH __rows AS NOT MATERIALIZED ({rows}),
__first AS MATERIALIZED (
    SELECT __group, {first} AS __stage FROM __rows WHERE NOT {is_whole} GROUP BY 1
    UNION ALL
    SELECT NULL, {first} FROM __rows WHERE {is_whole} HAVING {only_whole})
SELECT __group, {{'fit': __stage, 'none': NULL}}[CASE WHEN {has_stage} THEN 'none' ELSE 'fit' END] AS __fit
FROM __first WHERE NOT {has_stage}
UNION ALL
SELECT NULL, {second}) FROM {crossed}
WHERE {has_stage} AND {is_whole} AND {is_unordered}
HAVING typeof(any_value(__stage)) = 'BLOB' AND {only_whole} AND {is_absent("any_value({'a': __order}).a")}
UNION ALL
SELECT __group, {second}) FROM {joined}
WHERE {has_stage} AND NOT {is_whole} AND {is_unordered} GROUP BY 1
UNION ALL
SELECT __group, {second} ORDER BY __stage IS NULL, __order) FROM (FROM __rows UNION ALL BY NAME FROM __first)
WHERE {has_stage} AND NOT {is_unordered} GROUP BY 1
) OFFSET 0"""
