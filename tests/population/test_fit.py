import dask
import numpy as np
import pytest
import xarray as xr
from scipy import stats

import planarch_dask as pa
from planarch_dask.population.distance import Target
from planarch_dask.population.posterior import quantiles
from planarch_dask.population.priors import Proposals
from planarch_dask.report.views import fit as view
from planarch_dask.similarity.terms import cressie_read

from support import random_catalogue

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")
PRIORS = {"period_break": (4, 30), "system_share": (0.1, 0.9)}


def singles(parameters, rng):
    """A model whose exact posterior is known: ln P is normal about `centre`."""
    period = np.exp(rng.normal(parameters["centre"], 1, parameters["stars"]))
    columns = {"period": period, "radius": np.ones(len(period))}
    return pa.Catalogue.from_ragged(np.arange(len(period)), np.ones(len(period)), columns)


def small_fit(**changes):
    reference = pa.simulate(singles, 50, parameters={"centre": 2})
    settings = {"priors": {"centre": (0, 4)}, "stars": 50, "observe": None, "simulations": 60}
    return pa.fit_population(**{"reference": reference, "model": singles} | settings | changes)


@pytest.fixture(scope="module")
def reference():
    return pa.simulate("period-ratio", 15_000, seed=7, observe="kepler").compute()


@pytest.fixture(scope="module")
def fitted(reference):
    return pa.fit_population(
        reference, "period-ratio", priors=PRIORS, stars=15_000, simulations=240, draws=20
    )


def test_known_parameters_are_recovered(fitted):
    low, high = fitted.low_95.values, fitted.high_95.values
    assert (low < [12, 0.4]).all()
    assert (high > [12, 0.4]).all()
    assert (high - low < [12, 0.3]).all(), "the priors are 26 and 0.8 wide"
    assert float(fitted.weight.sum()) == pytest.approx(1)
    assert (np.diff(fitted.distance) >= 0).all()
    assert (np.diff(fitted.tolerance) < 0).all()


def test_a_draws_seed_and_values_give_its_catalogue_and_terms(fitted, reference):
    best = fitted.isel(draw=0)
    values = best.posterior.to_series().to_dict()
    again = pa.simulate("period-ratio", 15_000, seed=int(best.seed), parameters=values, observe="kepler")
    expected = [
        pa.iced(reference, again).iced2_unbiased,
        pa.iced(reference.select(min_planets=3), again.select(min_planets=3)).iced2_unbiased,
        (again.n_planets - reference.n_planets) ** 2 / (again.n_planets + reference.n_planets),
    ]
    np.testing.assert_allclose(best.terms[:3], expected, atol=1e-12)
    assert float(best.distance) == pytest.approx(float((best.terms / best.scatter).sum()))
    assert best.best_multiplicity[0].sum() == again.n_systems
    assert best.reference_histogram.sel(quantity="period").sum() == reference.n_planets


@pytest.mark.parametrize("method", ["rejection", "sequential"])
def test_the_posterior_is_close_to_the_exact_one(method):
    data = pa.simulate(singles, 50, parameters={"centre": 2})
    result = small_fit(method=method, simulations=800, draws=60)
    assert result.sizes["generation"] == (1 if method == "rejection" else 6)
    draws, weights = result.posterior.values[:, 0], result.weight.values
    exact_mean, exact_width = np.log(data["period"]).mean(), 50**-0.5
    assert abs(np.average(draws, weights=weights) - exact_mean) < exact_width / 2
    assert 0.7 < np.sqrt(np.cov(draws, aweights=weights)) / exact_width < 1.5


def test_weights_undo_the_proposals():
    rng, proposals = np.random.default_rng(0), Proposals(2)
    scores = proposals.draw(50_000, rng)
    proposals.move_to(rng.normal([1, -1], 0.3, (100, 2)), np.full(100, 0.01))
    scores = np.concatenate([scores, proposals.draw(200_000, rng)])
    inside = np.average(scores[:, 0] > 1, weights=proposals.weights(scores))
    assert inside == pytest.approx(stats.norm.sf(1), abs=0.01)


