"""Between the states that kernels sum and stored ones. A stored state is loaded to be read, never to be added to."""

import contextlib
import functools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import Column, address
from regfuncs.core.design import CATEGORY, DATE, NUMBER, Design, Variable
from regfuncs.core.encoding import UNIX_EPOCH_SERIAL, Encoding, split
from regfuncs.core.layout import CELL, MAX_SUMMED, PROGRAM, STATE_HEAD, TABLE, Kind, state_offsets
from regfuncs.core.levels import Labels, key_of_level, level_at, level_of, sorted_texts, too_close
from regfuncs.core.native import Routine
from regfuncs.core.plan import Plan, make_plan, raise_fault
from regfuncs.core.portable import (
    FLAWS,
    NO_CELLS,
    PRECISIONS,
    UNKNOWN_CONTENT,
    Heading,
    Sums,
    Tag,
    heading_text,
    sealed,
    sections_of,
)
from regfuncs.core.records import view
from regfuncs.core.state import Summation
from regfuncs.errors import InputError

_export = Routine(kernels.exporting.export, 4)
_KINDS = dict(zip(PRECISIONS, (Kind.PAIR, Kind.FLOAT64, Kind.FLOAT32), strict=True))
_LETTERS = {kind: letter for letter, kind in _KINDS.items()}
_HEAD_WORDS = STATE_HEAD.itemsize // 8


def heading_for(design: Design, inputs: Sequence[Column], is_named: bool) -> Heading:
    """`inputs` are the design's, and then any weights."""
    own = inputs[: len(design.inputs)]
    return Heading(
        design.with_kinds("".join(column.kind for column in own)),
        len(inputs) > len(own),
        is_named,
        "".join(_LETTERS.get(column.encoding.kind, PRECISIONS[0]) for column in own),
        tuple(_order(labels) if labels and labels.is_declared else None for _, _, labels in own),
    )


def _order(labels: Labels) -> tuple[str, ...]:
    return tuple(labels.texts if labels.declared is None else map(level_of, labels.declared))


@contextlib.contextmanager
def _checking() -> Iterator[None]:
    try:
        yield
    except FLAWS:
        raise InputError(UNKNOWN_CONTENT) from None


class _Places(NamedTuple):
    stored: np.ndarray  # where a plain state has each of the stored words
    anchor: int | None

    def fill(self, states: np.ndarray, words: np.ndarray) -> None:
        states[..., self.stored] = words
        if self.anchor is not None:  # a part's whole weight says as well as one row's whether to take its shifts
            states[..., self.anchor] = states[..., 0]


@functools.lru_cache(maxsize=64)
def _places(predictors: int, degree: int, weighted: bool) -> _Places:
    at = state_offsets(predictors, degree, weighted)
    runs = (at["count_at"], 2), (at["shift_at"], predictors + 1), (0, at["entries"]), (at["low_at"], at["entries"])
    stored = np.concatenate([start + np.arange(count) for start, count in runs])
    return _Places(stored, at["anchor_at"] if weighted else None)


def _plain_places(heading: Heading) -> _Places:
    return _places(len(heading.design.variables), len(heading.design.variables[0].parts), heading.weighted)


def is_plain(heading: Heading, sums: Sums) -> bool:
    """Whether it has only a plain state's sums."""
    return len(sums.numbers) == _plain_length(heading)


@functools.lru_cache(maxsize=64)
def _plain_length(heading: Heading) -> int | None:
    with _checking():
        return heading.design.plain_degree(False) and 8 * (len(_plain_places(heading).stored) + 1)


@functools.lru_cache(maxsize=64)
def real_plan(heading: Heading, min_n: int = 0) -> Plan:
    """For a plain design's loaded states."""
    design = heading.design
    encodings = tuple(Encoding(_KINDS[letter]) for letter in heading.precisions + PRECISIONS[0] * heading.weighted)
    names, degree = design.predictors if heading.named else None, len(design.variables[0].parts)
    return make_plan(encodings, names, heading.weighted, design.intercept, degree, min_n)._replace(kinds=design.kinds)


def save_plain(heading: Heading, plan: Plan, states: np.ndarray) -> list[Sums]:
    """`states` has their addresses."""
    copies = np.empty((len(states), plan.state_words))
    raise_fault(_export.run(plan.packed, address(states), len(states), address(copies)))
    text, words = heading_text(heading), copies[:, _plain_places(heading).stored].astype("<f8")
    return [sealed(text, NO_CELLS, own.tobytes()) for own in words]


