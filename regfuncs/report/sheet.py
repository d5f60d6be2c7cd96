"""A worksheet that is written with Live cells, and sizes its own columns and rows."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.workbook.defined_name import DefinedName

from regfuncs.render import display_width
from regfuncs.report import styles
from regfuncs.report.live import UNDEFINED, Live, is_number
from regfuncs.report.styles import Look

LINE_HEIGHT = 1.36  # points of row for each point of font
NARROWEST, WIDEST_HEADER = 11, 24
LONGEST_TITLE, LONGEST_LABEL = 31, 16  # of a sheet, in UTF-16 units as Excel counts
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def clean(label: str) -> str:
    """Users' text without what XML cannot hold."""
    return _NOT_IN_XML.sub("\ufffd", label)[:32_000]


def _title(label: str, ending: str) -> str:
    room = min(LONGEST_LABEL, LONGEST_TITLE - len(ending))
    return (label.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore").strip() + ending).strip()


class Cell(NamedTuple):
    style: int
    formula: str | None
    value: Any


class Book:
    def __init__(self) -> None:
        self.workbook = Workbook()
        self.workbook.remove(self.workbook.active)
        self.sheets: list[Sheet] = []
        self.charted: dict[str, Sequence[Any]] = {}  # the values in each range that a chart draws
        self._styles: dict[Look, int] = {}

    def style_of(self, look: Look) -> int:
        if look not in self._styles:
            sample = WriteOnlyCell(self.workbook.worksheets[0])
            look.apply(sample)
            self._styles[look] = sample.style_id
        return self._styles[look]

    def add(self, kind: str, group: str | None = None, live: bool = True) -> "Sheet":
        """A sheet named for its kind and its group, as far as Excel's rules for names allow."""
        label = "" if group is None else " ".join(re.sub(r"[\[\]:*?/\\'\"\x00-\x1f\ufffd]", " ", clean(group)).split())
        taken = {sheet.page.title.casefold() for sheet in self.sheets}
        titles = (_title(label, f" ({count})" * (count > 1) + f" {kind}") for count in range(1, len(taken) + 2))
        title = next(title for title in titles if title.casefold() not in taken)
        self.sheets.append(Sheet(self, self.workbook.create_sheet(title), live))
        return self.sheets[-1]


class Sheet:
    """`page` is openpyxl's worksheet. It holds everything but the cells, which `saving` writes from `rows`."""

    def __init__(self, book: Book, page: Any, live: bool) -> None:
        self.book, self.page, self.live = book, page, live
        self.prefix = f"'{page.title}'!"
        self.rows: dict[int, dict[int, Cell]] = defaultdict(dict)
        self.heights: dict[int, float] = {}
        self.widths: dict[int, float] = {}
        self.hidden: set[int] = set()  # columns
        self.has_side_charts = False
        self._wrapped: list[tuple[int, int, int, str, Look]] = []
        page.sheet_view.showGridLines = False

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
            self.page.merge_cells(start_row=row, end_row=row, start_column=column, end_column=column + span - 1)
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
        self.page.freeze_panes = f"A{row + 1}"
        self.page.print_title_rows = f"{row}:{row}"

    def widen(self, column: int, width: float) -> None:
        self.widths[column] = max(self.widths.get(column, NARROWEST), width)

    def name(self, name: str, cell: Live, everywhere: bool) -> None:
        (self.book.workbook if everywhere else self.page).defined_names[name] = DefinedName(
            name, attr_text=cell.formula
        )

    def width_of(self, first: int, count: int) -> float:
        return sum(self.widths.get(at, NARROWEST) for at in range(first, first + count) if at not in self.hidden)

    def finish(self) -> None:
        """Set the widths and heights, which Excel does not work out for merged or calculated text, and the page."""
        self.page.cell(max(self.rows, default=1), max(map(max, self.rows.values()), default=1))  # sets the extent
        for column in range(1, self.page.max_column + 1):
            dimension = self.page.column_dimensions[get_column_letter(column)]
            dimension.width, dimension.hidden = self.widths.get(column, NARROWEST), column in self.hidden
        for row, column, span, value, look in self._wrapped:
            room = (self.width_of(column, span) or math.inf) * 11 / look.size * (0.95 if look.bold else 1.05)
            lines = sum(max(1, math.ceil(display_width(line) / room)) for line in value.split("\n"))
            self.heights[row] = min(max(self.heights.get(row, 0), lines * look.size * LINE_HEIGHT + 3), 409)
        setup = self.page.page_setup
        is_wide = self.width_of(1, self.page.max_column) > 175
        setup.orientation = "landscape" if is_wide or self.has_side_charts else "portrait"
        setup.fitToWidth, setup.fitToHeight = 1, 0
        self.page.sheet_properties.pageSetUpPr.fitToPage = True
        self.page.page_margins.left = self.page.page_margins.right = 0.5
        self.page.page_margins.top = self.page.page_margins.bottom = 0.6

    def _write(self, row: int, column: int, content: Any, look: Look) -> Any:
        value = content.value if isinstance(content, Live) else content
        if isinstance(value, float) and not math.isfinite(value):
            value = UNDEFINED
        formula = content.formula.replace(self.prefix, "") if isinstance(content, Live) and self.live else None
        self.rows[row][column] = Cell(self.book.style_of(look), formula, value)
        return value


def _shown_width(value: Any, look: Look) -> float:
    if isinstance(value, str):
        width = display_width(value) * (1.1 if look.bold else 1) + 2
        longest_word = max(map(display_width, value.split()), default=0) * 1.1 + 2
        return min(longest_word, WIDEST_HEADER) if look.wrap else min(width, 80)
    form = look.number_format
    if form.startswith("yyyy"):
        return len(form) + 2
    if "E" in form or form in ("General", styles.P_VALUE):
        return 13
    decimals = len(form.partition(".")[2])
    return len(f"{value:,.{decimals}f}") * (1.1 if look.bold else 1) + 3
