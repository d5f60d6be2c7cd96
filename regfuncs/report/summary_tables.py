"""The Summary's tables: the Analysis ToolPak's three, and the effects of a fit with categories."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from regfuncs import tables
from regfuncs.report import styles
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live, guarded
from regfuncs.report.seal import Seal
from regfuncs.report.sheet import Sheet
from regfuncs.report.uncertainty import Uncertainty

Formulas = Sequence[str | None]  # for a table's row; None where only the core can give the value
_CORNERS = {"Coefficients": "Term", "Effects, each after the others": "Effect, given the rest"}


class Results(NamedTuple):
    n: Live
    coefficients: list[Live]
    intervals: list[tuple[Live, Live]]
    r2: Live
    p_value: Live

    def with_interval(self, at: int) -> list[Live]:
        return [self.coefficients[at], *self.intervals[at]]

    @classmethod
    def blank(cls, terms: int) -> "Results":
        """For counting the sentences that go above the tables."""
        cell = Live("", None)
        return cls(cell, [cell] * terms, [(cell, cell)] * terms, cell, cell)


def write_tables(
    sheet: Sheet, row: int, derivation: Derivation, errors: Uncertainty, seal: Seal
) -> tuple[Results, int]:
    """Returns the row after them too."""
    writer = _Writer(sheet, row, derivation, errors, seal)
    r2, n = writer.statistics()
    p_value, terms = writer.anova(), writer.coefficients()
    if derivation.data.subject.levels:
        writer.effects()
    return Results(n, [own[0] for own in terms], [(own[4], own[5]) for own in terms], r2, p_value), writer.row - 1


class _Writer:
    def __init__(self, sheet: Sheet, row: int, derivation: Derivation, errors: Uncertainty, seal: Seal) -> None:
        self.sheet, self.row, self.derivation, self.errors, self.seal = sheet, row, derivation, errors, seal
        self.subject, self.fit = derivation.data.subject, derivation.data.subject.fit
        self.size = len(self.fit.model.terms)
        self.sums_format = styles.column_format(
            styles.magnitude([self.subject.sums["Total"]]), (self.fit.sigma or 0) ** 2
        )

    def _grid(
        self, grid: tables.Grid, formulas: Sequence[Formulas], formats: Sequence[Sequence[str]]
    ) -> list[list[Live]]:
        """The core's table, with a formula for each of its numbers."""
        sheet, cells = self.sheet, []
        title = _CORNERS.get(grid.title, grid.title)
        sheet.headers(self.row, 1, [title, *(grid.header[1:] or [""])], first_left=True)
        for row, ((label, *values), line, forms) in enumerate(
            zip(grid.rows, formulas, formats, strict=True), self.row + 1
        ):
            sheet.put(row, 1, label, styles.PROSE)
            contents = [
                self.seal.kept(value) if formula is None else guarded(formula, value)
                for formula, value in zip(line, values, strict=False)
            ]
            pairs = enumerate(zip(contents, forms, strict=False), 2)
            cells.append(
                [sheet.put(row, column, content, styles.NUMBER.showing(form)) for column, (content, form) in pairs]
            )
        self.row += len(grid.rows) + 2
        return cells

    def statistics(self) -> tuple[Live, Live]:
        ss, df, sigma, r2 = self.errors.ss, self.errors.df, self.errors.sigma, self.sheet.ref(self.row + 2, 2)
        formulas = {
            "Multiple R": f"SQRT({r2})",
            "R Square": f"MAX(0,1-{ss}/{self.derivation.ss_total})",
            "Adjusted R Square": f"1-(1-{r2})*({df}+{self.size})/{df}",
            "Standard Error": f"{sigma}+0",
            "Observations": str(self.derivation.n),
        }
        sigma_format = styles.column_format(self.fit.sigma or self.subject.y_spread)
        formats = {"Standard Error": sigma_format, "Observations": styles.WHOLE}
        grid = tables.statistics_table(self.fit)
        labels = [str(row[0]) for row in grid.rows]
        cells = self._grid(
            grid, [[formulas.get(own)] for own in labels], [[formats.get(own, styles.PROPORTION)] for own in labels]
        )
        return cells[1][0], cells[-1][0]

    def anova(self) -> Live:
        """Returns the p-value."""
        ss, df, total, terms = self.errors.ss, self.errors.df, self.derivation.ss_total, self.size
        model_ss, f = (self.sheet.ref(self.row + 1, column) for column in (3, 5))
        perfect = f"AND({ss}=0,{df}>0,{total}>0)"
        test = self.errors.f_stat(model_ss, terms, 0), f"IF({perfect},0,FDIST({f}+0,{terms},{self.errors.test_df}))"
        formulas: dict[str, Formulas] = {
            "Absorbed": [None] * 3,
            "Regression": [f"{terms}+0*{df}", f"MAX(0,{total}-{ss})", f"{model_ss}/{terms}", *test],
            "Residual": [f"{df}+0", f"{ss}+0", f"{ss}/{df}"],
            "Total": [f"{df}+{terms}", f"{model_ss}+{ss}"],
        }
        formats = [styles.WHOLE, self.sums_format, self.sums_format, _ratio_format([self.fit.f_stat]), styles.P_VALUE]
        grid = tables.anova_table(self.fit)
        sources = [str(row[0]) for row in grid.rows]
        cells = self._grid(grid, [formulas[source] for source in sources], [formats] * len(sources))
        return cells[sources.index("Regression")][4]

    def coefficients(self) -> list[list[Live]]:
        derivation, df, level = self.derivation, self.errors.test_df, self.subject.level
        terms, scales, formulas = self.fit.terms(level), self.subject.term_scales, []
        for index, (cell, scale) in enumerate(zip(derivation.coefficients, scales, strict=True)):
            estimate, error, t = (self.sheet.ref(self.row + 1 + index, column) for column in (2, 3, 4))
            margin = f"{self.errors.t_value}*{error}"
            p = f'IF({error}=0,IF(ABS({estimate})>{scale * 1e-9:.0E},0,"n/a"),TDIST(ABS({t}),{df},2))'
            formulas.append(
                [
                    f"{cell}+0",
                    f"SQRT({self.errors.of_coefficient(index)})",
                    f"{estimate}/{error}",
                    p,
                    f"{estimate}-{margin}",
                    f"{estimate}+{margin}",
                ]
            )
        sizes = [
            styles.magnitude([term["estimate"], term["std_error"], scale / 1000])
            for term, scale in zip(terms, scales, strict=True)
        ]
        finest = [size / 10 for size in sizes] + [10 * term["std_error"] for term in terms if term["std_error"]]
        form = styles.column_format(max(sizes), min(finest))
        formats = [form, form, _ratio_format([term["t_stat"] for term in terms]), styles.P_VALUE, form, form]
        return self._grid(tables.terms_table(self.fit, level), formulas, [formats] * len(terms))

    def effects(self) -> None:
        grid, design, errors = tables.effects_table(self.fit), self.subject.design, self.errors
        owners, formulas = [term.effect for term in design.terms()], []
        for index, effect in enumerate(design.effects):
            count, (ss, f) = owners.count(index), (self.sheet.ref(self.row + 1 + index, column) for column in (3, 4))
            line: Formulas = [None] * 5
            if count:
                first = owners.index(index)
                b, matrix, inverse = self.derivation.run_of(first, first + count - 1)
                is_outermost = not any(set(effect) < set(other) for other in design.effects)  # or it needs a refit
                line = [
                    f"{count}+0*{errors.df}",
                    f"SUMPRODUCT(MMULT({b},MINVERSE({inverse})),{b})" if is_outermost else None,
                    errors.f_stat(ss, count, first if is_outermost else None),
                    f"FDIST({f}+0,{count},{errors.test_df})",
                    f"MDETERM({matrix})*MDETERM({inverse})" if design.intercept else None,
                ]
            formulas.append(line)
        f_format, vif_format = (_ratio_format([row[column] for row in grid.rows]) for column in (3, 5))
        self._grid(
            grid, formulas, [[styles.WHOLE, self.sums_format, f_format, styles.P_VALUE, vif_format]] * len(formulas)
        )


def _ratio_format(values: Sequence[Any]) -> str:
    return "0.00E+00" if styles.magnitude(values) >= 1e10 else "#,##0.00"