def load_plain(heading: Heading, parts: Sequence[Sums]) -> np.ndarray:
    """A state in each row. What else a part has is left behind."""
    places, states = _plain_places(heading), np.zeros((len(parts), real_plan(heading).state_words))
    with _checking():
        words = np.frombuffer(b"".join([part.numbers[: 8 * len(places.stored)] for part in parts]), "<f8")
        places.fill(states, words.reshape(len(parts), len(places.stored)))
    return states


def _input_of(design: Design, variable: Variable) -> tuple[str, str]:
    """The name and kind of a category's input, unless it is computed."""
    name = variable.expression[1] if variable.expression[0] == "input" else ""
    return name, design.kinds[design.inputs.index(name)] if name else NUMBER


def _section(tag: Tag, *values: Any) -> np.ndarray:
    words = np.concatenate([np.ravel(own) for own in values])
    return np.concatenate([[tag, len(words)], words])


class Celled:
    """Saves and loads the states of one Summation."""

    def __init__(self, heading: Heading, summation: Summation) -> None:
        self.heading, self.summation, design = heading, summation, heading.design
        program = np.frombuffer(summation.packed, PROGRAM, 1)[0]
        self.width, self.inner_at, self.plain = (
            int(program["width"]),
            int(program["inner_at"]),
            len(summation.dense) + 2,
        )
        self.places = _places(len(summation.dense), 1, heading.weighted)
        self.sources = {index: _input_of(design, design.variables[index]) for index in design.categories}
        self.has_range = np.repeat([kind != CATEGORY for kind in design.kinds[: len(design.predictors)]], 2)
        # What a stored OUTSIDE names, for each of the program's outputs.
        others = summation.outputs[: -len(design.variables)]
        self.culprits = [-1 if own == design.response.expression else -2 for own in others]
        self.culprits += range(len(design.variables))

    def _level(self, index: int, key: Any) -> str:
        name, kind = self.sources[index]
        if kind != CATEGORY:
            return level_at(self.heading.design.variables[index], kind, *key)
        labels = self.summation.inputs[name].labels
        return labels.texts[int(key[0])] if labels else key

    def save(self, state: int) -> Sums:
        summation = self.summation
        words, head = view(state, summation.state_words, "f8"), view(state, 1, STATE_HEAD)[0]
        ranges = np.where(self.has_range, words[_HEAD_WORDS:][: len(self.has_range)], 0.0)
        pieces = [words[self.inner_at + self.places.stored], _section(Tag.RANGES, ranges)]
        if self.heading.weighted:
            pieces.append(_section(Tag.LOG_WEIGHTS, head["log_weights"]))
        if head["outside"]:
            pieces.append(_section(Tag.OUTSIDE, self.culprits[head["culprit"] - 1], head["outside"]))
        cells, plain, pairs = [], [], []
        levels: dict[int, dict[Any, str]] = {index: {} for index in self.sources}
        for cell in reversed(list(summation.cells(state))):
            group, values = summation.groups[cell.group]
            for index, key in zip(group, cell.keys, strict=True):
                levels[index][key] = self._level(index, key)
            cells.append([cell.group, *[levels[index][key] for index, key in zip(group, cell.keys, strict=True)]])
            rows = view(cell.rows, 2 * len(values) * cell.length, "f8").reshape(len(values), 2, cell.length)
            plain.append(rows[:, :, : self.plain])
            own, other = np.nonzero(rows[:, 0, self.width :])
            pairs.append(np.column_stack([cell.first + own, other, rows[own, :, self.width + other]]))
        for index, texts in levels.items():
            if len(set(texts.values())) < len(texts):
                raise too_close(self.heading.design.variables[index])
        pieces += [_section(Tag.CELLS, *plain), _section(Tag.PAIRS, *pairs)] if cells else []
        numbers = np.concatenate(pieces).astype("<f8").tobytes()
        return sealed(heading_text(self.heading), json.dumps(cells, separators=(",", ":")), numbers)

    @functools.cached_property
    def _key(self) -> Any:
        codes = {
            name: {text: code for code, text in enumerate(column.labels.texts)}
            for name, column in self.summation.inputs.items()
            if column.labels
        }

        @functools.cache
        def key(index: int, level: str) -> tuple[float, float]:
            name, kind = self.sources[index]
            if kind == CATEGORY:
                return codes[name][level], 0.0
            return split(key_of_level(self.heading.design.variables[index], kind, level))

        return key

    @contextlib.contextmanager
    def loaded(self, sums: Sums) -> Iterator[int]:
        """The address of a state with these sums."""
        state, count = np.zeros(self.summation.state_words), len(self.places.stored)
        head = state[:_HEAD_WORDS].view(STATE_HEAD)
        with _checking():
            self.places.fill(state[self.inner_at :], sums.words[:count].reshape(count))
            sections = sections_of(sums.words[count:])
            state[_HEAD_WORDS:][: len(self.has_range)] = sections[Tag.RANGES].reshape(self.has_range.shape)
            (head["log_weights"],) = sections[Tag.LOG_WEIGHTS] if self.heading.weighted else [0.0]
            if Tag.OUTSIDE in sections:
                culprit, outside = map(int, sections[Tag.OUTSIDE])
                head["culprit"], head["outside"] = 1 + self.culprits.index(culprit), outside
            head["used"] = int(sums.counts[0]) - head["outside"]
            owned = self._table(json.loads(sums.cells), sections)
        head["table"] = address(owned[0]) if owned else 0
        yield address(state)

    def _table(self, cells: list[list[Any]], sections: dict[Tag, np.ndarray]) -> list[np.ndarray]:
        """A TABLE without buckets, and the arrays that it points into."""
        if not cells:
            return []
        groups = [self.summation.groups[group] for group, *_ in cells]
        firsts = np.cumsum([0] + [len(values) for _, values in groups])
        terms, pairs = int(firsts[-1]), sections[Tag.PAIRS].reshape(-1, 4)
        if terms > MAX_SUMMED or min(group for group, *_ in cells) < 0 or len(set(map(tuple, cells))) < len(cells):
            raise ValueError("the cells are not ones that a state could have")
        if not ((pairs[:, 1] >= 0) & (pairs[:, 1] <= pairs[:, 0]) & (pairs[:, 0] < terms)).all():
            raise ValueError("a pair names a term that is not there")
        rows = np.zeros((terms, 2, self.width + terms))
        rows[:, :, : self.plain] = sections[Tag.CELLS].reshape(terms, 2, self.plain)
        rows[pairs[:, 0].astype(int), :, self.width + pairs[:, 1].astype(int)] = pairs[:, 2:]

        most_keys = max(len(group) for group, _ in groups)
        records = np.zeros(len(cells), [("cell", CELL), ("keys", "f8", (most_keys, 2))])
        for keys, (group, _), (_, *levels) in zip(records["keys"], groups, cells, strict=True):
            keys[: len(group)] = [self._key(index, level) for index, level in zip(group, levels, strict=True)]
        places, cell = address(records) + records.itemsize * np.arange(len(cells)), records["cell"]
        cell["previous"][1:], cell["group"], cell["first"] = places[:-1], [group for group, *_ in cells], firsts[:-1]
        cell["rows"], cell["length"] = address(rows) + rows.strides[0] * firsts[:-1], rows.shape[2]
        table = np.zeros(1, TABLE)
        table["newest"], table["cells"], table["terms"] = places[-1], len(cells), terms
        return [table, records, rows]


