"""The mean of a window of frames."""

from stillscene.compute import Buffer, View, kernel
from stillscene.compute.lanes import u16, where
from stillscene.models._shared.window import Fraction, WindowModel, admitted
from stillscene.models.base import saves
from stillscene.models.sample_ring import Samples, sample, store


class Mean(WindowModel):
    """The background is the mean of the previous frames.

    Whatever passes tints the background, channel by channel, until it has left the window. It fails
    in dense or slow traffic, where a longer window or `selective=True` helps. Memory grows with
    `window`, but time does not.

    Notes
    -----
    The statistic, which is exact, and selectivity are as in Piccardi's review. We chose the
    defaults, to use the frames present until the window is full, and to store the rounded
    background in place of a foreground pixel.

    References
    ----------
    .. [1] B. P. L. Lo and S. A. Velastin, "Automatic congestion detection system for underground
       platforms", Int. Symp. on Intelligent Multimedia, Video and Speech Processing 2001, pp.
       158-161.
    """

    saved_state = saves()

    @property
    def fraction(self) -> Fraction:
        return Fraction(self.totals, max(self.ring.count, 1))

    def learn(self, frame: Buffer, mask: Buffer, seconds: float) -> None:
        before, withheld = self.fraction, self.selectivity.withhold(mask)
        self.grid.run(learn_mean, frame, withheld, before, self.ring.advance())


@kernel
def learn_mean(frame: View, withheld: View, mean: Fraction, samples: Samples) -> None:
    for c in range(len(frame)):
        old, new = sample(samples, samples.newest, c), admitted(frame, withheld, mean, c)
        store(samples, c, new)
        others = mean.totals[c] - where(samples.overwrites, u16(old), 0)
        mean.totals[c] = where(samples.count > 1, others, 0) + u16(new)
