"""The Python function and the command line."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

import regfuncs
from benchmarks.harness import Runner, Workload, count, line_rows, process
from tests import com_server

COMMAND = "import regfuncs.cli; regfuncs.cli.main()"
STATSMODELS_SUMMARY = """
import sys, pandas as pd, statsmodels.api as sm
file, y, x = sys.argv[1:]
data = pd.read_csv(file)
print(sm.OLS(data[y], sm.add_constant(data[x]), missing="drop").fit().summary())
"""
TIDY_AND_FIT = """
import sys, pandas as pd, statsmodels.api as sm
form = sys.argv[2]
data = pd.read_csv(sys.argv[1], usecols=["x", "y"] + ["id"] * (form == "subtotals")).dropna()
data = data[data.id != "Subtotal"] if form == "subtotals" else data[:-1] if form == "a total row" else data
y = data.y if data.y.dtype == float else data.y.str.replace("$", "").str.replace(",", "").astype(float)
x = data.x if data.x.dtype == float else (pd.to_datetime(data.x, format="%d %B %Y") - pd.Timestamp(0)).dt.days
print(sm.OLS(y, sm.add_constant(x)).fit().params["x"])
"""
FIT_IN_SQL = """
import sys, regfuncs
con = regfuncs.connect()
con.execute("SET enable_progress_bar = false")
print(con.sql(f"SELECT {sys.argv[2]} FROM read_csv('{sys.argv[1]}')").fetchall()[0][0])
"""
WITH_SUBTOTALS = """
CREATE TABLE t AS SELECT id // 1000 AS part, * FROM '{0}';
COPY (SELECT coalesce(id::VARCHAR, 'Subtotal') AS id, any_value(g) AS g,
             round(sum(x), 3) AS x, round(sum(y), 2) AS y
      FROM t GROUP BY part, ROLLUP (t.id) ORDER BY part, t.id) TO '{0}'
"""
REPORT_BY_HAND = """
import sys, pandas as pd, statsmodels.api as sm
data = pd.read_csv(sys.argv[1])
x, y = data.x, data.y
fit = sm.OLS(y, sm.add_constant(x)).fit()
found, dx, dy = fit.get_influence(), x - x.mean(), y - y.mean()
with pd.ExcelWriter(sys.argv[2], engine="openpyxl") as book:
    fit.summary2().tables[1].to_excel(book, sheet_name="Summary")
    pd.concat([x, y, dx, dy, dx**2, dy**2, dx * dy, x**2, y**2, x * y], axis=1).to_excel(book, sheet_name="Worked")
    columns = y, fit.fittedvalues, fit.resid, fit.resid**2, found.resid_studentized_internal, found.hat_matrix_diag
    pd.DataFrame(dict(enumerate([*columns, found.cooks_distance[0]]))).to_excel(book, sheet_name="Residuals")
    fit.get_prediction([[1, 18]]).summary_frame().to_excel(book, sheet_name="Predict")
