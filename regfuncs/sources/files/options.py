"""What a user can say about a file that the file leaves open, and the limits on files."""

import re
from dataclasses import dataclass
from typing import Any

from regfuncs.errors import InputError

MAX_COLUMNS = 20_000  # Excel stops at 16,384
MAX_LINE = 2_000_000  # characters
MAX_UNPACKED = 2 * 1024**3  # bytes in a workbook

CHOICES = {
    "decimal": ("point", "comma"),
    "dates": ("day-first", "month-first", "year-first", "none"),
    "totals": ("keep", "drop"),
    "labels": ("exact",),
}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass
class ReadOptions:
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    totals: str | None = None
    labels: str | None = None
    separator: str | None = None
    encoding: str | None = None
    missing: Any = None  # one code or several, as text or numbers
    rows: Any = None  # "FIRST:LAST" or a pair; either may be left out

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name} is {getattr(self, name)!r}; give {' or '.join(map(repr, choices))}")
        if self.separator is not None:
            self.separator = _SEPARATORS.get(str(self.separator).lower(), str(self.separator))
            if len(self.separator) != 1 or self.separator in '"\r\n\0':
                raise InputError(f"separator is {self.separator!r}; give one character, 'tab' or 'space'")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, TypeError, UnicodeError):
            raise InputError(f"encoding is {self.encoding!r}; give a name such as cp1251, gbk or shift_jis") from None

        given = self.missing if isinstance(self.missing, list | tuple | set) else [self.missing]
        codes = [str(code).strip() for code in given if code is not None]
        self.codes = [code for code in codes if code.lower() != "none"]
        self.codes_are_real = len(self.codes) < len(codes)

        pair = isinstance(self.rows, list | tuple)
        span = ":".join("" if end is None else str(end) for end in self.rows) if pair else str(self.rows or ":")
        match = re.fullmatch(r"(\d{0,15}):(\d{0,15})", span, re.ASCII)
        self.first, self.last = (int(end) if end else None for end in (match.groups() if match else ("", "")))
        if not match or (self.last is not None and self.last <= (self.first or 0)):
            raise InputError(
                f"rows is {self.rows!r}; give the header's row and the last row, like 3:120, or 3: for all"
            )
