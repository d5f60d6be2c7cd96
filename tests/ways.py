"""A formula with its options, through each interface that takes one."""

import pandas as pd

import regfuncs


def sql_options(options):
    def written(name, value):
        return (
            repr(value)
            if name in ("se", "lags", "min_n")
            else value
            if isinstance(value, str)
            else f"({', '.join(value)})"
        )

    return "".join(f", {name} := {written(name, value)}" for name, value in options.items())


def in_sql(formula, frame, **options):
    with regfuncs.connect() as con:
        con.execute("CREATE TABLE t AS FROM frame")
        query = f"FROM regr_model(t, ?{sql_options(options)})"
        return regfuncs.Fit.from_struct(con.execute(query, [formula]).fetchall()[0][0])


def on_relation(formula, frame, **options):
    with regfuncs.connect() as con:
        return regfuncs.fit(formula, data=con.from_df(frame), **options)


def on_frame(formula, frame, **options):
    return regfuncs.fit(formula, data=pd.DataFrame(frame), **options)


WAYS = {"frame": on_frame, "sql": in_sql, "relation": on_relation}
