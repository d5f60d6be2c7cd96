"""A fit's stored model, and its tables of terms and of variance."""

import functools
import math
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import address, addresses
from regfuncs.core.curves import without_way_back
from regfuncs.core.design import DATE, Design, from_json, of_arguments
from regfuncs.core.layout import (
    HAS_ABSORBED,
    HAS_INTERCEPT,
    HAS_KINDS,
    INTERCEPT_TERM,
    IS_NAMED,
    IS_WEIGHTED,
    NAME_SEPARATOR,
    RECORD_SEPARATOR,
    TERM_FIELDS,
    Head,
    ModelOffsets,
    Section,
    model_offsets,
)
from regfuncs.core.native import Routine
from regfuncs.core.plan import check_level, term_names

_offsets = functools.cache(model_offsets)
_term_table = Routine(kernels.inference.term_table, 4)
_critical_values = Routine(kernels.inference.critical_values, 4)


def defined(value: float) -> float | None:
    """None in place of the NaN with which the compiled code says undefined."""
    return value if math.isfinite(value) else None


def printable_name(name: str) -> str:
    """Without the two characters that separate the stored text."""
    return name.replace(NAME_SEPARATOR, "␟").replace(RECORD_SEPARATOR, "␞")


def section(tag: Section, values: Sequence[float] | np.ndarray) -> bytes:
    return struct.pack("<2d", tag, len(values)) + np.asarray(values, "<f8").tobytes()


def critical_values(models: np.ndarray, level: float) -> np.ndarray:
    """For each model's address, the t value of an interval."""
    check_level(level)
    result = np.empty(len(models))
    _critical_values.run(address(models), len(models), np.float64(level).tobytes(), address(result))
    return result


def critical_value(model: "Model", level: float) -> float:
    return float(critical_values(np.array([address(np.frombuffer(model.numbers))]), level)[0])


