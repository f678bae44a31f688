import dataclasses

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.stats import gamma

import planarch_dask as pa
from planarch_dask.multiplicity import bootstrap
from planarch_dask.multiplicity.cells import Cells, halved
from planarch_dask.multiplicity.classes import EDGES, PAPER_CLASSES

from made_up_survey import TRUE_FRACTIONS, WHOLE, survey_tables

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")
AXIS_EDGES, MASS_EDGES = np.array(EDGES["axis"]), np.array(EDGES["msini"])


@pytest.fixture
def tables():
    return survey_tables()


@pytest.fixture(scope="module")
def survey():
    return pa.read_survey(**survey_tables())


@pytest.fixture(scope="module")
def whole(survey):
    return pa.survey_multiplicity(survey, WHOLE).squeeze()


def test_a_large_survey_gives_back_the_true_fractions():
    fit = pa.survey_multiplicity(pa.read_survey(**survey_tables(5000, 100)), WHOLE, sigma=3).squeeze()
    for intervals in (fit.fraction_interval, fit.per_star_fraction_interval):
        low, high = intervals.values.T
        assert ((low < TRUE_FRACTIONS) & (high > TRUE_FRACTIONS) & (high - low < 0.07)).all()


def test_rates_and_probabilities_match_the_equations(tables, whole):
    def histogram(rows):
        return np.histogram2d(rows["axis"], rows["msini"], [AXIS_EDGES, MASS_EDGES])[0]

    tests = tables["injections"]
    planets = histogram(tables["planets"])
    exposure = 120 * histogram(tests[tests["recovered"]]) / histogram(tests)
    assert_allclose(whole.msini_rate, planets / exposure)
    sparse = planets < 2
    assert 0 < sparse.sum() < sparse.size
    for name, level in {"median": 0.5, "low": 0.158655, "high": 0.841345}.items():
        assert_allclose(
            whole[f"msini_rate_{name}"], np.where(sparse, np.nan, gamma.ppf(level, planets) / exposure), 1e-5
        )
    assert_allclose(whole.msini_rate_limit, np.where(sparse, gamma.ppf(0.95, planets + 1) / exposure, np.nan))
    density = planets / exposure / np.outer(np.diff(np.log(AXIS_EDGES)), np.diff(np.log(MASS_EDGES)))
    weight = density[np.digitize(tests["axis"], AXIS_EDGES) - 1, np.digitize(tests["msini"], MASS_EDGES) - 1]
    weight = weight.reshape(120, -1)
    found = tests["recovered"].to_numpy().reshape(120, -1)
    assert_allclose(whole.detection_probability, (weight * found).sum(1) / weight.sum(1))


def test_other_cells_are_what_the_user_would_get_by_asking(survey, whole):
    for variant, edges in {
        "size_halved": {"msini_edges": halved(MASS_EDGES)},
        "axis_merged": {"axis_edges": [0.01, 0.1, 1, 10]},
    }.items():
        asked = pa.survey_multiplicity(survey, WHOLE, **edges).squeeze()
        assert_allclose(whole.fraction_by_cells.sel(cells=variant), asked.fraction, atol=1e-9)
    assert_allclose(
        whole.cell_shift, abs(whole.system_fraction_by_cells - whole.system_fraction).max(), atol=1e-10
    )


def test_default_classes_are_those_that_the_columns_allow(survey, tables):
    assert pa.survey_multiplicity(survey).planet_class.values.tolist() == list(PAPER_CLASSES)
    only_amplitudes = pa.read_survey(**tables | {"planets": tables["planets"].drop(columns="msini")})
    assert pa.survey_multiplicity(only_amplitudes).planet_class.values.tolist() == ["k3", "k1"]
    with pytest.raises(pa.InputError, match=r"columns: planets\.msini=NAME"):
        pa.survey_multiplicity(only_amplitudes, "all_giant")


def test_a_class_does_not_depend_on_those_beside_it(survey, whole):
    together = pa.survey_multiplicity(survey, {"hot": "hot_jupiter", **WHOLE})
    assert together.system_fraction.sel(planet_class="whole") == whole.system_fraction
    alone = pa.survey_multiplicity(survey, "hot_jupiter").squeeze()
    assert alone.k_max < whole.k_max
    assert_allclose(together.fraction[0], np.pad(alone.fraction, (0, int(whole.k_max - alone.k_max))))


def test_ranges_include_the_low_edge_and_not_the_high_one(tables):
    tables["planets"] = tables["planets"][:2].assign(axis=[0.1, 1], msini=200, amplitude=20)
    assert pa.survey_multiplicity(pa.read_survey(**tables), "warm_jupiter").detected_planets.sum() == 1


def test_what_is_left_out_is_said(tables):
    planets, tests = tables["planets"], tables["injections"]
    planets.loc[0, ["axis", "msini"]] = 0.005, 500
    tables |= {"planets": planets[planets["axis"] < 1], "injections": tests[tests["axis"] < 1]}
    with pytest.warns(pa.Notice):
        result = pa.survey_multiplicity(pa.read_survey(**tables), ["cold_giant", "all_giant"])
    said = " ".join(result.notices)
    assert "cold_giant is left out" in said
    assert f"leaves out 1 planet: {planets['star'][0]} #1" in said
    assert "all_giant counts no planets in 6 of its 18 cells" in said
    assert result.jupiter_rate.sel(jupiter="cold").isnull()


