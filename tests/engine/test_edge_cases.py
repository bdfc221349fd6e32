"""Small inputs on which other libraries go wrong, each with its right result."""

import pickle
import re
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import hornbeam as hb

i = np.arange(40)
LABEL = i >= 20
STEP = (i >= 13) * 1.0


def two(a, b):
    return np.repeat([a, b], 20)


def column(x):
    return x if np.ndim(x) == 2 else np.reshape(x, (-1, 1))


def classify(x, y=LABEL, weight=None, **params):
    return hb.DecisionTreeClassifier(**params).fit(column(x), y, weight)


def regress(x, y, weight=None, **params):
    return hb.DecisionTreeRegressor(**params).fit(column(x), y, weight)


def assert_pure(model, x, y=LABEL, n_leaves=2):
    assert model.get_n_leaves() == n_leaves
    assert_array_equal(model.predict(column(x)), y)


@pytest.mark.parametrize(
    "x",
    [
        two(2**24, 2**24 + 1),
        1_700_000_000 + i,
        two(1.0, np.nextafter(1, 2)),
        two(np.nextafter(1, 0), 1.0),
        two(np.float32(1), np.nextafter(np.float32(1), np.float32(2))),
        two(0.0, 5e-324),
        two(1e308, 1.5e308),
        two(1.0, np.inf),
        two(-np.inf, 1.0),
        two(-np.inf, np.inf),
    ],
    ids=lambda x: f"{x[19]!r} and {x[20]!r}",
)
def test_distinct_values_are_separated(x):
    model = classify(x)
    assert_pure(model, x)
    assert float(x[19]) <= model.tree_.threshold[0] < float(x[20])


@pytest.mark.parametrize("x", [two(2**53, 2**53 + 1), 1_700_000_000_000_000_000 + i])
def test_integers_that_float64_merges_are_refused_by_name(x):
    with pytest.raises(ValueError, match="ticks"):
        classify(pd.DataFrame({"ticks": x}))
    with pytest.raises(ValueError, match="Column 0"):
        classify(x)


@pytest.mark.parametrize("x", [two(-0.0, 0.0), np.ones(40), np.full(40, np.nan)])
def test_equal_values_give_one_leaf(x):
    assert classify(x).get_n_leaves() == 1


def test_predictions_follow_the_stored_threshold():
    for k in range(1, 99):
        model = classify([(k - 1) / 10, (k + 1) / 10], [0, 1])
        threshold = model.tree_.threshold[0]
        x = np.array([k / 10, threshold, np.nextafter(threshold, np.inf)])
        for values in (x, x.astype(np.float32)):
            assert_array_equal(model.predict(column(values)), values.astype(float) > threshold)


@pytest.mark.parametrize(
    ("x", "y"), [(np.array([0.001, 0.002, 0.003]), [0, 1, 0]), (1_700_000_000 + i, LABEL)]
)
def test_printed_thresholds_split_the_rows_as_the_model_does(x, y):
    model = classify(x, y)
    printed = re.findall(r"x0\s*<=\s*(\S+)", model.to_text())
    stored = model.tree_.threshold[model.tree_.children_left >= 0]
    assert sorted(np.sum(x <= float(t)) for t in printed) == sorted(np.sum(x <= t) for t in stored)


@pytest.mark.parametrize("shift", [1e8, 1e9, 1e12])
def test_a_shift_of_the_target_changes_nothing(shift):
    model = regress(i, shift + STEP)
    assert_pure(model, i, shift + STEP)
    assert model.tree_.threshold[0] == 12.5
    assert_allclose(model.tree_.impurity, [STEP.var(), 0, 0])


@pytest.mark.parametrize("scale", [1e160, 1e308, 1e-320])
def test_extreme_targets_keep_finite_means(scale):
    model = regress(i, scale * STEP)
    assert_pure(model, i, scale * STEP)
    assert np.isfinite(model.tree_.value).all()
    assert model.feature_importances_.tolist() == [1]


def test_equal_targets_are_pure_whatever_the_rounding():
    assert_pure(regress(i, np.full(40, 0.1)), i, np.full(40, 0.1), n_leaves=1)
    y = np.where(i < 13, 1234.567, 2345.678)
    assert_pure(regress(i, y), i, y)


def test_a_row_of_zero_weight_moves_no_threshold():
    tree = classify([0, 1, 2, 9, 10], [0, 0, 1, 1, 1], [1, 1, 0, 1, 1]).tree_
    assert (tree.threshold[0], tree.n_node_samples[0]) == (5, 4)


@pytest.mark.parametrize("weight", [np.zeros(40), np.where(i == 3, -1, 1)])
def test_impossible_weights_are_refused(weight):
    with pytest.raises(ValueError, match="weight"):
        classify(i, weight=weight)


def test_size_limits_count_rows_and_the_fraction_counts_weight():
    assert classify([0, 1], [0, 1], [50, 50], min_samples_leaf=5).get_n_leaves() == 1
    assert classify([0, 1], [0, 1], [50, 50], min_weight_fraction_leaf=0.5).get_n_leaves() == 2


def test_the_seed_decides_among_equal_columns_and_none_is_a_fixed_one():
    roots = [classify(np.c_[i, i, i], random_state=s).tree_.feature[0] for s in range(300)]
    assert np.bincount(roots).min() > 75
    assert len({classify(np.c_[i, i, i]).tree_.feature[0] for _ in range(10)}) == 1


@pytest.mark.parametrize("n_rows", [2000, 10_001])
def test_a_very_deep_tree_fits_prints_prunes_and_saves(n_rows, tmp_path):
    x = np.arange(n_rows)
    model = classify(x, x % 2)
    assert model.get_depth() == n_rows - 1
    assert "root" in model.to_text()
    assert model.prune(cp=0.5).get_n_leaves() == 1
    model.save(tmp_path / "deep")
    for copy in (hb.load(tmp_path / "deep"), pickle.loads(pickle.dumps(model))):
        assert_pure(copy, x, x % 2, n_rows)


