"""The Python function and the command line."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats

import regfuncs
from benchmarks.harness import Workload, count, line_rows, process

COMMAND = "import regfuncs.cli; regfuncs.cli.main()"
STATSMODELS_SUMMARY = """
import sys, pandas as pd, statsmodels.api as sm
file, y, x = sys.argv[1:]
data = pd.read_csv(file)
print(sm.OLS(data[y], sm.add_constant(data[x]), missing="drop").fit().summary())
"""
FIT_IN_SQL = """
import sys, regfuncs
print(regfuncs.connect().sql(f"SELECT {sys.argv[2]} FROM read_csv('{sys.argv[1]}')").fetchall()[0][0])
"""


def write_rows(path: Path, rows: int) -> Path:
    select = f"SELECT i AS id, 'g' || i % 7 AS g, round(x, 3) AS x, round(y, 2) AS y FROM ({line_rows(rows)})"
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
            ours = process(
                COMMAND, "fit", large, "-y", "y", "-x", "x", "--json", answer=lambda text: json.loads(text)["slope"]
            )
            peer = {
                "the same over `read_csv`": process(
                    FIT_IN_SQL, large, "regr_terms(regr_fit(y, x))[2].estimate", answer=float
                )
            }
            yield Workload(f"`regfuncs fit`, {count(rows)}-row CSV", ours, peer, 1 / 1.3 if rows >= 10e6 else None)
