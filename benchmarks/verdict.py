"""What `compare` costs beyond its kernel, on a cluster, and what its permutation test costs.

python benchmarks/verdict.py [cluster] [memory] [permutations]
"""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import planarch_dask as pa
from planarch_dask.similarity.sums import cross_sums, own_sums

from timing import PLANARCH, process, row, run_parts, seconds, synthetic

SYSTEMS, DISTINCT = 2000, 10


def write_catalogues(folder, count, n_systems):
    """Links to a few files spare the disk. Each is still read and compared as a catalogue of its own."""
    (folder / "runs").mkdir()
    for seed in range(DISTINCT + 1):
        frame = synthetic(n_systems, seed=seed).to_frame()[["system", "period", "radius"]]
        frame.to_csv(folder / f"{seed}.csv", index=False)
    for number in range(count):
        os.link(folder / f"{1 + number % DISTINCT}.csv", folder / f"runs/run{number}.csv")
    return folder / "0.csv", folder / "runs"


def cluster():
    count, workers = 10_000, 2
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(n_workers=workers, **options) as local,
        Client(local) as client,
    ):
        reference, runs = write_catalogues(Path(folder), count, SYSTEMS)
        a, b = (pa.Metric().points(synthetic(SYSTEMS, seed=seed)) for seed in (0, 1))

        def kernels():
            """Wall and processor seconds for one catalogue, with both workers busy."""
            work = partial(seconds, lambda: (own_sums(b), cross_sums(a, b)))
            work(1)
            start = time.thread_time()
            return work(19), (time.thread_time() - start) / 20

        def clocks():
            return np.array(
                [time.perf_counter(), time.process_time() + sum(client.run(time.process_time).values())]
            )

        kernel = np.mean(list(client.run(kernels).values()), axis=0) * count / [workers, 1]
        pa.save(pa.compare(reference, runs / "run?.csv"), Path(folder, "warm.zarr"))
        start = clocks()
        pa.save(pa.compare(reference, runs), Path(folder, "ranks.zarr"))
        taken = clocks() - start
    wall, processor = taken / kernel
    job = f"`compare`, {count:,} files of {SYSTEMS:,} systems to Zarr, two warm workers"
    row(
        job,
        f"{taken[0]:.1f} s: {wall:.2f}× the kernels' own time ({processor:.2f}× in processor time)",
        "1.3×",
    )


def memory():
    """The client holds no systems, so small catalogues show its memory as well as large ones."""
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            inputs, store = write_catalogues(Path(folder), count, 20), Path(folder, "ranks.zarr")
            _, peak = process(*PLANARCH, "compare", *inputs, "--out", store, "--scheduler", "local")
            size = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
            drawing, page = process(*PLANARCH, "report", store)[0], store.with_suffix(".html").stat().st_size
        row(
            f"`compare`, {count:,} catalogues, largest process",
            f"{peak:.2f} GB; store {size / 1e6:.1f} MB",
            "flat",
        )
        row("Its page, as a command", f"{drawing:.1f} s, {page / 1e6:.1f} MB")


def permutations():
    import dcor

    for size, shuffles in ((130, 9999), (2000, 999)):
        a, b = synthetic(size, seed=0), synthetic(size, seed=1)
        ours = seconds(lambda: pa.iced(a, b, permutations=shuffles), 2) / shuffles  # noqa: B023
        # dcor's test is of points, not systems, so it is spared the WEDs. Its shuffles cost the same.
        x, y, few = a["period"][:size, None], b["period"][:size, None], shuffles // 100
        theirs = seconds(lambda: dcor.homogeneity.energy_test(x, y, num_resamples=few), 1) / few  # noqa: B023
        job = f"Permutation test, {size:,} systems a side"
        row(job, f"{ours * 1e6:,.0f} µs a shuffle: {theirs / ours:.0f}× `dcor`'s energy test")


if __name__ == "__main__":
    run_parts(cluster, memory, permutations)
