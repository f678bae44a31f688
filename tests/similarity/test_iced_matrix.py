import numpy as np
import pytest
import xarray as xr
from recorded import kernel_pairs, recording

import planarch_dask as pa
from planarch_dask.similarity import all_pairs, landmark

from support import needs_shared, random_catalogue

PAIRS = ["iced", "iced2_unbiased"]
MODELS = [random_catalogue(20 + seed, seed, name=f"model {seed}") for seed in range(9)]


def scaled(n_systems, seed, radius=1.0, period=1.0):
    catalogue = random_catalogue(n_systems, seed, (1, 3), name=f"scaled {seed}")
    return catalogue.assign(radius=catalogue["radius"] * radius, period=catalogue["period"] * period)


def relative_errors(approximate, exact):
    above = np.triu_indices(exact.sizes["catalogue_a"], 1)
    return np.abs(approximate["iced"].values[above] / exact["iced"].values[above] - 1)


def test_every_row_is_what_compare_gives():
    catalogues = [*MODELS, random_catalogue(1, 20, name="one"), random_catalogue(600, 21, name="two tiles")]
    result = pa.iced_matrix(catalogues).compute()
    assert result["iced"].dims == ("catalogue_a", "catalogue_b")
    for row in (0, 4, 9, 10):
        expected = pa.compare(catalogues[row], catalogues).compute()
        for key in PAIRS:
            np.testing.assert_allclose(result[key][row], expected[key], rtol=0, atol=1e-12)
    np.testing.assert_array_equal(result["n_planets"], expected["n_planets"])


@pytest.mark.parametrize("method", ["exact", "landmark"])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_it_is_symmetric_and_equal_catalogues_are_exactly_zero_apart(method, dtype):
    first = random_catalogue(300, name="first")
    shuffled = pa.Catalogue.from_frame(first.to_frame().sample(frac=1, random_state=0))
    result = pa.iced_matrix([first, *MODELS[1:4], shuffled], method, dtype=dtype, landmarks=64).compute()
    for key in PAIRS:
        np.testing.assert_array_equal(result[key], result[key].T)
    assert np.argwhere(np.triu(result["iced"].values == 0)).tolist() == [
        [0, 0],
        [0, 4],
        *([i, i] for i in range(1, 5)),
    ]


def test_each_catalogue_is_read_once_and_each_pair_computed_once(monkeypatch, no_computing):
    loaded = []
    result = pa.iced_matrix(recording(MODELS, loaded))
    loaded.clear()  # of the one that sized the tasks
    calls = kernel_pairs(monkeypatch)
    result.compute(scheduler="sync")
    sizes = np.array([model.n_systems for model in MODELS])
    assert sorted(loaded) == [model.name for model in MODELS]
    assert sum(rows * columns for rows, columns in calls) == np.triu(np.outer(sizes, sizes)).sum()


def test_when_catalogues_join_or_change_only_their_pairs_are_computed(monkeypatch, tmp_path):
    pa.save(pa.iced_matrix(MODELS[:8]), tmp_path / "earlier.zarr")
    changed = random_catalogue(7, 30, name="model 3")
    now = [MODELS[8], *MODELS[7:3:-1], changed, *MODELS[:2]]
    calls = kernel_pairs(monkeypatch)
    result = pa.iced_matrix(now, earlier=pa.open_result(tmp_path / "earlier.zarr")).compute()
    old, new = sum(model.n_systems for model in now) - 35, np.array([28, 7])
    assert sum(rows * columns for rows, columns in calls) == old * 35 + np.triu(np.outer(new, new)).sum()
    xr.testing.assert_allclose(result[PAIRS], pa.iced_matrix(now)[PAIRS].compute(), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    "before", [{"method": "landmark", "landmarks": 16}, {"metric": pa.Metric(weights="equal")}]
)
def test_an_earlier_result_of_another_method_or_metric_is_not_used(before):
    earlier = pa.iced_matrix(MODELS[:3], **before).compute()
    xr.testing.assert_equal(pa.iced_matrix(MODELS[:3], earlier=earlier), pa.iced_matrix(MODELS[:3]))


@pytest.mark.parametrize("method", ["exact", "landmark"])
def test_order_tiles_and_schedulers_change_nothing(method, monkeypatch, cluster):
    expected = pa.iced_matrix(MODELS, method, landmarks=48).compute(scheduler="sync")
    monkeypatch.setattr(all_pairs, "_tile_side", lambda *_: 2)
    monkeypatch.setattr(landmark, "BLOCK_SIDE", 2)
    monkeypatch.setattr(landmark, "batch_size", lambda *_: 4)
    result = pa.iced_matrix(MODELS[::-1], method, landmarks=48)
    assert result["iced"].chunks[0] == (2, 2, 2, 2, 1)
    xr.testing.assert_allclose(
        result.compute(scheduler=cluster)[PAIRS].reindex_like(expected), expected[PAIRS], atol=1e-10
    )


