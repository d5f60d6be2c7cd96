"""Pictures of a fit. Matplotlib is an extra, so it is imported only when one is drawn."""

from importlib.util import find_spec

from regfuncs.errors import SetupError


def check_matplotlib() -> None:
    if not find_spec("matplotlib"):
        raise SetupError("plots need Matplotlib; install it with pip install matplotlib, or as regfuncs' extra 'plot'")
