"""Tables and summaries as text and as HTML."""

import html
import json
import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from regfuncs import sentences, tables
from regfuncs.core.equation import format_number
from regfuncs.core.hypotheses import summary
from regfuncs.core.names import label_text
from regfuncs.core.solution import Solution
from regfuncs.tables import Cell, Findings, Grid

Fits = Mapping[Any, Solution]  # by each group's key

UNDEFINED = "n/a"
MOST_WRITTEN = 12  # terms in an equation; with more, a summary leads with the formula
MOST_SUMMARIES = 5  # more groups get a line each
_NONE = Findings()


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


def _lead(fit: Solution, findings: Findings = _NONE) -> list[str]:
    predictors, equation = fit.model.predictors, fit.equation()
    meanings = [f"y is {fit.response}"] * (fit.response.lower() != "y" and str(equation).startswith("y = "))
    calls_it_x = not fit.model.recipe or bool(fit.curve and fit.is_line)
    meanings += [f"x is {predictors[0]}"] * (len(predictors) == 1 and predictors[0].lower() != "x" and calls_it_x)
    where = f"where {' and '.join(meanings)}" if meanings and equation else None
    if fit.model.recipe and len(fit.model.terms) > MOST_WRITTEN:
        equation, where = fit.formula, None
    lines = [
        sentences.trend_sentence(fit, findings.level),
        *sentences.level_trend_sentences(fit, findings.level),
        equation,
        where,
        sentences.curve_sentence(fit, findings.level),
        sentences.scale_sentence(fit),
        *(sentences.prediction_sentences(fit) if findings.predicts else ()),
        tables.baselines_sentence(fit),
        tables.absorbed_sentence(fit),
        tables.errors_sentence(fit),
        sentences.verdict_sentence(findings.verdict),
        tables.caveat(fit),
        tables.units_sentence(fit),
        tables.rows_sentence(fit),
        *fit.notes,
    ]
    return [printable(line) for line in lines if line]


def _grids(fit: Solution, findings: Findings = _NONE) -> list[Grid]:
    summaries = tables.summary_tables(fit, findings.level) if fit.df is not None else []
    return summaries + tables.findings_tables(fit, findings)


def summary_text(fit: Solution, findings: Findings = _NONE) -> str:
    return "\n\n".join(["\n".join(_lead(fit, findings)), *map(grid_text, _grids(fit, findings))])


def groups_text(fits: Fits, by: Sequence[str], findings: Sequence[Findings]) -> str:
    """Each group's summary and findings, or with many groups a line for each, and then the notes on the source."""
    if len(fits) > MOST_SUMMARIES:
        return _many_groups_text(fits, ", ".join(by), findings)
    parts = []
    for (key, fit), found in zip(fits.items(), findings, strict=True):
        if by:
            parts.append(printable(f"== {', '.join(by)}: {label_text(key)} =="))
        parts.append(summary_text(replace(fit, notes=()) if by else fit, found))
    return "\n\n".join([*parts, *map(printable, fit.notes if by else ())])


def _many_groups_text(fits: Fits, by: str, findings: Sequence[Findings]) -> str:
    labelled = [(label_text(key), fit) for key, fit in fits.items()]
    stacked: dict[str, Grid] = {}
    for (label, fit), found in zip(labelled, findings, strict=True):
        for title, header, rows in tables.findings_tables(fit, found._replace(predictions=())):
            stacked.setdefault(title, Grid(title, (by, *header), [])).rows.extend((label, *row) for row in rows)
    predictions, changes = [found.predictions for found in findings], sentences.brief_changes(fits.values())
    grids = [tables.groups_table(by, labelled, predictions, changes), *stacked.values()]
    return "\n\n".join([*map(grid_text, grids), brief_text(fits, findings)])


def brief_text(fits: Fits, findings: Sequence[Findings]) -> str:
    """A fit's summary without its tables, or a count of the groups and their rows."""
    first = next(iter(fits.values()))
    if len(fits) == 1:
        return "\n".join(_lead(first, findings[0]))
    used, skipped = (sum(getattr(fit, count) or 0 for fit in fits.values()) for count in ("n", "n_skipped"))
    counts = f"{len(fits):,} groups: {used:,} rows used, {skipped:,} skipped for a missing value."
    errors = first.model.errors and f"Standard errors are {tables.errors_name(first, with_lags=False)}."
    warnings = sentences.group_verdict_sentences(found.verdict for found in findings)
    on_predictions = sentences.prediction_sentences(first) if findings[0].predicts else []
    scales = sentences.scale_sentence(first), *on_predictions
    lines = counts, *scales, errors, tables.units_sentence(first), *first.notes, *warnings
    return "\n".join(printable(line) for line in lines if line)


def groups_json(fits: Fits, by: Sequence[str], findings: Sequence[Findings]) -> str:
    """An object with the fit's fields, or with `by` a list of them."""
    objects = []
    for (key, fit), found in zip(fits.items(), findings, strict=True):
        fields = {name: value for name, value in fit.to_struct().items() if name != "model"}
        about = {
            "y": fit.response,
            "x": fit.model.predictors,
            "equation": fit.equation(),
            "terms": fit.terms(found.level),
        }
        about |= summary(fit.model)
        group = {"group": _json_key(key)} if by else {}
        asked = {"predictions": found.predictions, "forecast": found.forecast, "inverse": found.inverses}
        given = {name: own for name, own in (*asked.items(), ("forecast_step", found.step)) if own}
        warning = sentences.verdict_sentence(found.verdict)
        objects.append(group | fields | about | {"curve": fit.curve, **given, "warning": warning, "notes": fit.notes})
    return json.dumps(objects if by else objects[0], indent=2, default=str, allow_nan=False)


def _json_key(key: Any) -> Any:
    if isinstance(key, tuple):
        return list(map(_json_key, key))
    return str(key) if isinstance(key, float) and not math.isfinite(key) else key


def summary_html(fit: Solution) -> str:
    lead = "<br>".join(map(html.escape, _lead(fit)))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{lead}</p>{"".join(map(grid_html, _grids(fit)))}</div>'
