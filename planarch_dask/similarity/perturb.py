"""How far a WED or an ICED moves when planets are scattered or left out (Bashi & Zucker's Figs. 2 and 5)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from planarch_dask.catalogue.catalogue import Catalogue
from planarch_dask.errors import InputError, notify, whole_number
from planarch_dask.fingerprint import digest, layer_name
from planarch_dask.similarity.copy_distances import Original, lazy_iceds, lazy_weds
from planarch_dask.similarity.distances import usable
from planarch_dask.similarity.ensembles import KEEP, Ensemble, measured_scatter, scatter_in_dex
from planarch_dask.similarity.measures import planet_masses
from planarch_dask.similarity.metric import Metric
from planarch_dask.similarity.named import named_system, named_systems, planets_of

FIGURE_2 = (0.1, 0.3, 0.1, 0.1), ("all", "all", "all_but_one", "one")
FIGURE_5 = (0.1, 0.3, 0.1), ("all", "all", "random")
LARGEST_SIGMA = 3  # dex


class Scenario(NamedTuple):
    sigma: float | None  # None stands for the measured errors
    keep: str

    @property
    def label(self) -> str:
        scatter = "measured errors" if self.sigma is None else f"σ = {self.sigma:g} dex"
        return ", ".join(filter(None, [scatter, KEEP[self.keep]]))


def perturb(
    catalogue: Catalogue,
    against: Catalogue | str | None = None,
    *,
    systems: str | Sequence[str] | None = None,
    sigma: float | Sequence[float] | None = None,
    keep: str | Sequence[str] | None = None,
    errors: bool = False,
    draws: int = 1000,
    seed: int = 0,
    metric: Metric | None = None,
) -> xr.Dataset:
    """Distances of random copies, lazily: `iced(scenario, draw)`, or `wed(system, scenario, draw)`.

    against: what the copies are measured from, if not their original: a Catalogue, or a system's name.
    systems: names of systems to copy one by one, for WEDs. A catalogue of one system needs none.
    sigma: the scatter, in dex, of each column that the metric reads. Weights follow the scattered radii.
    keep: the planets of each system that stay: "all", "all_but_one", "one", or "random" (from none to all).
    errors: in place of `sigma`, scatter each value by its measured error, in `against` too.

    Lists of `sigma` and `keep` pair up into scenarios. With neither, nor `errors`, they are the paper's.
    A copy with no planet left gives NaN. With `against`, `unperturbed` is the distance with nothing changed.
    """
    catalogue, metric = usable(catalogue, metric)
    draws, seed = whole_number("draws", draws, 1), whole_number("seed", seed)
    if isinstance(against, str):
        against = named_system(catalogue, against)
    against = None if against is None else usable(against, metric)[0]
    if systems is None and catalogue.n_systems == 1 and (against is None or against.n_systems == 1):
        systems = catalogue.systems[0]
    scenarios = _scenarios(sigma, keep, errors, FIGURE_5 if systems is None else FIGURE_2)
    originals = [catalogue]
    if systems is not None:
        originals = [metric.usable(system) for system, _ in named_systems(catalogue, systems).values()]
        if against is not None and against.n_systems > 1:
            raise InputError(
                "A WED is measured against one system. Name one, or leave out systems for an ICED."
            )

    notices = [*catalogue.notices, *(against.notices if against else ())]
    copied = [_side(original, scenarios, metric, notices) for original in originals]
    others = [_fixed(side) for side in copied]
    if against is not None:
        whole = [Scenario(None if errors else 0, "all")] * len(scenarios)
        others = [_side(against, whole, metric, notices)] * len(copied)
    if errors and not any(side.ensembles[0].scatter for side in [*copied, *others]):
        wanted = " or ".join(f"{column}_error" for column in metric.columns_of(catalogue))
        raise InputError(f"{catalogue.place} has no errors to carry. Give it {wanted}, or use sigma.")

    inputs = [side.catalogue.checksum for side in [*copied, *others]]
    name = layer_name("perturb", inputs, against is None, systems is None, scenarios, metric, draws, seed)
    lazy_distances, statistic = (lazy_iceds, "iced") if systems is None else (lazy_weds, "wed")
    pairs = list(zip(copied, others, strict=True))
    result = lazy_distances(name, pairs, metric, draws, seed)
    if against is not None:
        unmoved = lazy_distances(f"{name}-unmoved", [(_fixed(a), _fixed(b)) for a, b in pairs], metric, 1, 0)
        result["unperturbed"] = unmoved[statistic].isel(scenario=0, draw=0)
    if systems is not None:
        frames = [original.assign(mass=planet_masses(original)[0]).to_frame() for original in originals]
        result = result.merge(planets_of(pd.concat(frames)))
    result.attrs = {
        "kind": "perturb",
        "catalogue": catalogue.name,
        "against": "the original" if against is None else _title(against),
        "input_checksum": digest(inputs),
        "metric": str(metric),
        "seed": seed,
        "notices": list(dict.fromkeys(notices)),
    }
    notify(result.attrs["notices"])
    return result.assign_coords(
        scenario=np.array([scenario.label for scenario in scenarios], object), draw=np.arange(draws)
    )


def _title(catalogue: Catalogue) -> str:
    return str(catalogue.systems[0]) if catalogue.n_systems == 1 else catalogue.name


def _scenarios(sigma: Any, keep: Any, errors: bool, papers: tuple[Any, Any]) -> list[Scenario]:
    if errors and sigma is not None:
        raise InputError("Both sigma and errors are set. Choose one source of scatter.")
    if sigma is None and keep is None and not errors:
        sigma, keep = papers
    sigmas = np.atleast_1d(0.0 if sigma is None else sigma).tolist()
    keeps = np.atleast_1d("all" if keep is None else keep).tolist()
    if not all(isinstance(value, int | float) and 0 <= value <= LARGEST_SIGMA for value in sigmas):
        raise InputError(f"sigma is {sigma!r}. Give numbers from 0 to {LARGEST_SIGMA}, in dex.")
    if not all(value in KEEP for value in keeps):
        raise InputError(f"keep is {keep!r}. Choose from {', '.join(KEEP)}.")
    count = max(len(sigmas), len(keeps), 1)
    if {len(sigmas), len(keeps)} - {1, count}:
        raise InputError(f"sigma has {len(sigmas)} values and keep has {len(keeps)}. Give as many, or one.")
    pairs = zip(sigmas * (count // len(sigmas)), keeps * (count // len(keeps)), strict=True)
    return list(dict.fromkeys(Scenario(None if errors else float(sigma), keep) for sigma, keep in pairs))


def _side(catalogue: Catalogue, scenarios: list[Scenario], metric: Metric, notices: list[str]) -> Original:
    ensembles = []
    for sigma, keep in scenarios:
        if sigma is None:
            scatter, fixed = measured_scatter(catalogue, metric)
            notices.extend(fixed)
        else:
            scatter = scatter_in_dex(catalogue, metric, sigma)
        ensembles.append(Ensemble(scatter, keep))
    return Original(catalogue, ensembles)


def _fixed(side: Original) -> Original:
    return Original(side.catalogue, [Ensemble({})] * len(side.ensembles))
