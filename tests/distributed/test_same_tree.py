"""A fit on the cluster equals the fit in memory."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from support.partitioned import EDGES, N_ROWS, assert_same_model, partitioned, table

from hornbeam import DecisionTreeClassifier as Classifier
from hornbeam import DecisionTreeRegressor as Regressor

pytestmark = pytest.mark.usefixtures("client")

X, SIGNAL = table()
# Only the last partition has the class "rare".
LABELS = pd.Series(np.array(["low", "mid", "high"])[np.digitize(SIGNAL, [4, 6])])
LABELS[N_ROWS - 12 :] = "rare"
COUNTS = (SIGNAL - 4).clip(lower=0).round()
WEIGHTS = pd.Series(np.random.default_rng(1).choice([0, 0.5, 1, 3.25], N_ROWS))


def check(model, X, y, weight=None, edges=EDGES):
    expected = clone(model).fit(X, y, weight)
    model.fit(*(None if part is None else partitioned(part, edges) for part in (X, y, weight)))
    assert_same_model(model, expected)
    return model


def target_of(model):
    if isinstance(model, Classifier):
        return LABELS
    return COUNTS if model.criterion in ("poisson", "tweedie") else SIGNAL


@pytest.mark.parametrize("edges", [(0, N_ROWS), (0, 1, N_ROWS), range(0, N_ROWS + 1, 50), EDGES])
def test_partitioning(edges):
    assert check(Classifier(), X, LABELS, edges=edges).get_n_leaves() > 100


@pytest.mark.usefixtures("small_subtrees")
@pytest.mark.parametrize(
    ("model", "weight"),
    [
        (Regressor(), None),
        (Regressor(criterion="poisson"), WEIGHTS),
        (Regressor(criterion="tweedie", power=1.2, max_depth=6), None),
        (Regressor(criterion="absolute_error", max_depth=5), None),
        (Classifier(criterion="entropy"), WEIGHTS),
        (Regressor(max_depth=1), None),
        (Regressor(max_depth=3), WEIGHTS),
        (Regressor(min_samples_leaf=0.02, min_samples_split=0.1), WEIGHTS),
        (Regressor(min_samples_split=400), None),
        (Classifier(min_weight_fraction_leaf=0.03), WEIGHTS * 1e30),
        (Regressor(min_impurity_decrease=0.02), WEIGHTS),
        (Regressor(max_leaf_nodes=3), None),
        (Classifier(max_leaf_nodes=70), None),
        (Regressor(max_leaf_nodes=40, cp=0.004), WEIGHTS),
        (Regressor(cp=0.01), None),
        (Regressor(cp=0.9), None),
        (Classifier(ccp_alpha=0.004, class_weight="balanced"), WEIGHTS),
        (Classifier(priors=[0.25] * 4, loss_matrix=1 - np.eye(4), prune_by="error"), None),
        (Regressor(categorical_features=["count", "day"], max_depth=6), None),
    ],
    ids=lambda value: "weights" if isinstance(value, pd.Series) else repr(value)[12:70],
)
def test_options(model, weight):
    check(model, X, target_of(model), weight)


@pytest.mark.parametrize(
    ("model", "weight"),
    [
        (Regressor(cv=3, cp=0.002, min_weight_fraction_leaf=0.01, random_state=5), WEIGHTS),
        (Regressor(cv=2, criterion="poisson", select="min", max_leaf_nodes=12), None),
        (Classifier(cv=2, prune_by="error", select=None), WEIGHTS * 4),
    ],
)
def test_cross_validation(model, weight):
    assert check(model, X, target_of(model), weight).cp_table()["cv_std"].all()


def test_cross_validation_that_stops_past_the_best_size():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((6000, 3)), columns=list("abc"))
    y = frame["a"] + rng.normal(size=len(frame))
    model = check(Regressor(cv=3), frame, y, edges=[0, 2500, 6000])
    assert 1 < model.get_n_leaves() < model.cp_table()["n_splits"][-1] < 3000


@pytest.mark.usefixtures("small_subtrees")
def test_an_identifier_beside_many_levels_that_matter():
    rows = np.arange(N_ROWS)
    frame = X.assign(name=[f"n{i}" for i in rows], shop=[f"s{i % 40}" for i in rows])
    model = check(Regressor(max_depth=6), frame, SIGNAL + 3 * (rows % 40 % 3))
    assert model.feature_importances_[-2] == 0 < model.feature_importances_[-1]


@pytest.mark.usefixtures("small_subtrees")
def test_fold_labels_with_folds_too_large_for_one_task():
    folds = pd.Series(np.where(np.arange(N_ROWS) % 3, "x", "y"))
    expected = Classifier(cv=folds, max_depth=5).fit(X, LABELS)
    found = Classifier(cv=partitioned(folds), max_depth=5).fit(partitioned(X), partitioned(LABELS))
    assert_same_model(found, expected)


@pytest.mark.parametrize("weight_type", ["relative", "counts"])
def test_groups(weight_type):
    groups, counts = pd.Series(np.arange(N_ROWS) // 7).astype(str), (WEIGHTS * 4).astype(int)
    model = Regressor(cv=3, max_depth=3, weight_type=weight_type)
    expected = clone(model).fit(X, SIGNAL, counts, groups=groups)
    for given in (groups, partitioned(groups, (0, 99, N_ROWS))):
        model.fit(partitioned(X), partitioned(SIGNAL), partitioned(counts), groups=given)
        assert_same_model(model, expected)


def test_a_generator_deals_the_same_folds_and_advances_alike():
    found, expected = (
        Regressor(cv=2, max_depth=2, random_state=np.random.RandomState(3)) for _ in range(2)
    )
    assert_same_model(found.fit(partitioned(X), partitioned(SIGNAL)), expected.fit(X, SIGNAL))
    assert found.random_state.rand() == expected.random_state.rand()


@pytest.mark.usefixtures("small_subtrees")
def test_ties_between_blocks_are_drawn_as_in_memory():
    values = np.random.default_rng(2).integers(0, 4, (N_ROWS, 2))
    y = values.sum(axis=1) % 2 + 0.1 * values[:, 0]
    model = check(Regressor(), np.hstack([values, -values]), y)
    assert set(model.tree_.splits.feature) == {0, 1, 2, 3}


def test_arrays_chunked_both_ways_with_other_chunks_for_the_targets():
    rng = np.random.default_rng(3)
    values, y = rng.integers(0, 9, (N_ROWS, 5)), rng.random((N_ROWS, 2))
    found = Regressor(categorical_features=[3]).fit(
        da.from_array(values, (250, 2)), da.from_array(y, (70, 1)), WEIGHTS
    )
    assert_same_model(found, clone(found).fit(values, y, WEIGHTS))


def test_arrays_of_unknown_length():
    values = np.random.default_rng(4).random((N_ROWS, 3))
    lazy = partitioned(values)
    lazy, kept = lazy[lazy[:, 0] > 0.5], values[values[:, 0] > 0.5]
    found = Regressor().fit(lazy[:, :2], lazy[:, 2])
    assert_same_model(found, Regressor().fit(kept[:, :2], kept[:, 2]))


def test_categories_that_differ_between_partitions():
    lazy = partitioned(X).astype({"town": "category"})
    y = partitioned(LABELS).astype("category")
    assert_same_model(Classifier().fit(lazy, y), Classifier().fit(lazy.compute(), y.compute()))


def test_many_partitions_keep_their_order():
    lazy = partitioned(X, range(0, N_ROWS + 1, 25))
    assert_same_model(
        Regressor(max_depth=3).fit(lazy, SIGNAL), Regressor(max_depth=3).fit(X, SIGNAL)
    )


def test_parquet(tmp_path):
    partitioned(X.assign(y=SIGNAL), (0, 200, 400, N_ROWS)).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    found = Regressor(max_depth=6).fit(frame.drop(columns="y"), frame.y)
    assert_same_model(found, clone(found).fit(X, SIGNAL))


def test_rows_still_match_after_a_step_that_orders_them_at_random():
    frame = partitioned(X.assign(y=LABELS)).map_partitions(pd.DataFrame.sample, frac=1)
    found = Classifier(max_depth=4).fit(frame.drop(columns="y"), frame.y)
    assert_same_model(found, clone(found).fit(X, LABELS))


@pytest.mark.parametrize(
    ("values", "y"),
    [([[1.0, 2.0]], [3.0]), ([[1.0], [2.0], [3.0]], [1.0, 5.0, 6.0]), ([[0, 1], [0, 1]], [1, 2])],
    ids=["one row", "one column", "constant columns"],
)
def test_tiny_tables(values, y):
    check(Regressor(cv=2), np.array(values), np.array(y), edges=(0, len(y)))
