"""Reports of models that R cannot fit, and of awkward data."""

import datetime

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from support.mixed_frame import mixed_frame, thirds

import hornbeam as hb

STEP = np.arange(40) >= 20


def two(a, b):
    return [a] * 20 + [b] * 20


def stump_labels(column, **options):
    model = hb.DecisionTreeClassifier(**options).fit(pd.DataFrame({"x": column}), STEP)
    return [line.split(") ")[1].rsplit(" 20 ")[0] for line in model.to_text().splitlines()[-2:]]


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        (two(0.001, 0.002), ["x<=0.0015", "x> 0.0015"]),
        (1_700_000_000 + np.arange(40), ["x<=1700000019.5", "x> 1700000019.5"]),
        (two(1.0, np.nextafter(1, 2)), ["x<=1", "x> 1"]),
        (two(1.0, np.nan), ["x is not missing", "x is missing"]),
        ([1.0] * 20 + [2.0, np.nan] * 10, ["x<=1.5", "x> 1.5 or missing"]),
        (two(False, True), ["x=False", "x=True"]),
        (pd.Categorical(two("S", "M"), ["S", "M", "L"], True), ["x=S", "x=M,L"]),
        (
            two(datetime.date(2024, 1, 20), datetime.date(2024, 1, 21)),
            ["x<=2024-01-20", "x> 2024-01-20"],
        ),
        (
            pd.to_datetime(two("1960-01-20 10:00:01", "1960-01-20 10:00:09"), utc=True),
            ["x<=1960-01-20 10:00:05 UTC", "x> 1960-01-20 10:00:05 UTC"],
        ),
        (pd.to_timedelta(two(2, 4), "D"), ["x<=3 days", "x> 3 days"]),
    ],
)
def test_labels_speak_the_language_of_the_column(column, labels):
    assert stump_labels(column) == labels


@pytest.mark.parametrize(
    ("column", "cut"),
    [
        (two(-1.0, 1.0), "0"),
        (1_700_000_000 + np.arange(40), "1700000020"),
        (two(datetime.date(2024, 1, 20), datetime.date(2024, 1, 21)), "2024-01-21"),
    ],
)
def test_compat_labels_show_a_cut_that_belongs_to_the_high_side(column, cut):
    assert stump_labels(column, compat="rpart") == [f"x< {cut}", f"x>={cut}"]


def test_the_route_of_missing_values_is_visible():
    twins = np.c_[np.arange(40), np.arange(40)]
    text = (
        hb.DecisionTreeClassifier(missing="surrogate", feature_costs=[1, 2])
        .fit(twins, STEP)
        .to_text()
    )
    assert "x0> 19.5 [if missing: x1> 19.5" in text
    learned = hb.DecisionTreeClassifier().fit(np.c_[[1.0] * 20 + [2.0, np.nan] * 10], STEP)
    assert "(10 missing, sent right)" in learned.summary()


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson", "rate"])
def test_every_regression_criterion_reports_every_node(criterion):
    X, y = mixed_frame()
    model = hb.DecisionTreeRegressor(criterion=criterion, max_depth=3, max_competitors=2)
    model.fit(X, y.round())
    assert model.to_text().count(" *") == model.get_n_leaves() + 1
    assert model.summary().count("Node number") == model.tree_.node_count
    assert str(model.cp_table()).splitlines()[-1].split()[2] == str(model.get_n_leaves() - 1)


def test_each_output_is_reported():
    X = np.arange(40.0)[:, None]
    numbers = hb.DecisionTreeRegressor().fit(X, np.c_[STEP, 10 * STEP])
    assert numbers.to_text().endswith("2) x0> 19.5 20   0 1.0 10 *")
    assert "mean=0.5 5, MSE=12.625" in numbers.summary()
    labels = hb.DecisionTreeClassifier().fit(X, np.c_[two("a", "b"), two("c", "d")])
    assert labels.to_text().endswith(" 0 b (0.0000000 1.0000000) d (0.0000000 1.0000000) *")
    assert "predicted class=a c  expected loss=0.5" in labels.summary()
    assert labels.nodes()["p_1(d)"].tolist() == [0.5, 0, 1]


