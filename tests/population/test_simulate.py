import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

import planarch_dask as pa

from support import needs_shared

GRID = xr.DataArray([[0, 0, 1, 1], [0, 0, 0, 1]], {"period": [1, 400], "radius": [0.5, 1, 1.2, 9]})


def pairs(parameters, rng):
    period = parameters["shortest"] * 10 ** rng.random((parameters["stars"], 2))
    return {"system": np.arange(period.size) // 2, "period": period.ravel(), "radius": 2.0}


@pytest.mark.parametrize("model", ["period-ratio", "clustered"])
@pytest.mark.parametrize("survey", ["kepler", GRID], ids=["kepler", "grid"])
def test_skipping_unseen_stars_changes_nothing(model, survey):
    direct = pa.simulate(model, 45_000, seed=4, observe=survey)
    assert direct.n_systems > 400
    assert direct.population == "observed"
    in_two_steps = pa.observe(pa.simulate(model, 45_000, seed=4), survey, seed=4)
    assert_frame_equal(direct.to_frame(), in_two_steps.to_frame(), check_exact=True)


def test_a_seed_fixes_the_catalogue():
    first, again, other = (pa.simulate("period-ratio", 500, seed=seed) for seed in (1, 1, 2))
    assert first.checksum == again.checksum != other.checksum
    assert (first.is_lazy, first.population, first.parameters["planets"]) == (True, "intrinsic", 10)


def test_a_large_population_comes_in_chunks_of_whole_systems_on_any_scheduler(cluster):
    settings = {"seed": 3, "parameters": {"system_share": 0.02}}
    large = pa.simulate("period-ratio", 450_000, **settings)
    chunks = large.column("period").chunks[0]
    assert len(chunks) == 3
    assert set(np.cumsum(chunks)) <= set(large.offsets)
    frame, start = large.to_frame(), pa.simulate("period-ratio", 80_000, **settings).to_frame()
    assert_frame_equal(frame[: len(start)], start)
    assert frame.period.is_unique
    with dask.config.set(scheduler=cluster):
        assert_frame_equal(pa.simulate("period-ratio", 450_000, **settings).to_frame(), frame)
        seen = pa.simulate("period-ratio", 450_000, observe="kepler", **settings).to_frame()
        assert_frame_equal(pa.observe(large, seed=3).to_frame(), seen)


@pytest.mark.parametrize("model", ["period-ratio", "clustered"])
@pytest.mark.parametrize("survey", [None, "kepler", GRID], ids=["intrinsic", "kepler", "grid"])
def test_a_population_may_have_no_planets(model, survey):
    barren = {"system_share": 0} if model == "period-ratio" else {"log_rate_clusters": -20}
    empty = pa.simulate(model, 10, parameters=barren, observe=survey)
    assert len(empty.to_frame()) == empty.n_systems == 0
    if survey is None:
        assert pa.observe(empty).n_systems == 0


def test_a_users_simulator_plugs_in():
    intrinsic = pa.simulate(pairs, 3000, seed=2, parameters={"shortest": 4})
    assert (intrinsic.name, intrinsic.n_planets, intrinsic.parameters) == ("pairs", 6000, {"shortest": 4})
    with pytest.warns(pa.Notice) as notices:
        seen = pa.simulate(pairs, 3000, seed=2, parameters={"shortest": 4}, observe="kepler")
    assert "Rayleigh tilts of 2°" in str(notices[0].message)
    assert 0 < seen.n_planets < 600
    assert set(seen["period"]) < set(intrinsic["period"])
    assert pa.simulate(lambda *_: pd.DataFrame(), 5, observe="kepler").n_planets == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "clusterd"}, "Did you mean 'clustered'"),
        ({"model": 10_000}, "model is 10000"),
        ({"model": "no_such_module:f"}, "Cannot import"),
        ({"model": "math:pi"}, "function of two arguments"),
        ({"model": lambda rng: 0}, "function of two arguments"),
        ({"model": lambda *_: [1]}, "returned list"),
        ({"model": lambda *_: {"system": [1], "period": [-1], "radius": [1]}}, "The result of .*period"),
        ({"stars": 0}, "stars is 0"),
        ({"stars": 2.5}, "whole number"),
        ({"stars": 10**12}, "whole number"),
        ({"seed": -1}, "seed is -1"),
        ({"observe": "tess"}, "no survey 'tess'"),
        ({"parameters": {"system_share": 1.5}}, "system_share is 1.5.*less than or equal to 1"),
        ({"parameters": {"tilt": np.nan}}, "tilt is nan"),
        ({"parameters": {"planets": 2.5}}, "planets is 2.5"),
        ({"parameters": {"radius_brake": 2}}, "Did you mean 'radius_break'"),
        ({"parameters": {"min_period": 800}}, "min_period is 800 and max_period is 730"),
    ],
)
def test_impossible_requests_are_refused_before_any_work(arguments, message, no_computing):
    with pytest.raises(pa.InputError, match=message):
        pa.simulate(**arguments)


@needs_shared
def test_a_syssim_header_gives_a_catalogue_like_syssims():
    theirs = pa.read_catalogue("dataset:syssim-2019/observed_catalog1")
    ours = pa.simulate("clustered", 79_935, parameters=theirs.parameters, observe="kepler")
    assert ours.parameters["power_law_P"] == theirs.parameters["power_law_P"]
    assert ours.n_planets == pytest.approx(theirs.n_planets, rel=0.15)
    box = {"period": (3, 300), "radius": (0.5, 10)}
    distances = pa.compare(theirs, [ours, "dataset:epos-2020"], select=box).iced2_unbiased.values
    assert distances[0] < distances[1]