@pytest.mark.parametrize("method", ["exact", "landmark"])
def test_unusable_catalogues_stop_the_job_or_are_marked(method):
    catalogues = [MODELS[0], random_catalogue(9, planets=(1, 1), name="singles"), MODELS[1]]
    options = {"select": {"min_planets": 2}, "landmarks": 32}
    with pytest.raises(pa.InputError, match="singles: no system is left"):
        pa.iced_matrix(catalogues, method, **options).compute()
    result = pa.iced_matrix(catalogues, method, skip_unusable=True, **options).compute()
    assert np.isfinite(result["iced"]).values.tolist() == [[1, 0, 1], [0, 0, 0], [1, 0, 1]]
    assert [bool(reason) for reason in result["failure"].values] == [False, True, False]
    nothing = pa.iced_matrix(catalogues, method, skip_unusable=True, select={"min_planets": 9}).compute()
    assert np.isnan(nothing["iced"]).all()


def test_with_every_system_a_landmark_the_approximation_is_exact():
    catalogues = [*MODELS[:4], random_catalogue(1, 20, name="one")]
    approximate, exact = (
        pa.iced_matrix(catalogues, method)[PAIRS].compute() for method in ("landmark", "exact")
    )
    xr.testing.assert_allclose(approximate, exact, atol=1e-8)


def test_landmarks_are_close_even_for_an_odd_catalogue_and_the_check_is_honest():
    catalogues = [*(scaled(400, seed, 1 + seed / 50) for seed in range(11)), scaled(400, 99, 0.2, 30)]
    exact, result = (
        pa.iced_matrix(catalogues).compute(),
        pa.iced_matrix(catalogues, "landmark").compute(),
    )
    errors = relative_errors(result, exact)
    assert 0 < np.median(errors) < 0.005
    assert errors.max() < 0.02
    checked = {
        "catalogue_a": result["check_a"].astype(object),
        "catalogue_b": result["check_b"].astype(object),
    }
    np.testing.assert_allclose(result["check_exact"], exact["iced"].sel(checked))
    np.testing.assert_allclose(result["check_landmark"], result["iced"].sel(checked))
    assert result["error_worst"] == np.abs(result["check_landmark"] / result["check_exact"] - 1).max()
    assert "scaled 99" in result["check_a"].values


def test_the_landmark_work_is_linear_in_the_systems(monkeypatch):
    monkeypatch.setattr(landmark, "LARGEST_CHECKED", 300)
    calls, work = kernel_pairs(monkeypatch), []
    for size in (1000, 2000, 3000):
        pa.iced_matrix([scaled(size, seed) for seed in range(3)], "landmark", landmarks=32).compute()
        work.append(sum(rows * columns for rows, columns in calls))
        calls.clear()
    assert np.diff(work).tolist() == [3 * 1000 * 32] * 2


@needs_shared
def test_landmarks_on_syssim_and_epos():
    names = [*(f"dataset:syssim-2019/observed_catalog{k}" for k in range(1, 16)), "dataset:epos-2020"]
    exact, result = (
        pa.iced_matrix(names, method, select={"min_planets": 2}) for method in ("exact", "landmark")
    )
    errors = relative_errors(result, exact)
    assert np.median(errors) < 0.005
    assert errors.max() < 0.02


def test_a_slow_exact_job_names_the_alternative(no_computing):
    large = random_catalogue(20_000)
    with pytest.warns(pa.Notice, match=r"19,900 exact pairs take roughly \S+ hours.*landmark.*\d+ seconds"):
        result = pa.iced_matrix({f"run {i}": large for i in range(200)})
    assert "--method landmark" in result.attrs["notices"][0]
    assert (
        pa.iced_matrix({f"run {i}": large for i in range(200)}, select={"period": (3, 3.3)}).attrs["notices"]
        == []
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "landmarks"}, "Did you mean 'landmark'"),
        ({"landmarks": 10**6}, "16 to 8,192"),
        ({"catalogues": MODELS[:1]}, "1 catalogue "),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(pa.InputError, match=message):
        pa.iced_matrix(**{"catalogues": MODELS} | arguments)
