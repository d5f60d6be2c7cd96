"""The main panel: the rows, and the fit with its band."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from regfuncs.core.applying import Rows, evaluate
from regfuncs.core.arrays import Column
from regfuncs.core.curves import is_only_logged, spans_decades
from regfuncs.core.design import DATE, inputs_in
from regfuncs.core.layout import Output
from regfuncs.core.levels import level_at
from regfuncs.core.serials import real_column
from regfuncs.plotting import marks
from regfuncs.plotting.marks import BLUE, GREY, INK, ORANGE, SERIES, placed, plain
from regfuncs.plotting.subject import Subject
from regfuncs.sources.arrays import as_floats
from regfuncs.sources.points import as_numbers
from regfuncs.tables import Answers

SMOOTH, MOST_STEPS = 300, 5000  # points on a line
MOST_LEVELS = 30  # along an axis


class Level(NamedTuple):
    name: str
    column: Column  # one row of it
    rows: np.ndarray  # which have it


def draw_fit(axes: Axes, subject: Subject) -> None:
    """Along its one number, with a line for each level of any category; by level; or else observed against fitted."""
    numbers = list(subject.seen.numbers)
    others = [name for name in subject.columns if name not in numbers]
    is_simple = len(numbers) <= 1 and len(others) <= 1
    levels = _levels(subject, others[0], len(SERIES) if numbers else MOST_LEVELS) if is_simple and others else []
    if not is_simple or (others and not levels):
        _against_fitted(axes, subject)
    elif numbers:
        _along(axes, subject, numbers[0], {others[0]: levels} if others else {})
    else:
        _by_level(axes, subject, others[0], levels)
    marks.label(axes.yaxis, subject.fit.response, subject.has_dates_in_y)


def _levels(subject: Subject, name: str, most: int) -> list[Level]:
    """None if there are too many, or if the input is more than a category as it stands."""
    column, design = subject.columns[name], subject.fit.model.design
    variable, *more = [own for own in design.named if name in inputs_in(own.expression)]
    if more or variable.expression[0] != "input" or len(variable.levels) > most:
        return []
    levels = []
    for value in np.unique(column.values)[: most + 1]:
        one = column._replace(values=np.array([value]))
        text = column.labels.texts[value] if column.labels else level_at(variable, column.kind, as_floats(one)[0], 0)
        levels.append(Level(text, one, column.values == value))
    return levels if len(levels) <= most else []


def _intervals(subject: Subject, columns: dict[str, Column]) -> dict[str, np.ndarray]:
    model = subject.fit.model
    found = evaluate(model, Output.INTERVAL, Rows([columns[name] for name in model.predictors]), subject.level)
    return {name: placed(values, subject.has_dates_in_y) for name, values in found.items()}


def _positions(axes: Axes, subject: Subject, x: np.ndarray) -> np.ndarray:
    """Where to work out a line. Seasons jump, so their line joins the rows' own dates."""
    design = subject.fit.model.design
    categories = [*design.absorbed, *[design.variables[at] for at in design.categories]]
    if not any(set(inputs_in(variable.expression)) & design.numbers for variable in categories):
        is_log = axes.get_xscale() == "log"
        return np.geomspace(x[x > 0].min(), x.max(), SMOOTH) if is_log else np.linspace(x.min(), x.max(), SMOOTH)
    distinct = np.unique(x)
    return distinct[np.unique(np.linspace(0, len(distinct) - 1, MOST_STEPS).astype(int))]


def _along(axes: Axes, subject: Subject, name: str, category: dict[str, list[Level]]) -> None:
    is_date, percent = subject.columns[name].kind == DATE, f"{100 * subject.level:g}%"
    x, y = subject.seen.numbers[name], placed(subject.observed, subject.has_dates_in_y)
    if not is_date and is_only_logged(subject.fit.model.design, name) and spans_decades(x):
        axes.set_xscale("log")
    masks, keys = [level.rows for levels in category.values() for level in levels], {}
    is_coloured = masks and len(x) <= marks.MOST_POINTS
    marks.points(axes, placed(x, is_date), y, np.select(masks, SERIES[: len(masks)], GREY) if is_coloured else GREY)
    for other, levels in category.items():
        for level, colour in zip(levels, SERIES, strict=False):
            at = _positions(axes, subject, x[level.rows])
            repeated = level.column._replace(values=level.column.values.repeat(len(at)))
            found = _intervals(subject, {name: real_column(at, is_date), other: repeated})
            keys[level.name] = _line(axes, placed(at, is_date), found, colour, "ci")
    if not category:
        beyond = as_numbers([answer["x"][name] for answer in subject.predictions])
        beyond += as_numbers([answer["x"] for answer in subject.inverses if answer["x"] is not None])
        at = _positions(axes, subject, np.append(x, beyond) if beyond else x)
        found = _intervals(subject, {name: real_column(at, is_date)})
        keys[_titled("Fit", subject, found)] = _line(axes, placed(at, is_date), found, BLUE, "ci")
        if _has(found, "pi"):
            keys[f"{percent} for a new value"] = _band(axes, placed(at, is_date), found, BLUE, "pi", 0.1)
    keys |= _answers(axes, subject, name, is_date)
    marks.label(axes.xaxis, name, is_date)
    title = plain(_titled(next(iter(category)), subject, found)) if category else None
    rises = subject.seen.fitted[x.argmax()] >= subject.seen.fitted[x.argmin()]
    place: Any = "upper left" if rises else "upper right"
    axes.legend(keys.values(), map(plain, keys), loc=place, title=title, fontsize="small", title_fontsize="small")


