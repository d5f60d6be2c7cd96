"""Robust, clustered and Newey-West errors: the Errors sheet, with each row's pull on the fit, and their covariance."""

import itertools
from collections.abc import Sequence

import numpy as np

from regfuncs import tables
from regfuncs.core.covariance import covariance_of
from regfuncs.core.pulls import LEVERAGE_POWERS, pulls, small_sample_factor
from regfuncs.report import styles
from regfuncs.report.blocks import Blocks
from regfuncs.report.derivation import FIRST_ROW, HEADER_ROW, Derivation, write_heading
from regfuncs.report.live import Live, guarded, text
from regfuncs.report.residuals import COLUMNS, Errors
from regfuncs.report.sheet import Sheet
from regfuncs.report.uncertainty import Uncertainty

_SUMS = {
    "cluster": " The pulls are then summed in each cluster.",
    "newey_west": " Each is then summed with the lags before it. If a row drops out, make the report again.",
}


class Sandwich(Uncertainty):
    """The covariance is a factor times the products of the pulls, or of their sums."""

    def __init__(self, derivation: Derivation, errors: Errors, steps: Blocks, sheet: Sheet | None, rows: Sheet) -> None:
        """There is no `sheet` for a sample. `rows` is the Residuals sheet."""
        super().__init__(derivation, errors)
        self.subject, self.first = derivation.data.subject, int(bool(derivation.means))
        self.covariance = covariance_of(self.subject.fit.model)
        self.names: list[str | Live] = [*["y's mean"] * self.first, *steps.names]
        columns = _Pulls(sheet, self, rows).write() if sheet else [""] * len(self.names)
        self._write_covariance(steps, columns, self._write_factor(steps, columns[-1]))

    def _write_factor(self, steps: Blocks, sums: str) -> Live:
        covariance, n, df, fit = self.covariance, self.derivation.n, self.df, self.subject.fit
        formula, symbols = "1", "1"
        if covariance.clusters:
            symbols = "G / (G − 1) · (n − 1) / df, for G clusters"
        elif covariance.lags is not None:
            symbols = f"n / df / (lags + 1), with {covariance.lags} lags"
            formula = f"IF({n}={self.subject.count},{n}/{df}/{covariance.lags + 1},NA())"
        elif covariance.kind == "hc1":
            formula, symbols = f"{n}/{df}", "n / df"
        elif covariance.kind in LEVERAGE_POWERS:  # a row with leverage 1 has no pull
            formula = f"IF(COUNT({sums})={n},1,NA())"
        note = f"Standard errors are {tables.errors_name(fit)}. The factor is {symbols}."
        steps.start("The small-sample factor", note, ["Value"])
        if covariance.clusters:
            self.clusters = steps.count("G", Live(f"COUNT({sums})", covariance.clusters[0]))
            self.test_df = steps.count("G − 1, the tests' df", Live(f"{self.clusters}-1", int(covariance.df)))
            formula = f"{self.clusters}/{self.test_df}*({n}-1)/{df}"
        factor = small_sample_factor(fit.model, fit.n or 0, fit.df or 0)
        return steps.line("Factor", [guarded(f"{formula}*({self.ss}>0)", factor)])[0]

    def _write_covariance(self, steps: Blocks, columns: Sequence[str], factor: Live) -> None:
        note = "V is the factor times the products of the last columns of the Errors sheet. It replaces σ²·S⁻¹."
        steps.start(
            "The covariance", note if columns[0] else "V comes from all the rows. It replaces σ²·S⁻¹.", self.names
        )
        self.worked, self.top, matrix = steps.sheet, steps.row, self.subject.sandwich
        cells = [
            [guarded(f"{factor}*SUMPRODUCT({own},{other})", value) for other, value in zip(columns, row, strict=True)]
            for own, row in zip(columns, matrix.tolist(), strict=True)
        ]
        sizes = np.sqrt(matrix.diagonal())
        steps.lines(self.names, cells, np.outer(sizes, sizes).tolist())

    def _block(self, first: int, last: int) -> str:
        """Of these slopes."""
        first, last = first + self.first, last + self.first
        return self.worked.ref(self.top + first, 2 + first, self.top + last, 2 + last)

    def _of_row(self, row: str, from_mean: bool) -> str:
        size = len(self.derivation.slopes)
        variance = f"SUMPRODUCT(MMULT({row},{self._block(0, size - 1)}),{row})"
        mean, crossed = self.worked.ref(self.top, 2), self.worked.ref(self.top, 3, self.top, 2 + size)
        return f"({variance}+2*SUMPRODUCT({row},{crossed})+{mean})" if from_mean else variance

    def of_coefficient(self, index: int) -> str:
        index, mixes = index % len(self.derivation.coefficients), self.derivation.mixes
        if index < len(mixes):
            return self._of_row(mixes[index], not index)
        return self._entry(index + 1 - self.first, index + 1 - self.first)

    def of_mean(self, xs: Sequence[str], centred: str) -> str:
        return self._of_row(centred, bool(self.first))

    def _entry(self, i: int, j: int) -> str:
        return self.worked.ref(self.top + self.first + i - 1, 1 + self.first + j)

    def f_stat(self, ss: str, count: int, first: int | None) -> str | None:
        if first is None:
            return None
        last = first + count - 1
        b = self.derivation.run_of(first, last).slopes
        wald = f"SUMPRODUCT(MMULT({b},MINVERSE({self._block(first, last)})),{b})/{count}"
        return f"IF({count}>{self.test_df},NA(),{wald})" if self.covariance.clusters else wald


