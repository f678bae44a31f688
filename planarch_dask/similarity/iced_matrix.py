"""The ICED of every catalogue from every other."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike

from planarch_dask.blocks import Keep
from planarch_dask.catalogue.source import Source
from planarch_dask.catalogue.sources import as_sources
from planarch_dask.errors import InputError, counted, notify, rough_time, suggestion, whole_number
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.similarity.all_pairs import lazy_exact
from planarch_dask.similarity.kernel import checked_dtype
from planarch_dask.similarity.labels import Groups, catalogue_labels, described
from planarch_dask.similarity.landmark import HARD_CHECKS, LARGEST_CHECKED, RANDOM_CHECKS, lazy_landmark
from planarch_dask.similarity.metric import Metric
from planarch_dask.similarity.row import Settings

MOST_CATALOGUES = 30_000  # their two matrices take 14 GB
MOST_LANDMARKS = 8192  # the eigenvectors then take minutes and 3 GB
SLOW = 300  # seconds of one core
# Rough costs in float64 on one core, for sizing tasks and for saying how long a job will take.
PLANET_PAIR_SECONDS, SYSTEM_PAIR_SECONDS, EMBEDDING_SECONDS = 0.6e-9, 1.2e-9, 0.04


def iced_matrix(
    catalogues: Any,
    method: Literal["exact", "landmark"] = "exact",
    *,
    select: Mapping[str, Any] | None = None,
    metric: Metric | None = None,
    dtype: DTypeLike = np.float64,
    groups: Groups | None = None,
    landmarks: int = 1024,
    seed: int = 0,
    skip_unusable: bool = False,
    earlier: xr.Dataset | None = None,
    keep: Keep | None = None,
) -> xr.Dataset:
    """`iced` and `iced2_unbiased` of all pairs, lazily, along (catalogue_a, catalogue_b).

    method: "exact" costs the square of the number of systems. "landmark" is linear in it, and good to about
        1%: it checks itself on some exact pairs, and gives `error_median` and `error_worst`.
    landmarks, seed: how many landmark systems are drawn from the catalogues, and how.
    earlier: an exact result, whose pairs are kept wherever both catalogues are unchanged.
    keep: computes and stores the landmark embeddings, so that a killed run resumes among them.
    The other arguments are those of `compare`. What belongs to one catalogue lies along `catalogue_a`.
    """
    if method not in ("exact", "landmark"):
        raise InputError(f"There is no method '{method}'. {suggestion(str(method), ['exact', 'landmark'])}")
    landmarks, seed = whole_number("landmarks", landmarks, 16, MOST_LANDMARKS), whole_number("seed", seed)
    select = {key: value for key, value in (select or {}).items() if value is not None}
    settings = Settings(metric or Metric(), checked_dtype(dtype), skip_unusable, seed=seed)
    sources = [source.select(**select) for source in as_sources(catalogues)]
    if not 2 <= len(sources) <= MOST_CATALOGUES:
        raise InputError(
            f"All pairs of {counted(len(sources), 'catalogue')} were asked for. Give from 2 to "
            f"{MOST_CATALOGUES:,}; `compare` takes any number against one reference."
        )
    terms = layer_name("iced-matrix", settings.metric, settings.dtype)
    keys = [digest(terms, one.name, one.checksum) for one in sources]
    sources, planets = _resized(sources, settings.metric)
    attrs: dict[str, Any] = {"kind": "iced-matrix", "method": method, "notices": []}
    if method == "exact":
        size = float(np.mean([source.size for source in sources]))
        per_pair = (planets**2 * PLANET_PAIR_SECONDS + SYSTEM_PAIR_SECONDS) * settings.dtype.itemsize / 8
        result = lazy_exact(sources, keys, settings, size**2 * per_pair, earlier)
        attrs["notices"] = _slow(len(sources), size, per_pair, landmarks)
    else:
        result = lazy_landmark(sources, keys, settings, landmarks, keep)
        attrs |= {"landmarks": landmarks, "seed": seed}
    notify(attrs["notices"])

    labels = catalogue_labels(sources, keys, groups, {*map(str, result), *map(str, result.dims)})
    names = labels.pop("catalogue").values
    labels = {key: xr.Variable("catalogue_a", values.data, values.attrs) for key, values in labels.items()}
    result.attrs = attrs | {"metric": str(settings.metric), "selection": described(select)}
    return result.assign_coords({"catalogue_a": names, "catalogue_b": names, **labels})


def _resized(sources: Sequence[Source], metric: Metric) -> tuple[list[Source], float]:
    """With sizes corrected by reading one of them, since a cut can leave few; and its planets per system."""
    typical = sorted(sources, key=lambda source: (source.size, source.checksum))[len(sources) // 2]
    with suppress(InputError):  # its task will raise it, or mark it
        catalogue = metric.usable(typical.load())
        share = catalogue.n_systems / max(typical.size, 1)
        resized = [replace(source, size=max(round(source.size * share), 1)) for source in sources]
        return resized, catalogue.n_planets / catalogue.n_systems
    return [replace(source, size=max(source.size, 1)) for source in sources], 3


def _slow(count: int, size: float, per_pair: float, landmarks: int) -> list[str]:
    """The same whatever an earlier result holds: a notice is part of what a store is recognised by."""
    exact = (count * size) ** 2 / 2 * per_pair
    if exact < SLOW:
        return []
    pairs = count * (count - 1) // 2
    notice = f"From scratch, these {pairs:,} exact pairs take roughly {rough_time(exact)} of one core."
    checks = min(pairs, RANDOM_CHECKS + HARD_CHECKS) * 2 * min(size, LARGEST_CHECKED) ** 2
    landmark = (count * size * landmarks + checks) * per_pair + count * EMBEDDING_SECONDS
    if landmark < exact / 3:
        notice += f" --method landmark takes roughly {rough_time(landmark)}, and is good to about 1%."
    return [notice]
