"""The second pass over rows that lie in parts, perhaps on other machines. Each makes its own from the merged state."""

from collections.abc import Sequence

import numpy as np

from regfuncs.core.arrays import Column, address, categories
from regfuncs.core.design import CALENDARS, Variable
from regfuncs.core.encoding import Encoding, split
from regfuncs.core.error_kinds import Errors
from regfuncs.core.layout import Kind
from regfuncs.core.levels import Labels, key_of_level, level_at
from regfuncs.core.model import Model
from regfuncs.core.pooling import finish
from regfuncs.core.portable import Sums, heading_of
from regfuncs.core.program import Program, derive_from
from regfuncs.core.sandwich import Sandwich, Tally, plain_summation
from regfuncs.core.saving import celled_for, is_plain
from regfuncs.core.solved import of_plain
from regfuncs.core.stage import notes_at
from regfuncs.errors import InputError


class Rereading:
    """For HC and clustered errors. Columns are the design's inputs and any weights, and y must be missing wherever a
    cluster is, as it was for the state."""

    def __init__(self, sums: Sums, errors: Errors, min_n: int) -> None:
        heading, guards = heading_of(sums.design), min(len(errors.guards), 1)
        if is_plain(heading, sums):
            encodings = (Encoding(Kind.PAIR),) * (len(heading.precisions) + heading.weighted)
            summation = plain_summation(encodings, heading.weighted, guards)
            self.sandwich = Sandwich(summation, errors)
            self.stage = self.sandwich.stage(of_plain(*finish([sums], min_n)[0]))
        else:
            celled = celled_for(heading, [sums], min_n, guards)
            summation, self.sandwich = celled.summation, Sandwich(celled.summation, errors)
            with celled.loaded(sums) as state:
                self.stage = self.sandwich.stage(summation.solved(state))
        self.labels = [column.labels for column in summation.inputs.values()] + [None] * heading.weighted
        self.numbered = {}  # the variable, for each input of numbers or dates that is a category
        for variable in [heading.design.variables[index] for index in heading.design.categories]:
            name, operand = variable.expression[:2]
            if name == "input":
                self.numbered[heading.design.inputs.index(operand)] = variable
            elif name not in CALENDARS:
                raise InputError(f"here, robust and clustered errors cannot take C({variable.name}); make it a column")
        self.notes = notes_at(address(np.frombuffer(self.stage)))

    @property
    def width(self) -> int:
        """Of a score. It is 0 if there is no fit, and so no need to read again."""
        return len(self.notes.tolerances)

    def _recoded(self, columns: Sequence[Column]) -> list[Column]:
        """The pass finds a level by its key, and a state keeps only its text."""
        return [
            _recoded(own, labels) if labels else _rekeyed(own, self.numbered[at]) if at in self.numbered else own
            for at, (own, labels) in enumerate(zip(columns, self.labels, strict=True))
        ]

    def tally(self, columns: Sequence[Column]) -> Tally:
        """Without clusters."""
        with self.sandwich.summed([self.stage], self._recoded(columns)) as (state,):
            return self.sandwich.tally(state)

    def scores(self, columns: Sequence[Column], clusters: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
        """The number of rows used, and the clusters that they are in with each one's scores. A cluster is a number."""
        guard = Column(clusters.astype(np.int64), Encoding(Kind.INT64))
        with self.sandwich.summed([self.stage], [*self._recoded(columns), guard]) as (state,):
            keys, scores = self.sandwich.clusters(state, 0)
            return self.sandwich.rows(state), keys[:, 0].astype(np.int64), scores[:, : self.width].copy()

    def finish(self, tally: Tally | None) -> tuple[bytes, Model]:
        return self.sandwich.conclude(self.notes, tally)


def _recoded(column: Column, labels: Labels) -> Column:
    """A label that the state lacks gets a code that the fit does not know."""
    places = {text: place for place, text in enumerate(labels.texts)}
    codes = [places.get(text, len(places)) for text in (column.labels.texts if column.labels else ())]
    return categories(np.array([*codes, -1])[np.where(column.values >= 0, column.values, -1).astype(int)], labels)


def _rekeyed(column: Column, variable: Variable) -> Column:
    """Decimals and times are a little off their levels' own values."""
    if column.encoding.divisor == 1 and column.encoding.kind != Kind.PAIR:
        return column
    (values,) = derive_from(Program(["value"]).pack([("input", "value")]), [column])
    is_known = np.isfinite(values.real)
    distinct, codes = np.unique(values[is_known], return_inverse=True)
    levels = [level_at(variable, column.kind, key.real, key.imag) for key in distinct.tolist()]
    values[is_known] = np.array([complex(*split(key_of_level(variable, column.kind, own))) for own in levels])[codes]
    return Column(values, Encoding(Kind.PAIR))
