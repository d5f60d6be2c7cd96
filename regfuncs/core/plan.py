"""A fit's options, checked, and laid out for the compiled code."""

import functools
import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regfuncs.core.curves import check_curve
from regfuncs.core.design import CATEGORY, DATE
from regfuncs.core.encoding import Encoding, kind_letter, unplaced
from regfuncs.core.layout import (
    HAS_DESIGN,
    HAS_INTERCEPT,
    HAS_KINDS,
    IS_NAMED,
    IS_WEIGHTED,
    MAX_ABSORBED,
    MAX_DEGREE,
    MAX_HELD,
    MAX_PREDICTORS,
    NAME_SEPARATOR,
    PLAN,
    RECORD_SEPARATOR,
    Fault,
    Kind,
    model_offsets,
    state_offsets,
)
from regfuncs.core.records import packed
from regfuncs.errors import InputError

FAULT_MESSAGES: dict[int, str] = {
    Fault.NEGATIVE_WEIGHT: "weights has a negative value; weights must be 0 or more (0 skips the row)",
    Fault.TOO_MUCH_HELD: f"the sums for these groups and levels need over {MAX_HELD >> 30} GiB; fit fewer at a time",
    Fault.OUT_OF_MEMORY: "regfuncs ran out of memory",
    Fault.TOO_MANY_ABSORBED: f"one absorbed factor may have any number of levels, but the others have over"
    f" {MAX_ABSORBED:,} between them; merge some levels, or absorb fewer factors",
    Fault.TIED_ORDER: "two rows have the same value of order_by, so their order is unknown; Newey-West errors are for"
    " one series. For a panel, cluster by its units, or fit each as a group",
    Fault.OTHER_ROWS: "the rows changed between the two readings that these standard errors need; fit again once the"
    " file is written, or hold a sample, a LIMIT or random values first, as in WITH s AS MATERIALIZED (…)."
    " On Spark, checkpoint the frame",
    Fault.MISUSED: "this function is internal; use regr_model",
}


class Options(NamedTuple):
    intercept: bool = True
    degree: int = 1
    min_n: int = 0
    se: str | None = None
    lags: int | None = None
    curve: str | None = None

    def check(self, predictors: int) -> None:
        check_shape(predictors, self.degree)
        check_curve(self.curve)
        if not isinstance(self.intercept, (bool, np.bool_)):
            raise InputError(f"intercept is {self.intercept!r}; give True or False")
        if not isinstance(self.min_n, (int, np.integer)) or not 0 <= self.min_n < 2**62:
            raise InputError(f"min_n is {self.min_n!r}; give a whole number, 0 or more")

    def check_beside_formula(self) -> None:
        if not self.intercept or self.degree != 1:
            raise InputError("a formula sets the intercept and the degree; write 0 + x, or poly(x, 2)")


class Plan(NamedTuple):
    packed: bytes  # a PLAN record and its COLUMN records
    terms: tuple[str, ...]
    state_words: int
    model_words: int
    kinds: str  # of the predictors and y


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


def check_weights(kind: str) -> None:
    if kind in (DATE, CATEGORY):
        raise InputError("weights holds dates or text; give numbers")


def check_names(names: Sequence[str]) -> None:
    for index, name in enumerate(names):
        if NAME_SEPARATOR in name or RECORD_SEPARATOR in name:
            raise InputError(f"the predictor name {name!r} holds a control character; rename it")
        if name in names[:index]:
            raise InputError(f"x names {name!r} twice; give each predictor once")


def term_names(predictors: tuple[str, ...], degree: int) -> tuple[str, ...]:
    return predictors + tuple(f"{predictors[0]}^{power}" for power in range(2, degree + 1))


def raise_fault(fault: int) -> None:
    if fault:
        raise (MemoryError if fault == Fault.OUT_OF_MEMORY else InputError)(FAULT_MESSAGES[fault])


@functools.lru_cache(maxsize=256, typed=True)
def make_plan(
    encodings: tuple[Encoding, ...],
    names: tuple[str, ...] | None,
    weighted: bool,
    intercept: bool,
    degree: int,
    min_n: int,
    guards: int = 0,
) -> Plan:
    """`encodings` are those of x1…xk, y, any weight and any guards. `names` are the predictors', if they have any."""
    predictors = len(encodings) - 1 - weighted - guards
    Options(intercept, degree, min_n).check(predictors)
    check_names(names or ())
    if weighted and encodings[predictors + 1].is_date:
        raise InputError("weights holds dates; give numbers")
    labels = names or default_names(predictors)
    flags = HAS_INTERCEPT * bool(intercept) | IS_WEIGHTED * weighted | IS_NAMED * (names is not None)
    return _lay_out(encodings, term_names(labels, degree), degree, min_n, flags, guards=guards)


def default_names(predictors: int) -> tuple[str, ...]:
    return ("x",) if predictors == 1 else tuple(f"x{number + 1}" for number in range(predictors))


def design_plan(
    encodings: Sequence[Encoding], terms: tuple[str, ...], weighted: bool, intercept: bool, min_n: int, named: bool
) -> Plan:
    """For solving a design's terms and y as if they had been the inputs."""
    flags = HAS_DESIGN | HAS_INTERCEPT * intercept | IS_WEIGHTED * weighted | IS_NAMED * named
    return _lay_out((*encodings, *[encodings[-1]] * weighted), terms, 1, min_n, flags)


def swept_plan(plan: Plan, levels: int, hidden: int) -> Plan:
    """A design's plan once a factor of so many levels is swept out, and the other factors' levels lead its terms."""
    header = np.frombuffer(plan.packed, PLAN, 1)[0]
    terms = ("",) * hidden + plan.terms
    wider = _lay_out((), terms, 1, int(header["min_n"]), int(header["flags"]), levels=levels, hidden=hidden)
    columns = unplaced((Encoding(Kind.PAIR),)) * hidden + plan.packed[PLAN.itemsize :]
    return wider._replace(packed=wider.packed + columns)


def _lay_out(
    encodings: tuple[Encoding, ...], terms: tuple[str, ...], degree: int, min_n: int, flags: int, **counts: int
) -> Plan:
    predictors, weighted = len(terms) // degree, bool(flags & IS_WEIGHTED)
    fields = {
        "predictors": predictors,
        "degree": degree,
        "terms": len(terms),
        "intercept": flags & HAS_INTERCEPT,
        "weighted": weighted,
        "flags": flags | HAS_KINDS,
        "min_n": min_n,
        "scaled": any(encoding.divisor != 1 or encoding.origin for encoding in encodings),
        **state_offsets(predictors, degree, weighted),
        "model_words": model_offsets(len(terms), degree).words,
    }
    fields |= {"between_at": fields["state_words"], **counts}
    fields["state_words"] += (len(terms) + 2) * ("levels" in counts)
    kinds = "".join(map(kind_letter, encodings[: predictors + 1]))
    return Plan(
        packed(PLAN, **fields) + unplaced(encodings), terms, fields["state_words"], fields["model_words"], kinds
    )
