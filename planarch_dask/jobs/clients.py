"""A distributed cluster for the length of a job: starting or joining it, and waiting on it."""

from __future__ import annotations

import json
import logging
import queue
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dask
from dask.core import flatten
from distributed import Client, KilledWorker, LocalCluster, Security, WorkerPlugin, as_completed
from distributed.client import FutureCancelledError
from distributed.utils import silence_logging_cmgr

from planarch_dask.errors import ClusterError, counted, notify
from planarch_dask.jobs import worker
from planarch_dask.jobs.capacity import machine_memory
from planarch_dask.jobs.cluster import ADDRESS, Cluster, Refused
from planarch_dask.jobs.scheduling import Advance, WarmUp, task_label
from planarch_dask.version import __version__

if TYPE_CHECKING:
    from planarch_dask.jobs.batch import BatchJobs

LOOPBACK = "127.0.0.1"
SECONDS_TO_ANSWER, SECONDS_BETWEEN_LOOKS, SECONDS_BEFORE_A_NOTICE = 10, 1, 30
RESUME = "Run the job again: a stored one resumes where it stopped."


@dataclass(frozen=True)
class Connection:
    cluster: Cluster
    client: Client
    batch: BatchJobs | None = None

    def get(self, graph: Any, keys: Any, advance: Advance) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")  # advice for us, not for the user
                futures = self.client.get(graph, keys, sync=False)
            self._wait(list(flatten(futures, container=(list, tuple))), advance)
            return self.client.gather(futures)
        except KilledWorker as error:
            raise ClusterError(
                f"A task ({task_label(error.task)}) was running on each of "
                f"{counted(error.allowed_failures + 1, 'worker')} that died. It most likely ran out of "
                "memory or wall time. Give each worker more (cluster.memory), or make the tasks smaller."
            ) from error
        except Exception as error:
            if isinstance(error, FutureCancelledError) or self.client.status != "running":
                raise ClusterError(f"The scheduler ({self.cluster.scheduler}) was lost. {RESUME}") from error
            raise

    def workers(self) -> list[dict[str, Any]] | None:
        """What the scheduler knows of each worker that takes tasks. None if it does not answer."""
        with suppress(OSError):
            answer = self.client.sync(
                self.client.scheduler.identity, n_workers=-1, callback_timeout=SECONDS_TO_ANSWER
            )
            return [each for each in answer["workers"].values() if each["status"] != "paused"]
        return None

    def _wait(self, outputs: list[Any], advance: Advance) -> None:
        finished = as_completed(outputs, loop=self.client.loop).queue
        done, watch = 0, Watch(self)
        while done < len(outputs):
            with suppress(queue.Empty):
                future = finished.get(timeout=SECONDS_BETWEEN_LOOKS)
                done += 1
                watch.saw_life()
                if future.status != "finished":
                    for other in outputs:
                        if other.status == "pending":
                            other.release()
                    future.result()
            watch.look()
            advance(done, len(outputs))


class Watch:
    """Dask waits for ever, and says nothing, when it has no worker or its scheduler stops answering."""

    def __init__(self, connection: Connection) -> None:
        self.connection, self.looked = connection, time.monotonic()
        self.saw_life()

    def saw_life(self) -> None:
        self.alive, self.patience = time.monotonic(), SECONDS_BEFORE_A_NOTICE

    def look(self) -> None:
        if time.monotonic() - self.looked < SECONDS_BETWEEN_LOOKS:
            return
        cluster, batch = self.connection.cluster, self.connection.batch
        if batch:
            batch.tend()
        # While results come in, there is no need to ask.
        workers = self.alive > self.looked or self.connection.workers()
        self.looked = time.monotonic()
        if workers:
            self.alive, self.patience = self.looked, SECONDS_BEFORE_A_NOTICE
            return
        idle = self.looked - self.alive
        lack = "given no answer" if workers is None else "had no worker"
        state = f"The scheduler ({cluster.scheduler}) has {lack} for {idle:.0f} s."
        advice = batch.advice if batch else "Check that it runs, with workers that are not out of memory."
        if idle > cluster.wait * 60:
            raise ClusterError(f"{state} {advice} To wait longer, raise cluster.wait. {RESUME}")
        if idle > self.patience:
            self.patience *= 4
            notify([f"{state} Waiting, for up to {cluster.wait:g} min. {advice}"])


