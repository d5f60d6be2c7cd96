"""A worksheet that is written with Live cells, and sizes its own columns and rows."""

import copy
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from openpyxl import Workbook
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName

from regfuncs.render import display_width
from regfuncs.report import styles
from regfuncs.report.live import UNDEFINED, Live, is_number
from regfuncs.report.styles import Look

LINE_HEIGHT = 1.36  # points of row for each point of font
NARROWEST, WIDEST_HEADER = 11, 24
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def clean(label: str) -> str:
    """Users' text without what XML cannot hold."""
    return _NOT_IN_XML.sub("\ufffd", label)[:2000]


def cell_text(label: str) -> str:
    """Excel reads _x0041_ in a cell as an escape for A, unless its underscore is escaped in turn."""
    return re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", clean(label))


class Book:
    def __init__(self) -> None:
        self.workbook = Workbook()
        self.workbook.remove(self.workbook.active)
        self.sheets: list[Sheet] = []
        self.looks: dict[Look, Any] = {}

    def add(self, kind: str, group: str | None = None, live: bool = True) -> "Sheet":
        """A sheet named for its kind and its group, as far as Excel's rules for names allow."""
        label = "" if group is None else " ".join(re.sub(r"[\[\]:*?/\\'\"\x00-\x1f\ufffd]", " ", clean(group)).split())
        label = label.encode("utf-16-le")[:32].decode("utf-16-le", "ignore").strip()  # Excel counts 31 UTF-16 units
        taken = {sheet.cells.title.casefold() for sheet in self.sheets}
        titles = (f"{label} {f'({count}) ' * (count > 1)}{kind}".strip() for count in range(1, len(taken) + 2))
        title = next(title for title in titles if title.casefold() not in taken)
        self.sheets.append(Sheet(self, self.workbook.create_sheet(title), live))
        return self.sheets[-1]


class Sheet:
    def __init__(self, book: Book, cells: Any, live: bool) -> None:
        self.book, self.cells, self.live = book, cells, live
        self.prefix = f"'{cells.title}'!"
        self.cached: dict[str, Any] = {}  # each formula's value, by address
        self.widths: dict[int, float] = {}
        self._wrapped: list[tuple[int, int, int, str, Look]] = []
        cells.sheet_view.showGridLines = False

    def ref(self, row: int, column: int, last_row: int = 0, last_column: int = 0) -> str:
        first = f"{self.prefix}${get_column_letter(column)}${row}"
        return (
            f"{first}:${get_column_letter(last_column or column)}${last_row or row}"
            if last_row or last_column
            else first
        )

    def near(self, row: int, column: int, last_column: int = 0) -> str:
        """A relative reference, as a formula that is filled down would have."""
        first = f"{self.prefix}{get_column_letter(column)}{row}"
        return f"{first}:{get_column_letter(last_column)}{row}" if last_column else first

    def put(self, row: int, column: int, content: Any, look: Look = styles.NUMBER, span: int = 1) -> Live:
        """Write text, a number or a Live, and return the cell as a Live. None leaves it empty."""
        value = self._write(row, column, content, look)
        if span > 1:
            self.cells.merge_cells(start_row=row, end_row=row, start_column=column, end_column=column + span - 1)
        elif value is not None:
            self.widen(column, _shown_width(value, look))
        if look.wrap and isinstance(value, str):
            self._wrapped.append((row, column, span, value, look))
        return Live(self.ref(row, column), value)

    def fill(self, row: int, column: int, contents: Iterable[Any], look: Look = styles.NUMBER) -> None:
        """Write down a column."""
        values = [self._write(at, column, content, look) for at, content in enumerate(contents, row)]
        numbers = [value for value in values if is_number(value)] or [0]
        for value in min(numbers), max(numbers), *{value for value in values if isinstance(value, str)}:
            self.widen(column, _shown_width(value, look))

    def headers(self, row: int, column: int, titles: Sequence[Any], first_left: bool = False) -> list[Live]:
        looks = [styles.LEFT_HEADER if first_left and not index else styles.HEADER for index in range(len(titles))]
        return [
            self.put(row, column + index, title, look)
            for index, (title, look) in enumerate(zip(titles, looks, strict=True))
        ]

    def repeat_header(self, row: int) -> None:
        self.cells.freeze_panes = f"A{row + 1}"
        self.cells.print_title_rows = f"{row}:{row}"

    def widen(self, column: int, width: float) -> None:
        self.widths[column] = max(self.widths.get(column, NARROWEST), width)

    def name(self, name: str, cell: Live, everywhere: bool) -> None:
        (self.book.workbook if everywhere else self.cells).defined_names[name] = DefinedName(
            name, attr_text=cell.formula
        )

    def width_of(self, first: int, count: int) -> float:
        return sum(self.widths.get(column, NARROWEST) for column in range(first, first + count))

    def finish(self) -> None:
        """Set the widths and heights, which Excel does not work out for merged or calculated text, and the page."""
        for column in range(1, self.cells.max_column + 1):
            self.cells.column_dimensions[get_column_letter(column)].width = self.width_of(column, 1)
        for row, column, span, value, look in self._wrapped:
            room = self.width_of(column, span) * 11 / look.size * (0.95 if look.bold else 1.05)
            lines = sum(max(1, math.ceil(display_width(line) / room)) for line in value.split("\n"))
            dimension = self.cells.row_dimensions[row]
            dimension.height = min(max(dimension.height or 0, lines * look.size * LINE_HEIGHT + 3), 409)
        setup = self.cells.page_setup
        setup.orientation = "landscape" if self.width_of(1, self.cells.max_column) > 130 else "portrait"
        setup.fitToWidth, setup.fitToHeight = 1, 0
        self.cells.sheet_properties.pageSetUpPr.fitToPage = True
        self.cells.page_margins.left = self.cells.page_margins.right = 0.5
        self.cells.page_margins.top = self.cells.page_margins.bottom = 0.6

    def _write(self, row: int, column: int, content: Any, look: Look) -> Any:
        cell = self.cells.cell(row, column)
        value = content.value if isinstance(content, Live) else content
        if isinstance(value, float) and not math.isfinite(value):
            value = UNDEFINED
        if isinstance(content, Live) and self.live:
            cell.value = "=" + content.formula.replace(self.prefix, "")
            self.cached[cell.coordinate] = value
        elif isinstance(value, str):
            cell.value, cell.data_type = cell_text(value) or None, "s"  # never a formula or an error, however it starts
        elif value is not None:
            cell.value, cell.data_type = repr(value), "n"  # openpyxl would write 16 digits, and a double needs 17
        if look not in self.book.looks:
            look.apply(cell)
            self.book.looks[look] = cell._style
        cell._style = copy.copy(self.book.looks[look])  # twenty times as fast as setting each part
        return value


def _shown_width(value: Any, look: Look) -> float:
    if isinstance(value, str):
        width = display_width(value) * (1.1 if look.bold else 1) + 2
        longest_word = max(map(display_width, value.split()), default=0) * 1.1 + 2
        return min(longest_word, WIDEST_HEADER) if look.wrap else min(width, 80)
    form = look.number_format
    if form.startswith("yyyy"):
        return len(form) + 2
    if "E" in form or form == "General":
        return 13
    decimals = len(form.partition(".")[2])
    return len(f"{value:,.{decimals}f}") * (1.1 if look.bold else 1) + 3
