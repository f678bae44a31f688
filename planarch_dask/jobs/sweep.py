"""Sweeps, for every kind of job: each cell is the job with some keys changed, and is computed only once.

Many small cells are built and computed inside tasks, in batches. A few cells, or large ones, are
computed in turn, each across the whole cluster. Both are kept as stages, for the next run to reuse.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr
from pydantic import ValidationError

from planarch_dask.blocks import TEXT, Calls, Field, block_sizes, lazy_dataset
from planarch_dask.errors import InputError, StoreError
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.jobs.axes import label, with_values
from planarch_dask.jobs.cells import SMALL, Cell, assemble
from planarch_dask.jobs.inputs import checksums
from planarch_dask.jobs.scheduling import synchronous
from planarch_dask.jobs.spec import Job, Workspace
from planarch_dask.jobs.stages import Stages
from planarch_dask.validation import explain, validated
from planarch_dask.version import __version__

MANY_CELLS = 64
BATCHED = "cells"  # the stage that holds batched cells
CELL = "cell-"  # begins the name of the stage of a cell that is computed alone
FIELDS = {
    "identity": Field(("cell",), TEXT, "checksum of the cell's values"),
    "checksum": Field(("cell",), TEXT, "checksum of all that the cell depends on"),
    "content": Field(("cell",), TEXT, "the cell's result, as JSON"),
}


class Point(NamedTuple):
    """One cell to compute. Its identity outlasts a change of inputs; its checksum does not."""

    values: dict[str, Any]
    identity: str
    checksum: str


@dataclass(frozen=True)
class Recipe:
    """All that a task needs to make the job of any cell."""

    model: type[Job]
    keys: dict[str, Any]
    folder: Path

    def build(self, values: Mapping[str, Any], workspace: Workspace) -> xr.Dataset:
        return validated(self.model, with_values(self.keys, values), folder=self.folder).build(workspace)


def build_sweep(job: Job, stages: Stages) -> xr.Dataset:
    recipe = Recipe(type(job), job.model_dump(exclude_unset=True, exclude=set(Job.model_fields)), job.folder)
    points = list(_points(job, recipe))
    earlier = stages.find(BATCHED)
    if earlier is not None or _suits_batches(recipe, points, stages):
        cells = _batched(recipe, points, stages, earlier)
    else:
        cells = [_alone(recipe, point, stages) for point in points]
    if all(cell.failure for cell in cells):
        stages.discard(BATCHED)
        raise InputError(f"No cell of the sweep could be computed. The first: {cells[0].failure}")
    return assemble(cells, job.sweep)


def _points(job: Job, recipe: Recipe) -> Iterator[Point]:
    """Every cell. A value is checked, and an input hashed, once for its axis and not for each cell."""
    hashed: dict[str, str] = {}
    fixed = with_values(job.record(), dict.fromkeys([*job.sweep, "sweep"]))
    common = _number(__version__, fixed, checksums(fixed, hashed))
    axes = []
    for key, values in job.sweep.items():
        others = dict.fromkeys(set(job.sweep) - {key})
        inputs = [_inputs(recipe, key, value, others, hashed) for value in values]
        names = [_number(key, label(value)) for value in values]
        axes.append(list(zip(values, names, map(_number, names, inputs), strict=True)))
    # Sums of digests: quick for a million cells, and the same in whatever order the axes are written.
    for choice in itertools.product(*axes):
        values, names, contents = zip(*choice, strict=True)
        yield Point(
            dict(zip(job.sweep, values, strict=True)), f"{sum(names):x}", f"{common + sum(contents):x}"
        )


def _number(*parts: Any) -> int:
    return int(digest(*parts), 16)


def _inputs(
    recipe: Recipe, key: str, value: Any, others: dict[str, None], hashed: dict[str, str]
) -> list[str]:
    try:
        job = recipe.model.model_validate(
            with_values(recipe.keys, {key: value}), context={"folder": recipe.folder}
        )
    except ValidationError as error:
        # A fault of the key itself is a typing mistake. One between keys marks only the cells that have it.
        if any(key.rpartition(".")[2] in fault["loc"] for fault in error.errors()):
            raise InputError(f"In the sweep: {explain(error, recipe.model)}") from error
        return checksums(_as_locations(value, recipe.folder), hashed)
    return [] if isinstance(value, int | float) else checksums(with_values(job.record(), others), hashed)


def _as_locations(value: Any, folder: Path) -> Any:
    return [value, str(folder / value)] if isinstance(value, str) else value


def _suits_batches(recipe: Recipe, points: list[Point], stages: Stages) -> bool:
    """Judged by the first cell that can be built."""
    for point in points[:8]:
        if stages.find(CELL + point.identity) is not None:
            return False
        try:
            result = recipe.build(point.values, Workspace(None, stages.keep, in_sweep=True))
        except StoreError:
            raise
        except InputError:
            continue
        is_lazy = any(variable.chunks for variable in result.variables.values())
        return result.nbytes <= SMALL and (len(points) >= MANY_CELLS or not is_lazy)
    return len(points) >= MANY_CELLS


def _alone(recipe: Recipe, point: Point, stages: Stages) -> Cell:
    name = CELL + point.identity
    stage = stages.find(name)
    if stage is None or stage.attrs["cell_checksum"] != point.checksum:
        try:
            result = recipe.build(point.values, Workspace(stage, stages.keep, in_sweep=True))
            stage = stages.keep(result.assign_attrs(cell_checksum=point.checksum), name)
        except StoreError:
            raise
        except InputError as error:
            return Cell.failed(str(error))
    del stage.attrs["cell_checksum"]
    return Cell.of(stage)


def _batched(recipe: Recipe, points: list[Point], stages: Stages, earlier: xr.Dataset | None) -> list[Cell]:
    known = {}
    if earlier is not None:
        identities, *rest = (earlier[key].values.tolist() for key in FIELDS)
        known = dict(zip(identities, zip(*rest, strict=True), strict=True))
    size = min(math.ceil(len(points) / 256), 100)
    calls: Calls = {}
    for start in range(0, len(points), size):
        batch = points[start : start + size]
        calls[(start // size,)] = (_batch, recipe, batch, [known.get(point.identity) for point in batch])
    name = layer_name("cells", [point.checksum for point in points], size)
    stage = stages.keep(lazy_dataset(name, calls, {"cell": block_sizes(len(points), size)}, FIELDS), BATCHED)
    shared: dict[str, Any] = {}
    return [Cell.from_text(text, shared) for text in stage["content"].values]


def _batch(
    recipe: Recipe, points: list[Point], earlier: list[tuple[str, str] | None]
) -> dict[str, list[str]]:
    with synchronous:
        contents = [_content(recipe, point, known) for point, known in zip(points, earlier, strict=True)]
    return {
        "identity": [point.identity for point in points],
        "checksum": [point.checksum for point in points],
        "content": contents,
    }


def _content(recipe: Recipe, point: Point, earlier: tuple[str, str] | None) -> str:
    if earlier is not None and earlier[0] == point.checksum:
        return earlier[1]
    outdated = Cell.from_text(earlier[1]).to_dataset() if earlier else None
    try:
        result = recipe.build(point.values, Workspace(outdated, in_sweep=True))
        return Cell.of(result.compute(optimize_graph=False)).to_text()  # optimising takes longer than a cell
    except StoreError:
        raise  # a mended store has the same checksum, so this failure would be kept for ever
    except InputError as error:
        return Cell.failed(str(error)).to_text()
