"""The speed of simulating, observing and fitting.

python benchmarks/population.py [simulating] [scaling] [fitting] [long_fit]
"""

import os
import time
import warnings

import dask

import planarch_dask as pa

from timing import python, row, run_parts, seconds, use_one_core

STARS = 80_000
PRIORS = {"log_rate_clusters": (-1, 0.5), "power_law_P": (-1, 1.5), "f_high_incl": (0, 0.8)}


def simulating():
    use_one_core()
    kepler = pa.read_catalogue("dataset:kepler-dr25")
    for model in ("period-ratio", "clustered"):

        def direct(model=model):
            return pa.simulate(model, STARS, observe="kepler").compute()

        seen = direct()
        comparing = seconds(lambda seen=seen: pa.iced(kepler, seen), 5)
        for way, call in {
            "simulate(observe=...)": direct,
            "observe(simulate())": lambda model=model: pa.observe(pa.simulate(model, STARS)),
        }.items():
            took = seconds(call, 5)
            measured = (
                f"{took * 1e3:.0f} ms, {took / comparing:.1f}× its ICED with DR25 ({comparing * 1e3:.0f} ms)"
            )
            row(f"80,000 stars, {model}, {way}", measured, "10× or less")


def scaling():
    for stars in (1_000_000, 10_000_000):
        wall, memory = python(
            f"import planarch_dask as pa; pa.simulate('clustered', {stars}, observe='kepler')"
        )
        row(f"{stars:,} stars, clustered and observed, in a fresh process", f"{wall:.1f} s, {memory:.2f} GB")


def fit(stars, simulations):
    """Wall and CPU seconds of one generation's simulations."""
    stages = []

    def timed(stage):
        start = time.perf_counter(), time.process_time()
        done = stage.compute()
        stages.append((time.perf_counter() - start[0], time.process_time() - start[1]))
        return done

    settings = {"priors": PRIORS, "stars": stars, "simulations": simulations, "draws": 12, "keep": timed}
    pa.fit_population("dataset:kepler-dr25", method="rejection", dtype="float32", **settings)
    return stages[1]


def fitting():
    cores = os.cpu_count()
    fit(10_000, 12)
    with dask.config.set(scheduler="sync"):
        alone, _ = fit(STARS, 120)
    wall, cpu = fit(STARS, 120)
    row(
        f"A generation on {cores} threads",
        f"{alone / wall:.2f}× one core, {cpu / wall / cores:.0%} busy",
        "80%",
    )


def long_fit():
    """Of the cheaper model, which leaves more of the time to Python and so is the harder to spread."""
    priors = {"period_break": (4, 30), "system_share": (0.1, 0.9), "isotropic_share": (0, 0.8)}
    cuts = {"period": (3, 300), "radius": (0.5, 10)}
    for simulations in (1000, 10_000):
        before = sum(os.times()[2:4])
        wall, memory = python(
            "import planarch_dask as pa\n"
            f"pa.fit_population('dataset:kepler-dr25', 'period-ratio', priors={priors}, stars={STARS}, "
            f"select={cuts}, dtype='float32', simulations={simulations})"
        )
        busy = (sum(os.times()[2:4]) - before) / wall / os.cpu_count()
        row(f"A fit of {simulations:,} simulations", f"{wall:.0f} s, {busy:.0%} busy, {memory:.2f} GB", "80%")


if __name__ == "__main__":
    warnings.simplefilter("ignore", pa.Notice)
    run_parts(simulating, scaling, fitting, long_fit)
