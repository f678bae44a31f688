"""The WED kernel, matrices and ICED, beside the core's limit and their peers.

python benchmarks/distances.py [kernel] [libraries] [cores] [command] [memory]
"""

import os
import tempfile

# One thread for every peer: the figures are per core.
os.environ |= {
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false",
    "JAX_ENABLE_X64": "1",
    "OMP_NUM_THREADS": "1",
}

import dask
import numba
import numpy as np
from scipy.spatial.distance import cdist

import planarch_dask as pa
from planarch_dask.similarity.kernel import add_sums, fill_block, make_tile, tile_slices

from peers import scipy_blocks, scipy_iced
from timing import PLANARCH, process, python, row, run_parts, seconds, synthetic, use_one_core

METRICS = {
    2: pa.Metric(),
    3: pa.Metric(["log_period", "log_radius", "eccentricity"]),
    5: pa.Metric(["log_period", "log_radius", "eccentricity", "log_mass", "inclination"]),
}
CASES = [("Kepler-like", 2), ("mostly single", 2), ("20-planet", 2), ("Kepler-like", 3), ("Kepler-like", 5)]


@numba.njit(fastmath={"reassoc", "nsz"})
def roots(values, out, repeats):
    for _ in range(repeats):
        for i in range(len(values)):
            out[i] = np.sqrt(values[i])


def seconds_per_root(dtype):
    values = np.linspace(1, 2, 1024, dtype=dtype)
    out = values.copy()
    return seconds(lambda: roots(values, out, 20_000), 5) / (1024 * 20_000)


def padded(points):
    """(system, slot, axis) and (system, slot), with weightless padding: the layout that JAX needs."""
    multiplicity = np.diff(points.offsets)
    filled = np.arange(multiplicity.max()) < multiplicity[:, None]
    coordinates, weights = np.zeros((*filled.shape, points.coordinates.shape[1])), np.zeros(filled.shape)
    coordinates[filled], weights[filled] = points.coordinates, points.weights
    return coordinates, weights


def jax_matrices(a, b):
    """As one would write it, with `vmap`; and tuned, unrolled so that XLA makes one vector loop of it."""
    import jax
    import jax.numpy as jnp

    def finished(cross):
        return jnp.sqrt(jnp.maximum(2 * cross - a.energy[:, None] - b.energy, 0))

    def energy(x, w, y, v):
        return jnp.sum(w[:, None] * v * jnp.sqrt(jnp.sum((x[:, None] - y) ** 2, axis=-1)))

    @jax.jit
    def plain(x, w, y, v):
        return finished(jax.vmap(jax.vmap(energy, (None, None, 0, 0)), (0, 0, None, None))(x, w, y, v))

    @jax.jit
    def tuned(x, w, y, v):
        def one_slot(total, slot):
            place, weight = slot
            for j in range(len(y)):
                square = sum((place[d][:, None] - y[j, d]) ** 2 for d in range(len(place)))
                total += weight[:, None] * v[j] * jnp.sqrt(square)
            return total, None

        return finished(jax.lax.scan(one_slot, jnp.zeros((a.n_systems, b.n_systems)), (x, w))[0])

    by_system = [jnp.asarray(part) for part in (*padded(a), *padded(b))]
    by_slot = [jnp.moveaxis(part, 0, -1) for part in by_system]
    return lambda: plain(*by_system).block_until_ready(), lambda: tuned(*by_slot).block_until_ready()


def loop_wed(x, y):
    """One pair in Python, as the authors' program does: three distance tables and their weighted sums."""

    def energy(p, q):
        return p[:, -1] / p[:, -1].sum() @ cdist(p[:, :-1], q[:, :-1]) @ (q[:, -1] / q[:, -1].sum())

    x, y = np.array(x), np.array(y)
    return np.sqrt(abs(2 * energy(x, y) - energy(x, x) - energy(y, y)))


def kernel_seconds(a, b, dtype):
    """To fill a block, and to sum one."""
    tiles = [(b.part(part), make_tile(b.part(part), dtype), part.start) for part in tile_slices(b.n_systems)]
    block, sums = np.zeros((a.n_systems, b.n_systems), dtype), np.zeros(a.n_systems)
    filling = seconds(lambda: [fill_block(a, part, tile, block, first) for part, tile, first in tiles], 7)
    return filling, seconds(lambda: [add_sums(a, part, tile, sums) for part, tile, _ in tiles], 7), block


