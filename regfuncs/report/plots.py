"""What a fit is drawn against, the cells behind its charts, and the residuals' charts."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from openpyxl.worksheet.pagebreak import Break

from regfuncs.core.curves import is_only_logged, spans_decades
from regfuncs.core.design import inputs_in
from regfuncs.core.diagnostics import normal_quantiles
from regfuncs.report import charts, styles
from regfuncs.report.charts import Axis, Numbers, Place, Plot, store
from regfuncs.report.derivation import FIRST_ROW, Derivation
from regfuncs.report.live import Live, is_number
from regfuncs.report.residuals import COLUMNS, WAY_BACK
from regfuncs.report.sheet import Sheet

SEGMENT_ROWS = 60  # beyond this, segments from the points to the line are a smear
CURVE_POINTS = 61


class Plots:
    """`along` is the predictor on the x axis, if there is one: the only number, or else time. `split` is a category
    that gets a line for each level."""

    def __init__(self, sheet: Sheet, derivation: Derivation, rows: Sheet) -> None:
        """`rows` is the Residuals sheet."""
        self.sheet, self.derivation, self.rows, self.columns = sheet, derivation, rows, COLUMNS | WAY_BACK
        self.data, self.subject = derivation.data, derivation.data.subject
        self.fit, design = self.subject.original, self.subject.design
        numbers = [name for name in design.predictors if name in design.numbers]
        self.along = numbers[0] if len(numbers) == 1 else next(filter(self.subject.is_date, numbers), "")
        others = [name for name in design.predictors if name != self.along]
        self._categories = {design.variables[index].expression: index for index in design.categories}
        index = self._categories.get(("input", others[0])) if len(others) == len(numbers) == 1 else None
        is_few = index is not None and len(design.variables[index].levels) <= len(styles.SERIES_COLOURS)
        self.split = others[0] if is_few else ""
        if others and not self.split and not self.subject.is_date(self.along):
            self.along = ""
        self.has_one_x = bool(self.along) and not others
        factors = [*self._categories, *[factor.expression for factor in design.absorbed]]
        is_stepped = any(self.along in inputs_in(expression) for expression in factors)
        self.is_smooth = not is_stepped and (self.has_one_x or bool(self.split))
        values = [value for effect in design.effects for value in design.values_of(effect)]
        self.is_straight = not self.fit.curve and all(value[0] in ("input", "number") for value in values)
        self._drawn = "curve" if self.subject.has_way_back else "fitted"
        self._is_logged = bool(self.along) and is_only_logged(design, self.along)
        log_x = self._is_logged and spans_decades(self.subject.inputs[self.along])
        log_y = log_x and self.subject.has_way_back and spans_decades(self.subject.own_y)
        self.x_axis = Axis(self.along, self.subject.is_date(self.along), is_log=log_x)
        self.y_axis = Axis(self.fit.response, self.subject.is_date(self.fit.response), is_log=log_y)
        self.colour = styles.BLUE if self.subject.count <= 300 else styles.PALE_BLUE  # or they would hide the line
        self.suffix = " (a sample)" * self.subject.is_sample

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
    def _x_cells(self) -> list[Live]:
        return self._inputs(self.data.input_columns[self.along], self.subject.inputs[self.along])

    @cached_property
    def _y_cells(self) -> list[Live]:
        return self._inputs(self.data.own_y_column, self.subject.own_y)

    @cached_property
    def xs(self) -> Numbers:
        return store(self.sheet, "x", self._x_cells)

    @cached_property
    def ys(self) -> Numbers:
        return store(self.sheet, "y", self._y_cells)

    @cached_property
    def fitted(self) -> Numbers:
        return store(self.sheet, "Fitted", self._cells(self._drawn))

    def _curve(self, low: Live, high: Live, level: Live | None = None) -> tuple[Numbers, Numbers]:
        """The fit at even steps of x or its log, and at one level of any category."""
        last = 1 if self.is_straight else CURVE_POINTS - 1
        step, spaced = ("{0}*({1}/{0})^({2})", np.geomspace) if self._is_logged else ("{0}+({1}-{0})*{2}", np.linspace)
        values = spaced(low.value, high.value, last + 1).tolist()
        return self.fitted_at([Live(step.format(low, high, f"{i}/{last}"), x) for i, x in enumerate(values)], level)

    def fitted_at(self, cells: list[Live], level: Live | None = None) -> tuple[Numbers, Numbers]:
        subject, rows = self.subject, range(2, 2 + len(cells))
        xs, first = store(self.sheet, "Curve x", cells), len(self.sheet.widths)
        given: list[dict[str, Any]] = [{self.along: x, self.split: level and level.value} for x in xs.values]
        points = [[subject.as_given(name, own[name]) for name in subject.design.predictors] for own in given]
        fitted = [""] * len(points)
        if self.sheet.live:
            places = [{self.along: self.sheet.near(row, first), self.split: str(level)} for row in rows]
            raw = list(map(self.data.terms.formulas, places))
            formulas = list(zip(*map(self.derivation.terms, raw), strict=True))
            if formulas:
                terms = subject.equations.terms(subject.xs_at(points)) - subject.equations.means
                for column, values in zip(formulas, terms.T.tolist(), strict=True):
                    store(self.sheet, "Term", list(map(Live, column, values)))
            helpers = [self.sheet.near(row, first + 1, first + len(formulas)) for row in rows]
            fitted = [self.data.way_back(self.derivation.at(*own)[0]) for own in zip(raw, helpers, strict=True)]
        return xs, store(self.sheet, "Curve y", list(map(Live, fitted, self.fit.predict(points, False))))

    def _through_rows(self, rows: np.ndarray) -> tuple[Numbers, Numbers]:
        """These rows' fitted values, in the order of x."""
        order, fitted = rows[np.argsort(self.subject.inputs[self.along][rows])].tolist(), self._cells(self._drawn)
        xs = store(self.sheet, "x in order", [self._x_cells[i] for i in order])
        return xs, store(self.sheet, "Fitted in order", [fitted[i] for i in order])

    @cached_property
    def _line(self) -> tuple[Numbers, Numbers]:
        if self.is_smooth:
            return self._curve(*self.data.ends(self.along))
        return self._through_rows(np.arange(self.subject.count))

    def points_and_line(
        self, colour: str | None = None, line_colour: str = styles.ORANGE, name: str | None = None
    ) -> list[Plot]:
        width = 1.25 if not self.is_smooth else 2 if self.subject.count <= 300 else 3.5
        is_series = self.has_one_x or len(set(self.xs.values)) == self.subject.count  # one fitted value at each x
        return [
            Plot(self.xs, self.ys, colour or self.colour, name=name),
            Plot(*self._line, line_colour, width * is_series),
        ]

    def by_level(self) -> list[Plot]:
        """Each level's points, and then each level's line."""
        subject, terms, index = self.subject, self.data.terms, self._categories["input", self.split]
        levels, keys = subject.levels[index], subject.inputs[self.split]
        points, lines = [], []
        for at, (level, colour) in enumerate(zip(levels, styles.SERIES_COLOURS, strict=False)):
            cell, rows = terms.level(index, at), np.flatnonzero(keys == level)
            tests = (terms.is_level(index, self.data.inputs(i), cell.formula) for i in range(subject.count))
            cells = [
                Live(f"IF({test},{y},NA())", y.value if key == level else None)
                for test, y, key in zip(tests, self._y_cells, keys.tolist(), strict=True)
            ]
            name = subject.design.variables[index].levels[at]
            points.append(Plot(self.xs, store(self.sheet, "y at a level", cells), colour, name=name))
            if len(rows):  # a sample may lack the level
                xs = subject.inputs[self.along][rows].tolist()
                low, high = (Live(f"({end!r})", end) for end in (min(xs), max(xs)))
                line = self._curve(low, high, cell) if self.is_smooth else self._through_rows(rows)
                lines.append(Plot(*line, colour, 2.25 if self.is_smooth else 1.25))
        return points + lines

    def segments(
        self, title: str, xs: Sequence[Live], starts: Sequence[Live], ends: Sequence[Live]
    ) -> tuple[Numbers, Numbers]:
        """An upright line at each x."""
        along = store(self.sheet, f"{title} x", [cell for x in xs for cell in (x, x, None)])
        return along, store(
            self.sheet, f"{title} y", [cell for pair in zip(starts, ends, strict=True) for cell in (*pair, None)]
        )

    def fitted_ends(self, title: str, field: str = "") -> Numbers:
        cells = self.rows.ref(FIRST_ROW, self.columns[field or self._drawn], FIRST_ROW + self.subject.count - 1)
        values = self.subject.influence[field or self._drawn]
        return store(self.sheet, title, [Live(f"MIN({cells})", min(values)), Live(f"MAX({cells})", max(values))])

    def add_diagnostics(self, sheet: Sheet, place: Place) -> None:
        """One below another, as far as the fit has them."""
        places = (place._replace(row=place.row + index * (place.rows + 1)) for index in range(3))
        if self.has_one_x and self.subject.count <= SEGMENT_ROWS and not self.subject.has_way_back:
            segments = self.segments("Segment", self._x_cells, self._y_cells, self._cells("fitted"))
            plots = [Plot(*segments, styles.GREY, 1.25), *self.points_and_line()]
            charts.add_scatter(
                sheet, next(places), "Each residual is a point's height above the fit", self.x_axis, self.y_axis, plots
            )
        if not self.fit.sigma:
            return
        second = next(places)
        if place.column == 1:  # a page break must not cut a chart
            sheet.page.row_breaks.append(Break(second.row - 1))
        zero = Plot(
            self.fitted_ends("Fitted range", "fitted"),
            store(self.sheet, "Zero", [Live("0", 0.0)] * 2),
            styles.ORANGE,
            1.5,
        )
        fitted = store(self.sheet, "Fitted logs", self._cells("fitted")) if self.subject.has_way_back else self.fitted
        plots = [Plot(fitted, store(self.sheet, "Residual", self._cells("residual")), self.colour), zero]
        charts.add_scatter(
            sheet,
            second,
            "Residuals against fitted values" + self.suffix,
            Axis("Fitted log" if self.subject.has_way_back else self.subject.fitted_title),
            Axis("Residual"),
            plots,
        )
        if any(map(is_number, self.subject.influence["std_residual"])):
            self._add_quantiles(sheet, next(places))

    def _add_quantiles(self, sheet: Sheet, place: Place) -> None:
        cells = self.rows.ref(FIRST_ROW, self.columns["std_residual"], FIRST_ROW + self.subject.count - 1)
        values = self.subject.influence["std_residual"]
        if self.subject.is_sample:  # the rows that were picked for their influence would fatten the tails
            values = [value for value, random in zip(values, self.subject.rows.is_random, strict=True) if random]
        ordered = sorted(filter(is_number, values))
        quantiles = normal_quantiles(len(ordered))
        count = store(self.sheet, "Count", [Live(f"COUNT({cells})", len(ordered))]).cell(0)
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
