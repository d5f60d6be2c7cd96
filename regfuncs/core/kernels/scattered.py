"""Adding a block's products to states row by row, for a fit with several terms."""

from regfuncs.core.kernels.block import Block, slot
from regfuncs.core.kernels.state import add_to, next_entry
from regfuncs.core.layout import WIDTH
from regfuncs.core.machine.compiler import compiled
from regfuncs.core.machine.lanes import first_lanes, transpose
from regfuncs.core.machine.memory import Record, at, doubles, integers, prefetch, stack_square
from regfuncs.core.machine.wide import load_wide, rough_product, wide, zero_unless

AHEAD = 4 * WIDTH  # many large states do not fit in the cache


@compiled
def add_rows(plan: Record, block: Block) -> None:
    """Add each row to its own state: eight entries' products for eight rows, turned so that each row has one Lanes."""
    products, states = wide(stack_square(), stack_square()), integers(stack_square())
    size, entries, low_at, rows = plan.terms + 2, plan.entries, plan.low_at, block.rows
    for start in range(0, rows, WIDTH):
        for column in range(size):
            prefetch(block.ahead[column] + 8 * start)
        for lane in range(WIDTH):
            states[lane] = block.owners[min(start + lane, rows - 1)]  # rows past the end add zeros
        a, b, i, j = at(block.weighted, start), at(block.design, start), 0, 0
        for place in range(0, entries, WIDTH):
            for lane in range(WIDTH):
                products[lane] = rough_product(load_wide(slot(a, i), 0), load_wide(slot(b, j), 0))
                i, j = next_entry(i, j, size)
            transpose(products.hi)
            transpose(products.lo)
            used = first_lanes(entries - place)
            for lane in range(WIDTH):
                sums = wide(at(doubles(states[lane]), place), at(doubles(states[lane]), low_at + place))
                prefetch(at(sums.hi, AHEAD))
                prefetch(at(sums.lo, AHEAD))
                add_to(sums, 0, zero_unless(used, products[lane]))