class _Pulls:
    """The rows are listed by their cluster or their order, so that every sum is of a run of them."""

    def __init__(self, sheet: Sheet, sandwich: Sandwich, rows: Sheet) -> None:
        self.sheet, self.rows, self.names, self.covariance = sheet, rows, sandwich.names, sandwich.covariance
        self.derivation, self.subject = sandwich.derivation, sandwich.subject
        self.ranks = self.subject.rows.ranks or range(self.subject.count)
        self.order = sorted(range(self.subject.count), key=self.ranks.__getitem__)
        self.first_pull = 2 + bool(self.covariance.names)

    def write(self) -> list[str]:
        """Returns the columns whose products make the covariance."""
        sheet, subject, kind = self.sheet, self.subject, self.covariance.kind
        note = "A row's pull is how far it moves each estimate: its weight × residual × S⁻¹ × its centred terms"
        note += {"hc2": ", over √(1 − leverage).", "hc3": ", over 1 − leverage."}.get(kind, ".") + _SUMS.get(kind, "")
        write_heading(sheet, subject, "Standard errors", f"{note} The last steps are on Worked.", 7)
        sheet.headers(HEADER_ROW, 1, ["Row", *self.covariance.names], first_left=True)
        sheet.repeat_header(HEADER_ROW)
        numbers = [subject.rows.numbers[i] for i in self.order]
        sheet.fill(FIRST_ROW, 1, numbers, styles.QUIET._replace(align="left").showing("0"))
        if self.covariance.names:
            sheet.fill(FIRST_ROW, 2, [subject.rows.guards[i] for i in self.order])
        values = self._values()
        columns = self._fill("Pull on ", self.first_pull, list(map(self._formulas, self.order)), values)
        return self._write_sums(values) if kind in _SUMS else columns

    def _values(self) -> np.ndarray:
        subject = self.subject
        residuals, leverage = (np.array(subject.influence[name]) for name in ("residual", "leverage"))
        weighted = residuals if subject.weights is None else residuals * subject.weights
        return pulls(subject.fit.model, subject.equations, subject.xs, weighted, leverage)[self.order]

    def _formulas(self, index: int) -> list[str]:
        derivation, row = self.derivation, FIRST_ROW + index
        residual, leverage = (self.rows.near(row, COLUMNS[name]) for name in ("residual", "leverage"))
        size = residual if self.subject.weights is None else f"{derivation.data.weight(index)}*{residual}"
        if power := LEVERAGE_POWERS.get(self.covariance.kind):
            size += f"/IF({leverage}<1-1E-10,1-{leverage},0)^{power:g}"
        centred = derivation.row_terms(index)
        shares = [f"*SUMPRODUCT({centred},{own})" for own in derivation.inverse_rows]
        shares = [f"/{derivation.total_weight}"] * bool(derivation.means) + shares
        return [f'IFERROR({size}{share},"")' for share in shares]

    def _runs(self) -> list[tuple[int, int] | None]:
        """For each row of the table, the first and last row of its sum, if it has one."""
        count, runs = self.subject.count, list[tuple[int, int] | None]()
        if (lags := self.covariance.lags) is not None:
            return [(max(last - lags, 0), min(last, count - 1)) for last in range(count + lags)]
        for _, members in itertools.groupby(self.order, self.ranks.__getitem__):
            first, size = len(runs), len(list(members))
            runs += [*[None] * (size - 1), (first, first + size - 1)]
        return runs

    def _write_sums(self, values: np.ndarray) -> list[str]:
        runs, size = self._runs(), len(self.names)
        totals = np.array([values[run[0] : run[1] + 1].sum(0) if run else np.zeros(size) for run in runs])

        def sums(first: int, last: int) -> list[str]:
            columns = range(self.first_pull, self.first_pull + size)
            cells = [self.sheet.ref(FIRST_ROW + first, column, FIRST_ROW + last) for column in columns]
            return [f'IF(COUNT({own}),SUM({own}),"")' for own in cells]

        return self._fill("Sum, ", self.first_pull + size, [sums(*run) if run else [] for run in runs], totals)

    def _fill(self, prefix: str, first: int, formulas: Sequence[Sequence[str]], values: np.ndarray) -> list[str]:
        self.sheet.headers(HEADER_ROW, first, [text(prefix, name) for name in self.names])
        for at, own in enumerate(values.T.tolist()):
            cells = [Live(row[at], value) if row else None for row, value in zip(formulas, own, strict=True)]
            look = styles.NUMBER.showing(styles.column_format(styles.magnitude(own)))
            self.sheet.fill(FIRST_ROW, first + at, cells, look)
        return [self.sheet.ref(FIRST_ROW, first + at, FIRST_ROW + len(formulas) - 1) for at in range(len(self.names))]
