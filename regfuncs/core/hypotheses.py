"""Tests of a fit's effects and of linear hypotheses, and its likelihood."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from regfuncs.core.covariance import Coordinates, covariance_of, why_undefined
from regfuncs.core.formula import NUMERAL
from regfuncs.core.layout import INTERCEPT_TERM, Head, Section
from regfuncs.core.model import Model, defined
from regfuncs.errors import InputError

DEPENDENT = 1e-9  # of a column's length


def summary(model: Model) -> dict[str, Any]:
    """The likelihood is R's: normal, with σ counted as a parameter."""
    rank, squares = model.words[Head.rank] + model.absorbed[0], model.words[Head.ss_residual]
    explained, covariance = model.words[Head.ss_model], covariance_of(model)
    n = rank + model.words[Head.df]
    (log_weights,) = model.section(Section.LOG_WEIGHTS) or [math.nan if model.is_weighted else 0.0]
    likelihood = (
        (log_weights - n * (math.log(2 * math.pi / n) + math.log(squares) + 1)) / 2 if squares > 0 else math.nan
    )
    return {
        "formula": model.design.formula,
        "se": covariance.kind,
        "n_clusters": min(covariance.clusters, default=None),
        "within_r2": explained / (explained + squares) if model.has_absorbed and explained + squares > 0 else None,
        "log_likelihood": defined(likelihood),
        "aic": defined(2 * (rank + 1 - likelihood)),
        "bic": defined(math.log(n) * (rank + 1) - 2 * likelihood),
        "se_note": why_undefined(model),
    }


def _unit(columns: np.ndarray) -> np.ndarray:
    columns = columns / np.maximum(np.abs(columns).max(0, initial=0), 1e-300)  # their squares might overflow
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)


def _span(columns: np.ndarray, tolerance: float) -> np.ndarray:
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, sizes > tolerance]


def _log_volume(columns: np.ndarray) -> float:
    return float(np.log(np.abs(np.diagonal(np.linalg.qr(columns, "r")))).sum()) if columns.size else 0.0


def effects(model: Model) -> list[dict[str, Any]]:
    """Type II tests, as R's car gives: each effect after all the others that do not contain it. `vif` is Fox and
    Monette's generalised variance inflation factor."""
    design = model.design
    rows = [
        dict.fromkeys(("effect", "df", "ss", "f_stat", "p_value", "vif")) | {"effect": design.effect_name(index)}
        for index in range(len(design.effects))
    ]
    if not model.words[Head.rank] > 0:
        return rows
    coordinates, owners = Coordinates(model), np.array([term.effect for term in design.terms()])
    columns, fitted, is_kept = _unit(coordinates.columns), coordinates.fitted, coordinates.is_kept[1:]
    covariance = covariance_of(model)
    tolerance, volume = 0 if is_kept.all() else DEPENDENT, _log_volume(columns[:, is_kept])
    for index, (row, effect) in enumerate(zip(rows, design.effects, strict=True)):
        is_own, contains = owners == index, np.array([set(effect) <= set(other) for other in design.effects])[owners]
        others = _span(columns[:, ~contains], tolerance)
        own = _span(columns[:, is_own] - others @ (others.T @ columns[:, is_own]), tolerance)
        values = own.T @ fitted
        row["df"], row["ss"] = own.shape[1], defined(float(values @ values))
        row["f_stat"], row["p_value"] = covariance.wald(own, values)
        if design.intercept and (is_own & is_kept).any():
            apart = _log_volume(columns[:, is_own & is_kept]) + _log_volume(columns[:, ~is_own & is_kept])
            row["vif"] = max(math.exp(min(2 * (apart - volume), 700)), 1.0)
    return rows


