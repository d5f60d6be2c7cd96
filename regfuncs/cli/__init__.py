"""The `regfuncs` command: parse, call, print."""

import gc
import io
import sys
from pathlib import Path
from typing import NoReturn

import click

from regfuncs import render
from regfuncs.cli.excel import excel
from regfuncs.cli.models import fit, report
from regfuncs.duck.shell import run_script
from regfuncs.errors import RegfuncsError

USER_ERROR, INTERRUPTED = 2, 130


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="regfuncs", prog_name="regfuncs")
def commands() -> None:
    """Exact least-squares regression for files, DuckDB and Excel."""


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


for command in fit, report, excel:
    commands.add_command(command)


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
    click.echo(f"regfuncs: {render.printable(message.removeprefix('regfuncs: '))}", err=True)
    sys.exit(USER_ERROR)
