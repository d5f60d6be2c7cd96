"""The work area in which `accumulate.update` prepares a block of rows.

It has a slot (SPAN hi parts, SPAN lo parts) for each design column, the same again times the weights if there are
any, and some scratch. A skipped row is all zeros there, so the loops that add need no test.
"""

from typing import NamedTuple

from regfuncs.core.kernels.state import design_column
from regfuncs.core.layout import SPAN
from regfuncs.core.machine.compiler import inlined
from regfuncs.core.machine.memory import Pointer, Record, at
from regfuncs.core.machine.wide import Wide, wide

SLOT = 2 * SPAN


class Block(NamedTuple):
    rows: int
    owners: Pointer  # the address of each row's state
    design: Pointer
    weighted: Pointer  # its first column is the weights; without weights, it is the design itself
    scratch: Pointer  # a slot
    ends: Pointer  # a slot of integers: run r of rows with one state is from ends[r] to ends[r + 1]
    has_low: Pointer  # for each input, whether its lo parts matter
    ahead: Pointer  # as many addresses as design columns: where the inputs' next block is, to be fetched meanwhile


@inlined
def slot(work: Pointer, index: int) -> Wide:
    return wide(at(work, index * SLOT), at(work, index * SLOT + SPAN))


@inlined
def values_of(plan: Record, block: Block, variable: int) -> Pointer:
    return at(block.design, design_column(plan, variable) * SLOT)
