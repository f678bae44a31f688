"""ln L on rows of a grid. Along a row only F_1 changes, and with it only two of the expected counts."""

from typing import NamedTuple

import numpy as np

from planarch_dask.compiled import helper, jit

# No flag here assumes that values are finite: an impossible point has ln L = −inf.
FASTMATH = {"contract"}

LN_2 = np.log(2.0)
SQRT_HALF_BITS = np.float64(np.sqrt(0.5)).view(np.int64)
ONE_BITS = np.float64(1).view(np.int64)
TWO_TO_52_BITS = np.float64(2**52).view(np.int64)
ROUNDING = 1e-12  # a point whose fractions add up to 1 is allowed


class Surface(NamedTuple):
    """A likelihood and its grid. `axes[k - 1]` holds the rising values of F_k; `peak` is ln L at best."""

    sensitivity: np.ndarray
    counts: np.ndarray
    axes: np.ndarray
    peak: float


@helper(fastmath=FASTMATH)
def _split(value: float) -> tuple[float, float]:
    """(e, s) with ln value = e ln 2 + 2 artanh s, and |s| < 0.172. Unlike libm's log, it vectorises."""
    bits = np.float64(value).view(np.int64) + (ONE_BITS - SQRT_HALF_BITS)
    # AVX2 cannot convert 64-bit integers, but the low bits of 2^52 count in ones.
    exponent = np.int64((bits >> 52) | TWO_TO_52_BITS).view(np.float64) - (2.0**52 + 1023)
    mantissa = np.int64((bits & (2**52 - 1)) + SQRT_HALF_BITS).view(np.float64)  # from √½ to √2
    return exponent, (mantissa - 1) / (mantissa + 1)


@helper(fastmath=FASTMATH)
def _artanh(s: float) -> float:
    """Within 1.2e-8 s², summed in pairs so that the processor need not wait on one long chain."""
    s2 = s * s
    s4 = s2 * s2
    return s * ((1 + s2 * (1 / 3)) + s4 * ((1 / 5 + s2 * (1 / 7)) + s4 * (1 / 9)))


def fill_rows(surface: Surface, start: int, rows: np.ndarray, places: np.ndarray) -> None:
    """ln L − peak into `rows`, from row number `start` on. `places[row, k - 1]` receives the index of F_k."""
    k_max, points = surface.axes.shape
    place = np.array([0, *(start // points**axis % points for axis in range(k_max - 1))])
    scratch = np.zeros(k_max + 1), *np.empty((3, points))
    _fill_rows(surface, float(surface.counts.sum()), place, *scratch, rows, places)


@jit(fastmath=FASTMATH)
def _fill_rows(
    surface: Surface,
    n_stars: float,
    place: np.ndarray,
    terms: np.ndarray,
    whole: np.ndarray,
    s_0: np.ndarray,
    s_1: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
) -> None:
    sensitivity, counts, axes, peak = surface
    k_max, points = axes.shape
    first = axes[0]
    # The two logarithms are of expected over observed counts. Their errors then scale with the fall in ln L,
    # and stay below float32's rounding for any number of stars. An outcome never seen has a ratio of 1.
    n_0, n_1 = counts[0], counts[1]
    scale_0, scale_1 = n_stars / max(n_0, 1.0), n_stars / max(n_1, 1.0)
    offset = -peak - n_0 * np.log(scale_0) - n_1 * np.log(scale_1)
    moved = k_max  # the highest k whose fraction differs from the last row's
    for row in range(len(rows)):
        room, none, one, rest = 1 + ROUNDING, 1.0, 0.0, offset
        for k in range(2, k_max + 1):
            places[row, k - 1] = place[k - 1]
            fraction = axes[k - 1, place[k - 1]]
            room -= fraction
            none -= (1 - sensitivity[0, k]) * fraction
            one += sensitivity[1, k] * fraction
            if k <= moved and counts[k] > 0:
                expected = 0.0
                for more in range(k, k_max + 1):
                    expected += sensitivity[k, more] * axes[more - 1, place[more - 1]]
                terms[k] = counts[k] * np.log(expected)
            rest += terms[k]
        none, fall = (scale_0 * none, scale_0 * sensitivity[1, 1]) if n_0 > 0 else (1.0, 0.0)
        one, rise = (scale_1 * one, scale_1 * sensitivity[1, 1]) if n_1 > 0 else (1.0, 0.0)
        # Two short loops overlap their iterations better than one long one.
        for i in range(points):
            ratio_0, ratio_1 = none - fall * first[i], one + rise * first[i]
            (e_0, s_0[i]), (e_1, s_1[i]) = _split(ratio_0), _split(ratio_1)
            possible = (first[i] <= room) & (ratio_0 > 0) & (ratio_1 > 0)
            whole[i] = rest + (n_0 * LN_2) * e_0 + (n_1 * LN_2) * e_1 if possible else -np.inf
        for i in range(points):
            rows[row, i] = whole[i] + (2 * n_0) * _artanh(s_0[i]) + (2 * n_1) * _artanh(s_1[i])
        for axis in range(1, k_max):
            place[axis], moved = place[axis] + 1, axis + 1
            if place[axis] < points:
                break
            place[axis] = 0


@jit(fastmath=FASTMATH)
def reduce_rows(
    axes: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
    peaks: np.ndarray,
    floors: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    pairs: np.ndarray,
    extremes: np.ndarray,
) -> None:
    """Raise the profiles, and widen the ranges of the summaries, to take in these rows.

    `peaks[row]` is the index of the row's greatest value.
    `lows[level]` and `highs[level]` are the ends of the last run above that floor, or any indices at first.
    `pairs[b (b − 1) / 2 + a, index of b, index of a]` is the profile over the axes a < b, counted from 0.
    `extremes[summary, level]` holds the greatest of minus the summary, and the greatest of the summary.
    """
    k_max, points = axes.shape
    for row in range(len(rows)):
        hosts, planets, top = 0.0, 0.0, rows[row, peaks[row]]
        for b in range(1, k_max):
            pair, at = b * (b - 1) // 2, places[row, b]
            hosts += axes[b, at]
            planets += (b + 1) * axes[b, at]
            for i in range(points):  # max() here would compile to a masked store, three times slower
                pairs[pair, at, i] = np.maximum(pairs[pair, at, i], rows[row, i])
            for a in range(1, b):
                pairs[pair + a, at, places[row, a]] = max(pairs[pair + a, at, places[row, a]], top)
        for level in range(len(floors)):
            floor = floors[level]
            if top < floor:
                continue
            # ln L is concave, so the points above the floor are one run. Its ends move little between rows.
            low, high = min(lows[level], peaks[row]), max(highs[level], peaks[row])
            while rows[row, low] < floor:
                low += 1
            while low > 0 and rows[row, low - 1] >= floor:
                low -= 1
            while rows[row, high] < floor:
                high -= 1
            while high < points - 1 and rows[row, high + 1] >= floor:
                high += 1
            lows[level], highs[level] = low, high
            # Along a row every summary only rises or only falls, so its extremes lie at the ends.
            for first in (axes[0, low], axes[0, high]):
                systems = hosts + first
                share = 1 / systems if systems > 0 else 0.0
                values = (systems, planets + first, (planets + first) * share, hosts * share)
                for summary in range(4 if systems > 0 else 2):
                    extremes[summary, level, 0] = max(extremes[summary, level, 0], -values[summary])
                    extremes[summary, level, 1] = max(extremes[summary, level, 1], values[summary])
