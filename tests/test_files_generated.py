"""A table written in generated forms gives its own fit, or one refusal, at any size and however the rules are run."""

import csv
import datetime as dt
import io
import random
from decimal import Decimal

import pytest
from files import WAYS, force
from helpers import close
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import exact_fit

import regfuncs
from regfuncs.sources.files.header import HEAD_ROWS

NUMBERS = {
    "plain": str,
    "grouped": "{:,}".format,
    "spaced": lambda value: f"{value:,}".replace(",", "\u00a0"),
    "dollars": lambda value: f"(${-value:,})" if value < 0 else f"${value:,}",
    "euros": "{} €".format,
    "percent": lambda value: f"{value * 100:.1f}%",
    "exponent": "{:.8E}".format,
    "padded": " {} ".format,
}
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%Y%m%d"]
FAULTS = {"12O": "not a number", "2_0": "not a number", "nan(1)": "not a number", "1e999": "an infinity"}

forms = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 1000),
        "separator": st.sampled_from(",;\t|"),
        "comma": st.booleans(),
        "number": st.sampled_from(["plain"] * 4 + list(NUMBERS)),
        "is_late": st.booleans(),  # the notation starts only in the last rows
        "date": st.sampled_from(DATES),
        "end": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "cp1252", "utf-16"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "titles": st.sampled_from([[], [], [["Sales"], []], [["# exported", "today"]]]),
        "missing": st.sampled_from([None, None, "", "NA", "NaN", "-", "?"]),
        "total": st.sampled_from([None, None, None, "Total", "Summe", "West Subtotal"]),
        "extra": st.sampled_from([None, None, None, "empty line", "blank row", "header", "note", "respelling"]),
        "fault": st.sampled_from([None] * 6 + list(FAULTS)),
    }
)


def write(form, size):
    """The file, the rows that it should be fitted on, how many it should skip, and any fault's row."""
    chance, header = random.Random(form["seed"]), ["shop", "date", "x", "y"]
    rows = [
        [
            chance.choice(["Zürich", "Genève"]),
            dt.date(2025, 1, 13) + dt.timedelta(3 * at + at % 2),
            *[Decimal(chance.randrange(-90_000, 900_000)) / 100 + Decimal("0.0001") for _ in "xy"],
        ]
        for at in range(size)
    ]
    rows = [[shop, day, round(x, 2), round(y, 2)] for shop, day, x, y in rows]

    def number(value, at):
        is_early = form["is_late"] and at < size - 3 and form["number"] != "percent"
        text = NUMBERS["plain" if is_early else form["number"]](value)
        return text.translate(str.maketrans(",.", ".,")) if form["comma"] else text

    lines = [[g, day.strftime(form["date"]), number(x, 0), number(y, at)] for at, (g, day, x, y) in enumerate(rows)]
    used = list(rows)
    if form["missing"] is not None:
        lines[-2][3] = form["missing"]
        del used[-2]
    faulty = lines[-1]
    if form["fault"]:
        faulty[2] = form["fault"]
    if form["extra"] == "respelling":
        lines[-3][0] = lines[-3][0].upper()
    if form["total"]:
        sums = [number(sum(row[at] for row in rows[:-8]), 0) for at in (2, 3)]
        lines.insert(-8, [form["total"], "", *sums])
    if extra := {"empty line": [[]], "blank row": [[""] * 4], "header": [header]}.get(form["extra"]):
        lines[-1:-1] = extra
    lines = [*form["titles"], header, *lines, *[["Source: accounts"]] * (form["extra"] == "note")]
    text = io.StringIO()
    csv.writer(text, delimiter=form["separator"], lineterminator=form["end"], quoting=form["quoting"]).writerows(lines)
    return text.getvalue().encode(form["encoding"]), used, size - len(used), lines.index(faulty) + 1


def outcome(path, way):
    with pytest.MonkeyPatch.context() as patch:
        force(way, patch)
        try:
            fit, groups = regfuncs.fit("y", ["x", "date"], data=path), regfuncs.fit_by("shop", "y", "x", data=path)
        except regfuncs.InputError as error:
            return str(error)
    return (
        fit.coefficients,
        fit.n,
        fit.n_skipped,
        fit.notes,
        {key.lower(): own.n for key, own in groups.items() if own.n},
    )


@pytest.mark.parametrize("size", [16, 2 * HEAD_ROWS])
@settings(max_examples=25)
@given(forms)
def test_every_way_gives_the_tables_own_fit_or_the_same_refusal(tmp_path_factory, size, form):
    content, used, skipped, faulty_row = write(form, size)
    path = tmp_path_factory.mktemp("generated") / "sales.csv"
    path.write_bytes(content)
    first, *others = (outcome(path, way) for way in WAYS)
    assert others == [first] * len(others)
    if form["fault"]:
        assert f"row {faulty_row}, column 'x'" in first
        assert FAULTS[form["fault"]] in first
    else:
        shops, days, x, y = zip(*used, strict=True)
        exact = exact_fit(list(map(float, y)), [list(map(float, x)), [day.toordinal() for day in days]])
        assert first[:3] == (close(exact.estimates[1:], 1e-12), len(used), skipped)
        assert first[4] == {shop.lower(): shops.count(shop) for shop in shops}
