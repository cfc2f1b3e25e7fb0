"""Finding the pairs that are near, and the best among them, with no table of all pairs."""

import math

import numpy as np
from numpy.typing import NDArray

from stillscene.compute import helper, host_helper
from stillscene.objects.tracking.tables import NONE

_LEAST_BID = 0.01


@helper
def _cells(low: float, high: float, side: float, count: int) -> range:
    return range(max(math.floor(low / side), 0), min(math.floor(high / side) + 1, count))


@host_helper
def overlapping(queries: NDArray[np.float64], boxes: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return the indices (query, box) of all that overlap, in order of query.

    Each row is a left, top, right and bottom. Those of `boxes` are not negative.
    """
    width = height = 1.0
    for box in range(len(boxes)):
        width, height = max(width, boxes[box, 2]), max(height, boxes[box, 3])
    side = math.sqrt(width * height / (len(boxes) + 1))
    across, down = int(width / side) + 1, int(height / side) + 1

    # Each cell has a chain of entries: a box, and the entry before it.
    newest, entries = np.full((down, across), -1), [(0, 0)]
    for box in range(len(boxes)):
        for y in _cells(boxes[box, 1], boxes[box, 3], side, down):
            for x in _cells(boxes[box, 0], boxes[box, 2], side, across):
                entries.append((box, newest[y, x]))
                newest[y, x] = len(entries) - 1

    asked_by, found = np.full(len(boxes), -1), entries[:0]
    for query in range(len(queries)):
        left, top, right, bottom = queries[query]
        for y in _cells(top, bottom, side, down):
            for x in _cells(left, right, side, across):
                entry = newest[y, x]
                while entry >= 0:
                    box, entry = entries[entry]
                    meets = boxes[box, 0] < right and boxes[box, 2] > left
                    meets = meets and boxes[box, 1] < bottom and boxes[box, 3] > top
                    if meets and asked_by[box] != query:
                        asked_by[box] = query
                        found.append((query, box))
    pairs = np.empty((len(found), 2), np.int64)
    for index, pair in enumerate(found):
        pairs[index, 0], pairs[index, 1] = pair
    return pairs


@host_helper
def auction(
    pairs: NDArray[np.int64], costs: NDArray[np.float64], limits: NDArray[np.float64], blobs: int
) -> NDArray[np.int64]:
    """Return each track's blob in the cheapest pairing, where going without costs its limit.

    This is Bertsekas's auction algorithm. `pairs` are in order of track.
    """
    starts = np.zeros(len(limits) + 1, np.int64)
    for pair in range(len(pairs)):
        starts[pairs[pair, 0] + 1] += 1
    for track in range(len(limits)):
        starts[track + 1] += starts[track]
    prices, owners, paired = np.zeros(blobs), np.full(blobs, NONE), np.full(len(limits), NONE)
    for newcomer in range(len(limits)):
        bidder = newcomer
        while bidder != NONE:
            wanted, best, second = NONE, limits[bidder], limits[bidder]
            for pair in range(starts[bidder], starts[bidder + 1]):
                cost = costs[pair] + prices[pairs[pair, 1]]
                if cost < best:
                    wanted, best, second = pairs[pair, 1], cost, best
                elif cost < second:
                    second = cost
            paired[bidder] = wanted
            if wanted == NONE:
                break
            prices[wanted] += second - best + _LEAST_BID
            bidder, owners[wanted] = owners[wanted], bidder
    return paired
