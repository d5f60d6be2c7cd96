"""What a report is about: each group's fit, the rows on show, and whether its cells are live."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from regfuncs.core.diagnostics import Verdict
from regfuncs.core.plan import Options
from regfuncs.core.trends import Trend, trend
from regfuncs.fitting.findings import MOST_JUDGED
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
MOST_ANSWERS = 100_000  # of one kind, in all the groups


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
    def title(self) -> str:
        predictors, curve = self.design.predictors, self.original.curve
        on = ", ".join(predictors) if len(predictors) <= 4 else f"{len(predictors)} predictors"
        return f"{self.original.response} against {on}" + f", {curve} curve" * bool(curve)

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


class Gathered(NamedTuple):
    by: str
    groups: list[Group]
    # The rest are each for as many of the first groups as a limit allows.
    subjects: list[Subject]
    verdicts: list[Verdict]
    forecasts: list[list[Point]]


def answered(groups: list[Group], each: int) -> list[Group]:
    """The groups that get `each` answers."""
    return groups[: max(DETAILED_GROUPS, MOST_ANSWERS // each)] if isinstance(each, int) and each > 0 else groups


def gather(table: Table, options: Options, request: Request) -> Gathered:
    groups, subjects, steps = fit_table(table, options, ranges=True), [], request.forecast
    forecasts = [[]] * len(groups) if steps is None else forecasts_of(table, answered(groups, steps), steps)
    verdicts = verdicts_of(table, groups[:MOST_JUDGED], request.has_new_values)
    for group, verdict, forecast in zip(groups[:DETAILED_GROUPS], verdicts, forecasts, strict=False):
        rows = sampled_rows(table, group) if (group.fit.n or 0) > LIVE_ROWS else all_rows(table, group)
        label = group.label if table.selection.by else None
        subjects.append(Subject(group.fit, rows, table.source, label, request.level, verdict, forecast))
    return Gathered(", ".join(table.selection.by), groups, subjects, verdicts, forecasts)
