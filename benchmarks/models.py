"""Fits with categories, beside R's fixest. Without Rscript and fixest on the path there is nothing to compare."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import regfuncs
from benchmarks.harness import Workload, count
from benchmarks.sql import query

# R holds the rows in memory, as DuckDB does, and fits them once for each line that it is sent. It absorbs the two
# categories, which is its fastest way.
FIXEST = """
library(fixest); setFixest_nthreads(parallel::detectCores())
rows <- read.csv(commandArgs(TRUE)[1], colClasses = c(rep("numeric", 4), "factor", "factor"))
requests <- file("stdin", "r")
while (length(readLines(requests, 1))) {
    cat(sprintf("%.17g\\n", coef(feols(y ~ a + b + c | f + g, rows, vcov = "iid"))[["a"]])); flush(stdout())
}
"""


def categories(scale: float) -> Iterator[Workload]:
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(fixest)"], capture_output=True).returncode
    ):
        return
    rows, con = int(10e6 * scale), regfuncs.connect()
    con.execute(
        f"""CREATE TABLE t AS SELECT hash(i) / 1e19 AS a, hash(i + 0.25) / 1e19 AS b, hash(i + 0.75) / 1e19 AS c,
            a + b + hash(i::DOUBLE + 0.1) / 1e19 AS y, 'state ' || hash(-i) % 50 AS f, 'k' || hash(i + 0.5) % 8 AS g
            FROM range({rows}) r(i)"""
    )
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "rows.csv"), Path(folder, "fit.R")
        con.execute(f"COPY t TO '{data}'")
        script.write_text(FIXEST)
        with subprocess.Popen(["Rscript", script, data], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as r:

            def fixest() -> float:
                print(file=r.stdin, flush=True)
                return float(r.stdout.readline())

            name, frame = f"{count(rows)} rows, 3 numbers and categories of 50 and 8", con.table("t").df()
            in_sql = query(con, "SELECT regr_fit(y, struct_pack(a, b, c, f, g)).coefficients[1] FROM t")
            yield Workload(name, lambda: in_sql()[0], {"fixest": fixest}, 8)
            yield Workload(
                "The same, as a formula on a pandas frame",
                lambda: regfuncs.fit("y ~ a + b + c + f + g", frame).coefficients[0],
                {"fixest": fixest},
                2,
            )
