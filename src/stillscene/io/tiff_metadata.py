"""What ImageJ, OME and tifffile record about a stack: its axes, and the time between frames."""

import math
import re
import statistics
from itertools import pairwise
from xml.etree import ElementTree

import tifffile

Axes = list[tuple[str, int]]

_MOST_CHANNELS = 4
# The unit is free text in ImageJ, which writes the micro sign as an escape.
_SECONDS = {
    "(p|pico)s(ec(ond)?s?)?": 1e-12,
    "(n|nano)s(ec(ond)?s?)?": 1e-9,
    r"(u|\xb5|\u03bc|\\u00b5|\\u03bc|micro)s(ec(ond)?s?)?": 1e-6,
    "(m|milli)s(ec(ond)?s?)?": 1e-3,
    "cs": 0.01,
    "ds": 0.1,
    "s(ec(ond)?s?)?": 1,
    "ks": 1000,
    "m|min(ute)?s?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86_400,
}


def page_axes(tiff: tifffile.TiffFile) -> Axes:
    """Return the axes along which the header lays out its pages, the slowest first.

    They have tifffile's letters: T for time, Z for depth, C for channels, R for positions, and Q
    for one without a name. Axes of length one are left out.
    """
    first = tiff.pages.first
    if (imagej := tiff.imagej_metadata) is not None:
        lengths = [imagej.get(name, 1) for name in ("frames", "slices", "channels")]
        named = zip("TZC", lengths, strict=True)
        return _longer_than_one([*named] if max(lengths) > 1 else [("Q", imagej.get("images", 1))])
    if first.shaped_description is not None:
        shaped = tifffile.tifffile.shaped_description_metadata(first.shaped_description)
        names, shape = shaped.get("axes") or "Q" * len(shaped["shape"]), shaped["shape"]
    elif tiff.pages.is_multipage and tiff.flags & {"ome", "lsm", "fluoview", "scanimage"}:
        series = tiff.series[0]
        positions = sum(each.shape == series.shape for each in tiff.series)
        names, shape = "R" + series.axes, (positions, *series.shape)
    else:
        return []
    axes = _longer_than_one([*zip(names, shape, strict=True)])
    # tifffile stores three or four slices as colours unless told otherwise, but keeps their name.
    in_page = len(first.shape)
    return axes[:-in_page] + [axis for axis in axes[-in_page:] if axis[0] == "Z"]


def is_volume(tiff: tifffile.TiffFile, axes: Axes) -> bool:
    """Tell whether the slowest axis is known not to be time.

    Its name is not enough: ImageJ calls any plain stack slices, and tifffile calls it channels.
    """
    name, length = axes[0] if axes else ("T", 1)
    if name != "Z":
        return name == "C" and length <= _MOST_CHANNELS
    if tiff.is_imagej or tiff.is_ome:
        return (
            "spacing" in (tiff.imagej_metadata or {}) or "PhysicalSizeZ" in _ome_pixels(tiff).attrib
        )
    return True


def frame_rate(tiff: tifffile.TiffFile) -> float | None:
    """Return the frames a second that the header gives, unless its unit is not one of time."""
    imagej, pixels = tiff.imagej_metadata or {}, _ome_pixels(tiff)
    times = sorted(
        _seconds(plane.get("DeltaT"), plane.get("DeltaTUnit"))
        for plane in pixels.iterfind("{*}Plane[@TheC='0'][@TheZ='0']")
    )
    intervals = (
        _seconds(imagej.get("finterval"), imagej.get("tunit")),
        _seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit")),
        statistics.median([later - earlier for earlier, later in pairwise(times)] or [0]),
    )
    return next((1 / interval for interval in intervals if 0 < interval < math.inf), None)


def _longer_than_one(axes: Axes) -> Axes:
    return [(name, int(length)) for name, length in axes if length > 1]


def _ome_pixels(tiff: tifffile.TiffFile) -> ElementTree.Element:
    """Return the first image's description in OME-XML, or an empty one."""
    try:
        pixels = ElementTree.fromstring(tiff.ome_metadata or "<OME/>").find(".//{*}Pixels")
    except ElementTree.ParseError:
        pixels = None
    return ElementTree.Element("Pixels") if pixels is None else pixels


def _seconds(value: object, unit: object) -> float:
    """Convert a time to seconds; 0 if it is none."""
    name = str(unit or "s").lower().strip(" .")
    factor = next((each for names, each in _SECONDS.items() if re.fullmatch(names, name)), 0)
    try:
        return float(str(value)) * factor
    except ValueError:
        return 0.0
