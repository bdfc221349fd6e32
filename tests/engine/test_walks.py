"""Rows end where a plain descent sends them, whether they go together or alone."""

import numpy as np
import pandas as pd
import pytest

import hornbeam as hb
from hornbeam._kernels.predict.pack import LANES, MAX_JOINT_STEPS
from hornbeam._kernels.predict.traverse import TILE
from hornbeam._tree.splits import PRIMARY, SURROGATE

N_ROWS = max(2 * MAX_JOINT_STEPS, TILE + LANES + 1)


def goes_left(tree, node, row):
    splits = tree.splits
    for k in range(*tree.split_start[node : node + 2]):
        value, is_surrogate = row[splits.feature[k]], splits.role[k] == SURROGATE
        if np.isnan(value) or not (splits.role[k] == PRIMARY or is_surrogate):
            continue
        if not np.isnan(splits.threshold[k]):
            return (value <= splits.threshold[k]) != (is_surrogate and splits.reverse[k])
        left, right = splits.levels(k)
        if value in left or value in right:
            return value in left
    return tree.missing_go_to_left[node]


def descend(tree, rows):
    ends = []
    for row in rows.astype(float):
        node = 0
        while not tree.is_leaf[node]:
            node = (tree.children_left if goes_left(tree, node, row) else tree.children_right)[node]
        ends.append(node)
    return ends


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("target", [lambda x: x % 2, lambda x: 2.0**x, np.sin])
def test_chains_to_either_side(target, sign, dtype):
    x = np.arange(N_ROWS)
    model = hb.DecisionTreeRegressor().fit(2 * sign * x[:, None], target(x))
    rows = sign * np.random.default_rng(15).permutation(2 * N_ROWS).astype(dtype)[:, None]
    if dtype != np.int16:
        rows[::7], rows[1:3, 0] = np.nan, (np.inf, -np.inf)
    assert model.apply(rows).tolist() == descend(model.tree_, rows)  # Odd values lie on the cuts.


@pytest.mark.parametrize("dtypes", [["?"], ["u1"], ["f4"], ["?", "u1", "i2", "i8", "f4", "f8"]])
@pytest.mark.parametrize("order", ["C", "F"])
def test_one_hot_columns(order, dtypes):
    random = np.random.default_rng(16)
    levels = random.integers(90, size=N_ROWS)
    X = np.eye(90, dtype=dtypes[0])[levels].copy(order)
    model = hb.DecisionTreeRegressor().fit(X, random.normal(size=90)[levels])
    frame = pd.DataFrame(X).astype(dict(enumerate(dtypes * (90 // len(dtypes)))))
    rows = X if len(dtypes) == 1 else frame
    assert model.apply(rows).tolist() == descend(model.tree_, X)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("growth", [1.0, 4.0])
@pytest.mark.parametrize("n_levels", [6, 3000])
def test_levels_and_values_that_are_no_level(n_levels, growth, missing):
    random = np.random.default_rng(17)
    codes = random.integers(n_levels, size=(N_ROWS, 2))
    rank = np.argsort(np.argsort(codes[:, 0])) // 2
    X = pd.DataFrame({k: pd.Categorical(codes[:, k], range(n_levels)) for k in range(2)})
    X[2] = rank + random.normal(size=N_ROWS)
    y = growth**rank + random.random(N_ROWS)
    tree = hb.DecisionTreeRegressor(missing=missing).fit(X, y).tree_
    rows = np.column_stack((codes, X[2]))
    odd = random.random(rows.shape) < 0.1
    rows[odd] = random.choice([np.nan, np.inf, -1, -0.0, -0.1, 0.5, 1.2, 2**52, 1e300], odd.sum())
    assert tree.apply(rows).tolist() == descend(tree, rows)
