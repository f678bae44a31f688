"""Speed and memory of `predict`. Arguments choose parts: batch, planets, store (which writes 5 GB)."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import planarch_dask as pa

from peers import numpy_prediction
from timing import PLANARCH, process, row, run_parts, seconds


def systems(count, planets, seed=0):
    rng = np.random.default_rng(seed)
    shape = (count, planets)
    period = rng.uniform(0.7, 3, (count, 1)) * np.exp(rng.uniform(0.35, 0.8, shape).cumsum(axis=1))
    columns = {
        "period": period,
        "radius": rng.uniform(1, 3.5, shape),
        "inclination": rng.uniform(87, 90, shape),
    }
    names = np.repeat([f"star {index}" for index in range(count)], planets)
    stars = {"star_mass": 0.9, "star_radius": 0.85}
    return pd.DataFrame({"system": names} | {key: values.ravel() for key, values in columns.items()} | stars)


def per_system(frame, scheduler="sync", **options):
    """Milliseconds, from a Catalogue to every variable in memory."""
    catalogue = pa.Catalogue.from_frame(frame)
    taken = seconds(lambda: pa.predict(catalogue, **options).compute(scheduler=scheduler), repeats=2)
    return 1e3 * taken / catalogue.n_systems


def batch():
    frame, rng = systems(512, 3), np.random.default_rng(0)
    arrays = frame[["period", "radius", "inclination"]].to_numpy().reshape(-1, 3, 3).transpose(0, 2, 1)[:100]
    plain = 1e3 * seconds(lambda: [numpy_prediction(*system, rng) for system in arrays]) / len(arrays)
    for model in ("fitted", "paper"):
        ours = per_system(frame, model=model)
        measured = f"{ours:.2f} ms a system; plain NumPy {plain:.2f} ms: {plain / ours:.1f}×"
        row(f"predict, {model}, 10,000 draws, one core", measured, "2×")
    row("predict, fitted, threads", f"{per_system(frame, 'threads'):.2f} ms a system")


def planets():
    for model in ("fitted", "paper"):
        few, many = (per_system(systems(256, count), model=model) for count in (3, 10))
        row(
            f"predict, {model}, ten planets against three",
            f"{many:.2f} ms / {few:.2f} ms = {many / few:.2f}",
            "about 1",
        )


def store():
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "systems.csv"
        systems(20_000, 3).to_csv(table, index=False)
        taken, memory = process(*PLANARCH, "predict", table, "--out", Path(folder) / "out.zarr")
    row(
        "planarch predict, 20,000 systems × 10,000 draws to Zarr", f"{taken:.0f} s, {memory:.2f} GB", "1.5 GB"
    )


def main():
    warnings.simplefilter("ignore", pa.Notice)
    run_parts(batch, planets, store)


if __name__ == "__main__":
    main()
