"""The analyses of one catalogue against their peers: python benchmarks/explore.py [PART ...]."""

import sys
import time
import warnings
from functools import partial
from pathlib import Path

import dask
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

import planarch_dask as pa
from planarch_dask.similarity.kernel import wed_block

from timing import python, row, run_parts, seconds, synthetic

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import naive_analyses as naive


def cks():
    return pa.read_catalogue("dataset:cks-gf20", columns={"radius": "koi_prad"}).select(min_planets=3)


def once(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def on_cores(function):
    """Seconds on one core, and on all."""
    with dask.config.set(scheduler="sync"):
        alone = seconds(function)
    return alone, seconds(function)


def against(peer, ours, unit="ms", scale=1e3):
    one, every = (f"{scale * time:.3g} {unit} ({peer / time:.0f}×)" for time in ours)
    return f"{one} on one core, {every} on all; the peer {scale * peer:,.0f} {unit}"


def dcor():
    import dcor as peer

    for size, shuffles, peer_shuffles, target in [(129, 10_000, 2000, "15×"), (2000, 2048, 30, "")]:
        catalogue = cks() if size == 129 else synthetic(size)
        matrix, values = pa.wed_matrix(catalogue).values, pa.measures(catalogue).monotonicity.values
        ours = np.array(on_cores(partial(pa.dcor, matrix, values, shuffles))) / shuffles
        # The package takes no distances. The work of its shuffles is the same for any vectors.
        test = partial(peer.independence.distance_covariance_test, matrix[:, :2], values)
        theirs = seconds(partial(test, num_resamples=peer_shuffles), 2) - seconds(test, 2)
        job = f"dCor test of {size:,} systems, a shuffle, against the dcor package"
        row(job, against(theirs / peer_shuffles, ours, "µs", 1e6), target)


def sequence():
    catalogue = synthetic(5000)
    matrix = pa.wed_matrix(catalogue).values
    theirs = once(partial(minimum_spanning_tree, matrix))
    for name, given in {"a catalogue, WEDs included": catalogue, "a matrix": matrix}.items():
        job = f"`sequence` of 5,000 systems from {name}, against SciPy's dense spanning tree alone"
        row(job, against(theirs, on_cores(partial(pa.sequence, given))), "20×")


def measures():
    def loop(catalogue):
        columns = "period", "mass", "radius", "star_mass", "star_radius", "duration", "duration_error"
        parts = [np.split(catalogue[key], catalogue.offsets[1:-1]) for key in columns]
        for period, mass, *transits in zip(*parts, strict=True):
            naive.measures(period, mass, transits[1][0])
            naive.flatness(period, *transits)

    each = seconds(partial(loop, cks()), 2) / 129
    many = synthetic(100_000)
    hours = np.random.default_rng(0).uniform(0.7, 1.8, many.n_planets) * many["period"] ** (1 / 3)
    for catalogue in (cks(), many.assign(duration=hours, duration_error=hours / 20)):
        ours = seconds(partial(pa.measures, catalogue)) / catalogue.n_systems
        job = f"Seven measures of {catalogue.n_systems:,} systems, against a loop with SciPy"
        row(job, f"{1e6 * ours:.2g} µs a system ({each / ours:.0f}×); the loop {1e6 * each:.0f} µs", "50×")


def perturb():
    catalogue = cks()
    points = pa.Metric().points(synthetic(2048))
    a_pair_of_planets = seconds(partial(wed_block, points, points)) / len(points.weights) ** 2
    # Each copy against the original, and half its own pairs. The third test keeps half the planets.
    kernel = 1000 * catalogue.n_planets**2 * (1.5 + 1.5 + 0.625) * a_pair_of_planets
    one, every = on_cores(lambda: pa.perturb(catalogue).compute())
    measured = (
        f"{one:.2f} s on one core, {one / kernel:.2f}× the kernel's {kernel:.2f} s; {every:.2f} s on all"
    )
    row("Fig. 5's 3,000 catalogues", measured, "within 2×")


def at_100_000(name):
    wall, memory = python(f"import timing, planarch_dask as pa; pa.{name}(timing.synthetic(100_000))")
    row(f"`{name}` of 100,000 systems, whole process", f"{wall:.0f} s, {memory:.2f} GB", "under 1 GB")


def large():
    at_100_000("sequence")
    at_100_000("neighbours")


def main():
    warnings.simplefilter("ignore", pa.Notice)
    run_parts(dcor, sequence, measures, perturb, large)


if __name__ == "__main__":
    main()
