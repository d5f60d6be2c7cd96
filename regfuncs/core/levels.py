"""A category's levels as text, and their order."""

import contextlib
import datetime as dt
import math
import numbers
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from regfuncs.core.design import CALENDARS, DATE, Variable
from regfuncs.errors import InputError

_DAY_ZERO = dt.datetime(1899, 12, 30)
_NUMBER = r"[-+(]*[$€£]? ?[.,]?\d[\d,. ]*(?:[eE][-+]?\d+)? ?(?:[%€)]|(?!st|nd|rd|th)[A-Za-zµ°]{1,3})?"  # and 1.2M, 5 kg
reads_as_value = re.compile(rf"\s*(?:{_NUMBER}|\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}(?:[ T].*)?|\d{{4}}-\d\d)\s*").fullmatch


class Labels(NamedTuple):
    """What a column of codes stands for."""

    texts: Sequence[str]
    is_declared: bool  # its type is categorical, and they are in its order
    declared: Iterable[Any] | None = None  # all that type's values, if `texts` are only those that occur


def level_of(value: Any) -> str:
    """The same text for a value whatever its type, so that 4 and 4.0 are one level."""
    if isinstance(value, dt.datetime):
        moment = value.astimezone(dt.UTC).replace(tzinfo=None) if value.tzinfo else value
        return str(moment).removesuffix(" 00:00:00")
    if isinstance(value, numbers.Real | Decimal) and math.isfinite(value):
        return str(int(value)) if value == int(value) else repr(float(value))  # type: ignore[arg-type]
    return str(value)


def level_at(variable: Variable, kind: str, high: float, low: float) -> str:
    """The level for which a program gives this double-double. `kind` says whether it is a date."""
    if variable.expression[0] in CALENDARS:
        return CALENDARS[variable.expression[0]][int(high)]
    with contextlib.suppress(OverflowError):
        if kind == DATE:
            days = math.floor(high)
            return level_of(_DAY_ZERO + dt.timedelta(days) + dt.timedelta(high - days + low))
    return level_of(int(high) + int(low) if abs(high) >= 2**53 else high)


def key_of_level(variable: Variable, kind: str, level: str) -> Fraction:
    """The reverse of `level_at`."""
    if variable.expression[0] in CALENDARS:
        return Fraction(CALENDARS[variable.expression[0]].index(level))
    if kind == DATE and "-" in level[1:]:
        ticks = (dt.datetime.fromisoformat(level) - _DAY_ZERO) // dt.timedelta.resolution
        return Fraction(ticks, dt.timedelta(1) // dt.timedelta.resolution)
    return Fraction(int(level) if level.lstrip("-").isdigit() else float(level))


def places_by_value(levels: Sequence[str]) -> dict[str, int]:
    """Each level's place. A number also finds a level that is written another way, such as 4.0, if just one is."""
    alike = defaultdict(list)
    for place, level in enumerate(levels):
        if re.fullmatch(r"-?[0-9]{1,30}(\.[0-9]{1,30})?", level):
            alike[level_of(Decimal(level))].append(place)
    return {text: own[0] for text, own in alike.items() if len(own) == 1} | {text: at for at, text in enumerate(levels)}


def sorted_texts(texts: Sequence[str]) -> list[str]:
    with contextlib.suppress(ValueError):
        if all(math.isfinite(float(text)) for text in texts):
            return sorted(texts, key=lambda text: (float(text), text))
    return sorted(texts)


def check_is_text(name: str, texts: Sequence[str]) -> None:
    """A column of numbers with a stray NA must never become hundreds of terms."""
    others = [text for text in texts if not reads_as_value(text)]
    if 2 * len(others) < len(texts):
        stray = f", but for {others[0][:40]!r}" if others else ""
        raise InputError(
            f"{name} is text that mostly reads as numbers or dates{stray}; convert it (in SQL with TRY_CAST, or with"
            " nullstr = 'NA' as the file is read), or if they are labels use C(…) in a formula or a categorical type"
        )


def too_close(variable: Variable) -> InputError:
    return InputError(f"{variable.name} has values that differ only in their last digits; round them")


def with_baseline(variable: Variable, levels: Sequence[str]) -> Variable:
    baseline = variable.baseline
    if baseline is None or not levels:
        return variable._replace(levels=tuple(levels))
    with contextlib.suppress(ValueError, KeyError):
        baseline = baseline if baseline in levels else levels[places_by_value(levels)[level_of(float(baseline))]]
    if baseline not in levels:
        known = ", ".join(map(repr, levels[:10])) + ", …" * (len(levels) > 10)
        raise InputError(f"{variable.name} has no level {variable.baseline!r} in the rows used; choose from {known}")
    return variable._replace(levels=(baseline, *[level for level in levels if level != baseline]))
