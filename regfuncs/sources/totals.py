"""Telling rows of totals from data."""

import math
from collections import Counter, deque
from collections.abc import Sequence

import duckdb
import numpy as np

from regfuncs.errors import InputError
from regfuncs.sources.options import remedy
from regfuncs.sources.staging import Staged, count_of, is_bare_total

TOLERANCE = 1e-3  # a total of rounded figures is not quite their sum
RECENT_TOTALS = 64  # how far back a subtotal of subtotals can reach


def find_totals(
    values: duckdb.DuckDBPyRelation, columns: Sequence[str], staged: Staged, choice: str | None, source: str
) -> list[int]:
    """The labelled rows that hold the sums, or the means, of the data above them or of all the data."""
    if not staged.labels or choice == "keep":
        return []
    if choice == "drop":
        return [row for row, label in staged.labels.items() if label]
    # Each labelled row starts a section, but an unlabelled last row must be cut from its own.
    section = f"section + (row = {staged.last_row} AND {staged.labels.get(staged.last_row) == ''})::INT"
    parts = ", ".join(
        f"arg_min_null({name}, row)::DOUBLE, coalesce(fsum({name}::DOUBLE), 0), count({name})" for name in columns
    )
    sections = values.aggregate(f"min(row), {parts or 'NULL, 0, 0'}", section).order("#1").fetchall()
    numbers = np.array([found[1:] for found in sections], float).reshape(len(sections), -1, 3)

    totals: list[int] = []
    so_far = np.zeros((numbers.shape[1], 2))  # each column's sum and count over the data
    starts = deque([so_far], RECENT_TOTALS)
    for (row, *_), found in zip(sections, numbers, strict=True):
        first, whole = found[:, 0], found[:, 1:]
        own = np.column_stack([np.nan_to_num(first), ~np.isnan(first)])
        spans = (
            [so_far, *[so_far - start for start in starts]]
            if row != staged.first_row
            else [numbers[:, :, 1:].sum(0) - own]
        )
        if row in staged.labels and any(_holds(first, span, staged.labels[row]) for span in spans):
            totals.append(row)
            starts.append(so_far)
            whole = whole - own
        so_far = so_far + whole

    uses = Counter(staged.labels.values())  # a label that recurs is a category
    for row in {staged.first_row, staged.last_row}.difference(totals):
        if is_bare_total(label := staged.labels.get(row, "")) and uses[label] == 1:
            raise InputError(
                f"row {row} of {source} is labelled {label!r} but does not hold the sums of the other rows;"
                f" give {remedy('totals')}"
            )
    return totals


def _holds(cells: np.ndarray, span: np.ndarray, label: str) -> bool:
    is_mean = "average" in label.lower() or "mean" in label.lower()
    matches = [
        count > 0
        and math.isclose(cell, total / count if is_mean else total, rel_tol=TOLERANCE if is_bare_total(label) else 1e-9)
        for cell, (total, count) in zip(cells.tolist(), span.tolist(), strict=True)
    ]
    if not label:
        return len(matches) > 1 and all(matches) and span[:, 1].min() > 2
    # One column is enough, since a total row may average the others, but not if it only repeats a single row or 0.
    return all(matches) or any(
        match and cell != 0 and count > 1 for match, cell, count in zip(matches, cells, span[:, 1], strict=True)
    )


def totals_note(totals: Sequence[int], staged: Staged) -> list[str]:
    if not totals:
        return []
    first = f"row {totals[0]}" + (f", {label!r}" if (label := staged.labels[totals[0]]) else "")
    return [f"Left out {count_of(len(totals), 'row')} of totals ({'the first is ' * (len(totals) > 1)}{first})."]
