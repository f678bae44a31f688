"""Dask's scheduler for the length of a job: the one that the job names, with its progress reported."""

from __future__ import annotations

import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import dask
import dask.threaded
from dask.callbacks import Callback
from threadpoolctl import threadpool_limits

from planarch_dask.errors import InputError, Notice
from planarch_dask.fingerprint import OWN_LAYER
from planarch_dask.jobs.cluster import Cluster, Refused

if TYPE_CHECKING:
    from planarch_dask.jobs.clients import Connection

Advance = Callable[[int, int], None]  # takes the tasks done, and all tasks
Progress = Callable[[], AbstractContextManager[Advance]]
WarmUp = Callable[[], None]
"""Each worker of a cluster that we start calls it on joining, so that all compile at the same time."""


@contextmanager
def no_progress() -> Iterator[Advance]:
    yield lambda done, total: None


class Scheduler:
    """A cluster starts only when there is work for it, so a mistake or a finished job queues nothing."""

    def __init__(
        self, cluster: Cluster, progress: Progress, warm_up: WarmUp | None, stack: ExitStack
    ) -> None:
        self.cluster, self.progress, self._warm_up, self._stack = cluster, progress, warm_up, stack
        self._connection: Connection | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether there is a cluster that has yet to be started or joined."""
        return self.cluster.scheduler != "threads" and self._connection is None

    def connect(self) -> Connection:
        if self._connection is None:
            from planarch_dask.jobs.clients import connected

            self._connection = self._stack.enter_context(connected(self.cluster, self._warm_up))
        return self._connection

    def get(self, graph: Any, keys: Any, **options: Any) -> Any:
        with self.progress() as advance:
            if self.cluster.scheduler != "threads":
                return self.connect().get(graph, keys, advance)
            # What tasks would warn of is in their results, and is summarised from there.
            with warnings.catch_warnings(action="ignore", category=Notice):
                return _on_threads(graph, keys, self.cluster.workers, advance)

    def worker_memory(self) -> int | None:
        """The smallest share of any worker's thread, as the scheduler reports it."""
        workers = self.connect().workers() or []
        return min(
            (each["memory_limit"] // each["nthreads"] for each in workers if each["memory_limit"]),
            default=None,
        )


@contextmanager
def scheduling(cluster: Cluster, progress: Progress, warm_up: WarmUp | None = None) -> Iterator[Scheduler]:
    with refusals(), ExitStack() as stack:
        scheduler = Scheduler(cluster, progress, warm_up, stack)
        with dask.config.set(scheduler=scheduler.get):
            yield scheduler


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise InputError(str(error)) from error


def task_label(key: Any) -> str:
    """A task's name without its checksums and positions."""
    name = str(key[0] if isinstance(key, tuple) else key).removeprefix(OWN_LAYER)
    return re.sub(r"-([0-9a-f]{32}|[0-9a-f-]{36}|\d+)\b", "", name)


def _on_threads(graph: Any, keys: Any, workers: int | None, advance: Advance) -> Any:
    def finished(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        advance(
            len(state["finished"]),
            sum(len(state[part]) for part in ("ready", "waiting", "running", "finished")),
        )

    # Passed, not registered: a task's own synchronous computing must not move the bar.
    callbacks = [Callback(posttask=finished)._callback, *Callback.active]
    with threadpool_limits(1, "blas"):  # the tasks fill the cores already, as they do on a cluster's workers
        return dask.threaded.get(graph, keys, num_workers=workers, callbacks=callbacks)


class _Synchronous:
    """Keeps a task's own Dask work in that task. The setting is the process's, so users are counted."""

    def __init__(self) -> None:
        self.lock, self.users, self.setting = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.setting.enter_context(dask.config.set(scheduler="sync"))
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.setting.close()


synchronous = _Synchronous()
