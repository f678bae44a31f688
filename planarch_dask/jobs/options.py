"""Keys that several kinds of job share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from planarch_dask.jobs.simulation import CatalogueInput, Simulation
from planarch_dask.jobs.table import FileOnly, OneOrMore, Table

if TYPE_CHECKING:
    from planarch_dask.catalogue.catalogue import Catalogue
    from planarch_dask.similarity.metric import Metric

Range = tuple[float, float]


class ReadOptions(Table):
    """How catalogue files are read. Each field is a keyword of `read_catalogue`."""

    format: str | None = Field(None, description="The files' format, where it is not recognised unaided.")
    columns: dict[str, str] = Field({}, description="Our name for a column of the files, as radius=koi_prad.")
    units: dict[str, str] = Field({}, description="The unit of a column of the files, as radius=jupiter.")

    @property
    def reading(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ReadOptions.model_fields}


class CatalogueOptions(ReadOptions):
    """How catalogues are read and cut. One selection applies to every catalogue of a job."""

    period: Range | None = Field(None, description="Keep planets with periods from LO to HI days.")
    radius: Range | None = Field(None, description="Keep planets with radii from LO to HI Earth radii.")
    mass: Range | None = Field(None, description="Keep planets with masses from LO to HI Earth masses.")
    ranges: Annotated[dict[str, Range], FileOnly] = Field({}, description="Ranges of any other columns.")
    min_planets: int | None = Field(
        None, ge=1, description="Then keep systems with at least this many planets."
    )
    max_planets: int | None = Field(None, ge=1, description="And with at most this many.")

    @property
    def selection(self) -> dict[str, Any]:
        keys = ("period", "radius", "mass", "min_planets", "max_planets")
        return self.ranges | {key: getattr(self, key) for key in keys if getattr(self, key) is not None}

    def read(self, catalogue: CatalogueInput) -> Catalogue:
        """One catalogue, read or simulated, and cut."""
        from planarch_dask.catalogue.reading import read_catalogue
        from planarch_dask.catalogue.sources import one_source

        if isinstance(catalogue, Simulation):
            return one_source(catalogue.sources(**self.reading)).load().select(**self.selection)
        return read_catalogue(catalogue, **self.reading).select(**self.selection)


class MetricOptions(Table):
    """The distance between systems. Each field but `dtype` is a keyword of `Metric`."""

    coordinates: OneOrMore[str] = Field(
        ["log_period", "log_radius"],
        description="Columns that place a planet; log_ before one takes its log10.",
    )
    weights: str = Field("bashi2017", description="bashi2017 (mass from radius), equal, or a column.")
    scales: Annotated[list[float] | None, FileOnly] = Field(
        None, description="The unit step of each coordinate."
    )
    covariance: Annotated[list[list[float]] | None, FileOnly] = Field(
        None, description="The coordinates' covariance, for a Mahalanobis distance."
    )
    radius_from_mass: bool = Field(
        False, description="Give a planet with no radius the one its mass implies."
    )
    dtype: Literal["float64", "float32"] = Field(
        "float64", description="float32 is faster, and good to 1e-5."
    )

    @property
    def metric(self) -> Metric:
        from planarch_dask.similarity.metric import Metric

        return Metric(**{key: getattr(self, key) for key in MetricOptions.model_fields if key != "dtype"})

    @property
    def warm_up(self) -> Callable[[], None]:
        from planarch_dask.similarity.kernel import compile_kernel

        return partial(compile_kernel, len(self.coordinates), self.dtype)
