import json
import tomllib

import numpy as np
import pytest
import xarray as xr
from pandas.testing import assert_frame_equal

import planarch_dask as pa
from planarch_dask.jobs.kinds.fit import Fit
from planarch_dask.jobs.models import read_detection_grid
from planarch_dask.jobs.simulation import Simulation
from planarch_dask.population.priors import Priors
from planarch_dask.population.simulator import Simulator

from support import ROOT, planarch, planarch_json, random_catalogue

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")

OWN_MODEL = """
import pathlib
import numpy as np

def singles(parameters, rng):
    folder = pathlib.Path(__file__).parent
    with (folder / "calls").open("a") as calls:
        calls.write(".")
    if (folder / "stop").exists() and (folder / "calls").stat().st_size > 45:
        raise InterruptedError
    period = np.exp(rng.normal(parameters["centre"], 1, parameters["stars"]))
    return {"system": np.arange(len(period)), "period": period, "radius": 2.0}
"""
OWN_FIT = """
kind = "fit"
reference = { model = "own:singles", stars = 40, parameters = { centre = 2 } }
model = "own:singles"
observe = "none"
stars = 40
simulations = 60
priors = { centre = [0, 4] }
cluster = { workers = 1 }
"""


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def test_the_demos_true_parameters_win(tmp_path):
    ranking = planarch_json("run", ROOT / "jobs" / "demo.toml", "--results", tmp_path)["tables"]["ranking"]
    assert len(ranking) == 36
    assert ranking[0]["catalogue"] == "period_break=12 radius_break=3.3"


def test_the_kepler_fits_priors_are_possible():
    keys = tomllib.loads((ROOT / "jobs" / "fit-kepler.toml").read_text())
    assert keys.pop("kind") == Fit.kind
    job = Fit(**keys)
    assert len(Priors.of(job.priors, [], Simulator.of(job.model, job.stars, {}, "kepler")).names) == 9


def test_a_grid_makes_named_catalogues_with_seeds_of_their_own():
    table = {"model": "period-ratio", "stars": 200, "realisations": 2, "name": "run"}
    sources = Simulation(**table, grid={"tilt": [1, 3]}).sources()
    assert [source.name for source in sources] == [f"run tilt={t} #{k}" for t in (1, 3) for k in (1, 2)]
    assert [source.group for source in sources] == ["run tilt=1"] * 2 + ["run tilt=3"] * 2
    assert [source.parameters["tilt"] for source in sources] == [1, 1, 3, 3]
    assert len({source.load()["period"][0] for source in sources}) == 4
    longer = Simulation(**table, grid={"tilt": [0, 1, 3]}).sources()[2:]
    assert [source.checksum for source in longer] == [source.checksum for source in sources]


def test_the_command_stores_what_python_simulates(tmp_path):
    store = tmp_path / "sim.zarr"
    flags = [
        "--stars",
        3000,
        "--seed",
        5,
        "--observe",
        "kepler",
        "--parameters",
        "tilt=4",
        "--period",
        3,
        300,
    ]
    assert planarch("simulate", "period-ratio", *flags, "--out", store).exit_code == 0
    expected = pa.simulate("period-ratio", 3000, seed=5, parameters={"tilt": 4}, observe="kepler")
    stored = pa.read_catalogue(store)
    assert_frame_equal(stored.to_frame(), expected.select(period=(3, 300)).to_frame())
    assert (stored.population, stored.parameters["tilt"]) == ("observed", 4)


def test_the_command_observes_a_file_through_the_users_grid(tmp_path):
    intrinsic = random_catalogue(50)
    intrinsic.to_frame().to_csv(tmp_path / "theirs.csv", index=False)
    grid = written(tmp_path, "grid.csv", "P (days),Rp,p_det\n1,0.1,1\n20,0.1,1\n1,20,1\n20,20,1\n")
    flags = [
        "--catalogue",
        tmp_path / "theirs.csv",
        "--observe",
        grid,
        "--views",
        40,
        "--parameters",
        "tilt=0",
    ]
    assert planarch("simulate", *flags, "--out", tmp_path / "seen.zarr").exit_code == 0
    seen = pa.read_catalogue(tmp_path / "seen.zarr")
    expected = pa.observe(intrinsic, read_detection_grid(str(grid)), views=40, tilt=0)
    assert (seen.name, list(seen.systems)) == ("observed theirs", list(expected.systems))
    assert 15 < seen["period"].max() <= 20


def test_a_model_beside_the_job_reaches_workers_and_its_edits_count(tmp_path, cluster):
    model = written(tmp_path, "own.py", OWN_MODEL)
    table = {"model": "own:singles", "stars": 5, "parameters": {"centre": 1}}

    def source():
        return Simulation.model_validate(table, context={"folder": tmp_path}).sources()[0]

    first = source()
    assert cluster.submit(first.load).result().checksum == first.load().checksum
    assert source().checksum == first.checksum
    model.write_text(OWN_MODEL.replace('"radius": 2.0', '"radius": 3.00'))
    assert source().checksum != first.checksum


