"""The Summary's tables: the Analysis ToolPak's three, and the effects of a fit with categories."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from regfuncs import tables
from regfuncs.report import styles
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live, guarded
from regfuncs.report.residuals import Errors
from regfuncs.report.seal import Seal
from regfuncs.report.sheet import Sheet

Formulas = Sequence[str | None]  # for a table's row; None where only the core can give the value
_CORNERS = {"Coefficients": "Term", "Effects, each after the others": "Effect, given the rest"}


class Results(NamedTuple):
    n: Live
    coefficients: list[Live]
    intervals: list[tuple[Live, Live]]
    r2: Live
    p_value: Live

    @classmethod
    def blank(cls, terms: int) -> "Results":
        """For counting the sentences that go above the tables."""
        cell = Live("", None)
        return cls(cell, [cell] * terms, [(cell, cell)] * terms, cell, cell)


def write_tables(sheet: Sheet, row: int, derivation: Derivation, errors: Errors, seal: Seal) -> tuple[Results, int]:
    """Returns the row after them too."""
    writer = _Writer(sheet, row, derivation, errors, seal)
    r2, n = writer.statistics()
    p_value, terms = writer.anova(), writer.coefficients()
    if derivation.data.subject.levels:
        writer.effects()
    return Results(n, [own[0] for own in terms], [(own[4], own[5]) for own in terms], r2, p_value), writer.row - 1


class _Writer:
    def __init__(self, sheet: Sheet, row: int, derivation: Derivation, errors: Errors, seal: Seal) -> None:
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
        (ss, df, sigma, _), r2 = self.errors, self.sheet.ref(self.row + 2, 2)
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
        (ss, df, _, _), total, terms = self.errors, self.derivation.ss_total, self.size
        model_ss, model_ms, f = (self.sheet.ref(self.row + 1, column) for column in (3, 4, 5))
        perfect = f"AND({ss}=0,{df}>0,{total}>0)"
        test = [f"{model_ms}/{self.sheet.ref(self.row + 2, 4)}", f"IF({perfect},0,FDIST({f}+0,{terms},{df}))"]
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
        derivation, (_, df, sigma, _), level = self.derivation, self.errors, self.subject.level
        terms, scales, formulas = self.fit.terms(level), self.subject.term_scales, []
        for row, (cell, variance, scale) in enumerate(
            zip(derivation.coefficients, derivation.variances, scales, strict=True), self.row + 1
        ):
            estimate, error, t = (self.sheet.ref(row, column) for column in (2, 3, 4))
            margin = f"{self.errors.t_value(level)}*{error}"
            p = f'IF({error}=0,IF(ABS({estimate})>{scale * 1e-9:.0E},0,"n/a"),TDIST(ABS({t}),{df},2))'
            formulas.append(
                [
                    f"{cell}+0",
                    f"{sigma}*SQRT({variance})",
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
        grid, design, (_, df, sigma, _) = tables.effects_table(self.fit), self.subject.design, self.errors
        owners, formulas = [term.effect for term in design.terms()], []
        for index, effect in enumerate(design.effects):
            count, (ss, f) = owners.count(index), (self.sheet.ref(self.row + 1 + index, column) for column in (3, 4))
            line: Formulas = [None] * 5
            if self.derivation.blocks and count:
                b, matrix, inverse = self.derivation.blocks(owners.index(index), owners.index(index) + count - 1)
                is_outermost = not any(set(effect) < set(other) for other in design.effects)  # or it needs a refit
                line = [
                    f"{count}+0*{df}",
                    f"SUMPRODUCT(MMULT({b},MINVERSE({inverse})),{b})" if is_outermost else None,
                    f"{ss}/{count}/{sigma}^2",
                    f"FDIST({f}+0,{count},{df})",
                    f"MDETERM({matrix})*MDETERM({inverse})" if design.intercept else None,
                ]
            formulas.append(line)
        f_format, vif_format = (_ratio_format([row[column] for row in grid.rows]) for column in (3, 5))
        self._grid(
            grid, formulas, [[styles.WHOLE, self.sums_format, f_format, styles.P_VALUE, vif_format]] * len(formulas)
        )


def _ratio_format(values: Sequence[Any]) -> str:
    return "0.00E+00" if styles.magnitude(values) >= 1e10 else "#,##0.00"
