"""What could crash, hang or leak, each in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest
from helpers import BASE, ROOT, python, run

SLOPE = f"SELECT regr_fit(y, x).slope FROM {BASE}"
PRELUDE = f"import duckdb, regfuncs\nSLOPE = {SLOPE!r}\n"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or needs fork and POSIX signals")


def survive(code, **options):
    return python(PRELUDE + textwrap.dedent(code), **options)


def test_the_default_connection_has_the_functions():
    assert survive("print(duckdb.sql(SLOPE).fetchall())") == "[(0.8,)]"


def test_a_database_opened_before_the_import_says_what_to_do():
    code = """
        import duckdb
        early = duckdb.connect()
        import regfuncs
        rows = early.sql("SELECT 1 AS x, 2 AS y")
        for attempt in lambda: regfuncs.register(early), lambda: regfuncs.fit("y", "x", data=rows):
            try:
                attempt()
            except regfuncs.SetupError as error:
                print(error)
    """
    assert python(code).count("import regfuncs first") == 2


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("duckdb.__version__ = '2.1.0'", "", "DuckDB 2.1.0 is installed; run: pip install 'duckdb>=2.0.1,<2.1'"),
        ("", "import regfuncs.duck.registration as r; r._add_macro = None", "they failed to load"),
    ],
)
def test_where_the_functions_cannot_load_other_connections_still_open(before, after, message):
    code = f"""
        import duckdb
        {before}
        import regfuncs
        {after}
        print(duckdb.connect().sql("SELECT 1").fetchall(), regfuncs.fit([2, 3, 5, 4], [1, 2, 3, 4]).slope)
        try:
            regfuncs.connect()
        except regfuncs.SetupError as error:
            print(error)
    """
    works, error = python(code).splitlines()
    assert works == "[(1,)] 0.8"
    assert message in error


def test_register_leaves_a_transaction_and_a_locked_down_read_only_file_alone(tmp_path):
    code = """
        with regfuncs.connect("data.db") as con:
            con.execute(f"CREATE VIEW v AS {SLOPE}; BEGIN; CREATE TABLE t AS SELECT 1")
            regfuncs.register(con).execute("COMMIT")
        before = open("data.db", "rb").read()
        with regfuncs.connect("data.db", read_only=True, config={"enable_external_access": False}) as con:
            print(con.cursor().sql("FROM v, t").fetchall(), before == open("data.db", "rb").read())
    """
    assert survive(code, cwd=tmp_path) == "[(0.8, 1)] True"


def test_reload_and_second_import():
    code = """
        import gc, importlib, sys
        con = regfuncs.connect()
        query = SLOPE.replace("regr_fit(y, x).slope", "regr_equation(regr_fit(y, x))")
        con.execute("PREPARE q AS " + query)
        ours = [name for name in sys.modules if name.startswith("regfuncs")]
        ours = [name for name in ours if "kernels" not in name and "machine" not in name]
        for name in sorted(ours, key=lambda name: ("core" not in name, name == "regfuncs")):
            importlib.reload(sys.modules[name])
        for name in ours:
            del sys.modules[name]
        del regfuncs
        gc.collect()
        import regfuncs
        print(con.execute("EXECUTE q").fetchall() == regfuncs.connect().sql(query).fetchall() == [("y = 0.8x + 1.5",)])
    """
    assert survive(code) == "True"


def test_sixteen_threads_with_cursors():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        con = regfuncs.connect(config={"threads": 4})
        def work(k):
            rows = f"(SELECT i % 9 AS g, i AS x, {k} * i AS y FROM range(20_000) r(i))"
            query = (
                f"SELECT DISTINCT regr_equation(regr_fit(y, x)), regr_predict(regr_fit(y, x), 1) FROM {rows}"
                f" GROUP BY g"
            )
            return con.cursor().sql(query).fetchall() == [(f"y = {k}x + 0", k)]
        print(all(ThreadPoolExecutor(16).map(work, range(1, 400))))
    """
    assert survive(code) == "True"


