"""What the values of masks and scores mean."""

BACKGROUND, SHADOW, FOREGROUND = 0, 127, 255
"""The labels of a mask."""

THRESHOLD = 64
"""The score of a pixel that is just on its threshold. Higher scores, up to 255, are foreground."""
