"""The rules for rows. The table's rows go to a plain CSV of the chosen cells; blank rows and rows of text do not."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from regfuncs.errors import InputError
from regfuncs.sources.cells import DASHES, MISSING, NATIVE, TRUTH, is_value, tidy
from regfuncs.sources.header import Layout, Row
from regfuncs.sources.spellings import tidy_label

_TOTAL = r"(?:grand |sub[- ]?)?(?:totals?|sum|summe|gesamt|totale|totaal|合计|总计|合計|итого|average|mean)"
_STATISTIC = r"count|sd|st(?:d|andard)?\.? ?dev(?:iation)?\.?|min(?:imum)?|max(?:imum)?|median|overall"
_MAY_BE_TOTAL = re.compile(r"tota|sum|gesamt|[合总][计計]|итого|average|mean|count|sd|dev|min|max|median|overall")
_BARE_TOTAL = re.compile(rf"(?:{_TOTAL}|{_STATISTIC}):?", re.IGNORECASE)
_TOTAL_LABEL = re.compile(rf"{_TOTAL}\b.*|.*\b{_TOTAL}:?|(?:{_STATISTIC}):?", re.IGNORECASE)
_PLAINLY_NUMERIC = re.compile(rf"{NATIVE}|-?[0-9.,]+$").match
LONGEST_NOTE = 1000  # rows of text that are held back in case the table ends there


@dataclass
class Staged:
    """The file has the columns `row`, `section` and the Table's. A new section starts at each possible total."""

    path: Path
    rows: int = 0
    first_row: int = 0
    last_row: int = 0
    blank_rows: int = 0
    text_rows: int = 0
    first_text_row: int = 0
    ends_unlabelled: bool = False  # the last row's first cell is empty, as AutoSum leaves it
    labels: dict[int, str] = field(default_factory=dict)  # the rows that may be totals

    def leave_out_text(self, rows: list[Row]) -> None:
        self.text_rows += len(rows)
        self.first_text_row = self.first_text_row or (rows[0][0] if rows else 0)

    def notes(self) -> list[str]:
        notes = [f"Left out {count_of(self.blank_rows, 'blank row')}."] if self.blank_rows else []
        if self.text_rows:
            where = f"{'the first is ' * (self.text_rows > 1)}row {self.first_text_row}"
            notes.append(f"Left out {count_of(self.text_rows, 'row')} of text, such as units or notes ({where}).")
        return notes


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def is_bare_total(label: str) -> bool:
    return bool(_BARE_TOTAL.fullmatch(label))


def total_label(cells: list[str]) -> str | None:
    if not _MAY_BE_TOTAL.search("".join(cells).lower()):
        return None
    return next((cell for cell in map(tidy, cells) if len(cell) < 100 and _TOTAL_LABEL.fullmatch(cell)), None)


def stage(rows: Iterable[Row], layout: Layout, path: Path, source: str, separator: str) -> Staged:
    """`separator` is that of delimited text. There a cell too many, or among spaces one too few, shifts the others."""
    staged, width, positions = Staged(path), len(layout.names), layout.positions
    group = positions.pop("g1", None)
    numeric = list(positions.values())
    held: list[Row] = []
    header: list[str] = []
    with path.open("w", encoding="utf-8", newline="") as file:
        write = csv.writer(file, lineterminator="\n").writerow

        def emit(number: int, cells: list[str], values: list[str]) -> None:
            if group is not None:
                values.append(tidy_label(cells[group]))
            write((number, len(staged.labels), *values))
            staged.rows += 1
            staged.first_row, staged.last_row = staged.first_row or number, number

        last: list[str] = []
        for number, cells in rows:
            if number <= layout.header_row:
                header = cells
                continue
            written = len(cells)
            if written < width:
                cells += [""] * (width - len(cells))
            values = [tidy(cells[position]) for position in numeric]
            if cells == header or not (_PLAINLY_NUMERIC(values[-1]) or _is_data(values, cells)):
                if not any(map(str.strip, cells)):
                    staged.blank_rows += 1
                elif not staged.rows or cells == header or len(held) == LONGEST_NOTE:
                    staged.leave_out_text([(number, cells)])
                else:
                    held.append((number, cells))
                continue
            if (separator and written > width and any(map(str.strip, cells[width:]))) or (
                separator == " " and written < width
            ):
                raise InputError(
                    f"row {number} of {source} has {written} cells but the header has {width};"
                    " put quotes round any cell that is empty or holds the separator"
                )
            for held_number, held_cells in held:  # the table goes on, so they were rows of it
                emit(held_number, held_cells, [tidy(held_cells[position]) for position in numeric])
            held.clear()
            if (label := total_label(cells)) is not None:
                staged.labels[number] = label
            emit(number, cells, values)
            last = cells
    staged.leave_out_text(held)
    if not staged.rows:
        raise InputError(
            f"{source} has no numbers in {', '.join(repr(layout.names[at]) for at in numeric)}; choose other columns"
        )
    first_used = next((position for position in range(width) if any(layout.cells(position))), 0)
    staged.ends_unlabelled = not last[first_used].strip()
    return staged


def _is_data(values: list[str], cells: list[str]) -> bool:
    """Whether a row is one of the table's, even if it is incomplete or mistyped."""
    for value in values:
        word = value.lower()
        if word and word not in DASHES and (word in MISSING or word in TRUTH or is_value(value)):
            return True
    return all(value[:1].isdigit() for value in values) or any(is_value(tidy(cell)) for cell in cells)
