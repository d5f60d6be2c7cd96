"""`regfuncs excel`."""

from pathlib import Path

import click


@click.group()
def excel() -> None:
    """The add-in with the REGR_ worksheet functions."""


@excel.command()
@click.option(
    "--to", "folder", metavar="FOLDER", type=Path, help="Write regfuncs.xlam here, not in Excel's start-up folder."
)
def install(folder: Path | None) -> None:
    """Build the add-in for this Python, and put it where Excel for Windows loads it."""
    from regfuncs.excel import addin

    path = addin.install(folder)
    then = "Add it in Excel under File > Options > Add-ins > Go > Browse" if folder else "Restart Excel"
    click.echo(f"Wrote {path}\n{then}, and try =REGR_SLOPE({{2,3,5,4}},{{1,2,3,4}}), which is 0.8.")
    click.echo("To undo this, close Excel and delete that file.")
