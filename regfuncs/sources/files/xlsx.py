"""What calamine does not tell of an xlsx file: its size, its times' own numbers, and formulas without values."""

import contextlib
import re
import shutil
import string
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from regfuncs.errors import InputError
from regfuncs.sources.files.options import MAX_UNPACKED, ReadOptions

_FORMULA_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*)><(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)(?:<(?:\w+:)?v>([^<]*))?")
_STYLES, _BUILT_IN_TIMES = "xl/styles.xml", ("18", "19", "20", "21", "45", "46", "47")


def with_plain_times(path: Path, folder: Path, source: str) -> Path:
    """The workbook, or a copy without its formats for times, which calamine would round and wrap at 24 hours."""
    if not zipfile.is_zipfile(path):
        return path
    with zipfile.ZipFile(path) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > MAX_UNPACKED:
            raise InputError(f"{source} unpacks to {size:,} bytes, and the limit is {MAX_UNPACKED:,}; save it as CSV")
        styles = archive.read(_STYLES) if _STYLES in archive.namelist() else b"<none/>"
        times = list(_BUILT_IN_TIMES)
        for form in ElementTree.fromstring(styles).iterfind("{*}numFmts/{*}numFmt"):
            letters = set(re.sub(r'"[^"]*"|\\.|\[[^]hms][^]]*]', "", form.get("formatCode", "").lower()))
            times += [form.get("numFmtId", "")] * bool(letters & set("hs") and not letters & set("dy"))
        plain = re.sub(rf'(xf\s[^>]*numFmtId=")(?:{"|".join(map(re.escape, times))})"'.encode(), rb'\g<1>0"', styles)
        if plain == styles:
            return path
        with zipfile.ZipFile(folder / "plain.xlsx", "w") as copy:
            copy.writestr(_STYLES, plain)
            for name in set(archive.namelist()) - {_STYLES}:
                with archive.open(name) as part, copy.open(name, "w") as target:
                    shutil.copyfileobj(part, target)
    return folder / "plain.xlsx"


def check_formulas(path: Path, title: str, positions: set[int] | None, options: ReadOptions, source: str) -> None:
    """Refuse formulas that were never calculated. calamine would read them as blanks or, where the program that wrote
    them left a placeholder, as zeros."""
    first_zero, calculated = None, False
    for cell, is_text, value, may_be_placeholder in _formulas(path, title):
        row = int(cell.lstrip(string.ascii_uppercase))
        if (positions and _position(cell) not in positions) or not (options.first or 0) <= row <= (options.last or row):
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
