"""The report's charts and pictures, each as an address that holds the image itself."""

import base64
import io
from collections import defaultdict

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import Bbox
from numpy.typing import NDArray
from PIL import Image

from stillscene.evaluation import labels
from stillscene.evaluation.comparison.entries import PUBLISHED, REFINED
from stillscene.evaluation.comparison.results import Curve, Row
from stillscene.io.frames import Pixels
from stillscene.io.results.drawing import Display

COLOURS = {PUBLISHED: "#c2610c", REFINED: "#1766b5"}
MARKERS = {PUBLISHED: "s", REFINED: "o"}
ERROR_COLOURS = {
    "Background": (16, 16, 20),
    "False alarm": (255, 122, 26),
    "Missed": (64, 168, 255),
    "Found": (255, 255, 255),
    "Not scored": (96, 96, 104),
}

_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a8f98",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaee",
    "svg.hashsalt": "stillscene",
}
_THUMBNAIL = (360, 360)
_ABOVE_AND_BELOW = ((4, "bottom"), (-5, "top"))


def accuracy_against_speed(rows: list[Row], width: float, height: float) -> str:
    """Plot the mean F-measure of complete rows against their speed. Sizes are in inches."""
    points: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    for row in rows:
        if row.scores:
            point = 1000 / row.nanoseconds, row.scores.mean["f_measure"]
            points[row.entry.label][row.variant] = point
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((width, height), layout="constrained")
        axes = figure.add_subplot(xscale="log", xlabel="Megapixels a second", ylabel="Mean F")
        for variants in points.values():
            axes.plot(*zip(*variants.values(), strict=True), color="#c9cdd4", linewidth=0.9)
            for variant, (x, y) in variants.items():
                axes.plot(x, y, MARKERS[variant], color=COLOURS[variant], markersize=5, zorder=3)
        axes.margins(0.14, 0.08)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if width > 5 else (1, 3)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        keys = [Line2D([], [], color=COLOURS[v], marker=MARKERS[v], ls="") for v in COLOURS]
        figure.legend(keys, list(COLOURS), loc="outside upper right", ncols=2, frameon=False)
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        _label(axes, points)
        return _svg(figure)


def precision_recall(curves: list[Curve]) -> str:
    """Plot one method's curves: lines through real runs, and dotted ones through score maps."""
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure((2.3, 2.3))
        limits, ticks = (-0.02, 1.03), (0, 0.5, 1)
        axes = figure.add_axes((0.21, 0.19, 0.75, 0.77), xlabel="Recall", ylabel="Precision")
        axes.set(xlim=limits, ylim=limits, xticks=ticks, yticks=ticks)
        for curve in curves:
            points = {at: (m["recall"], m["precision"]) for at, m in curve.points.items()}
            colour, marker = COLOURS[curve.entry.variant], MARKERS[curve.entry.variant]
            line = list(zip(*points.values(), strict=True))
            if curve.source == "scores":
                axes.plot(*line, ":", color=colour, linewidth=1.3)
            else:
                axes.plot(*line, marker=marker, color=colour, mfc="white", markersize=4, lw=1)
                axes.plot(*points[1.0], marker=marker, color=colour, markersize=6)
        return _svg(figure)


def photograph(frame: Pixels) -> str:
    """Return a frame of any depth as a small JPEG."""
    return _small(Image.fromarray(Display()(frame)), "jpeg", Image.Resampling.LANCZOS)


def errors(detected: NDArray[np.bool_], truth: NDArray[np.uint8]) -> str:
    """Return a mask in `ERROR_COLOURS`, by how each pixel compares with its label."""
    kinds = np.where(truth == labels.FOREGROUND, np.where(detected, 3, 2), np.where(detected, 1, 0))
    kinds[(truth == labels.OUTSIDE) | (truth == labels.UNKNOWN)] = 4
    image = Image.fromarray(kinds.astype(np.uint8))
    image.putpalette([level for colour in ERROR_COLOURS.values() for level in colour])
    return _small(image, "png", Image.Resampling.NEAREST)


def _label(axes: Axes, points: dict[str, dict[str, tuple[float, float]]]) -> None:
    """Name each method beside one of its points, wherever the name covers least."""
    centres = [axes.transData.transform(at) for each in points.values() for at in each.values()]
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in centres]
    sides = [(5, 0, "left", "center"), (-5, 0, "right", "center")]
    sides += [(0, dy, ha, va) for ha in ("center", "left", "right") for dy, va in _ABOVE_AND_BELOW]
    for name, variants in points.items():
        choices = [
            axes.annotate(name, at, (dx, dy), textcoords="offset points", ha=ha, va=va, size=8)
            for at in reversed(variants.values())
            for dx, dy, ha, va in sides
        ]
        boxes = [choice.get_window_extent() for choice in choices]
        costs = [
            sum(_shared(box, other) for other in taken)
            + _shared(box, box)
            - _shared(box, axes.bbox)
            for box in boxes
        ]
        best = int(np.argmin(np.round(costs)))
        taken.append(boxes[best])
        for choice in choices[:best] + choices[best + 1 :]:
            choice.remove()


def _shared(one: Bbox, other: Bbox) -> float:
    overlap = Bbox.intersection(one, other)
    return 0.0 if overlap is None else float(overlap.width * overlap.height)


def _svg(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return _address("svg+xml", file)


def _small(image: Image.Image, kind: str, resampling: Image.Resampling) -> str:
    image.thumbnail(_THUMBNAIL, resampling)
    image.save(file := io.BytesIO(), kind)
    return _address(kind, file)


def _address(kind: str, file: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
