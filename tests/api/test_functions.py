"""cv_predict, stability and the single-split functions, against refits and brute force."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, PredefinedSplit, ShuffleSplit, cross_val_predict
from support.samples import classification, frame, regression

import hornbeam as hb

Regressor, Classifier = hb.DecisionTreeRegressor, hb.DecisionTreeClassifier
FOLDS = np.arange(200) % 4


def impurity(y, weight, criterion):
    """The impurity times the weight."""
    shares = np.bincount(y, weight) / weight.sum()
    shares = shares[shares > 0]
    if criterion == "squared_error":
        return weight @ (y - np.average(y, weights=weight)) ** 2
    if criterion == "absolute_error":
        return min(weight @ abs(y - centre) for centre in y)
    return weight.sum() * (
        1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    )


def gain(y, weight, criterion, left):
    sides = sum(impurity(y[side], weight[side], criterion) for side in (left, ~left))
    return impurity(y, weight, criterion) - sides


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "gini", "entropy"])
@pytest.mark.parametrize("seed", range(3))
def test_single_splits_agree_with_brute_force(criterion, seed):
    x, y, weight = np.random.default_rng(seed).integers([0, 0, 1], [8, 3, 4], (60, 3)).T
    options = {"criterion": criterion, "sample_weight": weight}
    cuts = np.unique(x)[:-1]
    gains = [gain(y, weight, criterion, x <= cut) for cut in cuts]
    profile, best = hb.split_profile(x, y, **options), hb.best_split(x, y, **options)
    assert_allclose(profile["gain"], gains, atol=1e-9)
    assert_array_equal(profile["n_left"], [np.sum(x <= cut) for cut in cuts])
    assert_allclose([hb.split_gain(x, y, cut, **options) for cut in cuts], gains, atol=1e-9)
    assert best.gain == pytest.approx(max(gains), abs=1e-9)
    assert (best.n_left, best.n_right) == (sum(x <= best.threshold), sum(x > best.threshold))
    subset = hb.split_gain(x, y, {1, 4}, **options)
    assert subset == pytest.approx(gain(y, weight, criterion, np.isin(x, [1, 4])), abs=1e-9)


@pytest.mark.parametrize("series", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_categories_from_any_library(series):
    x, y = series(list("abcabc")), [0, 6, 0, 0, 6, 0]
    best = hb.best_split(x, y)
    assert {best.left_levels, best.right_levels} == {("a", "c"), ("b",)}
    assert best.threshold is None
    assert best.gain == pytest.approx(48) == hb.split_gain(x, y, best.left_levels)


@pytest.mark.parametrize(
    "x",
    [
        pd.Series(pd.date_range("2024-01-01", periods=6)),
        pd.Series(pd.date_range("2024-01-01", periods=6, tz="Asia/Tokyo")),
        np.arange(6).astype("M8[D]"),
        np.arange(0, 60, 10).astype("m8[ns]"),
        pd.Categorical(list("SSMMLL"), list("SML"), ordered=True),
        [False, False, True, True, True, True],
        [np.nan, np.nan, 1, 1, 1, 1],
        [np.nan, 0, 1, 1, 2, 2],
    ],
)
def test_the_best_threshold_can_be_passed_back(x):
    y = list("aabbbb")
    best, profile = hb.best_split(x, y), hb.split_profile(x, y)
    assert best.gain == pytest.approx(8 / 3) == hb.split_gain(x, y, best.threshold)
    assert profile["threshold"][profile["gain"].argmax()] == best.threshold


def test_no_split_and_size_limits():
    assert hb.best_split([1, 2, 3], [5, 5, 5]) is None
    assert hb.best_split([1, 1, 1], [4, 5, 6]) is None
    assert hb.split_profile([1, 1, 1], [4, 5, 6]).n_rows == 0
    assert hb.split_gain([1, 2, 3], [4, 5, 6], 9) == 0
    assert hb.best_split([1, 2, 3, 4], [9, 0, 0, 0], min_samples_leaf=2).threshold == 2.5
    assert_array_equal(hb.split_profile(range(4), [9, 0, 0, 0], min_samples_leaf=2)["n_left"], [2])
    assert hb.best_split([1, 2, 3], [0, 9, 0], categorical=True).gain == pytest.approx(54)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hb.best_split([[1, 2], [3, 4]], [0, 1]), "x"),
        (lambda: hb.best_split([], []), "0"),
        (lambda: hb.best_split([1, 2], [0, 1, 2]), "3 rows"),
        (lambda: hb.best_split([1, 2], [0, 1], criterion="anova"), "criterion"),
        (lambda: hb.split_gain([1, 2], [0, 1], "a"), "cut"),
        (lambda: hb.split_gain([1, 2], [0, 1], np.nan), "cut"),
        (lambda: hb.split_gain(["a", "b"], [0, 1], "a"), "set of levels"),
        (lambda: hb.split_gain(["a", "b"], [0, 1], {"z"}), "levels of x"),
        (lambda: hb.split_profile(["a", "b"], [0, 1]), "unordered"),
        (lambda: hb.cv_predict("tree", *regression()), "model"),
        (lambda: hb.cv_predict(Regressor(), *regression(), cp=-1), "cp"),
        (lambda: hb.cv_predict(Regressor(), *regression(), cp=[]), "cp"),
        (lambda: hb.cv_predict(Regressor(), *regression(), method="predict_proba"), "method"),
        (lambda: hb.cv_predict(Regressor(), *regression(), cv=ShuffleSplit(2)), "held out once"),
        (lambda: hb.stability(Regressor(), *regression(), n_trees=0), "n_trees"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_cv_predict_of_whole_trees_equals_refitting(method):
    X, y = classification(labels="abc")
    model = Classifier(max_depth=3, cv=FOLDS)
    result = hb.cv_predict(model, X, y, cp=0, method=method)
    expected = cross_val_predict(
        Classifier(max_depth=3), X, y, cv=PredefinedSplit(FOLDS), method=method
    )
    (assert_array_equal if method == "predict" else assert_allclose)(result, expected)
    assert not hasattr(model, "tree_")


def test_cv_predict_of_pruned_trees_equals_refitting():
    X, y = regression()
    y = np.column_stack((y, X[:, 2]))
    result = hb.cv_predict(Regressor(), X, y, cp=[0.01, 0.1], cv=FOLDS)
    assert result.shape == (200, 2, 2)
    for k, cp in enumerate([0.01, 0.1]):
        model = Regressor(ccp_alpha=cp * y.var(axis=0).mean())
        assert_allclose(result[:, k], cross_val_predict(model, X, y, cv=PredefinedSplit(FOLDS)))


def test_cv_predict_gives_the_errors_of_the_cp_table():
    X, y = frame()
    model = Regressor(cp=0.005, cv=10).fit(X, y)
    errors = np.mean((hb.cv_predict(model, X, y) - y[:, None]) ** 2, axis=0)
    assert_allclose(errors / y.var(), model.cp_table()["cv_error"])


def test_stability_finds_the_step():
    X, y = regression()
    table = hb.stability(Regressor(max_depth=2), X, y, n_trees=30)
    assert table["feature"][:2].tolist() == ["x0", "x1"]
    assert table["at_root"].tolist() == [1, 0, 0, 0] and table["used"].tolist() == [1, 1, 0, 0]
    assert -0.1 < table["threshold_5"][0] <= table["threshold_95"][0] < 0.1
    assert table["threshold_5"][1] < table["threshold_50"][1] < table["threshold_95"][1]
    assert np.isnan(table["threshold_50"][2:]).all()
    assert str(table) == str(hb.stability(Regressor(max_depth=2), X, y, n_trees=30))


def test_stability_respects_the_size_that_was_chosen():
    X, y = regression()
    whole = Regressor().fit(X, y)
    assert hb.stability(whole, X, y, n_trees=10)["used"].min() == 1
    for model in (whole.prune(n_leaves=3), Regressor(cv=5)):
        assert hb.stability(model, X, y, n_trees=10)["used"].min() < 0.5


def test_stability_reports_thresholds_as_the_features_values():
    X, y = frame()
    X["day"] = pd.date_range("2024-01-01", periods=200)
    y = y + 4 * (X["size"] == "L") + 9 * (X["day"] > "2024-03-01")
    table = pd.DataFrame(hb.stability(Regressor(max_depth=3), X, y, n_trees=9))
    middle = table.set_index("feature")["threshold_50"]
    assert middle["size"] == "M" and np.isnan(middle["colour"])
    assert abs(pd.Timestamp(middle["day"]) - pd.Timestamp("2024-03-01")).days < 2


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_resampling_a_fitted_model_ignores_the_response_in_the_frame(library):
    columns = dict(zip("yabc", np.random.default_rng(0).normal(size=(4, 80)), strict=True))
    data, y = library(columns), columns["y"]
    own = library({name: columns[name] for name in "ba"})
    fit = hb.rpart("y ~ b + a", data)
    assert_array_equal(hb.cv_predict(fit, data, y), hb.cv_predict(fit, own, y))
    assert set(hb.stability(fit, data, y, n_trees=3)["feature"]) == {"a", "b"}
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        hb.cv_predict(fit, library({name: columns[name] for name in "ya"}), y)


def test_a_splitter_that_needs_groups_says_how_to_give_them():
    X, y, groups = np.arange(30.0)[:, None], np.arange(30.0), np.arange(30) % 5
    with pytest.raises(ValueError, match=r"fit\(X, y, groups="):
        hb.DecisionTreeRegressor(cv=GroupKFold(5)).fit(X, y)
    by_pairs = hb.DecisionTreeRegressor(cv=list(GroupKFold(5).split(X, y, groups))).fit(X, y)
    by_labels = hb.DecisionTreeRegressor(cv=groups).fit(X, y)
    assert_allclose(by_pairs.cp_table()["cv_error"], by_labels.cp_table()["cv_error"])
