"""The chance that a survey detects a transiting planet: the built-in Kepler model, or the user's grid."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr

from planarch_dask.errors import InputError

# The chance rises evenly with the signal-to-noise ratio, from the threshold to the value where it is certain.
THRESHOLD, CERTAIN = 7.1, 12.1
LONGEST_PERIOD = 730.0  # three transits in four years


@dataclass(frozen=True)
class KeplerDetection:
    """Kepler's DR25 search of dwarf stars. `scripts/fit_detection.py` gives the coefficients."""

    radius_at_snr_10: float = 1.249  # at 10 d, around the median star
    period_exponent: float = 0.369
    noise_scatter: float = 0.482  # the scale of a logistic law of ln noise, which includes the star's size
    losses_from: float = 21.6
    loss_per_log_period: float = 0.0509
    too_few_transits_from: float = 255.0

    def chance(self, period: np.ndarray, radius: np.ndarray, noise_rank: np.ndarray) -> np.ndarray:
        """`noise_rank` is the share of stars that are quieter than this planet's."""
        snr = self._snr(period, radius, noise_rank)
        kept = 1 - self.loss_per_log_period * np.log(np.maximum(period / self.losses_from, 1))
        in_window = (LONGEST_PERIOD - period) / (LONGEST_PERIOD - self.too_few_transits_from)
        return ((snr - THRESHOLD) / (CERTAIN - THRESHOLD)).clip(0, 1) * kept * in_window.clip(0, 1)

    def is_possible(self, shortest_period: float, radius: np.ndarray, noise_rank: np.ndarray) -> np.ndarray:
        """Whether there is any chance at that period or a longer one."""
        return self._snr(np.array(shortest_period), radius, noise_rank) > THRESHOLD

    def _snr(self, period: np.ndarray, radius: np.ndarray, noise_rank: np.ndarray) -> np.ndarray:
        noise = (noise_rank / (1 - noise_rank)) ** self.noise_scatter
        return 10 * (radius / self.radius_at_snr_10) ** 2 * (period / 10) ** -self.period_exponent / noise


@dataclass(frozen=True, eq=False)
class GridDetection:
    """The same for every star: linear in ln P and ln R between the nodes, and 0 outside them."""

    period: np.ndarray
    radius: np.ndarray
    values: np.ndarray

    def chance(self, period: np.ndarray, radius: np.ndarray, noise_rank: np.ndarray) -> np.ndarray:
        from scipy.interpolate import interpn

        nodes, points = (np.log(self.period), np.log(self.radius)), (np.log(period), np.log(radius))
        return interpn(nodes, self.values, points, bounds_error=False, fill_value=0.0)

    def is_possible(self, shortest_period: float, radius: np.ndarray, noise_rank: np.ndarray) -> np.ndarray:
        return np.interp(radius, self.radius, self.values.max(axis=0)) > 0


Detection = KeplerDetection | GridDetection
TransitSurvey = Literal["kepler"] | xr.DataArray


def detection_of(survey: TransitSurvey) -> Detection:
    if isinstance(survey, xr.DataArray):
        return _checked_grid(survey)
    if isinstance(survey, str) and survey.lower() == "kepler":
        return KeplerDetection()
    raise InputError(
        f"There is no survey {survey!r:.60}. Give 'kepler', or a DataArray of detection probabilities "
        "along period and radius."
    )


def _checked_grid(grid: xr.DataArray) -> GridDetection:
    place = grid.attrs.get("source", "The detection grid")
    axes = ("period", "radius")
    if set(grid.dims) != set(axes) or not set(axes) <= set(grid.coords):
        raise InputError(f"{place} needs the dimensions period (days) and radius (Earth radii), with values.")
    grid = grid.transpose(*axes).sortby(list(axes)).astype(float)
    period, radius = (grid[axis].values.astype(float) for axis in axes)
    for axis, nodes in zip(axes, (period, radius), strict=True):
        if len(nodes) < 2 or not (np.diff(nodes, prepend=0) > 0).all() or not np.isfinite(nodes).all():
            raise InputError(f"{place} needs two or more different, positive values of {axis}.")
    for row, column in np.argwhere(~((grid.values >= 0) & (grid.values <= 1)))[:1]:
        raise InputError(
            f"{place} has {grid.values[row, column]:g} at {period[row]:g} d and {radius[column]:g} R⊕. "
            "Give a probability from 0 to 1 for every pair of period and radius."
        )
    return GridDetection(period, radius, grid.values)
