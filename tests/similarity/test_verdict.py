from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import planarch_dask as pa
from planarch_dask.similarity import permutation
from planarch_dask.similarity.mismatch import summarised
from planarch_dask.similarity.terms import cressie_read, ks_and_ad
from planarch_dask.similarity.verdict import behind_nearest

import naive
from support import random_catalogue

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")


def inflated(n_systems, seed, factor=1.0, name="model"):
    catalogue = random_catalogue(n_systems, seed, name=name)
    return catalogue.assign(radius=catalogue["radius"] * factor)


def left_out(reference, catalogue):
    """`iced2_unbiased` with each system of the reference left out in turn, then each of the catalogue."""
    across, own, other = (
        pa.wed_matrix(*pair).values for pair in [(reference, catalogue), (reference,), (catalogue,)]
    )

    def without_each(across, own, other):
        kept = ~np.eye(len(own), dtype=bool)
        return np.array([naive.iced_from_matrices(across[k], own[k][:, k], other)[1] for k in kept])

    return without_each(across, own, other), without_each(across.T, other, own)


def jackknife(*estimates):
    return np.sqrt(sum((len(values) - 1) * values.var() for values in estimates))


@pytest.mark.parametrize(("n_reference", "tolerance"), [(25, 1e-6), (400, 0.1)])
def test_errors_are_those_of_leaving_each_system_out(n_reference, tolerance):
    reference, a, b = inflated(n_reference, 0), inflated(150, 1, 1.5, "a"), inflated(200, 2, 0.6, "b")
    result = pa.compare(reference, [a, b]).compute()
    (shared_a, own_a), (shared_b, own_b) = left_out(reference, a), left_out(reference, b)
    np.testing.assert_allclose(
        result["standard_error"], [jackknife(shared_a, own_a), jackknife(shared_b, own_b)]
    )
    found = pa.difference(result, "a", "b")
    assert found["difference"] == pytest.approx(shared_a.mean() - shared_b.mean())
    assert found["standard_error"] == pytest.approx(jackknife(shared_a - shared_b, own_a, own_b), tolerance)
    assert found["high"] - found["low"] == pytest.approx(2 * 1.96 * found["standard_error"].item(), 1e-4)


def test_intervals_cover_the_truth_without_being_far_too_wide():
    factors = {"near": 1.3, "far": 1.8}
    many = inflated(6000, 0)
    truth = {
        key: pa.iced(many, inflated(6000, 1, factor))["iced2_unbiased"].item()
        for key, factor in factors.items()
    }
    single, pair = [], []
    for trial in range(1, 81):
        models = {key: inflated(60, [trial, i], factor) for i, (key, factor) in enumerate(factors.items(), 1)}
        result = pa.compare(inflated(60, [trial, 3]), models).compute(scheduler="sync")
        single.append(result["iced2_low"].values[1] <= truth["far"] <= result["iced2_high"].values[1])
        pair.append([values.item() for values in pa.difference(result, "far", "near").values()])
    gap, _, low, high = np.transpose(pair)
    wanted = truth["far"] - truth["near"]
    assert np.mean(single) >= 0.9
    assert np.mean((low <= wanted) & (wanted <= high)) >= 0.9
    assert 0.8 < np.mean(high - low) / (2 * 1.96 * gap.std()) < 1.35


@pytest.fixture(scope="module")
def grouped():
    factors = {"tight": [1.5] * 6, "loose": [1, 1, 1, 3, 3, 3], "right": [1] * 6}
    catalogues = {
        group: [inflated(150, [i, j], factor, f"run {j}") for j, factor in enumerate(values, 1)]
        for i, (group, values) in enumerate(factors.items())
    }
    return pa.compare(inflated(200, 99), catalogues).compute()


def test_groups_are_ranked_by_their_means(grouped):
    ranked = pa.rank_groups(grouped)
    assert ranked["group"].values.tolist() == ["right", "tight", "loose"]
    means = grouped["iced2_unbiased"].groupby("group").mean().sel(group=ranked["group"])
    np.testing.assert_allclose(ranked["iced2_unbiased"], means)
    found = pa.difference(grouped, "tight", "right")
    assert found["low"] > 0
    assert ranked["behind_low"].sel(group="tight") == pytest.approx(found["low"].item())
    assert pa.difference(grouped, "right", "tight")["high"] == pytest.approx(-found["low"].item())
    assert np.isnan(behind_nearest(grouped)["behind"].values[grouped["iced2_unbiased"].argmin("catalogue")])


def test_scatter_between_realisations_widens_the_interval(grouped):
    loose, right = (grouped["iced2_unbiased"].values[grouped["group"] == key] for key in ("loose", "right"))
    welch = stats.ttest_ind(loose, right, equal_var=False).confidence_interval()
    found = pa.difference(grouped, "loose", "right")
    assert 0.9 < (found["high"] - found["low"]) / (welch.high - welch.low) < 1.15


