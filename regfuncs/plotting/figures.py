"""Whole figures, made without pyplot, so that no window opens and no setting changes."""

import io
import math
import textwrap
from collections.abc import Mapping

from matplotlib.figure import Figure

from regfuncs import sentences
from regfuncs.core.equation import format_number
from regfuncs.plotting import marks
from regfuncs.plotting.checks import draw_checks
from regfuncs.plotting.fitted import draw_fit
from regfuncs.plotting.subject import Subject

WIDTH, DPI = 11, 130
LONGEST_TITLE = 120  # characters in a line


class Picture(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a plain Figure only once pyplot has been used."""
        self.savefig(drawn := io.BytesIO(), format="png")
        return drawn.getvalue()


def one_fit(subject: Subject) -> Figure:
    """The fit with its band, above the residual checks."""
    fit, figure = subject.fit, Picture((WIDTH, 7.6), DPI, layout="constrained")
    grid = figure.add_gridspec(2, 4, height_ratios=(2.2, 1), hspace=0.05)
    headline = sentences.trend_sentence(fit, subject.level) or _equation(subject)
    lines = textwrap.wrap(headline, LONGEST_TITLE, max_lines=2, placeholder=" …")
    marks.tidy(main := figure.add_subplot(grid[0, :]), *lines, _counts(subject))
    draw_fit(main, subject)
    first = figure.add_subplot(grid[1, 0])
    others = [figure.add_subplot(grid[1, column], sharey=first) for column in (1, 2, 3)]
    for axes in others:
        axes.tick_params(labelleft=False)
    draw_checks([first, *others], subject)
    return figure


def several_fits(subjects: Mapping[str, Subject]) -> Figure:
    """A panel for each group's fit."""
    columns = 2 if len(subjects) <= 4 else 3
    rows = math.ceil(len(subjects) / columns)
    figure = Picture((WIDTH, 0.8 * rows * WIDTH / columns), DPI, layout="constrained")
    for place, (label, subject) in enumerate(subjects.items(), 1):
        marks.tidy(
            axes := figure.add_subplot(rows, columns, place), label[: LONGEST_TITLE // columns], _counts(subject)
        )
        draw_fit(axes, subject)
        if place > 1 and (legend := axes.get_legend()) and not legend.get_title().get_text():
            legend.remove()  # it would be the same, unless it names levels
    return figure


def _equation(subject: Subject) -> str:
    equation = str(subject.fit.equation())
    return equation if len(equation) <= LONGEST_TITLE else subject.fit.formula


def _counts(subject: Subject) -> str:
    fit, drawn = subject.fit, len(subject.observed)
    counts = f"{fit.n:,} rows" + f", {drawn:,} drawn" * (drawn != fit.n)
    return counts if fit.r2 is None else f"{counts}; r² {format_number(fit.r2, 4)}"
