import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import planarch_dask as pa
from planarch_dask.jobs.kinds import job_kinds
from planarch_dask.report.page import write_page

import naive
from support import ROOT, needs_shared, planarch, planarch_json, write_catalogue

COMPARE = ["compare", "reference.csv", "sims"]
JOB = 'kind = "compare"\nreference = "reference.csv"\ncatalogues = "sims/*.csv"\nout = "out.zarr"\n'


def files(folder):
    return sorted(folder.rglob("*"))


@needs_shared
def test_the_main_job_on_real_catalogues(tmp_path):
    cuts = ["--period", 3, 300, "--radius", 0.5, 10, "--min-planets", 3]
    inputs = ["dataset:kepler-dr25", "dataset:syssim-2019", "dataset:epos-2020"]
    done = planarch("compare", *inputs, *cuts, "--out", tmp_path / "ranks.zarr")
    stored = xr.open_zarr(tmp_path / "ranks.zarr")
    assert stored.sizes["catalogue"] == 101
    assert float(stored.iced.sel(catalogue="observed_catalog100")) == pytest.approx(0.1512476847, abs=1e-6)
    assert stored.f_high_incl.dims == ("catalogue",)
    places = [
        done.stdout.index(f" {name} ") for name in stored.compute().sortby("iced2_unbiased").catalogue.values
    ]
    assert places == sorted(places)


def test_command_job_file_and_equations_agree(folder):
    typed = planarch_json(*COMPARE, "--period", 5, 200, "--min-planets", 2)["tables"]["ranking"]
    (folder / "job.toml").write_text(JOB + "period = [5, 200]\nmin_planets = 2")
    assert planarch_json("run", "job.toml")["tables"]["ranking"] == typed
    assert planarch_json("show", "out.zarr")["tables"]["ranking"] == typed

    def systems(path):
        return naive.systems(pa.read_catalogue(path).select(period=(5, 200), min_planets=2))

    expected = naive.iced(systems("reference.csv"), systems(f"sims/{typed[0]['catalogue']}.csv"))
    assert (typed[0]["iced"], typed[0]["iced2_unbiased"]) == pytest.approx(expected)


def test_wed_command_with_a_metric(folder):
    metric = ["--coordinates", "log_period,eccentricity", "--weights", "mass", "--dtype", "float32"]
    done = planarch(
        "wed", "reference.csv", "sims/sim0.csv", *metric, "--out", "wed.zarr", "--report", "wed.html"
    )
    assert "40 × 30 systems" in done.stdout
    a, b = pa.read_catalogue("reference.csv"), pa.read_catalogue("sims/sim0.csv")
    rows = [
        naive.systems(each, np.log10(each["period"]), each["eccentricity"], each["mass"]) for each in (a, b)
    ]
    np.testing.assert_allclose(xr.open_zarr("wed.zarr").wed, naive.wed_matrix(*rows), atol=1e-5)


def test_a_cluster_gives_the_same_store(folder, cluster):
    planarch(*COMPARE, "--out", "threads.zarr")
    planarch(*COMPARE, "--out", "cluster.zarr", "--scheduler", cluster.scheduler.address)
    xr.testing.assert_equal(pa.open_result("threads.zarr"), pa.open_result("cluster.zarr"))


def test_a_store_records_its_job_inputs_and_libraries(folder):
    planarch(*COMPARE, "--min-planets", 2, "--out", "out.zarr")
    stored = xr.open_zarr("out.zarr")
    assert json.loads(stored.planarch_job)["min_planets"] == 2
    assert json.loads(stored.planarch_libraries)["planarch-dask"] == pa.__version__
    assert (stored.planarch_format, len(set(stored.input_checksum.values))) == (1, 3)


