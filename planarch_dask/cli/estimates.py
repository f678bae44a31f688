"""What `--dry-run` prints."""

from __future__ import annotations

import json
from dataclasses import asdict

from dask.utils import format_bytes

from planarch_dask.errors import counted, notify, printable, rough_time
from planarch_dask.jobs.estimate import Estimate


def show_estimate(estimate: Estimate, as_json: bool) -> None:
    notify(estimate.notices)
    if as_json:
        print(json.dumps({"dry_run": True} | asdict(estimate), indent=1))
        return
    floor = "" if estimate.whole_job else "at least "
    lines = {
        "Tasks": f"{floor}{estimate.tasks:,}",
        "Memory": _memory(estimate),
        "Output": "not known yet" if estimate.output_size is None else format_bytes(estimate.output_size),
        "Store": _store(estimate),
        "Time": _time(estimate, floor or "roughly "),
        "Covers": estimate.covers,
    }
    print(f"Dry run ({estimate.kind}). Nothing was written.")
    for label, text in lines.items():
        print(f"  {label:<8}{printable(text)}")


def _memory(estimate: Estimate) -> str:
    text = f"{format_bytes(estimate.task_memory)} a task"
    if estimate.process_memory:
        text += f", {format_bytes(estimate.process_memory)} with the libraries"
    return text + (f"; a worker has {format_bytes(estimate.worker_memory)}" if estimate.worker_memory else "")


def _store(estimate: Estimate) -> str:
    if estimate.store is None:
        return "none: the result is held in memory"
    stored = f"{estimate.chunks_stored:,} of {counted(estimate.chunks, 'chunk')} already stored"
    return f"{estimate.store}: {stored}, {format_bytes(estimate.size_to_write)} to write"


def _time(estimate: Estimate, qualifier: str) -> str:
    text = (
        f"{qualifier}{rough_time(estimate.seconds)} on {counted(estimate.workers, 'worker')} "
        f"({estimate.scheduler}); {rough_time(estimate.core_seconds)} on one"
    )
    compiling = f"; compiling adds {rough_time(estimate.compile_seconds)}" if estimate.compile_seconds else ""
    return text + compiling
