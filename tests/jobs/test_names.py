"""A job's keys, which are also its flags, are its functions' keywords, with the same defaults."""

import inspect

import numpy as np
import pytest

import planarch_dask as pa
from planarch_dask.jobs.kinds import job_kinds
from planarch_dask.jobs.options import CatalogueOptions, MetricOptions
from planarch_dask.jobs.spec import Job

SHARED = {*Job.model_fields, *CatalogueOptions.model_fields, *MetricOptions.model_fields}
SURVEY = [pa.read_survey, pa.survey_multiplicity]
CUSTOM_CLASS = set(pa.PlanetClass.model_fields)
# With the keys that stand for what Python passes as an object or does in a loop.
FUNCTIONS = {
    "compare": ([pa.compare], set()),
    "wed": ([pa.wed_matrix], {"catalogue", "other"}),
    "iced-matrix": ([pa.iced_matrix], set()),
    "ingest": ([pa.collection], set()),
    "explore": ([pa.explore], {"like_file"}),
    "perturb": ([pa.perturb], {"against_system"}),
    "multiplicity": (SURVEY, {"own_classes", *CUSTOM_CLASS}),
    "likelihood-grid": ([*SURVEY, pa.likelihood_grid], CUSTOM_CLASS),
    "simulate": ([pa.observe, pa.simulate], {"grid", "realisations", "name"}),
    "fit": ([pa.fit_population], set()),
}
ONE_MODEL = {"predict", "hindcast"}  # the job and the function share their pydantic model


@pytest.mark.parametrize("kind", sorted(job_kinds().keys() - ONE_MODEL))
def test_keys_are_keywords(kind):
    functions, only_in_jobs = FUNCTIONS[kind]
    keywords = {key: each for one in functions for key, each in inspect.signature(one).parameters.items()}
    keys = {key: field for key, field in job_kinds()[kind].model_fields.items() if key not in SHARED}
    assert keys.keys() - keywords.keys() == only_in_jobs
    for key in keys.keys() & keywords.keys():
        if keys[key].default and not keys[key].is_required():
            assert np.array_equal(keys[key].default, keywords[key].default), key