def test(model: Model, hypotheses: Sequence[str]) -> dict[str, Any]:
    """A Wald test of all the hypotheses together. One that names a term which was left out has no answer."""
    if not hypotheses:
        raise InputError("there is no hypothesis; give one or more, such as 'a = b' or 'a = 0'")
    names = [INTERCEPT_TERM if model.has_intercept else None, *model.terms]
    baselines = _baselines(model)
    parsed = np.array([_parse(text, names, baselines) for text in hypotheses])
    result: dict[str, Any] = dict.fromkeys(("estimate", "std_error", "f_stat", "df1", "df2", "p_value"))
    weights, constants = parsed[:, :-1], parsed[:, -1]
    if math.isnan(model.words[Head.rank]) or weights[:, ~(coordinates := Coordinates(model)).is_kept].any():
        return result
    covariance, values = covariance_of(model), weights @ np.nan_to_num(coordinates.estimates) + constants
    directions = coordinates.to_coefficients @ weights.T
    independent: list[int] = []
    for index in range(len(parsed)):
        tried = [*independent, index]
        if np.linalg.matrix_rank(_unit(weights[tried].T)) == len(tried):
            independent = tried
        elif np.linalg.matrix_rank(_unit(parsed[tried].T)) == len(tried):
            raise InputError(f"the hypothesis {hypotheses[index]!r} contradicts the others; leave one out")
    if len(hypotheses) == 1:
        result["estimate"] = defined(float(values[0]))
        result["std_error"] = defined(float(covariance.std_errors(directions)[0]))
    result["f_stat"], result["p_value"] = covariance.wald(directions[:, independent], values[independent])
    return result | {"df1": len(independent), "df2": int(covariance.df)}


def _baselines(model: Model) -> list[str]:
    """What the main effects' baselines would be called if they had terms."""
    design = model.design
    variables = [design.variables[at] for at in design.categories if (at,) in design.effects]
    names = [f"{variable.name}[{level}]" for variable in variables for level in variable.levels[:1]]
    return [name for name in names if name not in model.terms]


def _pattern(name: str) -> str:
    """Letter case and spaces matter only in a level, since a[x] and a[X] may both occur."""
    pieces = re.split(r"(\[.*?\](?=:|$))", name, flags=re.DOTALL)
    return "".join(
        f"(?-i:{re.escape(piece)})" if is_level else re.escape(piece).replace("\\ ", r"\s*")
        for piece, is_level in zip(pieces, itertools.cycle([False, True]))
    )


def _parse(text: str, names: Sequence[str | None], baselines: Sequence[str]) -> list[float]:
    """The left side less the right, as each term's weight and then a constant. A baseline is 0. A name may hold any
    sign, so the longest that fits is taken."""
    if not isinstance(text, str):
        raise InputError(f"a hypothesis is {text!r}; give text, such as 'a = b'")
    terms = [name for name in names if name]
    patterns = {name: _pattern(name) for name in sorted([*terms, *baselines], key=len, reverse=True)}
    spelled = "|".join(patterns.values())
    item = re.compile(
        rf"\s*(?P<sign>[-+]?)\s*(?:(?:(?P<times>{NUMERAL})\s*\*\s*)?(?P<quote>`?)(?P<name>{spelled})(?P=quote)"
        rf"(?:\s*(?P<by>[*/])\s*(?P<factor>{NUMERAL}))?|(?P<number>{NUMERAL}))\s*(?:(?P<equals>==?)|(?=[-+])|$)",
        re.IGNORECASE,
    )
    weights, side, at = [0.0] * (len(names) + 1), 1, 0
    while at < len(text) or text.rstrip().endswith("=") or not at:
        match = item.match(text, at)
        if not match or (match["equals"] and side < 0) or (match["by"] == "/" and not float(match["factor"])):
            shown = ", ".join(terms[:12]) + ", …" * (len(terms) > 12)
            raise InputError(
                f"the hypothesis {text!r} is not understood from character {at + 1}; write a sum of terms and numbers"
                f" on each side, such as 'a + 2*b = 1'. The terms are {shown}"
            )
        weight = side * (-1 if match["sign"] == "-" else 1) * float(match["times"] or match["number"] or 1)
        weight *= float(match["factor"] or 1) ** (-1 if match["by"] == "/" else 1)
        if (name := match["name"]) and name not in patterns:
            name = next(own for own, pattern in patterns.items() if re.fullmatch(pattern, name, re.IGNORECASE))
        if name not in baselines:
            weights[names.index(name) if name else -1] += weight
        side, at = -1 if match["equals"] else side, match.end()
    if not any(weights[:-1]) or not all(map(math.isfinite, weights)):
        raise InputError(f"the hypothesis {text!r} says nothing of any term; write one such as 'a = b'")
    return weights
