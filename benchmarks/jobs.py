"""Curves, calibration, plots and files of new rows."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import regfuncs
from benchmarks.harness import Workload, count, line_rows, process
from benchmarks.programs import COMMAND, write_rows
from benchmarks.sql import query

SCORE_BY_HAND = """
import sys, pandas as pd, statsmodels.formula.api as smf
new = pd.read_csv(sys.argv[2])
found = smf.ols("y ~ x", pd.read_csv(sys.argv[1])).fit().get_prediction(new).summary_frame()
pd.concat([new, found], axis=1).to_csv(sys.stdout, index=False)
"""


def jobs(scale: float) -> Iterator[Workload]:
    rows, con = int(10e6 * scale), regfuncs.connect()
    con.execute(f"CREATE TABLE t AS SELECT x, 1 + y AS y FROM ({line_rows(rows)})")
    con.execute("CREATE TABLE fits AS SELECT regr_fit(y, x) AS fit FROM t")
    yield Workload(
        f"An exponential curve, {count(rows)} rows",
        query(con, "SELECT regr_fit(y, x, curve := 'exponential').slope FROM t"),
        {"regr_slope of ln(y)": query(con, "SELECT regr_slope(ln(y), x) FROM t")},
        None,
    )
    yield Workload(
        f"`regr_inverse`, {count(rows)} rows",
        query(con, "SELECT sum(regr_inverse(fit, y).x) FROM t, fits"),
        {"x alone, in SQL": query(con, "SELECT sum((y - fit.intercept) / fit.slope) FROM t, fits")},
        None,
    )
    x, y = con.table("t").fetchnumpy().values()

    def ours() -> float:
        (fit := regfuncs.fit(y, x)).plot(y, x).savefig(io.BytesIO())
        return fit.slope

    def hexbin() -> float:
        (axes := Figure().add_subplot()).hexbin(x, y)
        axes.figure.savefig(io.BytesIO())
        return np.polyfit(x, y, 1)[0]

    yield Workload(f"`fit.plot`, {count(rows)} rows, five panels", ours, {"polyfit and one hexbin": hexbin}, None)

    def last_fitted(text: str) -> float:
        return float(text[-300:].rsplit(",", 6)[1])

    with tempfile.TemporaryDirectory() as folder:
        old, new = write_rows(Path(folder, "old.csv"), 1000), write_rows(Path(folder, "new.csv"), rows // 10)
        yield Workload(
            f"`--predict-file`, {count(rows // 10)}-row CSV",
            process(COMMAND, "fit", old, "y ~ x", "--predict-file", new, answer=last_fitted),
            {"pandas + statsmodels": process(SCORE_BY_HAND, old, new, answer=last_fitted)},
            None,
        )
