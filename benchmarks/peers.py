"""Each kind of job as a one-machine script in NumPy, SciPy and pandas: python benchmarks/peers.py KIND SIZE.

They read the inputs of `interfaces.py` from the current folder, and compute only a job's headline values.
Each yields the share that it has done. A long one is stopped, and the seconds that it still needed are
written to `unfinished.txt`.
"""

import itertools
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.spatial.distance import cdist

from planarch_dask.physics.mass_radius import mass_from_radius

DRAWS = 10_000
PATIENCE = 6  # seconds


def points_of(system, period, radius):
    """From planets in order of system, with the attributes that our own `Points` has."""
    offsets = np.flatnonzero(np.diff(system, prepend=-1, append=-1))
    owner = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    coordinates, weights = np.log10(np.column_stack([period, radius])), np.asarray(radius) ** (1 / 0.55)
    weights = weights / np.bincount(owner, weights)[owner]
    energy = np.zeros(len(offsets) - 1)
    for lag in range(1, np.diff(offsets).max()):
        apart = np.hypot(*(coordinates[lag:] - coordinates[:-lag]).T) * (owner[lag:] == owner[:-lag])
        energy += np.bincount(owner[lag:], 2 * weights[lag:] * weights[:-lag] * apart, len(energy))
    return SimpleNamespace(
        coordinates=coordinates, weights=weights, offsets=offsets, energy=energy, n_systems=len(energy)
    )


def read_points(path):
    return points_of(*(values.to_numpy() for _, values in pd.read_csv(path, usecols=range(3)).items()))


def scipy_blocks(a, b):
    """`cdist` and sparse sums, in blocks of rows that stay in cache."""

    def summing(points):
        return scipy.sparse.csr_array((points.weights, np.arange(len(points.weights)), points.offsets))

    rows, columns = summing(a), summing(b)
    for start in range(0, a.n_systems, 16):
        systems = slice(start, min(start + 16, a.n_systems))
        planets = slice(a.offsets[systems.start], a.offsets[systems.stop])
        cross = (rows[systems, planets] @ cdist(a.coordinates[planets], b.coordinates)) @ columns.T
        yield np.sqrt(np.maximum(2 * cross - a.energy[systems, None] - b.energy, 0))


def mean_wed(a, b):
    return sum(block.sum() for block in scipy_blocks(a, b)) / (a.n_systems * b.n_systems)


def scipy_iced(a, b, within_a=None):
    return np.sqrt(abs(2 * mean_wed(a, b) - (within_a or mean_wed(a, a)) - mean_wed(b, b)))


def numpy_grid(sensitivity, counts, axes):
    """ln L at every point, a slab at a time so that the arrays stay small. Broadcasting spares it a mesh."""
    f_1, f_2, f_3 = np.ix_(*axes[:3])
    for f_4 in axes[3]:
        fractions = (1 - f_1 - f_2 - f_3 - f_4, f_1, f_2, f_3, f_4)
        with np.errstate(divide="ignore"):
            expected = (sum(s * f for s, f in zip(line, fractions, strict=True)) for line in sensitivity)
            yield sum(n * np.log(share) for n, share in zip(counts, expected, strict=True))


