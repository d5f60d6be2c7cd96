"""The callbacks that DuckDB runs on its own threads, without the GIL.

Other code names an entry point as `kernels.module.function`, which an editor can follow and which imports nothing.
"""

from typing import TYPE_CHECKING

from regfuncs.core.native import Unloaded

if TYPE_CHECKING:
    from regfuncs.duck.kernels import aggregate, designs, dispatch, passes, results, scalars, states  # noqa: F401
else:

    def __getattr__(name: str) -> Unloaded:
        return getattr(Unloaded("regfuncs.duck", "kernels"), name)