print(fit.params["x"])
"""


def write_rows(path: Path, rows: int, y: str = "round(y, 2)", x: str = "round(x, 3)") -> Path:
    select = f"SELECT i AS id, 'g' || i % 7 AS g, {x} AS x, {y} AS y FROM ({line_rows(rows)})"
    regfuncs.connect().execute(f"COPY ({select}) TO '{path}'")
    return path


def arrays(scale: float) -> Iterator[Workload]:
    rng = np.random.default_rng(0)
    for points, target, calls in (int(10e6 * scale), 5, 1), (10_000, 2, 100), (100, 2, 2000):
        x = rng.random(points)
        y = 2 * x + rng.normal(size=points)
        peers = {
            "scipy linregress": lambda x=x, y=y: stats.linregress(x, y).slope,
            "numpy polyfit": lambda x=x, y=y: np.polyfit(x, y, 1)[0],
        }
        yield Workload(
            f"`regfuncs.fit`, {count(points)} points",
            lambda x=x, y=y: regfuncs.fit(y, x).slope,
            peers,
            target,
            calls=calls,
        )


def fit_file(path: Path) -> Runner:
    return process(COMMAND, "fit", path, "-y", "y", "-x", "x", "--json", answer=lambda text: json.loads(text)["slope"])


def commands(scale: float) -> Iterator[Workload]:
    with tempfile.TemporaryDirectory() as folder:
        small, y, x = (
            Path(os.environ.get("REGFUNCS_REFERENCE", "")) / "real/penguins.csv",
            "body_mass_g",
            "flipper_length_mm",
        )
        if not small.exists():
            small, y, x = write_rows(Path(folder, "344_rows.csv"), 344), "y", "x"

        def printed_slope(summary: str) -> float:
            return round(float([line for line in summary.splitlines() if line.split()[:1] == [x]][-1].split()[1]), 2)

        peer = {"pandas + statsmodels": process(STATSMODELS_SUMMARY, small, y, x, answer=printed_slope)}
        yield Workload(
            f"`regfuncs fit` on {small.name}",
            process(COMMAND, "fit", small, "-y", y, "-x", x, answer=printed_slope),
            peer,
            2,
        )

        for rows in int(10e6 * scale), int(1e6 * scale):
            large = write_rows(Path(folder, "large.csv"), rows)
            peer = {
                "the same over `read_csv`": process(
                    FIT_IN_SQL, large, "regr_terms(regr_fit(y, x))[2].estimate", answer=float
                )
            }
            yield Workload(
                f"`regfuncs fit`, {count(rows)}-row CSV", fit_file(large), peer, 1 / 1.3 if rows >= 10e6 else None
            )


def untidy(scale: float) -> Iterator[Workload]:
    rows = int(1e6 * scale)
    with tempfile.TemporaryDirectory() as folder:
        for name, y in {
            "a late NA": f"if(i = {rows // 2}, 'NA', round(y, 2)::VARCHAR)",
            "dollars": "format('${:,.2f}', 100 * y)",
            **dict.fromkeys(["a total row", "subtotals", "month names"], "round(y, 2)"),
        }.items():
            x = (
                "strftime(DATE '1990-01-01' + (100 * x)::INTEGER, '%d %B %Y')"
                if name == "month names"
                else "round(x, 3)"
            )
            path = write_rows(Path(folder, "untidy.csv"), rows, y, x)
            if name == "subtotals":
                regfuncs.connect().execute(WITH_SUBTOTALS.format(path))
            if name == "a total row":
                sums = regfuncs.connect().sql(f"SELECT sum(x), sum(y) FROM '{path}'").fetchall()[0]
                with path.open("a") as file:
                    print("Total", "", *sums, sep=",", file=file)
            peer = {"pandas + statsmodels": process(TIDY_AND_FIT, path, name, answer=float)}
            yield Workload(f"`regfuncs fit`, {count(rows)}-row CSV with {name}", fit_file(path), peer, 2)


def reports(scale: float) -> Iterator[Workload]:
    def slope(printed: str) -> float:
        return round(float(printed.removeprefix("y = ").partition("x")[0]), 3)

    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.xlsx")

        def report(path: Path) -> Runner:
            return process(
                COMMAND, "report", path, "-y", "y", "-x", "x", "--predict", 18, "-o", out, "--force", answer=slope
            )

        for rows in 1000, 5000:
            path = write_rows(Path(folder, "rows.csv"), rows)
            peer = {"pandas + statsmodels + openpyxl": process(REPORT_BY_HAND, path, out, answer=slope)}
            yield Workload(f"`regfuncs report`, {count(rows)} rows", report(path), peer, 2 if rows == 1000 else None)
        many, few = int(10e6 * scale), int(1e6 * scale)
        ours, smaller = (report(write_rows(Path(folder, f"{rows}.parquet"), rows)) for rows in (many, few))
        peer = {f"itself on {count(few)} rows": lambda: smaller()._replace(answer=0)}
        yield Workload(
            f"`regfuncs report`, {count(many)} rows of Parquet", lambda: ours()._replace(answer=0), peer, None
        )


def formulas(scale: float) -> Iterator[Workload]:
    """Through xlwings' dispatch and converters, with the values that the add-in passes."""
    call = com_server.start()
    from xlwings import arg, func

    @func
    @arg("known_y", ndim=2, err_to_str=True)
    @arg("known_x", ndim=2, err_to_str=True)
    def nothing(known_y, known_x):  # an annotation would be a converter
        return 2.0

    sys.modules[__name__].nothing = nothing
    for rows, calls in (100, 1000), (100_000, 1):
        x = tuple((value,) for value in np.random.default_rng(0).random(rows).tolist())
        y = tuple((2 * value,) for (value,) in x)
        peer = {"a UDF that does nothing": partial(call, __name__, "nothing", y, x)}
        yield Workload(
            f"`REGR_SLOPE`, {count(rows)} rows",
            partial(call, "regfuncs.excel", "regr_slope", y, x),
            peer,
            1 / 1.5,
            calls=calls,
        )
