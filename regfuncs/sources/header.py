"""Finding the table among a file's first rows: its header, and what its columns hold."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from regfuncs.errors import InputError
from regfuncs.sources.cells import NATIVE, is_value, kind_of, read_number, tidy
from regfuncs.sources.names import Selection, choose, fold
from regfuncs.sources.options import MAX_COLUMNS

Row = tuple[int, list[str]]  # its number in the file, and its cells

HEAD_CELLS, FEWEST_HEAD_ROWS = 2000, 100
_YEAR = re.compile(rf"{NATIVE}?(19|20)\d\d").fullmatch  # a column may be named for one
_UNIT = re.compile(r"[(\[].*[)\]]|.{0,3}")


class Layout(NamedTuple):
    header_row: int  # the row after which the data start
    names: list[str]
    body: list[Row]  # the first rows after the header, tidied
    selection: Selection
    notes: tuple[str, ...]

    @property
    def positions(self) -> dict[str, int]:
        """The file's column for each of the Table's."""
        return {alias: self.names.index(name) for alias, name in self.selection.aliases().items()}

    def cells(self, position: int) -> list[str]:
        return [cells[position] for _, cells in self.body if position < len(cells)]

    def decimal_marks(self) -> set[str]:
        """The marks that the first rows show to be in use, in any column of numbers."""
        columns = [cells for cells in map(self.cells, range(len(self.names))) if _kind(cells) == "number"]
        numbers = [read_number(cell) for cells in columns for cell in cells]
        return {next(iter(number.marks)) for number in numbers if number and len(number.marks) == 1}


def take_head(rows: Iterator[Row]) -> list[Row]:
    """Enough of the first rows that are not blank to tell the layout."""
    head: list[Row] = []
    cell_count = 0
    for number, cells in rows:
        if any(map(str.strip, cells)):
            head.append((number, [tidy(cell) for cell in cells]))
            cell_count += len(cells)
            if cell_count > HEAD_CELLS and len(head) >= FEWEST_HEAD_ROWS:
                break
    return head


def find_layout(head: Sequence[Row], wanted: Selection, source: str) -> Layout:
    if not head:
        raise InputError(f"{source} is empty; check that it was saved or exported in full")
    width = max(len(cells) for _, cells in head)
    if width > MAX_COLUMNS:
        raise InputError(f"{source} has {width:,} columns, and the limit is {MAX_COLUMNS:,}; keep only those you need")
    index = _named_header(head, wanted)
    if index is None:
        index = _likely_header(head)
    body = list(head[index + 1 :])
    if not body:
        raise InputError(f"{source} has a header but no rows of data; check that it was saved or exported in full")
    titles = [cell.removeprefix(NATIVE) for cell in head[index][1]] if index >= 0 else [""] * width
    names = [" ".join(title.split()) or f"column{position}" for position, title in enumerate(titles, 1)]
    layout = Layout(head[index][0] if index >= 0 else 0, names, body, wanted, ())
    kinds = {name: _kind(layout.cells(position)) for position, name in enumerate(names)}
    numbers, dates = ([at for at, name in enumerate(names) if kinds[name] == kind] for kind in ("number", "date"))
    selection, _, notes = choose(wanted, names, source, numbers, dates)
    for name in selection.aliases().values():
        if names.count(name) > 1:
            raise InputError(f"{source} has {names.count(name)} columns named {name!r}; rename all but one")
    if index < 0:
        notes = (f"{source} has no header row, so its columns are called column1, column2 and so on.", *notes)
    return layout._replace(selection=selection, notes=notes)


def _kind(cells: Sequence[str]) -> str:
    """What most of a column is. On a tie values win, since notes and units lie among them."""
    counts = Counter(map(kind_of, cells))
    return (
        max(("number", "date", "text"), key=lambda kind: counts[kind]) if counts.total() > counts["missing"] else "text"
    )


def _named_header(head: Sequence[Row], wanted: Selection) -> int | None:
    names = {fold(name) for name in wanted.aliases().values()}
    if len(names) < 2:  # one name may well be the title too
        return None
    matches = [
        index for index, (_, cells) in enumerate(head) if names <= {fold(cell.removeprefix(NATIVE)) for cell in cells}
    ]
    return matches[0] if matches else None


def _likely_header(head: Sequence[Row]) -> int:
    """The fullest row of text above the first row of data, or -1 if there is none."""
    values = [frozenset(position for position, cell in enumerate(cells) if is_value(cell)) for _, cells in head]
    patterns = Counter(filter(None, values))
    usual = max(patterns, key=lambda pattern: (patterns[pattern] * len(pattern), len(pattern)), default=frozenset())
    first_data = next(
        (index for index, found in enumerate(values) if usual and 2 * len(found & usual) > len(usual)), len(head)
    )

    def merit(index: int) -> tuple[bool, int, bool, int]:
        filled = [cell for cell in head[index][1] if kind_of(cell) != "missing"]
        is_units = index > 0 and head[index - 1][0] + 1 == head[index][0] and all(map(_UNIT.fullmatch, filled))
        return not values[index], len(set(filled)), not is_units, index if usual else -index

    best = max(range(first_data), key=merit, default=-1)
    if best >= 0 and len(usual) > 1 and merit(best)[1] < 2 and any(head[best][1][: min(usual) + 1]):
        best = -1  # a title
    if best < 0 and usual and first_data + 1 < len(head):
        first, second = (
            [cells[at] for at in usual if at < len(cells)] for _, cells in head[first_data : first_data + 2]
        )
        if all(map(_YEAR, first)) and not any(map(_YEAR, second)):
            return first_data
    return best
