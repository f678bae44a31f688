"""Planetary-system architectures on Dask, xarray and Zarr.

Names are imported on first use, so that the command starts quickly.
"""

import importlib
from typing import Any

from planarch_dask.version import __version__

_MODULES = {
    "ClusterError": "errors",
    "InputError": "errors",
    "Notice": "errors",
    "StoreError": "errors",
    "Catalogue": "catalogue.catalogue",
    "read_catalogue": "catalogue.reading",
    "collection": "catalogue.collection",
    "Metric": "similarity.metric",
    "wed": "similarity.wed",
    "wed_matrix": "similarity.wed",
    "iced": "similarity.compare",
    "compare": "similarity.compare",
    "difference": "similarity.verdict",
    "rank_groups": "similarity.verdict",
    "rank_witnesses": "similarity.verdict",
    "iced_matrix": "similarity.iced_matrix",
    "measures": "similarity.measures",
    "dcor": "similarity.dcor",
    "sequence": "similarity.sequence",
    "embed": "similarity.embed",
    "neighbours": "similarity.neighbours",
    "perturb": "similarity.perturb",
    "explore": "similarity.explore",
    "solar_system": "similarity.solar_system",
    "PlanetClass": "multiplicity.classes",
    "read_survey": "catalogue.survey",
    "survey_multiplicity": "multiplicity.survey",
    "fit_multiplicity": "multiplicity.fit",
    "likelihood_grid": "multiplicity.grid",
    "predict": "dynamite.predict",
    "follow_up": "dynamite.queries",
    "probability_between": "dynamite.queries",
    "transit_probability_at": "dynamite.queries",
    "hindcast": "dynamite.hindcast",
    "simulate": "population.simulate",
    "observe": "population.observe",
    "fit_population": "population.fit",
    "save": "storage.writer",
    "open_result": "storage.reader",
    "status": "storage.reader",
    "verify": "storage.reader",
    "prune": "storage.versions",
    "export": "report.export",
    "write_page": "report.page",
    "read_job": "jobs.files",
    "run_job": "jobs.runner",
}
__all__ = ["__version__", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
