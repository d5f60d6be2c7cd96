"""A sheet of an xlsx, xls or ods workbook as rows of cells."""

import contextlib
import datetime as dt
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from regfuncs.core.names import fold
from regfuncs.errors import InputError
from regfuncs.sources.files.cells import NATIVE
from regfuncs.sources.files.header import Layout, Row, find_layout, take_head
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.files.xlsx import check_formulas, with_plain_times
from regfuncs.sources.names import Selection


def open_sheet(
    path: Path, options: ReadOptions, wanted: Selection, folder: Path, source: str
) -> tuple[Layout, Iterator[Row]]:
    """The named sheet, or the only one that has the wanted table."""
    try:
        with (
            with_plain_times(path, folder, source).open("rb") as file,
            calamine.CalamineWorkbook.from_filelike(file) as book,
        ):
            sheets = {title: _load(book, title) for title in _candidates(book, options.sheet, source)}
    except calamine.PasswordError:
        raise InputError(f"{source} has a password; save a copy without it") from None
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{source} cannot be read as a workbook ({error}); save it again, or as CSV") from None

    layouts, failures = {}, []
    for title, sheet in sheets.items():
        label = source if len(sheets) == 1 else f"sheet {title!r} of {source}"
        try:
            layouts[title] = find_layout(take_head(_rows(sheet), options, label), wanted, options.first, label)
        except InputError as failure:
            failures.append((sheet.height * sheet.width, title, label, failure))
    if not layouts:
        _, title, label, problem = max(failures, key=lambda failure: failure[0])
        check_formulas(path, title, None, options, label)
        raise problem
    if len(layouts) > 1:
        raise InputError(f"{source} has a table on each of {', '.join(map(repr, layouts))}; choose one with --sheet")
    ((title, layout),) = layouts.items()
    positions = layout.choice.positions
    check_formulas(path, title, set(positions.values()), options, source)
    rows = _rows(sheets[title])
    for position in (at for alias, at in positions.items() if alias[0] == "g"):
        rows = _with_merged_labels(rows, sheets[title], position)
    return layout._replace(source=source), rows


def _load(book: calamine.CalamineWorkbook, title: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # ods
        return book.get_sheet_by_name(title, load_merged_cells=False)


def _with_merged_labels(rows: Iterator[Row], sheet: calamine.CalamineSheet, position: int) -> Iterator[Row]:
    """A group's label that is merged down several rows is stored in the first alone."""
    last_rows: dict[int, int] = {}
    with contextlib.suppress(calamine.MergedCellsNotSupported):  # ods
        ranges = sheet.merged_cell_ranges or ()
        last_rows = {top + 1: bottom + 1 for (top, left), (bottom, _) in ranges if left == position}
    label, until = "", 0
    for number, cells in rows:
        if number <= until:
            cells[position] = label
        elif number in last_rows:
            label, until = cells[position], last_rows[number]
        yield number, cells


def _candidates(book: calamine.CalamineWorkbook, name: str | None, source: str) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    if name is None:
        titles = [sheet.name for sheet in sheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    else:
        titles = [sheet.name for sheet in sheets if fold(sheet.name) == fold(str(name))][:1]
    if not titles:
        known = ", ".join(repr(sheet.name) for sheet in sheets)
        wanted = "visible sheet" if name is None else f"sheet {name!r}"
        raise InputError(f"{source} has no {wanted}; choose from {known} with --sheet")
    return titles


def _rows(sheet: Any) -> Iterator[Row]:
    if sheet.start is None:
        return
    margin = [""] * sheet.start[1]  # calamine counts rows from the first, but columns from the first that is used
    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True), 1):
        yield number, margin + [cell if type(cell) is str else _text(cell) for cell in cells]


def _text(value: Any) -> str:
    if isinstance(value, calamine.CellError):
        return value.value
    if isinstance(value, bool | dt.date):
        return str(value)
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value) - dt.datetime.min
    if isinstance(value, dt.timedelta):
        value /= dt.timedelta(days=1)
    return NATIVE + repr(value).removesuffix(".0")
