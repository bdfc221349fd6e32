"""Nodes large enough for the fast paths, at the sizes where the kernels say that each begins."""

from contextlib import nullcontext

import numpy as np
import pytest
from support.engine_cases import COLUMNS, MAIN_TASKS, SINGLE_TASKS, TASKS, make
from support.oracle import Fit, assert_same_tree, audit
from support.screening import without_screen

from hornbeam._kernels.common.workspace import MIN_SHARED_CELLS
from hornbeam._kernels.presort import column, radix, table
from hornbeam._kernels.search import preview, splitter
from hornbeam._kernels.search.thresholds import BLOCK_ROWS, FAN_OUT, MIN_BLOCKS

LARGE = 2 * column.MIN_COUNTED_ROWS + 4001  # Its children are large too, if they are about even.


@pytest.fixture(autouse=True, params=[nullcontext, without_screen], ids=["default", "lists"])
def each_way(request):
    """By default the screen spares many of these nodes their lists."""
    with request.param():
        yield


def around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)})


RANGES = [BLOCK_ROWS * FAN_OUT**depth for depth in range(4)]
EDGES = around(
    *RANGES[1:],
    BLOCK_ROWS * MIN_BLOCKS,
    splitter.MIN_HINTED_ROWS,
    preview.MAX_ROWS,
    radix.FEW_ITEMS,
    radix.CACHED_ITEMS,
    column.MIN_COUNTED_ROWS,
    table.TILE,
)


@pytest.mark.parametrize("noise", [0.5, 100], ids=["signal", "noise"])
@pytest.mark.parametrize("task", TASKS)
def test_thousands_of_rows(task, noise):
    case = make(task, seed=1, n_rows=2500, columns="float32", noise=noise)
    audit(case.fit(max_depth=4), *case.data)


@pytest.mark.parametrize("weights", ["zeros", "wide"])
@pytest.mark.parametrize("task", SINGLE_TASKS)
def test_thousands_of_weighted_rows_with_missing_values(task, weights):
    case = make(task, seed=2, n_rows=3000, columns="runs", weights=weights, missing=0.3)
    audit(case.fit(max_depth=4, min_samples_leaf=45), *case.data)


@pytest.mark.parametrize("task", ["gini-10", "entropy-10", "gini-100", "entropy-100"])
def test_thousands_of_rows_in_many_classes(task):
    case = make(task, seed=3, n_rows=2500, n_features=2, columns="continuous")
    audit(case.fit(max_depth=3), *case.data)


@pytest.mark.parametrize("n_rows", EDGES)
@pytest.mark.parametrize("task", MAIN_TASKS)
def test_sizes_at_which_a_fast_path_begins(task, n_rows):
    for columns in ("continuous", "runs"):
        case = make(task, n_rows, n_rows, 4, columns=columns, noise=30)
        audit(case.fit(max_depth=1), *case.data)


@pytest.mark.parametrize("n_rows", around(column.MIN_COMMON_ROWS))
def test_sizes_at_which_a_common_value_is_left_out(n_rows):
    case = make("squared_error", n_rows, n_rows, columns="mostly-zero", missing=0.1)
    audit(case.fit(max_depth=3), *case.data)


@pytest.mark.parametrize("n_listed", around(20))
def test_sizes_at_which_absolute_error_stands_in_for_the_common_rows(n_listed):
    case = make("absolute_error", n_listed, 20 * splitter.MIN_COMMON_RATIO, columns="float32")
    case = case._replace(X=case.X * (np.arange(len(case.y)) < n_listed)[:, None])
    audit(case.fit(max_depth=2), *case.data)


