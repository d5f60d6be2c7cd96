"""Imports run one way: front ends, then fitting, then data sources and DuckDB, then the core."""

import ast
from graphlib import TopologicalSorter

import pytest
from helpers import ROOT

LAYERS = [
    {"errors"},
    {"core", "progress"},
    {"duck", "tables", "sentences"},
    {"sources", "render"},
    {"plotting", "comparison"},
    {"result"},
    {"fitting"},
    {"report", "excel", "dbt", "spark"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHTS = {part: height for height, parts in enumerate(LAYERS) for part in parts}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "regfuncs").rglob("*.py")
}


def imports_of(module):
    """Our modules that it imports, in functions too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            yield from (name if name in MODULES else node.module for name in names if name.startswith("regfuncs"))
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("regfuncs"))


def part_of(module):
    return [*module.split("."), "__init__"][1]


def test_no_part_imports_one_above_or_beside_it():
    pairs = {(module, other) for module in MODULES for other in imports_of(module) if part_of(module) != part_of(other)}
    assert [pair for pair in pairs if HEIGHTS[part_of(pair[0])] <= HEIGHTS[part_of(pair[1])]] == []


@pytest.mark.parametrize("toolkit", [name for name in MODULES if name.startswith("regfuncs.core.machine")])
def test_the_kernels_toolkit_holds_no_statistics(toolkit):
    assert [other for other in imports_of(toolkit) if ".kernels" in other] == []


def test_no_modules_form_a_circle():
    # A package of kernels names its modules only for editors.
    graph = {module: set(imports_of(module)) - {module} for module in MODULES if not module.endswith("kernels")}
    assert set(TopologicalSorter(graph).static_order()) >= set(graph)
