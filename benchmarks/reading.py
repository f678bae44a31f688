"""Reading and ingesting catalogues: `python benchmarks/reading.py [files] [many] [memory]`."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.csv

import planarch_dask as pa
from planarch_dask.catalogue.locations import locate
from planarch_dask.catalogue.sources import as_sources

from timing import PLANARCH, process, row, run_parts, seconds

SYSSIM_HEADER_LINES = 23


def write_catalogue(path, n_planets, seed):
    """A file in SysSim's format, with its seven columns and full-length numbers."""
    rng = np.random.default_rng(seed)
    target = np.sort(rng.integers(0, 1 + int(n_planets / 1.4), n_planets))
    columns = {
        "target_id": target,
        "star_id": target % 80_000,
        "period": 10 ** rng.uniform(0.5, 2.5, n_planets),
        "depth": 10 ** rng.uniform(-4, -2.5, n_planets),
        "duration": rng.uniform(0.05, 0.4, n_planets),
        "star_mass": rng.uniform(0.7, 1.3, n_planets).round(3),
        "star_radius": rng.uniform(0.7, 1.5, n_planets).round(7),
    }
    with path.open("wb") as file:
        file.write(f"# num_targets_sim_pass_one: 80000\n# seed: {seed}\n".encode())
        pyarrow.csv.write_csv(pyarrow.table(columns), file)


def files(_):
    paths = [file.path for file in locate("dataset:syssim-2019")]
    options = pyarrow.csv.ReadOptions(skip_rows=SYSSIM_HEADER_LINES)
    bare = seconds(lambda: [pyarrow.csv.read_csv(path, options) for path in paths], repeats=5)
    ours = seconds(lambda: [pa.read_catalogue(path) for path in paths], repeats=5)
    target = f"at most 1.5 × {bare:.2f} s (bare pyarrow.csv) + 0.2 s = {1.5 * bare + 0.2:.2f} s"
    row("Read the 100 SysSim files into Catalogues", f"{ours:.2f} s", target)


def many(folder):
    for seed in range(10_000):
        write_catalogue(folder / f"run{seed}.csv", 100, seed)
    row("Hash 10,000 small files and read their headers", f"{seconds(lambda: as_sources(folder), 1):.1f} s")


def memory(folder):
    for count in (2_500, 1):
        inputs, store = folder / f"in-{count}", folder / f"{count}.zarr"
        inputs.mkdir()
        for seed in range(count):
            write_catalogue(inputs / f"run{seed}.csv", 5_000_000 // count, seed)
        wall, peak = process(*PLANARCH, "ingest", inputs, "--out", store)
        job = f"Ingest 5 million planets from {count:,} file{'s' * (count > 1)}"
        row(job, f"{wall:.1f} s, {peak:.2f} GB", "under 2 GB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run_parts(files, many, memory, arguments=[Path(folder)])
