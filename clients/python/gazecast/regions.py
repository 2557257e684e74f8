"""The probability of a rectangle or a circle, under an outlook's mixture.

Each part of the mixture, be it a Gaussian or the uniform spread over the screen, is a product of one distribution
along x and one along y. With F and G their cumulative distributions,

    P(rectangle) = Σ over parts of weight · (F(x₁) − F(x₀)) · (G(y₁) − G(y₀))

A circle is cut into upright strips, and each strip counts as a rectangle.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

STRIPS = 128
#: A circle's strips cover only this many standard deviations to each side of a Gaussian, so a thin one is not missed.
REACH_SD = 5.0
#: NumPy has no error function. Reading between the lines of this table is wrong by under 1e-6.
_Z = np.linspace(-6, 6, 3001)
_NORMAL_CDF = np.array([0.5 * math.erfc(-z / math.sqrt(2)) for z in _Z.tolist()])


class Spread(NamedTuple):
    """A mixture, in the tracker's pixels."""

    #: A row `[weight, x, y, sd_x, sd_y]` for each.
    gaussians: Numbers
    anywhere: float
    screen_px: Sequence[float]

    def in_rect(self, left: float, top: float, right: float, bottom: float) -> float:
        ones = np.ones((len(self.gaussians) + 1, 1))
        return self._in_strips(ones * [left, right], ones * top, ones * bottom)

    def in_circle(self, x: float, y: float, radius: float) -> float:
        # How far each part reaches to the left and to the right. The uniform one is last.
        mean_x = self.gaussians[:, 1]
        reach = REACH_SD * self.gaussians[:, 3]
        ends = np.array([np.append(mean_x - reach, 0), np.append(mean_x + reach, self.screen_px[0])])
        # Equal steps in angle make the strips thin where the circle's edge is steep.
        first, last = np.arcsin(np.clip((ends - x) / radius, -1, 1))
        angles = np.linspace(first, last, STRIPS + 1, axis=1)
        middles = (angles[:, :-1] + angles[:, 1:]) / 2
        half_heights = radius * np.cos(middles)
        return self._in_strips(x + radius * np.sin(angles), y - half_heights, y + half_heights)

    def _in_strips(self, edges: Numbers, tops: Numbers, bottoms: Numbers) -> float:
        """Each array has a row for each part. Strips lie side by side, so there is one more edge than strips."""
        along_x = np.diff(self._cumulative(edges, axis=0))
        along_y = self._cumulative(bottoms, axis=1) - self._cumulative(tops, axis=1)
        by_part = (along_x * along_y).sum(axis=1)
        weights = np.append(self.gaussians[:, 0], self.anywhere)
        return float(np.clip(weights @ by_part, 0, 1))

    def _cumulative(self, places: Numbers, axis: int) -> Numbers:
        """F, for axis 0, or G."""
        mean = self.gaussians[:, [1 + axis]]
        sd = self.gaussians[:, [3 + axis]]
        of_gaussians = np.interp((places[:-1] - mean) / sd, _Z, _NORMAL_CDF)
        of_uniform = np.clip(places[-1] / self.screen_px[axis], 0, 1)
        return np.vstack([of_gaussians, of_uniform])
