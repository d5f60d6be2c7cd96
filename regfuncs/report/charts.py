"""Native charts. Their points are kept on a hidden sheet, where a row that drops out becomes #N/A, not 0."""

import datetime as dt
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from openpyxl.chart import BarChart, ScatterChart
from openpyxl.chart.data_source import AxDataSource, NumData, NumDataSource, NumRef, StrData, StrRef, StrVal
from openpyxl.chart.legend import LegendEntry
from openpyxl.chart.marker import Marker
from openpyxl.chart.series import Series, SeriesLabel
from openpyxl.chart.shapes import GraphicalProperties
from openpyxl.chart.text import RichText, Text
from openpyxl.chart.title import Title
from openpyxl.drawing.line import LineProperties
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, TwoCellAnchor
from openpyxl.drawing.text import CharacterProperties, Paragraph, ParagraphProperties, RegularTextRun
from openpyxl.utils.datetime import from_excel, to_excel

from regfuncs.report import styles
from regfuncs.report.live import Live, is_number
from regfuncs.report.sheet import Book, Sheet, clean

MONTH, LONG_MONTH = 365.25 / 12, 30.6  # days
POINT = 12700  # in the drawing's units


class Place(NamedTuple):
    row: int
    column: int
    columns: int
    rows: int = 17


class Numbers(NamedTuple):
    """A range of cells, and what they hold."""

    ref: str
    values: Sequence[Any]

    def cell(self, index: int) -> Live:
        start, _, row = self.ref.rpartition(":")[0].rpartition("$")
        return Live(f"{start}${int(row) + index}", self.values[index])

    def cached(self, book: Book) -> NumRef:
        """`saving` puts the points in."""
        book.charted[self.ref] = self.values
        return NumRef(self.ref, NumData("General", len(self.values)))


class Plot(NamedTuple):
    xs: Numbers
    ys: Numbers
    colour: str = styles.BLUE
    line_width: float = 0  # in points; 0 draws markers instead
    name: str | None = None  # for a legend
    marker: str = "circle"


class Axis(NamedTuple):
    title: str
    is_date: bool = False
    start: float | None = None  # to show only what lies beyond it
    is_log: bool = False


def store(sheet: Sheet, title: str, cells: Sequence[Live | None]) -> Numbers:
    """Add a column to the chart data. None leaves a gap in a line."""
    column = len(sheet.widths) + 1
    sheet.put(1, column, title, styles.HEADER)
    contents = [
        cell and Live(f"IFERROR(({cell})+0,NA())", cell.value if is_number(cell.value) else None) for cell in cells
    ]
    sheet.fill(2, column, contents, styles.WORKING)
    return Numbers(sheet.ref(2, column, len(cells) + 1), [cell and cell.value for cell in cells])


def store_text(sheet: Sheet, sentence: str) -> Live:
    """A cell for a sentence that holds a user's text, which a formula must not."""
    return sheet.put(1, len(sheet.widths) + 1, sentence, styles.LABEL)


def add_scatter(sheet: Sheet, place: Place, title: str, x: Axis, y: Axis, plots: Sequence[Plot]) -> None:
    chart = ScatterChart(scatterStyle="lineMarker", varyColors=False)
    shown = [_shown(plot, x.start) for plot in plots]
    crowd = sum(len(own) for own, plot in zip(shown, plots, strict=True) if not plot.line_width)
    for index, plot in enumerate(plots):
        series = Series(
            index,
            index,
            xVal=AxDataSource(numRef=plot.xs.cached(sheet.book)),
            yVal=NumDataSource(numRef=plot.ys.cached(sheet.book)),
            smooth=False,
        )
        series.tx = SeriesLabel(v=_short(plot.name or title))
        if plot.line_width:
            series.marker, series.spPr = Marker("none"), _outline(plot.colour, plot.line_width)
        else:
            dot = GraphicalProperties(solidFill=plot.colour, ln=LineProperties(noFill=True))
            size = 7 if crowd <= 50 else 4 if crowd <= 400 else 2
            series.marker = Marker(plot.marker, size if plot.marker == "circle" else 9, dot)
            series.spPr = GraphicalProperties(ln=LineProperties(noFill=True))
        chart.series.append(series)
    _scale(chart.x_axis, x, [point[0] for own in shown for point in own], x.start is not None)
    _scale(chart.y_axis, y, [point[1] for own in shown for point in own], x.start is not None)
    chart.legend.position, chart.legend.overlay = "b", False
    chart.legend.legendEntry = [LegendEntry(index, delete=True) for index, plot in enumerate(plots) if not plot.name]
    if not any(plot.name for plot in plots):
        chart.legend = None
    _place(sheet, chart, place, title, x, y)


