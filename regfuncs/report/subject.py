"""What a report is about: each group's fit, the rows on show, and how far cell arithmetic can follow the core."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regfuncs.core.plan import Options
from regfuncs.core.worked import NormalEquations, normal_equations
from regfuncs.fitting.groups import Group, fit_table
from regfuncs.fitting.rows import Rows, all_rows, sampled_rows
from regfuncs.result import Fit
from regfuncs.sources.arrays import as_floats, to_column
from regfuncs.sources.names import CHOICE_HINT
from regfuncs.sources.table import Table

LIVE_ROWS = 5000
DETAILED_GROUPS = 10
SHOWN_TERMS = 20  # a larger matrix fits no page

# Cells hold doubles. These limits leave them at least six digits, which is more than the sheets show.
LARGEST_OFFSET = 2.0**32  # a column's size over its spread
LARGEST_INFLATION = 1e5
SAFE_MAGNITUDES = 1e-60, 1e60


@dataclass(frozen=True)
class Subject:
    group: Group
    rows: Rows
    source: str
    label: str | None  # the group's, if the report has groups

    @property
    def fit(self) -> Fit:
        return self.group.fit

    @property
    def count(self) -> int:
        return len(self.rows.numbers)

    @property
    def is_sample(self) -> bool:
        return self.count < (self.fit.n or 0)

    @property
    def is_textbook(self) -> bool:
        return self.fit.is_line and self.fit.model.has_intercept and not self.fit.model.is_weighted

    @property
    def has_working(self) -> bool:
        return self.fit.df is not None or (self.is_textbook and self.fit.status == "constant_x")

    @cached_property
    def xs(self) -> np.ndarray:
        """A row for each row on show, as cells hold it."""
        return np.column_stack([_floats(values) for values in self.rows.xs])

    @cached_property
    def y(self) -> np.ndarray:
        return _floats(self.rows.y)

    @cached_property
    def weights(self) -> np.ndarray | None:
        return None if self.rows.weights is None else _floats(self.rows.weights)

    @cached_property
    def ranges(self) -> list[tuple[float, float]]:
        return self.fit.model.ranges

    @property
    def predictors(self) -> dict[str, Any]:
        return dict(zip(self.fit.model.predictors, self.rows.xs, strict=True))

    @cached_property
    def influence(self) -> dict[str, list[float]]:
        found = self.fit.influence(self.rows.y, self.predictors, self.rows.weights)
        return {name: values.tolist() for name, values in found.items()}

    @cached_property
    def durbin_watson(self) -> float | None:
        if self.is_sample:
            return self.rows.durbin_watson
        return self.fit.durbin_watson(self.rows.y, self.predictors, self.rows.weights)

    @cached_property
    def equations(self) -> NormalEquations:
        low, high = self.ranges[0]
        decimals = 1 - math.floor(math.log10(high - low)) if high > low else 0
        return normal_equations(self.fit.model, round(float(np.average(self.xs[:, 0], weights=self.weights)), decimals))

    @cached_property
    def y_spread(self) -> float:
        """The natural size of a difference in y."""
        return float(np.ptp(self.y)) or abs(float(self.y[0])) or 1.0

    @cached_property
    def imprecision(self) -> str | None:
        """Why formulas would not reach the core's answer, if they would not."""
        fit = self.fit
        if fit.status == "collinear":
            return "formulas cannot tell which terms are collinear"
        if len(fit.model.terms) > SHOWN_TERMS:
            return f"there are more than {SHOWN_TERMS} terms"
        if fit.df is None:
            return (
                None
                if np.ptp(self.xs) == 0 and fit.ss_x == 0 and not self._is_coarse(self.y)
                else "x differs only in its last digits"
            )
        columns = [self.y, *self.xs.T] + ([] if self.weights is None else [self.weights])
        sizes = [float(np.abs(column).max()) for column in columns]
        least, most = (limit ** (1 / fit.model.degree) for limit in SAFE_MAGNITUDES)
        if not all(size == 0 or least < size < most for size in sizes):
            return "the numbers are too large or too small for a spreadsheet to square"
        equations, (_, residual, _) = self.equations, fit.anova()
        weight = self.count if self.weights is None else float(self.weights.sum())
        weight *= (fit.n or 0) / self.count
        spreads = np.sqrt(equations.matrix.diagonal()[: len(self.xs.T)] / weight)
        slopes = np.abs(equations.solution[: len(spreads)])
        noise = math.sqrt((residual["ss"] or fit.anova()[2]["ss"]) / weight)
        if (sizes[1 : 1 + len(spreads)] > LARGEST_OFFSET * spreads).any() or 0 < LARGEST_OFFSET * noise < sizes[
            0
        ] + slopes @ sizes[1 : 1 + len(spreads)]:
            return "the values are so large beside their differences that a spreadsheet's 15 digits would lose them"
        if not equations.inflation < LARGEST_INFLATION:
            return "the terms are so nearly collinear that a spreadsheet's 15 digits cannot solve for them"
        return None

    @property
    def is_live(self) -> bool:
        return not self.is_sample and self.imprecision is None

    @staticmethod
    def _is_coarse(values: np.ndarray) -> bool:
        return 0 < LARGEST_OFFSET * np.ptp(values) < np.abs(values).max()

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


def _floats(values: Sequence[Any] | np.ndarray) -> np.ndarray:
    return as_floats(to_column(values, "x"))


def gather(table: Table, options: Options) -> tuple[list[Group], list[Subject]]:
    """Every group's fit, and the rows to show for the first groups."""
    groups = fit_table(table, options, ranges=True)
    subjects = []
    for group in groups[:DETAILED_GROUPS]:
        rows = sampled_rows(table, group) if (group.fit.n or 0) > LIVE_ROWS else all_rows(table, group)
        subjects.append(Subject(group, rows, table.source, group.label if table.selection.by else None))
    return groups, subjects
