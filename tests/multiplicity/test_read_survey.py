import numpy as np
import pandas as pd
import pytest

import planarch_dask as pa
from planarch_dask.physics.constants import JUPITER_MASS

from made_up_survey import survey_tables, write_survey

RVSEARCH = {"axis": "inj_au", "msini": "inj_msini", "amplitude": "inj_k"}


@pytest.fixture
def tables():
    return survey_tables(12, 20)


def assert_same(survey, tables):
    clean = pa.read_survey(**tables)
    assert survey.star_names.tolist() == clean.star_names.tolist()
    pd.testing.assert_frame_equal(survey.planets, clean.planets)
    pd.testing.assert_frame_equal(survey.injections, clean.injections)


def test_a_folder_of_tables_keeps_names_as_text(tmp_path, tables):
    survey = pa.read_survey(write_survey(tmp_path / "mine", tables))
    assert_same(survey, tables)
    assert survey.star_names[7] == "00007"
    assert repr(survey) == f"<Survey 'mine': 12 stars, {len(tables['planets'])} planets, 240 injections>"


@pytest.mark.parametrize("layout", ["{}_recoveries.csv", "{}/recoveries.csv"])
def test_rvsearch_files(tmp_path, tables, layout):
    for star, rows in tables["injections"].groupby("star"):
        path = tmp_path / layout.format(star)
        path.parent.mkdir(exist_ok=True)
        rows.drop(columns="star").rename(columns=RVSEARCH).to_csv(path)
    assert_same(pa.read_survey(**tables | {"injections": tmp_path}), tables)
    host = tables["planets"]["star"][0]
    (tmp_path / layout.format(host)).unlink()
    with pytest.raises(pa.InputError, match=f"no injections for 1 star: {host}"):
        pa.read_survey(**tables | {"injections": tmp_path})


def test_tables_as_a_spreadsheet_saves_them(tmp_path, tables):
    for role, table in tables.items():
        table.to_csv(
            tmp_path / f"{role.title()}.CSV", sep=";", decimal=",", encoding="utf-8-sig", index=False
        )
    assert_same(pa.read_survey(tmp_path), tables)


@pytest.mark.parametrize(
    "spellings", [["True False"], ["TRUE FALSE"], ["true false", "1 0"], ["True False", "yes no", "1.0 0.0"]]
)
def test_recovered_however_it_is_spelt(tmp_path, tables, spellings):
    rows = tables["injections"]
    marks = [
        spellings[row % len(spellings)].split()[not found] for row, found in enumerate(rows["recovered"])
    ]
    spelt = tables | {"injections": rows.assign(recovered=marks)}
    assert_same(pa.read_survey(write_survey(tmp_path, spelt)), tables)


def test_names_join_whatever_their_case_and_spaces(tables):
    spelt = {"stars": "Boö ", "planets": "boö", "injections": "BOO\u0308_"}
    survey = pa.read_survey(
        **{role: rows.assign(star=spelt[role] + rows["star"]) for role, rows in tables.items()}
    )
    assert len(survey.planets) == len(tables["planets"])


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("mass_med", {}),
        ("Msini (M_Jup)", {}),
        ("msini_mjup", {}),
        ("heft", {"columns": {"planets.msini": "heft"}, "units": {"planets.msini": "jupiter"}}),
    ],
)
def test_jupiter_masses(tables, column, options):
    planets = tables["planets"].copy()
    planets[column] = planets.pop("msini") / JUPITER_MASS
    assert_same(pa.read_survey(**tables | {"planets": planets}, **options), tables)


def test_amplitudes_in_another_unit(tables):
    planets = tables["planets"].copy()
    planets["K [km/s]"] = planets.pop("amplitude") / 1000
    assert_same(pa.read_survey(**tables | {"planets": planets}), tables)


