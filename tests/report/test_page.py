import warnings

import pytest

import planarch_dask as pa

from support import ROOT, random_catalogue

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")


@pytest.mark.parametrize(
    ("kind", "cut"),
    [
        ("compare", lambda result: result[["iced"]]),
        ("compare", lambda result: result.isel(catalogue=0)),
        ("explore", lambda result: result.isel(system=[0, 1])),
        ("multiplicity", lambda result: result.isel(planet_class=0)),
    ],
)
def test_a_jobs_result_that_was_cut_in_python_is_listed_with_a_notice(tmp_path, kind, cut):
    result = cut(pa.open_result(ROOT / f"storage/v1/{kind}.zarr"))
    with pytest.warns(pa.Notice, match="no longer has the shape of its kind"):
        page = pa.write_page(result, tmp_path / "page.html").read_text("utf-8")
    assert all(f"<td>{name}</td>" in page for name in result.data_vars)


def test_very_long_names_leave_room_for_the_figures(tmp_path):
    planets = random_catalogue(8, planets=(3, 4)).to_frame().assign(star_mass=1, star_radius=1)
    catalogue = pa.Catalogue.from_frame(planets.assign(system="far too long " * 30 + planets["system"]))
    result = pa.explore(catalogue, skip=["dcor", "embed"]).compute()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "constrained_layout not applied")
        page = pa.write_page(result, tmp_path / "page.html").read_text("utf-8")
    assert catalogue.systems[0] in page