def numpy_prediction(periods, radii, inclinations, rng, star_mass=0.9, star_radius=0.85):
    """The paper's model for one system as one would first vectorise it, with one cluster of radii.

    It does less than `predict`: no regions, modes, intervals or errors, and no scatter in mass.
    """

    def spacing_law(ratio):
        axis_ratio = np.clip(ratio, 1.0001, 10) ** (2 / 3)
        return np.exp(-0.5 * ((np.log(2 * (axis_ratio - 1) / (axis_ratio + 1)) + 0.9) / 0.41) ** 2)

    def draw(grid, density):
        cumulative = density.cumsum()
        return np.interp(rng.random(DRAWS), cumulative / cumulative[-1], grid)

    grid = np.arange(5, 7301) / 10
    region = np.searchsorted(periods, grid)
    density = spacing_law(grid / periods[np.maximum(region - 1, 0)])
    density *= np.where(region < len(periods), spacing_law(periods[region % len(periods)] / grid), 1)
    density = np.where(region == 0, (grid / 12) ** np.where(grid < 12, 1.6, -0.9), density)
    masses = mass_from_radius(radii, "ning2018")[:, None]
    axes, known = grid ** (2 / 3), periods[:, None] ** (2 / 3)
    spacing = 2 * abs(axes - known) / (axes + known) * (1e6 * star_mass / (masses + masses.mean())) ** (1 / 3)
    period = draw(grid, density * (spacing >= 8).all(axis=0))

    sizes = np.linspace(0.5, 5, 451)
    radius = draw(sizes, np.exp(-0.5 * ((np.log(sizes) - np.log(radii).mean()) / 0.3) ** 2) / sizes)
    offset = np.maximum(abs(inclinations[:, None] - np.arange(1801) / 10) - 2, 0)
    plane = (offset * np.exp(-0.5 * offset**2)).sum(axis=0).argmax() / 10
    isotropic = rng.random(DRAWS) < 0.38 * max(4 - len(periods), 0) / 3
    angle = np.where(
        isotropic, np.arccos(rng.uniform(-1, 1, DRAWS)), np.radians(plane + rng.rayleigh(2, DRAWS))
    )
    mass = mass_from_radius(radius, "ning2018")
    axis = (star_mass * (period / 365.25) ** 2) ** (1 / 3)
    transits = abs(np.cos(angle)) < (star_radius + radius / 109) / (215 * axis)
    depth, amplitude = (
        (radius / 109 / star_radius) ** 2,
        0.0895 * mass * np.sin(angle) / np.sqrt(axis * star_mass),
    )
    return period, radius, mass, angle, transits, depth, amplitude


def numpy_survey(stars, rng):
    """The period-ratio model, with plain lognormal laws, as a transit survey sees it."""
    shape = round(0.4 * stars), 10
    spacing = np.minimum(rng.lognormal(-0.9, 0.41, shape), 1.99)
    ratio = ((2 + spacing) / (2 - spacing)) ** 1.5
    ratio[:, 0] = rng.lognormal(2.9, 1.1, len(ratio))
    period = ratio.cumprod(axis=1)
    system, _ = inside = np.nonzero(period < 730)
    period = period[inside]
    radius = rng.lognormal(0.2, 0.55, len(ratio))[system] * rng.lognormal(0, 0.3, len(period))
    tilt, node = np.radians(rng.rayleigh(2, len(period))), rng.uniform(0, 2 * np.pi, len(period))
    plane = rng.uniform(-1, 1, len(ratio))[system]
    cosine = np.cos(tilt) * plane + np.sin(tilt) * np.sqrt(1 - plane**2) * np.cos(node)
    transits = abs(cosine) < 1.09 / (215 * (period / 365.25) ** (2 / 3))
    snr = 10 * (radius / 1.25) ** 2 * (period / 10) ** -0.37 / rng.lognormal(0, 0.85, len(ratio))[system]
    seen = transits & (rng.uniform(7.1, 12.1, len(snr)) < snr)
    return system[seen], period[seen], radius[seen]


def kept(values, count):
    """Takes `count` values in turn, and saves them."""
    found = []
    for value in values:
        found.append(value)
        yield len(found) / count
    np.save("peer.npy", np.concatenate(found, axis=None))


def compare(_):
    reference, paths = read_points("a.csv"), list(Path("sims").iterdir())
    own = mean_wed(reference, reference)
    yield from kept((scipy_iced(reference, read_points(path), own) for path in paths), len(paths))


