"""The chart of a fit: its data and lines, with any forecast and predictions."""

from regfuncs.report import charts, styles
from regfuncs.report.charts import Axis, Numbers, Place, Plot, store
from regfuncs.report.live import Live
from regfuncs.report.plots import Plots
from regfuncs.report.predict import Predictions
from regfuncs.report.sheet import Sheet


class FitChart:
    def __init__(self, plots: Plots, predictions: Predictions, forecast: Predictions | None) -> None:
        self.plots, self.subject = plots, plots.subject
        self.series, self.title = self._data_and_fit()
        if plots.along and (extras := self._forecast(forecast) + self._predictions(predictions)):
            if not plots.split:
                self.series = [own._replace(name=name) for own, name in zip(self.series, ("Data", "Fit"), strict=True)]
            self.series += extras
        self.title = self.title.replace("The data and the", "The data, forecast and") if forecast else self.title

    def add(self, sheet: Sheet, place: Place, start: float | None = None) -> None:
        """`start` leaves out what is to the left of it."""
        plots = self.plots
        x_axis = plots.x_axis._replace(start=start) if plots.along else Axis("Fitted")
        title = self.title if start is None else "The latest data and the forecast"
        charts.add_scatter(sheet, place, title + plots.suffix, x_axis, plots.y_axis, self.series)

    def _data_and_fit(self) -> tuple[list[Plot], str]:
        plots, fit = self.plots, self.subject.fit
        if not plots.along:
            ends = plots.fitted_ends("Observed = fitted")
            return [
                Plot(plots.fitted, plots.ys, plots.colour),
                Plot(ends, ends, styles.ORANGE, 2),
            ], "Observed against fitted"
        shape = "values" if not plots.is_smooth else "line" if plots.is_straight else "curve"
        if plots.split:
            return plots.by_level(), f"The data and the fitted {shape} for each {plots.split}"
        series = plots.points_and_line()
        if plots.has_one_x:
            return series, f"The data and the fitted {shape}" if fit.df is not None else "The data"
        return [
            own._replace(name=name) for own, name in zip(series, ("Data", "Fit"), strict=True)
        ], "The data and the fitted values"

    def _xs(self, table: Predictions) -> list[Live]:
        """Only where there is a prediction, since an empty cell would count as 0."""
        pairs = zip(table.inputs[self.plots.along], table.fields["fitted"], strict=True)
        return [Live(f"{x}+0*{y}", None if y.value == "" else x.value) for x, y in pairs]

    def _store(self, title: str, cells: list[Live]) -> Numbers:
        return store(self.plots.sheet, title, cells)

    def _forecast(self, table: Predictions | None) -> list[Plot]:
        if not table:
            return []
        xs, width = self._store("Forecast x", self._xs(table)), 2.25 * (table.asked > 1)
        series = [Plot(xs, self._store("Forecast", table.fields["fitted"]), styles.RED, width, "Forecast")]
        if table.band:
            lows, highs, meaning = table.band
            name = f"{self.subject.percent} interval for {meaning}"
            series.insert(0, Plot(xs, self._store("Band, lower", lows), styles.PALE_RED, width / 2, name))
            series.insert(1, Plot(xs, self._store("Band, upper", highs), styles.PALE_RED, width / 2))
        return series

    def _predictions(self, table: Predictions) -> list[Plot]:
        if not table.asked:
            return []
        xs, ys = self._xs(table), self._store("Predicted", table.fields["fitted"])
        name = f"Prediction, with its {self.subject.percent} interval" if table.band else "Prediction"
        series = [Plot(self._store("Predicted x", xs), ys, styles.BLACK, name=name, marker="diamond")]
        if table.band:
            series.insert(0, Plot(*self.plots.segments("Interval", xs, *table.band[:2]), styles.BLACK, 1.25))
        return series
