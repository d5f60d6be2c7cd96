"""Which charts a fit gets, and the cells behind them."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from openpyxl.worksheet.pagebreak import Break

from regfuncs.core.design import UNKNOWN
from regfuncs.core.diagnostics import normal_quantiles
from regfuncs.report import charts, styles
from regfuncs.report.charts import Axis, Numbers, Place, Plot, store
from regfuncs.report.derivation import FIRST_ROW, Derivation
from regfuncs.report.live import Live, is_number
from regfuncs.report.sheet import Sheet

SEGMENT_ROWS = 60  # beyond this, segments from the points to the line are a smear
CURVE_POINTS = 61


class Plots:
    def __init__(self, sheet: Sheet, derivation: Derivation, rows: Sheet, columns: dict[str, int]) -> None:
        """`rows` is the Residuals sheet, and `columns` says where its fields are."""
        self.sheet, self.derivation, self.rows, self.columns = sheet, derivation, rows, columns
        self.data, self.subject = derivation.data, derivation.data.subject
        self.fit = self.subject.fit
        self.has_one_x = len(self.fit.model.predictors) == 1
        self.x_axis = self._axis(self.fit.model.predictors[0], self.subject.xs[:, 0])
        self.y_axis = self._axis(self.fit.response, self.subject.y)
        self.colour = styles.BLUE if self.subject.count <= 300 else styles.PALE_BLUE  # or they would hide the line
        self.suffix = " (a sample)" * self.subject.is_sample

    def _axis(self, name: str, values: np.ndarray) -> Axis:
        if name not in self.fit.dates or not styles.input_format(values.tolist(), True).startswith("y"):
            return Axis(name)
        days = np.ptp(values)
        return Axis(
            name, "yyyy" if days > 3650 else "mmm yyyy" if days > 300 else "d mmm" if days > 8 else "d mmm hh:mm"
        )

    def _cells(self, field: str) -> list[Live]:
        return [
            Live(self.rows.near(FIRST_ROW + i, self.columns[field]), value)
            for i, value in enumerate(self.subject.influence[field])
        ]

    def _inputs(self, column: int, values: np.ndarray) -> list[Live]:
        data = self.data
        return [
            Live(data.if_used(i, data.sheet.near(FIRST_ROW + i, column)), value)
            for i, value in enumerate(values.tolist())
        ]

    @cached_property
    def xs(self) -> Numbers:
        return store(self.sheet, "x", self._inputs(2, self.subject.xs[:, 0]))

    @cached_property
    def ys(self) -> Numbers:
        return store(self.sheet, "y", self._inputs(self.data.y_column, self.subject.y))

    @cached_property
    def fitted(self) -> Numbers:
        return store(self.sheet, "Fitted", self._cells("fitted"))

    @cached_property
    def curve(self) -> tuple[Numbers, Numbers]:
        (low, high), last = self.data.ends(0), 1 if self.fit.is_line else CURVE_POINTS - 1
        cells = [
            Live(f"{low}+({high}-{low})*{i}/{last}", low.value + (high.value - low.value) * i / last)
            for i in range(last + 1)
        ]
        xs, first = store(self.sheet, "Curve x", cells), len(self.sheet.widths)
        places = [self.sheet.near(2 + i, first) for i in range(last + 1)]
        formulas = list(zip(*[self.derivation.terms([place]) for place in places], strict=True))
        if formulas:
            equations = self.subject.equations
            terms = equations.terms(np.array(xs.values)[:, None]) - equations.means
            for column, values in zip(formulas, terms.T.tolist(), strict=True):
                store(self.sheet, "Term", list(map(Live, column, values)))
        rows = [self.sheet.near(2 + i, first + 1, first + len(formulas)) for i in range(last + 1)]
        fitted = [self.derivation.at([place], row)[0] for place, row in zip(places, rows, strict=True)]
        as_cells = replace(self.fit, model=self.fit.model.with_kinds(2 * UNKNOWN))  # in which a date is a number
        return xs, store(self.sheet, "Curve y", list(map(Live, fitted, as_cells.predict(list(xs.values), False))))

    def points_and_line(
        self, colour: str | None = None, line_colour: str = styles.ORANGE, name: str | None = None
    ) -> list[Plot]:
        return [
            Plot(self.xs, self.ys, colour or self.colour, name=name),
            Plot(*self.curve, line_colour, 2 if self.subject.count <= 300 else 3.5),
        ]

    def add_fit(self, sheet: Sheet, place: Place) -> None:
        if self.has_one_x:
            title = (
                f"The data and the fitted {'line' if self.fit.is_line else 'curve'}"
                if self.fit.df is not None
                else "The data"
            )
            charts.add_scatter(sheet, place, title + self.suffix, self.x_axis, self.y_axis, self.points_and_line())
        else:
            ends = self._ends("Observed = fitted")
            plots = [Plot(self.fitted, self.ys, self.colour), Plot(ends, ends, styles.ORANGE, 2)]
            charts.add_scatter(
                sheet, place, "Observed against fitted" + self.suffix, Axis("Fitted"), self.y_axis, plots
            )

    def _ends(self, title: str) -> Numbers:
        cells = self.rows.ref(FIRST_ROW, self.columns["fitted"], FIRST_ROW + self.subject.count - 1)
        values = self.subject.influence["fitted"]
        return store(self.sheet, title, [Live(f"MIN({cells})", min(values)), Live(f"MAX({cells})", max(values))])

    def add_diagnostics(self, sheet: Sheet, place: Place) -> None:
        """One below another, as far as the fit has them."""
        places = (place._replace(row=place.row + index * (place.rows + 1)) for index in range(3))
        if self.has_one_x and self.subject.count <= SEGMENT_ROWS:
            xs, ys = self._inputs(2, self.subject.xs[:, 0]), self._inputs(self.data.y_column, self.subject.y)
            along = store(self.sheet, "Segment x", [cell for x in xs for cell in (x, x, None)])
            up = store(
                self.sheet,
                "Segment y",
                [cell for pair in zip(ys, self._cells("fitted"), strict=True) for cell in (*pair, None)],
            )
            plots = [Plot(along, up, styles.GREY, 1.25), *self.points_and_line()]
            charts.add_scatter(
                sheet, next(places), "Each residual is a point's height above the fit", self.x_axis, self.y_axis, plots
            )
        if not self.fit.sigma:
            return
        second = next(places)
        if place.column == 1:  # a page break must not cut a chart
            sheet.page.row_breaks.append(Break(second.row - 1))
        zero = Plot(self._ends("Fitted range"), store(self.sheet, "Zero", [Live("0", 0.0)] * 2), styles.ORANGE, 1.5)
        plots = [Plot(self.fitted, store(self.sheet, "Residual", self._cells("residual")), self.colour), zero]
        charts.add_scatter(
            sheet,
            second,
            "Residuals against fitted values" + self.suffix,
            Axis("Fitted"),
            Axis("Residual"),
            plots,
        )
        self._add_quantiles(sheet, next(places))

    def _add_quantiles(self, sheet: Sheet, place: Place) -> None:
        cells = self.rows.ref(FIRST_ROW, self.columns["std_residual"], FIRST_ROW + self.subject.count - 1)
        values = self.subject.influence["std_residual"]
        if self.subject.is_sample:  # the rows that were picked for their influence would fatten the tails
            values = [value for value, random in zip(values, self.subject.rows.is_random, strict=True) if random]
        ordered = sorted(filter(is_number, values))
        quantiles = normal_quantiles(len(ordered))
        count = store(self.sheet, "Count", [Live(f"COUNT({cells})", len(ordered))]).ref.rpartition(":")[0]
        expected = store(
            self.sheet, "Normal quantile", [Live(f"NORMSINV({i + 0.5}/{count})", q) for i, q in enumerate(quantiles)]
        )
        found = store(
            self.sheet, "In order", [Live(f"SMALL({cells},{i})", value) for i, value in enumerate(ordered, 1)]
        )
        ends = store(
            self.sheet, "Normal line", [Live(f"{sign}*NORMSINV(0.5/{count})", sign * quantiles[0]) for sign in (1, -1)]
        )
        plots = [Plot(expected, found), Plot(ends, ends, styles.ORANGE, 1.5)]
        charts.add_scatter(
            sheet,
            place,
            "Normal residuals lie near this line" + self.suffix,
            Axis("Normal quantile"),
            Axis("Standardised residual"),
            plots,
        )