def _has(found: dict[str, np.ndarray], interval: str) -> bool:
    return bool(np.isfinite(found[f"{interval}_low"]).any())


def _titled(name: str, subject: Subject, found: dict[str, np.ndarray]) -> str:
    return name + f", with {100 * subject.level:g}% for the mean" * _has(found, "ci")


def _band(axes: Axes, x: np.ndarray, found: dict[str, np.ndarray], colour: str, interval: str, alpha: float) -> Any:
    return axes.fill_between(x, found[f"{interval}_low"], found[f"{interval}_high"], color=colour, alpha=alpha, lw=0)


def _line(axes: Axes, x: np.ndarray, found: dict[str, np.ndarray], colour: str, interval: str) -> tuple[Any, ...]:
    (line,) = axes.plot(x, found["fitted"], color=colour, lw=1.6 if len(x) <= SMOOTH else 1, marker="." * (len(x) == 1))
    return (_band(axes, x, found, colour, interval, 0.22), line) if _has(found, interval) else (line,)


def _fields(subject: Subject, answers: Answers) -> tuple[dict[str, np.ndarray], str]:
    """With the wider of the intervals that the fit gives."""
    names = "fitted", "ci_low", "ci_high", "pi_low", "pi_high"
    found = {name: placed(np.array([own[name] for own in answers], float), subject.has_dates_in_y) for name in names}
    return found, "pi" if _has(found, "pi") else "ci"


def _answers(axes: Axes, subject: Subject, name: str, is_date: bool) -> dict[str, Any]:
    """The forecast, the predictions and the values of x that were asked for, with their keys for the legend."""

    def across(values: list[Any]) -> np.ndarray:
        return placed(np.array(as_numbers(values)), is_date)

    keys: dict[str, Any] = {}
    if subject.forecast:
        found, interval = _fields(subject, subject.forecast)
        keys["Forecast"] = _line(axes, across([own["x"][name] for own in subject.forecast]), found, ORANGE, interval)
    if subject.predictions:
        found, interval = _fields(subject, subject.predictions)
        keys["Predicted"] = _bars(axes, across([own["x"][name] for own in subject.predictions]), found, interval, INK)
    if inverses := [own for own in subject.inverses if own["x"] is not None]:
        x, low, high = (across([own[field] for own in inverses]) for field in ("x", "low", "high"))
        y = placed(np.array(as_numbers([own["y"] for own in inverses])), subject.has_dates_in_y)
        keys[f"{name} read off the fit"] = axes.errorbar(
            x, y, None, [x - low, high - x], "D", color=ORANGE, ms=4, capsize=3
        )
    return keys


def _bars(axes: Axes, x: np.ndarray, found: dict[str, np.ndarray], interval: str, colour: str) -> Any:
    reaches = [found["fitted"] - found[f"{interval}_low"], found[f"{interval}_high"] - found["fitted"]]
    return axes.errorbar(x, found["fitted"], reaches, fmt="D", color=colour, ms=5, capsize=4)


def _by_level(axes: Axes, subject: Subject, name: str, levels: list[Level]) -> None:
    places = np.random.default_rng(0).uniform(-0.22, 0.22, len(subject.observed))  # so that equal values show
    for place, level in enumerate(levels):
        places[level.rows] += place
    marks.points(axes, places, placed(subject.observed, subject.has_dates_in_y))
    each = levels[0].column._replace(values=np.concatenate([level.column.values for level in levels]))
    key = _bars(axes, np.arange(len(levels)), found := _intervals(subject, {name: each}), "ci", BLUE)
    axes.legend([key], [_titled("Fit", subject, found)], loc="upper left", fontsize="small")
    slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(levels) > 8 else {}
    axes.set_xticks(range(len(levels)), [plain(level.name[:30]) for level in levels], **slant)
    marks.label(axes.xaxis, name)


def _against_fitted(axes: Axes, subject: Subject) -> None:
    fitted = placed(subject.seen.fitted, subject.has_dates_in_y)
    marks.points(axes, fitted, placed(subject.observed, subject.has_dates_in_y), GREY)
    ends = [fitted.min(), fitted.max()]
    axes.legend(axes.plot(ends, ends, color=BLUE), ["Observed equals fitted"], loc="upper left", fontsize="small")
    marks.label(axes.xaxis, "Fitted", subject.has_dates_in_y)
