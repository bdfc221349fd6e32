"""Each figure of `evaluate`, against a direct computation on the rows that pass through a node."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.metrics import roc_auc_score
from support.model_kinds import KINDS, fitted, mixed, new_rows, plain

import hornbeam as hb
from hornbeam._fit import quantiles

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
PERCENTILES = (5, 25, 50, 75, 95)


def rows_at_nodes(model, X):
    return model.decision_path(X).toarray().T.astype(bool)


def per_node(model, X, function, *columns):
    """Return a function of each node's rows, or NaN where there are none."""
    parts = [[column[rows] for column in columns] for rows in rows_at_nodes(model, X)]
    found = [function(*part) if len(part[0]) else np.nan for part in parts]
    return np.array(np.broadcast_arrays(*found)).T


def percentiles(y):
    return np.percentile(y, PERCENTILES, method="averaged_inverted_cdf")


def assert_same_figures(found, expected, but=()):
    for name in expected.keys() - set(but):
        assert_allclose(found[name], expected[name], 1e-9, 1e-12, err_msg=name)
    assert (found.score, found.auc) == pytest.approx((expected.score, expected.auc))


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_without_targets(kind):
    model, X = fitted(kind), new_rows(kind)
    table, tree = model.evaluate(X), model.tree_
    assert_array_equal(table["n"], rows_at_nodes(model, X).sum(axis=1))
    assert_allclose(table["share"], table["n"] / len(X))
    assert_allclose(table["train_share"], tree.n_node_samples / tree.n_node_samples[0])
    assert list(table)[-1] == "predicted"
    assert table.score is None
    assert repr(table).startswith("Rows: 40\n")


def test_two_classes_give_the_rate_of_the_rarer():
    (X, y), (new, later) = mixed(300), mixed(200, seed=1)
    y, later = (np.where(signal > 6.3, "bad", "good") for signal in (y, later))
    model = Classifier(max_leaf_nodes=9).fit(X, y)
    table, is_bad = model.evaluate(new, later), later == "bad"

    def wilson(bad):
        return stats.binomtest(bad.sum(), len(bad)).proportion_ci(method="wilson")

    assert_allclose(table["predicted"], model.nodes()["p(bad)"])
    assert_allclose(table["observed"], per_node(model, new, np.mean, is_bad))
    assert_allclose([table["low"], table["high"]], per_node(model, new, wilson, is_bad), atol=1e-12)
    assert_allclose(model.evaluate(new, later, label="good")["observed"], 1 - table["observed"])
    shares = model.predict_proba(new)[:, 0]
    assert table.score == pytest.approx(model.score(new, later))
    assert table.auc == pytest.approx(roc_auc_score(is_bad, shares))
    assert f"Rate of bad: {shares.mean():.4g} predicted, {is_bad.mean():.4g} observed" in table.lead


@pytest.mark.parametrize("rare", ["a", "z"])
def test_class_weights_hide_neither_the_rarer_class_nor_the_shares(rare):
    X, signal = plain(400)
    y, weight = np.where(signal > 4.5, rare, "m"), 1.0 + np.arange(400) % 3
    for weights in (None, weight):
        model = Classifier(class_weight="balanced", max_depth=3).fit(X, y, weights)
        table = model.evaluate(X, y, weights)
        assert table["observed"][0] == pytest.approx(np.average(y == rare, weights=weights))
        assert table.psi == 0


