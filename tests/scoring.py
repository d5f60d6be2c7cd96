"""Formulas and rows on which a fit's SQL is run in each engine."""

import datetime as dt
import random

import pyarrow as pa
import pytest

ODD_NAME = 'it\'s "a" `b` \\ --'
LABELS = ["plain", "it's", "back\\slash", "'); DROP TABLE t; --", "${spark.app.name} é北"]


def rows(count=120, seed=1):
    draw = random.Random(seed)
    start = dt.datetime(1968, 1, 1)
    table = {
        "a": [draw.uniform(1, 9) for _ in range(count)],
        "b": [draw.randrange(1, 50) for _ in range(count)],
        ODD_NAME: [draw.gauss(0, 1) for _ in range(count)],
        "tiny": [draw.uniform(1, 9) * 1e-12 for _ in range(count)],
        "nanos": [1_700_000_000_000_000_001 + draw.randrange(1000) for _ in range(count)],
        "year": [1990 + draw.randrange(30) for _ in range(count)],
        "flag": [draw.random() < 0.5 for _ in range(count)],
        "g": [draw.choice(LABELS) for _ in range(count)],
        "h": [draw.choice("pq") for _ in range(count)],
        "lone": ["only"] * count,
        "k": [draw.choice([-1, 2.5, 4]) * 1.0 for _ in range(count)],
        "day": [start.date() + dt.timedelta(draw.randrange(1500)) for _ in range(count)],
        "batch": [dt.date(2024, 1, draw.randrange(1, 4)) for _ in range(count)],
        "moment": [start + dt.timedelta(seconds=draw.randrange(10**8)) for _ in range(count)],
    }
    table["twice"] = [2 * a + 1 for a in table["a"]]
    table["nested"] = [g if h == "p" else LABELS[0] for g, h in zip(table["g"], table["h"], strict=True)]
    table["side"] = ["left" if g in LABELS[:2] else "right" for g in table["g"]]
    table["y"] = [20 + a + len(g) + draw.gauss(0, 1) for a, g in zip(table["a"], table["g"], strict=True)]
    return table


def new_rows():
    """Others, some of which have no prediction."""
    table = rows(40, 2)
    changes = [("a", None), ("a", 0.0), ("a", -2.0), ("b", 0), ("g", "new"), ("g", None), ("lone", "other"), ("k", 7.0)]
    changes += [("twice", 0.5), ("day", None), ("batch", dt.date(2030, 1, 1)), ("h", "q"), ("nested", LABELS[1])]
    for at, (name, value) in enumerate(changes):
        table[name][min(at, 11)] = value
    table["side"][20:24] = ["left"] * 4
    return {"id": list(range(40)), **table}


def collinear_floats():
    """b follows from a but for their rounding, except in the last row."""
    table = rows(40)
    columns = {"y": table["y"], "a": table["a"], "b": [a / 3 + 0.1 for a in table["a"][:-1]] + [50]}
    return pa.table({name: pa.array(own, pa.float32()) for name, own in columns.items()})


FORMULAS = [
    "y ~ a",
    "y ~ 0 + a + flag",
    f"y ~ b + `{ODD_NAME.replace('`', '``')}`",
    "y ~ nanos",
    "y ~ poly(year, 5)",
    "y ~ a * g + h",
    "y ~ 0 + g:h + a:g",
    "y ~ a + lone",
    "y ~ C(k) + C(flag) + C(batch)",
    "log(y) ~ log(a) + sqrt(b) + I(a / b) + log1p(tiny) + I(-a^-0.5)",
    "y ~ log2(a) + log10(b) + exp(k) + abs(k - 3) + a^3",
    "y ~ day + moment",
    "y ~ month(day) + quarter(moment) + weekday(moment)",
    "y ~ a + twice + b",
    "y ~ nested * h",
]

ABSORBING = ["y ~ a + h | g", "y ~ nanos | g + k + batch", "y ~ a + twice | month(day)", "y ~ b + h | g + side"]


def agree(found, expected, rel=1e-12):
    assert list(found) == [value if value is None else pytest.approx(value, rel=rel) for value in expected]
    assert any(value is not None for value in expected)
