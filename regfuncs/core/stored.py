"""Reading a stored fit's `model` field, whatever has happened to it since."""

import functools
from collections.abc import Mapping
from typing import Any

from regfuncs.core import kernels
from regfuncs.core.absorbed import is_whole_section
from regfuncs.core.curves import check_curve
from regfuncs.core.design import from_json
from regfuncs.core.layout import (
    HAS_ABSORBED,
    HAS_COVARIANCE,
    HAS_DESIGN,
    HAS_KINDS,
    MODEL_VERSION,
    NAME_SEPARATOR,
    RECORD_SEPARATOR,
    ErrorKind,
    Head,
)
from regfuncs.core.model import Model
from regfuncs.core.native import Routine
from regfuncs.core.program import Program
from regfuncs.errors import InputError

NOT_A_FIT = "pass the whole struct that regr_fit returned"
DAMAGED = f"the fit's model field is damaged, or needs a later regfuncs; {NOT_A_FIT}"

_is_whole = Routine(kernels.stored.is_whole, 4)


def unknown_version(version: object) -> str:
    return f"the fit has format version {version}, and this regfuncs reads up to {MODEL_VERSION}; upgrade regfuncs"


def fields_of(struct: Any) -> Any:
    """A Spark Row as a dict, and anything else as it is."""
    return struct.asDict(recursive=True) if hasattr(struct, "asDict") else struct


def read_model(fit: Mapping[str, Any]) -> Model:
    stored = fit.get("model") if isinstance(fit, Mapping) else None
    if not isinstance(stored, Mapping) or "version" not in stored:
        raise InputError(f"this is not a fit: it has no model field; {NOT_A_FIT}")
    if stored["version"] not in range(1, MODEL_VERSION + 1):
        raise InputError(unknown_version(stored["version"]))
    text, numbers = stored.get("terms"), stored.get("numbers")
    if not isinstance(text, str) or not isinstance(numbers, bytes):
        raise InputError(DAMAGED)
    encoded = text.encode(errors="replace")
    if not _is_whole.run(numbers, len(numbers), encoded, len(encoded)):
        raise InputError(DAMAGED)
    return unpack(text, numbers)


def unpack(text: str, numbers: bytes) -> Model:
    """A model whose sizes have been checked."""
    flags = int(memoryview(numbers).cast("d")[Head.flags])
    names, *records = text.split(RECORD_SEPARATOR) if flags & HAS_KINDS else [text]
    if len(records) != 2 * bool(flags & HAS_KINDS) + bool(flags & HAS_DESIGN) + bool(flags & HAS_COVARIANCE):
        raise InputError(DAMAGED)
    errors = records.pop() if flags & HAS_COVARIANCE else ""
    model = Model(tuple(names.split(NAME_SEPARATOR)), numbers, *records)._replace(errors=errors)
    if model.recipe or flags & (HAS_DESIGN | HAS_ABSORBED):
        _check_design(model.recipe, len(model.terms), model.degree, model.has_absorbed)
    if flags & HAS_COVARIANCE and errors.split(NAME_SEPARATOR)[0] not in list(ErrorKind.__members__)[1:]:
        raise InputError(DAMAGED)
    if model.has_absorbed and not is_whole_section(model):
        raise InputError(DAMAGED)
    return model


@functools.lru_cache(maxsize=256)
def _check_design(recipe: str, terms: int, degree: int, has_absorbed: bool) -> None:
    try:
        design = from_json(recipe)
        design.with_kinds(design.kinds)
        check_curve(design.curve)
        expressions = [part.expression for variable in design.named for part in variable.parts]
        Program(design.inputs).pack([design.response.expression, *expressions])
        is_whole = len(design.terms()) == terms and degree == 1 and bool(design.predictors and design.observed)
        is_whole = is_whole and bool(design.absorbed) == has_absorbed
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, StopIteration):
        is_whole = False
    if not is_whole:
        raise InputError(DAMAGED)