def test_loss_counts_wrong_labels_even_when_impurity_is_pruned():
    X, y = mixed_frame()
    model = hb.DecisionTreeClassifier(max_depth=3).fit(X, thirds(y))
    leaves = [line for line in model.to_text().splitlines() if line.endswith("*")]
    losses = [int(line.rsplit(" (", 1)[0].split()[-2]) for line in leaves]
    assert sum(losses) == np.sum(model.predict(X) != thirds(y))


def test_a_lone_root_prints():
    model = hb.DecisionTreeClassifier().fit([[1.0]], [0])
    assert "0) root 1 0 0 (1.0000000) *" in model.to_text().splitlines()
    assert "character(0)" in str(model.cp_table())
    assert "Node number 0: 1 observations" in model.summary()
    assert model.variable_importance() == {}
    assert model.rules()["rule"].tolist() == ["all rows"]
    assert model.splits().n_rows == 0


def test_a_deep_tree_prints_to_a_stated_depth():
    x = np.arange(2000)
    model = hb.DecisionTreeClassifier().fit(x[:, None], x % 2)
    assert "Shown to depth 100 of 1999: 201 of 3,999 nodes" in model.to_text()
    assert "Shown to depth 2 of 1999" in model.summary(max_depth=2)
    assert model.to_text(max_depth=None).count(" *") == 2001
    assert model.explain([1999.0]).n_rows == model.nodes()["depth"][model.apply([[1999.0]])[0]] + 1


def test_summary_at_a_cp_lists_the_nodes_of_the_pruned_tree():
    model = hb.DecisionTreeRegressor(max_depth=5).fit(*mixed_frame())
    assert model.summary(cp=0.03).count("Node number") == model.prune(cp=0.03).tree_.node_count


def test_importance_without_surrogates_is_proportional_to_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.random((300, 4)).astype(np.float32)
    y = X @ [3, 2, 1, 0.5] + rng.normal(0, 0.1, 300)
    model = hb.DecisionTreeRegressor(min_samples_leaf=10).fit(X, y)
    peer = DecisionTreeRegressor(min_samples_leaf=10).fit(X, y)
    explained = np.sum((y - y.mean()) ** 2) - np.sum((y - peer.predict(X)) ** 2)
    shares = {f"x{j}": share for j, share in enumerate(peer.feature_importances_) if share}
    importance = model.variable_importance()
    assert importance == pytest.approx({name: explained * v for name, v in shares.items()})
    assert list(importance.values()) == sorted(importance.values(), reverse=True)


def test_a_line_break_in_a_name_does_not_break_the_layout():
    model = hb.DecisionTreeClassifier().fit(pd.DataFrame({"a\nb": np.arange(40)}), STEP)
    assert "a\\nb<=19.5" in model.to_text()


@pytest.mark.parametrize(("name", "value"), [("max_depth", -1), ("max_depth", 1.5), ("digits", 0)])
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        hb.DecisionTreeRegressor().fit([[0], [1]], [0, 1]).to_text(**{name: value})


@pytest.mark.parametrize("max_competitors", [0, 2])
def test_a_feature_of_infinite_gain_has_all_the_importance(max_competitors):
    X = np.random.default_rng(0).normal(size=(50, 3))
    model = hb.DecisionTreeRegressor(
        feature_costs=[1e-100, 1, 1], max_depth=2, max_competitors=max_competitors
    ).fit(X, X.sum(axis=1) * 1e120)
    assert "Variable importance\n x0 \n100 \n" in model.summary()


@pytest.mark.parametrize("name", ["cp", "ccp_alpha", "min_samples_leaf", "max_features"])
def test_a_lone_root_prints_though_a_parameter_was_spoilt_after_the_fit(name):
    model = hb.DecisionTreeRegressor().fit([[0], [0]], [1, 2]).set_params(**{name: "many"})
    assert model.to_text().rstrip().endswith("The tree has no split.")