@pytest.mark.parametrize("n_rows", around(MIN_SHARED_CELLS // 10, MIN_SHARED_CELLS // 2))
def test_sizes_at_which_threads_share_a_node(n_rows):
    case = make("squared_error", n_rows, n_rows, 10, columns="float32", smooth=True)
    assert_same_tree(*(case.fit(max_depth=2, n_jobs=n_jobs) for n_jobs in (1, 2)))


@pytest.mark.parametrize("task", MAIN_TASKS)
def test_a_cut_is_found_wherever_it_lies_in_a_block(task):
    x = np.random.default_rng(4).permutation(34_000)
    for n_left in [1, 2, *around(*RANGES), 33_999]:
        model = make(task)._replace(X=x[:, None], y=(x >= n_left) * 1).fit()
        assert model.tree_.threshold.tolist() == [n_left - 0.5, -2, -2]


@pytest.mark.parametrize("task", MAIN_TASKS)
def test_a_narrow_spike_inside_a_block_is_not_skipped(task):
    """The sums at the block's two ends show nothing of it."""
    x, y = np.arange(40_000), np.arange(40_000) % 2
    y[20_002:20_014], y[20_014:20_026] = 1, 0
    case = make(task)._replace(X=x[:, None], y=y)
    audit(case.fit(max_depth=2, min_samples_leaf=500), *case.data)


@pytest.mark.parametrize("columns", COLUMNS)
def test_large_columns_of_each_kind(columns):
    case = make("squared_error", seed=5, n_rows=LARGE, columns=columns, smooth=True, noise=2)
    audit(case.fit(max_depth=3), *case.data)


@pytest.mark.parametrize("task", SINGLE_TASKS[1:])
@pytest.mark.parametrize(
    "kind",
    [
        {"columns": "close-floats", "noise": 20},
        {"columns": "mostly-zero", "missing": 0.02, "weights": "real"},
    ],
    ids=["noise", "mostly-zero"],
)
def test_large_nodes_under_each_criterion(task, kind):
    case = make(task, seed=6, n_rows=LARGE, n_features=2, **kind)
    audit(case.fit(max_depth=2), *case.data)


@pytest.mark.parametrize("task", MAIN_TASKS)
@pytest.mark.parametrize("columns", ["float32", "close-integers", "mostly-zero"])
def test_a_sample_of_the_nodes_of_a_deep_threaded_tree(task, columns):
    case = make(task, seed=7, n_rows=LARGE, n_features=4, columns=columns, smooth=True)
    audit(case.fit(min_samples_leaf=25, n_jobs=2), *case.data, every=47)


@pytest.mark.parametrize("weights", [None, "real"])
def test_outliers_do_not_drown_the_other_targets(weights):
    """Once they are split off, the rest differ by less than the rounding of the root's sums."""
    case = make("squared_error", 8, 40_000, 2, columns="continuous", smooth=True, weights=weights)
    y = case.y + 1e12 * (case.X[:, 0] > 0.5) - 1e15 * (case.X[:, 1] > 0.999)
    audit(case._replace(y=y).fit(max_depth=4), case.X, y, case.weight)


@pytest.mark.parametrize("task", ["gini-2", "entropy-2"])
def test_a_rare_class(task):
    case = make(task, seed=9, n_rows=LARGE, n_features=2, columns="float32")
    case = case._replace(y=np.random.default_rng(9).random(LARGE) < 3e-4)
    audit(case.fit(max_depth=3), *case.data)


@pytest.mark.parametrize("task", ["squared_error", "gini-4"])
def test_large_nodes_with_categories(task):
    case = make(task, seed=10, n_rows=LARGE, columns="runs", levels=8, missing=0.1)
    audit(case.fit(max_depth=3), *case.data)


def test_many_columns():
    case = make("squared_error", seed=11, n_rows=300, n_features=300, columns="runs", noise=5)
    audit(case.fit(max_depth=2, n_jobs=2), *case.data)


@pytest.mark.parametrize("noise", [0.5, 10, 1000], ids=["signal", "faint", "noise"])
@pytest.mark.parametrize("task", [*MAIN_TASKS, "poisson"])
def test_features_ruled_out_by_bounds_had_no_better_cut(task, noise):
    case = make(task, seed=12, n_rows=LARGE, n_features=6, columns="float32", noise=noise)
    audit(case.fit(max_depth=2), *case.data)


@pytest.mark.parametrize("n_outliers", [1, 3, 700])
def test_a_cut_beside_outliers_in_the_middle_of_a_column_is_found(n_outliers):
    case = make("squared_error", 13, 40_000, 6, columns="continuous", smooth=True)
    y = case.y.copy()
    y[np.argsort(case.X[:, 4])[20_000:][:n_outliers]] += 600
    audit(case._replace(y=y).fit(max_depth=1), case.X, y, None)


def test_twin_columns_tie_at_a_large_node():
    case = make("squared_error", seed=14, n_rows=40_000, n_features=2, columns="float32")
    model = case._replace(X=np.column_stack([-case.X, case.X, case.X])).fit(max_depth=3)
    for node in Fit(model, np.column_stack([-case.X, case.X, case.X]), case.y).nodes():
        assert node.is_leaf or node.feature == node.first_in_ties(range(node.feature % 2, 6, 2))


@pytest.mark.parametrize("n_values", [2, *around(column.MAX_COUNTED_KEYS)])
@pytest.mark.parametrize("step", [1.0, 0.1, 1e-9], ids=["whole", "rounded", "merged"])
def test_few_valued_columns_around_the_limit_of_the_counting_sort(n_values, step):
    rng = np.random.default_rng(n_values)
    codes = rng.permutation(np.arange(10 * column.MAX_COUNTED_KEYS) % n_values)
    y = rng.normal(size=n_values)[codes]
    X = 5 + step * codes[:, None]
    model = make("squared_error")._replace(X=X, y=y).fit()
    assert model.get_n_leaves() == n_values
    np.testing.assert_array_equal(model.predict(X), y)
