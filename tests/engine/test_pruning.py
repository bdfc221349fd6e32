"""Pruning against dynamic programming, and cross-validation against refitting by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import SINGLE_TASKS, TASKS, make
from support.oracle import Fit, assert_same_tree, optimal_pruning
from support.oracle_criteria import Tweedie, deviance

import hornbeam as hb

RISKS = [(task, {}) for task in TASKS] + [
    (t, {"prune_by": "error"}) for t in ("gini-2", "entropy-4")
]


def risk_and_size(model):
    tree = model.tree_
    return tree.risk[tree.children_left < 0].sum(), tree.n_leaves


def prices_between(cp):
    """One price inside each range of prices over which the optimal tree stays the same."""
    return np.r_[2 * cp[0], (cp[:-1] + cp[1:]) / 2]


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize(("task", "params"), RISKS, ids=str)
def test_every_pruned_tree_is_optimal(task, params, weights):
    model = make(task, seed=1, n_rows=90, weights=weights).fit(**params)
    table, root = model.cp_table(), model.tree_.risk[0]
    assert risk_and_size(model.prune(cp=table["cp"][-1])) == risk_and_size(model)
    assert table["n_splits"][-1] == model.get_n_leaves() - 1
    # Splits that gain nothing have the last row to themselves.
    gaining = table["cp"][: np.argmax(table["cp"] < 1e-99) + 1]
    assert np.all(np.diff(gaining) < -1e-13), "tied links must share a row"
    for row, cp in enumerate(prices_between(gaining)):
        expected = pytest.approx(optimal_pruning(model.tree_, cp * root), abs=1e-9)
        assert risk_and_size(model.prune(cp=cp)) == expected
        assert (table["rel_error"][row] * root, table["n_splits"][row] + 1) == expected
    # Each cp is the price at which its tree and the next larger one cost the same.
    slopes = -np.diff(table["rel_error"]) / np.diff(table["n_splits"])
    assert_allclose(table["cp"][:-1], slopes, atol=1e-12)


@pytest.mark.parametrize(("task", "params"), RISKS, ids=str)
def test_growing_at_a_price_is_growing_fully_and_pruning(task, params):
    case = make(task, seed=2, n_rows=1500, columns="runs", weights="real", noise=1, missing=0.1)
    full = case.fit(**params)
    for cp in (0.0512, 0.00431, 0.00117):
        pruned, alpha = full.prune(cp=cp), cp * full.tree_.risk[0] / case.weight.sum()
        best = optimal_pruning(full.tree_, cp * full.tree_.risk[0])
        assert risk_and_size(pruned) == pytest.approx(best)
        assert_same_tree(case.fit(cp=cp, **params), pruned)
        assert_same_tree(case.fit(ccp_alpha=alpha, cp=cp / 2, **params), pruned)
        assert_same_tree(full.prune(alpha=alpha), pruned)


@pytest.mark.parametrize("n_rows", [1500, 40_000])
@pytest.mark.parametrize(
    ("task", "kind", "params"),
    [
        ("squared_error", {}, {"max_competitors": 3}),
        ("squared_error", {"missing": 0.4}, {"missing": "surrogate"}),
        ("squared_error", {"levels": 60}, {}),
        ("squared_error", {}, {"monotonic_cst": [1, -1, 1, 0, 0, 0]}),
        ("squared_error", {}, {"max_features": 2}),
        ("squared_error", {}, {"splitter": "random"}),
        ("squared_error", {}, {"feature_costs": [9, 5, 1, 1, 1, 1]}),
        ("gini-2", {}, {"priors": [0.9, 0.1]}),
        ("rate", {}, {"shrink": 0.05}),
    ],
    ids=str,
)
def test_a_last_split_is_skipped_only_if_it_would_be_pruned(task, kind, params, n_rows):
    case = make(task, 2, n_rows, 6, columns="continuous", noise=0.1, smooth=True, **kind)
    params = params | {"max_depth": 9, "random_state": 0}
    full = case.fit(**params)
    for cp in 0.1 / 2.1 ** np.arange(8):
        grown, pruned = case.fit(cp=cp, **params), full.prune(cp=cp)
        assert_same_tree(grown, pruned)
        assert_array_equal(grown.tree_.splits.feature, pruned.tree_.splits.feature)


def test_pruning_at_a_listed_cp_or_size_gives_that_row():
    model = make("squared_error", seed=3, n_rows=100, columns="runs", smooth=True).fit()
    table = model.cp_table()
    for cp, n_splits in zip(table["cp"], table["n_splits"], strict=True):
        assert model.prune(cp=cp).get_n_leaves() == n_splits + 1
        assert model.prune(n_leaves=n_splits + 1).get_n_leaves() == n_splits + 1


def test_the_error_risk_is_the_weight_outside_the_majority():
    case = make("entropy-4", seed=4, n_rows=200, weights="real")
    model = case.fit(prune_by="error")
    for node in Fit(model, *case.data).nodes():
        counts = np.bincount(case.y[node.rows], node.weight)
        assert model.tree_.risk[node.id] == pytest.approx(counts.sum() - counts.max())


def test_worked_example():
    counts = {(0, 0): (3, 0), (0, 1): (1, 5), (1, 0): (1, 2), (1, 1): (5, 3)}
    rows = [
        (side, leaf, k) for (side, leaf), n in counts.items() for k in (0, 1) for _ in range(n[k])
    ]
    side, leaf, y = np.array(rows).T
    # Each child has a column of its own, and the costs keep those columns from the root.
    X = np.column_stack([side, leaf * (side == 0), leaf * (side == 1)])
    model = hb.DecisionTreeClassifier(prune_by="error", feature_costs=[1, 100, 100]).fit(X, y)
    assert model.tree_.feature.tolist() == [0, 1, -2, -2, 2, -2, -2]
    alphas = model.cost_complexity_pruning_path(X, y).ccp_alphas
    assert_allclose(alphas, [0, 0.05, 0.1])
    assert [model.prune(alpha=alpha).get_n_leaves() for alpha in alphas] == [4, 3, 1]


def log_loss(model, case):
    """A class that a leaf never met gets its share of one more row, drawn from the root."""
    tree, shares = model.tree_, model.predict_proba(case.X)
    n_rows = tree.n_node_samples[model.apply(case.X), None]
    lent = (shares == 0) * tree.value[0, 0] / (n_rows + 1)
    shares = lent + shares * (1 - lent.sum(axis=1, keepdims=True))
    return -np.log2(shares[case.y[:, None] == model.classes_])


def held_out_error(model, case):
    criterion = model.criterion
    if criterion in ("gini", "entropy"):
        if model.prune_by == "error":
            return model.predict(case.X) != case.y
        if criterion == "entropy":
            return log_loss(model, case)
        return np.sum((model.predict_proba(case.X) - (case.y[:, None] == model.classes_)) ** 2, 1)
    predicted = model.predict(case.X)
    if criterion == "rate":
        return deviance(case.y[:, 1], predicted * case.y[:, 0])
    if criterion == "poisson":
        return deviance(case.y, predicted) / 2
    if criterion in ("gamma", "tweedie"):
        oracle = Tweedie(case.y, np.ones(len(case.y)), 2 if criterion == "gamma" else model.power)
        return oracle.loss(case.y, predicted).astype(float)
    error = np.abs(predicted - case.y) ** (1 if criterion == "absolute_error" else 2)
    return error.reshape(len(error), -1).mean(axis=1)


def check_folds(case, n_folds=4, **params):
    """Refit each fold, prune it at the geometric means of the cps, and score its held-out rows."""
    folds = np.arange(len(case.y)) % n_folds
    model = case.fit(cv=folds, select=None, **params)
    table, tree = model.cp_table(), model.tree_
    weight = np.ones(len(case.y)) if case.weight is None else case.weight
    shares = np.r_[1e9, np.sqrt(table["cp"][:-1] * table["cp"][1:])]
    alphas = shares * tree.risk[0] / weight.sum()
    errors = np.zeros((len(alphas), len(case.y)))
    for fold in range(n_folds):
        refit = case.take(folds != fold).fit(**params | {"cp": 0.0})
        for row, alpha in enumerate(alphas):
            pruned = refit.prune(alpha=alpha) if alpha else refit
            errors[row, folds == fold] = held_out_error(pruned, case.take(folds == fold))
    root_error = weight @ held_out_error(model.prune(n_leaves=1), case)
    spread = (errors - np.average(errors, axis=1, weights=weight)[:, None]) ** 2 @ weight**2
    assert len(alphas) > 3
    assert_allclose(table["cv_error"], errors @ weight / root_error, 1e-8)
    assert_allclose(table["cv_std"], np.sqrt(spread) / root_error, 1e-7)


@pytest.mark.parametrize("weights", [None, "integer", "real"])
@pytest.mark.parametrize("task", [*SINGLE_TASKS, "squared_error*2"])
def test_cross_validation_is_refitting_each_fold(task, weights):
    case = make(task, seed=5, n_rows=240, columns="runs", weights=weights, smooth=True)
    check_folds(case, max_depth=4, min_samples_leaf=3)


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("gini-3", {"prune_by": "error"}),
        ("squared_error", {"cp": 0.004}),
        ("squared_error", {"missing": "surrogate", "max_depth": 4}),
        ("squared_error", {"max_leaf_nodes": 12}),
        ("rate", {"shrink": 1.0, "max_depth": 3}),
    ],
    ids=str,
)
def test_cross_validation_with_categories_missing_values_and_options(task, params):
    case = make(task, 6, 300, columns="runs", levels=9, missing=0.15, weights="real", smooth=True)
    check_folds(case, **params)


@pytest.mark.parametrize("n_rows", [600, 60_000])
def test_folds_keep_the_surrogates_that_their_rows_need(n_rows):
    """Copies of one column, each blurred more, of which the third and the last have no gaps."""
    case, rng = make("squared_error", 8, n_rows, 1, columns="continuous"), np.random.default_rng(8)
    X = case.X + rng.normal(size=(n_rows, 8)) * np.arange(8) * case.X.std() / 10
    X[(rng.random(X.shape) < 0.3) & ~np.isin(np.arange(8), [2, 7])] = np.nan
    check_folds(case._replace(X=X), missing="surrogate", max_depth=3)


def test_cross_validation_of_large_threaded_folds():
    case = make("squared_error", seed=7, n_rows=50_000, columns="close-floats", smooth=True)
    check_folds(case, n_folds=3, max_depth=4, n_jobs=2)


@pytest.mark.parametrize("task", ["squared_error", "gini-3"])
def test_selection_follows_the_table(task):
    case = make(task, seed=8, n_rows=800, columns="runs")
    whole = case.fit(cv=5, select=None)
    table = whole.cp_table()
    lowest = table["cv_error"].argmin()
    within = table["cv_error"] <= table["cv_error"][lowest] + table["cv_std"][lowest]
    assert 0 < within.argmax() < lowest
    for rule, row in [("min", lowest), ("1se", within.argmax())]:
        model = case.fit(cv=5, select=rule)
        assert model.get_n_leaves() == table["n_splits"][row] + 1
        assert_same_tree(model, whole.prune(rule=rule))
        assert_array_equal(model.cp_table()["cv_error"], table["cv_error"])


def test_class_weights_are_not_repeats_in_the_standard_error():
    case = make("gini-2", seed=20, n_rows=400, columns="runs")
    plain, scaled = (case.fit(cv=5, class_weight=w).cp_table() for w in (None, {0: 100, 1: 100}))
    np.testing.assert_allclose(scaled["cv_std"], plain["cv_std"])
