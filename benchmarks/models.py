"""Categories, standard errors and absorbed effects, beside R's fixest. Without Rscript and fixest on the path there is
nothing to compare."""

import contextlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb

import regfuncs
from benchmarks.harness import Runner, Workload, count
from benchmarks.sql import query

# R holds the rows in memory, as DuckDB does, and prints the value of each expression that it is sent.
FIXEST = """
library(fixest); setFixest_nthreads(parallel::detectCores()); setFixest_notes(FALSE)
given <- commandArgs(TRUE)
rows <- read.csv(given[1], colClasses = given[-1])
requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) { cat(sprintf("%.17g\\n", eval(parse(text = line)))); flush(stdout()) }
"""
NUMBERS = "hash(i) / 1e19 AS a, hash(i + 0.25) / 1e19 AS b, hash(i + 0.75) / 1e19 AS c"
_R_TYPES = {"DOUBLE": "numeric", "INTEGER": "integer", "VARCHAR": "factor"}


def _has_fixest() -> bool:
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(["Rscript", "-e", "library(fixest)"], capture_output=True).returncode
    )


@contextlib.contextmanager
def _in_r(con: duckdb.DuckDBPyConnection) -> Iterator[Callable[[str], dict[str, Runner]]]:
    """For the table t."""
    with tempfile.TemporaryDirectory() as folder:
        data, script = Path(folder, "rows.csv"), Path(folder, "fit.R")
        con.execute(f"COPY t TO '{data}'")
        script.write_text(FIXEST)
        command = ["Rscript", script, data, *[_R_TYPES[str(kind)] for kind in con.table("t").types]]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as r:

            def value(expression: str) -> float:
                print(expression, file=r.stdin, flush=True)
                return float(r.stdout.readline())

            yield lambda expression: {"fixest": lambda: value(expression)}


def categories(scale: float) -> Iterator[Workload]:
    """fixest absorbs the two categories, which is its fastest way."""
    if not _has_fixest():
        return
    rows, con = int(10e6 * scale), regfuncs.connect()
    con.execute(
        f"""CREATE TABLE t AS SELECT {NUMBERS}, a + b + hash(i::DOUBLE + 0.1) / 1e19 AS y,
            'state ' || hash(-i) % 50 AS f, 'k' || hash(i + 0.5) % 8 AS g FROM range({rows}) r(i)"""
    )
    with _in_r(con) as peer:
        fixest = peer('coef(feols(y ~ a + b + c | f + g, rows, vcov = "iid"))[["a"]]')
        name, frame = f"{count(rows)} rows, 3 numbers and categories of 50 and 8", con.table("t").df()
        in_sql = query(con, "SELECT regr_fit(y, struct_pack(a, b, c, f, g)).coefficients[1] FROM t")
        yield Workload(name, lambda: in_sql()[0], fixest, 8)
        yield Workload(
            "The same, as a formula on a pandas frame",
            lambda: regfuncs.fit("y ~ a + b + c + f + g", frame).coefficients[0],
            fixest,
            2,
        )


def panel_rows(rows: int, units: int) -> str:
    """The units come in no order, which is the slowest case."""
    return f"""SELECT {NUMBERS}, (hash(-i) % {units})::INTEGER AS unit, (hash(i + 0.5) % 20)::INTEGER AS year,
        (hash(i + 0.125) % 1000)::INTEGER AS k,
        a + b + hash(unit) / 1e19 + year / 10 + c * hash(i::DOUBLE + 0.1) / 1e19 AS y FROM range({rows}) r(i)"""


def errors(scale: float) -> Iterator[Workload]:
    if not _has_fixest():
        return
    rows, con = int(10e6 * scale), regfuncs.connect()
    con.execute(f"CREATE TABLE t AS {panel_rows(rows, rows // 20)}")
    frame = con.table("t").df()
    works = [
        (f"{count(rows)} rows, 3 predictors, HC1", "", None, 12),
        ("1,000 clusters", "", "k", 8),
        (f"{count(rows // 20)} units absorbed and clustered", "| unit", "unit", 3),
        ("With 20 years absorbed too", "| unit + year", "unit", 3),
    ]
    with _in_r(con) as peer:
        for name, absorbed, cluster, target in works:
            formula, vcov = f"y ~ a + b + c {absorbed}", f"~{cluster}" if cluster else '"hetero"'
            fixest = peer(f'se(feols({formula}, rows, vcov = {vcov}, fixef.rm = "none"))[["a"]]')
            model = f"regr_model(t, '{formula}', se := 'hc1', cluster := {cluster or 'NULL'})"
            in_sql = query(con, f"SELECT regr_terms(fit)[-3].std_error FROM {model}")

            def on_frame(formula: str = formula, cluster: str | None = cluster) -> float | None:
                return regfuncs.fit(formula, frame, se="hc1", cluster=cluster).std_errors["a"]

            yield Workload(name, lambda run=in_sql: run()[0], fixest, target)
            yield Workload("The same, on a pandas frame", on_frame, fixest, 2)
