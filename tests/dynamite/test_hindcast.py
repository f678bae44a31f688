import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dynamite_support import MODELS, TEST_SYSTEMS, catalogue, predicted, system

import planarch_dask as pa
from planarch_dask.dynamite.fitted import shipped_coefficients
from planarch_dask.dynamite.fitting import fit_coefficients
from planarch_dask.dynamite.hindcast import _fold_coefficients
from planarch_dask.dynamite.parameters import HindcastOptions, Parameters
from planarch_dask.dynamite.queries import probability_between

from support import SHARED, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice", "error::RuntimeWarning")


@pytest.fixture
def kepler():
    return pa.read_catalogue("dataset:cks-gf20")


@pytest.fixture(scope="module")
def chains():
    """Systems whose neighbours are all near a ratio of 3, which is wider than Kepler's."""
    rng = np.random.default_rng(0)
    periods = rng.uniform(2, 6, (60, 1)) * np.cumprod(rng.lognormal(np.log(3), 0.1, (60, 4)), axis=1) / 3
    return catalogue(
        *(system(f"S{i:02}", period=row, radius=rng.uniform(1, 3, 4)) for i, row in enumerate(periods))
    )


@needs_shared
@pytest.mark.parametrize(
    ("key", "options"),
    list(
        zip(
            ["ratio_paper", "clustered_paper", "ratio_consistent", "clustered_mixture"],
            MODELS[1:],
            strict=True,
        )
    ),
)
def test_published_models_on_kepler(kepler, key, options):
    expected = json.loads((SHARED / "expected/dynamite.json").read_text())["benchmarks"]["kepler_loo"][key]
    scores = pa.hindcast(kepler, **options).sel(quantity="period")
    assert scores.n_cases == 451
    ours = np.array([scores.log_score, scores.log_score_error, scores.zero_fraction, scores.coverage])
    keys = ["log_score", "log_score_se", "zero_fraction", "central68_coverage"]
    assert ours == pytest.approx([expected[key] for key in keys], abs=0.01)
    assert float(scores.flat_score) == pytest.approx(-1.986, abs=0.001)


@needs_shared
def test_the_default_model_is_the_best_when_cross_validated(kepler):
    scores = pa.hindcast(kepler)
    period = scores.sel(quantity="period")
    assert (scores.attrs["model"], scores.attrs["folds"]) == ("fitted", 5)
    assert period.log_score >= -0.85
    assert period.zero_fraction == 0
    assert 0.64 <= period.coverage <= 0.72
    for options in MODELS[1:]:
        assert (scores.log_score >= pa.hindcast(kepler, **options).log_score).all()


@needs_shared
def test_it_is_also_the_best_on_tess_which_it_was_not_fitted_to():
    tess = pa.read_catalogue("dataset:tess-2020")
    scores = [pa.hindcast(tess, min_known=1, **options).log_score.values[:2] for options in MODELS]
    assert np.argmax(scores, axis=0).tolist() == [0, 0]


@needs_shared
def test_the_shipped_coefficients_are_the_fit(kepler):
    (fit,) = fit_coefficients(kepler, Parameters(), [np.ones(kepler.n_systems, bool)])
    for found, shipped in zip(fit, shipped_coefficients(), strict=True):
        assert found == pytest.approx(shipped, abs=0.002)


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_a_case_is_the_prediction_without_that_planet(options):
    known = pa.read_catalogue(TEST_SYSTEMS)
    scores = pa.hindcast(known, **options)
    case = scores.isel(case=list(known["planet_name"]).index("Kepler-154 b"))
    result = predicted(known, systems="Kepler-154", leave_out="Kepler-154 b", **options)
    for quantity, truth in (("period", 33.041), ("radius", 2.26)):
        density = np.interp(truth, result[quantity], result[f"{quantity}_density"])
        found = case.sel(quantity=quantity)
        assert float(found.case_density) == pytest.approx(density, rel=0.01)
        assert float(found.case_quantile) == pytest.approx(
            float(probability_between(result, quantity, 0, truth)), abs=0.003
        )
    lowest = np.degrees(
        np.arccos((0.96 + 2.26 / 109.08) / 215.03 / (1.08 * (33.041 / 365.257) ** 2) ** (1 / 3))
    )
    given_transit = probability_between(result, "inclination", lowest, 89.542) / probability_between(
        result, "inclination", lowest, 90
    )
    assert float(case.case_quantile[2]) == pytest.approx(float(given_transit), abs=0.003)
    # Values that were not measured are not scored.
    assert scores.n_cases.values.tolist() == [19, 16, 15]


def test_refitting_learns_another_population(chains):
    shipped, refitted = (pa.hindcast(chains, folds=folds).log_score[0] for folds in (0, 3))
    assert refitted > shipped + 0.4


def test_a_fold_does_not_see_its_own_systems(chains):
    frame = chains.to_frame()
    frame.loc[frame["system"] == "S00", "period"] = [1.0, 1.3, 1.7, 2.2]
    before, after = (_fold_coefficients(known, HindcastOptions(), 2) for known in (chains, catalogue(frame)))
    assert before[0] == after[0]
    assert before[1] != after[1]


def test_blocks_change_nothing(chains, monkeypatch):
    whole = pa.hindcast(chains, folds=2)
    monkeypatch.setattr("planarch_dask.dynamite.hindcast.BLOCK_CASES", 101)
    xr.testing.assert_identical(pa.hindcast(chains, folds=2), whole)


def test_unscored_planets_are_counted():
    known = catalogue(system("A", period=[4, 9, 900]), system("B", star_mass=np.nan))
    scores = pa.hindcast(known, model="paper")
    counts = pd.Series(scores.case_status.values.tolist()).value_counts().to_dict()
    assert counts == {"no stellar mass": 3, "ok": 2, "a period outside period_range": 1}
    assert scores.n_cases[0] == 2
    assert "Not scored: 3 planets with no stellar mass." in scores.attrs["notices"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_known": 3}, "no system of 4 or more"),
        ({"folds": 5}, "A fit needs 50"),
        ({"folds": 1}, "one fold"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(pa.InputError, match=message):
        pa.hindcast(catalogue(system()), **options)
