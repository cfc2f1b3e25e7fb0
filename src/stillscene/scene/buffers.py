"""Every buffer that passes between the stages, and the memory that some of them share.

All but `frame_mask` and `frame_score` lie on the background, whatever the camera's shake.
"""

import numpy as np

from stillscene.compute import Buffer, Grid
from stillscene.imaging.cells import new_cells
from stillscene.imaging.components import TALLIES, new_runs
from stillscene.models._shared.staged import FLAGS, Context
from stillscene.models.base import Stateful, saves
from stillscene.scene.frame_stats import ENTRIES
from stillscene.scene.outlines import COLUMNS, BlobPictures

SHARED_MEMORY = (
    ("model_score", "jitter_free_score", "weighted_score"),
    ("objects", "frame_mask", "resting", "resting_blobs"),
    ("mask", "frame_score"),
)
"""The 8-bit images of each group take turns in one piece of memory, which so stays in the cache.

Each is no longer needed when the next is written; a score may be read as it is replaced, pixel by
pixel. Masks are the same without the sharing.
"""


class Buffers(Stateful):
    """The buffers of one `SceneDetector`, in the order in which a frame fills them."""

    saved_state = saves("noise_scale", "update_mask", "previous_candidates")

    background: Buffer
    """The model's likeliest background, as an image like the frames."""
    camera_flags: Buffer
    """What the host has decided about each camera: see `Context`."""
    noise_scale: Buffer
    """How large a level of tolerance is for each camera: see `Context`."""
    frame_stats: Buffer
    """A few numbers about the frame, for the host: see `scene.frame_stats`."""
    aligned: Buffer
    """The frame shifted onto the background. It is filled only while a camera shakes."""
    gains: Buffer
    """For each cell, the present light as a multiple of the model's."""
    model_score: Buffer
    """Each pixel's distance from the model."""
    jitter_free_score: Buffer
    """The score, but 0 where a fraction of a pixel's shake explains it."""
    weighted_score: Buffer
    """The score times the sensitivity, and 0 outside the region."""
    objects: Buffer
    """The contrast of the pixels that the decision takes for objects."""
    shadows: Buffer
    """127 where a pixel is a cast shadow."""
    candidates: Buffer
    """Those pixels without their halos: the blobs that are to be judged."""
    previous_candidates: Buffer
    """Those of the last frame learnt."""
    verdicts: Buffer
    """What is to become of each pixel: see `scene.verdicts`."""
    mask: Buffer
    """The blobs that are shown, and the shadows."""
    frame_mask: Buffer
    """The mask shifted back onto the frame, while a camera shakes."""
    frame_score: Buffer
    """The score, likewise."""
    resting: Buffer
    """The candidates that have not changed since ghosts were last looked for."""
    resting_blobs: Buffer
    """In time-lapse, the candidate blobs that are wholly as they were in the last frame."""
    update_mask: Buffer
    """What the model was last told to do with each pixel: `LEARN`, `HOLD` or `REPLACE`."""

    def __init__(self, grid: Grid, background: Buffer) -> None:
        for names in SHARED_MEMORY:
            vars(self).update(dict.fromkeys(names, grid.image(np.uint8, keep=False)))
        self.background = background
        self.aligned = grid.image(background.dtype, background.shape[-1], keep=False)
        self.shadows, self.verdicts = (grid.image(np.uint8, keep=False) for _ in range(2))
        self.candidates, self.previous_candidates = grid.image(np.uint8), grid.image(np.uint8)
        self.update_mask = grid.image(np.uint8)
        self.gains = new_cells(grid, np.float32, keep=False)
        self.camera_flags = grid.table(np.int32, FLAGS, keep=False)
        self.noise_scale = grid.table(np.float32, 4)
        self.frame_stats = grid.table(np.int32, ENTRIES, keep=False)
        self.runs = new_runs(grid, COLUMNS - TALLIES)
        """The connected components of the image that was last labelled, with their tallies."""
        self.context = Context(self.gains, self.noise_scale, self.update_mask, self.camera_flags)

    def pictures(self, frame: Buffer) -> BlobPictures:
        """Return the images that outlines are judged by, as one argument for a kernel."""
        return BlobPictures(frame, self.background, self.candidates, self.context)

    def keep_candidates(self) -> None:
        """Make this frame's candidates the previous ones, without copying them."""
        self.previous_candidates, self.candidates = self.candidates, self.previous_candidates
