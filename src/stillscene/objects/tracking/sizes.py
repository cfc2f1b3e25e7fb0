"""The size that objects have at each place, learnt from those that have crossed the picture.

On flat ground, size in the picture grows in step with the distance below the horizon. That line is
fitted to the square roots of the objects' areas. A sighting weighs as much as its object has moved.
"""

import math

from stillscene.compute import helper
from stillscene.objects.tracking.tables import Record

OBJECT_SHARE = 0.6  # of the usual area: what is this large may be a whole object
ENOUGH = 6.0  # objects' sizes, travelled in all
MEMORY, SCATTER_MEMORY = 100.0, 1.5  # widths of the picture
# An unusual size counts for less, so that groups and lorries do not set the size.
SPREAD, LEAST_WEIGHT = 0.15, 0.1
MOST_GAIN = 2.0
FLATNESS = 0.001  # Until objects have been seen far apart, this holds the slope near 0.
MOST_SCATTER = 0.35  # the mean logarithm of the error; beyond it, no size is usual
OTHER_KIND = 3.0  # What is this many times the usual size is not made of usual objects.


@helper
def learn_size(scene: Record, y: float, area: float, moved: float) -> None:
    """Take in an object that was seen whole at a height, having moved by so many pixels."""
    sums, size, weight = scene.sizes, math.sqrt(area), moved / scene.width
    if scene.travelled >= ENOUGH:
        fitted = _on_line(scene, y)
        error = abs(math.log(size / fitted))
        scene.scatter += min(weight / SCATTER_MEMORY, 1.0) * (min(error, 1.0) - scene.scatter)
        weight *= max(1 / (1 + (error / SPREAD) ** 2), LEAST_WEIGHT)
        # Errors are in proportion to size, so a sighting far away is the more exact.
        weight *= min(scene.mean_size / fitted, MOST_GAIN) ** 2
    values = 1.0, y / scene.height, size
    for i in range(3):
        for j in range(3):
            sums[i, j] += weight * (values[i] * values[j] - sums[i, j] / MEMORY)
    scene.travelled += moved / size
    if sums[0, 0] > 0:
        scene.mean_y, scene.mean_size = sums[0, 1] / sums[0, 0], sums[0, 2] / sums[0, 0]
        with_y = sums[1, 2] - scene.mean_size * sums[0, 1]
        scene.slope = max(with_y / (sums[1, 1] - scene.mean_y * sums[0, 1] + FLATNESS), 0.0)


@helper
def _on_line(scene: Record, y: float) -> float:
    size = scene.mean_size + scene.slope * (y / scene.height - scene.mean_y)
    return float(max(size, scene.mean_size / 8))


@helper
def usual_size(scene: Record, y: float, area: float) -> float:
    """Return the square root of the usual area at a height, to compare `area` with; or 0."""
    if scene.travelled < ENOUGH or scene.scatter > MOST_SCATTER:
        return 0.0
    size = _on_line(scene, y)
    return size if area < (OTHER_KIND * size) ** 2 else 0.0
