"""The values of y for which a user asks for x: command-line text, or the values themselves."""

import math
from typing import Any, NamedTuple

from regfuncs.core.inverse import check_invertible
from regfuncs.core.names import matches
from regfuncs.core.solution import Solution
from regfuncs.errors import InputError
from regfuncs.sources.arrays import is_scalar
from regfuncs.sources.points import as_numbers, parse_value


class Reading(NamedTuple):
    y: Any
    replicates: int = 1  # how many readings y is the mean of
    weight: float | None = None  # each one's, for a weighted fit


def parse_reading(text: str, fit: Solution, replicates: int = 1) -> Reading:
    """`0.402`, or with y's name `A595=0.402`, and then perhaps `,replicates=3` and `,weights=W`."""
    first, *others = (part.rpartition("=") for part in text.split(","))
    options = {name.strip(): value.strip() for name, _, value in others}
    is_named_rightly = not first[1] or matches(first[0].strip(), [fit.response])
    if not is_named_rightly or len(options) < len(others) or set(options) - {"replicates", "weights"}:
        raise InputError(
            f"--inverse has {text!r}; give one value of {fit.response}, with a decimal point, and after it any"
            " ,replicates=N or ,weights=W"
        )
    y = parse_value(first[2].strip(), fit.response, fit.response in fit.dates, "--inverse")
    numbers = {name: parse_value(value, name, False, "--inverse") for name, value in options.items()}
    return Reading(y, numbers.get("replicates", replicates), numbers.get("weights"))


def read_readings(given: Any, fit: Solution, replicates: int = 1) -> list[Reading]:
    """`inverse=` as readings: one or a list of them, each a value or command-line text."""
    readings = []
    for item in [] if given is None else [given] if is_scalar(given) else given:
        check_invertible(fit.model)
        readings.append(parse_reading(item, fit, replicates) if isinstance(item, str) else Reading(item, replicates))
        if not is_scalar(item) or not math.isfinite(as_numbers([readings[-1].y])[0]):
            raise InputError(f"inverse has {item!r}; give a value of {fit.response}")
    return readings