def wed(_):
    points = read_points("a.csv")
    yield from kept(scipy_blocks(points, points), -(-points.n_systems // 16))


def iced_matrix(_):
    catalogues = [read_points(path) for path in Path("sims").iterdir()]
    pairs = list(itertools.combinations_with_replacement(catalogues, 2))
    yield from kept(itertools.starmap(mean_wed, pairs), len(pairs))


def ingest(_):
    pd.concat({path.stem: pd.read_csv(path) for path in Path("sims").iterdir()}).to_parquet("peer.parquet")
    yield 1


def explore(_):
    """The map, the tree, and 10,000 shuffles for each of seven properties."""
    from scipy.sparse.csgraph import minimum_spanning_tree
    from sklearn.manifold import TSNE

    def centred(matrix):
        return matrix - matrix.mean(0) - matrix.mean(1)[:, None] + matrix.mean()

    points, rng = read_points("a.csv"), np.random.default_rng(0)
    matrix = np.concatenate(list(scipy_blocks(points, points)))
    TSNE(metric="precomputed", init="random", perplexity=min(30, (len(matrix) - 1) / 3)).fit(matrix)
    minimum_spanning_tree(matrix)
    a, b = centred(matrix), centred(abs(points.energy[:, None] - points.energy))
    orders = (rng.permutation(len(a)) for _ in range(70_000))
    yield from kept((np.vdot(a, b[order][:, order]) for order in orders), 70_000)


def perturb(draws):
    planets, rng = pd.read_csv("a.csv"), np.random.default_rng(0)
    system, values = planets["system"].to_numpy(), planets[["period", "radius"]].to_numpy().T
    original = points_of(system, *values)
    own = mean_wed(original, original)
    copies = (points_of(system, *values * 10 ** rng.normal(0, 0.1, values.shape)) for _ in range(3 * draws))
    yield from kept((scipy_iced(original, copy, own) for copy in copies), 3 * draws)


def multiplicity(_):
    """No program does this job, so the baseline only reads its tables."""
    for path in Path("survey").iterdir():
        pd.read_csv(path)
    yield 1


def likelihood_grid(points):
    """Of typical counts: the values do not bear on the time."""
    from scipy.stats import binom

    list(multiplicity(None))
    sensitivity, axes = binom.pmf(*np.indices((5, 5)), 0.7), [np.linspace(0.01, 0.2, points)] * 4
    slabs = numpy_grid(sensitivity, [130, 45, 18, 5, 2], axes)
    yield from kept((slab.max(axis=0) for slab in slabs), points)


def read_systems():
    planets = pd.read_csv("a.csv")
    starts = np.flatnonzero(np.diff(planets["system"])) + 1
    return np.split(planets[["period", "radius", "inclination"]].to_numpy().T, starts, axis=1)


def predict(_):
    systems, rng = read_systems(), np.random.default_rng(0)
    yield from kept((np.array(numpy_prediction(*system, rng), "f4") for system in systems), len(systems))


def hindcast(_):
    """As the paper does it: predict without each planet, and count the draws below its period."""
    cases = [(system, planet) for system in read_systems() for planet in range(system.shape[1])]
    rng = np.random.default_rng(0)
    below = (numpy_prediction(*np.delete(system, k, 1), rng)[0] < system[0, k] for system, k in cases)
    yield from kept(map(np.mean, below), len(cases))


def simulate(stars):
    rng, blocks = np.random.default_rng(0), stars // 40_000
    yield from kept((numpy_survey(40_000, rng) for _ in range(blocks)), blocks)


def fit(simulations):
    reference, rng = read_points("a.csv"), np.random.default_rng(0)
    own = mean_wed(reference, reference)
    catalogues = (points_of(*numpy_survey(20_000, rng)) for _ in range(simulations))
    yield from kept((scipy_iced(reference, catalogue, own) for catalogue in catalogues), simulations)


def unfinished_seconds(shares):
    """Judged from the pace after the first step, which includes setting up."""
    first, start = next(shares), time.perf_counter()
    for share in shares:
        if (spent := time.perf_counter() - start) > PATIENCE and share < 1:
            return spent * (1 - share) / (share - first)
    return 0


if __name__ == "__main__":
    job = globals()[sys.argv[1].replace("-", "_")]
    Path("unfinished.txt").write_text(str(unfinished_seconds(job(int(sys.argv[2])))))
