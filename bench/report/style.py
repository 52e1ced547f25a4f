"""The look that all plots share, and their form as SVG."""

import io
import math
import re
from collections.abc import Iterable, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, Locator, NullLocator

from .table import SECONDS, Curves

# Okabe and Ito's colours, which readers with any kind of colour vision can tell apart. Each has its own marker too.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"]
MARKERS = "os^Dv<>"
DASHES = ["solid", "dashed", "dotted", "dashdot"]
GREY = "#999999"

matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "veriset",
        "figure.constrained_layout.h_pad": 0.08,
        "figure.constrained_layout.w_pad": 0.08,
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "font.size": 9,
        "axes.titlesize": 9,
        "axes.titleweight": "bold",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e4e4e4",
        "legend.frameon": False,
        "legend.handlelength": 3,
        "lines.linewidth": 1.3,
        "lines.markersize": 4,
    }
)


def panels(rows: int, columns: int, height: float, same_y: bool = False) -> tuple[Figure, list[Axes]]:
    # An opaque ground keeps the plot legible on a dark page.
    figure = Figure(figsize=(9, height), layout="constrained", facecolor="white")
    figure.subplots(rows, columns, sharey=same_y)
    return figure, figure.axes


def line(axes: Axes, series: int, label: str, x: Sequence[float], y: Sequence[float], variant: int = 0) -> None:
    """The variants of a series share its colour. Hollow markers show where lines coincide."""
    # A logarithmic scale has no place for zero, and an empty cell is NaN.
    if points := [(a, b) for a, b in zip(x, y, strict=True) if b > 0]:
        axes.plot(
            *zip(*points, strict=True),
            color=COLOURS[series % len(COLOURS)],
            linestyle=DASHES[variant % len(DASHES)],
            marker=MARKERS[(series + variant) % len(MARKERS)],
            fillstyle="none",
            label=plain(label),
        )


def families(axes: Axes, curves: Curves, first: int = 0, scale: float = 1.0) -> None:
    """Curves whose names begin with the same word are variants of one series."""
    words = [re.split(r"[ ,-]", plain(label))[0] for label in curves]
    for at, (label, (x, y)) in enumerate(curves.items()):
        series = first + list(dict.fromkeys(words)).index(words[at])
        line(axes, series, label, x, [scale * value for value in y], words[:at].count(words[at]))


def log_log(axes: Axes, title: str, x: str, y: str, times: bool = False) -> None:
    """Finishes a panel of lines, with a tick at each size that was measured. `times` are in seconds."""
    axes.set(title=title, xlabel=x, ylabel=y, xscale="log", yscale="log")
    sizes = {size for drawn in axes.lines for size in _floats(drawn.get_xdata())}
    axes.xaxis.set_major_locator(FixedLocator(sorted(sizes)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: count(value)))
    axes.xaxis.set_minor_locator(NullLocator())
    log_ticks(axes.yaxis, times)
    axes.grid()


def log_ticks(axis: Axis, times: bool) -> None:
    axis.set_major_locator(_Ticks())
    axis.set_major_formatter(FuncFormatter(lambda value, _: duration(value) if times else count(value)))
    axis.set_minor_locator(NullLocator())


class _Ticks(Locator):
    """Powers of ten, and finer steps the less the axis spans."""

    def __call__(self) -> Sequence[float]:
        assert self.axis
        low, high = self.axis.get_view_interval()
        steps = [1] if high / low > 100 else [1, 2, 5] if high / low > 10 else [1, 1.5, 2, 3, 5, 7]
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        return [step * 10.0**power for power in powers for step in steps]


def plain(label: str) -> str:
    return label.replace("`", "")


def count(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds: float) -> str:
    unit = next((unit for unit, size in reversed(SECONDS.items()) if seconds >= size * 0.9995), "ns")
    return f"{count(seconds / SECONDS[unit])} {unit}"


def svg(figure: Figure) -> str:
    """The same figure always gives the same text. Coordinates are cut to a hundredth of a point."""
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    short = re.sub(r"(?<=\d\.\d\d)\d{2,}(?![^<>]*</text>)", "", text.getvalue())
    # These names are hashes of unrounded coordinates, whose last bits may depend on the processor.
    for index, name in enumerate(re.findall(r'id="([mp][0-9a-f]{10})"', short)):
        short = short.replace(name, f"n{index}")
    short = re.sub(r'(?<=<g) id="[^"]*"| transform="rotate\(-0 [^"]*"', "", short)
    return re.sub(r"\s*\n\s*", "\n", short)


def _floats(values: object) -> list[float]:
    assert isinstance(values, Iterable)
    return [float(value) for value in values]
