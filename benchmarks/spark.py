"""Fits of a Spark DataFrame from Parquet, beside MLlib. Without pyspark and Java there is nothing to time."""

import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator

import regfuncs
from benchmarks.harness import Workload, count

LOOPBACK = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "3g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def spark(scale: float) -> Iterator[Workload]:
    if not importlib.util.find_spec("pyspark") or not shutil.which("java"):
        return
    from pyspark.ml.feature import RFormula, VectorAssembler
    from pyspark.ml.regression import LinearRegression
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as sql

    rows = int(10e6 * scale)
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as folder, SparkSession.builder.config(map=LOOPBACK).getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        regfuncs.connect().execute(
            f"""COPY (SELECT hash(i) / 1e19 AS a, hash(i + 0.25) / 1e19 AS b, hash(i + 0.75) / 1e19 AS c,
                a + b + hash(i::DOUBLE + 0.1) / 1e19 AS y, 'state ' || hash(-i) % 50 AS f,
                'k' || hash(i + 0.5) % 8 AS g, i % 1000 AS firm, i // 10 AS unit
                FROM range({rows}) r(i)) TO '{folder}/rows.parquet'"""
        )
        frame = session.read.parquet(f"{folder}/rows.parquet")

        def ours(formula: str, **options: str):
            return lambda: regfuncs.fit(formula, frame, **options).estimates["a"]

        def mllib(features) -> float:
            model = LinearRegression(labelCol="y", solver="normal").fit(features)
            assert model.summary.coefficientStandardErrors
            return model.coefficients[0]

        def numbers() -> float:
            return mllib(VectorAssembler(inputCols=["a", "b", "c"], outputCol="features").transform(frame))

        def categories() -> float:
            return mllib(RFormula(formula="y ~ a + b + c + f + g").fit(frame).transform(frame))

        def built_in() -> float:
            return frame.selectExpr("regr_slope(y, a)", "regr_intercept(y, a)", "regr_r2(y, a)").first()[0]

        def groups() -> float:
            return regfuncs.spark.fit_groups("unit", "y ~ a", data=frame).selectExpr("avg(fit.slope)").first()[0]

        def built_in_groups() -> float:
            return frame.groupBy("unit").agg(sql.regr_slope("y", "a").alias("s")).selectExpr("avg(s)").first()[0]

        name = f"Spark, {count(rows)} rows"
        yield Workload(f"{name}, 3 numbers", ours("y ~ a + b + c"), {"MLlib": numbers}, 3)
        yield Workload(f"{name}, and 2 categories", ours("y ~ a + b + c + f + g"), {"RFormula, MLlib": categories}, 5)
        yield Workload(f"{name}, a line", ours("y ~ a"), {"Spark's regr_slope": built_in}, None)
        classical = {"itself, classical": ours("y ~ a + b + c")}
        yield Workload(f"{name}, 3 numbers, HC1", ours("y ~ a + b + c", se="hc1"), classical, None)
        yield Workload(f"{name}, 3 numbers, 1,000 clusters", ours("y ~ a + b + c", cluster="firm"), classical, None)
        yield Workload(f"{name}, {count(rows // 10)} groups", groups, {"Spark's regr_slope": built_in_groups}, None)
