"""How each engine spells what `expression.py` needs: names, text, doubles and dates."""

from collections.abc import Callable
from typing import NamedTuple

from regfuncs.errors import InputError


class Dialect(NamedTuple):
    quote: str  # around a name
    text: Callable[[str], str]
    double: str
    seconds: str  # from a date or a timestamp {0}, the seconds since 1970 in UTC, whatever the session's zone
    month: str  # from those seconds, 1 to 12
    label: str  # a column {0} that compares by its bytes, whatever its collation
    is_float: str  # whether a column {0} has single precision, if the engine has such a type
    number: str = "{0}"  # a column {0}, or NULL if it holds no number

    def name(self, name: str) -> str:
        return self.quote + name.replace(self.quote, 2 * self.quote) + self.quote


def _standard_text(text: str, character: str = "CHR") -> str:
    literal = "'" + text.replace("'", "''") + "'"
    return "(" + literal.replace("\0", f"' || {character}(0) || '") + ")" if "\0" in text else literal


def _spark_text(text: str) -> str:
    """Spark reads backslashes, and puts its settings in place of ${…} even inside quotes."""
    return "'" + "".join(f"\\u{ord(own):04x}" if own in "\\'$\0" else own for own in text) + "'"


_SPARK_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
# SQLite needs an offset's minutes, which DuckDB and PostgreSQL leave out.
_SQLITE_MOMENT = "CASE WHEN {0} GLOB '*:*[+-][0-9][0-9]' THEN {0} || ':00' ELSE {0} END"

DIALECTS = {
    "standard": Dialect(
        '"',
        _standard_text,
        "DOUBLE PRECISION",
        "CAST(EXTRACT(EPOCH FROM {0}) AS DOUBLE PRECISION)",
        "EXTRACT(MONTH FROM DATE '1970-01-01' + CAST(FLOOR({0} / 86400) AS INTEGER))",
        'CAST({0} AS VARCHAR) COLLATE "C"',
        "CAST(PG_TYPEOF({0}) AS VARCHAR) IN ('float', 'real')",
    ),
    # In double quotes, SQLite takes the name of a column that is not there for text, and so for 0.
    "sqlite": Dialect(
        "`",
        lambda text: _standard_text(text, "CHAR"),
        "REAL",
        f"ROUND((JULIANDAY({_SQLITE_MOMENT}) - 2440587.5) * 86400, 3)",
        "CAST(STRFTIME('%m', {0}, 'unixepoch') AS INTEGER)",
        "{0} COLLATE BINARY",
        "",
        "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN {0} END",  # a cast alone makes 0 of any text
    ),
    "spark": Dialect(
        "`",
        _spark_text,
        "DOUBLE",
        "(CASE WHEN TYPEOF({0}) = 'timestamp' THEN UNIX_MICROS(CAST({0} AS TIMESTAMP))"
        f" ELSE TIMESTAMPDIFF(MICROSECOND, {_SPARK_EPOCH}, CAST({{0}} AS TIMESTAMP_NTZ)) END / 1E6)",
        "MONTH(DATE_ADD(DATE '1970-01-01', CAST(FLOOR({0} / 86400) AS INTEGER)))",
        "CAST({0} AS STRING) COLLATE UTF8_BINARY",
        "TYPEOF({0}) = 'float'",
    ),
}


def dialect_named(name: str) -> Dialect:
    if not isinstance(name, str) or name.lower() not in DIALECTS:
        raise InputError(f"dialect is {name!r}; give one of {', '.join(map(repr, DIALECTS))}")
    return DIALECTS[name.lower()]
