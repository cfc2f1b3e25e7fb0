"""The lower part of `inspect`'s picture: a pixel's history, and each channel's histogram."""

import itertools

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure

from stillscene.imaging.labels import BACKGROUND, FOREGROUND, SHADOW
from stillscene.jobs.inspect.findings import Pixel

LABELS = {BACKGROUND: "background", SHADOW: "shadow", FOREGROUND: "foreground"}

_RGB = (("Red", "#c0392b"), ("Green", "#1e8449"), ("Blue", "#2457c5"))
_GREY = (("Value", "#444444"),)
_BASINS = ("#7b3294", "#e08214", "#008080")
_MARGIN = 12  # levels


def draw_pixel(part: SubFigure, pixel: Pixel) -> None:
    """Draw the history in one row, and the channels side by side below it."""
    channels = _RGB if pixel.values.shape[1] == 3 else _GREY
    grid = part.add_gridspec(2, len(channels), height_ratios=(2, 3))
    _draw_history(part.add_subplot(grid[0, :]), pixel, channels)
    for channel, (name, colour) in enumerate(channels):
        axes = part.add_subplot(grid[1, channel])
        accepted = pixel.model.responses[channel].accepted
        spans = ", ".join(f"{low:.5g} to {high:.5g}" for low, high in accepted) or "no value"
        axes.set_title(f"{name} is {pixel.values[-1, channel]:.5g}; accepted: {spans}", loc="left")
        _draw_histogram(axes, pixel, channel, colour)
        _draw_basins(axes, pixel, channel)
        _draw_threshold(axes, pixel, channel)
    entries: dict[str, Artist] = {}
    for axes in part.axes[1:]:
        handles, labels = axes.get_legend_handles_labels()
        entries |= {label: handle for handle, label in zip(handles, labels, strict=True)}
    part.legend(entries.values(), entries, loc="outside lower center", ncols=8, frameon=False)


def _draw_history(axes: Axes, pixel: Pixel, channels: tuple[tuple[str, str], ...]) -> None:
    for values, (_, colour) in zip(pixel.values.T, channels, strict=True):
        axes.plot(pixel.times, values, color=colour, linewidth=1, marker="o", markevery=[-1])
    for label, colour in ((FOREGROUND, "#ffd8a8"), (SHADOW, "#d0d0d0")):
        if (pixel.labels == label).any():
            axes.fill_between(
                pixel.times,
                pixel.labels == label,
                step="mid",
                color=colour,
                linewidth=0,
                label=f"{LABELS[label]} in the mask",
                transform=axes.get_xaxis_transform(),
            )
            axes.legend(loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
    verdict = f"scores {pixel.score:.2f} and is {LABELS[int(pixel.labels[-1])]} in the mask"
    axes.set_title(f"Pixel {pixel.x},{pixel.y} {verdict}. Its history:", loc="left")
    axes.set_xlabel("seconds")
    axes.margins(x=0.005)


def _draw_histogram(axes: Axes, pixel: Pixel, channel: int, colour: str) -> None:
    model, value = pixel.model, pixel.values[-1, channel]
    held, step = model.samples is not None, model.levels[1] - model.levels[0]
    samples = (pixel.values if model.samples is None else model.samples)[:, channel]
    edges = np.append(model.levels, model.levels[-1] + step) - step / 2
    counts = np.histogram(samples, edges)[0]
    label = "the model's samples" if held else "the history's values"
    axes.stairs(counts, edges, fill=True, color=colour, alpha=0.6, label=label)
    top = max(counts.max(), 1)
    axes.set_ylim(-0.14 * top, 1.3 * top)
    axes.set_yticks(sorted({0, top // 2, top}))
    for centre, weight in model.modes[channel]:
        axes.plot(centre, 1.08 * top, "kv", label="mode, with its samples")
        axes.text(centre, 1.15 * top, str(weight), ha="center", fontsize=8, clip_on=True)
    axes.axvline(value, color="darkcyan", linewidth=2, label="this frame")

    seen = np.array([*samples, value, *itertools.chain(*model.responses[channel].accepted)])
    seen = np.append(seen[np.isfinite(seen)], model.levels[counts.argmax()])
    axes.set_xlim(seen.min() - _MARGIN * step, seen.max() + _MARGIN * step)


def _draw_basins(axes: Axes, pixel: Pixel, channel: int) -> None:
    """Under the histogram, show which points go to each mode, and the local basins among them."""
    if pixel.model.explanation is None:
        return
    histogram, levels = pixel.model.explanation.histograms[channel], pixel.model.levels
    step, below = levels[1] - levels[0], axes.get_ylim()[0]
    for mode, colour in zip(histogram.modes, itertools.cycle(_BASINS)):
        ends = levels[0] + step * np.array([mode.lowest - 0.5, mode.highest + 0.5])
        axes.fill_between(ends, 0.55 * below, 0.15 * below, color=colour, label="a mode's basin")
    if histogram.settings.kernel == "epanechnikov":
        borders = {end for basin in histogram.basins() for end in (basin.low, basin.high)}
        places = levels[0] + step * np.array(sorted(borders))
        axes.vlines(places, below, 0.65 * below, "k", linewidth=0.5, label="local basins")


def _draw_threshold(axes: Axes, pixel: Pixel, channel: int) -> None:
    response, levels = pixel.model.responses[channel], pixel.model.levels
    half = (levels[1] - levels[0]) / 2
    for low, high in response.accepted:
        axes.axvspan(low - half, high + half, color="#e3f4e1", zorder=0, label="accepted")
    scores = axes.twinx()
    scores.plot(*response, "k", linewidth=1, label="score, other channels at background")
    scores.axhline(1, color="#d9541e", linestyle="--", linewidth=1, label="threshold")
    scores.set(ylim=(-0.14 * 4 / 1.25, 1.3 * 4 / 1.25), yticks=range(5), ylabel="score")
