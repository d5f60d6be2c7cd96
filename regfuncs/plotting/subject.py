"""What a picture shows: a fit, the rows that it used, and whatever was asked of it."""

import numpy as np

from regfuncs import tables
from regfuncs.core.applying import Rows
from regfuncs.core.plan import check_level
from regfuncs.core.solution import Solution
from regfuncs.errors import InputError
from regfuncs.sources.observations import Observations, observe


class Subject:
    def __init__(self, fit: Solution, rows: Rows, findings: tables.Findings) -> None:
        check_level(findings.level)
        if fit.df is None:
            raise InputError(f"there is nothing to plot. {tables.caveat(fit)}")
        self.fit, (self.level, self.predictions, self.forecast, self.inverses, *_) = fit, findings
        seen = observe(fit.model, rows)
        is_used = np.isfinite(seen.errors)
        if not is_used.any():
            raise InputError("none of these rows has a residual; give the rows that were fitted")
        used = slice(None) if is_used.all() else is_used
        self.seen = Observations(
            {name: own[used] for name, own in seen.numbers.items()}, *[own[used] for own in seen[1:]]
        )
        self.observed = self.seen.fitted + self.seen.residuals
        self.columns = {
            name: column._replace(values=column.values[used])
            for name, column in zip(fit.model.predictors, rows.predictors, strict=True)
        }

    @property
    def has_dates_in_y(self) -> bool:
        return self.fit.response in self.fit.dates
