"""Telling rows of totals from data. A label only raises the question, and the numbers answer it."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

_SUM = r"total(?:s|e|es|)|tota(?:al|ux)|sum(?:me|a|)|som(?:me|a)|(?:ins)?gesamt[a-z]*|zwischensumme|итого|всего"
_MEAN = r"averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio"
_HAN = r"[合总總総小][计計]|平均"
_PART, _WHOLE = "(?:grand |sub[- ]?|sous[- ])", "all|overall|world|combined"
_WORD = rf"(?:{_PART}|weighted )?(?:{_SUM}|{_MEAN}|{_HAN})"
_BARE_WHOLE = "(?:overall|combined|all(?-i: [a-z]+)?)"  # All ages, but not All Saints
LABEL = rf"(?i)^\W*(?:{_WORD}|{_WHOLE})(?:\W|$)|\W{_WORD}\W*$|{_HAN}"
_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    r"count": len,
    r"min(?:imum)?": np.min,
    r"max(?:imum)?": np.max,
    r"median": np.median,
    r"sd|st(?:d|andard)?\.? ?dev(?:iation)?|std": lambda values: np.std(values, ddof=1),
}
STATISTIC = rf"(?i:{'|'.join(_STATISTICS)})[.:]?"  # these matter only at the end of the table
ANY_LABEL = rf"{LABEL}|^ *{STATISTIC} *$"

TOLERANCE, NEAR = 1e-3, 0.02  # a total of rounded figures is not quite their sum
DEPTH, SCREENED = 6, 5000  # levels of subtotals; labelled rows that are enough to tell a category
FEW = 6
SOME, ALL = 1, 2  # how much of a row its numbers explain


class Labelled(NamedTuple):
    at: np.ndarray  # the rows' places among the data
    labels: np.ndarray  # empty for a row whose first cell is
    is_aside: np.ndarray  # the label is to the right of the numbers, where notes go
    is_group: np.ndarray  # the label is the row's group, so the row is fitted apart from the others


class Verdict(NamedTuple):
    totals: dict[int, str]  # with their labels
    doubts: dict[int, str]  # rows that may be totals, with the reason
    grand_total: int | None = None  # a row that shows that there are subtotals, which cannot be found


def find_totals(columns: Sequence[np.ndarray], rows: Labelled, may_end_early: bool) -> Verdict:
    """NaN is missing. With `may_end_early`, a few rows after what looks like the final total are in doubt."""
    if not columns:
        return Verdict({}, {})
    size = len(columns[0])
    with np.errstate(all="ignore"):
        totals, doubts = _Evidence(columns, rows).judge() if len(rows.at) else ({}, {})
        rest, grand_total = np.delete(np.arange(size), list(totals)), None
        for end in rest[[0, -1]].tolist() if len(columns) > 1 and len(rest) > 3 else ():
            cells, sums = np.array([(column[end], np.nansum(column[rest])) for column in columns]).T
            times = round(min(max(np.nan_to_num(sums[0] / cells[0]) - 1, 0), DEPTH + 2))  # each row was counted
            if 0 < times <= DEPTH + 1 and cells.all() and np.allclose(sums - cells, times * cells, TOLERANCE, 0):
                if times == 1:
                    doubts.setdefault(end, "holds the sums of the other rows, so it may be their total")
                elif end in rows.at and len(rest) > 2 * times + 2:
                    grand_total = end
    last = max(totals, default=0)
    if may_end_early and re.fullmatch(rf"(?i)\W*(?:grand )?(?:{_SUM}|{_MEAN})\W*", totals.get(last, "")):
        for after in range(last + 1, size) if size - last <= min(FEW + 1, last / 2) and len(totals) < FEW else ():
            if not any(np.isnan(column[after]) for column in columns):
                doubts.setdefault(after, f"follows the row labelled {totals[last].strip()!r}, so it may be no data")
    return Verdict(totals, doubts, grand_total)


def is_labelled_total(label: str) -> bool:
    return bool(re.search(rf"(?i)(?:^|\W){_WORD}(?:\W|$)|{_HAN}", label))


class _Evidence:
    """What the numbers say of each labelled row. Its arrays have an item for each."""

    def __init__(self, columns: Sequence[np.ndarray], rows: Labelled) -> None:
        self.rows, size = rows, len(columns[0])
        self.names, self.kinds = np.unique(rows.labels.astype(str), return_inverse=True)
        shapes = [re.sub(r"\d+", "0", name.strip()) for name in self.names.tolist()]  # Shop 1 Total, Shop 2 Total, …
        self.shapes, shape_of_name = np.unique(shapes, return_inverse=True)
        self.shape_of_row = shape_of_name[self.kinds]
        self.cells = np.column_stack([column[rows.at] for column in columns])
        self.is_empty, self.is_statistic = self.are("^$"), self.are(f"^{STATISTIC}$")
        self.may_average = self.are(f"{_MEAN}|平均|{_WHOLE}")
        self.is_unmistakable = self.are(rf"^\W*{_PART}(?:{_SUM})|[合总總総小][计計]")
        self._try_spans(columns)
        self.is_first = rows.at == np.cumsum(self.is_open) - 1
        self.is_last = rows.at == size - np.cumsum(self.is_open[::-1])[::-1]
        data = [np.delete(column, rows.at[self.is_open]) for column in columns]
        self.data = [values[~np.isnan(values)] for values in data]
        self.count = min(map(len, self.data))
        for pattern, statistic in ({_MEAN: np.mean, "": np.mean} | _STATISTICS).items() if self.count > 1 else ():
            if (asked := self.is_last & self.are(f"^(?:{pattern})[.:]?$")).any():
                self.support[asked & _holds(self.cells, self.of_data(statistic)).all(1)] = ALL
        self.support *= self.is_open

    def are(self, pattern: str) -> np.ndarray:
        return np.array([bool(re.search(pattern, shape, re.IGNORECASE)) for shape in self.shapes])[self.shape_of_row]

    def of_data(self, statistic: Callable[[np.ndarray], float]) -> np.ndarray:
        return np.array([statistic(values) for values in self.data])

    def _try_spans(self, columns: Sequence[np.ndarray]) -> None:
        """A label that recurs, mostly on rows that are no totals, is a category: Poor, Average, Good. The other rows
        stay open."""
        # Each column's sum and count: in the row, in the rows above it, and in the table.
        at, cells, kinds = self.rows.at, self.cells, self.kinds
        running = (np.column_stack([np.nancumsum(column), np.cumsum(~np.isnan(column))]) for column in columns)
        through = np.stack([sums[np.append(at, -1)] for sums in running], 1)
        own = np.stack([np.nan_to_num(cells), ~np.isnan(cells)], -1)
        above, whole = through[:-1] - own, through[-1]
        self.is_open, self.support = np.ones(len(at), bool), np.zeros(len(at), int)
        for limit in SCREENED, None, None:
            tried = np.flatnonzero(self.is_open & ~self.is_statistic)[:limit]
            self.support[tried] = _support(cells[tried], own[tried], above[tried], whole, self.may_average[tried])
            uses, self.hits = (
                np.bincount(kinds[tried], weights, len(self.names))[kinds]
                for weights in (None, self.support[tried] > 0)
            )
            self.is_open &= (uses < 2) | (2 * self.hits >= uses + self.may_average) | self.is_unmistakable
            self.is_open |= self.is_empty & (at >= len(columns[0]) - 2)
        # A category may still be the others' total, as Total is beside Female and Male.
        blocks = np.column_stack([np.bincount(kinds, sums)[kinds] for sums in own[..., 0].T])
        self.is_block = ~self.is_open & (np.isclose(2 * blocks, whole[:, 0], TOLERANCE, 0) & (blocks != 0)).any(1)

    def judge(self) -> tuple[dict[int, str], dict[int, str]]:
        rows, support, is_empty, is_last = self.rows, self.support, self.is_empty, self.is_last
        is_bare, is_whole = self.are(rf"^\W*(?:{_WORD}|{_BARE_WHOLE})\W*$"), ~np.isnan(self.cells).any(1)
        # A total may average a column, such as the price. Several such rows, or one that ends the table, are evidence.
        is_corroborated = (is_bare & is_last) | (self.are(rf"{_WORD}\W*$") & (np.count_nonzero(support[~is_empty]) > 1))
        is_total = ~is_empty & ((support == ALL) | ((support == SOME) & (is_corroborated | ~is_whole)))
        # Counts of 0 to 3 agree with some span by chance, so they cannot settle a label that may be a level.
        is_slight = (np.isin(self.cells, range(4)) | np.isnan(self.cells)).all(1)
        is_total &= ~(is_slight & is_bare & ~self.is_unmistakable & is_whole)
        is_named = self.are(rf"\w\W+{_WORD}\W*$") & ~is_bare  # North Total
        is_like_a_total = is_named & is_slight & (is_named & is_total).any()
        is_total |= is_like_a_total & ~self.cells.any(1)
        if self.count > 2 and len(self.data) > 1:
            is_total |= is_empty & is_last & _holds(self.cells, self.of_data(np.sum)).all(1)
        follows_total = is_last & (np.cumsum(is_total & is_last) > 0)
        is_total |= follows_total & (support == ALL)

        is_explained = (support > 0) & (~is_empty | is_last | (support == ALL))
        is_claimed = self._is_claimed(is_bare) | follows_total | is_like_a_total
        is_doubtful = self.is_open & ~is_total & (is_explained | (is_claimed & ~rows.is_aside))
        is_doubtful |= self.is_block & self.are(rf"^\W*(?:{_PART}?(?:{_SUM})|{_BARE_WHOLE})\W*$") & ~rows.is_group
        doubts = {}
        for index in np.flatnonzero(is_doubtful & is_whole):
            label = "has no label" if is_empty[index] else f"is labelled {rows.labels[index].strip()[:60]!r}"
            may_hold = support[index] or self.is_block[index]
            finding = "and may hold sums or means" if may_hold else "but does not hold the sums"
            doubts[int(rows.at[index])] = f"{label} {finding} of other rows"
        return dict(zip(rows.at[is_total].tolist(), rows.labels[is_total].tolist(), strict=True)), doubts

    def _is_claimed(self, is_bare: np.ndarray) -> np.ndarray:
        """Whether a row's label, place or size says that it is no data, though no sums bear that out."""
        is_larger = np.abs(self.cells) > self.of_data(lambda values: np.abs(values).max(initial=0))
        outweighs = is_larger & (self.cells > 0.9 * self.of_data(lambda values: np.abs(values).sum()))
        stands_out = (is_larger.all(1) & is_bare & ~self.may_average) | (outweighs.any(1) & (self.count > 2))
        ends_statistics = self.is_statistic & self.is_last
        return (
            self.is_unmistakable
            | (is_bare & (self.is_first | self.is_last))
            | (stands_out & ~self.is_statistic & (~self.is_empty | self.is_last))
            | ((self.hits > 0) & ~self.is_empty)
            | (ends_statistics & (len(set(self.kinds[ends_statistics])) > 1))
        )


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
    is_telling &= (np.abs(cells) >= 10) | (cells != np.round(cells))
    has_sum, has_mean = (is_sum & (cells != 0)).any(1), may_average & (is_mean & (counts > 1)).any(1)
    is_near = (np.isclose(sums, cells, NEAR, 0) & (counts > 1)).all(1) & (cells.shape[1] > 1)
    some = (is_sum & is_telling).any(1) | is_near
    return np.where((is_sum | is_mean | is_blank).all(1) & (has_sum | has_mean), ALL, SOME * some)


def _holds(cells: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Whether each cell is the value, perhaps rounded to as few as two digits."""
    error, size = np.abs(cells - values), np.abs(cells)
    last_digit = np.select([np.round(cells, decimals) == cells for decimals in range(3)], [1, 0.1, 0.01], 0)
    return (error <= TOLERANCE * size + 1e-12) | ((error <= last_digit / 2) & (error <= 0.05 * size))
