"""Detection in one recording.

`detect` opens it, has `priming` learn its scene, and takes it through the analyser. `saving` writes
each frame's results, `clipping` then cuts the clips, and `report` says how it all went.
"""
