"""Objects with identities that last from frame to frame.

`tracker` shows a frame's way through the steps, each of which is a file here. `hindsight` then
corrects the frames of a recording by those that follow. `tables` names what they all pass around.
"""

from stillscene.objects.tracking.hindsight import Hindsight
from stillscene.objects.tracking.tracker import NOTHING, Tracked, Tracker

__all__ = ["NOTHING", "Hindsight", "Tracked", "Tracker"]
