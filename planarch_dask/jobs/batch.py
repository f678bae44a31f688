"""Workers from Slurm or PBS, through dask-jobqueue, which submits batch jobs but never asks after them."""

from __future__ import annotations

import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
import psutil
from dask.utils import parse_bytes
from distributed import Adaptive, SchedulerPlugin, Security
from distributed.core import Status
from platformdirs import user_log_path

from planarch_dask.errors import ClusterError, suggestion
from planarch_dask.jobs import worker
from planarch_dask.jobs.cluster import QUEUE_MEMORY, Cluster, Refused

JOB_ID = {"slurm": "$SLURM_JOB_ID", "pbs": "${PBS_JOBID%%.*}"}
LISTING = {"slurm": "squeue", "pbs": "qstat"}
PRIVATE_PAGE = "127.0.0.1:0"  # Dask's status pages have no TLS, and cannot be turned off
KEY = "key.pem"
SECONDS_TO_SUBMIT = 10
IDLE_SECONDS = 30  # before an adaptive cluster gives up a batch job, and with it its place in the queue


class BatchJobs(SchedulerPlugin):
    """Replaces a batch job that ends after its workers have started, and explains one that ends before."""

    def __init__(self, cluster: Cluster, folder: Path) -> None:
        self.cluster, self.folder = cluster, folder
        self.arrived: set[str] = set()
        self.advice = f"See `{LISTING[cluster.scheduler]}`, and the workers' logs in {folder}."
        self.begun: list[Any] = []
        self.jobs = _jobqueue(cluster, folder, self.begun)
        self.jobs.scheduler.add_plugin(self)

    def add_worker(self, scheduler: Any, worker: str) -> None:
        self.arrived.add(self._job_of(scheduler.workers[worker].name))

    def _job_of(self, worker_name: str) -> str:
        return worker_name.rpartition("-")[0] if self.cluster.cores > 1 else worker_name

    def submit(self) -> None:
        cluster = self.cluster
        # An adaptive cluster too submits a batch job at once, so that a refusal comes before any writing.
        self.jobs.scale(cluster.size if cluster.min_workers is None else cluster.min_workers or 1)
        self.jobs.sync(self._settled)
        self.tend()
        if cluster.min_workers is not None:
            self.jobs.adapt(
                Adaptive=_whole_jobs(cluster),
                minimum=cluster.whole_jobs(cluster.min_workers),
                maximum=cluster.size,
                wait_count=IDLE_SECONDS,
                worker_key=(lambda state: state.name.rpartition("-")[0]) if cluster.cores > 1 else None,
            )

    async def _settled(self) -> None:
        await self.jobs

    def tend(self) -> None:
        jobs = dict(self.jobs.workers)
        ended = {marker.stem for marker in self.folder.glob("*.ended")}
        over = {name: job for name, job in jobs.items() if job.refusal or job.job_id in ended}
        if spent := self.arrived & over.keys():
            self.arrived -= spent
            self.jobs.sync(self._replace, spent)
        elif over and len(over) == len(jobs):
            job = next(iter(over.values()))
            if job.refusal:
                raise Refused(f"{job.submit_command} refused the workers: {job.refusal}. Check [cluster].")
            log = self.folder / f"{job.job_id}.log"
            last = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ClusterError(
                f"Every batch job ended before its workers reached the scheduler. {log} ends: {last}\n"
                "Check cluster.prologue and cluster.interface, and that the nodes can run this Python."
            )

    def cancel_all(self) -> None:
        """After a signal during start-up, Dask may close without cancelling its batch jobs."""
        deadline = time.monotonic() + SECONDS_TO_SUBMIT
        while not all(job.job_id or job.refusal for job in self.begun) and time.monotonic() < deadline:
            time.sleep(0.05)
        for job in list(self.begun):
            if job.job_id and not (self.folder / f"{job.job_id}.ended").exists():
                subprocess.run([*shlex.split(job.cancel_command), job.job_id], capture_output=True)

    async def _replace(self, names: set[str]) -> None:
        size = len(self.jobs.plan)
        await self.jobs.scale_down(names)
        self.jobs.scale(size)


@contextmanager
def submitted(cluster: Cluster) -> Iterator[BatchJobs]:
    """The workers' logs are kept only if the cluster fails."""
    folder = _private_folder(cluster)
    keep_logs = False
    try:
        batch = BatchJobs(cluster, folder)
        try:
            with batch.jobs:
                batch.submit()
                yield batch
        finally:
            batch.cancel_all()
    except ClusterError:
        keep_logs = True
        raise
    finally:
        (folder / KEY).unlink(missing_ok=True)
        if not keep_logs:
            # Batch jobs are still ending. Once the folder has moved, they can no longer add their markers.
            with suppress(OSError):
                shutil.rmtree(folder.rename(folder.with_suffix(".done")), ignore_errors=True)


