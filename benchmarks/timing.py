"""How every benchmark measures and reports: ratios within one run, on an otherwise idle machine."""

import os
import subprocess
import sys
import time
from pathlib import Path

PLANARCH = [sys.executable, "-m", "planarch_dask"]
# A process inherits its parent's peak memory, so it is started from a small one.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(function, repeats=3):
    """The best of a few calls, after one that compiles and fills caches."""
    function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, **options):
    """Wall seconds and peak memory in GB (of its largest process) of a fresh process, start-up included."""
    launched = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    done = subprocess.run(launched, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(done.stderr)
    taken, peak = map(float, done.stdout.split())
    return taken, peak / (1e9 if sys.platform == "darwin" else 1e6)


def python(code):
    """`process` for a Python program, which may import this module."""
    return process(
        sys.executable, "-c", f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{code}"
    )


def row(job, measured, target=""):
    """One line of the table in docs/performance.md."""
    print(f"| {job} | {measured} | {target} |", flush=True)


def run_parts(*parts, arguments=()):
    """Run the parts that the command line names, or all, each in a process of its own.

    Otherwise one would slow the next: threads stay pinned, and a Dask cluster leaves its allocator setting.
    """
    named = {part.__name__: part for part in parts}
    if len(sys.argv) == 2:
        named[sys.argv[1]](*arguments)
        return
    for name in sys.argv[1:] or named:
        subprocess.run([sys.executable, sys.argv[0], name], check=True)


def use_one_core():
    """Keep this process, and the threads that it starts, on one core, where the system allows."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


MULTIPLICITIES = {
    "Kepler-like": {3: 0.66, 4: 0.22, 5: 0.095, 6: 0.02, 7: 0.005},
    "mostly single": {1: 0.75, 2: 0.16, 3: 0.06, 4: 0.03},
    "20-planet": {20: 1},
}


def synthetic(n_systems, mix="Kepler-like", seed=0):
    """A catalogue of random systems. Kepler-like ones have three to seven planets, 3.5 on average."""
    import numpy as np

    from planarch_dask.catalogue.catalogue import Catalogue

    rng, shares = np.random.default_rng(seed), MULTIPLICITIES[mix]
    multiplicity = rng.choice(list(shares), n_systems, p=list(shares.values()))
    owner = np.repeat(np.arange(n_systems), multiplicity)
    period, radius = 10 ** rng.normal(1.2, 0.45, owner.size), 10 ** rng.normal(0.28, 0.2, owner.size)
    columns = {
        "period": period[np.lexsort((period, owner))],
        "radius": radius,
        "mass": radius**2 * rng.lognormal(0.3, 0.3, owner.size),
        "eccentricity": rng.rayleigh(0.04, owner.size),
        "inclination": 90 - rng.rayleigh(1, owner.size),
        "star_mass": rng.uniform(0.7, 1.3, n_systems)[owner],
        "star_radius": rng.uniform(0.7, 1.4, n_systems)[owner],
    }
    return Catalogue.from_ragged(np.arange(n_systems), multiplicity, columns, name=f"synthetic{seed}")
