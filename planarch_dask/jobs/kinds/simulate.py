from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from planarch_dask.jobs.options import CatalogueOptions
from planarch_dask.jobs.simulation import MODEL_HELP, ModelName, Simulation
from planarch_dask.jobs.spec import Job, Workspace
from planarch_dask.jobs.table import Positional

if TYPE_CHECKING:
    import xarray as xr


class Simulate(Job, CatalogueOptions, Simulation):
    """Simulate populations, or observe another program's, and keep them as a collection of catalogues."""

    kind = "simulate"

    model: Annotated[ModelName | None, Positional] = Field(None, description=MODEL_HELP)

    def build(self, workspace: Workspace) -> xr.Dataset:
        from planarch_dask.catalogue.collection import collection
        from planarch_dask.jobs.models import survey_of
        from planarch_dask.population.simulate import STARS_IN_ONE_TASK, simulate

        sources = self.sources(**self.reading)
        is_built_in = self.model is not None and ":" not in self.model
        if not is_built_in or self.grid or len(sources) > 1 or self.stars <= STARS_IN_ONE_TASK:
            return collection([source.select(**self.selection) for source in sources])
        # A source is made by one task. A lone large population is shared among the workers instead.
        survey = survey_of(self.observe)
        catalogue = simulate(
            str(self.model), self.stars, seed=self.seed, parameters=self.parameters, observe=survey
        )
        return collection(replace(catalogue, name=sources[0].name).select(**self.selection))