def _private_folder(cluster: Cluster) -> Path:
    logs = Path(cluster.logs or user_log_path("planarch"))
    if shlex.quote(str(logs)) != str(logs):  # dask-jobqueue writes it into scripts unquoted
        raise Refused(f"A batch script cannot name {logs}. Set cluster.logs to a path of letters and digits.")
    try:
        logs.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%dT%H%M%S-"), dir=logs))
    except OSError as error:
        raise Refused(
            f"{logs}: {error.strerror}. Set cluster.logs to a folder that the nodes share."
        ) from error


def _jobqueue(cluster: Cluster, folder: Path, begun: list[Any]) -> Any:
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        from dask_jobqueue import PBSCluster, SLURMCluster
    except ImportError as error:
        raise Refused(
            f"{cluster.scheduler} needs dask-jobqueue. Install the cluster extra: pip install '.[cluster]'."
        ) from error
    signal.signal(signal.SIGINT, on_interrupt)  # that import makes Ctrl-C exit with status 0
    kind = SLURMCluster if cluster.scheduler == "slurm" else PBSCluster
    if not shutil.which(kind.job_cls.submit_command):
        raise Refused(
            f"This machine has no {kind.job_cls.submit_command}. Run the job on a login node, "
            "or here with --scheduler threads."
        )
    if cluster.interface and cluster.interface not in (interfaces := psutil.net_if_addrs()):
        raise Refused(
            f"There is no interface '{cluster.interface}'. {suggestion(cluster.interface, interfaces)}"
        )

    stem = f'{folder}/"{JOB_ID[cluster.scheduler]}"'
    prologue = cluster.prologue or dask.config.get(f"jobqueue.{cluster.scheduler}.job-script-prologue")
    return kind(
        job_cls=_accounted_for(kind.job_cls, begun),
        job_name="planarch-worker",
        cores=cluster.cores,
        processes=cluster.cores,  # reading, simulating and sweeping hold the GIL
        memory=f"{parse_bytes(cluster.memory or QUEUE_MEMORY) * cluster.cores}B",
        queue=cluster.queue,
        account=cluster.account,
        walltime=cluster.walltime,
        job_extra_directives=cluster.directives,
        job_script_prologue=[
            f"exec >{stem}.log 2>&1",
            f"trap 'touch {stem}.ended' EXIT",
            *(f"export {name}={value}" for name, value in worker.ALLOCATOR.items()),
            *prologue,
        ],
        python=shlex.quote(sys.executable),
        worker_extra_args=[
            "--preload",
            worker.__name__,
            "--no-dashboard",
            "--dashboard-address",
            PRIVATE_PAGE,
        ],
        interface=cluster.interface,
        security=_security(folder) if cluster.tls else None,
        scheduler_options={"dashboard": False, "dashboard_address": PRIVATE_PAGE},
        log_directory=str(folder),
        silence_logs=False,
    )


def _security(folder: Path) -> Security:
    """A key for this run alone, in a folder that only its owner can enter."""
    made, key, certificate = Security.temporary(), folder / KEY, folder / "certificate.pem"
    key.touch(0o600)
    key.write_text(made.tls_worker_key)
    certificate.write_text(made.tls_worker_cert)
    roles = ("client", "scheduler", "worker")
    files = {
        f"tls_{role}_{part}": str(path)
        for role in roles
        for part, path in [("key", key), ("cert", certificate)]
    }
    return Security(require_encryption=True, tls_ca_file=str(certificate), **files)


def _accounted_for(base: Any, begun: list[Any]) -> Any:
    """Batch jobs that list themselves in `begun`, and keep a refusal, which dask-jobqueue only logs."""

    class Job(base):
        refusal = ""

        async def start(self) -> None:
            begun.append(self)
            try:
                await super().start()
            except RuntimeError as error:
                said = str(error).rpartition("stderr:")[2].strip().rstrip(".")
                self.refusal = "; ".join(said.splitlines()) or "it gave no reason"

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed

    return Job


def _whole_jobs(cluster: Cluster) -> type[Adaptive]:
    """Asked for part of a batch job, Dask would submit and cancel it for ever."""

    class WholeJobs(Adaptive):
        async def target(self) -> int:
            return cluster.whole_jobs(await super().target())

    return WholeJobs
