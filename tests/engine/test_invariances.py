"""Changes to the data that must leave the tree as it is."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import MAIN_TASKS, SINGLE_TASKS, TASKS, make
from support.oracle import assert_same_splits, assert_same_tree

SIZES = [200, 5000]


def assert_same_leaves(model, X, other, other_X):
    assert_array_equal(model.tree_.feature, other.tree_.feature)
    assert_array_equal(model.apply(X), other.apply(other_X))


@pytest.mark.parametrize("n_rows", SIZES)
@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("task", TASKS)
def test_row_order(task, missing, n_rows):
    case = make(task, 1, n_rows, 4, columns="runs", weights="zeros", missing=0.1, levels=6)
    shuffled = case.take(np.random.default_rng(1).permutation(n_rows))
    assert_same_tree(case.fit(missing=missing), shuffled.fit(missing=missing))


@pytest.mark.parametrize("n_rows", SIZES)
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_increasing_transforms_of_the_columns(task, n_rows):
    case = make(task, 2, n_rows, columns="runs", missing=0.1)
    x = case.X.astype(float)
    X = np.column_stack([np.exp(x[:, 0]), 1 + x[:, 1] * 1e-13, (x[:, 2] - 150) ** 3])
    assert_same_leaves(case.fit(), case.X, case._replace(X=X).fit(), X)


@pytest.mark.parametrize("n_rows", SIZES)
@pytest.mark.parametrize(
    ("shift", "scale"), [(1e9, 1), (-1e15, 1), (0, -0.1), (0, 1e-300), (0, 1e300), (7, 1 / 3)]
)
@pytest.mark.parametrize("task", ["squared_error", "absolute_error", "squared_error*2"])
def test_origin_and_unit_of_the_target(task, shift, scale, n_rows):
    case = make(task, 3, n_rows, columns="runs", weights="integer", missing=0.1, levels=5)
    if scale < 0:  # A mirrored target reverses the order of the levels, and so swaps children.
        case = case._replace(params={"criterion": case.params["criterion"]})
    model, moved = case.fit(), case._replace(y=shift + scale * case.y).fit()
    assert_same_splits(model, moved)
    assert_allclose(moved.tree_.value, shift + scale * model.tree_.value, 1e-14, abs(scale) * 1e-12)
    assert_allclose(moved.feature_importances_, model.feature_importances_, 1e-8)


@pytest.mark.parametrize("unit", [0.1, 1e-300, 1e300])
@pytest.mark.parametrize("weights", [None, "integer"])
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_unit_of_the_weights(task, weights, unit):
    case = make(task, 4, 1500, columns="runs", weights=weights, missing=0.1, levels=5)
    weight = unit * (np.ones(1500) if weights is None else case.weight)
    assert_same_tree(case.fit(), case._replace(weight=weight).fit())


@pytest.mark.parametrize("n_rows", SIZES)
@pytest.mark.parametrize("task", TASKS)
def test_integer_weights_are_repeats(task, n_rows):
    case = make(task, 5, n_rows, columns="runs", weights="integer", missing=0.1, levels=5)
    repeats = case.take(np.repeat(np.arange(n_rows), case.weight.astype(int)))
    model, repeated = case.fit(), repeats._replace(weight=None).fit()
    assert_same_splits(model, repeated)
    assert_array_equal(model.apply(case.X), repeated.apply(case.X))
    assert_allclose(model.tree_.value, repeated.tree_.value, 1e-10, 1e-12)


@pytest.mark.parametrize("missing", ["learn", "surrogate"])
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_rows_of_zero_weight_are_absent(task, missing):
    case = make(task, 6, 1500, columns="continuous", weights="zeros", missing=0.1, levels=5)
    params = {"missing": missing, "min_samples_leaf": 3}
    assert_same_tree(case.fit(**params), case.take(case.weight > 0).fit(**params))


@pytest.mark.parametrize("task", ["gini-3", "entropy-3"])
def test_class_weights_are_row_weights(task):
    case = make(task, 7, 500, columns="runs")
    by_row = case._replace(weight=np.array([0.5, 1, 7])[case.y])
    assert_same_tree(case.fit(class_weight={0: 0.5, 1: 1, 2: 7}), by_row.fit())


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "backward": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "unaligned": lambda X: np.frombuffer(b" " + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
}
DTYPES = ["f2", "f4", ">f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
LAYOUTS |= {dtype: lambda X, dtype=dtype: X.astype(dtype) for dtype in DTYPES}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_dtype_and_memory_layout(layout):
    case = make("squared_error", 8, 3001, 5, columns="runs")
    case = case._replace(X=case.X.astype(float) // 3)
    other = case._replace(X=LAYOUTS[layout](case.X))
    model = case.fit()
    assert_same_tree(model, other.fit())
    assert_array_equal(model.apply(other.X), model.apply(case.X))


def test_memory_mapped_input(tmp_path):
    case = make("gini-2", 9, 3000, columns="float32")
    np.save(tmp_path / "X.npy", case.X)
    assert_same_tree(case.fit(), case._replace(X=np.load(tmp_path / "X.npy", "r")).fit())


@pytest.mark.parametrize("task", MAIN_TASKS)
def test_the_callers_arrays_are_left_alone(task):
    case = make(task, 10, 3000, columns="float32", weights="zeros", missing=0.1)
    case = case._replace(X=np.asfortranarray(case.X))
    before = [array.copy() for array in case.data]
    case.fit(cv=3).predict(case.X)
    for array, copy in zip(case.data, before, strict=True):
        assert_array_equal(array, copy)


@pytest.mark.parametrize(("fraction", "n_left"), [(0.06, 6), (0.07, 8), (0.29, 29)])
@pytest.mark.parametrize("unit", [1, 0.1, 1 / 3])
def test_a_weight_limit_on_a_whole_row_does_not_depend_on_the_unit(fraction, n_left, unit):
    x = np.arange(100)
    case = make("squared_error")._replace(X=x[:, None], y=(x < 2) * 1.0, weight=np.full(100, unit))
    assert case.fit(min_weight_fraction_leaf=fraction).tree_.n_node_samples[1] == n_left