def test_groups_can_be_named_by_patterns():
    catalogues = [inflated(9, seed, name=name) for seed, name in enumerate(["a1", "a2", "b[1]", "c", "A"])]
    result = pa.compare(inflated(9, 9), catalogues, groups={"A": "a*", "B": ["b[1]"]})
    assert result["group"].values.tolist() == ["A", "A", "B", "c", "A (alone)"]
    with pytest.raises(pa.InputError, match=r"matches 'z\*'"):
        pa.compare(inflated(9, 9), catalogues, groups={"Z": "z*"})
    with pytest.raises(pa.InputError, match="a1 is in both"):
        pa.compare(inflated(9, 9), catalogues, groups={"A": "a*", "first": "*1"})


@pytest.mark.parametrize(
    ("a", "message"), [("tigth", "Did you mean 'tight'"), ("right/run 1", "both sides"), ([], "empty")]
)
def test_a_difference_needs_two_distinct_sides(grouped, a, message):
    with pytest.raises(pa.InputError, match=message):
        pa.difference(grouped, a, "right")


def test_the_p_value_is_that_of_shuffling_the_whole_matrix():
    a, b = inflated(400, 0), inflated(250, 1, 1.03)
    points = [pa.Metric().points(side) for side in (a, b)]
    pooled = np.block([[pa.wed_matrix(rows, columns).values for columns in (a, b)] for rows in (a, b)])

    def statistic(members):
        first = np.isin(np.arange(650), members)
        return naive.iced_from_matrices(
            pooled[first][:, ~first], pooled[first][:, first], pooled[~first][:, ~first]
        )[1]

    draws = (np.random.default_rng([7, k]).choice(650, 400, replace=False, shuffle=False) for k in range(60))
    expected = sum(statistic(members) >= statistic(range(400)) for members in draws)
    assert 0 < expected < 60
    assert permutation.count_as_far(*points, permutation.Round((7,), range(60)), np.float64) == expected


def test_p_values_are_uniform_for_one_population_and_small_for_two():
    values = [
        pa.iced(inflated(15, [k, 1]), inflated(20, [k, 2]), permutations=39, seed=k)["p_value"]
        for k in range(80)
    ]
    assert stats.kstest(values, "uniform").pvalue > 0.01
    assert pa.iced(inflated(60, 0), inflated(60, 1, 3), permutations=99)["p_value"] == 0.01
    assert "p_value" not in pa.iced(inflated(5, 0), inflated(5, 1))


def test_ties_count_and_rounds_change_nothing(monkeypatch):
    same = inflated(3, 0)
    assert pa.iced(same, same, permutations=50)["p_value"] == 1
    whole = pa.iced(inflated(40, 0), inflated(30, 1), permutations=50)
    monkeypatch.setattr(permutation, "LABELS_AT_ONCE", 1)
    assert pa.iced(inflated(40, 0), inflated(30, 1), permutations=50)["p_value"] == whole["p_value"]


@pytest.mark.parametrize("options", [{"permutations": -1}, {"permutations": 2.5}, {"seed": -1}])
def test_bad_shuffles_are_refused(options):
    with pytest.raises(pa.InputError, match="whole number"):
        pa.iced(inflated(3, 0), inflated(3, 1), **options)


