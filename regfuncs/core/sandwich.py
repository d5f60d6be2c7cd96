"""Robust, clustered and Newey-West errors: the second pass, and how its sums become a fit's covariance.

In the fit's orthonormal coordinates the bread is the identity, so the covariance is just the scores' products.
"""

import functools
import math
import os
import secrets
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import Column
from regfuncs.core.covariance import with_covariance
from regfuncs.core.design import of_arguments
from regfuncs.core.encoding import Encoding
from regfuncs.core.error_kinds import Errors
from regfuncs.core.layout import KEYED, SCORED, STAGE, ErrorKind, Fault, Head, Spread, Stat, score_offsets
from regfuncs.core.model import Model
from regfuncs.core.native import Routine
from regfuncs.core.parts import Summer, summed
from regfuncs.core.plan import FAULT_MESSAGES, default_names, raise_fault
from regfuncs.core.records import record_at, view
from regfuncs.core.solved import Solved
from regfuncs.core.stage import Notes, make_stage, notes_at
from regfuncs.core.state import Summation
from regfuncs.errors import InputError

_add, _adopt = Routine(kernels.scoring.add, 6), Routine(kernels.scored.adopt, 5)
_merge, _free = Routine(kernels.scored.merge, 5), Routine(kernels.scored.free, 3)
_SECRET = secrets.randbits(62)


@functools.lru_cache(maxsize=32)
def plain_summation(encodings: tuple[Encoding, ...], is_weighted: bool, guards: int) -> Summation:
    """For the second pass of a plain fit, whose inputs are x1…xk, y and any weights."""
    design = of_arguments("y", default_names(len(encodings) - 1 - is_weighted))
    return Summation(design, [Column(np.empty(0), own) for own in encodings], 0, guards=guards)


@dataclass(frozen=True)
class Tally:
    """What a second pass sums. Those of other rows add up, or with clusters those of other clusters."""

    rows: int
    totals: np.ndarray  # of the scores, the residual's first
    meat: np.ndarray  # their products
    clusters: np.ndarray  # how many in each of two ways
    has_full_leverage: int = 0
    crossed: int = 0  # as `layout.SCORED` has it

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.rows + other.rows,
            self.totals + other.totals,
            self.meat + other.meat,
            self.clusters + other.clusters,
            self.has_full_leverage | other.has_full_leverage,
            self.crossed | other.crossed,
        )


def tally_clusters(way: int, scores: np.ndarray, rows: int) -> Tally:
    """Of whole clusters of the first way, of the second, or of their intersections, which both have counted."""
    meat, is_first = (scores.T @ scores) * (1, 1, -1)[way], way == 0
    return Tally(rows * is_first, scores.sum(0) * is_first, meat, len(scores) * (np.arange(2) == way))