def add_bars(
    sheet: Sheet, place: Place, title: str, x: Axis, y: Axis, labels: Numbers, heights: Numbers, is_percent: bool
) -> None:
    chart = BarChart(barDir="col", varyColors=False, gapWidth=60)
    names = StrData(len(labels.values), [StrVal(index, clean(label)) for index, label in enumerate(labels.values)])
    series = Series(
        cat=AxDataSource(strRef=StrRef(labels.ref, names)),
        val=NumDataSource(numRef=heights.cached(sheet.book)),
        invertIfNegative=False,
    )
    series.spPr = GraphicalProperties(solidFill=styles.BLUE)
    chart.series.append(series)
    chart.legend, chart.x_axis.tickLblPos = None, "low"
    chart.y_axis.number_format = "0.0#%" if is_percent else "General"
    chart.y_axis.numFmt.sourceLinked = False
    signs = {value > 0 for value in heights.values if is_number(value) and value}  # bars must start from 0
    chart.y_axis.scaling.min, chart.y_axis.scaling.max = (0 if signs == {own} else None for own in (True, False))
    _place(sheet, chart, place, title, x, y)


def _shown(plot: Plot, start: float | None) -> list[tuple[float, float]]:
    pairs = zip(plot.xs.values, plot.ys.values, strict=True)
    return [(x, y) for x, y in pairs if is_number(x) and is_number(y) and (start is None or x >= start)]


def _scale(axis: Any, about: Axis, values: list[float], is_cropped: bool) -> None:
    """Excel would start at 0, however far off the data are. The top is left to follow any edit, unless some points
    are out of sight."""
    low, high = min(values, default=0), max(values, default=0)
    axis.number_format, axis.tickLblPos, axis.crosses = "General", "low", "min"
    if about.is_log:
        low = min((value for value in values if value > 0), default=1)
        axis.scaling.logBase, axis.scaling.min = 10, 10.0 ** math.floor(math.log10(low) - 0.05)
        axis.number_format = styles.WHOLE if axis.scaling.min >= 1 and high < 1e10 else "General"
    elif about.is_date and low >= styles.FIRST_DAY and high <= styles.LAST_DAY:
        axis.number_format = "d mmm" if high - low > 8 else "d mmm hh:mm"
        if high - low > 200:
            _tick_by_the_calendar(axis, low, high)
    elif max(abs(low), abs(high)) >= 1e4 and 100 <= high - low < 1e11:
        axis.number_format = styles.WHOLE
    axis.numFmt.sourceLinked = False
    is_far = min(abs(low), abs(high)) > 0.5 * (high - low) and low * high > 0
    if high > low and (is_far or is_cropped) and not axis.majorUnit and not about.is_log:
        unit = 10.0 ** math.floor(math.log10((high - low) / 4))
        unit *= next(step for step in (1, 2, 5, 10) if (high - low) / (unit * step) <= 8)
        if low > 0 or is_cropped:
            axis.scaling.min = float(f"{unit * math.floor(low / unit - 0.1):.15g}")
        if low < 0 or is_cropped:
            axis.scaling.max = float(f"{unit * math.ceil(high / unit + 0.1):.15g}")


def _tick_by_the_calendar(axis: Any, low: float, high: float) -> None:
    """A scatter chart has only even steps. These are a little long, so that no tick falls short of its month."""
    months = next(step for step in (1, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 12000) if high - low < 9 * MONTH * step)
    first = from_excel(low)
    year, month = divmod((12 * first.year + first.month - 1) // months * months, 12)
    axis.number_format, length = ("yyyy", MONTH) if months >= 12 else ("mmm yyyy", LONG_MONTH)
    axis.majorUnit, axis.scaling.min = math.ceil(length * months), to_excel(dt.date(max(year, 1900), month + 1, 1))


def _outline(colour: str, width: float = 0.75) -> GraphicalProperties:
    return GraphicalProperties(ln=LineProperties(solidFill=colour, w=int(width * POINT)))


def _short(label: str) -> str:
    return clean(label if len(label) <= 70 else label[:69] + "…")


def _title(label: str, size: int, bold: bool) -> Title:
    font = CharacterProperties(sz=100 * size, b=bold, solidFill=styles.NAVY if bold else "333333")
    paragraph = Paragraph(ParagraphProperties(defRPr=font), r=[RegularTextRun(font, _short(label))])
    return Title(Text(rich=RichText(p=[paragraph])), overlay=False)


def _place(sheet: Sheet, chart: Any, place: Place, title: str, x: Axis, y: Axis) -> None:
    chart.title, chart.roundedCorners = _title(title, 12, True), False
    chart.graphical_properties = _outline(styles.PALE_GREY)
    for axis, about, side in (chart.x_axis, x, "b"), (chart.y_axis, y, "l"):
        axis.title, axis.delete, axis.axPos, axis.spPr = (
            _title(about.title, 10, False),
            False,
            side,
            _outline(styles.GREY),
        )
        if axis.majorGridlines is not None:
            axis.majorGridlines.spPr = _outline(styles.PALE_GREY)
    row, column, span, rows = place
    chart.anchor = TwoCellAnchor(
        _from=AnchorMarker(column - 1, 0, row - 1, 0), to=AnchorMarker(column - 1 + span, 0, row - 1 + rows, 0)
    )
    sheet.has_side_charts |= column > 1
    sheet.page.add_chart(chart)
