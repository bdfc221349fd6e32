"""The right answer wherever rpart 4.1.19 gives a wrong one. docs/from-rpart.md lists both."""

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb

FULL = {"minsplit": 2, "minbucket": 1, "cp": 0, "xval": 0}
J = np.arange(100)


def grow(x, y, **arguments):
    return hb.rpart("y ~ .", pd.DataFrame({"x": x, "y": y}), **(FULL | arguments))


@pytest.mark.parametrize("y", [[1, 2, 3], [0.1, 0.2, 0.3]])
def test_the_lowest_threshold_wins_a_tie_at_any_scale(y):
    assert grow([1, 2, 3], y).tree_.threshold[0] == pytest.approx(1.5)


def test_the_first_of_two_mirrored_columns_wins():
    for seed in range(20):
        x, y = np.random.default_rng(seed).normal(size=(2, 50))
        frame = pd.DataFrame({"x": x, "mirror": -x, "y": y})
        assert hb.rpart("y ~ .", frame, cp=0, xval=0).tree_.feature.max() == 0


def test_equal_complexities_share_a_row():
    assert grow([1, 2, 3, 4], [0.1, 0.2, 1.1, 1.2]).cp_table()["n_splits"].tolist() == [0, 1, 3]


def test_equal_targets_are_not_split():
    assert grow(range(40), np.full(40, 0.1)).get_n_leaves() == 1


