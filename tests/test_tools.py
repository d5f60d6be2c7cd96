"""dbt, marimo, JupySQL, SQLAlchemy and Ibis, each in a process of its own and as docs/pipelines.md has it."""

import importlib.util
import shutil

import duckdb
import pytest
from helpers import BASE, EXAMPLES, ROOT, close, python, run
from oracle import exact_fit
from test_docs import blocks

PAGE = ROOT / "docs" / "pipelines.md"
SLOPE = f"SELECT regr_fit(y, x).slope FROM {BASE}"


def needs(*modules):
    missing = [name for name in modules if not importlib.util.find_spec(name)]
    return pytest.mark.skipif(bool(missing), reason=f"{missing} are not installed; they are in the extra test-tools")


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    for name in "DO_NOT_TRACK", "MARIMO_SERVER_SKIP_UPDATE_CHECK", "PLOOMBER_VERSION_CHECK_DISABLED":
        monkeypatch.setenv(name, "1")
    for name in "DBT_SEND_ANONYMOUS_USAGE_STATS", "PLOOMBER_STATS_ENABLED":
        monkeypatch.setenv(name, "false")
    for name in "IPYTHONDIR", "PLOOMBER_HOME_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME":
        monkeypatch.setenv(name, str(tmp_path))


def dbt_build(project):
    result = run("-c", "from dbt.cli.main import cli; cli()", "build", cwd=project)
    assert result.returncode == 0, result.stdout + result.stderr
    with duckdb.connect(project / "shop.duckdb") as con:
        return con.sql("SELECT fit.coefficients FROM demand").fetchall()[0][0]


@needs("dbt")
def test_a_dbt_project_needs_only_the_plugin_and_refreshes_from_the_last_day_on(tmp_path):
    project = shutil.copytree(EXAMPLES / "dbt", tmp_path / "shop")
    units, price, west = [61, 55, 70, 46, 66, 57], [4.5, 5.25, 4.75, 6, 5.5, 6.25], [0, 0, 1, 0, 1, 1]
    assert dbt_build(project) == close(exact_fit(units, [price, west]).estimates[1:])

    seed = project / "seeds" / "sales.csv"
    kept = [line for line in seed.read_text().splitlines() if not line.startswith("2025-03-01")]
    late, new = "2025-03-02,north,5.0,40", "2025-03-03,west,7.0,50"
    seed.write_text("\n".join([*kept, late, new, ""]))
    columns = [[*price, 5, 7], [0] * 6 + [1, 0], [*west, 0, 1]]
    assert dbt_build(project) == close(exact_fit([*units, 40, 50], columns).estimates[1:])


NOTEBOOK = f'''
import marimo

app = marimo.App()


@app.cell
def _():
    import marimo as mo
    import regfuncs
    return (mo,)


@app.cell
def _(mo):
    found = mo.sql(f"""{SLOPE}""")
    print("slope", found.item(0, 0) + 1)
    return


if __name__ == "__main__":
    app.run()
'''


@needs("marimo")
@pytest.mark.parametrize("command", [[], ["-m", "marimo", "export", "html"]], ids=["as a script", "in its kernel"])
def test_marimos_sql_cells_have_the_functions(tmp_path, command):
    (tmp_path / "notebook.py").write_text(NOTEBOOK)
    result = run(*command, "notebook.py", cwd=tmp_path)
    assert (result.returncode, "slope 1.8" in result.stdout) == (0, True), result.stderr


def test_under_marimo_a_default_connection_that_holds_anything_is_kept():
    code = f"""
        import sys, warnings, duckdb
        uses = [
            "duckdb.sql('CREATE TABLE t (a INT)')", "duckdb.sql('CREATE TEMP VIEW v AS SELECT 1')",
            "duckdb.sql('CREATE MACRO m() AS 1')", "duckdb.sql('CREATE TYPE k AS INT')",
            "duckdb.sql('SET threads = 7')",
            "duckdb.sql('SET VARIABLE v = 1')", "duckdb.sql('BEGIN')", "duckdb.sql('''ATTACH ':memory:' AS other''')",
            "duckdb.sql('CREATE SCHEMA s')", "duckdb.sql('CREATE SEQUENCE s')", "duckdb.sql('PREPARE p AS SELECT 1')",
            "duckdb.create_function('f', lambda a: a, ['int'], 'int') and None",
            "duckdb.default_connection()", "duckdb.sql('SELECT 1')", "duckdb.cursor()",
            "duckdb.sql('SELECT 1').fetchall()",
        ]
        early = [duckdb.connect() for _ in uses]
        from regfuncs.duck.notebooks import serve_marimo
        sys.modules["marimo"] = None
        for use in uses:
            duckdb.set_default_connection(early.pop())
            kept = eval(use)
            with warnings.catch_warnings(record=True, action="always") as caught:
                serve_marimo()
            print([str(own.message).count("con = regfuncs.connect()") for own in caught])
        print(duckdb.sql({SLOPE!r}).fetchall())
    """
    assert python(code).splitlines() == ["[1]"] * 15 + ["[]", "[(0.8,)]"]


@needs("sql", "IPython")
def test_jupysql():
    code = f"""
        from IPython.core.interactiveshell import InteractiveShell
        print(InteractiveShell.instance().run_cell({blocks(PAGE, "ipython")[0]!r}).result.dict())
    """
    assert "y = 1x + 0.6" in python(code, cwd=ROOT)


@pytest.mark.parametrize(
    ("module", "printed"),
    [
        pytest.param("sqlalchemy", "y = 1x + 0.6", marks=needs("duckdb_engine")),
        pytest.param("ibis", "[{'slope': 1.0, 'intercept': 0.6}]", marks=needs("ibis")),
    ],
)
def test_query_builders(module, printed):
    (code,) = [block for block in blocks(PAGE, "python") if f"import {module}" in block]
    assert python(code, cwd=ROOT) == printed
