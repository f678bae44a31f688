"""Catalogues ranked by their distance from a reference, how sure that order is, and why they differ."""

import numpy as np
import pandas as pd
import xarray as xr

from planarch_dask.errors import counted, some_of
from planarch_dask.report.parts import Panel, Table
from planarch_dask.report.summary import cell_text
from planarch_dask.similarity.mismatch import summarised
from planarch_dask.similarity.verdict import NEEDED, behind_nearest, rank_groups, rank_order, rank_witnesses

TITLE = "Catalogues ranked by their distance from a reference"
HEADLINE = ("iced2_unbiased", "standard_error", "iced")
DISTANCES = ["iced2_unbiased", "standard_error", "iced2_low", "iced2_high", "iced", "p_value"]
COUNTS = ["n_systems", "n_planets"]
BRIEF = ["rank", "catalogue", "iced2_unbiased", "standard_error", "iced", "p_value", "n_systems"]
BRIEF_GROUPS = ["group", "n_catalogues", "iced2_unbiased", "standard_error", "behind_low", "behind_high"]
SPARED = ["n_systems", "iced", "n_catalogues", "standard_error", "planets"]  # in turn, where names are long
TERMINAL_WIDTH = 100
MOST_WITNESSED = MOST_NAMED_RIVALS = 3
MOST_VERDICTS = 500  # cells of a sweep


def tables(result: xr.Dataset) -> list[Table]:
    terms = [str(key) for key in result.data_vars if str(key).startswith(("ks_", "ad_", "cressie_read"))]
    shown = [key for key in [*DISTANCES, *COUNTS] if key in result]
    held = result[[*shown, *terms, "catalogue_variance", "reference_influence"]].compute()
    order = rank_order(held)
    ranked = _rows(held[shown], order)
    ranked.insert(0, "rank", range(1, len(order) + 1))
    title = f"Distance from {result.reference} ({counted(result.reference_n_systems, 'system')})"
    note, found = "", []
    if len(order) > 1:
        behind = _rows(behind_nearest(held), order)
        note = "Nearest first, by iced2_unbiased. " + _lead(
            behind["catalogue"], behind["behind_low"], "catalogue"
        )
        how = "The excess of iced2_unbiased over the nearest catalogue's, with a 95% interval."
        found.append(Table("differences", "Behind the nearest", behind[1:], how, brief=()))
    if _has_groups(held):
        groups = rank_groups(held).to_dataframe().reset_index()
        how = "behind_low to behind_high: 95% interval of the excess over the nearest group. "
        how += _lead(groups["group"], groups["behind_low"], "group")
        found.insert(
            0,
            Table(
                "groups",
                "Groups of realisations",
                groups,
                how,
                fitting(groups, BRIEF_GROUPS),
                is_verdict=True,
            ),
        )
    found.append(_witnesses(result))
    how = "Kolmogorov-Smirnov (ks), Anderson-Darling (ad) and Cressie-Read (multiplicity). Less is nearer."
    return [
        Table("ranking", title, ranked, note, brief=fitting(ranked, BRIEF)),
        *found,
        Table("terms", "One quantity at a time", _rows(held[terms], order), how, brief=()),
    ]


def sweep_tables(sweep: xr.Dataset) -> list[Table]:
    """Whether the verdict holds from cell to cell."""
    dims = sweep.attrs["sweep_dims"]
    if sweep.sizes["catalogue"] < 2 or "fold" not in sweep.dims or sweep["cell_failure"].size > MOST_VERDICTS:
        return []
    held, rows = sweep[NEEDED].compute(), []
    for place in np.ndindex(*(sweep.sizes[dim] for dim in dims)):
        cell = held.isel(dict(zip(dims, place, strict=True)))
        groups = rank_groups(cell).to_dataframe().reset_index().dropna(subset="iced2_unbiased")
        if len(groups) > 1:
            # A group whose interval is unknown cannot be told from the nearest either.
            rivals = groups["group"][1:][~(groups["behind_low"][1:] > 0)]
            nearest = {"nearest": groups["group"][0], "iced2_unbiased": groups["iced2_unbiased"][0]}
            swept = {dim: cell[dim].item() for dim in dims}
            rows.append(swept | nearest | {"rivals": some_of(rivals, MOST_NAMED_RIVALS) or "none"})
    how = "rivals cannot be told from the nearest, at 95%."
    return (
        [Table("verdicts", "The nearest group in each cell", pd.DataFrame(rows), how, is_verdict=True)]
        if rows
        else []
    )


