"""Reading reports, and recalculating them in LibreOffice."""

import re
import shutil
import subprocess

import openpyxl
import pytest

import regfuncs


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


def write_each(cases, folder):
    return {name: regfuncs.write_report(folder / f"{name}.xlsx", **arguments) for name, arguments in cases.items()}


def recalculate(reports, edits, folder):
    """Each report by its name, and as NAME_edited after the first item of its entry in `edits`."""
    copies = [without_values(path, folder / path.name) for path in reports.values()]
    copies += [without_values(reports[name], folder / f"{name}_edited.xlsx", own) for name, (own, *_) in edits.items()]
    return {path.stem: path for path in convert(copies, "xlsx", folder)}


def rows_of(path, sheet):
    book = openpyxl.load_workbook(path, data_only=True)
    return [[value for value in row if value not in (None, "")] for row in book[sheet].values]


def text_of(path, sheet="Summary"):
    return "\n".join(str(value) for row in rows_of(path, sheet) for value in row)


def formula_count(path, sheet):
    return sum(cell.data_type == "f" for row in openpyxl.load_workbook(path)[sheet] for cell in row)


def results(path):
    """The cells that an edited report should share with a new one of the same data. Findings about the residuals
    are not live."""
    return {
        key: re.sub(" (Before the edits: )?The residuals .*", "", value) if isinstance(value, str) else value
        for key, value in values_of(path).items()
        if key[0] in ("Summary", "Predict", "Forecast", "Inverse") and not str(value).startswith(("Source", "Edits"))
    }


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
