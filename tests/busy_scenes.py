"""Scenes with a nuisance and something real, for the tests and for benchmarks/tracking.py."""

import numpy as np

from stillscene.evaluation.synthetic import Foliage, Mover, Scene
from stillscene.evaluation.synthetic.crowds import Crowd
from stillscene.evaluation.synthetic.nuisances import Beacon, Dapple, Flag, Insects

WALK = (24, 30)  # seconds
NUISANCES = {
    "insects": Insects(),
    "snow": Insects(rate=6, speed=4, turning=0),
    "flashing light": Beacon((250, 60), 14, period=1.2, start=7),
    "slowly flashing light": Beacon((250, 60), 14, period=4, start=7),
    "swaying shadows": Dapple((110, 110), 70, start=7),
    "flag": Flag((200, 30), (50, 28), start=7),
}


def walker_and(nuisance, seed=0):
    """Return 40 s in which a person crosses during `WALK`."""
    walker = Mover([(WALK[0], -12, 185), (WALK[1], 332, 195)], (24, 62), shape="person")
    return Scene(frames=600, fps=15, layers=[walker, NUISANCES[nuisance]], seed=seed)


def road_behind_tree(seed=0):
    """Return a minute of sparse traffic behind a crown that fills half the picture, in gusts."""
    rng = np.random.default_rng(seed)
    cars = []
    for start in np.arange(8, 56, 8) + rng.uniform(0, 3, 6):
        xs = rng.permutation([-25, 345])
        path = [(start, xs[0], 165), (start + rng.uniform(2, 3.5), xs[1], 165)]
        cars.append(Mover(path, (48, 22), shape="car", colour=tuple(rng.uniform(20, 230, 3))))

    class InFront(Foliage):
        depth = Crowd.depth

    tree = InFront((150, 85), 105, sway=7, start=6)
    return Scene(frames=900, fps=15, layers=[Crowd(cars), tree], seed=seed)


def traffic_in(scene):
    """Return, for each frame, whether something is crossing the picture."""
    times, paths = np.arange(len(scene)) / scene.fps, [each.path for each in scene.layers[0].movers]
    return np.any([(times >= path[0][0]) & (times <= path[-1][0]) for path in paths], axis=0)


def motion_in(report, scene):
    """Return, for each frame, whether it lies in a motion event."""
    times, active = np.arange(len(scene)) / scene.fps, np.zeros(len(scene), bool)
    for event in report.events:
        active |= (event.kind == "motion") & (times >= event.start) & (times <= event.end)
    return active
