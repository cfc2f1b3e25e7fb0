"""Rebuilds the weights of the default detector's decision: see docs/training.md."""
