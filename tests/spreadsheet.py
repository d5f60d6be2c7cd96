"""Recalculating workbooks in LibreOffice."""

import re
import shutil
import subprocess

import openpyxl
import pytest


def convert(paths, kind, folder):
    """LibreOffice's version of each file, in one run of it."""
    soffice = shutil.which("soffice") or pytest.skip("LibreOffice (soffice) is not installed")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [soffice, profile, "--headless", "--convert-to", kind, "--outdir", folder / "converted", *paths]
    subprocess.run(command, check=True, capture_output=True, timeout=600)
    return [folder / "converted" / f"{path.stem}.{kind}" for path in paths]


def without_values(path, target, edits=()):
    """A copy with formulas only, since LibreOffice trusts cached values. `edits` are (sheet, address, value)."""
    book = openpyxl.load_workbook(path)
    for sheet, address, value in edits:
        book[sheet][address] = value
    book.save(target)
    return target


def values_of(path):
    book = openpyxl.load_workbook(path, data_only=True)
    return {
        (sheet.title, cell.coordinate): cell.value
        for sheet in book
        for row in sheet
        for cell in row
        if cell.value not in (None, "")
    }


_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:E[-+]\d+)?")


def same(ours, theirs, size, rel):
    """Numbers agree relative to the larger of themselves and a hundredth of `size`, in text too."""
    if isinstance(ours, str) and isinstance(theirs, str):
        numbers = [list(map(float, _NUMBER.findall(text))) for text in (ours, theirs)]
        return _NUMBER.sub("#", ours) == _NUMBER.sub("#", theirs) and numbers[0] == pytest.approx(numbers[1], rel=2e-5)
    if isinstance(ours, int | float) and isinstance(theirs, int | float):
        return abs(ours - theirs) <= rel * max(abs(ours), size / 100, 1e-5)
    return ours == theirs


def differences(expected, found, rel=1e-8):
    """The cells that differ. A number may be off by rounding noise beside the others in its row or column."""

    def lines(key):
        column, row = re.fullmatch(r"(\D+)(\d+)", key[1]).groups()
        return (key[0], column), (key[0], row)

    sizes = {}
    for key, value in expected.items():
        for line in lines(key) if isinstance(value, int | float) else ():
            sizes[line] = max(sizes.get(line, 0), abs(value))
    return {
        key: (expected.get(key), found.get(key))
        for key in expected.keys() | found.keys()
        if not same(expected.get(key), found.get(key), min(sizes.get(line, 0) for line in lines(key)), rel)
    }
