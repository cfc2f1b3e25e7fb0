from stillscene.evaluation.comparison import compare as compare
from stillscene.evaluation.scoring import evaluate as evaluate
from stillscene.io import read as read
from stillscene.jobs.api import detect as detect
from stillscene.jobs.inspect import inspect as inspect
from stillscene.jobs.track_scoring import evaluate_tracks as evaluate_tracks
from stillscene.models import methods as methods
from stillscene.models.meanshift.histogram import Histogram as Histogram
from stillscene.opencv import BackgroundSubtractor as BackgroundSubtractor
from stillscene.subtractor import Result as Result
from stillscene.subtractor import Sighting as Sighting
from stillscene.subtractor import Subtractor as Subtractor
from stillscene.subtractor import load as load

__version__: str
