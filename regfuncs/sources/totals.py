"""Telling rows of totals from data."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import duckdb
import numpy as np

from regfuncs.errors import InputError
from regfuncs.sources.options import remedy
from regfuncs.sources.staging import Staged, count_of, is_bare_total

TOLERANCE = 1e-3  # a total of rounded figures is not quite their sum
RECENT_TOTALS = 64  # how far back a subtotal of subtotals can reach


class Section(NamedTuple):
    """A row that may be a total, and the rows from it up to the next."""

    row: int
    rows: int
    first: np.ndarray  # that row's value in each column
    sums: np.ndarray  # each column's sum and count


def find_totals(
    values: duckdb.DuckDBPyRelation, columns: Sequence[str], staged: Staged, choice: str | None, source: str
) -> list[int]:
    """The rows that hold the sums, or the means, of the data above them or of all the data."""
    if choice == "keep":
        return []
    sections = _sections(values, columns, staged)
    labels = {row: label.casefold() for row, label in ({staged.last_row: ""} | staged.labels).items()}
    totals = _matching(sections, labels)
    if choice == "drop":
        return sorted({*totals, *staged.labels})

    # A label that recurs, mostly on rows that are no totals, is a category: Poor, Average, Good.
    uses, matches = Counter(labels.values()), Counter(labels[row] for row in totals)
    labels = {row: label for row, label in labels.items() if uses[label] == 1 or 2 * matches[label] > uses[label]}
    totals = _matching(sections, labels)

    at_the_ends = {staged.first_row, *(section.row for section in takewhile(lambda s: s.rows == 1, sections[::-1]))}
    for row in sorted(labels.keys() - set(totals)):
        if matches[labels[row]] or (row in at_the_ends and is_bare_total(labels[row])):
            problem = f"is labelled {staged.labels.get(row, '')!r} but does not hold the sums of the other rows"
            raise InputError(f"row {row} of {source} {problem}; give {remedy('totals')}")
    if staged.last_row in totals and not labels[staged.last_row] and not staged.ends_unlabelled:
        problem = "holds the sums of the rows above, so it may be their total"
        raise InputError(f"row {staged.last_row} of {source} {problem}; give {remedy('totals')}")
    return totals


def _sections(values: duckdb.DuckDBPyRelation, columns: Sequence[str], staged: Staged) -> list[Section]:
    parts = [f"arg_min_null({name}, row)::DOUBLE, coalesce(fsum({name}::DOUBLE), 0), count({name})" for name in columns]
    outputs = ", ".join(["min(row), count(*)", *(parts or ["NULL, 0, 0"])])
    found = values.aggregate(outputs, f"section, row = {staged.last_row}").order("#1").fetchall()
    numbers = np.array([line[2:] for line in found], float).reshape(len(found), -1, 3)
    return [Section(line[0], line[1], own[:, 0], own[:, 1:]) for line, own in zip(found, numbers, strict=True)]


def _matching(sections: Sequence[Section], labels: dict[int, str]) -> list[int]:
    totals: list[int] = []
    so_far = np.zeros_like(sections[0].sums)
    starts = deque([so_far], RECENT_TOTALS)
    with np.errstate(invalid="ignore"):  # an infinity is refused later
        for index, (row, _, first, sums) in enumerate(sections):
            own = np.column_stack([np.nan_to_num(first), ~np.isnan(first)])
            spans = [so_far, *[so_far - start for start in starts]] if index else [sum(s.sums for s in sections) - own]
            if row in labels and any(holds(first, span, labels[row]) for span in spans):
                totals.append(row)
                starts.append(so_far)
                sums = sums - own
            so_far = so_far + sums
    return totals


def holds(cells: np.ndarray, span: np.ndarray, label: str) -> bool:
    """Whether the cells are the sums or means of a span of rows, given as each column's sum and count."""
    is_mean, tolerance = "average" in label or "mean" in label, TOLERANCE if is_bare_total(label) else 1e-9
    matches = [
        count > 0 and math.isclose(cell, total / count if is_mean else total, rel_tol=tolerance)
        for cell, (total, count) in zip(cells.tolist(), span.tolist(), strict=True)
    ]
    if not label:
        return len(matches) > 1 and all(matches) and bool(span[:, 1].min() > 2 and cells.all())
    # One column of sums is enough, since a total row may average the others, unless it is 0 or repeats a single row.
    convincing = bool((np.array(matches) & (cells != 0) & (span[:, 1] > 1)).any())
    return all(matches) or (convincing and not is_mean)


def totals_note(totals: Sequence[int], staged: Staged) -> list[str]:
    if not totals:
        return []
    first = f"row {totals[0]}" + (f", {label!r}" if (label := staged.labels.get(totals[0])) else "")
    return [f"Left out {count_of(len(totals), 'row')} of totals ({'the first is ' * (len(totals) > 1)}{first})."]
