"""Finding the table among a file's first rows: its header, and what its columns hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from regfuncs.core.names import fold
from regfuncs.errors import InputError
from regfuncs.sources.files.cells import NATIVE, tidy
from regfuncs.sources.files.kinds import is_value, kind_of, usual_kind
from regfuncs.sources.files.options import MAX_COLUMNS, ReadOptions
from regfuncs.sources.names import POSITION, Choice, Selection, choose, listing

Row = tuple[int, list[str]]  # its number in the file, and its cells

HEAD_ROWS, MOST_HEAD_ROWS = 200, 5000  # with values in them, and in all
COMMENT = r" *(#+|%)(\s|$)"
is_comment = re.compile(COMMENT).match
_YEAR = re.compile(rf"{NATIVE}?(19|20)\d\d").fullmatch  # a column may be named for one
_THOUSANDS = re.compile(r"[^\w\s.,-]+ ?000s?\W*|000s").fullmatch
_UNIT = re.compile(r"[(\[].*[)\]]|.{0,3}")


class Layout(NamedTuple):
    header_row: int  # the row after which the data start
    titles: list[str]  # the header's cells, which may be empty
    body: list[Row]  # the first rows after the header that have values
    choice: Choice
    source: str

    def cells(self, position: int) -> list[str]:
        return [tidy(cells[position]) if position < len(cells) else "" for _, cells in self.body]


def take_head(rows: Iterable[Row], options: ReadOptions, source: str) -> list[Row]:
    """Enough of the first rows that are not blank to tell the layout."""
    head: list[Row] = []
    enough = HEAD_ROWS
    for number, cells in rows:
        if len(cells) > MAX_COLUMNS:
            raise InputError(f"{source} has {len(cells):,} columns, and the limit is {MAX_COLUMNS:,}; keep fewer")
        if number > (options.last or number) or enough <= 0 or len(head) == MOST_HEAD_ROWS:
            break
        if number >= (options.first or 0) and any(map(tidy, cells)):
            head.append((number, cells))
            enough -= (1 + len(cells) // 50) * (not is_comment(cells[0]) and any(map(is_value, map(tidy, cells))))
    if not head:
        remedy = "check --rows" if options.rows else "check that it was saved or exported in full"
        raise InputError(f"{source} is empty{' in those rows' * bool(options.rows)}; {remedy}")
    return head


def find_layout(
    rows: Sequence[Row], wanted: Selection, first: int | None, source: str, separator: str = "", row_names: bool = False
) -> Layout:
    """`first` is the header's row, if it is known. `row_names` says that the data may have one more column than the
    header, at the left."""
    head = [(number, list(map(tidy, cells))) for number, cells in rows]
    names = {fold(name) for name in wanted.aliases().values() if not POSITION.fullmatch(name)}
    titles = [_titles(cells, names, separator) for _, cells in head]
    values = [frozenset() if is_comment(cells[0]) else _values(cells) for _, cells in head]
    if first is None:
        index = _header(head, titles, values, names, source)
    elif (index := 0 if first else -1) == 0 and head[0][0] != first:
        raise InputError(f"row {first} of {source} is blank; start --rows at the header, or at 0 if there is none")
    if index + 1 == len(head):
        raise InputError(f"{source} has a header but no rows of data; check that it was saved or exported in full")
    body = [row for row, found in list(zip(rows, values, strict=True))[index + 1 :] if found] or list(rows[index + 1 :])
    width = Counter(_width(cells) for _, cells in body).most_common(1)[0][0]
    header, header_row = (titles[index], head[index][0]) if index >= 0 else ([], 0)
    header = [""] * (row_names and len(header) + 1 == width) + header

    if header and (len(header) < width or (separator == " " and len(header) > width)):
        # The names cannot be paired with the columns. Without any that was asked for, it may be only a title.
        if names or (len(wanted.variables()) < 2 and separator != " " and not is_comment(head[index][1][0])):
            raise InputError(
                f"row {header_row} of {source} has {len(header)} names ({listing(header)}) for {width} columns;"
                " choose by position, as in -y column2 -x column1, or give --separator or --rows"
            )
        header = []
    notes = [] if header else [f"{source} has no header row, so its columns are called column1, column2 and so on."]
    if not header:
        header = [""] * (width if separator == " " else max(width, *[len(cells) for _, cells in body[:3]]))
    elif first and values[0] and values[0] == values[-1]:
        notes.append(f"Took row {first} as the header, though it holds numbers.")
    if above := [
        number for (number, _), found in zip(head[: max(index, 0)], values, strict=False) if found == values[-1]
    ]:
        notes += [f"Left out the rows above the header, though row {above[0]} holds numbers."] * bool(values[-1])

    if any(header) and len(body) > 2 and body[0][0] == header_row + 1 and _is_subheader(body):
        header_row, body = header_row + 1, body[1:]
        notes.append(f"Took row {header_row} as more of the header.")

    layout = Layout(header_row, header, body, Choice(wanted, {}, ()), source)
    kinds = [usual_kind(layout.cells(at)) for at in range(len(header))] if not (wanted.y and wanted.x) else []
    numbers, dates = ([at for at, found in enumerate(kinds) if found == kind] for kind in ("number", "date"))
    choice = choose(wanted, [title or f"column{at}" for at, title in enumerate(header, 1)], source, numbers, dates)
    return layout._replace(choice=choice._replace(notes=(*notes, *choice.notes)))


def _is_subheader(body: Sequence[Row]) -> bool:
    """Whether the first row's values are thousands such as $000, columns' numbers such as (1), or years."""
    first, *rest = ([tidy(cell).removeprefix(NATIVE) for cell in cells] for _, cells in body)
    at_values = [at for at, cell in enumerate(first) if is_value(cell) or _THOUSANDS(cell)]
    values = [first[at] for at in at_values]
    below = [cells[at] for cells in rest for at in at_values if at < len(cells) and is_value(cells[at])]
    are_years = all(map(_YEAR, values)) and not any(re.fullmatch(r"[12]\d{3}(\.\d+)?", cell) for cell in below)
    are_counted = values == [f"({number})" for number in range(1, len(values) + 1)]
    return (bool(values) and all(map(_THOUSANDS, values))) or (len(values) > 1 and (are_years or are_counted))


def _values(cells: Sequence[str]) -> frozenset[int]:
    return frozenset(position for position, cell in enumerate(cells) if is_value(cell))


def _width(cells: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _titles(cells: Sequence[str], names: set[str], separator: str) -> list[str]:
    """A row's cells as names. A header may be written as a comment."""
    titles = [" ".join(cell.removeprefix(NATIVE).split()) for cell in cells]
    if fold(titles[0]) not in names and (titles[0] != "#" or separator == " "):
        titles[0] = re.sub(r"^#+ ?|^%$", "", titles[0])
    return titles[1:] if separator == " " and cells[0] and not titles[0] else titles