def test_many_classes_give_each_nodes_own_and_a_new_label_is_wrong():
    model, (X, signal) = fitted("costs"), plain(90, seed=2)
    y = np.array(["low", "mid", "it's high", "other"])[(signal // 1.5).astype(int)]
    table = model.evaluate(X, y)
    assert_array_equal(table["label"], model.nodes()["prediction"])
    for node, rows in enumerate(rows_at_nodes(model, X)):
        assert table["observed"][node] == pytest.approx(np.mean(y[rows] == table["label"][node]))
    assert table.score == pytest.approx(model.score(X, y))


def test_several_outputs():
    X, y = plain(80, seed=3)
    for kind, Y in (("outputs", np.c_[y, -y * y]), ("class_outputs", np.c_[y // 2, y > 3])):
        model, label = fitted(kind), 1 if kind == "class_outputs" else None
        table = model.evaluate(X, Y, output=1, label=label)
        assert_allclose(table["observed"], per_node(model, X, np.mean, Y[:, 1]))
        assert table.score == pytest.approx(model.score(X, Y))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gamma", "tweedie"])
def test_means_with_their_intervals_and_percentiles(criterion):
    (X, y), (new, later) = plain(200), plain(150, seed=1)
    model = Regressor(criterion=criterion, max_leaf_nodes=30).fit(X, y + 20)
    table = model.evaluate(new, later + 20)

    def student(y):
        return stats.ttest_1samp(y, 0).confidence_interval() if len(y) > 1 else np.nan

    assert_allclose(table["observed"], per_node(model, new, np.mean, later + 20))
    assert_allclose([table["low"], table["high"]], per_node(model, new, student, later + 20), 1e-5)
    found = [table[f"y_{p}"] for p in PERCENTILES]
    assert_allclose(found, per_node(model, new, percentiles, later + 20))
    assert table.score == pytest.approx(model.score(new, later + 20))


@pytest.mark.parametrize(("criterion", "share"), [("absolute_error", 0.5), ("quantile", 0.8)])
def test_the_interval_of_a_quantile_covers_it(criterion, share):
    random = np.random.default_rng(0)
    X = np.repeat(np.arange(400), 60)[:, None]
    model = Regressor(criterion=criterion, quantile=share).fit(X[::60], np.arange(400))
    y = random.exponential(size=len(X))
    table, leaves = model.evaluate(X, y), model.tree_.is_leaf
    expected = np.quantile(y.reshape(400, 60), share, axis=1, method="averaged_inverted_cdf")
    assert_allclose(table["observed"][leaves], expected)
    truth = stats.expon.ppf(share)
    assert 0.92 < ((table["low"] <= truth) & (truth <= table["high"]))[leaves].mean() < 0.98


@pytest.mark.parametrize("shape", ["smooth", "skewed", "mostly zero", "whole", "constant"])
@pytest.mark.parametrize("weighted", [False, True])
def test_percentiles_of_many_rows_are_exact(shape, weighted):
    random, n = np.random.default_rng(1), 15 * quantiles.MIN_BINS * quantiles.ROWS_PER_CELL * 2
    X, y = plain(n)
    y += random.normal(size=n)
    y = {
        "smooth": y,
        "skewed": np.exp(3 * y),
        "mostly zero": np.maximum(y - 4.5, 0),
        "whole": y // 1,
        "constant": 0 * y,
    }[shape]
    # Rows stay at its splits.
    model = Regressor(max_depth=3, compat={"usesurrogate": 0}, missing="surrogate").fit(*plain())
    counts = random.integers(0, 3, n) if weighted else np.ones(n, int)
    table = model.evaluate(X, y, counts / 7 if weighted else None)
    expected = per_node(model, X, lambda y, k: percentiles(y.repeat(k)), y, counts)
    assert_allclose([table[f"y_{p}"] for p in PERCENTILES], expected, 1e-14)


def test_rates_have_events_and_exposure():
    random, (X, signal) = np.random.default_rng(2), plain(400)
    exposure, weight = random.uniform(0.1, 2, (2, 400))
    y = np.c_[exposure, random.poisson(signal * exposure / 3)]
    model = Regressor(criterion="rate", max_depth=3).fit(X[:200], y[:200])
    table = model.evaluate(X, y)
    assert_allclose([table["exposure"], table["events"]], (rows_at_nodes(model, X) @ y).T)
    assert_allclose(table["observed"], table["events"] / table["exposure"])
    for end in ("low", "high"):  # Each is the rate that the score test just rejects.
        expected = table[end] * table["exposure"]
        assert_allclose(abs(table["events"] - expected), stats.norm.ppf(0.975) * np.sqrt(expected))
    assert model.evaluate(X, y, weight).score == pytest.approx(model.score(X, y, weight))
    assert f"{np.average(model.predict(X), weights=exposure):.4g} predicted" in repr(table)


def test_a_rate_that_leaves_nothing_to_explain_scores_one():
    y = [[0.3, 0.9], [0.7, 2.1]]
    assert Regressor(criterion="rate").fit([[0], [0]], y).evaluate([[0], [0]], y).score == 1


def test_survival_on_its_training_rows_has_a_relative_hazard_of_one():
    X, signal = plain()
    y = np.c_[signal + 1, np.arange(len(X)) % 4 > 0]
    table = fitted("survival").evaluate(X, y)
    assert_allclose(table["events"], rows_at_nodes(fitted("survival"), X) @ y[:, 1])
    assert table["observed"][0] == pytest.approx(1)
    assert table.score == pytest.approx(fitted("survival").score(X, y))


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "absolute_error", "rate"])
def test_counts_are_repeated_rows_and_relative_weights_have_no_unit(criterion):
    (X, y), counts = plain(300), np.arange(300) % 4
    y, kind = (y > 4, Classifier) if criterion == "gini" else (y // 0.5, Regressor)
    model = kind(criterion=criterion, max_depth=3, weight_type="counts").fit(X, y, counts)
    table = model.evaluate(X, y, counts)
    assert_same_figures(table, model.evaluate(X.repeat(counts, 0), y.repeat(counts)), but=["n"])
    assert table.psi == 0
    model.set_params(weight_type="relative")
    plain_table, sized = model.evaluate(X, y), ("weight", "events", "exposure", "train_share")
    for unit in (1e-250, 3.0, 1e250):
        assert_same_figures(model.evaluate(X, y, np.full(300, unit)), plain_table, but=sized)


def test_the_unit_and_origin_of_the_targets_cost_no_digits():
    (X, y), usual = plain(), fitted("array").evaluate(*plain())
    width = usual["high"] - usual["low"]
    for scale, shift in ((1e200, 0), (1e-200, 0), (1, 1e9)):
        table = Regressor(max_leaf_nodes=8).fit(X, y * scale + shift).evaluate(X, y * scale + shift)
        assert_allclose((table["high"] - table["low"]) / scale, width, 1e-5)
        assert table.score == pytest.approx(usual.score)


@pytest.mark.parametrize(("fitted_on", "scale"), [(0, 1e-200), (1, 1e200), (1e-200, 1e-150)])
def test_targets_far_from_the_scale_of_the_predictions(fitted_on, scale):
    X, y = plain()
    table = Regressor(max_depth=2).fit(X, y * fitted_on).evaluate(X, y * scale)
    assert table.score == pytest.approx(1 - (y * y).mean() / y.var())
    interval = stats.ttest_1samp(y, 0).confidence_interval()
    assert_allclose([table["low"][0] / scale, table["high"][0] / scale], interval, 1e-4)


def test_a_weightless_row_does_not_set_the_scale():
    (X, y), model = plain(), fitted("array")
    rows = X, np.append(1e300, y[1:]), np.arange(len(y)) > 0
    expected = pytest.approx(model.score(X[1:], y[1:]))
    assert (model.evaluate(*rows).score, model.score(*rows)) == (expected, expected)


def test_the_stability_index():
    model, (X, _) = fitted("array"), plain(300, seed=4)
    then, now = (pd.Series(model.apply(rows)).value_counts(True) for rows in (plain()[0], X))
    assert model.evaluate(X).psi == pytest.approx(((now - then) * np.log(now / then)).sum())
    assert 0.25 < model.evaluate(X + 1).psi < np.inf
    assert fitted("rpart_stays").evaluate(mixed()[0][1:]).psi < 0.01


def test_unseen_and_missing_values_of_a_raw_file():
    train = pd.DataFrame({"town": ["a", "b"] * 4, "size": np.arange(8.0), "idle": 1})
    model = Regressor().fit(train, (train.town == "a") * 10 + train["size"])
    text = "town,size,idle\n A,1,\nb, ,\n<i>,3,\n,?,\nb,5,\n<i>,6,\na,,\n"
    table = model.evaluate(pd.read_csv(io.StringIO(text)))
    assert {k: v.tolist() for k, v in table.features.items()} == {
        "feature": ["town", "size"],
        "missing": [1, 3],
        "unseen": [2, 0],
    }
    assert table.lead[-2:] == ["Unseen levels: town (2)", "Missing values: size (3), town (1)"]
    assert table.lead[-1] in table._repr_html_()
    assert repr(pickle.loads(pickle.dumps(table))) == repr(table)


def test_missing_values_in_each_layout():
    X, y = plain(1500)
    model = Regressor(max_depth=8).fit(X, y)
    for rows in (X, np.asfortranarray(X), X.astype("f4"), sparse.csr_array(X), pd.DataFrame(X)):
        assert_array_equal(model.evaluate(rows).features["missing"], np.isnan(X).sum(axis=0))


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("array", {"X": np.empty((0, 3))}, "no rows"),
        ("array", {"y": [1, 2]}, "y has 2 rows"),
        ("array", {"y": np.ones((40, 2))}, "2 columns"),
        ("array", {"label": 1}, "None for a regression tree"),
        ("array", {"output": 1}, "'output'"),
        ("array", {"sample_weight": -np.ones(40)}, "must not be negative"),
        ("costs", {"label": "none"}, "'label'"),
        ("costs", {"y": np.ones(40)}, "none of which"),
    ],
)
def test_refusals(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        fitted(kind).evaluate(**{"X": new_rows(kind)} | arguments)
