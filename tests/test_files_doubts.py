"""Files that could mislead, and published layouts: the right fit on evidence, or a refusal with its remedy."""

import datetime as dt
import json

import openpyxl
import pytest
from helpers import BASE_X as X
from helpers import BASE_Y as Y
from helpers import close
from oracle import exact_fit

import regfuncs
from regfuncs.core.plan import Options
from regfuncs.fitting.groups import fit_table
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import Selection
from regfuncs.sources.opening import with_table

pytest_plugins = ["files"]
pytestmark = pytest.mark.usefixtures("each_way")

BASE = "1,2 / 2,3 / 3,5 / 4,4"
SPACED = BASE.replace(",", " ")
SHOPS = "name,x,y / A,10,52 / B,20,31 / C,30,64 / D,40,45"
TOPPED = (
    "region,item,x,y / East,Total,60,147 / East,A,10,52 / East,B,20,31 / East,C,30,64"
    " / West,Total,150,133 / West,D,40,45 / West,E,50,58 / West,F,60,30"
)
SIX = exact_fit([52, 31, 64, 45, 58, 30], [[10, 20, 30, 40, 50, 60]]).estimates[1]
NEAR_300 = [280 + 7 * x % 41 + x / 10 for x in range(30)]


def lines(text):
    return text.replace(" / ", "\n") + "\n"


def with_x(*cells, sep=","):
    return f"x{sep}y / " + " / ".join(f"{x}{sep}{y}" for x, y in zip(cells, Y, strict=False))


def coded(code, y=NEAR_300):
    return "x,y / " + " / ".join(f"{x},{value}" for x, value in enumerate([*y[:9], code, code, code, *y[9:]]))


def slope(y, x):
    return exact_fit(y, [x]).estimates[1]


def days(*dates):
    return slope(Y[: len(dates)], [dt.date(*date).toordinal() for date in dates])


CODED_SLOPE = slope(NEAR_300, [*range(9), *range(12, 33)])