@on_linux
def test_ctrl_c_while_binding_or_running_leaves_the_connection_usable():
    code = """
        import random, signal, sys
        sys.unraisablehook = lambda _: None
        armed = False
        def interrupt(*_):
            if armed:
                raise KeyboardInterrupt
        signal.signal(signal.SIGALRM, interrupt)
        con, stopped = regfuncs.connect(), 0
        calls = ", ".join(f"regr_equation(regr_fit(i, i, min_n := {n}))" for n in range(30))
        binding = f"SELECT {calls} FROM range(99) r(i)"
        # Finite, since DuckDB sometimes finishes the task in hand before it stops, for its own aggregates too.
        running = "SELECT regr_fit(i, i) FROM range(500_000_000) r(i)"
        expected = con.execute(binding).fetchall()
        random.seed(0)
        for query in [binding] * 300 + [running] * 5:
            try:
                armed = True
                signal.setitimer(signal.ITIMER_REAL, random.uniform(0.0001, 0.02) + 0.1 * (query is running))
                result = con.execute(query).fetchall()
                armed = False
                assert result == expected
            except (KeyboardInterrupt, duckdb.InterruptException, RuntimeError):
                armed, stopped = False, stopped + 1
            assert con.execute(SLOPE).fetchall() == [(0.8,)]
        print(stopped > 5)
    """
    assert survive(code) == "True"


@pytest.mark.parametrize("method", [pytest.param("fork", marks=on_linux), "spawn"])
def test_child_processes(tmp_path, method):
    script = f"""
        import multiprocessing
        def work(_):
            with regfuncs.connect() as con:
                return con.sql(SLOPE).fetchall()[0][0]
        if __name__ == "__main__":
            work(0)
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                print(pool.map(work, range(3)))
    """
    (tmp_path / "children.py").write_text(PRELUDE + textwrap.dedent(script))
    done = subprocess.run([sys.executable, "children.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.stdout.strip() == "[0.8, 0.8, 0.8]"


def test_five_million_groups_spill_under_a_200_mb_limit(tmp_path):
    code = """
        con = regfuncs.connect(config={"memory_limit": "200MB", "threads": 2, "temp_directory": "spill"})
        con.execute("SET enable_progress_bar = false")
        fits = (
            "SELECT g, regr_fit(g * i, i) AS fit FROM (SELECT i, i % 5_000_000 AS g FROM range(15_000_000) r(i))"
            " GROUP BY g"
        )
        print(con.sql(f"SELECT count_if(fit.slope = g AND fit.n = 3) FROM ({fits})").fetchall())
    """
    assert survive(code, cwd=tmp_path) == "[(5000000,)]"


GROWTH = """
    def megabytes():
        return int(open("/proc/self/statm").read().split()[1]) * 4096 / 1e6
    def growth(step, count):
        for i in range(count // 5):
            step(i)
        before = megabytes()
        for i in range(count // 5, count):
            step(i)
        return megabytes() - before
"""
# The full counts take minutes, so they run on request.
QUERIES, CONNECTIONS = (100_000, 1000) if os.environ.get("REGFUNCS_SOAK") else (4000, 150)


@on_linux
def test_many_queries_do_not_grow_memory():
    code = f"""
    con = regfuncs.connect()
    def step(i):
        fit = f"regr_fit(i, struct_pack(a{{i}} := i), min_n := {{i}})"
        con.execute(f"SELECT regr_predict({{fit}}, 1) FROM range(9) r(i)").fetchall()
    print(growth(step, {QUERIES}))
    """
    assert float(survive(GROWTH + code)) < 2


@on_linux
def test_many_connections_neither_grow_memory_nor_hold_the_file(tmp_path):
    code = f"""
    import subprocess, sys
    def step(_):
        with regfuncs.connect("data.db") as con:
            con.execute(SLOPE).fetchall()
    print(growth(step, {CONNECTIONS}))
    subprocess.run([sys.executable, "-c", "import duckdb; duckdb.connect('data.db')"], check=True)
    """
    assert float(survive(GROWTH + code, cwd=tmp_path)) < 15


@on_linux
def test_memory_does_not_grow_with_the_rows():
    def peak(rows):
        code = f"""
            regfuncs.fit("y", "x", data=duckdb.sql("SELECT i::DOUBLE AS x, i % 7 AS y FROM range({rows}) r(i)"))
            print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
        """
        return int(survive(code)) / 1000

    peak(10)  # compiles, if it must
    assert peak(50_000_000) < peak(500_000) + 20


def test_generated_arguments_give_a_result_or_a_clear_error():
    done = run(ROOT / "tests" / "fuzz_sql.py", 0, 400)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100