def _witnesses(result: xr.Dataset) -> Table:
    rows = rank_witnesses(result)
    groups = rows["group"].unique()
    rows = rows[rows["group"].isin(groups[:MOST_WITNESSED])]
    which = f"each of the nearest {MOST_WITNESSED} groups" if len(groups) > MOST_WITNESSED else "each group"
    how = f"The kinds that {which} has too few of. planets are period (d):radius (R⊕)."
    if result["group"].to_index().has_duplicates:
        how += " share is how often the system is among a catalogue's five largest witness values."
    else:
        rows = rows.drop(columns="share")
    title = f"The systems of {result.reference} that drive the distance"
    return Table("witnesses", title, rows, how, fitting(rows, list(rows)))


def _rows(variables: xr.Dataset, order: np.ndarray) -> pd.DataFrame:
    return variables.reset_coords(drop=True).to_dataframe().reset_index().iloc[order].reset_index(drop=True)


def fitting(rows: pd.DataFrame, wanted: list[str]) -> list[str]:
    """The columns that a terminal has room for."""
    widths = {
        key: max(map(len, [key, *map(cell_text, rows[key].iloc[:150])])) + 2 for key in wanted if key in rows
    }
    for key in SPARED:
        if sum(widths.values()) - 2 > TERMINAL_WIDTH:
            widths.pop(key, None)
    return list(widths)


def _has_groups(result: xr.Dataset) -> bool:
    return 1 < len(set(result["group"].values)) < result.sizes["catalogue"]


def _lead(names: pd.Series, behind_low: pd.Series, noun: str) -> str:
    """The verdict, in a sentence."""
    judged = behind_low.dropna()
    if judged.empty:
        return "There are too few systems or catalogues to say how sure that is."
    rivals = names[judged.index[judged <= 0]]
    if rivals.empty:
        return f"{names[0]} is nearer than every other {noun}, at 95%."
    others = some_of(rivals) if len(rivals) <= MOST_NAMED_RIVALS else counted(len(rivals), f"other {noun}")
    return f"{names[0]} cannot be told from {others}, at 95%."


def notices(result: xr.Dataset) -> list[str]:
    names = result[result["failure"].dims[0]].values
    failures = [
        f"{name}: not compared. {why}" if why else ""
        for name, why in zip(names, result["failure"].values, strict=True)
    ]
    return summarised(names, failures) + summarised(names, result["notices"].values)


def panels(result: xr.Dataset) -> list[Panel]:
    from planarch_dask.report.figures import compare as figures

    result = result.compute()
    usable = result.isel(catalogue=np.flatnonzero(result["failure"].values == ""))
    if not usable.sizes["catalogue"]:
        return []
    usable = usable.isel(catalogue=rank_order(usable))
    leaders = pd.Series(usable["catalogue"].values).groupby(usable["group"].values, sort=False).first()
    caption = (
        "The systems with the largest witness values (in brackets): the kinds that one side has more of."
    )
    why = [
        Panel(f"Why {name} differs", figures.witnesses(usable, name), caption)
        for name in leaders[:MOST_WITNESSED]
    ]
    if usable.sizes["catalogue"] == 1:
        return why
    caption = "Bars are 95% intervals. They share the reference's noise, so overlap does not mean a tie."
    shown = [Panel("Ranking", figures.ranking(usable), caption)]
    if _has_groups(usable):
        caption = "Each catalogue, each group's mean, and how far each group is behind the nearest."
        shown.append(Panel("Groups", figures.groups(usable), caption))
    if varying := figures.varying_parameters(usable):
        caption = "A dashed line marks the reference's own value, where it has one."
        if len(varying) > figures.MOST_PARAMETERS:
            caption += f" Of {len(varying)} parameters that vary, these are the first."
        shown.append(Panel("Distance against each parameter", figures.parameters(usable), caption))
    caption = "The quantities that differ most show what a model should mend first."
    return [*shown, Panel("One quantity at a time", figures.terms(usable), caption), *why]
