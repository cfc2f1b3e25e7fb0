"""The stages around a model: shake, light, shadows, clean-up, ghosts and holding.

`detector` shows their order, and `buffers` what passes between them.
"""
