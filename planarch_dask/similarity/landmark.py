"""All pairs in linear time: each catalogue is embedded once, and a few pairs are checked exactly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from planarch_dask.blocks import TEXT, Calls, Field, Keep, block_sizes, block_slices, lazy_dataset, lazy_value
from planarch_dask.catalogue.source import Source
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.similarity.compare_tasks import READING_COST, batch_size
from planarch_dask.similarity.landmark_choice import lazy_basis
from planarch_dask.similarity.members import MEMBER_FIELDS, ROWS, Columns, as_columns, lazy_pairs, member
from planarch_dask.similarity.nystrom import SAMPLE, Basis, distances_between, embedded, sample_of
from planarch_dask.similarity.row import Settings, Side, prepare, usable_sides
from planarch_dask.similarity.sums import exact_iced

RANDOM_CHECKS, HARD_CHECKS = 32, 4  # pairs
LARGEST_CHECKED = 10_000  # systems: a larger catalogue is thinned for the check, which is quadratic
BLOCK_SIDE = 1024
MOST_BATCHES = 128  # each is a stored chunk of the embeddings

STAGE_FIELDS = MEMBER_FIELDS | {
    "embedding": Field((*ROWS, "feature"), np.float64, "mean of the systems' features"),
    "noise": Field(ROWS, np.float64, "variance of the embedding, summed over the features"),
    "missed": Field(ROWS, np.float64, "squared length of what the embedding leaves out"),
}
CHECK_FIELDS = {
    "check_a": Field(("check",), TEXT, "one catalogue of a pair that was checked"),
    "check_b": Field(("check",), TEXT, "the other"),
    "check_exact": Field(("check",), np.float64, "exact iced of the pair"),
    "check_landmark": Field(("check",), np.float64, "its landmark iced"),
    "error_median": Field((), np.float64, "median relative error of iced in the pairs checked"),
    "error_worst": Field((), np.float64, "largest relative error of iced in the pairs checked"),
}


def lazy_landmark(
    sources: Sequence[Source], keys: Sequence[str], settings: Settings, count: int, keep: Keep | None
) -> xr.Dataset:
    # Draws follow the catalogues' checksums, so the order in which they are given changes nothing.
    order = sorted(range(len(keys)), key=lambda place: digest(settings.seed, keys[place]))
    costs = [(source.size + 4 * SAMPLE) * count + READING_COST for source in sources]
    sizes = block_sizes(len(sources), batch_size(costs, MOST_BATCHES))
    name = layer_name("iced-landmark", keys, count, settings.seed, settings.skip_unusable, sizes)
    basis = lazy_basis(f"{name}-basis", [sources[place] for place in order], sizes[0], count, settings)

    calls: Calls = {
        (i,): (_embed_batch, sources[part], basis, count, settings)
        for i, part in enumerate(block_slices(sizes))
    }
    stage = lazy_dataset(f"{name}-stage", calls, {ROWS[0]: sizes}, STAGE_FIELDS, {"feature": count})
    stage = (keep(stage) if keep else stage).chunk({ROWS[0]: BLOCK_SIDE})
    pieces = {key: stage[key].data.to_delayed(optimize_graph=False).ravel() for key in STAGE_FIELDS}
    batches = [
        lazy_value(f"{name}-batch-{i}", _named, *values)
        for i, values in enumerate(zip(*pieces.values(), strict=True))
    ]
    sizes = block_sizes(len(sources), BLOCK_SIDE)
    result = lazy_pairs(name, batches, sizes, lambda i, j: (distances_between, batches[i], batches[j]))

    count = min(RANDOM_CHECKS + HARD_CHECKS, len(sources) * (len(sources) - 1) // 2)
    pairs = lazy_value(f"{name}-pairs", _pairs_to_check, sources, order, count, *pieces["missed"])
    checks = [lazy_value(f"{name}-check-{i}", _check, pairs, i, basis, settings) for i in range(count)]
    calls = {(): (_check_summary, *checks)}
    return result.assign(lazy_dataset(f"{name}-checks", calls, {}, CHECK_FIELDS, {"check": count}))


def _named(*values: np.ndarray) -> Columns:
    return dict(zip(STAGE_FIELDS, values, strict=True))


def _embed_batch(sources: Sequence[Source], basis: Basis | None, count: int, settings: Settings) -> Columns:
    members = []
    for source in sources:
        side = prepare(source, settings)
        found: dict[str, Any] = dict.fromkeys(STAGE_FIELDS, np.nan) | {"embedding": np.full(count, np.nan)}
        if isinstance(side, Side) and basis:
            found = embedded(side.points, basis, settings.dtype, settings.seed)
            found["embedding"] = np.pad(found["embedding"], (0, count - len(found["embedding"])))
        members.append(found | member(side, found["mean_wed"]))
    return as_columns([source.name for source in sources], members)


def _pairs_to_check(
    sources: Sequence[Source], order: list[int], count: int, *missed: np.ndarray
) -> list[list[Source]]:
    """The catalogues that the landmarks cover worst, each with the best covered; then pairs at random."""
    unseen = np.concatenate(missed)
    by_cover = np.argsort(unseen)[: np.isfinite(unseen).sum()].tolist()
    pairs = [(place, by_cover[0]) for place in by_cover[:0:-1][:HARD_CHECKS]]
    head = sorted(order, key=lambda place: np.isnan(unseen[place]))[: count + 1]  # the unusable come last
    pairs += [pair for step in range(1, len(head)) for pair in zip(head, head[step:], strict=False)]
    distinct = list({frozenset(pair): pair for pair in pairs}.values())
    return [[sources[place] for place in pair] for pair in distinct[:count]]


def _check(
    pairs: list[list[Source]], number: int, basis: Basis | None, settings: Settings
) -> tuple[Any, ...]:
    names, dtype, seed = [source.name for source in pairs[number]], settings.dtype, settings.seed
    thinned = [
        sample_of(side.points, LARGEST_CHECKED, seed) for side in usable_sides(pairs[number], settings)
    ]
    if len(thinned) < 2 or not basis:
        return *names, np.nan, np.nan
    batches = (
        {key: np.array([value]) for key, value in embedded(points, basis, dtype, seed).items()}
        for points in thinned
    )
    return *names, exact_iced(thinned[0], thinned[1], dtype)[0], distances_between(*batches)["iced"].item()


def _check_summary(*checks: tuple[Any, ...]) -> Columns:
    a, b, exact, landmark = map(np.array, zip(*checks, strict=True))
    errors = np.abs(landmark[exact > 0] / exact[exact > 0] - 1)
    summary = (np.median(errors), errors.max()) if len(errors) else (np.nan, np.nan)
    return dict(zip(CHECK_FIELDS, (a, b, exact, landmark, *summary), strict=True))
