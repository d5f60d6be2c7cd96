"""Reading a stored fit's `model` field, whatever has happened to it since."""

from collections.abc import Mapping
from typing import Any

from regfuncs.core import kernels
from regfuncs.core.layout import MODEL_VERSION
from regfuncs.core.model import Model
from regfuncs.core.native import Routine
from regfuncs.core.plan import NAME_SEPARATOR
from regfuncs.errors import InputError

NOT_A_FIT = "pass the whole struct that regr_fit returned"
DAMAGED = f"the fit's model field is damaged; {NOT_A_FIT}"

_is_whole = Routine(kernels.stored.is_whole, 4)


def unknown_version(version: object) -> str:
    return f"the fit has format version {version}, and this regfuncs reads version {MODEL_VERSION}; upgrade regfuncs"


def read_model(fit: Mapping[str, Any]) -> Model:
    stored = fit.get("model") if isinstance(fit, Mapping) else None
    if not isinstance(stored, Mapping) or "version" not in stored:
        raise InputError(f"this is not a fit: it has no model field; {NOT_A_FIT}")
    if stored["version"] != MODEL_VERSION:
        raise InputError(unknown_version(stored["version"]))
    terms, numbers = stored.get("terms"), stored.get("numbers")
    if not isinstance(terms, str) or not isinstance(numbers, bytes):
        raise InputError(DAMAGED)
    names = terms.encode()
    if not _is_whole.run(numbers, len(numbers), names, len(names)):
        raise InputError(DAMAGED)
    return Model(tuple(terms.split(NAME_SEPARATOR)), numbers)
