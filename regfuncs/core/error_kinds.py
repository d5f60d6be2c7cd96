"""Which standard errors were asked for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regfuncs.core.layout import NAME_SEPARATOR, ErrorKind
from regfuncs.core.model import printable_name
from regfuncs.errors import InputError

SPELLINGS = ("classical", "robust", "hc0", "hc1", "hc2", "hc3", "cluster", "newey_west")


class Errors(NamedTuple):
    kind: ErrorKind = ErrorKind.classical
    guards: tuple[str, ...] = ()  # the names of the clusters, or of the order. A row that lacks one is skipped
    lags: int | None = None

    def __bool__(self) -> bool:
        """Whether they take a second pass."""
        return self.kind != ErrorKind.classical

    @property
    def is_ordered(self) -> bool:
        return self.kind == ErrorKind.newey_west

    @property
    def text(self) -> str:
        """As a model stores them."""
        return NAME_SEPARATOR.join([self.kind.name, *map(printable_name, self.guards)])

    def lags_for(self, rows: int) -> int:
        """The default is ⌊4(n/100)^(2/9)⌋, found in whole numbers, since 51,200 rows give exactly 16."""
        if self.lags is not None:
            return self.lags
        near = round(4 * (rows / 100) ** (2 / 9))
        return near - (near**9 * 100**2 > 4**9 * rows**2)


CLASSICAL = Errors()


def choose_errors(se: str | None, clusters: Sequence[str], order: str | None, lags: int | None) -> Errors:
    name = se.lower().replace("-", "_") if isinstance(se, str) else "cluster" if clusters else "classical"
    if name not in SPELLINGS or not isinstance(se, str | None):
        raise InputError(f"se is {se!r}; give one of {', '.join(SPELLINGS)}")
    if len(clusters) > 2:
        raise InputError(f"cluster has {len(clusters)} columns; give one or two")
    if clusters and name not in ("cluster", "robust", "hc1"):
        raise InputError(f"se is {se!r}, and cluster gives errors of its own; leave one of them out")
    if name == "cluster" and not clusters:
        raise InputError("se is 'cluster', but no cluster is given; name the column that holds each row's cluster")
    for option, value in ("order_by", order), ("lags", lags):
        if value is not None and name != "newey_west":
            raise InputError(f"{option} is for Newey-West errors; leave it out, or set se to 'newey_west'")
    if lags is not None and (isinstance(lags, bool) or not isinstance(lags, int | np.integer) or not 0 <= lags < 2**53):
        raise InputError(f"lags is {lags!r}; give a whole number, 0 or more")
    kind = ErrorKind["cluster" if clusters else "hc1" if name == "robust" else name]
    return Errors(kind, tuple(clusters) if order is None else (order,), None if lags is None else int(lags))
