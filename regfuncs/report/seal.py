"""Values that no formula gives, on a sheet whose data can be edited."""

from functools import cached_property
from typing import Any

import numpy as np

from regfuncs.report.charts import store, store_text
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import UNDEFINED, Live, is_number, text, when
from regfuncs.report.sheet import Sheet

TOLERANCE = 1e-11  # of a checksum: above the rounding in 5,000 additions


class Seal:
    """Shows the core's values for as long as the data are as they were, so that none goes stale beside an edit."""

    def __init__(self, sheet: Sheet, derivation: Derivation) -> None:
        """`sheet` is the hidden one."""
        self.sheet, self.derivation = sheet, derivation

    @cached_property
    def is_intact(self) -> str:
        """A condition. Each column's checksum counts a row by its number, so that a swap is an edit too."""
        data, subject = self.derivation.data, self.derivation.data.subject
        if not subject.is_live:
            return "TRUE"
        columns = dict(zip([*data.x_columns, data.y_column], [*subject.xs.T, subject.y], strict=True))
        columns |= {} if subject.weights is None else {data.weight_column: subject.weights}
        numbers, tests = np.array(subject.rows.numbers), [f"{self.derivation.n}={subject.count}"]
        for column, values in columns.items():
            checksum, size = float(numbers @ values), float(numbers @ np.abs(values))
            tests.append(
                f"ABS(SUMPRODUCT({data.column(1)},{data.column(column)})-({checksum!r}))<={TOLERANCE * size:.1E}"
            )
        return store(self.sheet, "Unedited", [Live(f"IF(AND({','.join(tests)}),1,0)", 1)]).cell(0).formula + "=1"

    def kept(self, value: Any, otherwise: str = UNDEFINED, condition: str = "TRUE") -> Live:
        if not is_number(value):
            return Live(f'"{otherwise}"', otherwise)
        holds = self.is_intact if condition == "TRUE" else f"IFERROR(AND({self.is_intact},{condition}),FALSE)"
        return Live(f'IF({holds},{value!r},"{otherwise}")', value)

    def dated(self, sentence: str) -> Live:
        """A finding that is worth keeping after an edit, if it says when it held."""
        return text(when(self.is_intact, True, "", "Before the edits: "), store_text(self.sheet, sentence))