# The text, any options, and the slope and number of rows.
FITS = {
    "the lower of two header rows": (
        ",,x,y / x,y,Fraction,Change / 1,2,0.1,9 / 2,3,0.2,1 / 3,5,0.3,4 / 4,4,0.4,2",
        0.8,
        4,
    ),
    "a comment with a comma": (f"# site A, run 2 / x y / {SPACED}", 0.8, 4),
    "a quoted comma among spaces": ('n x y / a 1 2 / "b, c" 2 3 / d 3 5 / e 4 4', 0.8, 4),
    "spaces and tabs": ("x\ty / 1 2 / 2\t3 / 3 \t 5 / \t4  4", 0.8, 4),
    "80 comments": ("# made by y, and x; 2 of 3 / " * 80 + f"x y / {SPACED}", 0.8, 4),
    "400 comments": ('# a 5" pipe, 1, 2 / ' * 400 + f"x,y / {BASE}", 0.8, 4),
    "a comment among the rows": ("x y / 1 2 / 2 3 / # 9 9 / 3 5 / 4 4", 0.8, 4),
    "numpy.savetxt": (f"# x y / {SPACED}", 0.8, 4),
    "numpy.savetxt with commas": (f"# x,y / {BASE}", 0.8, 4),
    "a column called #": ("#,x,y / 1,1,2 / 2,2,3 / 3,3,5 / 4,4,4", 0.8, 4),
    "R's write.table": ('"x" "y" / "1" 1 2 / "2" 2 3 / "3" 3 5 / "4" 4 4', 0.8, 4),
    "R's write.table with tabs": ('"x"\t"y" / "a"\t1\t2 / "b"\t2\t3 / "c"\t3\t5 / "d"\t4\t4', 0.8, 4),
    "Markdown": ("| x | y | / |---|---| / | 1 | 2 | / | 2 | 3 | / | 3 | 5 | / | 4 | 4 |", 0.8, 4),
    "a header that starts PAR1": ("PAR1,x,y / 0,1,2 / 0,2,3 / 0,3,5 / 0,4,4", 0.8, 4),
    "a header on every page": ("x y / 1 2 /  / x y / 2 3 /  / x y / 3 5 /  / x y / 4 4", 0.8, 4),
    "two tables, the first chosen": (f"x,y / {BASE} /  / Annual / x,y / 10,90 / 20,10", {"rows": "1:5"}, 0.8, 4),
    "two tables, the second chosen": (f"x,y / {BASE} /  / Annual / x,y / 10,90 / 20,10", {"rows": (8, None)}, -8, 2),
    "two tables as one": ("x,y / 1,2 / 2,3 /  / More / x,y / 3,5 / 4,4", {"rows": "1:"}, 0.8, 4),
    "another separator": (f"x~y / {BASE.replace(',', '~')}", {"separator": "~"}, 0.8, 4),
    "times": (with_x("0:01:00", "0:02:00", "0:03:00", "0:04:00"), 0.8 * 1440, 4),
    "times past a day": (with_x("-12:00", "0:00", "12:00", "24:00"), 1.6, 4),
    "times with AM and PM": (with_x("12:00 AM", "6:00 AM", "12:00 PM", "6:00 pm"), 3.2, 4),
    "lap times": (with_x("0:59.5", "1:00.0", "1:00.5", "1:01.0"), 1.6 * 86400, 4),
    "UTC": (with_x(*[f"2024-01-01 1{x}:00:00 UTC" for x in X]), 0.8 * 24, 4),
    "offsets": (with_x(*[f"2024-01-01 10:00:00 -0{x}00" for x in X]), 0.8 * 24, 4),
    "nanoseconds": (with_x(*[f"2024-01-01T10:00:00.00000000{x}" for x in X]), 0.8 * 86400e9, 4),
    **{
        f"quarters like {form}": (with_x(*map(form.format, X)), days(*[(2020, 3 * x - 2, 1) for x in X]), 4)
        for form in ("2020 Q{}", "2020Q{}", "2020-q{}", "Q{} 2020")
    },
    "months like 2020M01": (with_x(*map("2020M0{}".format, X)), days(*[(2020, x, 1) for x in X]), 4),
    "Sept": (with_x("Aug. 2020", "Sept. 2020", "Oct. 2020"), days((2020, 8, 1), (2020, 9, 1), (2020, 10, 1)), 3),
    "year first": (with_x("24/01/13", "24/01/20", "24/01/27", "24/02/03"), {"dates": "year-first"}, 0.8 / 7, 4),
    "compact dates": (with_x(20231230, 20231231, 20240101, 20240102), {"dates": "year-first"}, 0.8, 4),
    "compact dates as numbers": (with_x(20240101, 20240102, 20240103, 20240104), {"dates": "none"}, 0.8, 4),
    "many compact dates": (
        "x,y / " + " / ".join(f"{dt.date(2023, 12, 20) + dt.timedelta(day):%Y%m%d},{2 * day}" for day in range(20)),
        2,
        20,
    ),
    "months with a point": (
        with_x("11.2020", "12.2020", "01.2021"),
        {"dates": "month-first"},
        days((2020, 11, 1), (2020, 12, 1), (2021, 1, 1)),
        3,
    ),
    "eight digits": (with_x(20000100, 20000200, 20000300, 20000400), 0.008, 4),
    "six digits": (with_x(201000, 202000, 203000, 204000), 0.0008, 4),
    "exchange rates": (with_x("1.2010", "1.2020", "1.2030", "1.2040"), 800, 4),
    "three decimals among spaces": (with_x("1.125", "2.125", "3.125", "4.125", sep=" "), 0.8, 4),
    "thousands among tabs": (with_x(950, "1.050", "1.150", "1.250", sep="\t"), {"decimal": "comma"}, 0.008, 4),
    "prices that end in nines": (with_x(99, 199, 299, 999), slope(Y, [99, 199, 299, 999]), 4),
    "a code, declared": (coded("-99.990"), {"missing": -99.99}, CODED_SLOPE, 30),
    "a word, declared": (coded("trace"), {"missing": ["T", "trace"]}, CODED_SLOPE, 30),
    "nines that are real": (with_x(1, 2, 3, 999), {"missing": "none"}, slope(Y, [1, 2, 3, 999]), 4),
    **{f"a total labelled {label}": (f"{SHOPS} / {label},100,192", 0.12, 4) for label in ("Total UK", "All", "合计")},
    **{f"means labelled {label}": (f"{SHOPS} / {label},25,48", 0.12, 4) for label in ("Avg", "All", "Mean:")},
    "sums and means without labels": (f"{SHOPS} / ,100,192 / ,25,48", 0.12, 4),
    "statistics": (f"{SHOPS} / Mean,25,48 / SD,12.91,13.78 / Min,10,31 / Max,40,64 / Count,4,4", 0.12, 4),
    "a rounded total, dropped": (f"{SHOPS} / Total UK,101,193", {"totals": "drop"}, 0.12, 4),
    "totals above their groups": (TOPPED, SIX, 6),
    "totals of y beside a weighted mean of x": (
        "r,x,y / A,10,52 / B,20,31 / C,30,64 / East Total,20.8,147 / D,40,45 / E,50,58 / F,60,30 / West Total,48.9,133",
        SIX,
        6,
    ),
    "three levels of totals": (
        "r,x,y / A,10,52 / B,20,31 / a Total,30,83 / C,30,64 / b Total,30,64 / East Total,60,147 / D,40,45"
        " / c Total,40,45 / E,50,58 / F,60,30 / d Total,110,88 / West Total,150,133 / Grand Total,210,280",
        SIX,
        6,
    ),
    "a shop called Total Wine": (
        "store,x,y / A,1,10 / B,2,25 / Total Wine,3,90 / D,4,45 / E,5,52",
        slope([10, 25, 90, 45, 52], [1, 2, 3, 4, 5]),
        5,
    ),
    **{f"a last row for {name}": (SHOPS.replace("D,", f"{name},"), 0.12, 4) for name in ("Max", "SD", "All Saints")},
    "a state that sorts last": ("s,x,y / ND,1,2 / ND,2,3 / SD,3,5 / SD,4,4", 0.8, 4),
    "a side note": ("x,y,note / 1,2, / 2,3, / 3,5, / 4,4,Average", 0.8, 4),
    "a side note without a header": ("x,y,, / 1,2,, / 2,3,, / 3,5,, / 4,4,,Average", 0.8, 4),
    "a note on two lines": ('x,y,note / 1,2,"two / lines" / 2,3, / 3,5, / 4,4,', 0.8, 4),
    "lap times, some whole": (with_x("1:58.5", "1:59", "1:59.5", "2:00"), 1.6 * 86400, 4),
    **{
        f"a second header row of {row}": (SHOPS.replace("y / ", f"y / {row} / "), 0.12, 4)
        for row in ("Shop,2023,2024", ",$000,(000)", ",'000,'000", "(1),(2),(3)")
    },
    "a word after some rows": ("x y / 1 2 / 2 3 / 3 5 / 4 4 Provisional", 0.8, 4),
    "an en dash for minus": (with_x("–1", 0, 1, 2), 0.8, 4),
    "decimal years": (with_x(1990.1, 1991.1, 1992.1, 1993.1), 0.8, 4),
    "months like 2020:01": (with_x(*map("2020:0{}".format, X)), days(*[(2020, x, 1) for x in X]), 4),
    "compact dates, day first": (with_x(30122023, 31122023, 1012024, "02012024"), {"dates": "day-first"}, 0.8, 4),
    "rows after a total, kept": (
        f"{SHOPS} / Total,100,192 / E,50,58",
        {"rows": "1:"},
        slope([52, 31, 64, 45, 58], [10, 20, 30, 40, 50]),
        5,
    ),
    "rows after a total, dropped": (f"{SHOPS} / Total,100,192 / Prior year,90,180", {"totals": "drop"}, 0.12, 4),
    "a label far to the right": (
        "a,b,c,d,e,f,x,y / " + " / ".join(f"1,2,3,4,n,{row}" for row in (*SHOPS.split(" / ")[1:], "Subtotal,100,192")),
        0.12,
        4,
    ),
    "a label on two lines": ('item,x,y / "a / b",1,2 / "c, d / e, f",2,3 / g,3,5 / 8" pipe,4,4', 0.8, 4),
}


