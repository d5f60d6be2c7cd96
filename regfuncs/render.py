"""Tables and summaries as text and as HTML."""

import html
import json
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from regfuncs import tables
from regfuncs.core.equation import format_number
from regfuncs.fitting.groups import Group
from regfuncs.result import Fit
from regfuncs.tables import Cell, Grid

UNDEFINED = "n/a"
MOST_SUMMARIES = 5  # more groups get a line each


def printable(text: str) -> str:
    """Users' text with its control characters made visible, so that it cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(repr(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)


def cell_text(cell: Cell) -> str:
    if cell is None:
        return UNDEFINED
    if isinstance(cell, float):  # whole digits are never rounded away
        return f"{cell:.0f}" if 1e6 <= abs(cell) < 1e15 else format_number(cell)
    return printable(str(cell))


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def grid_text(grid: Grid) -> str:
    rows = [[cell_text(cell) for cell in row] for row in ([grid.header] if grid.header else []) + grid.rows]
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    lines = [printable(grid.title)]
    for row in rows:
        gaps = [" " * (width - display_width(text)) for text, width in zip(row, widths, strict=True)]
        cells = [row[0] + gaps[0], *[gap + text for gap, text in zip(gaps[1:], row[1:], strict=True)]]
        lines.append(("  " + "  ".join(cells)).rstrip())
    return "\n".join(lines)


def grid_html(grid: Grid) -> str:
    def line(tag: str, cells: tuple[Cell, ...]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell_text(cell))}</{tag}>" for cell in cells) + "</tr>"

    head = f"<thead>{line('th', grid.header)}</thead>" if grid.header else ""
    body = "".join(line("td", row) for row in grid.rows)
    return f"<table><caption>{html.escape(grid.title)}</caption>{head}<tbody>{body}</tbody></table>"


def _lead(fit: Fit) -> list[str]:
    predictors, equation = fit.model.predictors, fit.equation()
    meanings = [f"y is {fit.response}"] * (fit.response != "y")
    meanings += [f"x is {predictors[0]}"] * (len(predictors) == 1 and predictors[0] != "x")
    where = f"where {' and '.join(meanings)}" if meanings and equation else None
    lines = [equation, where, tables.caveat(fit), tables.units_sentence(fit), tables.rows_sentence(fit), *fit.notes]
    return [printable(line) for line in lines if line]


def _grids(fit: Fit) -> list[Grid]:
    return tables.summary_tables(fit) if fit.df is not None else []


def summary_text(fit: Fit) -> str:
    return "\n\n".join(["\n".join(_lead(fit)), *map(grid_text, _grids(fit))])


def groups_text(groups: Sequence[Group], by: Sequence[str], predictions: Sequence[Sequence[Mapping[str, Any]]]) -> str:
    """Each group's summary and predictions, or with many groups a line for each, and then the notes on the source."""
    if len(groups) > MOST_SUMMARIES:
        labelled = [(group.label, group.fit) for group in groups]
        table = grid_text(tables.groups_table(", ".join(by), labelled, predictions))
        return f"{table}\n\n{brief_text(groups)}"
    parts = []
    for group, predicted in zip(groups, predictions, strict=True):
        if by:
            parts.append(printable(f"== {', '.join(by)}: {group.label} =="))
        parts.append(summary_text(replace(group.fit, notes=()) if by else group.fit))
        parts += [grid_text(tables.predictions_table(predicted))] if predicted else []
    if by:
        parts += map(printable, groups[0].fit.notes)
    return "\n\n".join(parts)


def brief_text(groups: Sequence[Group]) -> str:
    """A fit's summary without its tables, or a count of the groups and their rows."""
    if len(groups) == 1:
        return "\n".join(_lead(groups[0].fit))
    used, skipped = (sum(getattr(group.fit, count) or 0 for group in groups) for count in ("n", "n_skipped"))
    counts = f"{len(groups):,} groups: {used:,} rows used, {skipped:,} skipped for a missing value."
    lines = [counts, tables.units_sentence(groups[0].fit), *groups[0].fit.notes]
    return "\n".join(printable(line) for line in lines if line)


def groups_json(groups: Sequence[Group], by: Sequence[str], predictions: Sequence[Sequence[Mapping[str, Any]]]) -> str:
    """An object with the fit's fields, or with `by` a list of them."""
    objects = []
    for (key, fit, *_), predicted in zip(groups, predictions, strict=True):
        fields = {name: value for name, value in fit.to_struct().items() if name != "model"}
        about = {"y": fit.response, "x": fit.model.predictors, "equation": fit.equation(), "terms": fit.terms()}
        group = {"group": _json_key(key)} if by else {}
        objects.append(
            group | fields | about | ({"predictions": predicted} if predicted else {}) | {"notes": fit.notes}
        )
    return json.dumps(objects if by else objects[0], indent=2, default=str, allow_nan=False)


def _json_key(key: Any) -> Any:
    if isinstance(key, tuple):
        return list(map(_json_key, key))
    return str(key) if isinstance(key, float) and not math.isfinite(key) else key


def summary_html(fit: Fit) -> str:
    lead = "<br>".join(map(html.escape, _lead(fit)))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{lead}</p>{"".join(map(grid_html, _grids(fit)))}</div>'
