"""Planets from uniform numbers: the inverse of each density's distribution, and what a survey would see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from planarch_dask.compiled import jit
from planarch_dask.dynamite.densities import Densities
from planarch_dask.physics.mass_radius import mass_from_radius
from planarch_dask.physics.mass_radius_draws import draw_log
from planarch_dask.physics.mass_radius_ning import QuantileTable, mass_table
from planarch_dask.physics.orbits import rv_amplitude, semi_major_axis, transit_depth, transit_limit

GUIDE_SIZE = 2048
PPM = 1e6
Distribution = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Planets:
    """Possible planets of one star. Arrays are float32, for which NumPy has vectorised functions."""

    period: np.ndarray
    radius: np.ndarray
    inclination: np.ndarray
    mass: np.ndarray
    star_mass: float
    star_radius: float

    @classmethod
    def of(
        cls,
        densities: Densities,
        system: int,
        relation: str,
        uniform: np.ndarray,
        radius: float | None = None,
    ) -> Planets:
        """A planet for each column of `uniform`, whose rows are for period, radius, inclination and mass."""
        curves = densities.period, densities.radius, densities.inclination
        distributions = [each.distribution(system) for each in curves]
        if radius is not None:
            distributions[1] = np.full(2, np.log(radius)), np.array([0.0, 1.0])
        drawn = np.empty_like(uniform)
        _draw(tuple(distributions), mass_table(), uniform, np.empty(GUIDE_SIZE, np.uint32), drawn)
        np.exp(drawn[:2], out=drawn[:2])
        # Only Ning's relation has a scatter.
        mass = np.exp(drawn[3]) if relation == "ning2018" else mass_from_radius(drawn[1], relation)
        star = float(densities.known.star_mass[system]), float(densities.known.star_radius[system])
        return cls(drawn[0], drawn[1], drawn[2], mass.astype(np.float32, copy=False), *star)

    def signals(self) -> dict[str, np.ndarray]:
        # By exp and log, since NumPy takes powers one at a time.
        axis = np.exp(np.log(self.period) * (2 / 3)) * semi_major_axis(1.0, self.star_mass)
        angle = self.inclination * (np.pi / 180)
        return {
            "transits": np.cos(angle) < transit_limit(axis, self.radius, self.star_radius),
            "depth_ppm": PPM * transit_depth(self.radius, self.star_radius),
            "rv_amplitude": rv_amplitude(axis, self.mass * np.sin(angle), self.star_mass),
        }


@jit
def _draw(
    distributions: tuple[Distribution, ...],
    masses: QuantileTable,
    uniform: np.ndarray,
    guide: np.ndarray,
    drawn: np.ndarray,
) -> None:
    """Fills `drawn` with ln period, ln radius, inclination and ln mass."""
    for row in range(3):
        x, below = distributions[row]
        # Where to start looking for each share, so that a draw takes a step or two and no search.
        cell = 0
        for slot in range(GUIDE_SIZE):
            while below[cell + 1] <= slot / GUIDE_SIZE:
                cell += 1
            guide[slot] = cell
        for draw in range(uniform.shape[1]):
            share = uniform[row, draw]
            cell = guide[int(share * GUIDE_SIZE)]
            while below[cell + 1] <= share:
                cell += 1
            part = (share - below[cell]) / (below[cell + 1] - below[cell])
            drawn[row, draw] = x[cell] + part * (x[cell + 1] - x[cell])
    for draw in range(uniform.shape[1]):
        drawn[3, draw] = draw_log(masses, drawn[1, draw], uniform[3, draw])
