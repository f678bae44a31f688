from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal
from scipy import stats

import planarch_dask as pa
from planarch_dask.jobs.models import EPOS_GRID, read_detection_grid
from planarch_dask.population.detection import KeplerDetection

from support import SHARED, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")
PERFECT = xr.DataArray(np.ones((2, 2)), {"period": [0.01, 1e4], "radius": [0.01, 100]})


def copies(count, period, radius=2.0, **columns):
    """That many systems, all alike."""
    columns = {"period": period, "radius": radius} | columns
    planets = np.size(period)
    tiled = {name: np.tile(np.broadcast_to(values, planets), count) * 1.0 for name, values in columns.items()}
    return pa.Catalogue.from_ragged(np.arange(count), np.full(count, planets), tiled)


def transit_chance(period, star_mass=1.0, star_radius=1.0):
    axis = (1.32712e20 * star_mass * (period * 86400 / (2 * np.pi)) ** 2) ** (1 / 3)
    return 6.957e8 * star_radius / axis


def is_binomial(found, trials, chance):
    return stats.binomtest(int(found), trials, chance).pvalue > 1e-3


@pytest.mark.parametrize(
    ("period", "mass", "radius", "tilt"), [(3, 1, 1, 0), (40, 0.4, 1.8, 2), (1, 1, 1, 60)]
)
def test_a_single_planet_transits_with_probability_star_radius_over_axis(period, mass, radius, tilt):
    star = copies(1, period, 10.0, star_mass=mass, star_radius=radius)
    seen = pa.observe(star, PERFECT, views=100_000, tilt=tilt)
    assert is_binomial(seen.n_planets, 100_000, transit_chance(period, mass, radius))
    assert stats.kstest(seen["impact"], "uniform").pvalue > 1e-3


def test_the_transit_of_an_earth():
    seen = pa.observe(copies(1, 365.25, 1.0), PERFECT, views=100_000).to_frame()
    np.testing.assert_allclose(seen.depth, 84.05e-6, rtol=1e-3)
    np.testing.assert_allclose(seen.duration, 12.98 * np.sqrt(1.00917**2 - seen.impact**2), rtol=2e-3)
    np.testing.assert_allclose(abs(seen.inclination - 90), 0.2665 * seen.impact, atol=1e-4)
    assert seen.system.is_unique


def test_mutual_tilts_decide_how_often_two_planets_both_transit():
    inner, outer = transit_chance(2), transit_chance(6)
    for law, both in [({"tilt": 0}, outer), ({"isotropic_share": 1}, inner * outer)]:
        seen = pa.observe(copies(50_000, [2, 6]), PERFECT, **law)
        assert is_binomial((seen.multiplicity == 2).sum(), 50_000, both)


def test_given_tilts_and_nodes_match_a_count_over_the_sky():
    tilt, node = np.radians([5, 12]), np.radians([10, 100])
    normals = np.array([np.sin(tilt) * np.cos(node), np.sin(tilt) * np.sin(node), np.cos(tilt)])
    sky = stats.uniform_direction(3).rvs(1_000_000, random_state=0)
    both = (abs(sky @ normals) < transit_chance(np.array([2, 6]))).all(axis=1).mean()
    seen = pa.observe(copies(1, [2, 6], tilt=[5, 12], node=[10, 100]), PERFECT, views=50_000)
    assert is_binomial((seen.multiplicity == 2).sum(), 50_000, both)


def test_a_syssim_header_gives_the_law_of_tilts():
    law = {"f_high_incl": 1.0, "sigma_incl": 60.0, "sigma_incl_near_mmr": 0.0}
    for periods, are_coplanar in [([2, 4.1], True), ([2, 4.3], False)]:
        seen = pa.observe(replace(copies(5000, periods), parameters=law), PERFECT)
        assert ((seen["period"] > 2).sum() == (seen.multiplicity == 2).sum()) == are_coplanar


def test_sky_inclinations_are_used_as_they_are():
    cosines = np.linspace(-1, 1, 2001)
    catalogue = copies(2001, 5).assign(inclination=np.degrees(np.arccos(cosines)))
    seen = pa.observe(catalogue, PERFECT)
    assert list(seen.systems) == list(catalogue.systems[abs(cosines) < transit_chance(5)])


