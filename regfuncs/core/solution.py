"""A solved fit: its statistics, its stored model, and what follows from those alone."""

import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np

from regfuncs.core import hypotheses
from regfuncs.core.covariance import covariance_matrix, why_undefined
from regfuncs.core.equation import equation
from regfuncs.core.expression import expression
from regfuncs.core.layout import FIRST_LINE_STAT, INTERCEPT_TERM, MODEL_VERSION, STAT_COUNT, Stat, Status
from regfuncs.core.model import Model, defined
from regfuncs.core.stored import fields_of, read_model
from regfuncs.errors import InputError

T = TypeVar("T")
STATS = struct.Struct(f"{STAT_COUNT}d")


class _Statistic(Generic[T]):
    """A field of the fit, unpacked only when it is read."""

    def __init__(self, kind: type[T]) -> None:
        self.kind: Any = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self.index = Stat[name].value

    @overload
    def __get__(self, fit: None, owner: type) -> Self: ...
    @overload
    def __get__(self, fit: "Solution", owner: type) -> T | None: ...
    def __get__(self, fit: "Solution | None", owner: type) -> Any:
        if fit is None:
            return self
        value = STATS.unpack(fit._stats)[self.index]
        return None if value != value or (self.index >= FIRST_LINE_STAT and not fit.is_line) else self.kind(value)


def _summarised(name: str) -> Any:
    return property(lambda fit: hypotheses.summary(fit.model)[name], doc=f"`regr_summary`'s {name}.")


@dataclass(frozen=True, repr=False, eq=False)
class Solution:
    """The fields of SQL's `regr_fit`. An undefined statistic is None."""

    _stats: bytes
    model: Model
    notes: tuple[str, ...] = ()

    n = _Statistic(int)
    n_skipped = _Statistic(int)
    intercept = _Statistic(float)
    r2 = _Statistic(float)
    adj_r2 = _Statistic(float)
    sigma = _Statistic(float)
    df = _Statistic(int)
    f_stat = _Statistic(float)
    p_value = _Statistic(float)
    slope = _Statistic(float)
    slope_se = _Statistic(float)
    intercept_se = _Statistic(float)
    r = _Statistic(float)
    x_mean = _Statistic(float)
    y_mean = _Statistic(float)
    ss_x = _Statistic(float)
    ss_y = _Statistic(float)
    ss_xy = _Statistic(float)

    formula = _summarised("formula")
    se = _summarised("se")
    n_clusters = _summarised("n_clusters")
    se_note = property(lambda fit: why_undefined(fit.model), doc="Why a standard error or F is undefined, if one is.")
    within_r2 = _summarised("within_r2")
    log_likelihood = _summarised("log_likelihood")
    aic = _summarised("aic")
    bic = _summarised("bic")

    @property
    def status(self) -> str:
        """`ok`, or why something is undefined: `collinear`, `constant_x`, `too_few_rows` or `out_of_range`."""
        return Status(int(STATS.unpack(self._stats)[Stat.status])).name

    @property
    def coefficients(self) -> list[float | None]:
        """The terms' coefficients, in order, without the intercept."""
        return self.model.coefficients

    @property
    def is_line(self) -> bool:
        """Whether this is a straight line in one x, and so has `slope`, `r` and the rest."""
        return self.model.is_line

    @property
    def response(self) -> str:
        return self.model.response or "y"

    @property
    def curve(self) -> str | None:
        """`exponential`, `power` or `logarithmic`, if the fit is one of those trendlines."""
        return self.model.curve

    @property
    def dates(self) -> tuple[str, ...]:
        """The names of the columns that are dates."""
        return self.model.dates

    @property
    def estimates(self) -> dict[str, float | None]:
        """Each term's coefficient, by its name in `terms()`."""
        return self._by_term(self.model.offsets.estimates)

    @property
    def std_errors(self) -> dict[str, float | None]:
        return self._by_term(self.model.offsets.errors)

    def _by_term(self, start: int) -> dict[str, float | None]:
        pairs = zip((INTERCEPT_TERM, *self.model.terms), self.model.words[start:], strict=False)
        return {name: defined(value) for name, value in list(pairs)[not self.model.has_intercept :]}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Solution) and self.to_struct() == other.to_struct()

    def __hash__(self) -> int:
        return hash(self.model)

    @classmethod
    def from_struct(cls, struct: Mapping[str, Any]) -> Self:
        """The fit that `regr_fit` returned, fetched from a query, a table or a Parquet file."""
        struct = fields_of(struct)
        model = read_model(struct)
        try:
            numbers = {**struct, "status": Status[struct["status"]]}
            values = [math.nan if (value := numbers.get(stat.name)) is None else float(value) for stat in Stat]
            if math.inf in map(abs, values) or values[Stat.r2] < 0:
                raise ValueError("a statistic is out of its range")
            return cls(STATS.pack(*values), model)
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"this is not a whole fit ({error!r}); pass the struct that regr_fit returned") from None

    def to_struct(self) -> dict[str, Any]:
        """The fields of `regr_fit`'s struct, in its order."""
        values = STATS.unpack(self._stats)[: STAT_COUNT if self.is_line else FIRST_LINE_STAT]
        fields = [(name, kind(own) if own == own else None) for (name, kind), own in zip(_KINDS, values, strict=False)]
        fields.insert(Stat.intercept + 1, ("coefficients", self.coefficients))
        model = {
            "version": MODEL_VERSION if self.model.kinds else 1,
            "terms": self.model.text,
            "numbers": self.model.numbers,
        }
        return dict(fields, status=self.status, model=model)

    def terms(self, level: float = 0.95) -> list[dict[str, Any]]:
        """A row for each term, intercept first: estimate, standard error, t, p-value and confidence interval."""
        return self.model.term_table(level)

    def anova(self) -> list[dict[str, Any]]:
        """The rows Absorbed (if any), Regression, Residual and Total, each with `source`, `df`, `ss` and `ms`."""
        return self.model.anova()

    def effects(self) -> list[dict[str, Any]]:
        """A row for each effect: its type II test, and its generalised variance inflation factor."""
        return hypotheses.effects(self.model)

    def test(self, *statements: str) -> dict[str, Any]:
        """An F test of hypotheses such as `a = b`, all together."""
        return hypotheses.test(self.model, statements)

    def covariance(self) -> np.ndarray:
        """The coefficients' covariance matrix, in the order of `terms()`, with NaN for undefined."""
        return covariance_matrix(self.model)

    def equation(self) -> str | None:
        """Like `y = -0.144848x + 6.40121`: six digits, more where the fitted values need them."""
        return equation(self.model)

    def to_sql(self, dialect: str = "standard") -> str | None:
        """The fitted value as plain SQL over the predictors' columns. `dialect` may also be `sqlite` or `spark`."""
        return expression(self.model, dialect)


# For `to_struct`, which may be called for millions of fits, and so unpacks their statistics only once.
_KINDS = [(stat.name, getattr(getattr(Solution, stat.name), "kind", int)) for stat in Stat]
