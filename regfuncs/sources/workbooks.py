"""A sheet of an xlsx, xls or ods workbook as rows of cells."""

import contextlib
import datetime as dt
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import python_calamine as calamine

from regfuncs.errors import InputError
from regfuncs.sources.cells import NATIVE
from regfuncs.sources.header import Layout, Row, find_layout, take_head
from regfuncs.sources.names import Selection, fold
from regfuncs.sources.options import MAX_UNPACKED

_FORMULA_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*)><(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)(?:<(?:\w+:)?v>([^<]*))?")


def open_sheet(path: Path, name: str | None, wanted: Selection, source: str) -> tuple[Layout, Iterator[Row]]:
    """The named sheet, or the only one that has the wanted table."""
    try:
        _check_size(path, source)
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheets = {title: _load(book, title) for title in _candidates(book, name, source)}
    except calamine.PasswordError:
        raise InputError(f"{source} has a password; save a copy without it") from None
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} cannot be read as a workbook ({error}); save it again, or as CSV") from None

    layouts, failures = {}, []
    for title, sheet in sheets.items():
        label = source if len(sheets) == 1 else f"sheet {title!r} of {source}"
        try:
            layouts[title] = find_layout(take_head(_rows(sheet)), wanted, label)
        except InputError as failure:
            failures.append((sheet.height * sheet.width, title, label, failure))
    if not layouts:
        _, title, label, problem = max(failures, key=lambda failure: failure[0])
        _check_formulas(path, title, None, label)
        raise problem
    if len(layouts) > 1:
        raise InputError(f"{source} has a table on each of {', '.join(map(repr, layouts))}; choose one with --sheet")
    ((title, layout),) = layouts.items()
    _check_formulas(path, title, set(layout.positions.values()), source)
    return layout, _with_merged_labels(sheets[title], layout.positions.get("g1"))


def _load(book: calamine.CalamineWorkbook, title: str) -> calamine.CalamineSheet:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # ods
        return book.get_sheet_by_name(title, load_merged_cells=False)


def _with_merged_labels(sheet: calamine.CalamineSheet, position: int | None) -> Iterator[Row]:
    """A group's label that is merged down several rows is stored in the first alone."""
    last_rows: dict[int, int] = {}
    with contextlib.suppress(calamine.MergedCellsNotSupported):  # ods
        ranges = sheet.merged_cell_ranges or ()
        last_rows = {top + 1: bottom + 1 for (top, left), (bottom, _) in ranges if left == position}
    label, until = "", 0
    for number, cells in _rows(sheet):
        if position is not None and number <= until:
            cells[position] = label
        elif position is not None and number in last_rows:
            label, until = cells[position], last_rows[number]
        yield number, cells


def _check_size(path: Path, source: str) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        if size > MAX_UNPACKED:
            raise InputError(
                f"{source} unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED:,}; save the table as CSV"
            )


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


def _check_formulas(path: Path, title: str, positions: set[int] | None, source: str) -> None:
    """Refuse formulas that were never calculated. calamine would read them as blanks or, where the program that wrote
    them left a placeholder, as zeros."""
    first_zero, calculated = None, False
    for cell, is_text, value, may_be_placeholder in _formulas(path, title):
        if positions is not None and _position(cell) not in positions:
            continue
        if not value and not is_text:
            raise _not_calculated(cell, source)
        if value == b"0" and may_be_placeholder:
            first_zero = first_zero or cell
        else:
            calculated = True
    if first_zero and not calculated:
        raise _not_calculated(first_zero, source)


def _position(cell: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(cell.rstrip("0123456789")))) - 1


def _not_calculated(cell: str, source: str) -> InputError:
    return InputError(
        f"the formula in {cell} of {source} has no saved value; open the file in Excel or LibreOffice and save it"
    )


def _formulas(path: Path, title: str) -> Iterator[tuple[str, bool, bytes | None, bool]]:
    """An xlsx sheet's formula cells: the address, whether it gives text, its value, and whether the workbook asks to be
    calculated on loading."""
    with contextlib.suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:  # xls and ods
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = {
            link.get("Id"): link.get("Target", "")
            for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        }
        (sheet,) = [sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == title]
        target = links[next(value for key, value in sheet.attrib.items() if key.endswith("}id"))]
        recalculates = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as part:
            rest = b""
            while chunk := part.read(1 << 20):
                rows, _, rest = (rest + chunk).rpartition(b"row>")
                for attributes, value in _FORMULA_CELL.findall(rows) if b"f>" in rows else ():
                    if address := re.search(rb'\br="(\w+)"', attributes):
                        yield address[1].decode(), b't="str"' in attributes, value, recalculates
