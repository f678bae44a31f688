"""The models and surveys that a job names, read from their files where they have one."""

import io
import runpy
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from planarch_dask.catalogue.containers import read_bytes, read_table
from planarch_dask.catalogue.datasets import dataset_folder
from planarch_dask.catalogue.names import meaning
from planarch_dask.catalogue.table import Table
from planarch_dask.catalogue.units import unit_size
from planarch_dask.errors import InputError, some_of
from planarch_dask.population.detection import TransitSurvey
from planarch_dask.population.simulator import UserModel

EPOS_GRID = "dataset:kepler-completeness"
PROBABILITY_NAMES = ("probability", "completeness", "efficiency")


def model_of(name: str) -> str | UserModel:
    """A function from a file travels to the workers by value, so they need no copy of the file."""
    file, _, function = name.rpartition(":")
    if not file.endswith(".py"):
        return name
    if not Path(file).is_file():
        raise InputError(f"There is no file {file} for the model. Check its path.")
    model = runpy.run_path(file, run_name="planarch_model").get(function)
    if not callable(model):
        raise InputError(f"{file} has no function '{function}'. Name a function(parameters, rng).")
    return model


def survey_of(location: str | None) -> TransitSurvey | None:
    if location is None or location == "none":
        return None
    return "kepler" if location == "kepler" else read_detection_grid(location)


def read_detection_grid(location: str) -> xr.DataArray:
    """From a table with a row for each pair of period and radius, or from EPOS's .npz."""
    if location == EPOS_GRID:
        location = str(next(dataset_folder("kepler-completeness").glob("*.npz")))
    elif location.startswith("dataset:") or not Path(location).is_file():
        raise InputError(f"There is no survey {location}. Give kepler, none, {EPOS_GRID} or a grid's file.")
    grid = _from_epos(location) if location.endswith(".npz") else _from_table(read_table(location))
    return grid.assign_attrs(source=location)


def _from_epos(location: str) -> xr.DataArray:
    try:
        with np.load(io.BytesIO(read_bytes(location))) as arrays:
            return xr.DataArray(arrays["fsnr"], {"period": arrays["P"], "radius": arrays["Rp"]})
    except (KeyError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise InputError(
            f"{location} is not a grid like EPOS's. Save the arrays P, Rp and fsnr[P, Rp]."
        ) from None


def _from_table(table: Table) -> xr.DataArray:
    axes = {}
    others = []
    for column in table.columns:
        found = meaning(column)
        if found and found.quantity in ("period", "radius") and found.quantity not in axes:
            unit = table.units.get(column) or found.unit
            if (size := unit_size(unit, found.quantity) if unit else 1.0) is None:
                raise InputError(f"{table.place}: '{unit}' is no unit of {column}. Use days and Earth radii.")
            axes[found.quantity] = table.numbers(column) * size
        else:
            others.append(column)
    values = others if len(others) == 1 else list(filter(None, map(table.find, PROBABILITY_NAMES)))
    if len(axes) < 2 or len(values) != 1:
        raise InputError(
            f"{table.place} has the columns {some_of(table.columns)}. A detection grid needs period, "
            "radius and probability, with a row for each pair of period and radius."
        )
    pairs = pd.MultiIndex.from_arrays(list(axes.values()), names=list(axes))
    if pairs.has_duplicates:
        raise table.fault(
            pairs.duplicated().argmax(), values[0], "is for a pair listed before. Keep one of them."
        )
    if pairs.levshape[0] * pairs.levshape[1] > 2 * len(pairs):
        raise InputError(
            f"{table.place} is not a grid. Give every one of its periods with every one of its radii."
        )
    return pd.Series(table.numbers(values[0]), pairs).to_xarray()
