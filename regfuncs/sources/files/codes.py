"""Noticing a code, such as -99.99 or 9999, that stands for a missing value."""

import duckdb

from regfuncs.sources.files.cells import Place

_NINES = {float(f"{'9' * whole}.{'9' * decimals}0") for whole in range(11) for decimals in range(5)}
_RUNS = {float(digit * length + last) for length in range(1, 10) for digit, last in ("77", "88", "96", "97", "98")}
_LIMITS = {32767.0, 32768.0, 65535.0, 2147483647.0, 2147483648.0}
CODES = sorted(
    {sign * code for code in _NINES | _RUNS | _LIMITS for sign in (1, -1) if code > (9 if sign > 0 else 0.9)}
)
FILL = 1e20  # from here on, any value may be one that fills a gap
FAR = 30  # times the usual step between the other values, and at least their range
FAR_BELOW_ZERO = 10  # the same for the only negative value, which needs no more
OFTEN, VARIED = 3, 10  # another whole negative number is suspect if it recurs so often, among so many values


def is_suspect(rows: duckdb.DuckDBPyRelation, alias: str, extreme: float | None, is_whole_column: bool) -> bool:
    """Whether a column's least or greatest value looks like a code, and stands apart from the rest. Given only the
    first rows, this errs towards yes: more rows can only bring the rest nearer."""
    if extreme is None or not (extreme in CODES or abs(extreme) >= FILL or (extreme < 0 and extreme.is_integer())):
        return False
    kin = [code for code in CODES if not 0 < code / extreme < 0.5]  # one code must not hide another
    is_rest = f"{alias}::DOUBLE NOT IN (SELECT unnest({[extreme, *kin]}::DOUBLE[]))"
    rest = ", ".join(f"{part}{alias}::DOUBLE) FILTER ({is_rest})" for part in ("min(", "max(", "count(DISTINCT "))
    ((low, high, distinct, uses),) = rows.aggregate(f"{rest}, count(*) FILTER ({alias} = {extreme!r})").fetchall()
    if not is_whole_column:
        return distinct < 2 or extreme < 0 <= low or max(low - extreme, extreme - high) > high - low
    if abs(extreme) >= FILL:
        return bool(distinct and abs(extreme) > 1e6 * max(abs(low), abs(high)))
    is_code = extreme in CODES and (abs(extreme) > 100 or abs(extreme) in _NINES)
    if distinct < 2 or not (is_code or (uses >= OFTEN and (distinct >= VARIED or extreme in CODES))):
        return False
    ranges = FAR_BELOW_ZERO / distinct if extreme < 0 <= low else max(1, FAR / distinct)
    return bool(max(low - extreme, extreme - high) > ranges * (high - low))


def code_message(place: Place, row: int, code: float) -> str:
    text = repr(code).removesuffix(".0")
    return (
        f"row {row}, column {place.name!r} of {place.source} holds {text}, which is far from the other values and may"
        f" stand for a missing one; give --missing {text}, or --missing none if it is real"
    )
