"""A design's terms as cell formulas. A level is always read from the cell that lists it, never pasted in."""

from collections.abc import Mapping

from openpyxl.worksheet.datavalidation import DataValidation

from regfuncs.core.design import CALENDARS, Expression
from regfuncs.report import styles
from regfuncs.report.live import Live
from regfuncs.report.sheet import Sheet
from regfuncs.report.subject import Subject

Cells = Mapping[str, str]  # a reference for each input

_FUNCTIONS = {
    "log": "LN({})",
    "log2": "LOG({},2)",
    "log10": "LOG10({})",
    "log1p": "LN(1+{})",
    "exp": "EXP({})",
    "sqrt": "SQRT({})",
    "abs": "ABS({})",
    "month": "MONTH({})",
    "quarter": "INT((MONTH({})+2)/3)",
    "weekday": "WEEKDAY({},2)",
}


def formula_of(expression: Expression, cells: Cells) -> str:
    """It can stand beside any operator, since a spreadsheet's precedence is not the usual one."""
    name, *operands = expression
    if name == "input":
        return cells[operands[0]]
    if name == "number":
        return f"({operands[0]!r})" if operands[0] < 0 else repr(operands[0]).removesuffix(".0")
    inner = [formula_of(operand, cells) for operand in operands]
    return _FUNCTIONS[name].format(*inner) if name in _FUNCTIONS else f"({name.join(inner)})"


class Terms:
    """The formulas for the columns of a subject's `xs`."""

    def __init__(self, subject: Subject) -> None:
        self.subject, self.design = subject, subject.design
        self.terms = self.design.terms()[: 1 if subject.fit.model.degree > 1 else None] if subject.has_matrix else []
        self.level_cells: dict[int, list[str]] = {}
        self._level_rows: dict[int, str] = {}

    def list_levels(self, sheet: Sheet, row: int, index: int) -> None:
        """Write a category's levels along a row, for the formulas to refer to."""
        variable, levels = self.design.variables[index], self.subject.levels[index]
        is_date = variable.expression[0] == "input" and self.subject.is_date(variable.expression[1])
        look = styles.NUMBER.showing(styles.input_format(levels, True) if is_date else "General")
        sheet.put(row, 1, variable.name, styles.LABEL)
        self.level_cells[index] = [sheet.put(row, at, level, look).formula for at, level in enumerate(levels, 2)]
        self._level_rows[index] = sheet.ref(row, 2, row, len(levels) + 1)

    def offer_levels(self, sheet: Sheet, name: str, cells: str) -> None:
        """Give a category's input cells a list to choose from."""
        for index, levels in self._level_rows.items():
            if sheet.live and self.design.variables[index].expression == ("input", name):
                choice = DataValidation("list", levels, allow_blank=True, showErrorMessage=True)
                choice.error = "The fit has no such level. Choose one from the list, or make the report again."
                choice.add(cells.removeprefix(sheet.prefix).replace("$", ""))
                sheet.page.add_data_validation(choice)
                return

    def level(self, index: int, at: int) -> Live:
        cells = self.level_cells.get(index)
        return Live(cells[at] if cells else "", self.subject.levels[index][at])

    def formulas(self, cells: Cells) -> list[str]:
        formulas = []
        for term in self.terms:
            tests = [self.is_level(index, cells, self.level_cells[index][at]) for index, at in term.levels]
            formulas.append("*".join([formula_of(term.value, cells), *tests]))
        return formulas

    def are_defined(self, cells: Cells) -> str:
        """The condition that these inputs give every term, and the left side if its inputs are among them."""
        numbers = [cell for name, cell in cells.items() if not self.subject.is_text(name)]
        parts = [own.expression for at, own in enumerate(self.design.variables) if at not in self.subject.levels]
        parts += [self.design.response.expression] * (set(self.design.observed) <= set(cells))
        tests = [f"COUNT({','.join(numbers)})={len(numbers)}"] * bool(numbers)
        tests += [f"ISNUMBER({formula_of(part, cells)})" for part in parts if part[0] != "input"]
        tests += [f"SUMPRODUCT(1*{self.is_level(index, cells, row)})>0" for index, row in self._level_rows.items()]
        return tests[0] if len(tests) == 1 and numbers else f"IFERROR(AND({','.join(tests)}),FALSE)"

    def is_level(self, index: int, cells: Cells, level: str) -> str:
        key = formula_of(self.design.variables[index].expression, cells)
        return f"EXACT({key},{level})" if isinstance(self.subject.levels[index][0], str) else f"({key}={level})"

    @property
    def has_calendar(self) -> bool:
        return any(variable.expression[0] in CALENDARS for variable in self.design.variables)
