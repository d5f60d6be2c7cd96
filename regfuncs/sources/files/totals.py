"""Telling rows of totals from data. A label only raises the question, and the numbers answer it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

_SUM = r"total(?:s|e|es|)|tota(?:al|ux)|sum(?:me|a|)|som(?:me|a)|(?:ins)?gesamt[a-z]*|zwischensumme|итого|всего"
_MEAN = r"averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio"
_HAN = r"[合总總総小][计計]|平均"
_WORD, _WHOLE = rf"(?:grand |sub[- ]?)?(?:{_SUM}|{_MEAN}|{_HAN})", "all|overall|world|combined"
LABEL = rf"(?i)^\W*(?:{_WORD}|{_WHOLE})(?:\W|$)|\W{_WORD}\W*$|{_HAN}"
_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    r"count|n": len,
    r"min(?:imum)?": np.min,
    r"max(?:imum)?": np.max,
    r"median": np.median,
    r"sd|st(?:d|andard)?\.? ?dev(?:iation)?|std": lambda values: np.std(values, ddof=1),
}
STATISTIC = rf"(?i:{'|'.join(_STATISTICS)})[.:]?"  # these matter only at the end of the table
ANY_LABEL = rf"{LABEL}|^ *{STATISTIC} *$"

TOLERANCE, NEAR = 1e-3, 0.02  # a total of rounded figures is not quite their sum
DEPTH, SCREENED = 6, 5000  # levels of subtotals; labelled rows that are enough to tell a category
NONE, SOME, ALL = 0, 1, 2  # how much of a row its numbers explain


class Labelled(NamedTuple):
    at: np.ndarray  # the rows' places among the data
    labels: np.ndarray  # empty for a row whose first cell is
    is_aside: np.ndarray  # the label is to the right of the numbers, where notes go


def find_totals(columns: Sequence[np.ndarray], rows: Labelled) -> tuple[dict[int, str], dict[int, str]]:
    """The rows that are totals, with their labels, and those that may be, with the reason. NaN is missing."""
    with np.errstate(all="ignore"):
        totals, doubts = _judge(columns, rows) if len(rows.at) and columns else ({}, {})
        rest = np.delete(np.arange(len(columns[0]) if columns else 0), list(totals))
        for end in rest[[0, -1]] if len(columns) > 1 and len(rest) > 3 else ():
            cells, sums = np.array([(column[end], np.nansum(column[rest])) for column in columns]).T
            if cells.all() and np.allclose(sums - cells, cells, TOLERANCE, 0):
                doubts.setdefault(int(end), "holds the sums of the other rows, so it may be their total")
    return totals, doubts


def is_labelled_total(label: str) -> bool:
    return bool(re.search(rf"(?i)(?:^|\W){_WORD}(?:\W|$)|{_HAN}", label))


def _judge(columns: Sequence[np.ndarray], rows: Labelled) -> tuple[dict[int, str], dict[int, str]]:
    names, kinds = np.unique(rows.labels.astype(str), return_inverse=True)

    def are(pattern: str) -> np.ndarray:
        return np.array([bool(re.search(pattern, name.strip(), re.IGNORECASE)) for name in names])[kinds]

    # Each column's sum and count: in the row, in the rows above it, and in the table.
    cells = np.column_stack([column[rows.at] for column in columns])
    running = (np.column_stack([np.nancumsum(column), np.cumsum(~np.isnan(column))]) for column in columns)
    through = np.stack([sums[np.append(rows.at, -1)] for sums in running], 1)
    own = np.stack([np.nan_to_num(cells), ~np.isnan(cells)], -1)
    above, whole, size = through[:-1] - own, through[-1], len(columns[0])
    may_average, is_empty, is_statistic = are(f"{_MEAN}|平均|{_WHOLE}"), are("^$"), are(f"^{STATISTIC}$")
    is_unmistakable = are(rf"^\W*(?:grand |sub[- ]?)(?:{_SUM})|[合总總総小][计計]")

    # A label that recurs, mostly on rows that are no totals, is a category: Poor, Average, Good.
    is_open, support = np.ones(len(cells), bool), np.zeros(len(cells), int)
    for limit in SCREENED, None, None:
        tried = np.flatnonzero(is_open & ~is_statistic)[:limit]
        support[tried] = _support(cells[tried], own[tried], above[tried], whole, may_average[tried])
        uses, hits = (np.bincount(kinds[tried], weights, len(names)) for weights in (None, support[tried] > 0))
        is_open &= (uses < 2)[kinds] | (2 * hits[kinds] >= uses[kinds] + may_average) | is_unmistakable
        is_open |= is_empty & (rows.at >= size - 2)
    is_first = rows.at == np.cumsum(is_open) - 1
    is_last = rows.at == size - np.cumsum(is_open[::-1])[::-1]
    data = [np.delete(column, rows.at[is_open]) for column in columns]
    data = [values[~np.isnan(values)] for values in data]
    for pattern, statistic in ({_MEAN: np.mean, "": np.mean} | _STATISTICS).items() if min(map(len, data)) > 1 else ():
        if (asked := is_last & are(f"^(?:{pattern})[.:]?$")).any():
            holds = _holds(cells[asked], np.array([statistic(values) for values in data])).all(1)
            support[asked] = np.maximum(support[asked], ALL * holds)

    support *= is_open
    is_bare, is_whole = are(rf"^\W*{_WORD}\W*$"), ~np.isnan(cells).any(1)
    is_sum = _holds(cells, np.array([values.sum() for values in data])).all(1)
    # A total may average a column, such as the price. Several such rows, or one that ends the table, are evidence.
    is_corroborated = (is_bare & is_last) | (are(rf"{_WORD}\W*$") & (np.count_nonzero(support[~is_empty]) > 1))
    is_total = ~is_empty & ((support == ALL) | ((support == SOME) & (is_corroborated | ~is_whole)))
    is_total |= is_empty & is_last & is_sum & (min(map(len, data)) > 2 and len(columns) > 1)
    follows_total = is_last & (np.cumsum(is_total & is_last) > 0)
    is_total |= follows_total & (support == ALL)

    largest = np.array([np.abs(values).max(initial=0) for values in data])
    stands_out = (np.abs(cells) > largest).all(1) & is_bare & ~may_average
    stands_out |= ((cells > 0.9 * np.array([np.abs(values).sum() for values in data])) & (cells > largest)).any(1) & (
        min(map(len, data)) > 2
    )
    is_claimed = (is_bare & (is_first | is_last)) | (stands_out & ~is_statistic & (~is_empty | is_last))
    is_claimed |= is_unmistakable | ((hits[kinds] > 0) & ~is_empty)
    is_claimed |= follows_total | (is_statistic & is_last & (np.count_nonzero(is_statistic & is_last) > 1))
    is_explained = (support > 0) & (~is_empty | is_last | (support == ALL))
    is_doubtful = is_open & is_whole & ~is_total & (is_explained | (is_claimed & ~rows.is_aside))

    doubts = {}
    for index in np.flatnonzero(is_doubtful):
        label = f"is labelled {names[kinds[index]].strip()[:60]!r}" if not is_empty[index] else "has no label"
        finding = "and may hold sums or means" if support[index] else "but does not hold the sums"
        doubts[int(rows.at[index])] = f"{label} {finding} of other rows"
    return dict(zip(rows.at[is_total].tolist(), rows.labels[is_total].tolist(), strict=True)), doubts


def _support(cells: np.ndarray, own: np.ndarray, above: np.ndarray, whole: np.ndarray, means: np.ndarray) -> np.ndarray:
    """How well some span of rows explains each. A total that is found is taken out, which shows the next level."""
    support = np.zeros(len(cells), int)
    for _ in range(DEPTH):
        is_found = support > 0
        upward = _spans(own, above, is_found)
        downward = (span[::-1] for span in _spans(own[::-1], (whole - above - own)[::-1], is_found[::-1]))
        for span in *upward, *downward, whole - own.sum(0)[None]:
            support = np.maximum(support, _explained(cells, span[..., 0], span[..., 1], means))
        if ((support > 0) == is_found).all():
            break
    return support


def _spans(own: np.ndarray, before: np.ndarray, is_found: np.ndarray) -> Iterator[np.ndarray]:
    """The sums back to the last open label, without the labelled rows; then with all but the totals, back to the last
    total, and to the start."""
    everywhere = np.ones(len(own), bool)
    for left_out, stops in (everywhere, ~is_found), (is_found, is_found), (is_found, ~everywhere):
        taken = own * left_out[:, None, None]
        sums = np.concatenate([np.zeros((1, *own.shape[1:])), before - np.cumsum(taken, 0) + taken])
        yield sums[1:] - sums[np.maximum.accumulate(np.append(0, stops * np.arange(1, len(own) + 1)))[:-1]]


def _explained(cells: np.ndarray, sums: np.ndarray, counts: np.ndarray, may_average: np.ndarray) -> np.ndarray:
    is_sum, is_mean, is_blank = _holds(cells, sums) & (counts > 0), _holds(cells, sums / counts), np.isnan(cells)
    is_telling = (counts > 2) | ((counts > 1) & (np.abs(cells) >= 100))  # 1 + 2 = 3 happens by chance
    has_sum, has_mean = (is_sum & (cells != 0)).any(1), may_average & (is_mean & (counts > 1)).any(1)
    is_near = (np.isclose(sums, cells, NEAR, 0) & (counts > 1)).all(1) & (cells.shape[1] > 1)
    some = (is_sum & is_telling & (cells != 0)).any(1) | is_near
    return np.where((is_sum | is_mean | is_blank).all(1) & (has_sum | has_mean), ALL, SOME * some)


def _holds(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Whether each cell is the value, perhaps rounded to as few as two digits."""
    error, size = np.abs(cells - values), np.abs(cells)
    last_digit = np.select([np.round(cells, decimals) == cells for decimals in range(3)], [1, 0.1, 0.01], 0)
    return (error <= TOLERANCE * size + 1e-12) | ((error <= last_digit / 2) & (error <= 0.05 * size))
