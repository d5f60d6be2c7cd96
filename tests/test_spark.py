"""Spark gives the local fit, which other tests hold to exact answers. Two executor processes run, on loopback."""

import datetime as dt
import os
import shutil
import socket
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, one, python
from scoring import ABSORBING, FORMULAS, ODD_NAME, agree, collinear_floats, new_rows, rows
from test_docs import blocks
from test_states import same_fit

import regfuncs
from regfuncs import Fit, InputError
from regfuncs.sources import spark as source

pyspark = pytest.importorskip("pyspark", reason="pyspark is not installed; it is in the extra spark")
pytestmark = [
    pytest.mark.skipif(not shutil.which("java"), reason="Spark needs Java"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]
LOOPBACK = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost", "PYSPARK_PYTHON": sys.executable}
LINE = regfuncs.fit("y ~ a", rows())
PORT = "spark.connect.grpc.binding.port"
SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
    "spark.connect.grpc.binding.address": "127.0.0.1",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.cores.max": "2",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "3",
    "spark.sql.session.timeZone": "Pacific/Auckland",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "16",
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    from pyspark.sql import SparkSession

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("spark"))
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        for name, value in (LOOPBACK | {"SPARK_HOME": os.path.dirname(pyspark.__file__)}).items():
            patch.setenv(name, value)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            settings = SETTINGS | {PORT: probe.getsockname()[1]}
        started = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield started
    started.stop()


@pytest.fixture(scope="module")
def table():
    table = rows(300)
    table["a"][5] = table["g"][6] = table["year"][7] = table["h"][8] = None
    table["price"] = [Decimal(value).quantize(Decimal("0.01")) for value in table["twice"]]
    table["size"] = [Decimal(value % 3) / 10 for value in table["b"]]
    table["zoned"] = [moment.replace(tzinfo=dt.UTC) for moment in table["moment"]]
    table["k"][9:12] = [float("nan"), None, float("nan")]
    return pa.table(table).sort_by("g")


@pytest.fixture(scope="module")
def frame(session, table, tmp_path_factory):
    """Its files have other levels, and one has no rows."""
    folder = tmp_path_factory.mktemp("rows")
    for start, stop in (0, 0), (0, 1), (1, 130), (130, 300):
        pq.write_table(table[start:stop], folder / f"{start}-{stop}.parquet")
    return session.read.parquet(str(folder))


@pytest.mark.parametrize(
    "call",
    [
        {"y": "y", "x": "nanos", "degree": 3},
        {"y": "Y", "x": ["price", ODD_NAME, "flag", "zoned"], "weights": "b", "intercept": False},
        {"y": "log(y) ~ a * g + C(k) + month(day)", "weights": "b"},
        {"y": "y ~ poly(nanos, 2)", "se": "hc1", "weights": "b"},
        {"y": "y ~ a * g + C(batch) + C(size) + weekday(zoned)", "se": "hc3"},
        {"y": "y ~ price + a", "cluster": "k"},
        {"y": "y ~ a + g", "cluster": ["year", "h"], "weights": "b"},
        {"y": "y ~ a", "cluster": "g", "min_n": 1000},
    ],
    ids=lambda call: " ".join(map(str, call.values())),
)
def test_spark_gives_the_local_fit(frame, table, call):
    found, expected = regfuncs.fit(**call, data=frame), regfuncs.fit(**call, data=table)
    same_fit(found, expected, 1e-11 if expected.se != "classical" else 1e-13)
    assert (found.se, found.n_clusters) == (expected.se, expected.n_clusters)


def test_a_state_from_spark_adds_to_a_local_one_and_may_have_no_rows(frame, table):
    total = sum(regfuncs.state("y ~ a + g", data=own) for own in (frame, table[:50], frame.limit(0)))
    same_fit(total.finish(), regfuncs.fit("y ~ a + g", data=pa.concat_tables([table, table[:50]])))
    assert regfuncs.fit_by("h", "y ~ a", data=frame.limit(0)) == {}


