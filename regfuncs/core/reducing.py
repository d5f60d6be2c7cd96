"""From the solution of a swept state to the fit that users see: its shown terms, and each absorbed level's effect."""

from collections.abc import Sequence

import numpy as np

from regfuncs.core.absorbed import Effects, Factor, level_keys, pack_section
from regfuncs.core.design import Variable
from regfuncs.core.layout import (
    COLUMN,
    HAS_ABSORBED,
    HAS_INTERCEPT,
    HEAD_WORDS,
    INLINE,
    PLAN,
    STRAY,
    Head,
    Stat,
    model_offsets,
)
from regfuncs.core.levels import Labels, too_close
from regfuncs.core.records import view
from regfuncs.core.solved import Lookup, Solved
from regfuncs.core.sweeping import Sweep


def lookups_of(sweep: Sweep) -> list[Lookup]:
    return [
        Lookup(
            view(table["keys"], 16 * table["count"], "u1"),
            view(table["text"], table["text_used"], "u1"),
            None if at == sweep.swept else sweep.columns(at)[:, None],
        )
        for at, table in enumerate(sweep.tables)
    ]


def reduced(solved: Solved, sweep: Sweep, labels: Sequence[Labels | None], sections: bytes) -> tuple[bytes, bytes]:
    """The statistics and the model's numbers. `labels` are what each factor's codes stand for, if it has codes."""
    stats, numbers = np.frombuffer(solved.stats).copy(), _shown_numbers(solved, sweep)
    n, df, ss_model, ss_residual = stats[Stat.n], *numbers[[Head.df, Head.ss_model, Head.ss_residual]]
    by_hidden = max(stats[Stat.ss_y] - ss_model - ss_residual, 0.0) * (n - df - numbers[Head.rank] > sweep.levels)
    with np.errstate(all="ignore"):
        ss_absorbed = sweep.between[-1] + by_hidden if df == df else np.nan
        total = ss_absorbed + ss_model + ss_residual
        stats[Stat.r2] = (ss_absorbed + ss_model) / total
        stats[Stat.adj_r2] = 1 - ss_residual / df / (total / (n - 1))
    stats[Stat.intercept] = np.nan
    head = numbers.tobytes() + sections
    effects = _effects(solved, sweep, labels) if df == df else _no_effects(solved, sweep)
    return stats.tobytes(), b"".join([head, *pack_section(n - df - numbers[Head.rank], ss_absorbed, effects, head)])


def _shown_numbers(solved: Solved, sweep: Sweep) -> np.ndarray:
    """The terms within the levels are a model of their own, with no intercept. Fitted values start from y's shift."""
    whole, old, hidden = np.frombuffer(solved.whole.numbers), solved.whole.offsets, sweep.hidden
    count = len(solved.model.terms)
    new, columns = model_offsets(count, 1), np.concatenate([[0], hidden + 1 + np.arange(count + 1)])
    rows, within = np.tril_indices(count + 2, -1)
    wide = np.concatenate(
        [
            old.centres + columns[1:-1] - 1,
            old.pivots + columns[:-1],
            old.basis + columns[rows] * (columns[rows] - 1) // 2 + columns[within],
        ]
    )
    places = (
        np.arange(HEAD_WORDS),
        old.estimates + columns[:-1],
        old.errors + columns[:-1],
        old.reaches + columns[1:-1] - 1,
    )
    numbers = whole[np.concatenate([*places, wide, wide + old.gap])]
    constants = np.concatenate([[new.pivots], new.basis + np.flatnonzero(within == 0)])
    numbers[constants] = numbers[constants + new.gap] = 0
    numbers[constants[-1]] = sweep.shifts[-1]
    numbers[[new.estimates, new.errors]] = np.nan
    numbers[Head.terms], numbers[Head.rank] = count, numbers[Head.rank] - 1
    numbers[Head.flags] = int(numbers[Head.flags]) & ~HAS_INTERCEPT | HAS_ABSORBED
    return numbers


def _no_effects(solved: Solved, sweep: Sweep) -> Effects:
    nothing = np.empty(0)
    return Effects(np.zeros(len(solved.model.terms) + 1), [Factor(nothing, None, nothing, nothing)] * len(sweep.counts))


def _effects(solved: Solved, sweep: Sweep, labels: Sequence[Labels | None]) -> Effects:
    null, tolerance = _null_mix(solved, sweep)
    mixes = np.concatenate([solved.mixes([len(solved.whole.terms) + 1]), null[:, :, None]], axis=2)
    swept = np.empty((sweep.levels, 2, 2))
    sweep.project(mixes, swept)
    factors = []
    for at, lookup in enumerate(lookups_of(sweep)):
        own = swept if lookup.columns is None else mixes[lookup.columns[:, 0]]
        keys, text = _levels(solved.model.design.absorbed[at], lookup, bool(sweep.tables[at]["texts"]), labels[at])
        factors.append(Factor(keys, text, np.negative(own[:, :, 0].T, order="C").ravel(), own[:, 0, 1].copy()))
    return Effects(np.concatenate([[tolerance], null[1 + sweep.hidden : -2, 0]]), factors)


def _null_mix(solved: Solved, sweep: Sweep) -> tuple[np.ndarray, float]:
    """A mix of the ways in which columns depend on each other, with how far from 0 the inputs' rounding can take it."""
    words, offsets = np.frombuffer(solved.whole.numbers), solved.whole.offsets
    dropped = np.flatnonzero(words[offsets.pivots : offsets.basis] == 0)
    ways, reaches = solved.mixes(dropped.tolist())[:, 0], words[offsets.reaches : offsets.centres]
    spreads = np.concatenate([np.ones(sweep.hidden), sweep.norms[1 + sweep.hidden : -1] / sweep.norms[0]])
    sizes = spreads @ np.abs(ways[1:-2])
    sizes = np.where(sizes > 0, sizes, np.where(reaches[dropped - 1] > 0, reaches[dropped - 1], 1))
    null = ways @ (np.sqrt(2 + np.sin(dropped) ** 2) / sizes)  # no pattern of rows makes these weights cancel
    rounding = np.frombuffer(sweep.plan.packed, COLUMN, len(reaches), PLAN.itemsize)["rounding"]
    tolerance = STRAY * len(dropped) + 32 * np.abs(null[1:-2]) @ (rounding * reaches)
    return np.column_stack([null, np.zeros(len(null))]), float(tolerance)


def _levels(factor: Variable, lookup: Lookup, is_text: bool, labels: Labels | None) -> tuple[np.ndarray, bytes | None]:
    """As a Factor has them."""
    if is_text:
        lengths = lookup.keys.view("u4")[::4].astype(np.int64)
        ends, inside = lengths.cumsum(), 16 * np.arange(len(lengths)) + 4
        starts = np.where(lengths > INLINE, len(lookup.keys) + lookup.keys.view("i8")[1::2], inside)
        places = np.repeat(starts - (ends - lengths), lengths)
        places += np.arange(len(places))
        return ends.astype(float), np.concatenate([lookup.keys, lookup.text])[places].tobytes()
    pairs = lookup.keys.view("c16")
    if labels:
        texts = [labels.texts[code].encode(errors="replace") for code in pairs.real.astype(int).tolist()]
        return np.fromiter(map(len, texts), float, len(texts)).cumsum(), b"".join(texts)
    if (keys := level_keys(pairs)) is not pairs and len(np.unique(keys)) < len(keys):
        raise too_close(factor)
    return np.concatenate([keys.real, keys.imag]), None
