"""A frame's way through the library: prepare, score, clean up, learn."""

from stillscene.subtractor.core import Subtractor, load
from stillscene.subtractor.options import option_groups
from stillscene.subtractor.result import Result, Sighting

__all__ = ["Result", "Sighting", "Subtractor", "load", "option_groups"]
