"""Seeded synthetic scenes with exact ground truth.

A `Scene` is a textured backdrop, sensor noise and any number of layers. Positions and sizes are in
pixels, and times in seconds.

Examples
--------
>>> walker = Mover(path=[(0, -10, 60), (4, 170, 60)], size=(12, 30), shape="person", shadow=0.4)
>>> scene = Scene(160, 120, frames=100, layers=[walker, Light(start=2, gain=0.7)])
>>> frame, truth = scene.render(50)
>>> frame.shape, int(truth.max())
((120, 160, 3), 255)
"""

from stillscene.evaluation.synthetic.effects import Cloud, Foliage, Infrared, Light, Shake
from stillscene.evaluation.synthetic.movers import Mover
from stillscene.evaluation.synthetic.presets import CHALLENGES, SCENES, named_scene
from stillscene.evaluation.synthetic.scene import Canvas, Layer, Scene

__all__ = [
    "CHALLENGES",
    "SCENES",
    "Canvas",
    "Cloud",
    "Foliage",
    "Infrared",
    "Layer",
    "Light",
    "Mover",
    "Scene",
    "Shake",
    "named_scene",
]