def kernel():
    use_one_core()
    root = seconds_per_root(np.float64)
    for mix, axes in CASES:
        sizes = (128, 1024) if mix == "20-planet" else (1024, 2048)
        a, b = (METRICS[axes].points(synthetic(size, mix, seed)) for seed, size in enumerate(sizes))
        limit = root * (len(a.weights) * len(b.weights) + a.n_systems * b.n_systems)
        filling, summing, block = kernel_seconds(a, b, np.float64)
        plain, tuned = jax_matrices(a, b)
        np.testing.assert_allclose([plain(), tuned()], [block, block], atol=1e-7)
        row(
            f"Kernel: {mix}, {axes} coordinates",
            f"{filling / block.size * 1e9:.1f} ns a pair; {limit / filling:.0%} of the √ limit "
            f"({limit / summing:.0%} when summing); "
            f"{seconds(plain) / filling:.1f}× JAX ({seconds(tuned) / filling:.1f}× hand-tuned JAX); "
            f"float32 {filling / kernel_seconds(a, b, np.float32)[0]:.1f}× faster",
            "80%; 4×; 2×" if (mix, axes) == CASES[0] else "",
        )


def libraries():
    use_one_core()
    for mix, axes in CASES:
        size, metric = {"20-planet": 800, "mostly single": 6000}.get(mix, 4000), METRICS[axes]
        a, b = synthetic(size, mix, 2), synthetic(size, mix, 3)
        x, y = metric.points(a), metric.points(b)
        systems = np.split(np.column_stack([x.coordinates, x.weights]), x.offsets[1:-1])[:40]
        loop = seconds(lambda: [loop_wed(p, q) for p in systems for q in systems]) / 40**2  # noqa: B023
        with dask.config.set(scheduler="sync"):
            matrix = seconds(lambda: pa.wed_matrix(a, b, metric=metric).compute())  # noqa: B023
            iced = seconds(lambda: pa.iced(a, b, metric=metric))  # noqa: B023
        peer_matrix = seconds(lambda: np.concatenate(list(scipy_blocks(x, y))), 1)  # noqa: B023
        peer_iced = seconds(lambda: scipy_iced(x, y), 1)  # noqa: B023
        row(
            f"`wed_matrix`; `iced`: {mix}, {axes} coordinates",
            f"{peer_matrix / matrix:.1f}×; {peer_iced / iced:.1f}× SciPy. "
            f"{loop * size**2 / matrix:,.0f}×; {loop * 3 * size**2 / iced:,.0f}× a Python loop",
            "4×; 6×. 2,000×" if (mix, axes) == CASES[0] else "",
        )


def cores():
    a, b = synthetic(10_000, seed=4), synthetic(10_000, seed=5)
    for name, job in ("iced", lambda: pa.iced(a, b)), ("wed_matrix", lambda: pa.wed_matrix(a, b).compute()):
        times = []
        for workers in 1, 2:
            with dask.config.set(scheduler="threads", num_workers=workers):
                times.append(seconds(job, 2))
        row(f"`{name}` of 10,000 systems, two cores", f"{times[0] / times[1]:.2f}× one", "1.8×")


def command():
    heavy = "import numba, zarr, xarray, dask.array, pyarrow.csv, pydantic, typer, rich"
    job = "compare dataset:kepler-dr25 dataset:syssim-2019 dataset:epos-2020 --period 3 300 --radius 0.5 10"
    with tempfile.TemporaryDirectory() as folder:
        flags = [*job.split(), "--min-planets", 3, "--out"]
        whole = min(process(*PLANARCH, *flags, f"{folder}/{trial}.zarr")[0] for trial in range(3))
    imports = min(python(heavy)[0] for _ in range(3))
    row(
        "Kepler against 101 catalogues, as a command",
        f"{whole:.1f} s, {whole / imports:.1f}× its imports",
        "4×",
    )
    row("`planarch --help`", f"{min(process(*PLANARCH, '--help')[0] for _ in range(3)):.2f} s")


def memory():
    start = "import planarch_dask as pa; from timing import synthetic; "
    with tempfile.TemporaryDirectory() as folder:
        taken, peak = python(
            start + f"pa.save(pa.wed_matrix(synthetic(50_000), dtype='float32'), '{folder}/m')"
        )
        row("50,000 × 50,000 float32 matrix to Zarr (10 GB)", f"{peak:.2f} GB, {taken:.0f} s", "1.5 GB")
        opening = seconds(lambda: pa.open_result(f"{folder}/m"))
        reading = seconds(lambda: pa.open_result(f"{folder}/m").wed[31_416].values)
        row("Opening that store; and reading one row", f"{opening * 1e3:.0f} ms; {reading * 1e3:.0f} ms")
    taken, peak = python(start + "pa.iced(synthetic(100_000, seed=1), synthetic(100_000, seed=2))")
    row("ICED of two 100,000-system catalogues", f"{peak:.2f} GB, {taken:.0f} s", "1 GB")


if __name__ == "__main__":
    run_parts(kernel, libraries, cores, command, memory)