class Sandwich:
    """`summation` turns rows into the fit's plain terms and categories."""

    def __init__(self, summation: Summation, errors: Errors) -> None:
        self.packed, self.errors = summation.packed, errors
        self.clusters_at = SCORED.itemsize + KEYED.itemsize * (len(summation.groups) + len(summation.design.absorbed))
        self.state_words = (self.clusters_at + 3 * KEYED.itemsize) // 8
        self.token = hash((_SECRET, self.packed, errors.kind))  # a stage is trusted only with the program it is for

    def stage(self, solved: Solved) -> bytes:
        return make_stage(solved, self.errors, self.token)

    def fit(
        self, stages: Sequence[bytes], columns: Sequence[Column], codes: np.ndarray | None = None
    ) -> list[tuple[bytes, Model]]:
        """Of the columns in memory from which the stages were made. `codes` has each row's group."""
        times = columns[-1].values
        if self.errors.is_ordered and self.errors.guards and not (times[1:] > times[:-1]).all():
            order = np.argsort(times, kind="stable")
            columns = [column._replace(values=column.values[order]) for column in columns]
            codes = None if codes is None else codes[order]
        with self.summed(stages, columns, codes) as states:
            return [self.finish(state) for state in states]

    def summed(
        self, stages: Sequence[bytes], columns: Sequence[Column], codes: np.ndarray | None = None
    ) -> AbstractContextManager[list[int]]:
        def begin(state: int, group: int) -> None:
            raise_fault(_adopt.run(self.packed, state, stages[group], len(stages[group]), self.token))

        summer = Summer(self.packed, self.state_words, _add, _merge, _free, lambda fault, _: raise_fault(fault))
        return summed(summer, columns, codes, len(stages), 1 if self.errors.is_ordered else os.cpu_count(), begin)

    def finish(self, state: int) -> tuple[bytes, Model]:
        if not (stage := record_at(state, SCORED)["stage"]):
            raise_fault(Fault.OTHER_ROWS)
        notes = notes_at(stage)
        return self.conclude(notes, self.tally(state) if notes.tolerances else None)

    def rows(self, state: int) -> int:
        return record_at(state, SCORED)["used"]

    def clusters(self, state: int, way: int) -> tuple[np.ndarray, np.ndarray]:
        """Each one's key, and the sum of its scores."""
        table = record_at(state + self.clusters_at + way * KEYED.itemsize, KEYED)
        count, words = table["count"], table["words"]
        keys, scores = view(table["keys"], 2 * count, "f8"), view(table["payload"], count * words, "f8")
        return keys.reshape(count, 2), scores.reshape(count, words)

    def tally(self, state: int) -> Tally:
        scored = record_at(state, SCORED)
        stage, rows = record_at(scored["stage"], STAGE), scored["used"]
        width, total_at, moving_at, latest_at, end = score_offsets(stage["shown"], stage["ring"])
        work, size = view(scored["work"], end, "f8"), stage["shown"] + 1
        totals = work[total_at:moving_at].reshape(2, width).sum(0)[:size]
        if self.errors.kind == ErrorKind.cluster:
            ways = range(2 * len(self.errors.guards) - 1)
            first, *others = (tally_clusters(way, self.clusters(state, way)[1][:, :size], rows) for way in ways)
            return replace(sum(others, first), totals=totals, crossed=scored["crossed"])
        lower = np.tril(work[:total_at].reshape(2, width, width).sum(0)[:size, :size])
        meat = lower + np.tril(lower, -1).T
        if self.errors.is_ordered:  # the moving sums that run past the last row are yet to be added
            latest = np.roll(work[latest_at:].reshape(-1, width)[:, :size], -scored["summed"], axis=0)
            sums = latest[:0:-1].cumsum(0)
            meat = (meat + sums.T @ sums) / (self.errors.lags_for(rows) + 1)
        return Tally(rows, totals, meat, np.zeros(2), scored["has_full_leverage"])

    def conclude(self, notes: Notes, tally: Tally | None) -> tuple[bytes, Model]:
        """A fit that is undefined needs no tally."""
        model, size = notes.model._replace(errors=self.errors.text), len(notes.model.terms) + 1
        header, matrix = dict.fromkeys(list(Spread)[Spread.df : Spread.matrix], math.nan), np.zeros((size, size))
        header[Spread.df], header[Spread.full_leverage] = model.words[Head.df], tally.has_full_leverage if tally else 0
        if notes.tolerances:
            if not tally or not _is_of_fitted_rows(tally, notes):
                raise InputError(FAULT_MESSAGES[Fault.OTHER_ROWS])
            meat, scales = tally.meat[1:, 1:] * self._factor(tally, notes, header), np.array(notes.scales)
            matrix[np.ix_(notes.shown, notes.shown)] = meat * scales * scales[:, None]
        return with_covariance(notes.stats, model, list(header.values()), matrix)

    def _factor(self, tally: Tally, notes: Notes, header: dict[Spread, float]) -> float:
        """For a small sample. NaN if there is no covariance."""
        kind, df = self.errors.kind, notes.model.words[Head.df]
        if kind == ErrorKind.cluster:
            return self._cluster_factor(tally, notes, header)
        if kind == ErrorKind.newey_west:
            header[Spread.lags] = self.errors.lags_for(tally.rows)
        # With as many lags as rows, more only shrink the variance: the scores add up to 0.
        if not df or tally.has_full_leverage or header[Spread.lags] >= tally.rows:
            return math.nan
        return tally.rows / df if kind in (ErrorKind.hc1, ErrorKind.newey_west) else 1

    def _cluster_factor(self, tally: Tally, notes: Notes, header: dict[Spread, float]) -> float:
        """The factor and the degrees of freedom are fixest's. An absorbed factor that is nested in the clusters costs
        no parameters, since the clusters' own count allows for it."""
        ways, model, rows = len(self.errors.guards), notes.model, tally.rows
        header.update(zip((Spread.first_clusters, Spread.second_clusters), tally.clusters[:ways], strict=False))
        fewest, crossed = min(tally.clusters[:ways]), (1 << ways) - 1
        free = [count - 1 for at, count in enumerate(notes.levels) if tally.crossed >> 2 * at & 3 == crossed]
        parameters = model.words[Head.rank] + min(model.absorbed[0], 1 + sum(free))
        header[Spread.df] = fewest - 1
        if fewest < 2 or not model.words[Head.df]:
            return math.nan
        return fewest / (fewest - 1) * (rows - 1) / (rows - parameters)


def _is_of_fitted_rows(tally: Tally, notes: Notes) -> bool:
    expected = notes.squares * (np.arange(len(tally.totals)) == 0)
    return tally.rows == np.frombuffer(notes.stats)[Stat.n] and bool(
        np.all(abs(tally.totals - expected) <= notes.tolerances)
    )
