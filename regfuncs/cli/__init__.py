"""The `regfuncs` command: parse, call, print."""

import gc
import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from regfuncs import render
from regfuncs.cli.excel import excel
from regfuncs.core.plan import Options
from regfuncs.duck.shell import run_script
from regfuncs.errors import InputError, RegfuncsError
from regfuncs.fitting.groups import fit_table
from regfuncs.predictions import parse_point, predict_at
from regfuncs.sources.names import Selection
from regfuncs.sources.opening import with_table
from regfuncs.sources.options import CHOICES, ReadOptions

USER_ERROR, INTERRUPTED = 2, 130

_MODEL_OPTIONS = (
    click.argument("file"),
    click.option("-y", metavar="COL", help="The response column."),
    click.option("-x", metavar="COL", multiple=True, help="A predictor column. Repeat it for several."),
    click.option("--by", metavar="COL", help="Fit each group of this column separately."),
    click.option("--weights", metavar="COL", help="A column of weights."),
    click.option("--no-intercept", is_flag=True, help="Force the line through the origin."),
    click.option("--degree", metavar="N", default=1, help="Fit a polynomial of this degree in one x."),
    click.option(
        "--predict",
        metavar="X",
        multiple=True,
        help="Predict at X: a number, an ISO date, or for several predictors a=1,b=2. Repeat it for more.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    click.option(
        "--decimal", type=click.Choice(CHOICES["decimal"]), help="The decimal mark, if the file leaves it open."
    ),
    click.option(
        "--dates", type=click.Choice(CHOICES["dates"]), help="How to read 03/04/2026, if the file leaves it open."
    ),
    click.option("--totals", type=click.Choice(CHOICES["totals"]), help="Keep or drop every row labelled as a total."),
)


def _model_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_MODEL_OPTIONS):
        command = option(command)
    return command


def _selection(options: dict[str, Any]) -> Selection:
    return Selection(options["y"], options["x"], options["weights"], (options["by"],) if options["by"] else ())


def _reading(options: dict[str, Any]) -> ReadOptions:
    return ReadOptions(options["sheet"], options["decimal"], options["dates"], options["totals"])


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="regfuncs", prog_name="regfuncs")
def commands() -> None:
    """Exact least-squares regression for files, DuckDB and Excel."""


@commands.command()
@_model_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
def fit(file: str, as_json: bool, **options: Any) -> None:
    """Fit FILE and print a summary.

    FILE is delimited text, Parquet, JSON Lines or a workbook, or - for standard input.
    A file with exactly two numeric columns needs no -y or -x: the first is x and the second y.
    """
    intercept, points = not options["no_intercept"], options["predict"]
    groups = with_table(
        file,
        _selection(options),
        _reading(options),
        lambda table: fit_table(table, Options(intercept, options["degree"]), bool(points)),
    )
    if not groups:
        raise InputError(f"{file} has no rows")
    predictions = [[predict_at(parse_point(text, group.fit), group) for text in points] for group in groups]
    click.echo((render.groups_json if as_json else render.groups_text)(groups, options["by"], predictions))


@commands.command()
@_model_options
@click.option(
    "-o", "output", metavar="OUT.xlsx", type=Path, help="Where to write. Default: FILE's name with _report.xlsx."
)
@click.option("--exercise", is_flag=True, help="Write questions and empty cells, with the answers on another sheet.")
@click.option("--force", is_flag=True, help="Replace OUT.xlsx if it exists.")
def report(file: str, output: Path | None, exercise: bool, force: bool, **options: Any) -> None:
    """Write a workbook that shows how the fit is found, with live formulas and charts."""
    from regfuncs.report.assembly import build_report

    path = output or Path(f"{'input' if file == '-' else Path(file.removesuffix('.gz')).stem}_report.xlsx")
    model = Options(not options["no_intercept"], options["degree"])
    groups = build_report(
        path, file, _selection(options), _reading(options), model, options["predict"], exercise, force
    )
    click.echo(render.brief_text(groups))
    click.echo(f"Wrote {render.printable(str(path))}")


@commands.command()
@click.argument("query", required=False)
@click.option(
    "-f",
    "script",
    metavar="FILE.sql",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Run this file.",
)
def sql(query: str | None, script: Path | None) -> None:
    """Run SQL in DuckDB, with regfuncs' functions.

    Prints a table on a terminal, and CSV into a pipe or a file.
    """
    if (query is None) == (script is None):
        raise click.UsageError("Give either a query or -f FILE.sql.")
    run_script(script.read_text("utf-8-sig") if script else str(query))


commands.add_command(excel)


def main() -> None:
    gc.set_threshold(200_000)  # a report makes many cells and no garbage
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # into a pipe, Windows would write its code page
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        commands(prog_name="regfuncs", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        _stop(f"{error.format_message()} See '{error.ctx.command_path if error.ctx else 'regfuncs'} --help'.")
    except (RegfuncsError, OSError, UnicodeError) as error:
        _stop(str(error))
    except click.Abort:
        sys.exit(INTERRUPTED)


def _stop(message: str) -> NoReturn:
    click.echo(f"regfuncs: {render.printable(message)}", err=True)
    sys.exit(USER_ERROR)
