"""Least squares in exact fractions, straight from the textbook, to hold the package to."""

import math
from fractions import Fraction
from types import SimpleNamespace


def invert(matrix):
    size = len(matrix)
    rows = [[*row, *[Fraction(i == j) for j in range(size)]] for i, row in enumerate(matrix)]
    for i in range(size):
        if not rows[i][i]:
            return None  # a Gram matrix with a zero pivot is singular
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for j in range(size):
            if j != i:
                rows[j] = [a - rows[j][i] * b for a, b in zip(rows[j], rows[i], strict=True)]
    return [row[size:] for row in rows]


def root(fraction):
    """A square root that neither overflows nor underflows on the way."""
    half = (fraction.numerator.bit_length() - fraction.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(fraction / Fraction(4) ** half), half)


def dot(a, b):
    return sum(u * v for u, v in zip(a, b, strict=True))


def exact_fit(y, columns, weights=None, intercept=True, degree=1):
    """None if the design is singular. `estimates` and `errors` start with the intercept, if there is one."""
    y = [Fraction(value) for value in y]
    w = [Fraction(value) for value in weights or [1] * len(y)]
    design = [[Fraction(1)] * len(y)] * intercept
    design += [[Fraction(value) ** power for value in column] for column in columns for power in range(1, degree + 1)]
    weighted = [[a * b for a, b in zip(w, column, strict=True)] for column in design]
    inverse = invert([[dot(a, b) for b in design] for a in weighted])
    if inverse is None:
        return None
    moments = [dot(column, y) for column in weighted]
    estimates = [dot(row, moments) for row in inverse]
    rows = list(zip(*design, strict=True))
    fitted = [dot(estimates, row) for row in rows]
    residuals = [a - b for a, b in zip(y, fitted, strict=True)]
    centre = dot(w, y) / sum(w) if intercept else 0
    sse, sst, df = dot(w, [e * e for e in residuals]), dot(w, [(v - centre) ** 2 for v in y]), len(y) - len(design)
    return SimpleNamespace(
        estimates=[float(value) for value in estimates],
        errors=[root(sse / df * inverse[i][i]) for i in range(len(design))] if df else None,
        sigma=root(sse / df) if df else None,
        r2=float(1 - sse / sst) if sst else None,
        fitted=[float(value) for value in fitted],
        residuals=[float(value) for value in residuals],
        leverage=lambda: [
            float(a * dot(row, [dot(line, row) for line in inverse])) for a, row in zip(w, rows, strict=True)
        ],
    )


def independent(columns):
    """The places of the columns that add something to the earlier ones."""
    kept, basis = [], []
    for place, column in enumerate(columns):
        rest = [Fraction(value) for value in column]
        for other in basis:
            share = dot(rest, other) / dot(other, other)
            rest = [a - share * b for a, b in zip(rest, other, strict=True)]
        if any(rest):
            kept.append(place)
            basis.append(rest)
    return kept


def dummies(labels):
    return [[int(label == level) for label in labels] for level in dict.fromkeys(labels)]


def exact_sandwich(y, columns, weights=None, factors=(), se="classical", clusters=(), lags=0):
    """By the definitions, with a dummy for each of the factors' levels. The first of `columns` may be the constant.
    `estimates` and `covariance` are for those that add something, whose places are `kept`."""
    y, n = [Fraction(value) for value in y], len(y)
    w = [Fraction(value) for value in weights or [1] * n]
    hidden = [column for labels in factors for column in dummies(labels)]
    places = independent(hidden + list(columns))
    design = [[Fraction(value) for value in (hidden + list(columns))[place]] for place in places]
    weighted = [[a * b for a, b in zip(w, column, strict=True)] for column in design]
    inverse = invert([[dot(a, b) for b in design] for a in weighted])
    estimates = [dot(row, [dot(column, y) for column in weighted]) for row in inverse]
    rows, df = list(zip(*design, strict=True)), n - len(design)
    residuals = [value - dot(estimates, row) for value, row in zip(y, rows, strict=True)]
    pulls = [[dot(line, row) for line in inverse] for row in rows]
    rests = [1 - weight * dot(row, pull) for weight, row, pull in zip(w, rows, pulls, strict=True)]
    shown = [at for at, place in enumerate(places) if place >= len(hidden)]
    squares = dot(w, [e * e for e in residuals])
    result = SimpleNamespace(
        kept=[places[at] - len(hidden) for at in shown],
        estimates=[float(estimates[at]) for at in shown],
        residuals=[float(e) for e in residuals],
        df=df,
        squares=squares,
        classical=[squares / df * inverse[at][at] for at in shown] if df else None,
        covariance=None,
    )
    counts = [len(set(labels)) for labels in clusters]
    if not df or 1 in counts or (se in ("hc2", "hc3") and 0 in rests):
        return result

    def together(i, j):
        if clusters:
            return any(labels[i] == labels[j] for labels in clusters)
        if se == "newey_west":
            return max(1 - Fraction(abs(i - j), lags + 1), 0)
        return Fraction(i == j) / (rests[i] ** {"hc2": 1, "hc3": 2}.get(se, 0))

    factor = Fraction(n, df) if se in ("hc1", "newey_west") else 1
    if clusters:
        free = [f for f in factors if all(len(set(zip(f, own, strict=True))) > len(set(f)) for own in clusters)]
        absorbed = min(len(design) - len(shown), 1 + sum(len(set(f)) - 1 for f in free))
        factor = Fraction(min(counts), min(counts) - 1) * Fraction(n - 1, n - len(shown) - absorbed)
    scores = [[w[i] * residuals[i] * pulls[i][at] for i in range(n)] for at in shown]
    pairs = [(i, j, weight) for i in range(n) for j in range(n) if (weight := together(i, j))]
    result.covariance = [[factor * sum(k * a[i] * b[j] for i, j, k in pairs) for b in scores] for a in scores]
    if se == "classical" and not clusters:
        result.covariance = [[squares / df * inverse[a][b] for b in shown] for a in shown]
    return result