def test_witnesses_are_the_systems_that_the_other_side_lacks():
    reference, model = inflated(80, 0), inflated(60, 1)
    giants = np.repeat(np.arange(60) < 8, model.multiplicity)
    model = model.assign(radius=np.where(giants, 60.0, model["radius"]))
    result = pa.iced(reference, model)
    expected = pa.wed_matrix(model, reference).values.mean(axis=1) - pa.wed_matrix(model).values.mean(axis=1)
    np.testing.assert_allclose(result["witness_b"], expected)
    assert result["witness_a"].mean() + result["witness_b"].mean() == pytest.approx(
        result["iced"].item() ** 2
    )
    top = result.sel(side="catalogue")
    np.testing.assert_allclose(top["witness"], np.sort(expected)[::-1][:5])
    assert set(top["witness_system"].values) < set(model.systems[:8])
    planets = (
        model.to_frame().set_index("system").loc[[top["witness_system"].values[0]], ["period", "radius"]]
    )
    stored = [planet.split(":") for planet in top["witness_planets"].values[0].split()]
    np.testing.assert_allclose(np.array(stored, float), planets, rtol=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("decimals", [8, 1])
def test_ks_and_anderson_darling_agree_with_scipy_with_and_without_ties(decimals):
    rng = np.random.default_rng(0)
    a, b = np.sort(rng.normal(size=70).round(decimals)), np.sort(rng.normal(0.4, size=45).round(decimals))
    ks, ad = ks_and_ad(a, b)
    assert ks == pytest.approx(stats.ks_2samp(a, b).statistic)
    # SciPy gives (A² − 1) / σ, where σ depends on the sizes alone.
    scaled = [stats.anderson_ksamp([a, other], midrank=False).statistic for other in (b, b + 1)]
    assert (ad - 1) / (ks_and_ad(a, b + 1)[1] - 1) == pytest.approx(scaled[0] / scaled[1])


def test_ratios_are_of_neighbours_within_a_system():
    reference, model = inflated(40, 0), inflated(30, 1)
    result = pa.iced(reference, model)
    for column in ("period", "radius"):
        frames = reference.to_frame(), model.to_frame()
        ratios = [(frame[column] / frame.groupby("system")[column].shift()).dropna() for frame in frames]
        assert result[f"ks_{column}_ratio"] == pytest.approx(stats.ks_2samp(*ratios).statistic)
        assert result[f"ks_{column}"] == pytest.approx(
            stats.ks_2samp(reference[column], model[column]).statistic
        )
    assert result["cressie_read"] == cressie_read(model.multiplicity, reference.multiplicity)


def test_cressie_read():
    observed, expected = np.array([50, 20, 10, 5, 3]), np.array([40, 25, 12, 6, 5])
    systems = np.repeat([1, 2, 3, 4, 7], observed), np.repeat([1, 2, 3, 4, 5], expected)
    assert cressie_read(*systems) == pytest.approx(
        stats.power_divergence(observed, expected, lambda_=2 / 3)[0] / 88
    )
    assert cressie_read(np.array([1, 2]), np.array([1])) == pytest.approx(0.9 * (0.5 ** (2 / 3) - 1))


def test_terms_that_do_not_exist_are_nan():
    singles = [random_catalogue(9, seed, (1, 1)) for seed in (0, 1)]
    masses = [replace(side, dataset=side.dataset.drop_vars("radius")) for side in singles]
    result = pa.iced(*masses, metric=pa.Metric(["log_period", "log_mass"], "mass"))
    assert np.isfinite([result["iced"], result["ks_period"]]).all()
    assert np.isnan([result["ks_radius"], result["ad_period_ratio"]]).all()


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"period": (3, 100)}, "period spans"),
        ({"radius": (1, 20)}, "radius spans"),
        ({"min_planets": 2}, "smallest"),
    ],
)
def test_sides_that_were_cut_differently_earn_a_notice(selection, message):
    whole, cut = inflated(300, 0), inflated(300, 1).select(**selection)
    for pair in [(whole, cut), (cut, whole)]:
        with pytest.warns(pa.Notice, match=message):
            pa.compare(pair[0], [pair[1]]).compute()
    assert pa.compare(whole, [cut], select=selection)["notices"].values.tolist() == [""]


def test_draws_from_one_population_earn_no_notice():
    catalogues = [
        inflated(size, [size, seed], name=f"{size} {seed}") for size in (3, 30, 600) for seed in range(10)
    ]
    assert set(pa.compare(inflated(100, 0), catalogues)["notices"].values) == {""}


def test_an_intrinsic_population_against_an_observed_one_earns_a_notice():
    observed, intrinsic = (
        replace(inflated(9, 0), population="observed"),
        replace(inflated(9, 1), population="intrinsic"),
    )
    with pytest.warns(pa.Notice, match="an intrinsic population and the reference an observed one"):
        pa.iced(observed, intrinsic)


def test_like_notices_are_told_once():
    names = [f"run {i}" for i in range(50)]
    notices = [
        f"{name}: left out {i + 1} planet{'s' * bool(i)} with no radius, in K{i}."
        for i, name in enumerate(names)
    ]
    notices[7] += "\nrun 7: left out 1 planet with no mass, in Sol."
    assert summarised(names, notices) == [
        "run 0: left out 1 planet with no radius, in K0. Likewise run 1, run 2, run 3 and 46 more.",
        "run 7: left out 1 planet with no mass, in Sol.",
    ]


def test_a_groups_witnesses_are_those_that_its_catalogues_name_most_often():
    reference = random_catalogue(25, 0)
    groups = {
        "far": [inflated(20, seed, 2.0, f"far {seed}") for seed in range(1, 7)],
        "near": [inflated(20, seed, 1.1, f"near {seed}") for seed in range(7, 11)],
    }
    unusable = random_catalogue(5, name="near 0").assign(
        radius=np.full(random_catalogue(5).n_planets, np.nan)
    )
    catalogues = [*groups["far"], *groups["near"], unusable]
    result = pa.compare(
        reference, catalogues, groups={name: f"{name} *" for name in groups}, skip_unusable=True
    )
    found = pa.rank_witnesses(result)
    assert found["group"].tolist() == ["near"] * 5 + ["far"] * 5

    systems = naive.systems(reference)
    own = naive.wed_matrix(systems, systems).mean(axis=1)
    for name, members in groups.items():
        values = np.array(
            [naive.wed_matrix(systems, naive.systems(one)).mean(axis=1) - own for one in members]
        )
        named = np.ma.masked_where(values < np.sort(values)[:, [-5]], values)
        share, mean = named.count(axis=0) / len(members), named.mean(axis=0).filled(0)
        best = np.lexsort((-mean, -share))[:5]
        rows = found[found["group"] == name]
        assert rows["system"].tolist() == reference.systems[best].tolist()
        np.testing.assert_allclose(rows[["share", "witness"]], np.column_stack([share, mean])[best])