def _header(
    head: Sequence[Row], titles: list[list[str]], values: list[frozenset[int]], names: set[str], source: str
) -> int:
    """The row above the data that is most like their header, or -1 if there is none."""
    matched = [len(names & set(map(fold, row))) if names else 0 for row in titles]
    start = matched.index(len(names)) if 1 < len(names) in matched else -1  # one name may well be the title too
    patterns = Counter(filter(None, values[start + 1 :]))
    usual = max(patterns, key=lambda pattern: (patterns[pattern] * len(pattern), len(pattern)), default=frozenset())
    is_data = [2 * len(found & usual) > len(usual) for found in values]
    first_data = next((at for at in range(start + 1, len(head)) if is_data[at]), len(head))
    width = _width(head[first_data][1]) if usual else 0

    def merit(at: int) -> tuple[int, ...]:
        filled = [title for title in titles[at] if kind_of(title) != "missing"]
        is_units = at > 0 and head[at - 1][0] + 1 == head[at][0] and all(map(_UNIT.fullmatch, filled))
        covers = min(len(set(filled)), width or len(filled)) - abs(_width(titles[at]) - width) * is_loose[at]
        has_names = start >= 0 and matched[at] == len(names)
        return has_names, not values[at] or has_names, covers, matched[at], not is_units, at if usual else -at

    is_loose = [bool(is_comment(cells[0])) or len(cells) != len(head[-1][1]) for _, cells in head]
    best = max(range(max(start, 0), first_data), key=merit, default=-1)
    for other in range(start, first_data) if start >= 0 else ():
        if merit(other)[:4] == merit(best)[:4] and not is_loose[other] and titles[other] != titles[best]:
            rows = sorted([head[other][0], head[best][0]])
            raise InputError(
                f"rows {rows[0]} and {rows[1]} of {source} could each be the header; give --rows {rows[1]}:"
            )
    is_title = best >= 0 and len(usual) > 1 and sum(map(bool, titles[best])) < 2 and any(titles[best][: min(usual) + 1])
    if (best < 0 or is_title) and usual and first_data + 1 < len(head):
        top, below = ([cells[at] for at in usual if at < len(cells)] for _, cells in head[first_data : first_data + 2])
        if all(map(_YEAR, top)) and not any(map(_YEAR, below)):
            return first_data
    return -1 if is_title else best
