"""What every panel draws with: points that become a density when they are many, and axes of numbers or dates."""

import datetime as dt

import numpy as np
from matplotlib import colors, dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from regfuncs.core.encoding import UNIX_EPOCH_SERIAL
from regfuncs.render import printable

BLUE, ORANGE, GREY, INK = "#2F6DB5", "#D9730D", "#6B7280", "#1F2937"
SERIES = (BLUE, ORANGE, "#2E8B57", "#B03060", "#6A51A3", "#8C6D31", "#17A2B8", "#555555", "#C9A800", "#E377C2")
MOST_POINTS = 10_000
CELLS_PER_INCH = 40
_SHADES = colors.LinearSegmentedColormap.from_list("rows", ["#BCC3CE", "#4B5563"])  # a lone row still shows


def plain(text: str) -> str:
    """Users' text as it is: between two dollar signs Matplotlib would see a formula."""
    return printable(text).replace("$", r"\$")


def placed(values: np.ndarray | float, is_date: bool) -> np.ndarray:
    """Numbers, or dates' serial numbers, as Matplotlib's coordinates."""
    return (
        np.asarray(values) + (dates.date2num(dt.date(1970, 1, 1)) - UNIX_EPOCH_SERIAL)
        if is_date
        else np.asarray(values)
    )


def label(axis: Axis, text: str, is_date: bool = False) -> None:
    axis.set_label_text(plain(text))
    if is_date:
        axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=8))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    elif isinstance(formatter := axis.get_major_formatter(), ticker.ScalarFormatter):
        formatter.set_powerlimits((-4, 7))


def tidy(axes: Axes, *title: str) -> None:
    axes.set_title("\n".join(map(plain, title)), loc="left", fontsize="medium", color=INK)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize="small")
    axes.set_axisbelow(True)
    axes.grid(color="#E9ECEF", linewidth=0.6)


def points(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str | np.ndarray = GREY) -> None:
    """Finite values. Beyond MOST_POINTS, each cell of a fine grid is shaded by its count, so no row is left out."""
    if len(x) <= MOST_POINTS:
        size, alpha = (26, 0.85) if len(x) <= 100 else (12, 0.6) if len(x) <= 1000 else (5, 0.4)
        axes.scatter(x, y, size, colour, alpha=alpha, linewidths=0)
        return
    width, height = (max(int(CELLS_PER_INCH * dots / axes.figure.dpi), 20) for dots in axes.bbox.size)
    is_log = axes.get_xscale() == "log"
    (columns, across), (rows, up) = _cells(np.log(x) if is_log else x, width), _cells(y, height)
    rows *= width
    rows += columns
    counts = np.bincount(rows, minlength=width * height).reshape(height, width)
    scale = colors.LogNorm(1, max(counts.max(), 2))
    if is_log:  # an image's cells are even in x itself
        edges = np.exp(np.linspace(*across, width + 1)), np.linspace(*up, height + 1)
        axes.pcolormesh(*edges, counts, cmap=_SHADES, norm=scale, rasterized=True)
    else:
        extent = (*across, *up)
        axes.imshow(
            counts, _SHADES, scale, aspect="auto", interpolation="nearest", origin="lower", extent=extent, zorder=1
        )
    axes.use_sticky_edges = False
    axes.autoscale()


def _cells(values: np.ndarray, count: int) -> tuple[np.ndarray, tuple[float, float]]:
    low, high = float(values.min()), float(values.max())
    if low == high:
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    return ((values - low) * (count * (1 - 1e-9) / (high - low))).astype(np.intp), (low, high)
