"""Fits side by side, as in a paper: as text, HTML, Markdown and LaTeX."""

import html
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from regfuncs import tables
from regfuncs.core.layout import INTERCEPT_TERM
from regfuncs.core.names import label_text
from regfuncs.core.solution import Solution
from regfuncs.errors import InputError
from regfuncs.render import UNDEFINED, display_width, printable

Row = tuple[str, ...]

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ these would be its options
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "²": "$^2$",
}
_ESTIMATE = re.compile(r"(\(?)(-?[\d.]+)(?:e\+?(-?)0*(\d+))?(\)?)(\**)").fullmatch


@dataclass(frozen=True, repr=False)
class Comparison:
    """Every cell is text. A row's first is its label."""

    head: list[Row]
    terms: list[Row]
    foot: list[Row]
    notes: list[str]

    def __repr__(self) -> str:
        stars = max(len(cell) - len(cell.rstrip("*")) for row in [("", ""), *self.terms] for cell in row[1:])

        def hung(cell: str) -> str:  # so that the last digits line up
            return cell + " " * (max(stars, 1) - len(cell) + len(cell.rstrip("*)")))

        parts = [[(row[0], *map(hung, row[1:])) for row in rows] for rows in (self.head, self.terms, self.foot)]
        widths = [
            max(map(display_width, column)) for column in zip(*[row for rows in parts for row in rows], strict=True)
        ]
        lines = []
        for rows in parts:
            for row in rows:
                gaps = [" " * (width - display_width(cell)) for cell, width in zip(row, widths, strict=True)]
                lines.append("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip())
            lines.append("-" * (sum(widths) + 2 * len(widths) - 2))
        return "\n".join(lines + self.notes)

    def _repr_html_(self) -> str:
        def part(tag: str, cell: str, rows: list[Row]) -> str:
            lines = ("".join(f"<{cell}>{html.escape(text)}</{cell}>" for text in row) for row in rows)
            return f'<{tag} style="border-bottom: 1px solid">{"".join(f"<tr>{line}</tr>" for line in lines)}</{tag}>'

        body = part("thead", "th", self.head) + part("tbody", "td", self.terms) + part("tbody", "td", self.foot)
        notes = "<br>".join(map(html.escape, self.notes))
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{body}</table><p>{notes}</p></div>'

    def to_markdown(self) -> str:
        def escaped(text: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|$&~^]", r"\\\g<0>", text)

        first, *rest = ([*map(escaped, row)] for row in (*self.head, *self.terms, *self.foot))
        lines = [f"| {' | '.join(row)} |" for row in (first, [":--", *["--:"] * (len(first) - 1)], *rest)]
        return "\n\n".join(["\n".join(lines), *map(escaped, self.notes)]) + "\n"

    def to_latex(self) -> str:
        """A tabular, which needs the package booktabs."""

        def escaped(text: str) -> str:
            return "".join(_LATEX.get(character, character) for character in text)

        def number(text: str) -> str:
            if not (match := _ESTIMATE(text)):
                return escaped(text)
            before, digits, sign, power, after, stars = match.groups()
            scale = f" \\times 10^{{{sign}{power}}}" if power else ""
            return f"${before}{digits}{scale}{after}" + f"^{{{stars}}}" * bool(stars) + "$"

        count = len(self.head[0])
        lines = [f"\\begin{{tabular}}{{l{'c' * (count - 1)}}}"]
        for rule, rows, write in ("top", self.head, escaped), ("mid", self.terms, number), ("mid", self.foot, number):
            lines += [f"\\{rule}rule", *[" & ".join([escaped(row[0]), *map(write, row[1:])]) + r" \\" for row in rows]]
        short = [line for note in self.notes for line in textwrap.wrap(note, 80)]  # or they would stretch the table
        notes = [f"\\multicolumn{{{count}}}{{l}}{{\\footnotesize {escaped(line)}}} \\\\" for line in short]
        return "\n".join([*lines, r"\bottomrule", *notes, r"\end{tabular}"]) + "\n"


def table(
    fits: Iterable[Solution] | Mapping[Any, Solution],
    *,
    terms: Sequence[str] | Mapping[str, str] | None = None,
    digits: int = 4,
    stars: Sequence[float] = (0.1, 0.05, 0.01),
) -> Comparison:
    """Fits side by side, each estimate over its standard error. A dict, such as `fit_by` gives, heads them by its keys.

    `terms` chooses and orders the rows, and as a dict renames them. `digits` are significant. An estimate has a star
    for each of `stars` that its p-value is below.
    """
    heads, chosen = _labelled(fits)
    if isinstance(digits, bool) or not isinstance(digits, int) or not 1 <= digits <= 17:
        raise InputError(f"digits is {digits!r}; give a whole number from 1 to 17")
    if not isinstance(stars, list | tuple) or not all(isinstance(own, float) and 0 < own < 1 for own in stars):
        raise InputError(f"stars is {stars!r}; give p-values, such as (0.05, 0.01), or () for none")
    found = [{term["term"]: term for term in fit.terms()} for fit in chosen]
    rows: list[Row] = []
    for name, label in _chosen_terms(terms, found).items():
        estimates, errors = zip(
            *[_cells(own.get(name), fit, digits, stars) for own, fit in zip(found, chosen, strict=True)], strict=True
        )
        rows += [(printable(str(label)), *estimates), ("", *errors)]
    legend = ", ".join(f"{'*' * count} p < {level:g}" for count, level in enumerate(sorted(stars, reverse=True), 1))
    notes = [f"Standard errors are in brackets. {legend}".strip()]
    notes += [
        printable(f"{head}: {text}") for head, fit in zip(heads, chosen, strict=True) if (text := tables.caveat(fit))
    ]
    responses = [replace(fit, model=fit.model.on_fitted_scale).response for fit in chosen]
    return Comparison([("", *heads), ("", *map(printable, responses))], rows, _foot(chosen), notes)


def _labelled(fits: Any) -> tuple[list[str], list[Solution]]:
    given = list(fits.values() if isinstance(fits, Mapping) else fits if isinstance(fits, Iterable) else [fits])
    for fit in given or [fits]:
        if not isinstance(fit, Solution):
            raise InputError(
                f"table takes a list or a dict of one or more fits, but was given {type(fit).__name__};"
                " for a fit from SQL use Fit.from_struct"
            )
    if isinstance(fits, Mapping):
        return [printable(label_text(key)) for key in fits], given
    return [f"({number})" for number in range(1, len(given) + 1)], given


def _chosen_terms(wanted: Any, found: Sequence[Mapping[str, Any]]) -> Mapping[str, str]:
    """Each one's label. By default the intercept is last."""
    names = sorted(dict.fromkeys(name for own in found for name in own), key=lambda name: name == INTERCEPT_TERM)
    wanted = names if wanted is None else [wanted] if isinstance(wanted, str) else wanted
    chosen: dict[str, str] = {}
    for name in wanted:
        label = str(wanted[name] if isinstance(wanted, Mapping) else name)
        levels = [own for own in names if own.startswith(f"{name}[") and "]:" not in own]  # a category's
        if name not in names and not levels:
            raise InputError(
                f"no fit has the term {name!r}; they have {', '.join(names[:20])}" + ", …" * (len(names) > 20)
            )
        chosen |= {own: label + own[len(name) :] for own in ([name] if name in names else levels)}
    return chosen


def _number(value: float | None, digits: int) -> str:
    """With its trailing zeros, and all its whole digits."""
    if value is None:
        return UNDEFINED
    scientific = f"{value:.{digits - 1}e}"
    power = int(scientific.partition("e")[2])
    return f"{value:.{max(digits - 1 - power, 0)}f}" if -5 <= power < 10 else scientific


def _cells(term: Mapping[str, Any] | None, fit: Solution, digits: int, stars: Sequence[float]) -> tuple[str, str]:
    if term is None:
        return "", ""
    if term["estimate"] is None:
        return "collinear" if fit.status == "collinear" else UNDEFINED, ""
    marks = "*" * sum(term["p_value"] is not None and term["p_value"] < level for level in stars)
    return _number(term["estimate"], digits) + marks, f"({_number(term['std_error'], digits)})"


def _foot(fits: Sequence[Solution]) -> list[Row]:
    def share(value: float | None) -> str:
        return UNDEFINED if value is None else f"{value:.3f}"

    absorbed = [[factor.name for factor in fit.model.design.absorbed] for fit in fits]
    rows: dict[str, list[str]] = {
        f"{name} effects": ["yes" if name in own else "no" for own in absorbed] for names in absorbed for name in names
    }
    rows["Observations"] = [UNDEFINED if fit.n is None else f"{fit.n:,}" for fit in fits]
    rows["R²"] = [share(fit.r2) for fit in fits]
    rows["Within R²"] = [share(fit.within_r2) if own else "" for fit, own in zip(fits, absorbed, strict=True)]
    rows["Weighted"] = ["yes" * fit.model.is_weighted for fit in fits]
    rows["Standard errors"] = [tables.errors_name(fit) for fit in fits]
    rows["Clusters"] = [tables.cluster_counts(fit) for fit in fits]
    return [tuple(map(printable, (label, *cells))) for label, cells in rows.items() if any(cells)]