@pytest.mark.parametrize(
    ("by", "formula", "options"),
    [(["k", "h"], "y ~ a + g", {}), ("batch", "y ~ a | g", {"se": "newey_west", "order_by": "moment"})],
)
def test_groups_have_the_local_keys_and_fits(frame, table, con, by, formula, options):
    expected = regfuncs.fit_by(by, formula, data=table, **options)
    found = regfuncs.fit_by(by, formula, data=frame, **options)
    assert list(found) == list(expected)
    listed = regfuncs.spark.fit_groups(by, formula, data=frame, **options).toArrow()
    assert (len(listed), listed.column_names[-1]) == (len(expected), "fit")
    for *key, struct in [row.values() for row in listed.to_pylist()]:
        key = tuple(key) if len(key) > 1 else key[0]
        same_fit(found[key], expected[key], 1e-11)
        same_fit(Fit.from_struct(struct), expected[key], 1e-11)
    con.register("listed", listed)
    assert one(con, "SELECT count(regr_equation(fit)) FROM listed") == sum(
        bool(fit.equation()) for fit in found.values()
    )


def test_a_task_that_fails_halfway_and_is_retried_counts_once(frame, table, tmp_path):
    def flaky(batches):
        from pyspark import TaskContext

        for at, batch in enumerate(batches):
            if at == 3 and not TaskContext.get().attemptNumber():
                (tmp_path / f"{TaskContext.get().stageId()} {os.getppid()}").touch()
                raise OSError("the disk has gone")
            yield batch

    frame = frame.select("y", "a", "g", "year").repartition(4)
    found = regfuncs.fit("y ~ a + g", data=frame.mapInArrow(flaky, frame.schema), cluster="year")
    same_fit(found, regfuncs.fit("y ~ a + g", data=table, cluster="year"), 1e-11)
    stages, executors = zip(*[path.name.split() for path in tmp_path.iterdir()], strict=True)
    assert (len(set(stages)), len(set(executors))) == (2, 2)


def test_rows_that_change_between_the_passes_are_refused(frame):
    def shaken(batches):
        import random

        for batch in batches:
            yield batch.set_column(0, "y", pa.array([random.random() for _ in range(len(batch))]))

    with pytest.raises(InputError, match=r"the rows changed.*checkpoint"):
        regfuncs.fit("y ~ a", data=frame.select("y", "a").mapInArrow(shaken, "y DOUBLE, a DOUBLE"), se="hc1")


