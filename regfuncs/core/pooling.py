"""A fit in parts: stored states are made, merged and solved by the kernels that serve a fit in one pass."""

import struct
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from regfuncs.core.arrays import Column, address, finish_states, merge_states, places_of, sum_groups, sum_parts
from regfuncs.core.design import Design
from regfuncs.core.model import Model, printable_name
from regfuncs.core.parts import summed
from regfuncs.core.plan import Options, Plan, make_plan
from regfuncs.core.portable import Heading, Sums, check_storable, heading_of, heading_text, joined, sealed
from regfuncs.core.saving import Celled, celled_for, heading_for, is_plain, load_plain, real_plan, save_plain
from regfuncs.core.state import Summation


class Gatherer:
    """Sums rows into stored states. `inputs` are the design's, and then any weights. As in a fit, a plain design takes
    a program only if it is a weighted formula."""

    def __init__(self, design: Design, inputs: Sequence[Column], is_named: bool, is_formula: bool) -> None:
        check_storable(design)
        self.heading = heading = heading_for(design, inputs, is_named)
        self.how: Plan | Summation
        if degree := heading.design.plain_degree(heading.weighted and is_formula):
            encodings = tuple(own.encoding for own in inputs)
            self.how = make_plan(encodings, design.predictors, heading.weighted, design.intercept, degree, 0)
        else:
            self.how = Summation(design, inputs, 0, is_named)

    def save(self, states: np.ndarray) -> list[Sums]:
        """`states` has their addresses."""
        if isinstance(self.how, Plan):
            return save_plain(self.heading, self.how, states)
        return list(map(Celled(self.heading, self.how).save, states.tolist()))

    def gather(self, columns: Sequence[Column], codes: np.ndarray | None = None, count: int = 1) -> list[Sums]:
        """Of columns in memory. `codes` has each row's group, of `count`, unless there is just one."""
        if isinstance(self.how, Summation):
            with summed(self.how.summer, columns, codes, count) as places:
                return self.save(np.array(places))
        states = sum_parts(self.how, columns)[None] if codes is None else sum_groups(self.how, columns, codes, count)
        return self.save(places_of(states))


def merge(parts: Sequence[Sums]) -> Sums:
    """Of one or more."""
    if len(parts) == 1:
        return parts[0]
    used = [part for part in parts if part.counts[0]]
    heading = joined(*[map(heading_of, {part.design for part in own}) for own in (parts, used)])
    if len(used) > 1:
        whole = _merge_used(heading, used)
    else:  # an empty part's sums may be laid out for other kinds, so only its count is taken
        whole = next(part for part in used or parts if heading_of(part.design).design.kinds == heading.design.kinds)
    counts = struct.pack("<2d", whole.counts[0], sum(part.counts[1] for part in parts))
    return sealed(heading_text(heading), whole.cells, counts + whole.numbers[len(counts) : -8])


def _merge_used(heading: Heading, parts: Sequence[Sums]) -> Sums:
    if any(is_plain(heading, part) for part in parts):
        plan = real_plan(heading)
        states = merge_states(plan, load_plain(heading, parts))[None]
        return save_plain(heading, plan, places_of(states))[0]
    celled = celled_for(heading, parts)
    summer = celled.summation.summer
    state = np.zeros((1, summer.state_words))
    whole = places_of(state)
    try:
        for part in parts:
            with celled.loaded(part) as source:
                fault = summer.merge.run(summer.packed, np.int64(source).tobytes(), address(whole), 1, 0)
            summer.explain(fault, address(state))
        return celled.save(address(state))
    finally:
        summer.free.run(summer.packed, address(whole), 1)


def finish(parts: Sequence[Sums], min_n: int = 0) -> list[tuple[bytes, Model]]:
    """Each one's statistics and model. Plain states of one design are solved side by side."""
    Options(min_n=min_n).check(1)
    solved, alike = {}, defaultdict(list)
    for at, part in enumerate(parts):
        alike[part.design].append(at)
    for text, members in alike.items():
        heading = heading_of(text)
        if plain := [at for at in members if is_plain(heading, parts[at])]:
            plan, response = real_plan(heading, min_n), printable_name(heading.design.response.name)
            fits = finish_states(plan, load_plain(heading, [parts[at] for at in plain]))
            for at, (stats, numbers) in zip(plain, fits, strict=True):
                solved[at] = stats, Model(plan.terms, numbers, plan.kinds, response)
        for at in set(members) - set(plain):
            celled = celled_for(heading, [parts[at]], min_n)
            with celled.loaded(parts[at]) as state:
                solved[at] = celled.summation.solve(state)
    return [solved[at] for at in range(len(parts))]
