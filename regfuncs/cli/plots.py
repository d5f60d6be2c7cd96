"""`regfuncs fit --plot`."""

from collections.abc import Sequence
from pathlib import Path

from regfuncs.core.applying import Rows
from regfuncs.errors import InputError
from regfuncs.fitting.groups import Group
from regfuncs.fitting.observations import spread_rows
from regfuncs.plotting import check_matplotlib
from regfuncs.sources.table import Table
from regfuncs.tables import Findings

FORMATS = ".png", ".svg", ".pdf"
MOST_GROUPS = 24
MOST_ROWS = 2_000_000  # of a file are held in memory


def check_target(path: Path, overwrite: bool) -> None:
    check_matplotlib()
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"the plot's name is {path.name!r}; end it in {' or '.join(FORMATS)}")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {str(path.parent)!r}; create it, or write the plot elsewhere")
    if path.exists() and not overwrite:
        raise InputError(f"{str(path)!r} exists; replace it with --force, or give another name")


def rows_to_draw(table: Table, groups: Sequence[Group]) -> list[Rows]:
    if len(groups) > MOST_GROUPS:
        raise InputError(f"the data have {len(groups):,} groups, and a plot takes up to {MOST_GROUPS}")
    return spread_rows(table, groups, MOST_ROWS)


def save_plot(path: Path, groups: Sequence[Group], rows: Sequence[Rows], findings: Sequence[Findings]) -> None:
    """A group that has no fit has no panel."""
    from regfuncs.plotting.figures import one_fit, several_fits
    from regfuncs.plotting.subject import Subject

    parts = list(zip(groups, rows, findings, strict=True))
    solved = [part for part in parts if part[0].fit.df is not None] or parts
    subjects = {group.label: Subject(group.fit, own, found) for group, own, found in solved}
    (several_fits(subjects) if len(groups) > 1 else one_fit(*subjects.values())).savefig(path)
