"""Correct digits on NIST's sets, beside statsmodels: python -m benchmarks.accuracy FOLDER_WITH_THE_DAT_FILES"""

import sys
from pathlib import Path

import numpy as np
import statsmodels.api as sm

import regfuncs
from tests.helpers import digits
from tests.nist import NIST, read_nist

print("| Set | Exact | Coefficients | Standard errors | σ | r² | statsmodels' coefficients |\n" + "|---" * 7 + "|")
for name, (ceiling, options) in NIST.items():
    y, xs, certified, sigma, r2 = read_nist(Path(sys.argv[1]), name)
    fit = regfuncs.fit(y, np.transpose(xs), **options)
    design = np.transpose([np.power(x, power) for x in xs for power in range(1, options.get("degree", 1) + 1)])
    theirs = sm.OLS(y, sm.add_constant(design) if options.get("intercept", True) else design).fit().params
    estimates, errors = zip(*certified, strict=True)
    comparisons = [
        ([term["estimate"] for term in fit.terms()], estimates),
        ([term["std_error"] for term in fit.terms()], errors),
        ([fit.sigma], [sigma]),
        ([fit.r2], [r2]),
        (theirs, estimates),
    ]
    worst = [max(0, min(map(digits, found, known))) for found, known in comparisons]
    print(f"| {name} | " + " | ".join(f"{value:.1f}" for value in [ceiling, *worst]) + " |")
