"""A fit's options, checked, and laid out for the compiled code."""

import functools
import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regfuncs.core.encoding import Encoding, unplaced
from regfuncs.core.layout import MAX_DEGREE, MAX_PREDICTORS, PLAN, Fault, model_offsets, state_offsets
from regfuncs.errors import InputError

NAME_SEPARATOR = "\x1f"  # between a stored model's term names

FAULT_MESSAGES = {
    Fault.NEGATIVE_WEIGHT: "weights has a negative value; weights must be 0 or more (0 skips the row)",
    Fault.OUT_OF_MEMORY: "regfuncs ran out of memory",
}


class Options(NamedTuple):
    intercept: bool = True
    degree: int = 1
    min_n: int = 0

    def check(self, predictors: int) -> None:
        check_shape(predictors, self.degree)
        if not isinstance(self.intercept, (bool, np.bool_)):
            raise InputError(f"intercept is {self.intercept!r}; give True or False")
        if not isinstance(self.min_n, (int, np.integer)) or not 0 <= self.min_n < 2**62:
            raise InputError(f"min_n is {self.min_n!r}; give a whole number, 0 or more")


class Plan(NamedTuple):
    packed: bytes  # a PLAN record and its COLUMN records
    terms: tuple[str, ...]
    state_words: int
    model_words: int


def check_shape(predictors: int, degree: int) -> None:
    if not isinstance(degree, (int, np.integer)) or not 1 <= degree <= MAX_DEGREE:
        raise InputError(f"degree is {degree!r}; give a whole number from 1 to {MAX_DEGREE}")
    if not 1 <= predictors <= MAX_PREDICTORS:
        raise InputError(f"x has {predictors} predictors; give from 1 to {MAX_PREDICTORS}")
    if degree > 1 and predictors > 1:
        raise InputError(f"degree {degree} needs one predictor but x has {predictors}; add the powers as predictors")


def check_level(level: float) -> None:
    if not isinstance(level, numbers.Real) or not 0 < level < 1:
        raise InputError(f"level is {level!r}; give a number between 0 and 1, such as 0.95")


def check_names(names: Sequence[str]) -> None:
    for index, name in enumerate(names):
        if NAME_SEPARATOR in name:
            raise InputError(f"the predictor name {name!r} holds a control character; rename it")
        if name in names[:index]:
            raise InputError(f"x names {name!r} twice; give each predictor once")


def term_names(predictors: tuple[str, ...], degree: int) -> tuple[str, ...]:
    return predictors + tuple(f"{predictors[0]}^{power}" for power in range(2, degree + 1))


def raise_fault(fault: int) -> None:
    if fault:
        raise (MemoryError if fault == Fault.OUT_OF_MEMORY else InputError)(FAULT_MESSAGES[Fault(fault)])


@functools.lru_cache(maxsize=256, typed=True)
def make_plan(
    encodings: tuple[Encoding, ...],
    names: tuple[str, ...] | None,
    weighted: bool,
    intercept: bool,
    degree: int,
    min_n: int,
) -> Plan:
    """`encodings` are those of x1…xk, y and, if weighted, the weight. `names` are the predictors', if they have any."""
    predictors = len(encodings) - 1 - weighted
    Options(intercept, degree, min_n).check(predictors)
    check_names(names or ())
    if weighted and encodings[-1].is_date:
        raise InputError("weights holds dates; give numbers")
    terms = predictors * degree
    model_words = model_offsets(terms, degree).words
    fields = {
        "predictors": predictors,
        "degree": degree,
        "terms": terms,
        "intercept": intercept,
        "weighted": weighted,
        "named": names is not None,
        "min_n": min_n,
        "scaled": any(encoding.divisor != 1 or encoding.origin for encoding in encodings),
        **state_offsets(predictors, degree, weighted),
        "model_words": model_words,
    }
    header = np.array(tuple(fields[name] for name in PLAN.names or ()), PLAN)
    labels = names or (("x",) if predictors == 1 else tuple(f"x{number + 1}" for number in range(predictors)))
    return Plan(header.tobytes() + unplaced(encodings), term_names(labels, degree), fields["state_words"], model_words)
