"""`regfuncs excel`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from regfuncs.render import printable


def _folder_option(flag: str, action: str) -> Callable[..., Any]:
    text = f"{action} regfuncs.xlam here, not in Excel's start-up folder."
    return click.option(flag, "folder", metavar="FOLDER", type=Path, help=text)


def _say_trying() -> None:
    if sys.stderr.isatty():
        click.echo("regfuncs: trying the formulas, which can take a minute the first time...", err=True)


@click.group()
def excel() -> None:
    """The add-in with the REGR_ worksheet functions."""


@excel.command()
@_folder_option("--to", "Write")
def install(folder: Path | None) -> None:
    """Build the add-in for this Python, check it, and put it where Excel for Windows loads it."""
    from regfuncs.excel import installing

    _say_trying()
    path = installing.install(folder)
    then = "Add it in Excel under File > Options > Add-ins > Go > Browse" if folder else "Restart Excel"
    click.echo(f"Wrote {printable(str(path))}\n{then}, and try =REGR_SLOPE({{2,3,5,4}},{{1,2,3,4}}), which is 0.8.")
    click.echo(f"To undo this, close Excel and run: regfuncs excel uninstall{' --from FOLDER' if folder else ''}")


@excel.command()
@_folder_option("--in", "Look for")
def check(folder: Path | None) -> None:
    """Start the add-in's Python as Excel would, try some formulas, and say what is wrong."""
    from regfuncs.excel import installing

    _say_trying()
    path, launch = installing.check(folder)
    click.echo(printable(f"{path} starts {launch.python}, and its formulas answer correctly."))
    click.echo("If Excel still shows #NAME?, restart it and enable the add-in's macros.")


@excel.command()
@_folder_option("--from", "Look for")
def uninstall(folder: Path | None) -> None:
    """Remove the add-in."""
    from regfuncs.excel import installing

    click.echo(printable(f"Removed {installing.uninstall(folder)}"))
