"""Best-first growth, monotonic constraints, random choices and sparse input."""

import heapq

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.engine_cases import MAIN_TASKS, SINGLE_TASKS, TASKS, make
from support.oracle import assert_same_tree, audit


def greedy_leaves(tree, n_leaves):
    """Open the full tree's nodes in order of gain, and return the nodes that are then leaves."""
    leaves, frontier, opened = {0}, [], [0]
    while len(leaves) < n_leaves:
        for node in opened:
            if tree.children_left[node] >= 0:
                heapq.heappush(frontier, (-tree.splits.gain[tree.split_start[node]], node))
        node = heapq.heappop(frontier)[1]
        opened = [tree.children_left[node], tree.children_right[node]]
        leaves = leaves - {node} | set(opened)
    return sorted(leaves)


@pytest.mark.parametrize("n_rows", [400, 40_000])
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_best_first_opens_the_best_node_next(task, n_rows):
    case = make(task, 1, n_rows, columns="runs", weights="real", missing=0.1, smooth=True)
    full = case.fit(max_depth=6)
    for n_leaves in (2, 5, 13):
        model = case.fit(max_depth=6, max_leaf_nodes=n_leaves)
        leaves = np.array(greedy_leaves(full.tree_, n_leaves))
        # In preorder, a row's ancestor among the leaves is the last one not after its node.
        expected = np.searchsorted(leaves, full.apply(case.X), "right")
        assert_array_equal(np.unique(model.apply(case.X), return_inverse=True)[1] + 1, expected)


@pytest.mark.parametrize("task", MAIN_TASKS)
def test_best_first_splits_are_best_and_a_loose_limit_changes_nothing(task):
    case = make(task, seed=2, n_rows=150, levels=4, missing=0.1)
    audit(case.fit(max_leaf_nodes=12), *case.data)
    assert_same_tree(case.fit(max_leaf_nodes=10_000), case.fit())


@pytest.mark.parametrize(("n_rows", "missing"), [(150, 0), (150, 0.2), (3000, 0)])
@pytest.mark.parametrize("task", [*MAIN_TASKS, "poisson"])
def test_constrained_splits_are_the_best_allowed(task, n_rows, missing):
    case = make(task, 3, n_rows, columns="runs", weights="real", missing=missing, smooth=True)
    model = case.fit(monotonic_cst=[-1, 1, 0], max_depth=5)
    assert model.get_n_leaves() > 4
    audit(model, *case.data)


@pytest.mark.parametrize(
    "params", [{}, {"max_leaf_nodes": 30}, {"splitter": "random", "random_state": 0}], ids=str
)
@pytest.mark.parametrize("task", [*MAIN_TASKS, "poisson", "absolute_error"])
def test_constrained_predictions_are_monotonic(task, params):
    case = make(task, seed=4, n_rows=600, columns="continuous", noise=1)
    model = case.fit(monotonic_cst=[-1, 1, 0], **params)
    axis = np.linspace(0, 1, 30)
    grid = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1).reshape(-1, 3)
    value = model.predict_proba(grid)[:, 1] if "-2" in task else model.predict(grid)
    value = value.reshape(30, 30, 30)
    assert np.ptp(value) > 0
    assert np.diff(value, axis=0).max() <= 0 <= np.diff(value, axis=1).min()


@pytest.mark.parametrize("columns", ["tied", "mostly-zero"])
@pytest.mark.parametrize("task", MAIN_TASKS)
def test_max_features_takes_the_best_cut_and_looks_past_constant_columns(task, columns):
    case = make(task, seed=5, n_rows=150, n_features=6, columns=columns)
    audit(case.fit(max_features=2, random_state=0), *case.data)


def test_max_features_draws_features_evenly():
    case = make("squared_error", seed=6, n_rows=200, n_features=4, columns="continuous")
    ranking = np.argsort(
        [-case._replace(X=case.X[:, [j]]).fit(max_depth=1).tree_.splits.gain[0] for j in range(4)]
    )
    roots = [
        case.fit(max_features=2, max_depth=1, random_state=s).tree_.feature[0] for s in range(600)
    ]
    # Of the six pairs, the best feature wins three, the second two and the third one.
    shares = np.bincount(roots, minlength=4)[ranking] / 600
    assert_allclose(shares, [3 / 6, 2 / 6, 1 / 6, 0], atol=0.07)
    assert shares[-1] == 0


@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_random_cuts_obey_the_limits(task):
    case = make(task, seed=7, n_rows=150, columns="runs", missing=0.15, weights="zeros", levels=5)
    model = case.fit(splitter="random", min_samples_leaf=3, random_state=0)
    assert model.get_n_leaves() > 4
    audit(model, *case.data)


def test_random_cuts_are_uniform_between_the_extremes():
    x = np.linspace(0, 1, 2000) ** 3
    case = make("squared_error")._replace(X=x[:, None], y=x)
    models = [case.fit(splitter="random", max_depth=1, random_state=s) for s in range(400)]
    thresholds = np.sort([model.tree_.threshold[0] for model in models])
    assert_allclose(thresholds, np.linspace(0, 1, 400), atol=0.1)


@pytest.mark.parametrize("params", [{"max_features": 2}, {"splitter": "random"}], ids=str)
def test_random_trees_follow_the_seed_alone_and_grow_until_pure(params):
    case = make("squared_error", seed=8, n_rows=40_000, n_features=5, columns="continuous")
    model = case.fit(random_state=1, n_jobs=1, **params)
    assert_array_equal(model.predict(case.X), case.y)
    assert_same_tree(model, case.fit(random_state=1, n_jobs=2, **params))
    assert not np.array_equal(model.tree_.feature, case.fit(random_state=2, **params).tree_.feature)


def assert_sparse_is_dense(case, matrix, **params):
    model, dense = case._replace(X=matrix).fit(**params), case.fit(**params)
    assert_same_tree(model, dense)
    assert_array_equal(model.apply(matrix), dense.apply(case.X))


@pytest.mark.parametrize("weights", [None, "zeros"])
@pytest.mark.parametrize("columns", ["tied", "mostly-zero"])
@pytest.mark.parametrize("task", TASKS)
def test_sparse_equals_dense(task, columns, weights):
    case = make(task, seed=9, n_rows=400, n_features=8, columns=columns, weights=weights)
    assert_sparse_is_dense(case, sparse.csc_matrix(case.X))


@pytest.mark.parametrize(
    "params",
    [
        {"min_samples_leaf": 9},
        {"max_leaf_nodes": 40},
        {"monotonic_cst": [1, -1, 0, 0, 1]},
        {"cp": 0.001, "cv": 3},
        {"missing": "surrogate", "max_depth": 5},
    ],
    ids=lambda params: next(iter(params)),
)
def test_large_sparse_equals_dense_with_missing_values_and_options(params):
    case = make("squared_error", 10, 40_000, 5, columns="mostly-zero", missing=0.02, smooth=True)
    assert_sparse_is_dense(case, sparse.csr_array(case.X), **params)


def test_stored_zeros_are_zeros():
    case = make("gini-3", seed=11, n_rows=300)
    matrix = sparse.csc_matrix(case.X)
    matrix.data[::3] = 0
    assert_sparse_is_dense(case._replace(X=matrix.toarray()), matrix)
