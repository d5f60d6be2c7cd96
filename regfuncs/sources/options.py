"""What a user can say about a file that the file leaves open, and the limits on files."""

from dataclasses import dataclass

from regfuncs.errors import InputError

MAX_COLUMNS = 20_000  # Excel stops at 16,384
MAX_LINE = 2_000_000  # characters
MAX_UNPACKED = 2 * 1024**3  # bytes in a workbook

CHOICES = {"decimal": ("point", "comma"), "dates": ("day-first", "month-first"), "totals": ("keep", "drop")}


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    totals: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name} is {getattr(self, name)!r}; give {' or '.join(map(repr, choices))}")


def remedy(option: str) -> str:
    return " or ".join(f"--{option} {choice}" for choice in CHOICES[option])
