"""The command line, run as a user runs it."""

import json
import sys

import pytest
from helpers import EXAMPLES, cli, on_terminal, python, run

MURDERS = EXAMPLES / "murder_rate.csv"


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "shop.csv"
    rows = [
        f"2026-01-0{x},{g},{x},{x * x},{y * g}"
        for g in (10, 2)
        for x, y in zip((1, 2, 3, 4), (2, 3, 5, 4), strict=True)
    ]
    path.write_text("\n".join(["day,g,x,z,y", *rows, "2026-01-09,2,9,81,"]))
    return path


def test_two_numeric_columns_need_no_names_and_extrapolation_is_marked():
    lines = cli("fit", MURDERS, "--predict", 18, "--predict", 13).stdout.splitlines()
    assert lines[0] == "y = -0.144848x + 6.40121"
    assert any("Took years_after_2000 as x and murders_per_100k as y" in line for line in lines)
    assert "3.79394" in lines[-2]
    assert [line.endswith("extrapolation") for line in lines[-2:]] == [True, False]


def test_json_by_group_with_named_predictions(shop):
    fits = json.loads(
        cli("fit", shop, "-y", "y", "-x", "x", "-x", "z", "--by", "g", "--predict", "z=25,x=2", "--json").stdout
    )
    assert [(fit["group"], fit["coefficients"], fit["n_skipped"]) for fit in fits] == [
        (2, [6.6, -1], 1),
        (10, [33, -5], 0),
    ]
    (prediction,) = fits[0]["predictions"]
    assert (prediction["fitted"], prediction["extrapolation"]) == (-13.8, True)  # the skipped row's 81 does not count


def test_many_groups_of_two_columns_get_a_line_each(tmp_path):
    rows = [
        f"{a};{b};{x};{y * b}" for a in "pq" for b in (10, 1, 2) for x, y in [(1, 2), (2, 3), (3, 5), (4, 4), (5, -99)]
    ]
    text = "\n".join(["a;b;x;y", *rows, "end;end;end;end", "z;9;9;9"])
    options = ["--by", "a", "--by", "b", "--rows", ":31", *[f"--missing=-{99 * b}" for b in (1, 2, 10)]]
    lines = cli("fit", "-", *options, "--predict", 5, input=text).stdout.splitlines()
    assert lines[0] == "y against x, by a, b"
    assert [line.split()[:6] for line in lines[2:5]] == [
        ["p,", "1", "4", "1", "1.5", "0.8"],
        ["p,", "2", "4", "1", "3", "1.6"],
        ["p,", "10", "4", "1", "15", "8"],
    ]
    assert lines[2].split()[-2:] == ["5.5", "extrapolation"]
    assert lines[9] == "6 groups: 24 rows used, 6 skipped for a missing value."
    assert json.loads(cli("fit", "-", *options, "--json", input=text).stdout)[-1]["group"] == ["q", 10]


def test_options_reach_the_fit(shop):
    fit = json.loads(
        cli(
            "fit",
            "-",
            "-y",
            "z",
            "-x",
            "x",
            "--degree",
            2,
            "--no-intercept",
            "--weights",
            "g",
            "--json",
            input=shop.read_text(),
        ).stdout
    )
    assert (fit["equation"], fit["f_stat"]) == ("y = 1x^2 + 0x", None)


def test_dates_are_per_day_and_predicted_at_dates(shop):
    output = cli("fit", shop, "-y", "y", "-x", "day", "--by", "g", "--predict", "2026-01-05").stdout
    assert "per day" in output
    assert "== g: 10 ==" in output
    assert output.splitlines()[-1].split()[:2] == ["2026-01-05", "55"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "nowhere.csv"], "no file 'nowhere.csv'"),
        (["fit"], "Missing argument"),
        (["fit", "shop.csv"], "name the response with -y"),
        (["fit", "shop.csv", "-y", "yy", "-x", "x"], "did you mean 'y'"),
        (["fit", "shop.csv", "-y", "y", "-x", "x", "--degree", "99"], "from 1 to 20"),
        (["fit", "shop.csv", "-y", "y", "-x", "x", "--predict", "soon"], "give a number"),
        (["fit", "shop.csv", "-y", "y", "-x", "day", "--predict", "2030"], "give a date"),
        (["fit", "shop.csv", "-y", "y", "-y", "z", "-x", "x"], "-y is given as both y and z"),
        (["sql", "SELECT nothing"], "nothing"),
        (["sql"], "either a query or -f"),
    ],
)
def test_a_mistake_is_one_line_and_status_2(shop, arguments, message):
    result = cli(*arguments, cwd=shop.parent)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert message in result.stderr


def test_sql_prints_csv_into_a_pipe_and_a_table_on_a_terminal():
    script = f"CREATE TABLE t AS FROM '{MURDERS}'; SELECT regr_fit(#2, #1).n AS n FROM t; SELECT 'a,b' AS text"
    assert cli("sql", script).stdout == 'n\n10\n\ntext\n"a,b"\n'
    assert "│" in on_terminal("-m", "regfuncs", "sql", script)


def test_a_long_query_shows_progress_on_a_terminal():
    quick = (
        "import regfuncs.progress as p, regfuncs.cli; p.QUIET_SECONDS = p.REFRESH_SECONDS = 0.001; regfuncs.cli.main()"
    )
    assert "Running: " in on_terminal("-c", quick, "sql", "SELECT regr_fit(sin(i), i).n FROM range(20_000_000) r(i)")


def test_import_help_and_a_warm_fit_do_not_load_numba():
    code = f"""
        import sys, regfuncs.cli
        for arguments in ["--help"], ["fit", {str(MURDERS)!r}]:
            sys.argv[1:] = arguments
            regfuncs.cli.main()
            print("numba" in sys.modules, file=sys.stderr)
            assert not ("llvmlite" in sys.modules and arguments == ["--help"])
        print("numba" in sys.modules)
    """
    python(code)  # fills the cache, if it is empty
    assert python(code).endswith("False")


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot send itself Ctrl-C there")
@pytest.mark.parametrize("command", ["fit", "report", "sql"])
def test_ctrl_c_during_a_query_is_quiet(tmp_path, command):
    # The first DuckDB query that fits is made a long one, and is interrupted once it has begun.
    code = """
import signal, regfuncs.cli, regfuncs.duck.shell as shell, regfuncs.fitting.groups as groups
def arm(result):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    return result
SLOW, progress = "(SELECT sum(sin(i)) FROM range(300_000_000) r(i))", shell.progress
groups.fit_call = lambda *_: arm(f"count(*) + {SLOW}")
shell.progress = lambda *arguments: arm(progress(*arguments))
regfuncs.cli.main()
"""
    target = "SELECT sum(sin(i)) FROM range(300_000_000) r(i)" if command == "sql" else MURDERS
    result = run("-c", code, command, target, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.strip(), list(tmp_path.iterdir())) == (130, "", "", [])
