"""The one way in which a job is run, whether it came from a command or from a file."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from planarch_dask.errors import InputError, StoreError, notify
from planarch_dask.jobs.axes import with_values
from planarch_dask.jobs.capacity import check_memory
from planarch_dask.jobs.inputs import is_location
from planarch_dask.jobs.options import MetricOptions
from planarch_dask.jobs.scheduling import Progress, Scheduler, no_progress, scheduling
from planarch_dask.jobs.spec import Job, Workspace
from planarch_dask.jobs.stages import Stages
from planarch_dask.jobs.sweep import build_sweep
from planarch_dask.report.page import check_page_path, write_page
from planarch_dask.storage.place import Place
from planarch_dask.storage.plan import Plan
from planarch_dask.storage.reader import open_result
from planarch_dask.storage.template import make_template
from planarch_dask.storage.versions import current
from planarch_dask.storage.writer import Saved, find_target, occupant, occupied, save


@dataclass(frozen=True)
class Outcome:
    result: xr.Dataset
    saved: Saved | None = None
    page: Path | None = None


@dataclass(frozen=True)
class Destination:
    """A job's store, if it has one, and what is there already."""

    place: Place | None = None
    found: Plan | None = None
    same_job: bool = False
    overwrite: bool = False
    renewing: bool = False
    """Whether a changed result becomes a new version of the stored one."""

    @classmethod
    def of(cls, job: Job, update: bool) -> Destination:
        if job.out is None:
            if job.needs_store:
                raise InputError(f"{job.kind} needs a store to write. Give --out, or the key 'out'.")
            return cls()
        place = Place.at(job.out)
        found = occupant(current(place))
        same_job = found is not None and _continues(job.record(), found.job)
        return cls(place, found, same_job, job.overwrite, same_job and update and not job.overwrite)

    def earlier(self) -> xr.Dataset | None:
        if self.place and self.renewing:
            with suppress(StoreError):
                return open_result(self.place.location)
        return None

    def check_free(self) -> None:
        """A job in stages learns its fingerprint last, which is too late to find its place taken."""
        if self.place and self.found and not (self.same_job or self.overwrite):
            raise occupied(self.place, self.found)


def run_job(job: Job, *, update: bool = True, progress: Progress = no_progress) -> Outcome:
    """Compute what is missing of a job's result, and store and report it where the job says.

    With `update`, a store of this same job whose inputs have since changed or grown gets a new version.
    """
    destination = Destination.of(job, update)
    if job.report:
        check_page_path(job.report)
    place, saved = destination.place, None
    warm_up = job.warm_up if isinstance(job, MetricOptions) else None
    with scheduling(job.cluster, progress, warm_up) as scheduler:

        def before_stage(stage: xr.Dataset) -> None:
            destination.check_free()
            _admit(stage, destination, scheduler)

        stages = Stages(place, before_stage)
        result = build(job, stages, destination.earlier())
        notify(result.attrs.get("notices", []))
        _admit(result, destination, scheduler)
        if place is None:
            result = result.compute()
        else:
            options = {"overwrite": job.overwrite, "keep_earlier": destination.renewing}
            saved = save(result, place.location, job=job.record(), **options)
            result = open_result(place.location)
            stages.tidy()
    return Outcome(result, saved, write_page(result, job.report) if job.report else None)


def _admit(result: xr.Dataset, destination: Destination, scheduler: Scheduler) -> None:
    """Refuse what cannot fit, or cannot reach its cluster, before anything is written."""
    place = destination.place
    check_memory(result, scheduler.cluster, stored=place is not None, ask=scheduler.worker_memory)
    is_lazy = any(variable.chunks for variable in result.variables.values())
    if place and is_lazy and destination.found is None and scheduler.is_waiting:
        # A disk that is too small is refused before any worker is asked for.
        find_target(make_template(result), place, overwrite=True, keep_earlier=False)
        scheduler.connect()


def build(job: Job, stages: Stages, earlier: xr.Dataset | None) -> xr.Dataset:
    return build_sweep(job, stages) if job.sweep else job.build(Workspace(earlier, stages.keep))


def _continues(job: dict[str, Any], stored: dict[str, Any] | None) -> bool:
    """Whether a job is the stored one, but for its sweep's values and for inputs added to its lists."""
    if stored is None or stored["kind"] != job["kind"] or set(job["sweep"]) != set(stored.get("sweep", {})):
        return False
    # A key that only one of them has came or went with a release.
    now, before = (with_values(keys, dict.fromkeys([*job["sweep"], "sweep"])) for keys in (job, stored))
    return all(
        now[key] == before[key] or _gained_inputs(now[key], before[key]) for key in now.keys() & before
    )


def _gained_inputs(now: Any, before: Any) -> bool:
    if not (isinstance(now, list) and isinstance(before, list)):
        return False
    return all(item in now for item in before) and all(
        isinstance(item, dict) or is_location(item) for item in now
    )