def levels_in(heading: Heading, parts: Sequence[Sums]) -> dict[str, set[str]]:
    """For each input of text, the labels that occur in these parts."""
    celled, design = _celled(heading, ()), heading.design
    seen: dict[str, set[str]] = {name: set() for name, kind in celled.sources.values() if kind == CATEGORY}
    with _checking():
        for group, *levels in {tuple(cell) for text in {part.cells for part in parts} for cell in json.loads(text)}:
            for index, level in zip(celled.summation.groups[group][0], levels, strict=True):
                seen.get(celled.sources[index][0], set()).add(str(level))
    return {name: seen[name] for name in design.inputs if name in seen}


def celled_for(heading: Heading, parts: Sequence[Sums], min_n: int = 0, guards: int = 0) -> Celled:
    """One that can load each of these parts."""
    return _celled(
        heading, tuple((name, frozenset(own)) for name, own in levels_in(heading, parts).items()), min_n, guards
    )


@functools.lru_cache(maxsize=32)
def _celled(heading: Heading, seen: tuple[tuple[str, frozenset[str]], ...], min_n: int = 0, guards: int = 0) -> Celled:
    design, inputs = heading.design, []
    for name, kind, letter, order in zip(design.inputs, design.kinds, heading.precisions, heading.orders, strict=True):
        labels, levels = None, dict(seen).get(name, frozenset())
        if kind == CATEGORY:
            texts = order if order is not None and levels <= set(order) else sorted_texts(list(levels))
            labels = Labels(texts, order is not None)
        encoding = Encoding(_KINDS[letter], origin=UNIX_EPOCH_SERIAL * (kind == DATE))
        inputs.append(Column(np.empty(0), encoding, labels))
    inputs += [Column(np.empty(0), Encoding(Kind.PAIR))] * heading.weighted
    with _checking():
        return Celled(heading, Summation(design, inputs, min_n, heading.named, guards))
