"""Whether one catalogue, or one group of realisations, is nearer to the reference than another, and why.

These read a result of `compare`, fresh or stored, and compute no distance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from planarch_dask.blocks import Field
from planarch_dask.errors import InputError, some_of, suggestion

NEEDED = ["iced2_unbiased", "catalogue_variance", "reference_influence"]
DIFFERENCE = {
    "difference": "difference of the mean iced2_unbiased",
    "standard_error": "standard error of the difference",
    "low": "lower end of the 95% interval of the difference",
    "high": "upper end of the 95% interval of the difference",
}
BEHIND = ("behind", "behind_error", "behind_low", "behind_high")  # the same, from the nearest


class Means(NamedTuple):
    """Of groups of catalogues, along the first axis of each array."""

    size: np.ndarray
    value: np.ndarray
    influence: np.ndarray  # of the reference, which all groups share
    variance: np.ndarray  # from drawing the group's catalogues

    def at(self, positions: int | np.ndarray) -> "Means":
        return Means(*(values[positions] for values in self))


def difference(result: xr.Dataset, a: str | Sequence[str], b: str | Sequence[str]) -> xr.Dataset:
    """`iced2_unbiased` of `a` less that of `b`, with its error and 95% interval. Below zero, `a` is nearer.

    Each is a group's name, a catalogue's name, or a list of names whose catalogues are averaged.
    The error allows for the reference that both share, and for the scatter within each group.
    """
    first, second = _members(result, a), _members(result, b)
    if both := set(first) & set(second):
        names = result["catalogue"].values[sorted(both)]
        raise InputError(
            f"{some_of(names)} would be on both sides. Give catalogues or groups that do not overlap."
        )
    means = _means(result.isel(catalogue=[*first, *second]), np.repeat([0, 1], [len(first), len(second)]))
    return xr.Dataset(_differences(means.at(0), means.at(1), ()))


def rank_groups(result: xr.Dataset) -> xr.Dataset:
    """Each group's mean `iced2_unbiased`, nearest first, and how far it is `behind` the nearest group."""
    codes, names = pd.factorize(_checked(result)["group"].values.astype(object))
    means = _means(result, codes)
    order = np.argsort(means.value, kind="stable")
    means, along = means.at(order), ("group",)
    error = np.sqrt(np.sum(means.influence**2, axis=1) + means.variance)
    variables = {
        "n_catalogues": Field(along, np.int64, "catalogues averaged").holding(means.size),
        "iced2_unbiased": Field(along, np.float64, "mean of iced2_unbiased").holding(means.value),
        "standard_error": Field(along, np.float64, "standard error of the mean").holding(error),
    }
    return xr.Dataset(variables | _behind(means, 0, along), {"group": np.asarray(names, object)[order]})


def rank_witnesses(result: xr.Dataset) -> pd.DataFrame:
    """The reference's systems that each group of catalogues makes too few of, the nearest group first.

    Each catalogue names the five with its largest witness values. A group's five are those that are named
    most often: `share` is how often, and `witness` the mean value where named. `planets` is period:radius.
    """
    groups = rank_groups(result)["n_catalogues"].to_series()
    columns = {"witness_system": "system", "witness_planets": "planets", "witness": "witness"}
    named = result[list(columns)].sel(side="reference").compute().to_dataframe(["catalogue", "place"])
    named = named.rename(columns=columns).dropna(subset="witness")
    tally = named.groupby(["group", "system"], as_index=False).agg(
        share=("witness", "size"), witness=("witness", "mean"), planets=("planets", "first")
    )
    place = groups.index.get_indexer(tally["group"])
    tally["share"] /= np.maximum(groups.to_numpy()[place], 1)
    ranked = tally.iloc[np.lexsort((-tally["witness"], -tally["share"], place))]
    return ranked.groupby("group").head(result.sizes["place"]).reset_index(drop=True)


def behind_nearest(result: xr.Dataset) -> xr.Dataset:
    """How far each catalogue is `behind` the nearest catalogue."""
    means = _means(result, np.arange(result.sizes["catalogue"]))
    nearest = int(np.argsort(means.value, kind="stable")[0])
    return xr.Dataset(_behind(means, nearest, ("catalogue",)), {"catalogue": result["catalogue"].values})


def rank_order(result: xr.Dataset) -> np.ndarray:
    """The catalogues' positions, nearest first. Those of one system follow, by `iced`, then the unusable."""
    return np.lexsort((result["iced"].values, result["iced2_unbiased"].values))


def _checked(result: xr.Dataset) -> xr.Dataset:
    if not set(NEEDED) <= set(getattr(result, "data_vars", ())) or result[NEEDED[0]].dims != ("catalogue",):
        raise InputError(
            "Give a result of compare with all its variables. Of a sweep, select one cell first."
        )
    return result


def _members(result: xr.Dataset, names: str | Sequence[str]) -> list[int]:
    catalogues, groups = _checked(result)["catalogue"].values, result["group"].values
    members: set[int] = set()
    for name in [names] if isinstance(names, str) else names:
        found = groups == name if name in groups and name not in catalogues else catalogues == name
        if not found.any():
            choices = dict.fromkeys([*groups, *catalogues])
            raise InputError(f"No group or catalogue is named '{name}'. {suggestion(name, choices)}")
        members.update(np.flatnonzero(found).tolist())
    if not members:
        raise InputError("One side of the difference is empty. Name at least one catalogue or group.")
    return sorted(members)


def _means(result: xr.Dataset, codes: np.ndarray) -> Means:
    """Catalogues with no distance are left out. A group with none is NaN."""
    held = result[NEEDED].reset_coords(drop=True).compute()
    values = held["iced2_unbiased"].values
    usable = np.isfinite(values)
    count = np.bincount(codes[usable], minlength=codes.max() + 1)
    share = np.where(count, 1 / np.maximum(count, 1), np.nan)

    def mean(column: np.ndarray) -> np.ndarray:
        total = np.zeros((len(count), *column.shape[1:]))
        np.add.at(total, codes[usable], column[usable])
        return (total.T * share).T

    value, own = mean(values), mean(held["catalogue_variance"].values)
    scatter = mean((values - value[codes]) ** 2) * count / np.maximum(count - 1, 1)
    # Realisations may differ by more than their sampling, as when each has parameters from a posterior.
    variance = np.maximum(scatter, own) * share
    influence = mean(held["reference_influence"].transpose("catalogue", ...).values)
    return Means(count, value, influence, variance)


def _behind(means: Means, nearest: int, along: tuple[str]) -> dict[str, xr.Variable]:
    variables = _differences(means, means.at(nearest), along)
    for variable in variables.values():
        variable[nearest] = np.nan
    return dict(zip(BEHIND, variables.values(), strict=True))


def _differences(a: Means, b: Means, along: tuple[str, ...]) -> dict[str, xr.Variable]:
    gap = a.value - b.value
    variance = np.sum((a.influence - b.influence) ** 2, axis=-1) + a.variance + b.variance
    # Welch and Satterthwaite's degrees of freedom: scatter among a few realisations is poorly known.
    doubt = sum(side.variance**2 / np.where(side.size > 1, side.size - 1, np.inf) for side in (a, b))
    freedom = np.divide(variance**2, doubt, out=np.full(np.shape(gap), np.inf), where=doubt > 0)
    error = np.sqrt(variance)
    reach = stdtrit(freedom, 0.975) * error
    values = gap, error, gap - reach, gap + reach
    return {
        key: Field(along, np.float64, long_name).holding(column)
        for (key, long_name), column in zip(DIFFERENCE.items(), values, strict=True)
    }
