"""The stages around a model: shake, light, the trained decision, ghosts and holding.

`detector` shows their order, and `buffers` what passes between them.
"""
