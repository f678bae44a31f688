"""Files, globs, folders and collections as Sources, and the commands built on them."""

import gzip
import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import planarch_dask as pa
from planarch_dask.catalogue import collection as packing
from planarch_dask.catalogue.collection import collection
from planarch_dask.catalogue.sources import as_sources, one_source

from support import SHARED, needs_shared, planarch, planarch_json, random_catalogue


def write(path, n_systems=5, seed=0, drop=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = random_catalogue(n_systems, seed).to_frame().drop(columns=list(drop)).to_csv(index=False)
    path.write_text(f"# seed: {seed}\n{rows}")
    return path


def names(catalogues):
    return [source.name for source in as_sources(catalogues)]


@pytest.fixture
def runs(tmp_path):
    for number in (10, 2, 1):
        write(tmp_path / f"runs/run{number}.csv", 4 + number, number, drop=["mass"] * (number == 2))
    for other in ("README.txt", ".run3.csv", "run1_stars.csv", "plot.png"):
        (tmp_path / "runs" / other).write_text("no catalogue")
    return tmp_path / "runs"


def test_folders_and_globs_go_in_natural_order_with_their_parameters(runs):
    for location in (runs, f"{runs}/*.csv"):
        found = [(source.name, source.group, source.parameters) for source in as_sources(location)]
        assert found == [(f"run{number}", "runs", {"seed": number}) for number in (1, 2, 10)]
    with pytest.raises(pa.InputError, match="matches no catalogue"):
        as_sources(f"{runs}/*.fits")
    for one in (one_source, pa.read_catalogue):
        with pytest.raises(pa.InputError, match=r"3 catalogues \(run1, run2, run10\)"):
            one(runs)


def test_clashing_names_are_told_apart(tmp_path):
    first, second, third = (write(tmp_path / name) for name in ("a/out/x.csv", "b/out/x.csv", "a/out/x.txt"))
    assert names([first, second]) == ["a/out/x", "b/out/x"]
    assert names([first, third]) == ["x.csv", "x.txt"]
    assert names([first, first, random_catalogue(2, name="x-2")]) == ["x", "x-3", "x-2"]
    assert [source.load().name for source in as_sources([random_catalogue(2)] * 2)] == ["random", "random-2"]
    assert names({"one": first, "many": [second, random_catalogue(2)]}) == ["one", "many/x", "many/random"]


def test_the_checksum_covers_content_and_options_but_not_the_path(tmp_path):
    path = write(tmp_path / "a.csv")
    checksum = one_source(path).checksum
    assert one_source(shutil.copy(path, tmp_path / "b [1].csv"), format=None, columns={}).checksum == checksum
    assert one_source(path, units={"mass": "jupiter"}).checksum != checksum
    assert one_source(write(path, seed=1)).checksum != checksum


@pytest.mark.filterwarnings("error")
def test_files_are_parsed_only_on_loading_quietly_and_unchanged(tmp_path):
    path = tmp_path / "a.csv.gz"
    path.write_bytes(gzip.compress(b"# k: 1\nsystem,period\nA,3\nA,\n"))
    source = pickle.loads(pickle.dumps(one_source(path)))
    assert (source.name, source.parameters, len(source.load().notices)) == ("a", {"k": 1}, 1)
    path.write_text("system,period\nA,-4\n")
    with pytest.raises(pa.InputError, match="changed after the job began"):
        source.load()
    unparsed = one_source(path)
    with pytest.raises(pa.InputError, match="negative"):
        unparsed.load()


def test_one_choice_of_columns_serves_own_and_published_files(tmp_path):
    (tmp_path / "koi.csv").write_text("kepid,koi_period,koi_prad\n1,3,2\n")
    (tmp_path / "mine.csv").write_text("system,period,size\n1,3,0.1\n")
    sources = as_sources(tmp_path, columns={"radius": "size"}, units={"radius": "jupiter"})
    np.testing.assert_allclose([source.load()["radius"][0] for source in sources], [2, 1.120898])


@pytest.mark.parametrize("held", [0, 10**6])
def test_a_collection_gives_back_each_catalogue(runs, tmp_path, monkeypatch, held):
    monkeypatch.setattr(packing, "ROWS_PER_CHUNK", 16)
    monkeypatch.setattr(packing, "SYSTEMS_PER_TASK", 1_500)
    monkeypatch.setattr(packing, "SYSTEMS_HELD", held)
    odd = random_catalogue(3, name="odd").assign(about=np.ones(random_catalogue(3).n_planets))
    sources = as_sources([runs, random_catalogue(4).select(min_planets=99), odd])
    pa.save(collection(sources), tmp_path / "all.zarr")

    for source, stored in zip(sources, as_sources(tmp_path / "all.zarr"), strict=True):
        assert (stored.name, stored.parameters, stored.group) == (
            source.name,
            source.parameters,
            source.group,
        )
        assert stored.load().checksum == source.load().checksum
    plain = xr.open_zarr(tmp_path / "all.zarr")
    np.testing.assert_array_equal(plain.seed, [1, 2, 10, np.nan, np.nan])
    assert plain.multiplicity.sum() == plain.sizes["planet"] == plain.n_planets.sum()
    assert pa.save(collection(sources), tmp_path / "all.zarr").written == 0


def test_a_stored_catalogue_opens_lazily(tmp_path):
    catalogue = random_catalogue(50).chunk(7).select(period=(5, 200))
    pa.save(collection(catalogue), tmp_path / "one.zarr")
    stored = pa.read_catalogue(tmp_path / "one.zarr")
    assert stored.is_lazy
    assert stored.dropped == catalogue.dropped
    pd.testing.assert_frame_equal(stored.to_frame(), catalogue.to_frame())


def test_collections_are_packed_and_read_on_a_cluster(runs, tmp_path, cluster):
    with cluster.as_current():
        pa.save(collection(runs), tmp_path / "all.zarr")
    loaded = cluster.gather([cluster.submit(source.load) for source in as_sources(tmp_path / "all.zarr")])
    assert [each.checksum for each in loaded] == [source.load().checksum for source in as_sources(runs)]


def test_ingest_then_compare_gives_what_the_files_give(runs, tmp_path):
    store, page = tmp_path / "all.zarr", tmp_path / "all.html"
    packed = planarch_json("ingest", runs, "--out", store, "--report", page)
    assert packed["tables"]["totals"][0]["n_systems"] == 25
    assert "run10" in page.read_text()
    from_files, from_store = (pa.compare(runs / "run1.csv", each).compute() for each in (runs, store))
    xr.testing.assert_equal(from_files.iced.reset_coords(drop=True), from_store.iced.reset_coords(drop=True))
    assert pa.read_catalogue(store / "run2").n_systems == 6
    assert planarch_json("inspect", store)["n_systems"] == 25
    for location, message in ((store, "3 catalogues"), (store / "run3", "no catalogue 'run3'")):
        with pytest.raises(pa.InputError, match=message):
            pa.read_catalogue(location)


def test_one_bad_file_stops_an_ingest_and_nothing_is_written(runs, tmp_path):
    (runs / "run5.csv").write_text("system,period\nA,x\n")
    done = planarch("ingest", runs, "--out", tmp_path / "all.zarr")
    assert (done.exit_code, "run5.csv, line 2" in done.stderr) == (2, True)
    assert not (tmp_path / "all.zarr").exists()


def test_another_kind_of_store_is_no_catalogue(tmp_path):
    pa.save(xr.Dataset({"x": ("i", [1.0])}, attrs={"kind": "wed"}), tmp_path / "x.zarr")
    with pytest.raises(pa.InputError, match="'wed' result, not catalogues"):
        as_sources(tmp_path / "x.zarr")


def test_inspect_shows_what_was_recognised_and_dropped(tmp_path):
    path = tmp_path / "[red]mine.csv"
    path.write_text("# k: nan\nhost,P,size\nA,3,0.2\nA,,0.1\nB,4,0.1\n")
    options = ("--columns", "radius=size", "--units", "radius=jupiter")
    found = json.loads(planarch("inspect", path, *options, "--json").stdout, parse_constant=pytest.fail)
    assert [found[key] for key in ("format", "n_systems", "n_planets")] == ["table", 2, 2]
    assert (found["units"], found["dropped"]) == ({"period": "d", "radius": "jupiter"}, {"no period": 1})
    done = planarch("inspect", path, *options)
    assert all(word in done.stdout for word in ("[red]mine", "jupiter", "no period"))
    assert "incomplete: A" in done.stderr
    assert planarch("inspect", path, "--units", "radius").exit_code == 2


@needs_shared
def test_the_syssim_runs_carry_their_parameters():
    sources = as_sources("dataset:syssim-2019")
    assert [source.name for source in sources] == [f"observed_catalog{n}" for n in range(1, 101)]
    assert (sources[0].parameters["break_radius"], sources[0].parameters["mr_model"]) == (3, "Ning2018_table")
    file = pd.read_csv(SHARED / "data/syssim-2019/observed_catalog7.csv", comment="#")
    assert pa.read_catalogue("dataset:syssim-2019/observed_catalog7").n_systems == file.target_id.nunique()
