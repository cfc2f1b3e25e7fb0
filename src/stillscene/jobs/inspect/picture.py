"""The picture that `inspect` saves: the frame's stages above, and one pixel's model below."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch, Rectangle
from numpy.typing import NDArray

from stillscene.atomic import atomic
from stillscene.io.results.drawing import Display
from stillscene.jobs.inspect.findings import InspectedFrame
from stillscene.jobs.inspect.pixel import draw_pixel
from stillscene.objects.found import describe
from stillscene.subtractor.inspection import REASONS

_COLOURS = (
    "#56b4e9",
    "#a3e635",
    "#f0e442",
    "#ff9f1c",
    "#ff5c5c",
    "#8c9eff",
    "#2dd4a7",
    "#e879f9",
    "#b8b8b8",
)
_REASON_COLOURS = dict(zip(REASONS, _COLOURS, strict=True))
_SCORE_COLOURS = LinearSegmentedColormap.from_list(
    "score", [(0, "#000000"), (0.254, "#3b6ea8"), (0.2541, "#d9541e"), (1, "#fff3b0")]
)
_WIDTH, _PIXEL_HEIGHT = 16, 5.5  # inches
_MOST_NAMED = 6


def save_picture(found: InspectedFrame, path: Path) -> None:
    """Draw an inspection, in the format that the file's ending names."""
    shape = np.clip(found.scaling.height / found.scaling.width, 0.55, 1.4)
    height = 2 * (0.31 * _WIDTH * shape + 0.55)
    heights = [height, _PIXEL_HEIGHT] if found.pixel else [height]
    figure = Figure(figsize=(_WIDTH, sum(heights) + 0.4), dpi=120, layout="constrained")
    frame, result = found.frame, found.result
    title = [f"{found.input.name}, frame {frame.index} at {frame.time:.2f} s", found.method]
    if result.scene_change:
        title.append("a scene change")
    if not result.ready:
        title.append("still starting")
    text = "  ·  ".join(title).encode(errors="replace").decode()
    figure.suptitle(text, fontsize=15, parse_math=False)
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    _draw_stages(parts[0], found)
    if found.pixel:
        draw_pixel(parts[1], found.pixel)
    with atomic(path) as partial:
        figure.savefig(partial, format=path.suffix[1:])


def _draw_stages(part: SubFigure, found: InspectedFrame) -> None:
    panels, result = part.subplots(2, 3).ravel(), found.result
    frame, background = _for_display(found.frame.pixels, found.background)
    rejected = 0.45 * frame.mean(axis=-1, keepdims=True).repeat(3, axis=-1)
    palette = np.array([to_rgb(colour) for colour in ("black", *_COLOURS)])
    rejected = np.where(found.reasons[..., None] > 0, palette[found.reasons], rejected)

    _show(panels[0], "Frame", frame, found)
    _show(panels[1], "Background, before this frame", background, found)
    title = "Score: above 1 differs from the background"
    score = _show(panels[2], title, result.score, found, cmap=_SCORE_COLOURS, vmin=0, vmax=4)
    part.colorbar(score, cax=panels[2].inset_axes((1.015, 0, 0.025, 1)), ticks=range(5))
    title = f"Mask (blobs: {len(result.blobs)}, objects: {len(result.objects)}; grey is shadow)"
    _show(panels[3], title, result.mask, found, cmap="gray", vmin=0, vmax=255)
    _show(panels[4], f"Rejected blobs: {len(found.rejected):,}", rejected, found)
    for each in describe(result.blobs):
        _outline(panels[0], found.scaling.to_source(each), "#ffffff")
    for each in result.objects:
        _outline(panels[0], found.scaling.to_source(each), "#39ff14")
    _name_largest(panels[4], found)

    counts = Counter(blob.reason for blob in found.rejected)
    handles = [
        Patch(color=colour, label=f"{reason} ({counts[reason]:,}): {REASONS[reason]}")
        for reason, colour in _REASON_COLOURS.items()
        if counts[reason]
    ]
    panels[5].set_axis_off()
    heading = "Why they are not in the mask" if handles else "No blob was rejected"
    legend = panels[5].legend(
        handles=handles, title=heading, loc="center left", frameon=False, alignment="left"
    )
    legend.set_in_layout(False)


def _show(axes: Axes, title: str, image: NDArray[Any], found: InspectedFrame, **style: Any) -> Any:
    """Show an image on axes of source pixels, with what was not looked at hatched."""
    extent = (-0.5, found.scaling.source_width - 0.5, found.scaling.source_height - 0.5, -0.5)
    shown = axes.imshow(image, extent=extent, interpolation_stage="rgba", **style)
    axes.set_title(title, loc="left")
    axes.tick_params(labelsize=8)
    axes.autoscale(False)
    if (watched := found.regions.watched) is not None:
        y, x = np.indices(watched.shape)
        stripes = (x + y) * 80 // sum(watched.shape) % 2
        veil = np.dstack([stripes * 0.6] * 3 + [0.5 * ~watched])
        axes.imshow(veil, extent=extent)
    if found.pixel:
        axes.plot(found.pixel.x, found.pixel.y, "o", color="cyan", fillstyle="none", markersize=12)
    return shown


def _outline(axes: Axes, box: Any, colour: str) -> None:
    corner = box.left - 0.5, box.top - 0.5
    axes.add_patch(Rectangle(corner, box.width, box.height, fill=False, color=colour, lw=0.8))


def _name_largest(axes: Axes, found: InspectedFrame) -> None:
    """Label the largest rejected blobs, as far as the labels do not cover each other."""
    width, height = found.scaling.source_width, found.scaling.source_height
    named: list[tuple[int, int]] = []
    for blob in found.rejected[: 3 * _MOST_NAMED]:
        x, y = blob.left, blob.top
        apart = (abs(x - at_x) > width / 6 or abs(y - at_y) > height / 16 for at_x, at_y in named)
        if len(named) < _MOST_NAMED and all(apart):
            named.append((x, y))
            colour = _REASON_COLOURS[blob.reason]
            _outline(axes, blob, colour)
            axes.text(
                x,
                y - 1 if y > height / 16 else y + blob.height + 1,
                f"{blob.reason}, {blob.area} px",
                color=colour,
                fontsize=8,
                ha="left" if x < 0.8 * width else "right",
                va="bottom" if y > height / 16 else "top",
                bbox={"color": "black", "alpha": 0.6, "pad": 0.5, "linewidth": 0},
                clip_on=True,
            )


def _for_display(*images: NDArray[Any]) -> list[NDArray[np.float64]]:
    """Return RGB from 0 to 1. Deeper images are stretched alike, so that they can be compared."""
    display = Display()
    return [display(image) / 255 for image in images]