def test_another_job_is_refused_until_it_overwrites(folder):
    planarch(*COMPARE, "--out", "out.zarr")
    assert planarch_json(*COMPARE, "--out", "out.zarr")["chunks_written"] == 0
    (folder / "job.toml").write_text(JOB + "min_planets = 2")
    before = files(folder)
    for other in ["run", "job.toml"], [*COMPARE, "--min-planets", 2, "--out", "out.zarr"]:
        done = planarch(*other)
        assert (done.exit_code, files(folder)) == (2, before)
        assert "--overwrite" in done.stderr
    assert planarch("run", "job.toml", "--overwrite").exit_code == 0
    assert pa.open_result("out.zarr").selection == "min_planets 2"


def test_status_and_verify_name_the_damage_and_the_job_mends_it(folder):
    job = ["wed", "reference.csv", "--chunks", 10, "--out", "out.zarr"]
    planarch(*job)
    whole = pa.open_result("out.zarr").compute()
    assert planarch("verify", "out.zarr").exit_code == 0
    (folder / "out.zarr/wed/c/3/1").unlink()
    flipped = folder / "out.zarr/wed/c/0/2"
    flipped.write_bytes(bytes([flipped.read_bytes()[0] ^ 4]) + flipped.read_bytes()[1:])
    assert planarch_json("status", "out.zarr")["missing"] == ["wed/c/3/1"]
    assert planarch("show", "out.zarr").exit_code == 2
    done = planarch("verify", "out.zarr", "--discard")
    assert done.exit_code == 1
    assert "Missing: wed/c/3/1\nCorrupt: wed/c/0/2" in done.stdout
    assert planarch_json(*job)["chunks_written"] == 2
    xr.testing.assert_equal(pa.open_result("out.zarr"), whole)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["compare", "reference.csv", "absent.csv"], ["absent.csv"]),
        (["compare", "reference.csv", "sims", "negative.csv"], ["negative.csv", "line 3", "radius"]),
        (["compare", "reference.csv", "sims", "word.csv"], ["word.csv", "line 2", "big"]),
        (["compare", "reference.csv", "sims", "short.csv"], ["short.csv", "radius"]),
        (["compare", "reference.csv", "~sims/sim0.csv"], ["~sims/sim0.csv", "start it with ~/"]),
        (["compare", "reference.csv", "x" * 300], ["cannot be read", "too long"]),
        ([*COMPARE, "--min-planets", 9], ["reference.csv", "fewer than 9", "Widen"]),
        ([*COMPARE, "--min-planets", "many"], ["--min-planets is 'many'"]),
        ([*COMPARE, "--period", 300, 3], ["period", "lower one first"]),
        ([*COMPARE, "--dtype", "float16"], ["--dtype", "float32"]),
        ([*COMPARE, "--columns", "radius"], ["KEY=VALUE"]),
        ([*COMPARE, "--scheduler", "thread"], ["'thread'"]),
        ([*COMPARE, "--report", "reference.csv"], ["not a planarch page"]),
        (["wed", "weightless.csv", "--weights", "share"], ["weightless.csv", "total weight", "in B"]),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(folder, arguments, words):
    (folder / "negative.csv").write_text("system,period,radius\nA,3,1\nB,5,-2\n")
    (folder / "word.csv").write_text("system,period,radius\nA,3,big\nB,5,2\n")
    (folder / "short.csv").write_text("system,period\nA,3\nB,5\n")
    (folder / "weightless.csv").write_text("system,period,radius,share\nA,3,1,1\nB,5,2,0\n")
    before = files(folder)
    done = planarch(*arguments, "--out", "out.zarr")
    assert (done.exit_code, done.stdout, files(folder)) == (2, "", before)
    assert [word for word in words if word not in done.stderr] == [], done.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (JOB + "min_planet = 3", "no key 'min_planet'. Did you mean 'min_planets'?"),
        (JOB + "[cluster]\nworker = 2", "no key 'cluster.worker'. Did you mean 'workers'?"),
        (JOB + "period = 3", "'period' is 3"),
        (JOB + "period = [3]", "'period' has too few values"),
        (JOB + "period = [3, ", "not valid TOML"),
        (JOB.replace("compare", "compair"), "Did you mean 'compare'?"),
        (JOB.replace('kind = "compare"', ""), "no key 'kind'"),
        (JOB.replace('reference = "reference.csv"', ""), "'reference' is missing"),
        (JOB.replace('"reference.csv"', "{modle = 'clustered'}"), "'reference.modle'. Did you mean 'model'?"),
    ],
)
def test_a_faulty_job_file_names_its_key(folder, text, words):
    (folder / "job.toml").write_text(text)
    done = planarch("run", "job.toml")
    assert done.exit_code == 2
    assert "job.toml" in done.stderr
    assert words in done.stderr


