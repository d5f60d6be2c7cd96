"""Saving the workbook with a value in every formula, whole or not at all."""

import functools
import io
import os
import re
import secrets
import zipfile
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, unescape

from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from regfuncs.errors import InputError
from regfuncs.report.live import is_number
from regfuncs.report.sheet import Book, Sheet, clean

_SHEET_DATA = re.compile("<sheetData ?/>|<sheetData>.*</sheetData>", re.DOTALL)
_CACHE = re.compile("<f>([^<]*)</f><numCache>.*?<ptCount [^>]*>")


def check_target(path: Path, data: Any, overwrite: bool) -> None:
    if path.suffix.lower() != ".xlsx":
        raise InputError(f"the report's name is {path.name!r}; end it in .xlsx")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {str(path.parent)!r}; create it, or write the report elsewhere")
    if not path.exists():
        return
    if (
        isinstance(data, str | os.PathLike)
        and Path(data).expanduser().exists()
        and path.samefile(Path(data).expanduser())
    ):
        raise InputError(f"{str(path)!r} is the input; give the report another name")
    if not overwrite:
        raise InputError(f"{str(path)!r} exists; replace it with --force (overwrite=True), or give another name")


def save(book: Book, path: Path, overwrite: bool) -> None:
    for sheet in book.sheets:
        sheet.finish()
    book.workbook.properties.creator = "regfuncs"
    plain = io.BytesIO()
    ExcelWriter(book.workbook, zipfile.ZipFile(plain, "w")).save()
    sheets = {sheet.page.path[1:]: sheet for sheet in book.sheets}
    partial = path.with_name(f".regfuncs-{secrets.token_hex(6)}.tmp")
    try:
        with (
            zipfile.ZipFile(plain) as source,
            zipfile.ZipFile(partial, "x", zipfile.ZIP_DEFLATED, compresslevel=3) as target,
        ):
            for name in source.namelist():
                part = source.read(name).decode()
                if name in sheets:
                    part = _with_cells(part, sheets[name])
                elif name.startswith("xl/charts/"):
                    part = _with_points(part, book)
                target.writestr(name, part)
        check_target(path, None, overwrite)  # it may have appeared during a long run
        os.replace(partial, path)
    except OSError as error:
        raise InputError(
            f"{str(path)!r} cannot be written ({error.strerror}); close it if it is open, or give another name"
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def _with_cells(xml: str, sheet: Sheet) -> str:
    """openpyxl would write formulas without values, which pandas, previews and Protected View show as blanks, and
    numbers with 16 digits, where a double needs 17."""
    rows = []
    for row in sorted(sheet.rows.keys() | sheet.heights.keys()):
        height = f' ht="{sheet.heights[row]:.1f}" customHeight="1"' if row in sheet.heights else ""
        cells = [_cell(f"{get_column_letter(column)}{row}", *cell) for column, cell in sorted(sheet.rows[row].items())]
        rows.append(f'<row r="{row}"{height}>{"".join(cells)}</row>')
    return _SHEET_DATA.sub(lambda _: f"<sheetData>{''.join(rows)}</sheetData>", xml, 1)


def _with_points(xml: str, book: Book) -> str:
    """As openpyxl's objects, a chart's points would take a quarter of a large report's time."""

    def filled(cache: re.Match[str]) -> str:
        values = enumerate(book.charted[unescape(cache[1])])
        return cache[0] + "".join(f'<pt idx="{at}"><v>{value!r}</v></pt>' for at, value in values if is_number(value))

    return _CACHE.sub(filled, xml)


def _cell(address: str, style: int, formula: str | None, value: Any) -> str:
    start = f'<c r="{address}" s="{style}"'
    if formula is None:
        if value is None or value == "":
            return start + "/>"
        if isinstance(value, str):  # never a formula or an error, however it starts
            return f'{start} t="inlineStr"><is><t xml:space="preserve">{_text(value)}</t></is></c>'
        return f"{start}><v>{value!r}</v></c>"
    if value is None:  # a point that a chart leaves out
        return f'{start} t="e"><f>{escape(formula)}</f><v>#N/A</v></c>'
    if isinstance(value, str):
        return f'{start} t="str"><f>{escape(formula)}</f><v>{_text(value)}</v></c>'
    return f"{start}><f>{escape(formula)}</f><v>{value!r}</v></c>"


@functools.lru_cache(maxsize=64)
def _text(label: str) -> str:
    # Excel reads _x0041_ as an escape for A, unless its underscore is escaped in turn.
    return escape(re.sub("_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", clean(label)))
