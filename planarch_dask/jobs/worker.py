"""Dask preloads this module in the workers that a job starts."""

import gc
import importlib
import warnings
from typing import Any

from planarch_dask.errors import Notice

# Dask sets glibc's first threshold very low, and that freezes the second, so that each array costs fresh
# pages from the kernel. These are the values at which glibc settles when it is left alone.
ALLOCATOR = {"MALLOC_TRIM_THRESHOLD_": 2**26, "MALLOC_MMAP_THRESHOLD_": 2**25}


def dask_setup(worker: Any) -> None:
    # Left to the tasks, one worker would import for a job's first task, and the others only after it.
    gc.disable()  # it would scan the libraries' objects over and over
    for module in "planarch_dask.catalogue.sources", "planarch_dask.storage.chunks":
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    # What tasks would warn of is in their results, and is summarised from there.
    warnings.simplefilter("ignore", Notice)
    # Paused for lack of memory, a worker would wait for ever. Restarted, it fails a task, and we hear.
    worker.memory_manager.memory_pause_fraction = False
