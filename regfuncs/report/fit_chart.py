"""The chart of a fit: its data and lines, with any forecast, predictions and values that were read back."""

from regfuncs.report import charts, styles
from regfuncs.report.answers import Answers
from regfuncs.report.charts import Axis, Numbers, Place, Plot, store
from regfuncs.report.derivation import FIRST_ROW
from regfuncs.report.live import Live, number
from regfuncs.report.plots import Plots
from regfuncs.report.sheet import Sheet

CLOSE_UP = 3  # the data that a forecast's own chart shows, in lengths of the forecast


class FitChart:
    def __init__(self, plots: Plots) -> None:
        self.plots, self.subject = plots, plots.subject
        self.series, self.title = self._data_and_fit()
        self.extras: list[Plot] = []

    def place(self, sheet: Sheet, place: Place, title: str = "", start: float | None = None) -> None:
        """`start` leaves out what is to the left of it."""
        plots, series = self.plots, self.series
        if plots.along and not plots.split and (self.extras or not plots.has_one_x):
            series = [own._replace(name=name) for own, name in zip(series, ("Data", "Fit"), strict=True)]
        x_axis = plots.x_axis._replace(start=start) if plots.along else Axis(self.subject.fitted_title)
        charts.add_scatter(
            sheet, place, (title or self.title) + plots.suffix, x_axis, plots.y_axis, series + self.extras
        )

    def _data_and_fit(self) -> tuple[list[Plot], str]:
        plots = self.plots
        if not plots.along:
            ends = plots.fitted_ends("Observed = fitted")
            series = [Plot(plots.fitted, plots.ys, plots.colour), Plot(ends, ends, styles.ORANGE, 2)]
            return series, "Observed against fitted"
        shape = "values" if not plots.is_smooth else "line" if plots.is_straight else "curve"
        if plots.split:
            return plots.by_level(), f"The data and the fitted {shape} for each {plots.split}"
        return plots.points_and_line(), "The data" + f" and the fitted {shape}" * (self.subject.fit.df is not None)

    def _given(self, table: Answers, column: int) -> list[Live]:
        """Only where there is an answer, since an empty cell would count as 0."""
        pairs = zip(table.given[column].cells, table.estimate.cells, strict=True)
        return [Live(f"{own}+0*{answer}", None if answer.value == "" else own.value) for own, answer in pairs]

    def _store(self, title: str, cells: list[Live]) -> Numbers:
        return store(self.plots.sheet, title, cells)

    def add_forecast(self, table: Answers, sheet: Sheet) -> None:
        """And give it a close-up on its own sheet."""
        xs, width = self._store("Forecast x", self._given(table, 0)), 2.25 * (table.asked > 1)
        if band := table.band:
            for end, name in (band.low, f"{self.subject.percent} interval{band.purpose}"), (band.high, None):
                self.extras.append(Plot(xs, self._store("Band", end.cells), styles.PALE_RED, width / 2, name))
        self.extras.append(Plot(xs, self._store("Forecast", table.estimate.cells), styles.RED, width, "Forecast"))
        self.title = "The data, the fit and the forecast"
        first, last = self.subject.ranges[self.plots.along]
        length = (number(table.given[0].cells[-1]) - last) * max(1, 4 / table.asked)
        is_short = table.asked <= 26  # a longer table would push the chart out of sight
        place = (
            Place(FIRST_ROW + table.asked + 1, 1, 7, 20) if is_short else Place(FIRST_ROW, len(sheet.widths) + 3, 9, 20)
        )
        self.place(sheet, place, "The latest data and the forecast", max(first, last - CLOSE_UP * length))

    def add_predictions(self, table: Answers) -> None:
        if table.asked and self.plots.along:
            xs = self._given(table, self.subject.design.predictors.index(self.plots.along))
            self._add_points("Prediction", table, xs, is_upright=True)

    def add_inverse(self, table: Answers) -> None:
        self._add_points(table.title, table, self._given(table, 0), is_upright=False)

    def _add_points(self, name: str, table: Answers, given: list[Live], is_upright: bool) -> None:
        order = 1 if is_upright else -1
        if table.band:
            xs, ys = self.plots.segments("Interval", given, table.band.low.cells, table.band.high.cells)[::order]
            self.extras.append(Plot(xs, ys, styles.BLACK, 1.25))
            name += f", with its {self.subject.percent} interval"
        xs, ys = (self._store("Given", given), self._store("Answer", table.estimate.cells))[::order]
        self.extras.append(Plot(xs, ys, styles.BLACK, name=name, marker="diamond" if is_upright else "triangle"))
