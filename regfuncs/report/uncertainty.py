"""Formulas for variances and tests. The sheets that use them do not care which kind of standard error it is."""

import itertools
from collections.abc import Sequence

from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live
from regfuncs.report.residuals import Errors


class Uncertainty:
    """The classical kind, in which the slopes' covariance is σ²·S⁻¹."""

    def __init__(self, derivation: Derivation, errors: Errors) -> None:
        self.derivation, self.ss, self.df, self.sigma = derivation, errors.ss, errors.df, errors.sigma
        self.test_df = errors.df
        self.clusters: Live | None = None  # how many, if cells count them

    @property
    def t_value(self) -> str:
        return f"TINV({1 - self.derivation.data.subject.level:.15g},{self.test_df})"

    def of_coefficient(self, index: int) -> str:
        return f"{self.sigma}^2*({self.derivation.variances[index]})"

    def of_mean(self, xs: Sequence[str], centred: str) -> str:
        """With `Derivation.at`'s arguments."""
        return f"{self.sigma}^2*({self.derivation.at(xs, centred)[1]})"

    def of_slopes(self, shares: Sequence[str]) -> str:
        if len(shares) == 1:
            return f"({shares[0]})^2*{self.of_coefficient(-1)}"
        pairs = itertools.product(enumerate(shares, 1), repeat=2)
        return "+".join(f"{a}*{b}*{self._entry(i, j)}" for (i, a), (j, b) in pairs)

    def of_sum(self, places: Sequence[int]) -> str:
        """Of these slopes."""
        return "+".join(self._entry(i + 1, j + 1) for i, j in itertools.product(places, repeat=2))

    def _entry(self, i: int, j: int) -> str:
        return f"{self.sigma}^2*INDEX({self.derivation.run_of(0, len(self.derivation.slopes) - 1).inverse},{i},{j})"

    def f_stat(self, ss: str, count: int, first: int | None) -> str | None:
        """Of so many terms, which explain `ss`. `first` is the first, if the test is that their slopes are 0."""
        return f"{ss}/{count}/{self.sigma}^2"
