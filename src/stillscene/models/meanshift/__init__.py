"""Piccardi and Jan's mean-shift background model.

The modules follow the paper: `trajectories` takes each point of a histogram to its stationary
point, `modes` groups and measures those, `bandwidth` chooses h, and `density` turns modes into
a score. `model` runs them compiled for every pixel, and `histogram` as plain Python for one.
"""
