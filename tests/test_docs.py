"""The manual's examples and the cookbook run, and everything public is in the manual."""

import doctest
import re
import shlex
import shutil

import click
import pytest
from helpers import ROOT, cli

import regfuncs
from regfuncs import excel
from regfuncs.cli import commands
from regfuncs.duck.catalog import FUNCTIONS, MACROS

PAGES = [ROOT / "README.md", ROOT / "excel_addin" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    for folder in "examples", "sql":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


@pages_with("pycon")
def test_python_examples_print_what_they_show(page):
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page.name, None, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pages_with("sql")
def test_sql_examples_give_rows(con, page):
    for statement in con.extract_statements("".join(blocks(page, "sql"))):
        assert con.execute(statement).fetchall()


@pages_with("sh")
def test_commands_succeed(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        result = cli(*shlex.split(line)[1:])
        assert (result.returncode, result.stderr) == (0, ""), line


def test_the_readmes_first_command(tmp_path):
    command = re.search(r"^pip install \. && regfuncs (.*)", PAGES[0].read_text("utf-8"), re.M)[1]
    assert cli(*command.split()).stdout.startswith("y = -0.144848x + 6.40121\n")
    assert (tmp_path / "murder_rate_report.xlsx").exists()


# What each recipe's data were built to show.
RECIPES = {
    "01_textbook": ["10.0,11.2,10.0,1.0,0.6", "murder rate,y = -0.144848x + 6.40121,0.8318,18,3.7939"],
    "02_trend_per_group": ["east,52,2.0,0.0,true", "north,52,0.0,1.0,false", "west,52,-1.0,0.0,true"],
    "03_trend_over_dates": ["0.3,3.65,411.0", "2025,3.7"],
    "04_rolling_beta": ["19,19,too_few_rows,\n", "100,60,ok,0.8", "200,60,ok,1.5"],
    "05_outliers": ["cooks_d\n47,191,60.0,"],
    "06_store_and_score": ["city,56.0,54.0,58.0", "rural,76.0,74.0,78.0"],
    "07_cross_check": ["from zero,0.008,0.008,0.64,0.64", "in nanoseconds,0.008,0.00206,0.64,0.334"],
    "08_ab_test": ["new,1000,2.0,", "returning,1000,0.0,"],
    "09_price_elasticity": ["coffee,30,-1.5,true", "salt,30,-0.2,false"],
    "10_two_way_panel": ["margin ~ has_policy | firm + year,3.0,"],
}


@pytest.mark.parametrize("recipe", sorted((ROOT / "sql").glob("*.sql")), ids=lambda recipe: recipe.stem)
def test_cookbook(recipe):
    printed = cli("sql", "-f", recipe).stdout
    assert [line for line in RECIPES[recipe.stem] if line not in printed] == []


def command_words(command):
    for name, child in getattr(command, "commands", {}).items():
        yield name
        yield from (flag for option in child.params if isinstance(option, click.Option) for flag in option.opts)
        yield from command_words(child)


PUBLIC = {
    "python.md": [*regfuncs.__all__, *[name for name in [*dir(regfuncs.Fit), "model"] if not name.startswith("_")]],
    "sql.md": [entry.name for entry in (*FUNCTIONS, *MACROS) if not entry.name.startswith("_")],
    "excel.md": [name.upper() for name in excel.__all__],
    "command-line.md": list(command_words(commands)),
}


@pytest.mark.parametrize("page", PUBLIC)
def test_everything_public_is_documented(page):
    code = " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs" / page).read_text("utf-8")))
    assert [name for name in PUBLIC[page] if not re.search(rf"(?<![\w-]){name}\b", code)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
