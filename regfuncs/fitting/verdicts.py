"""Whether a Table's residuals undermine its standard errors, judged from its first rows."""

from collections.abc import Sequence

import numpy as np

from regfuncs.core.applying import Rows
from regfuncs.core.diagnostics import WIDE_FAN, Verdict, judge
from regfuncs.fitting.groups import Group
from regfuncs.fitting.observations import first_rows
from regfuncs.result import Fit
from regfuncs.sources.observations import observe
from regfuncs.sources.table import Table

FIRST_ROWS = 50_000
FEWEST_ROWS = 10
TELLING_ROWS = 1000  # so many fix the residuals' size well enough to compare it with the whole fit's


def verdicts_of(table: Table, groups: Sequence[Group], for_new_values: bool = False) -> list[Verdict]:
    """One for each group, from one look at the Table's first rows. A group that has few rows there passes."""
    if not groups:
        return []
    fetched = first_rows(table, groups, FIRST_ROWS)
    return [verdict_on(group.fit, rows, for_new_values) for group, rows in zip(groups, fetched, strict=True)]


def verdict_on(fit: Fit, rows: Rows, for_new_values: bool = False) -> Verdict:
    """From all the fit's rows or a stretch of them. What its kind of standard error allows for is left out,
    but none allows for a fan in the intervals for new values."""
    is_classical, count = fit.se == "classical", len(rows.predictors[0].values)
    if count < FEWEST_ROWS or not fit.sigma or not (is_classical or fit.se.startswith("hc")):
        return Verdict()
    seen = observe(fit.model, rows)
    along, fans_out, _ = judge(seen.errors, seen.fitted, seen.numbers, fit.dates)
    if TELLING_ROWS <= count < (fit.n or 0) and not along:  # the start of sorted rows is only one end of a fan
        ratio = np.sqrt(np.nanmean(np.square(seen.errors))) / fit.sigma
        fans_out |= not 1 / WIDE_FAN < ratio < WIDE_FAN
    return Verdict(along, fans_out and is_classical, fans_out and for_new_values)
