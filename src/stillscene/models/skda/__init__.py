"""Sequential kernel density approximation: a density kept as its modes."""

from stillscene.models.skda.model import Skda

__all__ = ["Skda"]
