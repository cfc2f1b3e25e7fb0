"""Sakbot: a medoid background, updated with knowledge of objects, ghosts and shadows."""

from stillscene.models.sakbot.model import Sakbot

__all__ = ["Sakbot"]