class Model(NamedTuple):
    """docs/stored-fits.md describes it. Format 1 has only the first two fields."""

    terms: tuple[str, ...]
    numbers: bytes
    kinds: str = ""  # a letter for each predictor, and one for the response
    response: str = ""  # none if y was passed without its name
    recipe: str = ""  # the Design as JSON, if the terms are more than the predictors or their powers
    errors: str = ""  # their kind and the names of any clusters or order, if they are not classical

    @property
    def text(self) -> str:
        records = [NAME_SEPARATOR.join(self.terms), self.kinds, self.response, self.recipe]
        records = records[: 4 if self.recipe else 3 if self.kinds else 1]
        return RECORD_SEPARATOR.join(records + [self.errors] * bool(self.errors))

    @property
    def design(self) -> Design:
        if self.recipe:
            return from_json(self.recipe)
        return of_arguments(self.response, self.predictors, self.has_intercept, self.degree)

    @property
    def curve(self) -> str | None:
        return self.design.curve if self.recipe else None

    @property
    def on_fitted_scale(self) -> "Model":
        """A curve as least squares saw it, whose fitted values and residuals are those of the logs."""
        if not self.curve:
            return self
        design = without_way_back(self.design)
        return self._replace(response=printable_name(design.response.name), recipe=design.to_json())

    @property
    def observed(self) -> tuple[str, ...]:
        """The inputs of the left side."""
        name = self.response or "y"
        return self.design.observed if self.recipe or name in self.predictors else (name,)

    @property
    def input_kinds(self) -> dict[str, str]:
        if self.recipe:
            return dict(zip(self.design.inputs, self.design.kinds, strict=True))
        return dict(zip((*self.predictors, *self.observed), self.kinds, strict=False))

    @property
    def dates(self) -> tuple[str, ...]:
        return tuple(name for name, kind in self.input_kinds.items() if kind == DATE)

    @property
    def is_line(self) -> bool:
        return len(self.terms) == 1 and not (self.recipe and (self.design.categories or self.has_absorbed))

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """Each predictor's least and greatest value in the rows used, if they were noted."""
        ends = self.section(Section.RANGES)
        return list(zip(ends[::2], ends[1::2], strict=False))

    def section(self, tag: Section) -> Sequence[float]:
        words, at = self.words, self.offsets.words
        while at + 2 <= len(words) and 0 <= words[at + 1] <= len(words):
            end = at + 2 + int(words[at + 1])
            if words[at] == tag:
                return words[at + 2 : end]
            at = end
        return []

    @property
    def words(self) -> Sequence[float]:
        return memoryview(self.numbers).cast("d")

    @property
    def degree(self) -> int:
        return int(self.words[Head.degree])

    @property
    def offsets(self) -> ModelOffsets:
        return _offsets(len(self.terms), self.degree)

    @property
    def predictors(self) -> tuple[str, ...]:
        return self.design.predictors if self.recipe else self.terms if self.degree == 1 else self.terms[:1]

    @property
    def has_intercept(self) -> bool:
        return bool(int(self.words[Head.flags]) & HAS_INTERCEPT)

    @property
    def has_absorbed(self) -> bool:
        return bool(int(self.words[Head.flags]) & HAS_ABSORBED)

    @property
    def absorbed(self) -> tuple[float, float]:
        """How many parameters were absorbed, and the sum of squares that they explain."""
        parameters, squares = self.section(Section.ABSORBED)[:2] if self.has_absorbed else (0.0, 0.0)
        return parameters, squares

    @property
    def is_weighted(self) -> bool:
        return bool(int(self.words[Head.flags]) & IS_WEIGHTED)

    @property
    def is_named(self) -> bool:
        return bool(int(self.words[Head.flags]) & IS_NAMED)

    @property
    def coefficients(self) -> list[float | None]:
        return [defined(value) for value in self.words[self.offsets.estimates + 1 : self.offsets.errors]]

    def named(self, predictors: tuple[str, ...], response: str) -> "Model":
        """The same plain model, with names by which new x is matched."""
        renamed = self._replace(terms=term_names(predictors, self.degree), response=printable_name(response))
        return renamed.flagged(IS_NAMED)

    def with_kinds(self, kinds: str) -> "Model":
        return self._replace(kinds=kinds).flagged(HAS_KINDS)

    def with_dates(self, names: Sequence[str]) -> "Model":
        """The same fit, told that these predictors were dates' serial numbers."""
        kinds = self.input_kinds | dict.fromkeys(names, DATE)
        recipe = self.recipe and self.design._replace(kinds="".join(kinds.values())).to_json()
        letters = [DATE if name in names else kind for name, kind in zip(self.predictors, self.kinds, strict=False)]
        return self._replace(kinds="".join(letters) + self.kinds[len(letters) :], recipe=recipe)

    def with_ranges(self, ends: Sequence[float]) -> "Model":
        return self._replace(numbers=self.numbers + section(Section.RANGES, ends))

    def flagged(self, flag: int) -> "Model":
        at, flags = 8 * Head.flags, struct.pack("<d", int(self.words[Head.flags]) | flag)
        return self._replace(numbers=b"".join([self.numbers[:at], flags, memoryview(self.numbers)[at + 8 :]]))

    def term_table(self, level: float) -> list[dict[str, Any]]:
        names = (INTERCEPT_TERM,) * self.has_intercept + self.terms
        table = np.empty((len(TERM_FIELDS), len(names)))
        critical = np.array([critical_value(self, level)])
        _term_table.run(self.numbers, address(critical), addresses(list(table)), 0)
        return [
            {"term": name, **dict(zip(TERM_FIELDS, map(defined, row), strict=True))}
            for name, row in zip(names, table.T.tolist(), strict=True)
        ]

    def anova(self) -> list[dict[str, Any]]:
        """Degrees of freedom, sums of squares and mean squares. Without an intercept the sums are about zero."""
        words = self.words
        df_model, df_residual = words[Head.rank] - self.has_intercept, words[Head.df]
        ss_model, ss_residual = words[Head.ss_model], words[Head.ss_residual]
        parameters, ss_absorbed = self.absorbed
        df_absorbed = parameters - self.has_absorbed
        return [
            {
                "source": source,
                "df": None if math.isnan(df) else int(df),
                "ss": defined(ss),
                "ms": defined(ss / df) if df and source != "Total" else None,
            }
            for source, df, ss in [
                *[("Absorbed", df_absorbed, ss_absorbed)] * self.has_absorbed,
                ("Regression", df_model, ss_model),
                ("Residual", df_residual, ss_residual),
                ("Total", df_absorbed + df_model + df_residual, ss_absorbed + ss_model + ss_residual),
            ]
        ]
