"""NIST's Statistical Reference Datasets for linear least squares."""

import re

import numpy as np

# The digits that exact arithmetic on the inputs as doubles reaches, and the model's options.
NIST = {
    "Norris": (14.1, {}),
    "Pontius": (13.5, {"degree": 2}),
    "NoInt1": (14.7, {"intercept": False}),
    "NoInt2": (15, {"intercept": False}),
    "Longley": (14.6, {}),
    **{f"Wampler{number}": (13.2 if number == 2 else 15, {"degree": 5}) for number in range(1, 6)},
    "Filip": (14.0, {"degree": 10}),
}


def read_nist(folder, name):
    """y, the x columns, the certified (estimate, standard error) pairs, sigma and r²."""
    lines = (folder / f"{name}.dat").read_text().splitlines()
    certified = "\n".join(lines[30:60])
    terms = [tuple(map(float, pair)) for pair in re.findall(r"^\s*B\d+\s+(\S+)\s+(\S+)", certified, re.MULTILINE)]
    sigma, r2 = (
        float(re.search(rf"{label} +([-\d.E+]+)", certified)[1]) for label in ("Standard Deviation", "R-Squared")
    )
    y, *xs = np.loadtxt(lines[60:]).T.tolist()
    return y, xs, terms, sigma, r2