def test_held_out_loss_has_the_truth_in_rows():
    # The folds are identical, so the held-out error is the training error.
    frame = pd.DataFrame({"x": J % 10 < 5, "y": J % 10 < 3})
    fit = hb.rpart("y ~ x", frame, method="class", parms={"loss": [[0, 1], [10, 0]]}, xval=J // 20)
    np.testing.assert_allclose(fit.cp_table()["cv_error"], [1, 2 / 7])


def test_information_with_fractional_weights_finds_the_pure_split():
    weights, parms = [0.3, 0.6, 0.6, 0.4], {"split": "information"}
    fit = grow([1, 2, 3, 4], list("aabb"), weights=weights, parms=parms)
    assert fit.tree_.threshold[0] == pytest.approx(2.5)


def spoiled(n_rows):
    """A column that predicts J >= 50, but for so many rows of each class."""
    return (J >= 50) ^ (n_rows > J % 50)


def test_a_ranking_of_two_keeps_its_runner_up():
    columns = {"c": spoiled(15), "a": spoiled(10), "b": spoiled(5), "best": J, "y": J >= 50}
    frame = pd.DataFrame(columns)
    competitors = hb.rpart("y ~ . - c", frame, maxcompete=1, maxsurrogate=0).splits()
    assert competitors["feature"].tolist() == ["best", "b"]
    surrogates = hb.rpart("y ~ .", frame, maxcompete=0, maxsurrogate=2).splits()
    assert surrogates["feature"].tolist() == ["best", "b", "a"]


def test_a_held_out_row_that_stays_is_charged_its_own_error():
    y = np.r_[np.repeat([0, 10], 9), 100, 100]
    frame = pd.DataFrame({"x": [*range(1, 19), None, None], "same": 1, "y": y})
    fit = hb.rpart("y ~ .", frame, minsplit=4, usesurrogate=0, xval=J[:20] % 2 + 1)
    # The two rows without x stay at the root and take the other fold's mean.
    held_out = hb.cv_predict(fit, frame[["x", "same"]], y, cp=[10, 0.1])
    assert sorted(held_out[-2:, -1]) == pytest.approx([14, 15])
    errors = ((held_out - y[:, None]) ** 2).sum(axis=0) / (20 * y.var())
    np.testing.assert_allclose(fit.cp_table()["cv_error"], errors)
    assert errors[-1] == pytest.approx(0.88, abs=0.01)


def test_every_fold_label_is_held_out():
    tables = [grow(J, np.sin(J / 9), xval=J % 3 + first).cp_table() for first in (0, 1, 7)]
    assert len({tuple(table["cv_error"]) for table in tables}) == 1
    assert tables[0]["cv_error"][0] >= 1


def test_probabilities_do_not_depend_on_the_unit_of_the_weights():
    fit = grow(np.ones(100), np.where(J < 79, "a", "b"), weights=np.full(100, 0.01))
    np.testing.assert_allclose(fit.predict_proba({"x": 1}), [[0.79, 0.21]])


def test_held_out_predictions_heed_costs_and_leave_cp_alone():
    X, y, cp = pd.DataFrame({"exact": J >= 50, "rough": spoiled(5)}), (J >= 50) * 1.0, np.r_[0.1]
    fit = hb.rpart("y ~ .", X.assign(y=y), cost=[100, 1], maxdepth=1, xval=J % 5)
    predicted = hb.cv_predict(fit, X, y, cp=cp)[:, 0]
    np.testing.assert_allclose(predicted, np.where(X["rough"], 0.9, 0.1))
    assert cp.tolist() == [0.1]


def test_poisson_residuals_are_finite():
    X, y = pd.DataFrame({"x": [1, 1]}), np.array([0, 4])
    fit = grow(X["x"], y, method="poisson")
    np.testing.assert_allclose(fit.residuals(X, y, "pearson"), np.array([-2, 2]) / np.sqrt(2))
    deviance = [-2, np.sqrt(2 * (4 * np.log(2) - 2))]
    np.testing.assert_allclose(fit.residuals(X, y, "deviance"), deviance)


def test_minsplit_1_is_minsplit_2():
    frame = pd.DataFrame({"x": J, "y": np.sin(J / 9)})
    one, two = (hb.rpart("y ~ x", frame, minsplit=size) for size in (1, 2))
    assert one.to_text() == two.to_text()
    assert one.get_n_leaves() > 1


@pytest.mark.parametrize(
    "x", [(1, 1 + 2**-52), (1e308, 1.5e308), (1, np.inf), (-np.inf, 1), (-np.inf, np.inf)]
)
def test_any_two_values_are_separated(x):
    assert grow(x, [0, 1]).predict(pd.DataFrame({"x": x})).tolist() == [0, 1]


def test_many_levels_with_many_classes_fit_promptly():
    g = np.arange(600) % 40
    fit = grow(pd.Categorical(g), g % 3, method="class")
    assert fit.get_n_leaves() == 3
    assert fit.score(pd.DataFrame({"x": g}), g % 3) == 1


def test_the_default_depth_warns_and_can_be_raised():
    x = np.arange(60)
    with pytest.warns(UserWarning, match="larger maxdepth"):
        assert grow(x, x % 2).get_depth() == 30
    assert grow(x, x % 2, maxdepth=30).get_depth() == 30
    assert grow(x, x % 2, maxdepth=100).get_n_leaves() == 60
    assert grow(x[:31], x[:31] % 2).get_depth() == 30  # Complete, so it does not warn.


def test_priors_need_to_sum_to_1_only_within_rounding():
    fit = grow([1, 1, 1], list("abc"), parms={"prior": [0.01, 0.29, 0.7]})
    np.testing.assert_allclose(fit.predict_proba({"x": 1}), [[0.01, 0.29, 0.7]])


def test_an_unknown_split_is_refused():
    with pytest.raises(ValueError, match=r"'gini', 'information'; got 'entropy'"):
        grow([1, 2], list("ab"), parms={"split": "entropy"})


@pytest.mark.parametrize("n_rows", [1, 40])
def test_one_class_gives_a_root_that_prints_and_predicts(n_rows):
    fit = grow(range(n_rows), ["a"] * n_rows, xval=10)
    assert f"1) root {n_rows} 0 a" in fit.to_text()
    assert f"Node number 1: {n_rows} observations" in fit.summary()
    assert fit.predict({"x": 3}).tolist() == ["a"]


def test_an_unused_last_class_does_not_break_probabilities():
    fit = grow([1, 2], pd.Categorical(["a", "b"], ["a", "b", "c"]))
    assert fit.predict_proba({"x": 2}).tolist() == [[0, 1]]


def test_an_infinite_response_is_refused():
    with pytest.raises(ValueError, match="infinity"):
        grow([1, 2], [0, np.inf])


def test_a_new_level_is_routed_as_missing():
    fit = grow(list("aab"), [0, 0, 1])
    assert fit.predict(pd.DataFrame({"x": ["z", None, "b"]})).tolist() == [0, 0, 1]


def test_events_of_zero_weight_leave_the_deviance_finite():
    fit = grow([1, 1, 2], [0, 3, 5], weights=[1, 0, 1], method="poisson", parms={"shrink": 0})
    np.testing.assert_allclose(fit.nodes()["risk"], [10 * np.log(2), 0, 0], atol=1e-12)


def test_growing_at_cp_is_growing_in_full_and_pruning():
    x, y = [1, 2, 3, 4], [2, 8, 0, 5]
    assert grow(x, y, cp=0.33).get_n_leaves() == grow(x, y).prune(cp=0.33).get_n_leaves() == 4
