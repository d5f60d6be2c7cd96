"""Putting absorbed effects back into fitted values. Each factor becomes a term that holds its level's effect."""

import functools
from collections.abc import Sequence

import numpy as np

from regfuncs.core.absorbed import effects_of
from regfuncs.core.arrays import Column
from regfuncs.core.design import NUMBER
from regfuncs.core.encoding import Encoding
from regfuncs.core.layout import IS_WEIGHTED, STRAY, Head, Kind, model_offsets
from regfuncs.core.model import Model
from regfuncs.core.placing import AbsorbedLevels
from regfuncs.core.program import Program, derive_from


class Restored:
    def __init__(self, model: Model) -> None:
        design, kinds, self.effects = model.design, model.input_kinds, effects_of(model)
        self.inputs = [own.expression[1] if own.expression[0] == "input" else None for own in design.absorbed]
        self.levels = [
            AbsorbedLevels(variable, kinds[name] if name else NUMBER, factor)
            for variable, name, factor in zip(design.absorbed, self.inputs, self.effects.factors, strict=True)
        ]
        self.predictors, words, offsets = design.predictors, np.frombuffer(model.numbers), model.offsets
        self.program = Program(self.predictors).pack([variable.expression for variable in design.absorbed])

        # A model that has only coefficients. Leverage and intervals would need the hidden terms, and are undefined.
        shown, terms = len(model.terms), len(model.terms) + len(design.absorbed)
        new, self.centres = model_offsets(terms, 1), words[offsets.centres : offsets.pivots]
        self.numbers = numbers = np.zeros(new.words)
        numbers[: new.estimates], numbers[new.pivots] = words[: new.estimates], np.nan
        numbers[Head.terms], numbers[Head.flags] = terms, int(words[Head.flags]) & IS_WEIGHTED
        numbers[Head.rank] = terms + 0 * words[Head.rank]
        numbers[new.centres : new.centres + shown] = self.centres
        for half in 1, 2:
            end, old_end = new.centres + half * new.gap, offsets.centres + half * offsets.gap
            numbers[end - terms - 1 : end] = [*words[old_end - shown - 1 : old_end], *[2 - half] * (terms - shown)]

    def places(self, predictors: Sequence[Column]) -> list[np.ndarray]:
        """For each factor, each row's level or -1."""
        given = dict(zip(self.predictors, predictors, strict=True))
        keys = derive_from(self.program, predictors)
        return [
            own.places(key, given.get(name or ""))
            for own, key, name in zip(self.levels, keys, self.inputs, strict=True)
        ]

    def terms(self, shown: Sequence[Column], places: Sequence[np.ndarray], is_strict: bool) -> list[Column]:
        """Missing for an unknown level, and if `is_strict` for a row that breaks the fitted rows' collinearity."""
        tolerance, *nulls = self.effects.nulls
        columns = np.full((len(places), len(places[0])), np.nan, complex)
        parts = [
            null * (column.values.real - centre + column.values.imag)
            for null, column, centre in zip(nulls, shown, self.centres, strict=False)
            if null and is_strict
        ]
        for column, own, factor in zip(columns, places, self.effects.factors, strict=True):
            if count := len(factor.nulls):
                column.real, column.imag = np.where(own < 0, np.nan, factor.effects[own]), factor.effects[own + count]
                parts += [factor.nulls[own]] * bool(is_strict and tolerance)
        if parts:
            columns[0, np.abs(sum(parts)) > tolerance + STRAY * sum(map(np.abs, parts))] = np.nan
        return [Column(column, Encoding(Kind.PAIR)) for column in columns]


restored = functools.lru_cache(maxsize=4)(Restored)
