"""Dates as a fit knows them: Excel's serial numbers."""

import datetime as dt

import numpy as np

from regfuncs.core.arrays import Column
from regfuncs.core.encoding import SECONDS_PER_DAY, UNIX_EPOCH_SERIAL, Encoding
from regfuncs.core.layout import Kind


def real_column(values: np.ndarray, is_date: bool = False) -> Column:
    """Numbers, or the dates whose serial numbers they are."""
    origin = UNIX_EPOCH_SERIAL * is_date
    return Column(np.asarray(values, np.float64) - origin, Encoding(Kind.FLOAT64, origin=origin))


def as_date(serial: float) -> dt.date | None:
    """To the second: a datetime, or at midnight a date. None if it is undefined or outside the years 1 to 9999."""
    try:
        moment = dt.datetime(1970, 1, 1) + dt.timedelta(seconds=round((serial - UNIX_EPOCH_SERIAL) * SECONDS_PER_DAY))
    except (OverflowError, ValueError):
        return None
    return moment if moment.time() != dt.time() else moment.date()
