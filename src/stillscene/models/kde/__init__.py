"""Kernel density estimation from each pixel's recent samples."""

from stillscene.models.kde.model import Kde

__all__ = ["Kde"]
