"""The trained decision: is a pixel an object, a shadow, changed background, or none of these?

`reduction` makes a small picture of the evidence, `features` describes its pixels with the help of
their `history`, `network` weighs those, and `classes` brings its answers back to the frame's size.
`stage` runs them in turn. The weights come from `make train`: see docs/training.md.
"""