def test_a_grid_is_linear_in_logarithms_and_blind_outside():
    grid = xr.DataArray([[0.2, 0.0], [1.0, 0.4]], {"radius": [1, 4], "period": [0.25, 4]})
    seen = pa.observe(copies(1, [0.2, 1, 1.01, 5], [2, 2, 4.1, 2]), grid[::-1], views=50_000)
    assert set(seen["period"]) == {1}
    assert is_binomial(seen.n_planets, 50_000, 0.4 * transit_chance(1))


def test_detections_in_one_system_are_correlated():
    edge_on = copies(1, [10, 10.001], 1.25, star_radius=1000)
    found = pa.observe(edge_on, views=20_000).multiplicity
    each, both = found.sum() / 40_000, (found == 2).sum() / 20_000
    assert each == pytest.approx(0.52, abs=0.02)
    assert both > each**2 + 0.15


@needs_shared
def test_the_kepler_model_is_within_five_hundredths_of_the_measured_efficiency():
    grid = read_detection_grid(EPOS_GRID).sel(period=slice(3, 300), radius=slice(0.45, 10.4))
    ranks = (np.arange(1000) + 0.5) / 1000
    chance = KeplerDetection().chance(grid.period.values[:, None, None], grid.radius.values[:, None], ranks)
    assert abs(chance.mean(axis=2) - grid.values).max() < 0.05
    for radius in grid.radius.values[::3]:
        always_transiting = copies(1, grid.period.values, radius, star_radius=1000)
        found = pa.observe(always_transiting, views=10_000)["period"]
        shares = (found[:, None] == grid.period.values).sum(axis=0) / 10_000
        assert abs(shares - grid.sel(radius=radius)).max() < 0.05


def test_chunks_do_not_change_what_is_seen():
    catalogue = copies(300, [2, 5, 9]).assign(planet_name=np.arange(900).astype(np.dtypes.StringDType()))
    whole = pa.observe(catalogue, views=1000, seed=5)
    assert_frame_equal(pa.observe(catalogue.chunk(7), views=1000, seed=5).to_frame(), whole.to_frame())
    assert pa.observe(catalogue, views=1000, seed=6).checksum != whole.checksum


def test_every_assumption_earns_a_notice():
    with pytest.warns(pa.Notice) as caught:
        pa.observe(copies(4, [2, 5, 9], [1, np.nan, 2], star_radius=0.3))
    notices = " ".join(str(notice.message) for notice in caught)
    for words in ("4 planets with no radius", "tilts of 2°", "Sun's star_mass for 4", "stars like the Sun"):
        assert words in notices


@pytest.mark.parametrize(
    ("catalogue", "arguments", "message"),
    [
        (replace(copies(1, 3), population="observed"), {}, "observed already"),
        ("planets.csv", {}, "read_catalogue"),
        (copies(100, 3, inclination=90), {}, "no random view"),
        (copies(100, 3, inclination=4), {}, "the column tilt"),
        (copies(1, 3, inclination=60), {"views": 2}, "one view only"),
        (copies(1, [3, 5], tilt=[1, np.nan]), {}, "no tilt"),
        (copies(1, 3), {"views": 0}, "views is 0"),
        (copies(1, 3), {"tilt": -1}, "tilt is -1"),
        (copies(1, 3), {"survey": PERFECT * 80}, "has 80 at 0.01 d"),
        (copies(1, 3), {"survey": PERFECT * np.nan}, "has nan at"),
        (copies(1, 3), {"survey": PERFECT[:1]}, "two or more"),
        (copies(1, 3), {"survey": PERFECT.rename(period="P")}, "dimensions period"),
    ],
)
def test_mistakes_are_refused(catalogue, arguments, message):
    with pytest.raises(pa.InputError, match=message):
        pa.observe(catalogue, **arguments)


@needs_shared
@pytest.mark.parametrize("file", ["ngpps_ng74_5gyr.csv", "syssim_physical_planets.csv"])
def test_other_programs_populations_can_be_observed(file):
    intrinsic = pa.read_catalogue(SHARED / "samples" / file)
    seen = pa.observe(intrinsic, views=500)
    assert set(seen["period"]) < set(intrinsic["period"])
    assert np.median(seen["period"]) < np.median(intrinsic["period"]) / 2
    assert np.isfinite(pa.iced(seen, "dataset:kepler-dr25").iced2_unbiased)
