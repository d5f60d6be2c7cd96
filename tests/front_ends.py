"""Each front end as a function from a case's columns to a dict of the fit's fields."""

import datetime as dt
import functools
import math
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

import com_server

import regfuncs

SQL_TYPES = {dt.date: "DATE", int: "BIGINT", str: "VARCHAR", bool: "BOOLEAN"}


def through_python(y, xs, weights=None, intercept=True, degree=1, curve=None):
    x = xs[0] if len(xs) == 1 else list(zip(*xs, strict=True))
    return regfuncs.fit(y, x, weights, intercept, degree, curve=curve).to_struct()


def sql_type(values):
    kinds = {type(value) for value in values if value is not None}
    return SQL_TYPES.get(kinds.pop(), "DOUBLE") if len(kinds) == 1 else "DOUBLE"


def literal(value, kind):
    return f"NULL::{kind}" if value is None else f"'{value}'::{kind}"


def as_relation(con, y, xs, weights):
    columns = {"y": y, **{f"x{i}": x for i, x in enumerate(xs, 1)}} | ({"w": weights} if weights else {})
    lists = [f"unnest([{', '.join(literal(v, sql_type(c)) for v in c)}]) AS {name}" for name, c in columns.items()]
    return con.sql(f"SELECT {', '.join(lists)}"), [name for name in columns if name.startswith("x")]


def through_sql(y, xs, weights=None, intercept=True, degree=1, curve=None):
    with regfuncs.connect() as con:
        rows, names = as_relation(con, y, xs, weights)
        options = f"{'weights := w, ' * bool(weights)}intercept := {intercept}, degree := {degree}"
        options += f", curve := '{curve}'" if curve else ""
        return rows.aggregate(f"regr_fit(y, {', '.join(names)}, {options})").fetchall()[0][0]


def through_relation(y, xs, weights=None, intercept=True, degree=1, curve=None):
    with regfuncs.connect() as con:
        rows, names = as_relation(con, y, xs, weights)
        return regfuncs.fit("y", names, weights and "w", intercept, degree, data=rows, curve=curve).to_struct()


@functools.cache
def excel_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def formula(name, *arguments, as_ranges=False):
    """A worksheet function's result, through xlwings' dispatch. A list is a range's rows, and None is omitted."""
    if sys.platform == "win32" and not as_ranges:  # only Excel has real ranges
        import real_com

        return real_com.call(f"regr_{name}", arguments)
    return excel_process().submit(com_server.call, f"regr_{name}", arguments, as_ranges).result()


def cells(*columns):
    """Columns as rows of what COM would pass: floats, with text for NaN, and dates with a time."""

    def cell(value):
        if isinstance(value, dt.date):
            return dt.datetime.combine(value, dt.time())
        if isinstance(value, int | float) and not isinstance(value, bool):
            return "text" if math.isnan(value) else float(value)
        return value

    return [list(map(cell, row)) for row in zip(*columns, strict=True)]


def through_excel(y, xs, weights=None, intercept=True, degree=1, curve=None):
    def stat(name):
        return formula("stat", name, cells(y), cells(*xs), intercept, weights and cells(weights), float(degree), curve)

    undefined = "#NUM!" if stat("status") == "out_of_range" else "#DIV/0!"

    def value(result):
        """Any other error, such as the #VALUE! of a crash, stays as it is and so matches nothing."""
        return None if result == undefined else result

    class Fields(dict):
        def __missing__(self, name):
            result = stat(name)
            if name == "coefficients":
                return list(map(value, result if isinstance(result, list) else [result]))
            return value(result)

    return Fields()


FRONT_ENDS = {"python": through_python, "sql": through_sql, "relation": through_relation, "excel": through_excel}
