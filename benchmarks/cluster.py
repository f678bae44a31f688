"""What a cluster costs: python benchmarks/cluster.py [model] [dry_runs] [local]."""

import json
import math
import subprocess
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT

import planarch_dask as pa
from planarch_dask.blocks import lazy_array
from planarch_dask.jobs.capacity import check_memory
from planarch_dask.jobs.cluster import Cluster
from planarch_dask.jobs.scheduling import no_progress, scheduling
from planarch_dask.storage.chunks import TASKS_PER_SUBMISSION

from timing import PLANARCH, process, row, run_parts, seconds

WORKERS = (10, 100, 1000)
SURVEY = 'model = "period-ratio", stars = 150_000, observe = "kepler"'


def comparison(catalogues):
    return (
        f'kind = "compare"\nreference = {{ {SURVEY} }}\n'
        f"catalogues = [{{ {SURVEY}, seed = 1, realisations = {catalogues} }}]"
    )


def all_pairs(catalogues):
    return f'kind = "iced-matrix"\ncatalogues = [{{ {SURVEY}, realisations = {catalogues} }}]'


def job_file(folder, text):
    (folder / "job.toml").write_text(text)
    return folder / "job.toml"


def dry_run(folder, text):
    command = [*PLANARCH, "run", job_file(folder, text), "--out", folder / "unwritten.zarr", "--dry-run"]
    return json.loads(subprocess.run([*command, "--json"], capture_output=True, check=True).stdout)


def scheduler_cost(n_tasks=3000):
    """Processor time of the process that is client and scheduler, which no number of workers can share."""
    start = time.perf_counter()
    with scheduling(Cluster(scheduler="local", workers=1), no_progress) as scheduler:
        scheduler.connect()
        row("Start a local cluster, with TLS", f"{time.perf_counter() - start:.1f} s")
        calls = {(i,): (np.zeros, 1) for i in range(n_tasks)}
        array = lazy_array("empty", calls, [(1,) * n_tasks], float)
        start = time.process_time()
        scheduler.get(dict(array.dask), array.__dask_keys__())
        cost = (time.process_time() - start) / n_tasks
    row("Scheduler and client, for each task", f"{cost * 1e3:.2f} ms")
    return cost


def writing_cost(folder):
    def save(values):
        with tempfile.TemporaryDirectory(dir=folder) as store, scheduling(Cluster(workers=1), no_progress):
            pa.save(xr.Dataset({"values": ("x", values)}), store)

    small, large = da.arange(200, chunks=1), da.arange(2**24, chunks=2**22)
    row("Write a small chunk", f"{seconds(lambda: save(small), 1) / 200 * 1e3:.1f} ms")
    row("Write chunks of 32 MB", f"{large.nbytes / seconds(lambda: save(large), 1) / 1e6:.0f} MB/s a worker")


def model(folder):
    """Wall time is start-up, plus the workers' share or the scheduler's work, whichever is longer."""
    per_task = scheduler_cost()
    writing_cost(folder)
    jobs = {"10,000 simulated surveys against one": comparison(10_000), "All pairs of 1,000": all_pairs(1000)}
    for name, text in jobs.items():
        plan = dry_run(folder, text)
        tasks, work, longest = plan["tasks"], plan["core_seconds"], plan["longest_task_seconds"]
        # Each submission ends by waiting for its last task.
        tail = math.ceil(tasks / TASKS_PER_SUBMISSION) * longest
        times = [plan["compile_seconds"] + max(work / n, tasks * per_task) + tail for n in WORKERS]
        row(
            f"{name}: {tasks:,} tasks, {work:,.0f} core-seconds, the longest {longest:.1f} s",
            ("estimate: " if plan["whole_job"] else "estimate, at least: ")
            + ", ".join(f"{t:,.0f} s on {n:,}" for n, t in zip(WORKERS, times, strict=True)),
        )


def dry_runs(folder):
    text = comparison(100)
    start = time.perf_counter()
    plan = dry_run(folder, text)
    row("Dry run of 100 simulated surveys against one", f"{time.perf_counter() - start:.1f} s")
    taken, _ = process(*PLANARCH, "run", folder / "job.toml", "--out", folder / "run.zarr")
    foreseen = plan["seconds"] + plan["compile_seconds"]
    row("Its time with compiling, foreseen and taken", f"{foreseen:.1f} s, {taken:.1f} s")
    result = xr.Dataset({"wed": (("a", "b"), da.zeros((10**6, 10**6), chunks=4096))})
    checking = seconds(lambda: check_memory(result, Cluster(), stored=True))
    row("Check that 60,000 blocks fit in memory", f"{checking * 1e3:.1f} ms", "milliseconds")


def local(folder, catalogues_per_core=350):
    """Whole commands, with start-up and compiling."""
    job = job_file(folder, comparison(catalogues_per_core * CPU_COUNT))
    threads, cluster = (
        process(*PLANARCH, "run", job, "--scheduler", name, "--out", folder / f"{name}.zarr")[0]
        for name in ("threads", "local")
    )
    measured = f"{cluster:.0f} s against {threads:.0f} s: {cluster / threads:.2f}×"
    row("A local cluster against threads, on a long job", measured, "1.25×")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run_parts(model, dry_runs, local, arguments=[Path(folder)])
