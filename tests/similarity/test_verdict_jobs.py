"""`compare` and `iced-matrix` as commands, job files and pages."""

import io
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from recorded import kernel_pairs

import planarch_dask as pa
from planarch_dask.report.figures import compare as figures
from planarch_dask.report.figures.iced_matrix import drawn_part, map_of
from planarch_dask.report.summary import notices_of, tables_of, view_of

from support import planarch, planarch_json, random_catalogue

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")


def model(seed, factor=1.0, n_systems=120):
    catalogue = random_catalogue(n_systems, seed, name=f"run {seed}")
    return replace(catalogue.assign(radius=catalogue["radius"] * factor), parameters={"factor": factor})


def write(path, catalogue):
    path.parent.mkdir(exist_ok=True)
    catalogue.to_frame().to_csv(path, index=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "kepler.csv", model(0))
    for seed in range(1, 4):
        write(tmp_path / f"right/a_long_name_for_a_simulated_run_{seed}.csv", model(seed))
        write(tmp_path / f"puffy/puffy{seed}.csv", model(10 + seed, 2))
    return tmp_path


def test_the_command_ranks_groups_and_fits_a_terminal(folder):
    done = planarch("compare", "kepler.csv", "puffy", "right", "--permutations", 19, "--out", "ranks.zarr")
    assert "right is nearer than every other group" in " ".join(done.stdout.split())
    assert "p_value" in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert "radius spans" in done.stderr
    assert pa.difference(xr.open_zarr("ranks.zarr"), "puffy", "right")["low"] > 0
    tables = {table.key: table.rows for table in tables_of(pa.open_result("ranks.zarr"))}
    assert tables["ranking"]["iced2_unbiased"].is_monotonic_increasing
    assert tables["terms"]["catalogue"].tolist() == tables["ranking"]["catalogue"].tolist()


def test_a_sweep_gives_each_cells_verdict(folder):
    job = 'kind = "compare"\nreference = "kepler.csv"\ncatalogues = ["puffy", "right"]\n'
    (folder / "job.toml").write_text(job + 'sweep = { coordinates = ["log_radius", "log_period", "absent"] }')
    verdicts = planarch_json("run", "job.toml")["tables"]["verdicts"]
    assert [row["coordinates"] for row in verdicts] == ["log_radius", "log_period"]
    # The models differ in their radii alone.
    assert (verdicts[0]["nearest"], verdicts[0]["rivals"]) == ("right", "none")
    assert {verdicts[1]["nearest"], verdicts[1]["rivals"]} == {"right", "puffy"}


def test_groups_are_named_by_a_flag(folder):
    done = planarch("compare", "kepler.csv", "right", "--groups", "odd=*[13]", "--out", "ranks.zarr")
    assert done.exit_code == 0, done.stderr
    assert xr.open_zarr("ranks.zarr")["group"].values.tolist() == ["odd", "right", "odd"]


def test_a_second_run_of_all_pairs_computes_only_a_new_files(folder, monkeypatch):
    (folder / "pairs.toml").write_text('kind = "iced-matrix"\ncatalogues = "right"\nout = "pairs.zarr"\n')
    planarch_json("run", "pairs.toml")
    write(folder / "right/new.csv", model(7, n_systems=10))
    calls = kernel_pairs(monkeypatch)
    planarch_json("run", "pairs.toml")
    planarch_json("run", "pairs.toml")
    assert sum(rows * columns for rows, columns in calls) == 10 * (3 * 120 + 10)
    assert np.isfinite(xr.open_zarr("pairs.zarr")["iced"]).sum() == 16


def test_landmark_embeddings_outlive_the_run(folder, monkeypatch):
    command = (
        "iced-matrix",
        "right",
        "puffy",
        "--method",
        "landmark",
        "--landmarks",
        16,
        "--out",
        "pairs.zarr",
    )
    assert "Use more landmarks" in planarch(*command).stderr
    expected = xr.open_zarr("pairs.zarr")["iced"].values
    (folder / "pairs.zarr/iced/c/0/0").unlink()
    calls = kernel_pairs(monkeypatch)
    assert planarch(*command).exit_code == 0
    assert calls == []
    np.testing.assert_array_equal(xr.open_zarr("pairs.zarr")["iced"], expected)


@pytest.mark.parametrize(
    "job",
    [
        'kind = "compare"\nreference = "kepler.csv"',
        'kind = "iced-matrix"\nmethod = "landmark"\nlandmarks = 32',
    ],
)
def test_a_sweep(folder, job):
    (folder / "job.toml").write_text(
        f'{job}\ncatalogues = "right"\nout = "s.zarr"\n[sweep]\nmin_planets = [1, 3]\n'
    )
    planarch_json("run", "job.toml")
    counts = xr.open_zarr("s.zarr")["n_systems"].sel(min_planets=3).values
    assert counts.tolist() == [model(seed).select(min_planets=3).n_systems for seed in range(1, 4)]


def drawn(result):
    panels = view_of(result.kind).panels(result)
    for panel in panels:
        panel.figure.savefig(io.BytesIO(), format="svg")
    return {panel.title: panel for panel in panels}


def test_the_page_of_a_ranking_takes_odd_names_and_catalogues():
    odd = {"$\\bad{$": model(5, n_systems=1), "_empty": model(6).select(period=(0, 1))}
    result = pa.compare(model(0), {"grid": [model(k, k) for k in (1, 2, 3)], **odd}, skip_unusable=True)
    panels = drawn(result)
    assert {"Ranking", "Groups", "Why grid/run 1 differs"} < set(panels)
    assert [1, 1] in [
        list(line.get_xdata()) for line in panels["Distance against each parameter"].figure.axes[0].lines
    ]
    assert tables_of(result)[0].rows["catalogue"].tolist()[-2:] == list(odd)
    assert notices_of(result)[0].startswith("_empty: not compared.")


def test_the_view_of_one_pair():
    result = pa.iced(model(0), model(1))
    assert tables_of(result)[0].rows["iced"].tolist() == [result["iced"]]
    assert "Why run 1 differs" in view_of("iced").panels(result)[-1].title


def test_a_long_ranking_names_only_the_nearest():
    few = pa.compare(model(0), [model(1), model(2)]).compute()
    many = few.isel(catalogue=np.arange(10_000) % 2).assign_coords(
        catalogue=[f"run {i}" for i in range(10_000)]
    )
    assert len(figures.ranking(many).axes[0].get_yticks()) == 20
    assert len(tables_of(many)[0].rows) == 10_000


def test_the_map_orders_catalogues_by_their_parameter():
    result = pa.iced_matrix([model(seed, 1.5**seed, 300) for seed in range(5)]).compute()
    steps = np.diff(map_of(drawn_part(result))[0][:, 0])
    assert abs(np.sign(steps).sum()) == 4
    panel = drawn(result)["Map of the catalogues"]
    assert [hover.text for hover in panel.hovers] == [f"run {seed}" for seed in range(5)]
    nearest = tables_of(result)[0].rows
    assert all(
        abs(int(a[-1]) - int(b[-1])) == 1
        for a, b in zip(nearest["catalogue"], nearest["nearest"], strict=True)
    )
