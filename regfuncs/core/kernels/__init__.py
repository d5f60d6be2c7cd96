"""Compiled code. These modules import Numba, so only `native` loads them, and only to fill an empty cache.

Other code names an entry point as `kernels.module.function`, which an editor can follow and which imports nothing.
"""

from typing import TYPE_CHECKING

from regfuncs.core.native import Unloaded

if TYPE_CHECKING:
    from regfuncs.core.kernels import (  # noqa: F401
        accumulate,
        deriving,
        evaluate,
        exporting,
        finish,
        inference,
        logs,
        merging,
        scored,
        scoring,
        sparse,
        sparse_merging,
        stored,
        sweeping,
    )
else:

    def __getattr__(name: str) -> Unloaded:
        return getattr(Unloaded("regfuncs.core", "kernels"), name)