@pytest.mark.parametrize("dropped", [[], ["amplitude"]])
def test_jupiter_masses_that_do_not_say_so_are_refused(tables, dropped):
    planets = tables["planets"].assign(msini=tables["planets"]["msini"] / JUPITER_MASS).drop(columns=dropped)
    with pytest.raises(pa.InputError, match=r"units: planets\.msini=jupiter"):
        pa.read_survey(**tables | {"planets": planets})


def test_star_cuts(tables):
    stars = tables["stars"]
    stars["feh"] = np.arange(12.0)
    stars.loc[0, "teff"], stars.loc[1, "logg"], stars.loc[2, "teff"] = 3500, 4.0, np.nan
    survey = pa.read_survey(**tables)
    assert survey.cut_stars.index.tolist() == ["00000", "00001", "00002"]
    assert "Kept 9 of 12 stars" in survey.notices[0]
    assert "00002" in survey.notices[1]
    assert survey.injections["star"].unique().tolist() == list(range(9))
    assert pa.read_survey(**tables, teff=(3000, 4000)).star_names.tolist() == ["00000"]
    assert pa.read_survey(**tables, sample="all", ranges={"feh": (1, 4)}).n_stars == 4
    assert pa.read_survey(**tables | {"stars": stars[["star"]]}).n_stars == 12


def test_status(tables):
    planets, count = tables["planets"], len(tables["planets"])
    planets["status"] = ["A", "c"] + ["K"] * (count - 2)
    assert len(pa.read_survey(**tables).planets) == count - 1
    planets["status"] = ["doubtful"] + ["confirmed"] * (count - 1)
    assert len(pa.read_survey(**tables, status="confirmed").planets) == count - 1
    with pytest.raises(pa.InputError, match="'doubtful' is not a status of CLS"):
        pa.read_survey(**tables)
    with pytest.raises(pa.InputError, match="no row has the status CONFRIMED"):
        pa.read_survey(**tables, status=["doubtful", "confrimed"])


@pytest.mark.parametrize(
    ("role", "column", "value", "message"),
    [
        ("planets", "star", "Vega", "1 star not found in .*stars.csv: Vega"),
        ("injections", "star", "Vega", "1 star not found in .*stars.csv: Vega"),
        ("stars", "star", "00000", "line 3, column 'star': '00000' is listed twice"),
        ("planets", "star", "", "line 3, column 'star': a blank is no name"),
        ("planets", "axis", -1, "line 3, column 'axis'.* is not a positive number"),
        ("injections", "msini", np.nan, "line 3, column 'msini'.* is not a positive number"),
        ("injections", "recovered", "", "line 3, column 'recovered'.* is neither true nor false"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, tables, role, column, value, message):
    tables[role] = tables[role].astype(object)
    tables[role].loc[1, column] = value
    with pytest.raises(pa.InputError, match=message):
        pa.read_survey(write_survey(tmp_path, tables))


def test_other_mistakes(tmp_path, tables):
    for options, message in [
        ({"planets": pd.concat([tables["planets"]] * 2)}, "has this planet twice"),
        ({"planets": tables["planets"].drop(columns="axis")}, r"columns: planets\.axis=NAME"),
        ({"columns": {"planet.msini": "m"}}, r"Did you mean 'planets\.msini'"),
        ({"units": {"planets.axis": "kg"}}, "not a known unit of axis"),
        ({"teff": (100, 200)}, "no stars with teff from 100 to 200"),
        ({"teff": (6000, 5000)}, "the lower one first"),
        ({"sample": "sunlike"}, "Did you mean 'sun_like'"),
        ({"injections": tmp_path}, "holds no NAME_recoveries.csv"),
        ({"stars": None}, "No stars were given"),
        ({"stars": None, "survey": tmp_path}, "has no table of stars"),
        ({"survey": "dataset:kepler-dr25"}, "has no injection tests"),
    ]:
        with pytest.raises(pa.InputError, match=message):
            pa.read_survey(**tables | options)