@pytest.mark.parametrize("name", FITS)
def test_the_table_is_fitted(save, name):
    text, *options, expected, rows = FITS[name]
    fit = regfuncs.fit("y", "x", data=save(lines(text)), **dict(*options))
    assert (fit.slope, fit.n) == (close(expected, 1e-11), rows)


@pytest.mark.parametrize("mark", [".", "..", "?", ":", "***", "---", "$ -", " $ -   ", "…"])
def test_a_mark_for_a_missing_value(save, mark):
    fit = regfuncs.fit("y", "x", data=save(lines(f"x,y / {BASE} / 5,{mark}")))
    assert (fit.slope, fit.n, fit.n_skipped) == (0.8, 4, 1)


REFUSALS = {
    "two tables": (f"x,y / {BASE} /  / Annual / x,y / 10,90 / 20,10", "row 8 .*--rows 1:5 or --rows 8:"),
    "two tables without a title": (f"x,y / {BASE} /  / x,y / 10,90 / 20,10", "row 7 .*--rows 1:5 or --rows 7:"),
    "a second table of other things": (f"x,y / {BASE} /  / a,b / 10,90", "row 7.*not a number.*--rows"),
    "two headers": (f"y,x / x,y / {BASE}", "rows 1 and 2 .*--rows"),
    "too few names": ("# t x y / 1 5 2.1 7 / 2 3 3.9 1 / 3 8 6.2 4 / 4 1 8.1 9", "3 names .* for 4 columns.*column2"),
    "too many names": ("x y in mm / 1 5 2 / 2 3 3 / 3 8 6", "4 names .* for 3 columns"),
    **{
        f"a code of {code}": (coded(code), f"row 11, column 'y'.*--missing {code},")
        for code in (-99.99, 999, -9999, -200)
    },
    "two codes": (coded(-999) + " / 40,9999", "row 11.*--missing -999,"),
    "a code below a wide range": (coded(-999, [x**2 * 3 for x in range(30)]), "--missing -999,"),
    "a rounded total": (f"{SHOPS} / Total UK,101,193", "row 6 .*'Total UK'.*--totals"),
    "a total of more than the rows": (f"{SHOPS} / World,500,900", "row 6 .*'World'.*--totals"),
    "means without a label": (f"{SHOPS} / ,25,48", "row 6 .*no label.*--totals"),
    "a subtotal without a label": (f"{SHOPS} / ,100,192 / E,50,58 / F,60,30", "row 6 .*no label.*--totals"),
    "a first row of sums": (SHOPS.replace("y / ", "y / UK,100,192 / "), "row 2 .*their total"),
    "a subtotal that is no sum": (SHOPS.replace("C,", "Subtotal,"), "row 4 .*'Subtotal'"),
    "a quote that swallows rows": (
        'item,x,y / a,1,2 / "b,2,9 / c,3,1 / d,4,7 / 8" pipe,5,10 / f,6,12',
        "row 3 .*quote",
    ),
    "a quote that happens to close": ('item,x,y / a,1,2 / "b,2,9 / c,3,1 / pipe 8",5,10 / f,6,12', "row 3 .*quote"),
    "year first": (with_x("24/01/13", "24/01/20", "24/02/03", "24/02/15"), "year first.*--dates year-first"),
    "year first over years": (with_x("22.01.13", "23.05.20", "24.02.03"), "year first"),
    "compact days": (with_x(20231230, 20231231, 20240101, 20240102), "date or a number.*--dates none"),
    "compact months": (with_x(202311, 202312, 202401), "date or a number"),
    "months with a point": (with_x("11.2020", "12.2020", "01.2021"), "date or a number.*--dates month-first"),
    **{
        f"a point beside whole numbers, with {sep!r}": (
            with_x(950, "1.020", "1.110", "1.250", sep=sep),
            "'1.020'.*--decimal",
        )
        for sep in "\t;| "
    },
    "K and M": (with_x("199.65K", "1.2M", "3M"), "'199.65K'.*K and M are not read"),
    "K and M throughout": ("x,y / 199.65K,1K / 1.2M,2K", "K and M are not read"),
    "one code behind another": (coded(-9999) + " / 40,-8888", "--missing -9999,"),
    **{
        f"a fill of {code}": (coded(code), "far from the other values") for code in ("9.96921e36", "-1e34", 32767, 7777)
    },
    "minutes beside hours": (with_x("58:10", "59:30", "1:01:05"), "row 4.*hours, minutes and seconds"),
    "quarters or months": (
        "x,y / " + " / ".join(f"{year}0{q},{q}" for year in range(2000, 2004) for q in X),
        "a quarter",
    ),
    "a row after the total": (
        f"{SHOPS} / Total,100,192 / Prior year,90,180",
        "row 7 .*follows.*--rows 1: or --totals drop",
    ),
    **{f"a last row for {label}": (f"{SHOPS} / {label},26,50", label) for label in ("All ages", "Weighted average")},
    "a category that is the others' total": (
        "sex,x,y / F,1,10 / F,2,12 / F,3,15 / M,1,11 / M,2,14 / M,3,13 / Total,1,21 / Total,2,26 / Total,3,28",
        "row 8 .*'Total'.*--totals",
    ),
    "subtotals that only the grand total shows": (
        "r,x,y / East,60,147 / A,10,52 / B,20,31 / C,30,64 / West,90,103 / D,40,45 / E,50,58 / Grand Total,150,250",
        "row 9 .*subtotals without a label",
    ),
    "times beside numbers": (with_x("1:30", "2:30", 90), "row 4.*one unit"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_the_doubt_is_named(save, name):
    text, message = REFUSALS[name]
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.fit("y", "x", data=save(lines(text)))


def fit_unnamed(path, **options):
    return with_table(path, Selection(), ReadOptions(**options), lambda table: fit_table(table, Options()))[0].fit


@pytest.mark.parametrize(
    ("text", "x", "y"),
    [
        ("1,5 2,5 / 2,5 3,3 / 3,5 4,1", "column1", "column2"),
        ("y,t / 2,1 / 3,2 / 5,3 / 4,4", "t", "y"),
        ("v,X / 2,1 / 3,2 / 5,3 / 4,4", "X", "v"),
        (",date,v / 7,2024-01-01,2 / 0,2024-01-02,3 / 1,2024-01-03,5 / 2,2024-01-04,4", "date", "v"),
        (",a,b / 0,1,2 / 1,2,3 / 2,3,5 / 3,4,4", "a", "b"),
        (f"# made on day 3 of the trial / {SPACED}", "column1", "column2"),
        (f"# a b / {SPACED}", "a", "b"),
    ],
)
def test_y_and_x_without_being_named(save, text, x, y):
    fit = fit_unnamed(save(lines(text)))
    assert (fit.slope, fit.model.predictors, fit.response) == (close(0.8), (x,), y)


def test_a_position_selects_whatever_the_names(save):
    for header in "v,v", "a,b", "# one name too many":
        text = lines(f"{header} / {SPACED if '#' in header else BASE}")
        assert regfuncs.fit("column2", "column1", data=save(text)).slope == 0.8
    with pytest.raises(regfuncs.InputError, match=r"2 columns named 'v'.*column1 or column2"):
        regfuncs.fit("v", "column1", data=save(lines(f"v,v / {BASE}")))


@pytest.mark.parametrize("titles", ["Sales report / Year,2026 / By shop, in euros", "One two / Three four five / Six"])
@pytest.mark.parametrize("names", [("sales", "spnd"), ("revenue", "outlay")])
def test_a_mistyped_column_below_titles_lists_the_real_names(save, titles, names):
    with pytest.raises(regfuncs.InputError, match="columns are 'spend', 'sales'"):
        regfuncs.fit(*names, data=save(lines(f"{titles} / spend,sales / {BASE}")))


def groups_of(path, **options):
    return {key: fit.n for key, fit in regfuncs.fit_by("g", "y", "x", data=path, **options).items()}


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (["AABB", "AaBb", "aabb"], {}, {"AABB": 1, "AaBb": 1, "aabb": 1}),
        (["1 mW", "1 MW", "1 mw"], {}, {"1 MW": 1, "1 mW": 1, "1 mw": 1}),
        (["3.1", "3.9", "3.10"], {}, {"3.1": 1, "3.10": 1, "3.9": 1}),
        (["3.9", "3.10"], {}, {"3.10": 1, "3.9": 1}),
        (["10", "2.5", " 10"], {}, {2.5: 1, 10: 2}),
        (["north", "North", "NORTH", "North"], {}, {"North": 4}),
        (["north", "North", "North"], {"labels": "exact"}, {"North": 2, "north": 1}),
        (["a", "NA", " "], {"missing": "NA"}, {"a": 1, None: 2}),
    ],
)
def test_groups(save, labels, options, expected):
    found = groups_of(save("x,y,g\n" + "".join(f"1,1,{label}\n" for label in labels)), **options)
    assert list(found.items()) == list(expected.items())


