"""A fit's stored model, and what follows from it: predictions, influence, the terms and the analysis of variance."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import Column, address, addresses, describe
from regfuncs.core.layout import (
    HAS_INTERCEPT,
    IS_NAMED,
    IS_WEIGHTED,
    OUTPUT_FIELDS,
    TERM_FIELDS,
    Head,
    ModelOffsets,
    Output,
    model_offsets,
)
from regfuncs.core.native import Routine
from regfuncs.core.plan import check_level, raise_fault, term_names

INTERCEPT_TERM = "(Intercept)"

_evaluate = Routine(kernels.evaluate.evaluate, 9)
_term_table = Routine(kernels.inference.term_table, 4)
_critical_values = Routine(kernels.inference.critical_values, 4)


def defined(value: float) -> float | None:
    """None in place of the NaN with which the compiled code says undefined."""
    return value if math.isfinite(value) else None


class Model(NamedTuple):
    terms: tuple[str, ...]
    numbers: bytes

    @property
    def words(self) -> Sequence[float]:
        return memoryview(self.numbers).cast("d")

    @property
    def degree(self) -> int:
        return int(self.words[Head.degree])

    @property
    def offsets(self) -> ModelOffsets:
        return model_offsets(len(self.terms), self.degree)

    @property
    def predictors(self) -> tuple[str, ...]:
        return self.terms if self.degree == 1 else self.terms[:1]

    @property
    def has_intercept(self) -> bool:
        return bool(int(self.words[Head.flags]) & HAS_INTERCEPT)

    @property
    def is_weighted(self) -> bool:
        return bool(int(self.words[Head.flags]) & IS_WEIGHTED)

    @property
    def is_named(self) -> bool:
        return bool(int(self.words[Head.flags]) & IS_NAMED)

    @property
    def coefficients(self) -> list[float | None]:
        return [defined(value) for value in self.words[self.offsets.estimates + 1 : self.offsets.errors]]

    def named(self, predictors: tuple[str, ...]) -> "Model":
        """The same model, with names by which new x is matched."""
        words = np.array(self.words)
        words[Head.flags] = int(words[Head.flags]) | IS_NAMED
        return Model(term_names(predictors, self.degree), words.tobytes())

    def evaluate(self, output: Output, columns: Sequence[Column], level: float = 0.95) -> dict[str, np.ndarray]:
        """An array for each of the output's fields, with NaN for undefined."""
        numbers, rows = np.frombuffer(self.numbers), len(columns[0].values)
        critical = self._critical(level) if output == Output.INTERVAL else np.zeros(1)
        fields = {name: np.empty(rows) for name in OUTPUT_FIELDS[output]}
        models, places = addresses([numbers]), addresses(list(fields.values()))
        raise_fault(
            _evaluate.run(int(output), describe(columns), len(columns), 0, rows, models, 0, address(critical), places)
        )
        return fields

    def term_table(self, level: float) -> list[dict[str, Any]]:
        names = (INTERCEPT_TERM,) * self.has_intercept + self.terms
        table, critical = np.empty((len(TERM_FIELDS), len(names))), self._critical(level)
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
        return [
            {
                "source": source,
                "df": None if math.isnan(df) else int(df),
                "ss": defined(ss),
                "ms": defined(ss / df) if df and source != "Total" else None,
            }
            for source, df, ss in [
                ("Regression", df_model, ss_model),
                ("Residual", df_residual, ss_residual),
                ("Total", df_model + df_residual, ss_model + ss_residual),
            ]
        ]

    def _critical(self, level: float) -> np.ndarray:
        check_level(level)
        result, numbers = np.empty(1), np.frombuffer(self.numbers)
        _critical_values.run(addresses([numbers]), 1, np.float64(level).tobytes(), address(result))
        return result
