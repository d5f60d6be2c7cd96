"""`regfuncs fit` and `regfuncs report`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from regfuncs import render
from regfuncs.cli import plots
from regfuncs.core.curves import CURVES
from regfuncs.core.plan import Options, check_level
from regfuncs.core.trends import is_named_for_years
from regfuncs.duck.types import is_date
from regfuncs.errors import InputError
from regfuncs.fitting.findings import findings_of
from regfuncs.fitting.groups import by_key, fit_table
from regfuncs.fitting.scoring import score_file
from regfuncs.sources.files.options import CHOICES, ReadOptions
from regfuncs.sources.names import Selection, of_formula
from regfuncs.sources.opening import with_table
from regfuncs.sources.table import Table
from regfuncs.tables import Findings


def _single(*flags: str, default: Any = None, **settings: Any) -> Callable[..., Any]:
    """An option that is refused when it is repeated with another value. Click would keep the last."""

    def only(context: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
        if len(set(values)) > 1:
            raise click.UsageError(f"{flags[0]} is given as both {values[0]} and {values[1]}; give it once.", context)
        return values[0] if values else default

    return click.option(*flags, multiple=True, callback=only, **settings)


def _choice(name: str, meaning: str) -> Callable[..., Any]:
    return _single(f"--{name}", type=click.Choice(CHOICES[name]), help=meaning)


_MODEL_OPTIONS = (
    click.argument("file"),
    click.argument("formula", required=False),
    _single("-y", metavar="COL", help="The response column: its name, or column1, column2 and so on."),
    click.option("-x", metavar="COL", multiple=True, help="A predictor column. Repeat it for several."),
    click.option("--by", metavar="COL", multiple=True, help="Fit each group of this column. Repeat it for several."),
    _single("--weights", metavar="COL", help="A column of weights."),
    click.option("--no-intercept", is_flag=True, help="Force the line through the origin."),
    _single("--degree", metavar="N", type=int, default=1, help="Fit a polynomial of this degree in one x."),
    _single("--curve", type=click.Choice(CURVES), help="Fit this trendline, by least squares on the logs."),
    _single("--se", metavar="KIND", help="The standard errors: classical, robust, hc0 to hc3, or newey_west."),
    click.option("--cluster", metavar="COL", multiple=True, help="Cluster the errors by this column, or by two."),
    _single("--order-by", metavar="COL", help="The order of a series, for Newey-West errors. Default: the file's."),
    _single("--lags", metavar="N", type=int, help="For Newey-West errors. Default: about 4(n/100)^(2/9)."),
    click.option(
        "--predict",
        metavar="X",
        multiple=True,
        help="Predict at X: a number, an ISO date, or for several predictors a=1,b=2. Repeat it for more."
        " A weighted fit's interval for a new value needs weights=W too.",
    ),
    _single("--forecast", metavar="N", type=int, help="Predict the next N steps of a date or an evenly spaced x."),
    click.option(
        "--inverse",
        metavar="Y",
        multiple=True,
        help="Find the x that gives Y, as from a standard curve. Repeat it for more."
        " After Y may come ,replicates=N and, for a weighted fit's interval, ,weights=W.",
    ),
    _single("--replicates", metavar="N", type=click.IntRange(1), default=1, help="Each Y is the mean of N readings."),
    _single("--level", metavar="P", type=float, default=0.95, help="The intervals' confidence level. Default: 0.95."),
    _single("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    _single("--rows", metavar="FIRST:LAST", help="The header's row (0 for none) and the last row. Either will do."),
    _single("--separator", metavar="CHAR", help="What separates the cells: a character, tab or space."),
    _single("--encoding", metavar="NAME", help="The text's encoding, such as cp1251 or gbk."),
    click.option(
        "--missing",
        metavar="TEXT",
        multiple=True,
        help="A code for a missing value, such as -99.99. Repeat it for more. With none, it and a level NA are data.",
    ),
    _choice("decimal", "The decimal mark, if the file leaves it open."),
    _choice("dates", "How to read 03/04/26, if the file leaves it open. With none, 20260403 is a number."),
    _choice("totals", "Keep or drop every row that is labelled as a total or may be one."),
    _choice("labels", "Keep groups such as north and North apart."),
)
_REQUESTS = "level", "predict", "forecast", "inverse", "replicates"


def _model_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_MODEL_OPTIONS):
        command = option(command)
    return command


def _parsed(given: dict[str, Any]) -> tuple[Selection, ReadOptions, Options]:
    options = Options(
        not given["no_intercept"], given["degree"], se=given["se"], lags=given["lags"], curve=given["curve"]
    )
    check_level(given["level"])
    others = {name: given[name] for name in ("weights", "by", "cluster", "order_by")}
    wanted = Selection(given["y"], given["x"], **others)
    if given["formula"] is not None:
        if wanted.y or wanted.x:
            raise InputError("give a formula, or -y and -x, but not both; a formula goes in quotes")
        options.check_beside_formula()
        wanted = of_formula(given["formula"], **others)
    return wanted, ReadOptions(**{name: given[name] or None for name in ReadOptions.__annotations__}), options


@click.command()
@_model_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@_single("--predict-file", metavar="NEW", help="Print NEW's rows as CSV with their predictions, instead of tables.")
@_single("--plot", metavar="OUT.png", type=Path, help="Draw the fit and its residual checks, as PNG, SVG or PDF.")
@click.option("--force", is_flag=True, help="Replace OUT.png if it exists.")
def fit(file: str, as_json: bool, predict_file: str | None, plot: Path | None, force: bool, **given: Any) -> None:
    """Fit FILE and print a summary.

    FILE is delimited text, Parquet, JSON Lines or a workbook, or - for standard input.
    FORMULA, such as "log(y) ~ a * b", takes the place of -y and -x. A predictor of text is a category.
    A file with exactly two numeric columns needs no -y or -x: the first is x and the second y.
    """
    wanted, reading, options = _parsed(given)
    asked = {name: given[name] for name in _REQUESTS}
    if predict_file is not None and (as_json or asked["predict"] or asked["inverse"] or asked["forecast"] is not None):
        raise InputError(
            "--predict-file prints only its own CSV; leave out --json, --predict, --forecast and --inverse"
        )
    if plot:
        plots.check_target(plot, force)

    def read(table: Table) -> tuple[Any, ...]:
        has_dates = any(is_date(table.types()[name]) for name in table.columns("x"))
        has_time = has_dates or any(map(is_named_for_years, table.selection.x))  # a trend is told at the last
        if not (groups := fit_table(table, options, ranges=bool(has_time or asked["predict"] or asked["inverse"]))):
            raise InputError(f"{file} has no rows")
        findings = findings_of(table, groups, **asked, predicts_file=predict_file is not None)
        return table.selection, groups, findings, plot and plots.rows_to_draw(table, groups)

    selection, groups, findings, rows = with_table(file, wanted, reading, read)
    if plot:
        plots.save_plot(plot, groups, rows, findings)
    if predict_file is None:
        click.echo((render.groups_json if as_json else render.groups_text)(by_key(groups), selection.by, findings))
        return
    notes = score_file(predict_file, selection, groups, reading, asked["level"], sys.stdout.buffer)
    click.echo(render.brief_text(by_key(groups), findings), err=True)
    for note in notes:
        click.echo(render.printable(f"{predict_file}: {note}"), err=True)


@click.command()
@_model_options
@_single("-o", "output", metavar="OUT.xlsx", type=Path, help="Where to write. Default: FILE's name with _report.xlsx.")
@click.option("--exercise", is_flag=True, help="Write questions and empty cells, with the answers on another sheet.")
@click.option("--force", is_flag=True, help="Replace OUT.xlsx if it exists.")
def report(file: str, output: Path | None, exercise: bool, force: bool, **given: Any) -> None:
    """Write a workbook that shows how the fit is found, with live formulas and charts."""
    from regfuncs.report.assembly import build_report
    from regfuncs.report.request import Request

    path = output or Path(f"{'input' if file == '-' else Path(file.removesuffix('.gz')).stem}_report.xlsx")
    request = Request(exercise=exercise, **{name: given[name] for name in _REQUESTS})
    found = build_report(path, file, *_parsed(given), request, force)
    findings = [Findings(request.level, verdict=verdict) for verdict in found.verdicts]
    click.echo(render.brief_text(by_key(found.groups), findings))
    click.echo(f"Wrote {render.printable(str(path))}")
