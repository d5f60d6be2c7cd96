"""Files as people save them: the clean file's answer, or a refusal that names the cause."""

import datetime as dt
import gzip
import json
import zipfile
from fractions import Fraction

import openpyxl
import pytest
from helpers import close
from oracle import exact_fit

import regfuncs
from regfuncs.core.plan import Options
from regfuncs.fitting.groups import fit_table
from regfuncs.sources.files import formats, xlsx
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import Selection
from regfuncs.sources.opening import with_table

pytest_plugins = ["files"]

HEADER = ["date", "region", "spend", "sales"]
DAYS = [dt.date(2026, month, day) for month, day in [(1, 5), (2, 14), (3, 3), (4, 21), (5, 9), (6, 30)]]
SPEND, SALES = (
    [1200.5, 950.75, -830.25, 1400.5, 2210.75, 760.25],
    [15400.25, 12010.5, 21050.75, 16800.5, 26300.25, 9905.5],
)
ROWS = [[day, region, x, y] for day, region, x, y in zip(DAYS, ["Zürich", "NA"] * 3, SPEND, SALES, strict=True)]
TOTAL = ["Total", "", sum(SPEND), sum(SALES)]


def text(rows=ROWS, header=HEADER, sep=",", number=str, date=str, end="\n"):
    def cell(value):
        written = number(value) if isinstance(value, float) else date(value) if isinstance(value, dt.date) else value
        return f'"{written}"' if sep in written else written

    return "".join(sep.join(map(cell, row)) + end for row in [header, *rows])


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def assert_clean_answer(path, **options):
    serials = [(day - dt.date(1899, 12, 30)).days for day in DAYS]
    fit = regfuncs.fit("sales", ["spend", "date"], data=path, **options)
    assert [fit.intercept, *fit.coefficients] == close(exact_fit(SALES, [SPEND, serials]).estimates)
    assert (fit.n, fit.n_skipped) == (6, 0)
    groups = regfuncs.fit_by("region", "sales", "spend", data=path, **options)
    assert {key: group.n for key, group in groups.items()} == {"NA": 3, "Zürich": 3}
    return " ".join(fit.notes)


def changed(row, column, value):
    return [
        [value if (i, j) == (row, column) else cell for j, cell in enumerate(cells)] for i, cells in enumerate(ROWS)
    ]


