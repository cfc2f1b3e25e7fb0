"""The size that objects have at each place, learnt from those that have crossed the picture.

On flat ground, size in the picture is a linear function of position. That is fitted to the square
root of the objects' areas, with each sighting weighted by how far its object has just moved.
"""

import math

from stillscene.compute import helper
from stillscene.objects.tracking.tables import Record

OBJECT_SHARE = 0.6  # of the usual area: what is this large may be a whole object
ENOUGH = 6.0  # objects' sizes, travelled in all
MEMORY = 100.0  # widths of the picture
# An unusual size counts for less, so that groups and lorries do not set the size.
SPREAD, LEAST_WEIGHT = 0.15, 0.1
FLATNESS = 0.001  # Until objects have been seen far apart, this holds the slopes near 0.


@helper
def learn_size(scene: Record, x: float, y: float, area: float, moved: float) -> None:
    """Take in an object that was seen whole at (x, y), having moved by so many pixels."""
    weight, usual = moved / scene.width, usual_size(scene, x, y)
    if usual > 0:
        weight *= max(1 / (1 + (math.log(area**0.5 / usual) / SPREAD) ** 2), LEAST_WEIGHT)
    scene.travelled += moved / area**0.5
    values = 1.0, x / scene.width, y / scene.height, area**0.5
    for i in range(4):
        for j in range(4):
            scene.sizes[i, j] += weight * (values[i] * values[j] - scene.sizes[i, j] / MEMORY)


@helper
def usual_size(scene: Record, x: float, y: float) -> float:
    """Return the square root of the usual area at a place, or 0 while that is unknown."""
    sums = scene.sizes
    weight = sums[0, 0]
    if scene.travelled < ENOUGH or weight == 0:
        return 0.0
    mean_x, mean_y, mean = sums[0, 1] / weight, sums[0, 2] / weight, sums[0, 3] / weight
    xx, yy = (
        sums[1, 1] - mean_x * sums[0, 1] + FLATNESS,
        sums[2, 2] - mean_y * sums[0, 2] + FLATNESS,
    )
    xy = sums[1, 2] - mean_x * sums[0, 2]
    with_x, with_y = sums[1, 3] - mean * sums[0, 1], sums[2, 3] - mean * sums[0, 2]
    determinant = xx * yy - xy * xy
    slope_x = (yy * with_x - xy * with_y) / determinant
    slope_y = (xx * with_y - xy * with_x) / determinant
    size = mean + slope_x * (x / scene.width - mean_x) + slope_y * (y / scene.height - mean_y)
    return float(max(size, mean / 8))
