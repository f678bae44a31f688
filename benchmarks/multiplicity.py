"""Speed of the multiplicity fit and the likelihood grid. Parts: grid, reduce, store, classes."""

import signal
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import planarch_dask as pa

from peers import numpy_grid
from timing import PLANARCH, process, python, row, run_parts, seconds

GRID = [*PLANARCH, "likelihood-grid", "dataset:cls"]
READ = """
import dask.array, scipy.stats, xarray, pandas as pd
from planarch_dask.catalogue.datasets import dataset_folder
folder = dataset_folder("cls")
pd.read_parquet(folder / "injections.parquet")
pd.read_csv(folder / "planet_list.csv"), pd.read_csv(folder / "stellar_parameters.csv")
"""


def grid():
    fit = pa.survey_multiplicity(pa.read_survey("dataset:cls"), "all_giant").squeeze()
    axes = pa.likelihood_grid(fit, points=51)
    inputs = fit.sensitivity.values, fit.counts.values, [axes[f"F_{k}"].values for k in range(1, 5)]
    plain = 51**4 / seconds(lambda: list(numpy_grid(*inputs)))
    for points in (51, 121):
        lazy = pa.likelihood_grid(fit, points=points, profiles_only=True)
        ours = points**4 / seconds(lambda lazy=lazy: lazy.compute(scheduler="sync"), 2)
        row(
            f"Grid of {points}⁴ with all profiles, one core",
            f"{ours:.2g} points/s, {ours / plain:.1f}× NumPy",
            "10×",
        )


def reduce():
    wall, peak = process(*GRID, "--points", 317, "--profiles-only")
    row("10¹⁰ grid points to their profiles, by command", f"{wall:.1f} s, {peak:.2f} GB", "under 1 GB")


def store():
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "grid.zarr")
        command = [*GRID, "--points", "178", "--out", str(out)]

        def chunks():
            return {path: path.stat().st_mtime_ns for path in out.glob("delta_log_likelihood/c/*/0/0/0")}

        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
            while first.poll() is None and len(chunks()) < 30:
                time.sleep(0.02)
            first.send_signal(signal.SIGKILL)
        killed, before = time.perf_counter() - start, chunks()
        wall, peak = process(*command)
        after = chunks()
        stored = pa.open_result(out)
        assert stored.delta_log_likelihood.max() == stored.profile_F_1.max()
        kept = sum(after[path] == written for path, written in before.items())
        row(
            "10⁹ grid points to Zarr, killed and resumed",
            f"{killed:.1f} s + {wall:.1f} s, {peak:.2f} GB; kept {kept} of {len(after)} chunks",
            "resumes",
        )


def classes():
    floor = min(python(READ)[0] for _ in range(2))
    command = [*PLANARCH, "multiplicity", "dataset:cls"]
    wall = min(process(*command)[0] for _ in range(2))
    row(
        "Seven classes, exact intervals, by command",
        f"{wall:.2f} s, {wall / floor:.2f}× importing and reading",
        "3×",
    )
    row("The same with 2,000 bootstrap resamples", f"{process(*command, '--bootstrap', 2000)[0]:.2f} s")


def main():
    warnings.simplefilter("ignore", pa.Notice)
    run_parts(grid, reduce, store, classes)


if __name__ == "__main__":
    main()
