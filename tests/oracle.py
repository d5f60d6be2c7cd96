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