FORMS = {
    "clean": text(),
    "semicolons and decimal commas": text(sep=";", number=german),
    "tabs": text(sep="\t"),
    "bars": text(sep="|"),
    "spaces": text(sep=" ").replace(" ", "   "),
    "a space after each comma": text().replace(",", ", "),
    "a sep line": "sep=;\r\n" + text(sep=";", end="\r\n"),
    "old Mac line ends": text(end="\r"),
    "mixed line ends": text().replace("\n", "\r\n", 3),
    "byte-order mark": text().encode("utf-8-sig"),
    "Windows-1252": text(number=lambda v: f"{v} €").encode("cp1252"),
    "Latin-1": text(number=lambda v: f"{'-' * (v < 0)}£{abs(v)}").encode("latin-1"),
    "dollars": text(number=lambda v: f"(${-v:,})" if v < 0 else f"${v:,}"),
    "Unicode text": text(sep="\t", end="\r\n").encode("utf-16"),
    "gzip": gzip.compress(text().encode()),
    "titles": 'Sales, first half\nYear,2026\n"Big" report\n\n' + text(),
    "table at B3": ",,,,\n,,,,\n" + text([["", *row] for row in ROWS], ["", *HEADER]),
    "blank rows": text([*ROWS[:2], [""] * 4, [], [" "], *ROWS[2:], [""] * 4]),
    "two header rows": "When,,Money,\n" + text(),
    "units": text([["", "", "(EUR)", "1000 EUR/year"], *ROWS]),
    "notes": text([*ROWS, [], ["Source: accounts", "", "see page 3"], ["* provisional"]]),
    "a repeated header": text([*ROWS[:3], HEADER, *ROWS[3:]]),
    "other letter case and spaces": text(changed(0, 1, " ZÜRICH "), [" Date", "REGION ", " Spend ", "Sales"]),
    "a decomposed accent": text(changed(0, 1, "Zu\u0308rich")),
    "thousands commas": text(number="{:,}".format),
    "thousands spaces": text(sep=";", number=lambda v: german(v).replace(".", "\u00a0")),
    "thousands apostrophes": text(number=lambda v: f"CHF {v:,}".replace(",", "'")),
    "accounting": text(number=lambda v: f" $({-v:,}) " if v < 0 else f"${v:,}"),
    "trailing minus": text(number=lambda v: f"{-v}-" if v < 0 else str(v)),
    "true minus sign": text(number=lambda v: str(v).replace("-", "−")),
    "percent": text(number=lambda v: f"{100 * v:.0f} %"),
    "exponents": text(number="{:.9E}".format),
    **{
        f"dates like {form}": text(date=lambda day, form=form: day.strftime(form))
        for form in [
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%m/%d/%y",
            "%d.%m.%Y 00:00",
            "%Y/%m/%d",
            "%d-%b-%y",
            "%B %d, %Y",
            "%A, %dth %B %Y",
            "%m/%d/%Y 12:00:00 AM",
            "%Y-%m-%dT02:00:00+02:00",
        ]
    },
    "a total": text([*ROWS, TOTAL, [], ["Checked"]]),
    "a total on top": text([TOTAL, *ROWS]),
    "a total without a label": text([*ROWS, ["", *TOTAL[1:]]]),
    "subtotals": text(
        [
            *ROWS[:3],
            ["", "Q1 Total", sum(SPEND[:3]), sum(SALES[:3])],
            *ROWS[3:],
            ["", "Q2 Total", sum(SPEND[3:]), sum(SALES[3:])],
            ["Grand Total", *TOTAL[1:]],
        ]
    ),
    "a total and an average": text([*ROWS, TOTAL, ["Average", "", round(sum(SPEND) / 6, 2), round(sum(SALES) / 6, 2)]]),
    "JSON Lines": "".join(json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in ROWS),
    "JSON Lines with numbers as text": "".join(
        json.dumps(dict(zip(HEADER, row, strict=True)), default=str) + "\n" for row in changed(0, 2, "$1,200.50")
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_gives_the_clean_answer(save, each_way, form):
    assert_clean_answer(save(FORMS[form]))


@pytest.mark.parametrize(
    "form",
    [
        "semicolons and decimal commas",
        "thousands commas",
        "trailing minus",
        "percent",
        "Latin-1",
        "dollars",
        "dates like %d/%m/%Y",
        "dates like %d.%m.%Y 00:00",
        "dates like %m/%d/%Y",
    ],
)
def test_a_large_file_in_one_notation_is_read_in_one_pass(save, monkeypatch, form):
    monkeypatch.setattr(formats, "load", None)
    assert_clean_answer(save(FORMS[form]))


@pytest.mark.parametrize(
    "form", ["titles", "two header rows", "units", "table at B3", "semicolons and decimal commas", "notes"]
)
def test_the_header_is_found_without_being_told_any_name(save, form):
    assert with_table(save(FORMS[form]), Selection(), ReadOptions(), lambda table: table.selection) == Selection(
        "sales", ("spend",)
    )


def test_a_file_without_a_header_loses_no_row(save):
    assert regfuncs.fit("column2", "column1", data=save("1,2\n2,3\n3,5\n4,4\n")).slope == 0.8


@pytest.mark.parametrize("name", ["it's [1] (copy).csv", "sales=1/data.txt", "SALES.GZ"])
def test_odd_file_names_mean_only_that_file(save, name):
    save("spend,sales\n1,1\n", "it's 1 (copy).csv")
    assert_clean_answer(save(text(), name))


def test_every_row_that_is_left_out_is_counted(save):
    notes = assert_clean_answer(
        save(text([["", "", "EUR", "EUR"], *ROWS[:2], [""] * 4, *ROWS[2:], TOTAL, ["Checked"]]))
    )
    assert "1 blank row" in notes
    assert "2 rows of text" in notes
    assert "1 row of totals (row 10, 'Total')" in notes


@pytest.mark.parametrize("token", ["", "NA", "n/a", "#N/A", "NaN", "null", "-", "—"])
@pytest.mark.parametrize("row", [0, 2, 5])
def test_missing_values_skip_the_row(save, token, row):
    fit = regfuncs.fit("sales", "spend", data=save(text(changed(row, 2, token))))
    assert (fit.n, fit.n_skipped) == (5, 1)


def test_a_company_named_total_is_data(save):
    assert regfuncs.fit("sales", "spend", data=save(text(changed(3, 1, "Total")))).n == 6
    last = save(text(changed(5, 1, "Total")))
    assert [regfuncs.fit("sales", "spend", data=last, totals=choice).n for choice in ("keep", "drop")] == [6, 5]


def test_long_integers_and_booleans(save):
    rows = "".join(f"{1_700_000_000_000_000_000 + x},{y},{x > 2}\n" for x, y in [(1, 2), (2, 3), (3, 5), (4, 4)])
    assert [regfuncs.fit("y", x, data=save("t,y,b\n" + rows)).slope for x in "tb"] == [0.8, 2]


def test_labels_that_differ_on_purpose_stay_apart(save):
    for labels in ["AA", "Aa", "aa"], ["007", "07", "7"]:
        assert (
            list(regfuncs.fit_by("g", "y", "x", data=save("g,x,y\n" + "".join(f"{g},1,1\n" for g in labels)))) == labels
        )


REFUSALS = {
    "a letter in a number": (
        text(changed(1, 2, "12O")),
        "row 3, column 'spend' of sales.csv holds '12O', which is not a number",
    ),
    "letters in all of the last row": ("spend,sales\n1,2\n2,3\n3O,4O\n", "row 4, column 'sales'.*'4O'"),
    "an underscore": (text(changed(1, 2, "1_000")), "'1_000'"),
    "an error value": (text(changed(0, 3, "#DIV/0!")), "row 2, column 'sales'.*#DIV/0!"),
    "an infinity": (text(changed(5, 2, "-Inf")), "row 7.*an infinity"),
    "an overflow": (text(changed(5, 2, "1e999")), "row 7.*an infinity"),
    "an open decimal mark": (
        'spend,sales\n950,2\n"1,234",3\n',
        "row 3, column 'spend'.*'1,234'.*--decimal point or --decimal comma",
    ),
    "an open point among semicolons": ("spend;sales\n950;2\n1.234;3\n", "'1.234'.*--decimal"),
    "both decimal marks": (text(changed(2, 2, "830,25")), "row 4.*row 2 has '1200.5'"),
    "two units": (text(changed(2, 2, "5%")), "one unit"),
    "an unquoted separator": (
        text().replace("1400.5", "1,400.5"),
        "row 5 of sales.csv has 5 cells but the header has 4",
    ),
    "an open quote": (text().replace("NA", '"NA', 1), "row 3 of sales.csv opens a quote"),
    "a total that is no sum": (text([*ROWS, ["", "Total", 1.0, 2.0]]), "row 8.*--totals keep or --totals drop"),
    "an unlabelled last row of sums": ("spend,sales\n1,2\n2,4\n3,5\n6,11\n", "row 5.*may be their total.*--totals"),
    "other summary rows": (text([*ROWS, TOTAL, ["", "Count", 6.0, 6.0], ["", "Max", 1.0, 2.0]]), "row 10.*'Max'"),
    "a gap among spaces": ("a spend sales z\n1 2 3 4\n2    4 8\n", "row 3 of sales.csv has 3 cells"),
    "keys in two letter cases": ('{"spend": 1, "sales": 2}\n{"spend": 2, "Sales": 3}\n', "more than one letter case"),
    "two columns of one name": (text(header=["spend", "region", "spend", "sales"]), "2 columns named 'spend'"),
    "a column of text": (text(header=["date", "sales", "other", "spend"]), "row 2, column 'sales'.*'Zürich'"),
    "an empty file": ("", "is empty"),
    "a header alone": ("spend,sales\n", "header but no rows"),
    "a picture": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not text"),
    "a cut gzip file": (gzip.compress(text().encode())[:-20], "damaged gzip"),
    "a zip of something else": (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
    "too many columns": ("spend,sales" + ",c" * 20_000 + "\n1,2\n", "limit is 20,000"),
    "too long a line": ("spend,sales\n" + "9" * 2_000_001, "over 2,000,000 characters"),
}


@pytest.mark.parametrize("form", REFUSALS)
def test_a_refusal_names_the_cause(save, each_way, form):
    content, message = REFUSALS[form]
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.fit("sales", "spend", data=save(content))


@pytest.mark.parametrize(
    ("content", "options", "x_mean"),
    [
        ('x,y\n"1,200",1\n"3,400",2\n', {"decimal": "point"}, 2300),
        ('x,y\n"1,200",1\n"3,400",2\n', {"decimal": "comma"}, 2.3),
        ('x,y\n"1,200",1\n"0,400",2\n', {}, 0.8),
        ('x,y,other\n"1,200",1,0.5\n"3,400",2,1\n', {}, 2300),
        ('x,y\n"$1,200",1\n"$3,400",2\n', {}, 2300),
        ("x;y\n1.200;1,5\n3.400;2\n", {}, 2300),
        ("x,y\n1.200,1\n3.400,2\n", {}, 2.3),
        ("x,y\n02/01/2026,1\n04/01/2026,2\n", {"dates": "day-first"}, 46025),
        ("x,y\n02/01/2026,1\n04/01/2026,2\n", {"dates": "month-first"}, 46083.5),
        ("x,y\nJan-26,1\nMar-26,2\n", {}, 46052.5),
        ("x,y\n1,2\n2,4\n3,5\n6,11\n", {"totals": "drop"}, 2),
        ("x,y\n1,2\n2,4\n3,5\n6,11\n", {"totals": "keep"}, 3),
        ("g,x,y\nGood,1,2\nPoor,3,4\nAverage,2,3\nGood,5,9\nAverage,7,1\nPoor,0,2\n", {}, 3),
        ("g,x,y\nShell,1,2\nShell,2,3\nTotal,1,5\nTotal,2,9\nBP,4,2\n", {}, 2),
        ("x,y\nJan 2026,1\n2026-03,2\n", {}, 46052.5),
    ],
)
def test_the_file_or_an_option_settles_what_a_cell_leaves_open(save, each_way, content, options, x_mean):
    assert regfuncs.fit("y", "x", data=save(content), **options).x_mean == close(x_mean)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2026", "03/04/2026"], "row 3, column 'x'.*'03/04/2026'.*--dates day-first or --dates month-first"),
        (["13/01/2026", "14/01/2026", "01/15/2026"], "row 4.*not a date"),
        (["2026-01-01", "2026-02-30"], "row 3.*not a date"),
        (["Jan 29", "Jan 30", "Feb 01"], "a month and a day"),
        (["13-Jan-55", "13-Jan-75"], "either century"),
        (["24-01-13", "24-01-14"], "year first"),
        (["2008-09", "2009-10"], "span of two years"),
        (["2026-01-01", "46025"], "row 3.*not a date"),
    ],
)
def test_doubtful_dates_are_refused(save, each_way, cells, message):
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.fit("y", "x", data=save("x,y\n" + "".join(f"{cell},1\n" for cell in cells)))


LONG = 100_000


def long_file(middle, last=""):
    """x and y = 2x as integers, with other lines deep inside and at the end."""
    lines = [f"north,2026-01-01,{x},{2 * x}\n" for x in (7 * row % LONG for row in range(LONG))]
    return "g,day,x,y\n" + "".join(lines) + middle + "".join(lines[:2000]) + last


def test_a_clean_large_file_is_read_in_one_pass(save, monkeypatch):
    monkeypatch.setattr(formats, "load", None)
    fits = regfuncs.fit_by("g", "y", ["x", "day"], data=save("A title\n\n" + long_file("south,2026-01-02,0.25,0.5\n")))
    assert [(key, fit.n) for key, fit in fits.items()] == [("north", LONG + 2000), ("south", 1)]


@pytest.mark.parametrize(
    ("middle", "last", "rows"),
    [
        ("north,2026-01-01,0.25,0.5\n", "", 1),
        ('north,2026-01-01,"1,000.5","$2,001"\n', "", 1),
        (" North ,2026-01-01,1,2\n", "", 1),
        ("north,2026-01-01,NA,2\n", "", 0),
        ("north,2026-01-01,1,2\r\n", "", 1),
        ("north,2026-01-01,1 €,2\n".encode("cp1252").decode("latin-1"), "", 1),
        ("Subtotal,2026-01-01,4999950000,9999900000\n", "", 0),
        *[(f"{label},4999950000,9999900000\n", "", 0) for label in ("Sum,", "Summe,", "north,Subtotal")],
        ("", "Total,,5013943000,10027886000\n", 0),
    ],
)
def test_a_surprise_deep_in_a_large_file(save, middle, last, rows):
    fits = regfuncs.fit_by("g", "y", "x", data=save(long_file(middle, last).encode("latin-1")))
    assert [(key, fit.n, fit.slope, fit.sigma) for key, fit in fits.items()] == [("north", LONG + 2000 + rows, 2, 0)]


@pytest.mark.parametrize(
    "middle",
    [
        "north,2026-01-01,12O,2\n",
        "north,2026-01-01,inf,2\n",
        "north,03/04/26,1,2\n",
        "north,2026-01-01,1,000,2\n",
        *[f"north,2026-01-01,{cell},2\n" for cell in ("2_0", "nan(1)", "+-2", "-99999999")],
        "north,epoch,1,2\n",
    ],
)
def test_a_fault_deep_in_a_large_file_is_found(save, middle):
    with pytest.raises(regfuncs.InputError, match=f"row {LONG + 2}"):
        regfuncs.fit("y", ["x", "day"], data=save(long_file(middle)))


@pytest.mark.parametrize(("sep", "number"), [(",", str), (";", lambda value: str(value).replace(".", ","))])
def test_na_is_missing_as_a_number_and_a_label_as_a_group_in_one_pass(save, monkeypatch, sep, number):
    monkeypatch.setattr(formats, "load", None)
    fits = regfuncs.fit_by("region", "sales", "spend", data=save(text(changed(1, 2, "NA"), sep=sep, number=number)))
    assert (fits["NA"].n, fits["NA"].n_skipped, fits["NA"].x_mean) == (2, 1, 1080.375)


@pytest.mark.parametrize("token", ["NA", "#n/a", " - ", "NULL"])
def test_a_first_missing_value_deep_in_a_large_file_needs_no_loading(save, monkeypatch, token):
    monkeypatch.setattr(formats, "load", None)
    fit = regfuncs.fit("y", ["x", "day"], data=save(long_file(f"north,2026-01-01,{token},2\nnorth,{token},1,2\n")))
    assert (fit.n, fit.n_skipped, fit.coefficients[0]) == (LONG + 2000, 2, 2)


@pytest.mark.parametrize("last", ["Total,,5013943000,10027886000\n", ",Sum,5013943000,10027886000\n"])
def test_a_total_at_the_end_of_a_large_file_needs_no_parsing_in_python(save, monkeypatch, last):
    monkeypatch.setattr(formats, "copy_rows", None)
    fit = regfuncs.fit("y", ["x", "day"], data=save(long_file("", last)))
    assert (fit.n, fit.n_skipped) == (LONG + 2000, 0)
    assert "1 row of totals" in fit.notes[0]


def test_a_total_that_does_not_add_up_at_the_end_of_a_large_file(save):
    path = save(long_file("", "Total,,1,2\n"))
    with pytest.raises(regfuncs.InputError, match="does not hold the sums"):
        regfuncs.fit("y", "x", data=path)
    assert regfuncs.fit("y", "x", data=path, totals="keep").n == LONG + 2001


@pytest.mark.parametrize("label", ["Sum,a", "合计,a", "north,Subtotal"])
def test_subtotals_through_a_file_that_is_parsed_in_several_parts(save, label):
    part = "".join(f"north,shop {x % 7},{x},{2 * x + x % 2}\n" for x in range(50_000))
    total = f"{label},{sum(range(50_000))},{2 * sum(range(50_000)) + 25_000}\n\n"
    fit = regfuncs.fit("y", "x", data=save("g,shop,x,y\n" + (part + total) * 20))
    assert (fit.n, fit.y_mean) == (1_000_000, 49999.5)
    assert fit.notes[0] == "Left out 19 blank rows."
    assert fit.notes[1].startswith("Left out 20 rows of totals (the first is row 50002, ")


@pytest.mark.parametrize(("top", "end"), [('"a\nb",day,x,y\r\n', "\r\n"), ("Title\ng,day,x,y\r\r\n", "\r\r\n")])
def test_a_large_file_whose_first_line_end_is_unlike_the_rest(save, top, end):
    rows = long_file("").partition("\n")[2].replace("\n", end)
    assert regfuncs.fit("y", "x", data=save(top + rows)).n == LONG + 2000


def long_dressed_file(middle="", last=""):
    lines = [f'{x % 28 + 1}/3/2026,{x},"${2 * x:,}.00"\n' for x in range(LONG)]
    return "day,x,y\n" + "".join(lines) + middle + "".join(lines[:2000]) + last


@pytest.mark.parametrize(
    ("middle", "message"),
    [
        ("1/3/2026,1,€2.00\n", "one unit"),
        ('1/3/2026,1,"$2,00"\n', "one decimal mark"),
        ("1/3/2026,1,2%\n", "one unit"),
        ("3/14/2026,1,$2.00\n", "not a date"),
    ],
)
def test_another_notation_deep_in_a_large_file_is_refused(save, middle, message):
    with pytest.raises(regfuncs.InputError, match=f"row {LONG + 2}.*{message}"):
        regfuncs.fit("y", ["x", "day"], data=save(long_dressed_file(middle)))


def test_a_large_file_does_not_settle_a_doubtful_comma(save):
    with pytest.raises(regfuncs.InputError, match="thousands or a decimal"):
        regfuncs.fit("y", "x", data=save("x,y\n" + '1,"1,234"\n2,"2,345"\n' * LONG))


def test_a_short_year_deep_in_a_large_file_is_not_the_first_century(save):
    short, full = (save(long_dressed_file(f"1/3/{year},1,$2\n"), f"{year}.csv") for year in (26, 2026))
    assert regfuncs.fit("y", "day", data=short).x_mean == regfuncs.fit("y", "day", data=full).x_mean


def test_an_unlabelled_total_ends_a_large_file_of_money(save):
    with pytest.raises(regfuncs.InputError, match="may be their total"):
        regfuncs.fit("y", "x", data=save(long_dressed_file(last='1/3/2026,5001949000,"$10,003,898,000.00"\n')))


def test_an_unlabelled_total_ends_a_large_file(save):
    with pytest.raises(regfuncs.InputError, match="may be their total"):
        regfuncs.fit("y", "x", data=save(long_file("", "north,2026-01-01,5013943000,10027886000\n")))


@pytest.mark.parametrize("header", ["country,2019,2020", ",,y"])
def test_a_header_of_years_or_with_gaps_is_no_row_of_data(save, header):
    path = save(header + "\nA,1,2\nB,2,3\nC,3,5\nD,4,4\n")
    assert with_table(path, Selection(), ReadOptions(), lambda table: fit_table(table, Options()))[0].fit.slope == 0.8


def test_json_lines_with_a_late_decimal(save):
    lines = "".join(f'{{"x": {x}, "y": {x}}}\n' for x in [*[1] * LONG, 0.25])
    assert regfuncs.fit("y", "x", data=save(lines, "t.jsonl")).x_mean == float((LONG + Fraction(1, 4)) / (LONG + 1))


@pytest.fixture
def book(tmp_path):
    def write(**sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "sales.xlsx")
        return tmp_path / "sales.xlsx"

    return write


def test_a_workbook_with_a_cover_sheet_an_offset_table_text_numbers_and_a_total(book):
    table = [["Sales"], [], *[[None, *row] for row in [HEADER, *changed(0, 2, "1.200,5"), TOTAL]]]
    assert "row 10, 'Total'" in assert_clean_answer(book(Cover=[["Read me"]], Data=table))


def test_a_merged_label_covers_all_its_rows(book):
    path = book(Data=[["g", "x", "y"], ["N", 1, 2], [None, 2, 3], ["S", 1, 1], [None, 2, 5], [None, 9, 9]])
    workbook = openpyxl.load_workbook(path)
    for cells in "A2:A3", "A4:A5":
        workbook.active.merge_cells(cells)
    workbook.save(path)
    assert {key: fit.n for key, fit in regfuncs.fit_by("g", "y", "x", data=path).items()} == {"N": 2, "S": 2, None: 1}


def test_several_tables_need_a_sheet_name(book):
    path = book(January=[HEADER, *ROWS[:3]], Half=[HEADER, *ROWS])
    assert_clean_answer(path, sheet="half")
    for options, message in ({}, "'January', 'Half'; choose one with --sheet"), ({"sheet": "May"}, "no sheet 'May'"):
        with pytest.raises(regfuncs.InputError, match=message):
            regfuncs.fit("sales", "spend", data=path, **options)


def test_a_workbook_error_is_named_by_its_row_on_the_sheet(book):
    with pytest.raises(regfuncs.InputError, match=r"row 5, column 'spend'.*#REF!"):
        regfuncs.fit(
            "sales", "spend", data=book(Data=[[], [], *[[None, *row] for row in [HEADER, *changed(1, 2, "#REF!")]]])
        )


@pytest.mark.parametrize("placeholder", [b"<v></v>", b"<v>0</v>"])
def test_formulas_that_were_never_calculated_are_refused(book, placeholder):
    path = book(Data=[HEADER, *changed(1, 3, "=C3*2")])
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b"<v />", placeholder).replace(b"<v></v>", placeholder))
    with pytest.raises(regfuncs.InputError, match=r"formula in D3 of sales\.xlsx has no saved value"):
        regfuncs.fit("sales", "spend", data=path)
    assert regfuncs.fit("spend", "date", data=path).n == 6


def test_a_workbook_that_unpacks_too_large_is_refused(book, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_UNPACKED", 1000)
    with pytest.raises(regfuncs.InputError, match="limit is 1,000"):
        regfuncs.fit("sales", "spend", data=book(Data=[HEADER, *ROWS]))
