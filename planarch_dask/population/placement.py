"""The clustered model's search for stable orbits, the one part of a simulation that needs a compiled loop.

It works with semi-major axes in units of the axis at 1 d, so that an axis is P^(2/3).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from planarch_dask.compiled import helper, jit
from planarch_dask.physics.mass_radius_draws import draw_log
from planarch_dask.physics.mass_radius_ning import QuantileTable, mass_table
from planarch_dask.physics.occurrence import power_law_quantile
from planarch_dask.physics.orbits import hill_fraction
from planarch_dask.population.draws import STEP, uniform_at, unit_rayleigh
from planarch_dask.population.parameters import Clustered

ATTEMPTS = 100
LOG_WIDEST_RATIO = np.log(10)  # relative periods lie between 0.1 and 10
LEVELS = 512
AXIS, MASS, ECCENTRICITY = range(3)  # the columns of the planets' orbits


class Rules(NamedTuple):
    """The model's parameters, restated for axes."""

    relative_axes: np.ndarray
    """Row n − 1 has the quantiles for a cluster of n. Interpolating them is far faster than a normal draw."""
    slope: float
    log_low: float
    log_high: float
    sigma_eccentricity: float
    least_gap_cubed: float
    """Of (a₂ − a₁) / (a₂ + a₁), for each Earth mass of the pair. Comparing cubes saves a root per test."""

    @classmethod
    def of(cls, model: Clustered) -> Rules:
        sizes = np.arange(1, model.max_planets_in_clusters + 1)[:, None]
        width = sizes * max(model.sigma_logperiod_per_pl_in_cluster, 1e-12)
        tail = ndtr(-LOG_WIDEST_RATIO / width)
        # The end points sit where the outermost steps get the normal tail's mean.
        shares = np.linspace(0, 1, LEVELS + 1).clip(0.15 / LEVELS, 1 - 0.15 / LEVELS)
        return cls(
            np.exp(2 / 3 * width * ndtri(tail + shares * (1 - 2 * tail))),
            3 / 2 * (model.power_law_P + 1),
            2 / 3 * float(np.log(model.min_period)),
            2 / 3 * float(np.log(model.max_period)),
            model.sigma_hk,
            (model.num_mutual_hill_radii / 2 * hill_fraction(1.0, model.star_mass)) ** 3,
        )


def place_clusters(
    model: Clustered,
    keys: np.ndarray,
    wanted: np.ndarray,
    clusters: np.ndarray,
    size: np.ndarray,
    log_radius: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The planets that found a place, in order of star and period: row, period, mass and eccentricity.

    `keys`, `wanted` and `clusters` are per star, `size` is per cluster and `log_radius` per planet.
    """
    orbits, rows = np.empty((len(log_radius), 3)), np.empty(len(log_radius), np.int64)
    placed = _place(Rules.of(model), mass_table(), keys, wanted, clusters, size, log_radius, orbits, rows)
    axis, mass, eccentricity = orbits.take(rows[:placed], axis=0).T.copy()
    return rows[:placed], axis * np.sqrt(axis), mass, eccentricity


@jit
def _place(
    rules: Rules,
    table: QuantileTable,
    keys: np.ndarray,
    wanted: np.ndarray,
    clusters: np.ndarray,
    size: np.ndarray,
    log_radius: np.ndarray,
    orbits: np.ndarray,
    rows: np.ndarray,
) -> int:
    cluster = stop = placed = 0
    for star in range(len(keys)):
        state, first = keys[star], placed
        for _ in range(clusters[star]):
            start, stop, cluster = stop, stop + size[cluster], cluster + 1
            if not wanted[star]:
                continue
            members = orbits[start:stop]
            for k in range(stop - start):
                members[k, MASS] = np.exp(draw_log(table, log_radius[start + k], uniform_at(state)))
                members[k, ECCENTRICITY] = rules.sigma_eccentricity * unit_rayleigh(uniform_at(state + STEP))
                state += STEP + STEP
            stable, state = _spread(rules, members, state)
            if stable:
                stable, state = _scale(rules, members, orbits, rows[first:placed], state)
            if not stable:
                continue
            for planet in range(start, stop):
                slot = placed
                while slot > first and orbits[rows[slot - 1], AXIS] > orbits[planet, AXIS]:
                    rows[slot] = rows[slot - 1]
                    slot -= 1
                rows[slot] = planet
                placed += 1
    return placed


@helper
def _spread(rules: Rules, members: np.ndarray, state: np.uint64) -> tuple[bool, np.uint64]:
    """Draws relative axes until the cluster is stable. An attempt ends at its first unstable pair."""
    quantiles = rules.relative_axes[len(members) - 1]
    for _ in range(ATTEMPTS):
        stable = True
        for k in range(len(members)):
            position = uniform_at(state) * LEVELS
            state += STEP
            level = int(position)
            members[k, AXIS] = quantiles[level] + (position - level) * (
                quantiles[level + 1] - quantiles[level]
            )
            for other in range(k):
                stable &= _are_apart(
                    rules.least_gap_cubed, _orbit(members, k, 1.0), _orbit(members, other, 1.0)
                )
            if not stable:
                break
        if stable:
            return True, state
    return False, state


@helper
def _scale(
    rules: Rules, members: np.ndarray, orbits: np.ndarray, earlier: np.ndarray, state: np.uint64
) -> tuple[bool, np.uint64]:
    """Draws the cluster's scale until it is stable beside the earlier planets, and applies it."""
    inner, outer = np.inf, 0.0
    for k in range(len(members)):
        inner, outer = min(inner, members[k, AXIS]), max(outer, members[k, AXIS])
    low, high = rules.log_low - np.log(inner), rules.log_high - np.log(outer)
    for _ in range(ATTEMPTS if low <= high else 0):
        scale, stable = np.exp(power_law_quantile(uniform_at(state), rules.slope, low, high)), True
        state += STEP
        for k in range(len(members)):
            for other in range(len(earlier)):
                stable &= _are_apart(
                    rules.least_gap_cubed, _orbit(members, k, scale), _orbit(orbits, earlier[other], 1.0)
                )
            if not stable:
                break
        if stable:
            for k in range(len(members)):
                members[k, AXIS] *= scale
            return True, state
    return False, state


Orbit = tuple[float, float, float]


@helper
def _orbit(orbits: np.ndarray, row: int, scale: float) -> Orbit:
    planet = np.uint64(row)  # unsigned, so that no test for a negative index is compiled in
    return orbits[planet, AXIS] * scale, orbits[planet, MASS], orbits[planet, ECCENTRICITY]


@helper
def _are_apart(least_gap_cubed: float, one: Orbit, other: Orbit) -> bool:
    """Whether enough mutual Hill radii lie between the inner orbit's far point and the outer's near point."""
    excursions = one[AXIS] * one[ECCENTRICITY] + other[AXIS] * other[ECCENTRICITY]
    gap, total = abs(one[AXIS] - other[AXIS]) - excursions, one[AXIS] + other[AXIS]
    return gap * gap * gap > least_gap_cubed * (one[MASS] + other[MASS]) * total * total * total
