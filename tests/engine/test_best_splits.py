"""On small data every node is searched again by brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import COLUMNS, MAIN_TASKS, SINGLE_TASKS, TASKS, make
from support.oracle import COMPETITOR, Fit, audit, check_best
from support.oracle_criteria import deviance


@pytest.mark.parametrize("weights", [None, "integer", "zeros", "wide"])
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("task", TASKS)
def test_full_tree(task, missing, weights):
    case = make(task, seed=1, n_rows=50, missing=missing, weights=weights)
    audit(case.fit(), *case.data)


@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("task", MAIN_TASKS)
def test_kinds_of_column(task, columns):
    case = make(task, seed=2, n_rows=90, columns=columns)
    audit(case.fit(max_depth=5), *case.data)


@pytest.mark.parametrize("task", MAIN_TASKS)
def test_infinities_beside_missing_values(task):
    case = make(task, seed=3, n_rows=120, columns="extremes", missing=0.2)
    audit(case.fit(), *case.data)


@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 2},
        {"min_samples_split": 17},
        {"min_samples_leaf": 6},
        {"min_weight_fraction_leaf": 0.0731},
        {"min_impurity_decrease": 0.0123},
    ],
    ids=lambda limit: next(iter(limit)),
)
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_limits(task, limit):
    case = make(task, seed=4, n_rows=100, columns="runs", missing=0.15, weights="zeros")
    audit(case.fit(**limit), *case.data)


@pytest.mark.parametrize("task", ["gini-17", "entropy-17", "gini-100", "entropy-100"])
@pytest.mark.parametrize("weights", [None, "real"])
def test_many_classes(task, weights):
    case = make(task, seed=5, n_rows=400, columns="runs", weights=weights, missing=0.1)
    audit(case.fit(max_depth=4), *case.data)


@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_ties_between_copies_and_mirrors_follow_the_order_of_each_node(task):
    case = make(task, seed=6, n_features=1, columns="continuous", weights="real", smooth=True)
    case = case._replace(X=np.column_stack([-case.X, case.X, case.X * 3]))
    for node in audit(case.fit(random_state=5), *case.data).nodes():
        assert node.is_leaf or node.feature == node.first_in_ties(range(3))
    tree = case.fit(compat="rpart").tree_
    assert set(tree.feature[tree.children_left >= 0]) == {0}


@pytest.mark.parametrize("n_rows", [3, 101, 5001])
def test_a_tie_that_rounding_blurs_goes_to_the_lowest_threshold(n_rows):
    x = np.arange(n_rows)
    case = make("squared_error")._replace(X=x[:, None], y=0.1 * (x + 1))
    assert case.fit(max_depth=1).tree_.threshold[0] == n_rows // 2 - 0.5


@pytest.mark.parametrize(
    "task", [task for task in TASKS if not task.startswith(("poisson", "tweedie"))]
)
def test_distinct_rows_end_in_pure_leaves(task):
    case = make(task, seed=7, n_rows=300, columns="continuous", noise=5)
    tree = case.fit().tree_
    assert_allclose(tree.impurity[tree.children_left < 0], 0, atol=1e-13)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("weights", [None, "zeros"])
@pytest.mark.parametrize("task", TASKS)
def test_categories(task, weights, missing):
    case = make(task, seed=8, n_rows=90, levels=7, missing=missing, weights=weights)
    audit(case.fit(max_depth=4), *case.data)


@pytest.mark.parametrize("limit", [{"min_samples_leaf": 35}, {"min_weight_fraction_leaf": 0.15}])
@pytest.mark.parametrize("task", TASKS)
def test_twelve_levels_under_a_size_limit(task, limit):
    case = make(task, seed=9, n_rows=300, levels=12, missing=0.1, noise=2, weights="real")
    audit(case.fit(max_depth=3, **limit), *case.data)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("task", ["squared_error", "gini-2", "poisson", "rate", "absolute_error"])
def test_a_limit_that_rules_out_the_best_prefix_leaves_the_other_subsets(task, missing):
    for seed in range(12):
        case = make(task, seed, n_rows=45, n_features=2, levels=6, missing=0.1, smooth=seed % 2)
        audit(case.fit(min_samples_leaf=12, missing=missing), *case.data)


@pytest.mark.parametrize("weights", [None, "real"])
@pytest.mark.parametrize("task", ["squared_error", "gini-2", "absolute_error"])
def test_where_nothing_gains_the_most_even_cut_wins(task, weights):
    x = np.stack(np.meshgrid(*map(np.arange, (8.0, 6.0, 3.0))), axis=-1).reshape(-1, 3)
    weight = None if weights is None else 0.1 + 0.7 * x[:, 2]
    case = make(task)._replace(X=x, y=(x[:, 0] + x[:, 1]) % 2, weight=weight)
    for params in {}, {"categorical_features": [0, 1]}, {"feature_costs": [1, 5, 0.1]}:
        audit(model := case.fit(**params), *case.data)
        assert model.tree_.splits.gain[0] == 0


def test_mostly_zero_targets_form_no_chain_under_absolute_error():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 5)), (rng.random(20_000) < 0.12) * rng.lognormal(size=20_000)
    assert make("absolute_error")._replace(X=X, y=y).fit().get_depth() < 100


@pytest.mark.parametrize("weights", [None, "real", "zeros"])
@pytest.mark.parametrize("missing", [0, 0.02])
@pytest.mark.parametrize("task", ["absolute_error", "absolute_error*2"])
def test_absolute_error_on_columns_that_are_nearly_all_zero(task, missing, weights):
    case = make(task, seed=16, n_rows=700, n_features=4, weights=weights, missing=missing)
    rng = np.random.default_rng(1)
    X = case.X * (rng.random(case.X.shape) < 0.035)
    y = (case.y.T + 3 * np.nan_to_num(X[:, 0] - X[:, 1])).T
    for mode in ("learn", "surrogate"):
        audit(case._replace(X=X, y=y).fit(max_depth=4, missing=mode), X, y, case.weight)


@pytest.mark.parametrize("task", ["squared_error", "gini-2", "entropy-2", "rate"])
def test_many_levels_split_like_their_means(task):
    case = make(task, seed=10, n_rows=5000, n_features=1, levels=700, weights="real", smooth=True)
    exposure, events = case.y.T if task == "rate" else (1, case.y)
    level = np.unique(case.X[:, 0], return_inverse=True)[1]
    means = np.bincount(level, case.weight * events) / np.bincount(level, case.weight * exposure)
    by_mean = case._replace(X=means[level, None]).fit(
        max_depth=1, categorical_features="from_dtype"
    )
    assert_allclose(
        case.fit(max_depth=1, regularize_levels=False).predict(case.X),
        by_mean.predict(means[level, None]),
    )


@pytest.mark.parametrize("task", MAIN_TASKS)
def test_feature_costs_divide_the_gain(task):
    case = make(task, seed=11, n_rows=100, columns="runs", levels=4)
    audit(case.fit(max_depth=4, feature_costs=[3.0, 1.0, 0.4]), *case.data)


@pytest.mark.parametrize("task", ["squared_error", "gini-3", "rate"])
def test_competitors_are_the_best_splits_of_the_next_features(task):
    case = make(task, seed=12, n_rows=1500, n_features=6, columns="runs", levels=5, missing=0.1)
    model = case.fit(max_depth=2, max_competitors=3)
    splits = model.tree_.splits
    for node in audit(model, *case.data).nodes():
        if not node.is_leaf:
            best = np.array([node.candidates(j).gain.max(initial=0) for j in range(6)])
            competitors = node.splits_with(COMPETITOR)
            assert_array_equal(splits.feature[competitors], np.argsort(-best)[1:4])
            assert_allclose(splits.gain[competitors], np.sort(best)[::-1][1:4], 1e-8)


def test_shrinkage_changes_rates_and_risks_but_not_splits():
    case = make("rate", seed=13, n_rows=300, columns="runs", weights="real")
    model = case.fit(shrink=0.5, max_depth=3)
    total_exposure, total_events = case.weight @ case.y
    assert model.get_n_leaves() > 4
    for node in Fit(model, *case.data).nodes():
        exposure, events = case.y[node.rows].T
        prior = 4 * case.weight.mean() * np.array([1, total_exposure / total_events])
        rate = (node.weight @ events + prior[0]) / (node.weight @ exposure + prior[1])
        assert_allclose(model.tree_.value[node.id], rate)
        assert_allclose(model.tree_.risk[node.id], node.weight @ deviance(events, rate * exposure))
        if not node.is_leaf:
            check_best(node, range(3))


def test_absolute_error_predicts_the_middle_of_the_medians():
    case = make("absolute_error", seed=14, n_rows=200, columns="continuous", smooth=True)
    model = case.fit(min_samples_leaf=4)
    for node in audit(model, *case.data).nodes():
        assert model.tree_.value[node.id, 0, 0] == pytest.approx(np.median(case.y[node.rows]))


def test_a_value_first_missing_at_predict_goes_with_the_majority():
    tree = make("squared_error", seed=15, n_rows=300, columns="continuous").fit().tree_
    inner = tree.children_left >= 0
    excess = tree.n_node_samples[tree.children_left] - tree.n_node_samples[tree.children_right]
    uneven = inner & (excess != 0)
    assert_array_equal(tree.missing_go_to_left[uneven], excess[uneven] > 0)
