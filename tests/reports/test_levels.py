"""How reports write sets of levels, and that the rules leave no row out."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb


def ordered(n_levels, n_rows):
    random = np.random.default_rng(0)
    size = pd.Categorical(np.arange(n_rows) % n_levels, ordered=True)
    return pd.DataFrame({"size": size, "x": random.random(n_rows)}), random.normal(size=n_rows)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
def test_a_label_names_just_the_ordered_levels_that_can_reach_its_node(missing):
    X, y = ordered(40, 400)
    model = hb.DecisionTreeRegressor(missing=missing, min_samples_leaf=4).fit(X, y)
    grid = pd.DataFrame(itertools.product(range(40), np.r_[-1, X.x]), columns=["size", "x"])
    passes = model.decision_path(grid).tocsc()
    labels = re.findall(r"(\d+)\) size=(\S+)", model.to_text())
    assert any(".." in label for _, label in labels)
    for node, label in labels:
        codes = list(map(int, re.split(r",|\.\.", label)))
        shown = range(codes[0], codes[1] + 1) if ".." in label else codes
        assert set(shown) == set(grid["size"][passes[:, [int(node)]].indices])


@pytest.mark.parametrize("compat", [None, "rpart"])
@pytest.mark.parametrize("is_ordered", [True, False])
def test_reports_do_not_grow_with_levels_times_nodes(compat, is_ordered):
    def sizes(n_levels):
        X, _ = ordered(n_levels, 2 * n_levels)
        X["size"] = X["size"].cat.set_categories(range(n_levels), ordered=is_ordered)
        model = hb.DecisionTreeRegressor(compat=compat, regularize_levels=False)
        model.fit(X[["size"]], X["size"].cat.codes)
        texts = model.to_text(), model.summary(), model.to_dot()
        return np.array([*map(len, texts), sum(map(len, model.rules()["rule"]))]) / n_levels

    assert (sizes(1024) < 2 * sizes(128)).all()


def test_the_forms_of_a_range():
    X = pd.DataFrame({"size": pd.Categorical(list("abcdefghij"), ordered=True)})
    model = hb.DecisionTreeRegressor().fit(X, [0, 0, 0, 0, 8, 8, 8, 8, 9, 9])
    assert model.rules()["rule"].tolist() == ["a <= size <= d", "e <= size <= h", "size in {i, j}"]
    assert "size = e..h to the left" in model.summary()


def meets(rule, frame):
    """Evaluate a rule with pandas, once its sets of levels are written as Python's lists."""
    rule = re.sub(r"= ([a-z]\d+)", r"in {\1}", rule)
    return frame.eval(re.sub(r"\{(.*?)\}", lambda found: str(found[1].split(", ")), rule))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_levels", [5, 18])
@pytest.mark.parametrize(
    "params",
    [{}, {"missing": "surrogate"}, {"missing": "surrogate", "compat": "rpart"}],
    ids=str,
)
def test_every_combination_of_levels_matches_the_rule_of_its_leaf_alone(seed, n_levels, params):
    random = np.random.default_rng(seed)
    codes = (np.arange(90)[:, None] + random.integers(0, 2, (90, 2)) * [0, 1]) % n_levels
    X = pd.DataFrame({name: [f"{name}{k}" for k in codes[:, j]] for j, name in enumerate("gh")})
    X = X.rename(columns=str.upper).assign(X=random.integers(0, 6, 90))
    model = hb.DecisionTreeRegressor(min_samples_leaf=2, **params).fit(
        X, random.normal(size=90) + X.X
    )
    grid = pd.DataFrame(itertools.product(*(X[name].unique() for name in X)), columns=X.columns)
    rules, ends = model.rules(), model.apply(grid)
    for node, rule in zip(rules["node"], rules["rule"], strict=True):
        assert np.array_equal(meets(rule, grid), ends == node), rule


def test_a_rule_names_the_levels_that_its_node_never_met():
    X = pd.DataFrame([(0, "A")] * 3 + [(0, "B"), (1, "G"), (1, "A")], columns=["x", "grade"])
    model = hb.DecisionTreeRegressor().fit(X, [0, 0, 0, 1, 9, 9])
    assert "x <= 0.5 and grade in {A, G}" in model.rules()["rule"]


@pytest.mark.parametrize("seed", range(4))
def test_a_branch_labelled_not_takes_every_other_level_that_reaches_it(seed):
    random = np.random.default_rng(seed)
    codes, x = random.integers(0, 20, 150), random.integers(0, 3, 150)
    X = pd.DataFrame({"G": [f"g{k}" for k in codes], "X": x})
    y = 3 * (codes % 7 == x) + 2 * x + random.normal(size=150)
    model = hb.DecisionTreeRegressor(max_depth=4).fit(X, y)
    grid = pd.DataFrame(itertools.product(X.G.unique(), range(3)), columns=["G", "X"])
    passes = model.decision_path(grid).toarray().astype(bool)
    edges = re.findall(r'(\d+) -> (\d+) \[label="(G not in .*)"', model.to_dot())
    assert edges
    for parent, child, label in edges:
        expected = passes[:, int(parent)] & meets(label.replace("\\n", " "), grid)
        assert np.array_equal(passes[:, int(child)], expected)


def test_a_rule_names_the_few_levels_that_it_leaves_out():
    X = pd.DataFrame({"shop": list("abcdefghijklmnop")})
    rules = hb.DecisionTreeRegressor().fit(X, np.arange(16) > 1).rules()["rule"]
    assert sorted(rules) == ["shop in {a, b}", "shop not in {a, b}"]