def test_job_files_of_one_name_do_not_share_a_store(folder):
    for place in folder, folder / "sims":
        (place / "job.toml").write_text(JOB)
    done = planarch("run", "job.toml", "sims", "--results", "results", "--overwrite")
    assert (done.exit_code, (folder / "results").exists()) == (2, False)
    assert "would write job.zarr" in done.stderr


def test_paths_start_at_the_job_file_even_when_windows_saved_it(folder, monkeypatch):
    (folder / "job.toml").write_text(JOB, encoding="utf-8-sig", newline="\r\n")
    monkeypatch.chdir(folder / "sims")
    assert planarch_json("run", "../job.toml")["store"] == str(folder / "out.zarr")


@pytest.mark.filterwarnings("ignore:The result no longer has the shape")
def test_a_result_that_was_cut_in_python_is_still_shown(folder):
    pa.save(pa.compare("reference.csv", "sims")[["iced"]].mean(keep_attrs=True), "mean.zarr")
    assert planarch_json("show", "mean.zarr")["tables"]["variables"][0]["variable"] == "iced"
    assert planarch("report", "mean.zarr").stdout.strip() == str(folder / "mean.html")


def test_a_page_shows_an_attribute_that_is_an_array(tmp_path):
    page = write_page(xr.Dataset({"count": 1}, attrs={"edges": np.array([3, 7])}), tmp_path / "page.html")
    assert "[3 7]" in page.read_text("utf-8")


def test_names_are_shown_as_text(folder):
    for name in "[bold]a:smile:", "\x1b[2Jb":
        write_catalogue(folder / f"{name}.csv")
    shown = planarch("compare", "reference.csv", "[bold]a:smile:.csv", "\x1b[2Jb.csv").stdout
    assert "[bold]a:smile:" in shown
    assert r"\x1b[2Jb" in shown


def test_help_imports_nothing_heavy():
    code = "import sys; from planarch_dask.cli.main import build_app as app; app(); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    heavy = {
        "numpy",
        "scipy",
        "pandas",
        "xarray",
        "dask",
        "zarr",
        "numba",
        "pyarrow",
        "astropy",
        "matplotlib",
    }
    assert "typer" in imported.split()
    assert not heavy & set(imported.split())


@pytest.mark.parametrize("kind", job_kinds())
def test_every_kind_has_help_and_a_schema_that_describes_each_key(kind):
    assert "--scheduler" in planarch(kind, "--help").stdout
    keys = json.loads(planarch("schema", kind).stdout)["properties"]
    assert [key for key, about in keys.items() if "description" not in about] == ["kind"]


def test_the_examples_are_copied_and_are_valid_jobs(tmp_path):
    planarch("examples", tmp_path / "jobs")
    copied = sorted((tmp_path / "jobs").rglob("*.toml"))
    assert len(copied) == len(list((ROOT / "jobs").rglob("*.toml"))) > 0
    assert {pa.read_job(path).kind for path in copied} == set(job_kinds())
    assert all(job.out for job in map(pa.read_job, copied) if job.needs_store)
    assert planarch("examples", tmp_path / "jobs").exit_code == 2
