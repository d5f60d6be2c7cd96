"""Robust, clustered and Newey-West errors: the second pass, and how its sums become a fit's covariance.

In the fit's orthonormal coordinates the bread is the identity, so the covariance is just the scores' products.
"""

import functools
import math
import os
import secrets
from collections.abc import Sequence
from typing import Any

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
from regfuncs.core.plan import default_names, raise_fault
from regfuncs.core.records import record_at, view
from regfuncs.core.solved import Solved
from regfuncs.core.stage import Notes, make_stage, notes_at
from regfuncs.core.state import Summation

_add, _adopt = Routine(kernels.scoring.add, 6), Routine(kernels.scored.adopt, 5)
_merge, _free = Routine(kernels.scored.merge, 5), Routine(kernels.scored.free, 3)
_SECRET = secrets.randbits(62)


@functools.lru_cache(maxsize=32)
def plain_summation(encodings: tuple[Encoding, ...], is_weighted: bool, guards: int) -> Summation:
    """For the second pass of a plain fit, whose inputs are x1…xk, y and any weights."""
    design = of_arguments("y", default_names(len(encodings) - 1 - is_weighted))
    return Summation(design, [Column(np.empty(0), own) for own in encodings], 0, guards=guards)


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

        def begin(state: int, group: int) -> None:
            raise_fault(_adopt.run(self.packed, state, stages[group], len(stages[group]), self.token))

        summer = Summer(self.packed, self.state_words, _add, _merge, _free, lambda fault, _: raise_fault(fault))
        parts = 1 if self.errors.is_ordered else os.cpu_count()
        with summed(summer, columns, codes, len(stages), parts, begin) as states:
            return [self.finish(state) for state in states]

    def finish(self, state: int) -> tuple[bytes, Model]:
        scored = record_at(state, SCORED)
        if not scored["stage"]:
            raise_fault(Fault.OTHER_ROWS)
        notes = notes_at(scored["stage"])
        model, size = notes.model._replace(errors=self.errors.text), len(notes.model.terms) + 1
        header, matrix = dict.fromkeys(list(Spread)[Spread.df : Spread.matrix], math.nan), np.zeros((size, size))
        header[Spread.df], header[Spread.full_leverage] = model.words[Head.df], scored["has_full_leverage"]
        if notes.tolerances:
            meat, scales = self._meat(state, scored, notes, header), np.array(notes.scales)
            matrix[np.ix_(notes.shown, notes.shown)] = meat * scales * scales[:, None]
        return with_covariance(notes.stats, model, list(header.values()), matrix)

    def _meat(self, state: int, scored: dict[str, Any], notes: Notes, header: dict[Spread, float]) -> np.ndarray:
        """With its small-sample factor. NaN if there is none."""
        stage, rows, df = record_at(scored["stage"], STAGE), scored["used"], notes.model.words[Head.df]
        width, total_at, moving_at, latest_at, end = score_offsets(stage["shown"], stage["ring"])
        work, own, kind = view(scored["work"], end, "f8"), slice(1, stage["shown"] + 1), self.errors.kind
        totals = work[total_at:moving_at].reshape(2, width).sum(0)[: own.stop]
        totals[0] -= notes.squares
        if rows != np.frombuffer(notes.stats)[Stat.n] or not (np.abs(totals) <= notes.tolerances).all():
            raise_fault(Fault.OTHER_ROWS)
        if kind == ErrorKind.cluster:
            return self._clustered(state, scored, notes, header)[own, own]
        lower = np.tril(work[:total_at].reshape(2, width, width).sum(0)[own, own])
        meat = lower + np.tril(lower, -1).T
        if kind == ErrorKind.newey_west:  # the moving sums that run past the last row are yet to be added
            latest = np.roll(work[latest_at:].reshape(-1, width)[:, own], -scored["summed"], axis=0)
            sums, header[Spread.lags] = latest[:0:-1].cumsum(0), self.errors.lags_for(rows)
            meat = (meat + sums.T @ sums) / (header[Spread.lags] + 1)
        if not df or scored["has_full_leverage"]:
            return meat * math.nan
        return meat * (rows / df if kind in (ErrorKind.hc1, ErrorKind.newey_west) else 1)

    def _clustered(self, state: int, scored: dict[str, Any], notes: Notes, header: dict[Spread, float]) -> np.ndarray:
        """The factor and the degrees of freedom are fixest's. An absorbed factor that is nested in the clusters costs
        no parameters, since the clusters' own count allows for it."""
        ways, model, rows = len(self.errors.guards), notes.model, scored["used"]
        tables = [record_at(state + self.clusters_at + way * KEYED.itemsize, KEYED) for way in range(2 * ways - 1)]
        scores = [view(own["payload"], own["count"] * own["words"], "f8").reshape(own["count"], -1) for own in tables]
        meat = np.sum([sign * (own.T @ own) for sign, own in zip((1, 1, -1), scores, strict=False)], axis=0)
        header.update(zip((Spread.first_clusters, Spread.second_clusters), map(len, scores[:ways]), strict=False))
        fewest, crossed = min(map(len, scores[:ways])), (1 << ways) - 1
        free = [count - 1 for at, count in enumerate(notes.levels) if scored["crossed"] >> 2 * at & 3 == crossed]
        parameters = model.words[Head.rank] + min(model.absorbed[0], 1 + sum(free))
        header[Spread.df] = fewest - 1
        if fewest < 2 or not model.words[Head.df]:
            return meat * math.nan
        return meat * (fewest / (fewest - 1) * (rows - 1) / (rows - parameters))