def test_many_groups_in_mixed_case(save):
    path = save("g,x,y\n" + "".join(f"shop {i},1,1\nSHOP {i},2,2\n" for i in range(30_000)))
    assert groups_of(path) == {f"shop {i}": 2 for i in range(30_000)}


@pytest.mark.parametrize(("encoding", "labels"), [("cp1251", ["Север", "Юг"]), ("gbk", ["北京", "南京"])])
def test_a_windows_code_page(save, encoding, labels):
    text = "g,x,y\n" + "".join(f"{label},1,1\n" for label in labels)
    assert list(groups_of(save(text.encode(encoding)), encoding=encoding)) == labels


def test_json_dates_follow_the_rules_for_text(save):
    path = save("".join(json.dumps({"x": f"0{x}-02-2020", "y": y}) + "\n" for x, y in zip(X, Y, strict=True)))
    with pytest.raises(regfuncs.InputError, match=r"row 1, .*--dates day-first or --dates month-first"):
        regfuncs.fit("y", "x", data=path)
    assert regfuncs.fit("y", "x", data=path, dates="day-first").slope == 0.8
    assert regfuncs.fit("y", "x", data=path, dates="month-first").slope == close(days(*[(2020, x, 2) for x in X]))


@pytest.mark.parametrize("form", ["h:mm", "[h]:mm:ss", "mm:ss.000", '[$-409]h:mm "daily" AM/PM'])
@pytest.mark.parametrize("times", [[-0.25, 0, 0.25, 0.5], [0.5, 1, 1.5, 70], [1e-9, 2e-9, 3e-9, 4e-9]])
def test_a_workbooks_times_are_the_cells_own_numbers(tmp_path, form, times):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *zip(times, Y, strict=True)]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = form
    book.save(tmp_path / "times.xlsx")
    assert regfuncs.fit("y", "x", data=tmp_path / "times.xlsx").slope == close(slope(Y, times))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": "5"}, "like 3:120"),
        ({"rows": "5:2"}, "like 3:120"),
        ({"rows": "50:"}, "empty in those rows"),
        ({"separator": ";;"}, "one character"),
        ({"encoding": "klingon"}, "such as cp1251"),
        ({"encoding": "utf-32"}, "--encoding"),
        ({"sheet": "A"}, "not a workbook"),
    ],
)
def test_a_wrong_option(save, options, message):
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.fit("y", "x", data=save(lines(f"x,y / {BASE}")), **options)
