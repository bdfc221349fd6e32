"""Surrogate splits against exhaustive search."""

import numpy as np
import pytest
from support.engine_cases import SINGLE_TASKS, make
from support.oracle import SURROGATE, audit


def best_agreement(x, left, weight, categorical, min_side):
    """The most weight that one split on x can send the same way as `left`."""
    present = ~np.isnan(x)
    level = np.unique(x[present], return_inverse=True)[1]
    to_left, to_right = (np.bincount(level, (weight * side)[present]) for side in (left, ~left))
    if categorical:
        return np.maximum(to_left, to_right).sum()
    n_low = np.cumsum(np.bincount(level))
    straight = np.cumsum(to_left - to_right) + to_right.sum()
    agreement = np.maximum(straight, weight[present].sum() - straight)
    return agreement[np.minimum(n_low, present.sum() - n_low) >= min_side].max(initial=0)


def check_surrogates(node):
    fit, splits = node.fit, node.tree.splits
    left, directed = fit.sides(node.split, node.rows)
    rows, left, weight = node.rows[directed], left[directed], node.weight[directed]
    total, majority = weight.sum(), max(weight[left].sum(), weight[~left].sum())
    slack, kept = 1e-9 * total, node.splits_with(SURROGATE)

    def best(j):
        return best_agreement(fit.X[rows, j], left, weight, j in fit.levels, min_side=2)

    for split in kept:
        also_left, also_directed = fit.sides(split, rows)
        agreement = weight[also_directed & (also_left == left)].sum()
        assert agreement >= best(splits.feature[split]) - slack, node
        assert agreement > majority, node
        assert splits.gain[split] == pytest.approx(agreement / total), node
        assert splits.adjusted[split] == pytest.approx((agreement - majority) / (total - majority))
    assert len(kept) <= fit.model.max_surrogates, node
    assert np.all(np.diff(splits.gain[kept]) <= 1e-9), node
    bar = splits.gain[kept[-1]] * total if len(kept) == fit.model.max_surrogates else majority
    for j in set(range(fit.X.shape[1])) - {node.feature, *splits.feature[kept]}:
        assert best(j) <= bar + slack, f"{node}: x{j} was passed over"


def correlated(task, n_rows, **kind):
    """Add noisy copies of the columns, one of them mirrored, so that good surrogates exist."""
    case = make(task, seed=n_rows, n_rows=n_rows, columns="runs", missing=0.2, **kind)
    whole = make(task, seed=n_rows, n_rows=n_rows, columns="runs").X
    rng = np.random.default_rng(0)
    copies = np.round(whole * [1, -1, 1] + rng.normal(0, 40, whole.shape))
    copies[rng.random(whole.shape) < 0.1] = np.nan
    return case._replace(X=np.column_stack([case.X, copies]))


def audit_with_surrogates(case, **params):
    model = case.fit(missing="surrogate", **params)
    assert np.any(model.tree_.splits.role == SURROGATE)
    for node in audit(model, *case.data).nodes():
        if not node.is_leaf:
            check_surrogates(node)


@pytest.mark.parametrize("kind", [{}, {"levels": 5, "weights": "zeros"}], ids=["plain", "mixed"])
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_surrogates_are_the_best_mimics(task, kind):
    audit_with_surrogates(correlated(task, 150, **kind), max_depth=4)


@pytest.mark.parametrize("max_surrogates", [1, 2])
def test_only_the_best_few_are_kept(max_surrogates):
    case = correlated("squared_error", 200, weights="real")
    audit_with_surrogates(case, min_samples_leaf=8, max_surrogates=max_surrogates)


@pytest.mark.parametrize("kind", [{}, {"levels": 6, "weights": "real"}], ids=["plain", "mixed"])
def test_surrogates_of_large_nodes(kind):
    audit_with_surrogates(correlated("squared_error", 40_000, **kind), max_depth=2, n_jobs=2)


def test_without_surrogates_missing_rows_follow_the_majority():
    case = make("squared_error", n_rows=200, columns="runs", missing=0.3)
    model = case.fit(missing="surrogate", max_surrogates=0, max_depth=4)
    for node in audit(model, *case.data).nodes():
        if not node.is_leaf:
            left, directed = node.fit.sides(node.split, node.rows)
            excess = 2 * left.sum() - directed.sum()
            assert excess == 0 or model.tree_.missing_go_to_left[node.id] == (excess > 0), node