@pytest.mark.parametrize("fit", [classify, regress])
def test_xor_needs_a_split_of_zero_gain(fit):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 10, [0, 1, 1, 0] * 10
    assert_pure(fit(X, y), X, y, n_leaves=4)


def test_forty_levels_in_three_classes():
    level = np.arange(600) % 40
    X = pd.DataFrame({"g": pd.Categorical(level)})
    assert_pure(classify(X, level % 3), X, level % 3, n_leaves=3)


def test_levels_match_by_label_and_a_new_one_goes_as_missing():
    x = pd.Categorical(["a", "b"] * 20)
    model = classify(pd.DataFrame({"g": x}), x == "b")
    assert_pure(model, pd.DataFrame({"g": x.reorder_categories(["b", "a"])}), x == "b")
    new, missing, _ = model.apply(pd.DataFrame({"g": ["z", None, "a"]}))
    assert new == missing


def test_dates_compare_alike_in_any_unit_and_print_as_dates():
    days = pd.date_range("2024-01-01", periods=40)
    model = classify(pd.DataFrame({"day": days.as_unit("us")}))
    for unit in ("s", "ns"):
        assert_pure(model, pd.DataFrame({"day": days.as_unit(unit)}))
    assert "2024-01-2" in model.to_text()


def test_not_a_time_is_missing():
    model = classify(pd.DataFrame({"day": pd.to_datetime(["2024-01-01"] * 20 + [None] * 20)}))
    days = pd.DataFrame({"day": pd.to_datetime(["1700-01-01", "2200-01-01", None])})
    assert model.predict(days).tolist() == [False, False, True]


@pytest.mark.parametrize("dtype", ["Int64", "float32"])
def test_a_lone_column_with_missing_values(dtype):
    X = pd.DataFrame({"x": pd.Series([1, 2, None, 4] * 10, dtype=dtype)})
    assert_pure(classify(X, i % 4), X, i % 4, n_leaves=4)


def test_being_missing_is_a_split():
    model = classify(two(1.0, np.nan))
    assert_pure(model, two(1.0, np.nan))
    assert "is missing" in model.to_text()


def test_a_twin_column_answers_for_a_missing_one():
    model = classify(np.c_[i, i], missing="surrogate")
    rows = [[np.nan, 0], [np.nan, 39], [0, np.nan], [39, np.nan]]
    assert model.predict(rows).tolist() == [False, True, False, True]
    assert "x1" in model.summary()
    assert "x1" in model.to_sql(dialect="sqlite")


def test_leaves_of_one_label_merge_only_when_pruned_by_error():
    j = np.arange(100)
    x, y = np.repeat([0, 1], 100), np.r_[j < 2, j < 30]
    assert_allclose(classify(x, y).predict_proba([[0], [1]])[:, 1], [0.02, 0.3])
    assert classify(x, y, prune_by="error").get_n_leaves() == 1


def test_identical_folds_repeat_the_training_loss_under_a_loss_matrix():
    j = np.arange(100)
    params = {"loss_matrix": [[0, 1], [10, 0]], "prune_by": "error", "cv": j // 20}
    model = classify(j % 10 < 5, j % 10 < 3, **params)
    assert_allclose(model.cp_table()["cv_error"], [1, 2 / 7])
    assert_allclose(model.cp_table()["rel_error"], [1, 2 / 7])
    assert model.predict_proba([[True]])[0, 1] == pytest.approx(0.6)


@pytest.mark.parametrize(("x", "y"), [(i, np.zeros(40)), ([1.0], [0])])
def test_one_class_or_one_row_gives_a_leaf_that_prints(x, y):
    model = classify(x, y)
    assert_pure(model, x, y, n_leaves=1)
    assert "root" in model.to_text()
    assert model.cp_table()["n_splits"].tolist() == [0]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_target_that_is_not_finite_is_refused(value):
    with pytest.raises(ValueError, match=r"\by\b"):
        regress(i, np.where(i == 3, value, LABEL))


def test_rpart_reports_the_missing_responses_that_it_drops():
    fit = hb.rpart("y ~ x", pd.DataFrame({"x": i, "y": np.where(i == 3, np.nan, LABEL)}))
    assert "n=39 (1 observation deleted due to missingness)" in fit.to_text()


def test_the_pruning_path_costs_little_more_than_the_fit():
    rng = np.random.default_rng(0)
    X, y = rng.random((40_000, 1)), rng.normal(size=40_000)
    model = hb.DecisionTreeRegressor(n_jobs=1)

    def seconds(call):
        start = time.process_time()
        call(X, y)
        return time.process_time() - start

    fit, path = (
        min(map(seconds, [f] * 3)) for f in (model.fit, model.cost_complexity_pruning_path)
    )
    assert path < 5 * fit


def test_the_smallest_tree_survives_saving(tmp_path):
    classify([0, 1], [0, 1]).save(tmp_path / "model")
    assert_pure(hb.load(tmp_path / "model"), [0, 1], [0, 1])


def test_extreme_costs_and_weights_give_finite_answers():
    X = np.column_stack([np.arange(40), np.arange(40) % 2])
    y = (X[:, 0] >= 13) * 3.0
    costly = hb.DecisionTreeRegressor(feature_costs=[1e-100, 1]).fit(X, y * 1e120)
    assert costly.feature_importances_.tolist() == [1, 0]
    light = hb.DecisionTreeRegressor(criterion="rate").fit(X, y, np.full(40, 5e-324))
    np.testing.assert_allclose(light.predict(X), clone(light).fit(X, y).predict(X))
