"""A Design's arithmetic, laid out for the compiled code. Fitting and predicting turn rows into terms by this."""

from collections.abc import Sequence

import numpy as np

from regfuncs.core import kernels, records
from regfuncs.core.arrays import Column, address, describe
from regfuncs.core.design import Expression
from regfuncs.core.layout import MAX_DEGREE, PROGRAM, STEP, Operation
from regfuncs.core.native import Routine
from regfuncs.core.plan import raise_fault

_OPERATORS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power"}
_derive = Routine(kernels.deriving.derive, 4)


class Program:
    """Each input, and then each step, has a slot. The lists that follow the steps say which slots are wanted."""

    def __init__(self, inputs: Sequence[str], extra_inputs: int = 0) -> None:
        self.slots: dict[Expression, int] = {("input", name): slot for slot, name in enumerate(inputs)}
        self.inputs = len(inputs) + extra_inputs
        self.steps: list[tuple[int, int, int, float]] = []
        self.lists: list[int] = []

    def slot(self, expression: Expression) -> int:
        if expression not in self.slots:
            self.slots[expression] = self._add_step(*expression)
        return self.slots[expression]

    def _add_step(self, name: str, *operands: Expression) -> int:
        if name == "number":
            self.steps.append((Operation.number, 0, 0, float(operands[0])))  # type: ignore[arg-type]
        elif name == "^" and operands[1][0] == "number" and operands[1][1] in range(1, 2 * MAX_DEGREE):
            base, (_, power) = operands  # by multiplying, which keeps 32 digits
            return self.slot(base if power == 1 else ("*", ("^", base, ("number", power - 1)), base))
        else:
            first, second = self.slot(operands[0]), self.slot(operands[-1])
            self.steps.append((Operation[_OPERATORS.get(name, name)], first, second, 0.0))
        return self.inputs + len(self.steps) - 1

    def listed(self, words: Sequence[int]) -> int:
        """Add a list, and give its place."""
        self.lists += words
        return len(self.lists) - len(words)

    def pack(self, outputs: Sequence[Expression], tail: bytes = b"", **fields: int) -> bytes:
        outputs_at = self.listed([self.slot(output) for output in outputs])
        steps, lists = np.array(self.steps, STEP).tobytes(), np.array(self.lists, np.int64).tobytes()
        fields |= {"inputs": self.inputs, "steps": len(self.steps), "outputs": len(outputs), "outputs_at": outputs_at}
        fields |= {"lists_at": PROGRAM.itemsize + len(steps), "plan_at": PROGRAM.itemsize + len(steps) + len(lists)}
        return records.packed(PROGRAM, **fields) + steps + lists + tail


def derive(packed: bytes, columns: bytes, rows: int) -> np.ndarray:
    """A program's outputs for these COLUMN records, as PAIR columns."""
    outputs = np.empty((int(np.frombuffer(packed, PROGRAM, 1)[0]["outputs"]), rows), np.complex128)
    raise_fault(_derive.run(packed, columns, rows, address(outputs)))
    return outputs


def derive_from(packed: bytes, columns: Sequence[Column]) -> np.ndarray:
    return derive(packed, describe(columns), len(columns[0].values))
