"""Solving a fit with absorbed effects, exactly and with no iteration.

The factor that has most levels is swept out of the sums. The other factors' levels become hidden terms, ahead of those
that are shown, and the usual solution decides their rank. The stored model keeps the shown terms' part of that.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import address
from regfuncs.core.layout import KEYED, LINK, LOG, PLAN, PROGRAM, WALK, WIDTH
from regfuncs.core.native import Routine
from regfuncs.core.plan import Plan, raise_fault, swept_plan
from regfuncs.core.records import packed, record_at, view

PART_LEVELS, MOST_PARTS = 1 << 14, 4  # the parts are the same on any machine

_sort, _fill = Routine(kernels.logs.sort_log, 4), Routine(kernels.sweeping.fill_levels, 4)
_add_between, _sweep = Routine(kernels.sweeping.add_between, 2), Routine(kernels.sweeping.sweep, 4)
_project = Routine(kernels.sweeping.project, 5)


class Walk(NamedTuple):
    fields: dict[str, int]
    arrays: list[np.ndarray]  # that the fields point to


class Sweep:
    """A state's factors. It is valid while the state lives."""

    def __init__(self, program: bytes, state: int, shown: Plan) -> None:
        header = np.frombuffer(program, PROGRAM, 1)[0]
        self.width, self.held, factors = (int(header[name]) for name in ("width", "held", "factors"))
        self.origin = view(state + 8 * int(header["absorbed_at"]), self.width, "f8")
        tables_at = address(self.origin) + 8 * self.width
        self.tables: list[dict[str, Any]] = [record_at(tables_at + at * KEYED.itemsize, KEYED) for at in range(factors)]
        self.logs_at = tables_at + factors * KEYED.itemsize
        self.counts = [table["count"] for table in self.tables]
        self.swept = int(np.argmax(self.counts))
        self.levels, self.hidden = self.counts[self.swept], sum(self.counts) - self.counts[self.swept]
        self.plan = swept_plan(shown, self.levels, self.hidden)
        self.header = np.frombuffer(self.plan.packed, PLAN, 1)[0]

    def columns(self, factor: int) -> np.ndarray:
        """The hidden terms of a factor that is not the one swept."""
        first = 1 + sum(count for at, count in enumerate(self.counts[:factor]) if at != self.swept)
        return np.arange(first, first + self.counts[factor])

    def run(self, sums: np.ndarray, plain: np.ndarray, in_cells: np.ndarray) -> None:
        """Complete an assembled state. `plain` and `in_cells` give the design's column, or -1, for each of the state's
        plain columns and for each of its cells' terms."""
        self.shifts = np.concatenate([[0.0], sums[self.header["shift_at"] :][: len(self.plan.terms) + 1]])
        self.between = sums[self.header["between_at"] :]
        for factor in range(len(self.counts) if self.levels else 0):
            walk = self._walk(factor, plain, in_cells)
            if factor == self.swept:
                self.walk = walk
            else:
                record = packed(WALK, stop=self.counts[factor], **walk.fields)
                raise_fault(_fill.run(record, int(self.columns(factor)[0]), self.plan.packed, address(sums)))
        diagonal = np.arange(len(self.shifts))
        self.norms = np.abs(sums[diagonal * (diagonal + 3) // 2]) ** 0.5
        if self.levels:
            side = -(-(len(self.plan.terms) + 2) // WIDTH) * WIDTH
            squares = np.zeros((len(self._parts()), 2, side, side))
            self._in_parts(lambda part, walk: _add_between.run(walk, address(squares[part])))
            _sweep.run(self.plan.packed, address(sums), address(squares), len(squares))

    def _walk(self, factor: int, plain: np.ndarray, in_cells: np.ndarray) -> Walk:
        places = np.full(self.width, -1)
        places[: len(plain)] = plain
        origin, shift = np.where(places < 0, 0, self.origin), np.where(places < 0, 0, self.shifts[places])
        with np.errstate(all="ignore"):
            high = origin - shift
            offsets = np.concatenate([high, (origin - (high - (high - origin))) - (shift + (high - origin))])
        # A pair of factors is walked once: by the one that is swept, or else by the first.
        others = [at for at in range(len(self.counts)) if at != self.swept and (factor == self.swept or at > factor)]
        maps, links = [in_cells, *map(self.columns, others)], []
        for other, columns in zip([factor, *others], maps, strict=True):
            log = self.logs_at + (min(factor, other) * len(self.counts) + max(factor, other)) * LOG.itemsize
            raise_fault(_sort.run(log, int(other < factor), self.counts[factor], self.held))
            links.append(packed(LINK, side=other < factor, places=address(columns), **record_at(log, LOG)))
        linked = np.frombuffer(b"".join(links), np.int64)
        fields = {"payload": self.tables[factor]["payload"], "width": self.width, "columns": len(self.plan.terms) + 2}
        fields |= {
            "places": address(places),
            "offsets": address(offsets),
            "links": len(links),
            "links_at": address(linked),
        }
        return Walk(fields, [places, offsets, linked, *maps])

    def _parts(self) -> Sequence[range]:
        size = max(-(-self.levels // MOST_PARTS), PART_LEVELS)
        return [range(start, min(start + size, self.levels)) for start in range(0, self.levels, size)]

    def _in_parts(self, work: Any) -> None:
        walks = [packed(WALK, first=part.start, stop=part.stop, **self.walk.fields) for part in self._parts()]
        if len(walks) == 1:
            return raise_fault(work(0, walks[0]))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return raise_fault(max(pool.map(work, range(len(walks)), walks)))

    def project(self, mixes: np.ndarray, result: np.ndarray, weight_at: int = 0) -> None:
        """What each swept level adds to mixes of the columns, so that they have a mean of 0 within it. Both arrays are
        indexed by a column or a level, then hi or lo, then the mix."""
        padded = np.concatenate([mixes.ravel(), np.zeros(WIDTH)])
        self._in_parts(lambda _, walk: _project.run(walk, address(padded), mixes.shape[2], weight_at, address(result)))
