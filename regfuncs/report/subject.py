"""What a report is about: each group's fit, the rows on show, and whether its cells are live."""

from dataclasses import dataclass
from functools import cached_property

from regfuncs.core.diagnostics import Verdict
from regfuncs.core.plan import Options
from regfuncs.core.trends import Trend, trend
from regfuncs.fitting.forecasts import forecasts_of
from regfuncs.fitting.groups import Group, fit_table
from regfuncs.fitting.rows import all_rows, sampled_rows
from regfuncs.fitting.verdicts import verdicts_of
from regfuncs.report import limits
from regfuncs.report.request import Request
from regfuncs.report.shown import Shown
from regfuncs.sources.names import CHOICE_HINT
from regfuncs.sources.points import Point
from regfuncs.sources.table import Table

LIVE_ROWS = 5000
DETAILED_GROUPS = 10


@dataclass(frozen=True)
class Subject(Shown):
    source: str
    label: str | None  # the group's, if the report has groups
    level: float  # of the intervals
    verdict: Verdict
    forecast: list[Point]

    @cached_property
    def trend(self) -> Trend | None:
        return trend(self.fit.model, self.level)

    @property
    def is_textbook(self) -> bool:
        model = self.fit.model
        return model.is_line and model.has_intercept and not model.is_weighted and not model.errors

    @property
    def has_working(self) -> bool:
        return self.fit.df is not None or (self.is_textbook and self.fit.status == "constant_x")

    @property
    def has_matrix(self) -> bool:
        return not limits.lack_of_matrix(self)

    @cached_property
    def imprecision(self) -> str | None:
        return limits.imprecision(self)

    @property
    def is_live(self) -> bool:
        return not self.is_sample and self.imprecision is None

    @property
    def percent(self) -> str:
        return f"{100 * self.level:g}%"

    @property
    def notes(self) -> list[str]:
        """What the reader left out. How the columns were chosen is of no interest in a handout."""
        return [note for note in self.fit.notes if not note.endswith(CHOICE_HINT)]

    def liveness(self) -> str:
        if self.is_sample:
            return (
                f"The statistics come from all {self.fit.n:,} rows, as values. The tables and charts show a sample of"
                f" {self.count:,} rows, which includes the most influential."
            )
        if self.imprecision:
            return f"These are regfuncs' exact values, not formulas, because {self.imprecision}."
        return "Change a shaded data cell, and every table, sentence and chart follows."


def gather(table: Table, options: Options, request: Request) -> tuple[list[Group], list[Subject]]:
    """Every group's fit, and what to show for the first groups."""
    groups = fit_table(table, options, ranges=True)
    first, subjects = groups[:DETAILED_GROUPS], []
    forecasts = forecasts_of(table, first, request.forecast) if request.forecast is not None else [[] for _ in first]
    for group, verdict, forecast in zip(first, verdicts_of(table, first), forecasts, strict=True):
        rows = sampled_rows(table, group) if (group.fit.n or 0) > LIVE_ROWS else all_rows(table, group)
        label = group.label if table.selection.by else None
        subjects.append(Subject(group.fit, rows, table.source, label, request.level, verdict, forecast))
    return groups, subjects
