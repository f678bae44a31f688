"""A WED matrix. However large it is, only a corner of it is read."""

import numpy as np
import xarray as xr

from planarch_dask.report.parts import Panel, Table

TITLE = "Distances between systems (WED)"
TABULATED, DRAWN = 6, 1000  # systems a side


def _corner(result: xr.Dataset, side: int) -> tuple[xr.DataArray, str]:
    rows, columns = result["wed"].shape
    corner = result["wed"][:side, :side].compute()
    whole = f"{rows:,} × {columns:,} systems"
    return (
        corner,
        whole
        if corner.size == rows * columns
        else f"the first {corner.shape[0]:,} × {corner.shape[1]:,} of {whole}",
    )


def tables(result: xr.Dataset) -> list[Table]:
    corner, extent = _corner(result, TABULATED)
    rows = corner.to_pandas().rename_axis(index="", columns=None).reset_index()
    return [Table("corner", f"WED: {extent}", rows, f"Metric: {result.attrs['metric']}.")]


def panels(result: xr.Dataset) -> list[Panel]:
    from planarch_dask.report.style import COLOUR_MAP, new_figure, short

    corner, extent = _corner(result, DRAWN)
    figure, (image, histogram) = new_figure(1, 2, (10, 4))
    figure.colorbar(image.imshow(corner, cmap=COLOUR_MAP, aspect="auto"), ax=image, label="WED")
    rows, columns = (short(name, 32) for name in result.attrs["catalogues"])
    image.set(ylabel=f"system of {rows}", xlabel=f"system of {columns}")
    first, second = result.attrs["input_checksums"]
    pairs = corner.values[np.triu_indices(len(corner), 1)] if first == second else corner.values.ravel()
    histogram.hist(pairs, bins=60)
    histogram.set(xlabel="WED", ylabel="pairs of systems")
    return [Panel("The matrix and its values", figure, f"Drawn from {extent}, in the catalogues' order.")]
