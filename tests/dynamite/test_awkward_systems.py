"""One bad system never stops a batch, and never gets a made-up answer."""

import numpy as np
import pytest
from dynamite_support import MODELS, catalogue, predicted, system

import planarch_dask as pa
from planarch_dask.dynamite.queries import follow_up
from planarch_dask.dynamite.variables import PREDICTED
from planarch_dask.physics.mass_radius import radius_from_mass

from support import SHARED, needs_shared

NAN = np.nan
REFUSED = {
    "no stellar mass": {"star_mass": NAN},
    "no planet with a radius or a mass": {"radius": NAN},
    "no known planet within radius_range": {"radius": 12.0},
    "no known planet within period_range": {"period": [3000.0, 9000.0]},
}
HANDLED = {
    "single planet": {"period": [10.0]},
    "known pair within 8 Hill radii": {"period": [10.0, 10.01, 10.4]},
    "a known radius is outside radius_range": {"radius": [1.5, 2, 13]},
    "no stellar radius, so no transit figures": {"star_radius": NAN},
    "impact parameter taken as 0.5": {"inclination": NAN},
    "radius from mass": {"radius": [1.5, 2, NAN], "mass": [NAN, NAN, 8]},
    "a planet of unknown size has the mean mass": {"radius": [1.5, 2, NAN]},
    "no known inclination, so isotropic": {"radius": NAN, "inclination": NAN, "mass": 5.0},
    "": {"period": [0.3, 12, 2000]},
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("options", [*MODELS, {"inject": 1, "rv_limit": 3}], ids=str)
def test_a_batch_of_awkward_systems(options):
    tables = [system(f"<{text}>", **columns) for text, columns in (REFUSED | HANDLED).items()]
    result = predicted(catalogue(*tables), 50, **options)
    for reason in REFUSED:
        one = result.sel(system=f"<{reason}>")
        assert one.status.item() == reason
        assert all(one[key].isnull().all() for key in [*PREDICTED, "draw_period", "draw_depth_ppm"])
    for remark in HANDLED:
        one = result.sel(system=f"<{remark}>")
        assert one.status.item() == "ok"
        assert remark in one.remarks.item().split("; ")
        assert float(one.region_probability.sum()) == pytest.approx(1)
        assert np.isfinite(one.draw_rv_amplitude).all()
        assert bool(one.priority.isnull()) == bool(one.depth_ppm.isnull()) == ("stellar radius" in remark)
    table = follow_up(result)
    assert table["rank"].dropna().tolist() == list(range(1, len(HANDLED)))
    assert table["priority"].dropna().is_monotonic_decreasing
    assert set(table["status"][-len(REFUSED) :]) == set(REFUSED)


@pytest.mark.parametrize("options", MODELS, ids=str)
@pytest.mark.parametrize("reason", REFUSED)
def test_a_refused_system_alone(reason, options):
    assert predicted(system(**REFUSED[reason]), 5, **options).status.item() == reason


def test_no_stable_period():
    result = predicted(system(), 10, model="paper", period_range=(8.5, 9.5))
    assert result.status.item() == "no stable period within period_range"
    assert result.best_period.isnull()
    assert predicted(system(), model="consistent", stability_limit=1000).status == result.status


def test_a_giant_blocks_periods_beyond_its_neighbour_but_not_radii():
    known = system(period=[10.0, 13, 60], radius=[12, 1.8, 1.8], mass=[3000.0, 3, 3])
    result = predicted(known, model="consistent")
    spacing = 8 * ((3000 + 1002) / 3 / 332946.08) ** (1 / 3)
    assert float(result.period.where(result.period_density > 0).sel(period=slice(10, None)).min()) >= (
        10 * ((2 + spacing) / (2 - spacing)) ** 1.5
    )
    assert float(result.best_radius) == pytest.approx(1.8, abs=0.01)


def test_minimum_masses_are_tilted_into_the_plane():
    columns = {"radius": [1.5, 2, NAN], "mass": [NAN, NAN, 8], "mass_kind": "msini"}
    result = predicted(system(inclination=[30, 150, NAN], **columns))
    assert float(result.known_mass[2]) == pytest.approx(16)
    assert float(result.known_radius[2]) == pytest.approx(radius_from_mass(16, "ning2018"))
    assert result.known_inclination.values == pytest.approx([30, 30, NAN], nan_ok=True)


def test_an_upper_limit_is_no_mass():
    limited = predicted(system(mass=900.0, mass_kind="limit"))
    assert limited.known_mass.equals(predicted(system()).known_mass)


@pytest.mark.parametrize("columns", [{"star_logg": 4.438068}, {"semi_major_axis": 4 ** (1 / 3)}])
def test_a_stellar_mass_that_other_columns_imply(columns):
    result = predicted(system(period=[365.256898], star_mass=NAN, star_radius=2.0, **columns))
    assert float(result.star_mass) == pytest.approx(4)


def test_a_planet_stated_not_to_transit_sets_no_plane():
    assert predicted(system(inclination=NAN, transits=0)).system_inclination.isnull()


def test_inclination_from_the_impact_parameter():
    result = predicted(system(period=[365.256898], inclination=NAN, impact=0.8))
    assert float(result.known_inclination[0]) == pytest.approx(np.degrees(np.arccos(0.8 / 215.032)))


def test_close_pairs_and_refusals_are_announced():
    known = catalogue(system("tight", period=[10, 10.4]), system("bare", star_mass=NAN))
    with pytest.warns(pa.Notice) as caught:
        pa.predict(known)
    said = " ".join(str(notice.message) for notice in caught)
    assert "closer than 8 mutual Hill radii in tight" in said
    assert "1 system with no stellar mass: bare" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modle": "paper"}, "Did you mean 'model'"),
        ({"model": "best"}, "model is 'best'"),
        ({"periods": "clustered"}, "Set model to paper or consistent"),
        ({"period_range": (9, 3)}, "the lower one first"),
        ({"draws": -1}, "draws is -1"),
        ({"rv_limit": NAN}, "rv_limit is nan"),
        ({"systems": "B"}, "has no system 'B'"),
        ({"leave_out": "A b"}, "as 'A@4'"),
        ({"leave_out": "A@5"}, "Its periods are 4, 9, 40"),
        ({"leave_out": ["A@4", "A@9", "A@40"]}, "no systems left"),
        ({"perturb": {"period": 5}}, "fractions"),
        ({"perturb_sigma": {"period": 3}}, "no column 'period_error'"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(pa.InputError, match=message):
        pa.predict(catalogue(system()), **options)


def test_a_parameter_that_the_model_ignores_is_pointed_out():
    with pytest.warns(pa.Notice, match="does not use log_spacing_sigma"):
        pa.predict(catalogue(system()), log_spacing_sigma=0.3)


@needs_shared
@pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "name", ["exofop_toi", "nasa_toi", "nasa_tap_pscomppars", "exoplanet_eu", "oec_table"]
)
def test_real_lists(name):
    result = predicted(pa.read_catalogue(SHARED / f"samples/{name}.csv"), 20)
    ok = result.status.values == "ok"
    assert ok.any()
    assert (result.best_period.notnull().values == ok).all()
    assert (result.draw_mass.notnull().all("draw").values == ok).all()