@contextmanager
def connected(cluster: Cluster, warm_up: WarmUp | None) -> Iterator[Connection]:
    """A cluster that is started here is closed here. One that is joined is left running."""
    with ExitStack() as stack:
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL + 1))
        batch = None
        if cluster.form == "existing":
            client = _joined(cluster)
        elif cluster.form == "queue":
            from planarch_dask.jobs.batch import submitted

            batch = stack.enter_context(submitted(cluster))
            client = Client(batch.jobs, set_as_default=False)
        else:
            allocator = {f"distributed.nanny.pre-spawn-environ.{k}": v for k, v in worker.ALLOCATOR.items()}
            with dask.config.set(allocator, scheduler="sync"):  # the workers inherit these settings
                local = stack.enter_context(_local(cluster))
            client = Client(local, set_as_default=False)
        stack.callback(_close, client)
        if cluster.form == "existing":
            _check_release(client, cluster)
        elif warm_up:
            client.register_plugin(_WarmingUp(warm_up))
        yield Connection(cluster, client, batch)


@dataclass
class _WarmingUp(WorkerPlugin):
    warm_up: WarmUp

    def setup(self, worker: Any) -> None:
        self.warm_up()


def _close(client: Client) -> None:
    with suppress(OSError):  # a lost scheduler has been reported already
        client.close(timeout=2)


def _local(cluster: Cluster) -> LocalCluster:
    return LocalCluster(
        n_workers=cluster.size,
        threads_per_worker=1,
        memory_limit=cluster.memory or machine_memory() // cluster.size,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        # Loopback is open to everyone on a login node, and a scheduler runs whatever it is sent.
        security=cluster.tls or None,
        # Dask's dashboard takes a second to import, and nobody is told its port.
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL + 1,
        preload=[worker.__name__],
    )


def _joined(cluster: Cluster) -> Client:
    address = cluster.scheduler if ADDRESS.fullmatch(cluster.scheduler) else _address_in(cluster.scheduler)
    security = None
    if cluster.tls_ca_file:
        security = Security(
            require_encryption=True,
            tls_ca_file=cluster.tls_ca_file,
            tls_client_cert=cluster.tls_cert,
            tls_client_key=cluster.tls_key,
        )
        address = address if "://" in address else f"tls://{address}"
    try:
        context = (security or Security()).get_connection_args("client")["ssl_context"]
    except OSError as error:
        raise Refused(
            f"The TLS files cannot be used: {error.strerror}. Check tls_ca_file, tls_cert and tls_key."
        ) from error
    if address.startswith("tls://") and context is None:
        raise Refused(f"{address} is a secure scheduler. Give cluster.tls_ca_file, tls_cert and tls_key.")
    try:
        return Client(address, security=security, set_as_default=False, timeout=SECONDS_TO_ANSWER)
    except (ValueError, RuntimeError) as error:
        raise Refused(f"{address} cannot be joined: {error}. Check the address.") from error
    except OSError as error:
        also = ", and that the TLS files are its own" if context else ", and whether it needs TLS"
        raise Refused(f"No scheduler answers at {address}. Check that it runs{also}.") from error


def _address_in(scheduler_file: str) -> str:
    try:
        return json.loads(Path(scheduler_file).read_bytes())["address"]
    except OSError as error:
        raise Refused(f"{scheduler_file}: {error.strerror}. Start the scheduler that writes it.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise Refused(
            f"{scheduler_file} is no scheduler file. Name the one that `dask scheduler` wrote."
        ) from error


def _check_release(client: Client, cluster: Cluster) -> None:
    """Values from another release would be stored under this one's fingerprint."""
    found: Any = client.get_versions(packages=["planarch_dask"])
    for process in [found["scheduler"], *found["workers"].values()]:
        if (release := process["packages"]["planarch_dask"]) != __version__:
            raise Refused(
                f"The cluster at {cluster.scheduler} has {f'release {release} of' if release else 'no'} "
                f"planarch-dask. Install {__version__} for its scheduler and workers, and restart them."
            )