def test_a_star_that_recovered_nothing_stays_in_the_sample(tables):
    host, tests = tables["planets"]["star"][0], tables["injections"]
    tests.loc[tests["star"] == host, "recovered"] = False
    fit = pa.survey_multiplicity(pa.read_survey(**tables), WHOLE).squeeze()
    assert fit.detection_probability.sel(star=host) == 0
    assert fit.counts.sum() == 120
    assert fit.system_fraction.notnull()
    assert fit.per_star_system_fraction.isnull()


def test_a_star_with_no_weighted_injection_is_refused(tables):
    tests = tables["injections"]
    tests.loc[tests["star"] == "00003", "axis"] = 50
    with pytest.raises(pa.InputError, match=r"class whole: No injection .* 1 star: 00003"):
        pa.survey_multiplicity(pa.read_survey(**tables), WHOLE)


def test_a_cell_with_planets_and_no_recovery_is_refused(tables):
    tables["injections"]["recovered"] &= tables["injections"]["axis"] < 3
    with pytest.raises(pa.InputError, match=r"axis 3 to 10 au .* no injection there was recovered"):
        pa.survey_multiplicity(pa.read_survey(**tables), WHOLE)


def test_a_planet_without_a_mass_stops_only_the_classes_that_need_it(tables):
    tables["planets"].loc[0, "msini"] = np.nan
    survey = pa.read_survey(**tables)
    assert pa.survey_multiplicity(survey, "k3").system_fraction > 0
    with pytest.raises(pa.InputError, match=f"no msini for {tables['planets']['star'][0]}"):
        pa.survey_multiplicity(survey, WHOLE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": {"mine": {"axis": (0, 2), "msini": (10, 30)}}}, "limit 2 of axis is not a cell edge"),
        ({"classes": {"mine": {"axis": (10, np.inf), "msini": (10, 30)}}}, "No cell has axis 10 to inf"),
        ({"classes": {"mine": {"axis": (0, 1)}}}, "either msini or amplitude"),
        ({"classes": {"mine": {"msini": (30, 10)}}}, "the lower first"),
        ({"classes": {"mine": {"mass": (10, 30)}}}, "Class mine: There is no key 'mass'"),
        ({"classes": "all_giants"}, "Did you mean 'all_giant'"),
        ({"classes": []}, "No class"),
        ({"axis_edges": [0, 1, 10]}, "above zero, in rising order"),
        ({"classes": WHOLE, "k_max": 1}, "class whole: k_max is 1"),
        ({"classes": WHOLE, "bootstrap": 5}, "100 to"),
        ({"bootstrap": 500, "assumed_probability": 0.5}, "Drop it"),
    ],
)
def test_bad_options(survey, options, message):
    with pytest.raises(pa.InputError, match=message):
        pa.survey_multiplicity(survey, **options)


def test_a_resample_is_the_whole_chain_on_the_stars_drawn(survey, whole):
    drawn = np.random.default_rng(1).integers(0, 120, 120)

    def rows_of(table):
        return pd.concat([table[table["star"] == star].assign(star=at) for at, star in enumerate(drawn)])

    copy = dataclasses.replace(survey, planets=rows_of(survey.planets), injections=rows_of(survey.injections))
    direct = pa.survey_multiplicity(copy, WHOLE, k_max=int(whole.k_max))
    cells, repeats = Cells.count(survey, "msini", AXIS_EDGES, MASS_EDGES), np.bincount(drawn, minlength=120)
    assert_allclose(
        bootstrap.resampled_fractions(cells, int(whole.k_max), repeats[None] * 1.0), direct.fraction
    )


def test_the_bootstrap_depends_on_the_seed_and_not_on_the_tasks(survey, cluster, monkeypatch):
    def intervals(seed):
        return pa.survey_multiplicity(survey, WHOLE, bootstrap=300, seed=seed)

    first = intervals(0).compute()
    assert not first.fraction_bootstrap.equals(intervals(1).fraction_bootstrap)
    assert_allclose(first.system_fraction_bootstrap[0, 0], first.system_fraction_interval[0, 0], atol=0.02)
    monkeypatch.setattr(bootstrap, "STARS_PER_TASK", 120 * 70)
    xr.testing.assert_allclose(intervals(0).compute(scheduler=cluster), first, atol=1e-7)


def test_resamples_may_be_written_as_a_float(survey):
    as_float, as_int = (pa.survey_multiplicity(survey, WHOLE, bootstrap=count) for count in (1e2, 100))
    assert as_float.fraction_bootstrap.data.name == as_int.fraction_bootstrap.data.name


def test_a_bootstrap_of_one_planet_reaches_zero(tables, no_computing):
    tables["planets"] = tables["planets"][:1]
    fit = pa.survey_multiplicity(pa.read_survey(**tables), WHOLE, bootstrap=200).compute(scheduler="sync")
    low, high = fit.system_fraction_bootstrap[0, 0]
    assert low == 0 < fit.system_fraction < high
    assert (fit.planets_per_system_bootstrap == 1).all()