def test_spark_sql_and_predict_score_as_the_fit_does(session):
    def zoned(table):
        return table | {"zoned": [moment.replace(tzinfo=dt.UTC) for moment in table["moment"]]}

    formulas, new = [*FORMULAS, *ABSORBING, "y ~ zoned + month(zoned)"], zoned(new_rows())
    fits = [regfuncs.fit(formula, data=zoned(rows())) for formula in formulas]
    pq.write_table(
        pa.table(new), path := session.conf.get("spark.sql.warehouse.dir").removeprefix("file:") + ".parquet"
    )
    frame = session.read.parquet(path)
    frame.createOrReplaceTempView("new")
    columns = ", ".join(f"{fit.to_sql('spark')} AS v{at}" for at, fit in enumerate(fits))
    for fit, column in zip(fits, session.sql(f"SELECT {columns} FROM new").toArrow().columns, strict=True):
        agree(column.to_pylist(), fit.predict(new))
    scored = regfuncs.spark.predict(fits[-1], regfuncs.spark.predict(fits[5], frame), "other").toArrow()
    assert scored.column_names == [*new, "fitted", "other"]
    assert (scored["fitted"].to_pylist(), scored["other"].to_pylist()) == (fits[5].predict(new), fits[-1].predict(new))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: regfuncs.fit("y ~ a | g", frame), r"absorbed effects are not summed.*write \+ C\(g\)"),
        (lambda frame: regfuncs.fit("y ~ a", frame, se="newey_west", order_by="moment"), "Newey-West errors are not"),
        (lambda frame: regfuncs.fit_by("h", "y ~ a", frame, se="newey_west"), "rows have no order"),
        (lambda frame: regfuncs.fit("y ~ C(k / 3)", frame, se="hc1"), r"cannot take C\(k / 3\)"),
        (lambda frame: regfuncs.fit("g ~ a", frame), "column 'g' of the Spark DataFrame is string"),
        (
            lambda frame: regfuncs.fit("y ~ a", frame.selectExpr("y", "a", "array(b) c"), cluster="c"),
            "cluster is array",
        ),
        (lambda frame: regfuncs.fit("y ~ a", frame.sparkSession.readStream.format("rate").load()), "is a stream"),
        (lambda frame: regfuncs.fit("y ~ nope", frame), "no column 'nope'"),
        (lambda frame: regfuncs.fit("y ~ a", frame, weights="k"), "^weights has a negative value"),
        (lambda frame: regfuncs.write_report("unwritten.xlsx", "y", "a", data=frame), "not on a Spark cluster"),
        (lambda frame: regfuncs.spark.fit_groups("h", "y ~ a", data=rows()), "give a Spark DataFrame"),
        (lambda frame: regfuncs.spark.predict(regfuncs.fit("y ~ a", rows()), frame, "Y"), "two columns named 'Y'"),
        (lambda frame: regfuncs.spark.predict(LINE, frame.selectExpr("g a")), "a was numbers in the fit, but is text"),
        (lambda frame: regfuncs.spark.predict(LINE, frame.selectExpr("day a")), "but is dates"),
        (lambda frame: regfuncs.spark.predict(LINE, frame.selectExpr("array(a) a")), "is array<double>"),
        (lambda frame: LINE.predict(frame), "use regfuncs.spark.predict"),
        (lambda frame: LINE.residuals(frame), "use regfuncs.spark.predict"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(frame, call, message):
    with pytest.raises(InputError, match=message):
        call(frame)


def test_labels_compare_by_their_bytes_in_any_collation(session):
    plain = session.range(24).selectExpr("element_at(array('a', 'A', 'b'), int(1 + id % 3)) g", "id x", "id * id % 7 y")
    frame, table = plain.selectExpr("g COLLATE UTF8_LCASE g", "x", "y"), plain.toArrow()
    found = regfuncs.fit("y ~ x", data=frame, cluster="g")
    same_fit(found, regfuncs.fit("y ~ x", data=table, cluster="g"), 1e-11)
    assert found.n_clusters == 3
    fit = regfuncs.fit("y ~ g", data=table)
    agree([value for (value,) in frame.selectExpr(fit.to_sql("spark")).collect()], fit.predict(table).tolist())


def test_spark_sql_allows_floats_their_rounding(session):
    table = collinear_floats()
    sql = regfuncs.fit("y ~ a + b", data=table[:-1]).to_sql("spark")
    found = session.createDataFrame(table).selectExpr(sql).collect()
    assert [value is None for (value,) in found] == [False] * 39 + [True]


def test_a_row_is_a_struct(frame, table):
    row = regfuncs.spark.fit_groups("lone", "y ~ a", data=frame).first()
    same_fit(Fit.from_struct(row.fit), regfuncs.fit("y ~ a", data=table), 1e-11)
    state = regfuncs.state("y ~ a", data=table)
    assert regfuncs.State.from_struct(pyspark.Row(**state.to_struct())) == state


def test_parts_lose_no_row_and_split_no_group(monkeypatch):
    monkeypatch.setattr(source, "PART_ROWS", 10)
    labels = np.repeat(np.arange(12), [3, 1, 40, 4, 4, 4, 4, 9, 1, 1, 25, 2])
    batches = pa.table({"g1": labels}).to_batches(4)
    whole, free = ([part["g1"].to_pylist() for part in source.parts(batches, by)] for by in (["g1"], []))
    assert np.concatenate(whole).tolist() == np.concatenate(free).tolist() == labels.tolist()
    assert (len(whole) > 3, sum(len(set(part)) for part in whole), max(map(len, free))) == (True, 12, 12)


def test_the_manuals_example_runs_through_spark_connect(session, tmp_path):
    (example,) = blocks(ROOT / "docs" / "spark.md", "python")
    start = f"spark = SparkSession.builder.remote('sc://127.0.0.1:{session.conf.get(PORT)}').getOrCreate()"
    code = f"from pyspark.sql import SparkSession\n{start}\n{example}\nprint(type(sales).__module__)"
    printed = python(code, cwd=tmp_path, env=LOOPBACK).splitlines()
    assert printed[-1] == "pyspark.sql.connect.dataframe"
    assert printed[:-1] == [line.split("# ")[1] for line in example.splitlines() if line.startswith("print")]