def test_an_interrupted_fit_resumes_to_the_same_result(tmp_path):
    written(tmp_path, "own.py", OWN_MODEL)
    job, calls = written(tmp_path, "fit.toml", OWN_FIT), tmp_path / "calls"
    assert planarch("run", job, "--results", tmp_path / "whole").exit_code == 0
    needed = calls.stat().st_size
    assert "Posterior" in (tmp_path / "whole" / "fit.html").read_text()

    calls.unlink()
    stop = written(tmp_path, "stop", "")
    job.write_text('out = "fit.zarr"' + OWN_FIT)
    with pytest.raises(InterruptedError):
        planarch("run", job)
    with pytest.raises(pa.StoreError):
        pa.open_result(tmp_path / "fit.zarr")
    calls.unlink()
    stop.unlink()
    assert planarch("run", job).exit_code == 0
    assert calls.stat().st_size < needed - 35, "work of the unfinished generation was kept too"
    resumed, whole = (pa.open_result(tmp_path / store) for store in ("fit.zarr", "whole/fit.zarr"))
    xr.testing.assert_equal(resumed, whole)
    assert json.loads(resumed.fixed_parameters) == {}


def test_a_sweep_varies_a_simulation(tmp_path):
    job = """
        kind = "compare"
        out = "sweep.zarr"
        reference = { model = "period-ratio", stars = 20000, observe = "kepler" }
        catalogues = { model = "period-ratio", stars = 20000, observe = "kepler", seed = 1 }
        [sweep]
        catalogues.parameters.period_break = [3, 12, 40]
    """
    done = planarch("run", written(tmp_path, "job.toml", job))
    assert done.exit_code == 0, done.stderr
    assert np.argmin(pa.open_result(tmp_path / "sweep.zarr").iced2_unbiased.values.ravel()) == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("3", "give a path"),
        ("{ stars = 10 }", "either a model"),
        ('{ model = "clustered", star = 10 }', "stars"),
        ('{ model = "clustered", views = 2 }', "more stars"),
        ('{ catalogue = "a.csv", stars = 2 }', "more views"),
        ('{ catalogue = "a.csv", observe = "none" }', "needs a survey"),
        ('{ model = "clustered", observe = "keplr" }', "no survey"),
        ('{ model = "absent.py:f" }', "no file"),
        ('{ model = "clustered", grid = { sigma_hk = [0, 0] } }', "each of them once"),
        ('{ model = "clustered", grid = { sigma_hk = [0, -1] } }', "sigma_hk is -1"),
        ('{ model = "clustered", realisations = 1000000 }', "100,000 at most"),
    ],
)
def test_a_mistaken_table_is_named_and_nothing_is_written(tmp_path, table, message):
    job = f'kind = "compare"\nout = "out.zarr"\nreference = {{ model = "clustered" }}\ncatalogues = [{table}]'
    done = planarch("run", written(tmp_path, "job.toml", job))
    assert done.exit_code == 2
    assert message in " ".join(done.stderr.split())
    assert "<" not in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["job.toml"]


def test_a_grid_file_may_be_typed_in_any_order_and_unit(tmp_path):
    text = "Radius (R_Jup);Period;n;Completeness\n1;9;7;0,8\n0,1;2;7;0,3\n1;2;7;1\n0,1;9;7;0,1\n"
    grid = read_detection_grid(str(written(tmp_path, "grid.csv", text))).transpose("period", "radius")
    np.testing.assert_allclose(grid, [[0.3, 1], [0.1, 0.8]])
    np.testing.assert_allclose(grid.radius, [1.120898, 11.20898])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.csv", "period,radius\n1,1\n", "needs period, radius and probability"),
        ("g.csv", "period,radius,probability\n1,1,1\n1,1,0\n", "line 3.*listed before"),
        ("g.csv", "period,radius,probability\n1,1,1\n2,2,1\n3,3,1\n", "not a grid"),
        ("g.csv", "period,radius,probability\n1,1,1\n1,2,1\n2,1,1\n", "g.csv has nan at 2 d and 2 R⊕"),
        ("g.csv", "period,radius (furlong),probability\n1,1,1\n", "no unit"),
        ("g.npz", "text", "not a grid like EPOS's"),
    ],
)
def test_a_mistaken_grid_file_is_named(tmp_path, name, text, message):
    with pytest.raises(pa.InputError, match=message):
        Simulation(model="period-ratio", observe=str(written(tmp_path, name, text))).sources()


@pytest.mark.parametrize("survey", ["kepler", "none"])
def test_a_large_population_that_the_workers_share_is_the_one_that_a_task_makes(tmp_path, survey):
    flags = ["--stars", 210_000, "--seed", 3, "--parameters", "planets=2", "--period", 3, 30]
    done = planarch("simulate", "period-ratio", *flags, "--observe", survey, "--out", tmp_path / "big.zarr")
    assert done.exit_code == 0, done.stderr
    table = Simulation(model="period-ratio", stars=210_000, seed=3, parameters={"planets": 2}, observe=survey)
    whole, stored = table.sources()[0].load().select(period=(3, 30)), pa.read_catalogue(tmp_path / "big.zarr")
    assert_frame_equal(stored.to_frame(), whole.to_frame())
    for key in "name", "population", "parameters", "dropped":
        assert getattr(stored, key) == getattr(whole, key)