def test_a_parameter_without_effect_keeps_its_log_uniform_prior():
    priors = {"centre": (1.9, 2.1), "idle": (1, 10_000)}
    result = small_fit(priors=priors, log_uniform=["idle"], simulations=450, draws=150, generations=3)
    np.testing.assert_allclose(np.log10(quantiles(result, [0.25, 0.5, 0.75])[:, 1]), [1, 2, 3], atol=0.45)


def test_systems_fuller_than_any_in_the_reference_are_not_rewarded():
    ours, fuller = random_catalogue(100, planets=(1, 2)), random_catalogue(100, planets=(1, 5))
    assert cressie_read(fuller.multiplicity, ours.multiplicity) < 0
    target = Target.of(pa.Metric().points(ours), np.dtype(float))
    assert target.terms(pa.Metric().points(fuller), np.random.default_rng(0))[-1] > 0.1


def test_every_scheduler_gives_the_same_fit(reference, cluster):
    results = []
    for scheduler in ("sync", cluster):
        with dask.config.set(scheduler=scheduler):
            results.append(
                pa.fit_population(
                    reference, "period-ratio", priors=PRIORS, stars=9000, simulations=24, generations=2
                )
            )
    xr.testing.assert_identical(*results)


def test_doubts_are_noticed():
    with pytest.warns(pa.Notice) as caught:
        result = small_fit(priors={"centre": (3.5, 20)}, simulations=120)
    assert [str(notice.message) for notice in caught] == result.notices
    for words in ("cannot match", "outside the reference's period range", "edge of the prior of centre"):
        assert words in " ".join(result.notices)


def test_the_selection_cuts_both_sides():
    result = small_fit(select={"period": (1, 10)})
    assert result.reference_n_systems < 40
    assert result.best_multiplicity.sum("multiplicity").max() < 45


def test_the_view_shows_the_posterior_and_the_data(fitted):
    posterior = view.tables(fitted)[0].rows.set_index("parameter")
    assert (posterior.low_95 <= posterior.estimate).all()
    assert posterior.prior_high["period_break"] == 30
    corner, against, _ = (panel.figure for panel in view.panels(fitted))
    np.testing.assert_array_equal(corner.axes[1].collections[0].get_offsets(), fitted.posterior)
    np.testing.assert_array_equal(against.axes[3].lines[0].get_ydata(), fitted.reference_multiplicity)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"priors": {}}, "nothing to fit"),
        ({"priors": {"tilt": (5, 1)}}, "lower one first"),
        ({"priors": {"tilt": (1, np.inf)}}, "finite"),
        ({"priors": {"tilt": 3}}, "two finite numbers"),
        ({"priors": {"tilts": (1, 5)}}, "Did you mean 'tilt'"),
        ({"priors": {"planets": (1, 5)}}, "whole number"),
        ({"priors": {"system_share": (0, 1.1)}}, "impossible values.*system_share is 1.1"),
        ({"priors": {"min_period": (1, 20), "tilt": (0, 3), "max_period": (19, 90)}}, "min_period is 20"),
        ({"priors": {"tilt": (0, 5)}, "log_uniform": ["tilt"]}, "above 0"),
        ({"log_uniform": ["tilt"]}, "has no prior"),
        ({"parameters": {"period_break": 9}}, "both a fixed value and a prior"),
        ({"method": "mcmc"}, "no method"),
        ({"method": "rejection", "generations": 3}, "one generation"),
        ({"draws": 3}, "Keep 10 or more"),
        ({"simulations": 50, "draws": 100}, "cannot give 100 draws"),
        ({"simulations": 0}, "simulations is 0"),
        ({"stars": 20}, "Count all stars"),
        ({"select": {"period": (1, 1.01)}}, "no system is left|A fit needs 10"),
    ],
)
def test_impossible_fits_are_refused_before_any_work(reference, changes, message, no_computing):
    with pytest.raises(pa.InputError, match=message):
        pa.fit_population(reference, "period-ratio", **{"priors": PRIORS, "stars": 15_000} | changes)


def test_a_prior_that_gives_no_catalogues_is_named(reference):
    with pytest.raises(pa.InputError, match="Only 0 of 10 simulations"):
        pa.fit_population(
            reference, "period-ratio", priors={"system_share": (0, 1e-9)}, stars=900, simulations=10
        )
