from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from planarch_dask.jobs.options import CatalogueOptions
from planarch_dask.jobs.simulation import CatalogueInput, sources_of
from planarch_dask.jobs.spec import Job, Workspace
from planarch_dask.jobs.table import OneOrMore, Positional

if TYPE_CHECKING:
    import xarray as xr


class Ingest(Job, CatalogueOptions):
    """Pack many catalogues into one Zarr collection, which then serves wherever catalogues do."""

    kind = "ingest"
    needs_store = True

    catalogues: Annotated[OneOrMore[CatalogueInput], Positional] = Field(
        description="Files, globs, folders, collections or dataset:NAME."
    )

    def build(self, workspace: Workspace) -> xr.Dataset:
        from planarch_dask.catalogue.collection import collection

        sources = sources_of(self.catalogues, **self.reading)
        # Sending catalogues from a cluster to this process and back takes longer than reading them again.
        hold = self.cluster.scheduler == "threads"
        return collection([source.select(**self.selection) for source in sources], hold=hold)
