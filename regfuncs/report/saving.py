"""Saving the workbook with a value in every formula, whole or not at all."""

import io
import os
import re
import secrets
import zipfile
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from openpyxl.writer.excel import ExcelWriter

from regfuncs.errors import InputError
from regfuncs.report.sheet import Book, cell_text

_FORMULA_CELL = re.compile(r'<c r="(\w+)"([^>]*)>(<f>[^<]*</f>)<v ?/?>(?:</v>)?')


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
    cached = {sheet.cells.path[1:]: sheet.cached for sheet in book.sheets}
    partial = path.with_name(f".regfuncs-{secrets.token_hex(6)}.tmp")
    try:
        with (
            zipfile.ZipFile(plain) as source,
            zipfile.ZipFile(partial, "x", zipfile.ZIP_DEFLATED, compresslevel=3) as target,
        ):
            for name in source.namelist():
                part = source.read(name)
                target.writestr(name, _with_values(part.decode(), cached[name]) if name in cached else part)
        check_target(path, None, overwrite)  # it may have appeared during a long run
        os.replace(partial, path)
    except OSError as error:
        raise InputError(
            f"{str(path)!r} cannot be written ({error.strerror}); close it if it is open, or give another name"
        ) from None
    finally:
        partial.unlink(missing_ok=True)


def _with_values(xml: str, values: dict[str, Any]) -> str:
    """openpyxl writes formulas without values, which pandas, previews and Protected View would show as blanks."""

    def fill(match: re.Match[str]) -> str:
        address, attributes, formula = match.groups()
        value = values[address]
        if value is None:
            kind, content = ' t="e"', "#N/A"  # a point that a chart leaves out
        elif isinstance(value, str):
            kind, content = ' t="str"', escape(cell_text(value))
        else:
            kind, content = "", repr(value)
        return f'<c r="{address}"{attributes}{kind}>{formula}<v>{content}</v>'

    return _FORMULA_CELL.sub(fill, xml)
