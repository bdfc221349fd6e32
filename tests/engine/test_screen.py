"""Trees whose large nodes are screened by bucket totals are those of exhaustive search."""

import pickle
from functools import cache
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import MAIN_TASKS, TASKS, make
from support.fresh_python import run_python
from support.oracle import assert_same_tree, audit
from support.screening import fit_from_lists, fit_screened, watching_roots, without_screen

import hornbeam as hb
from hornbeam._fit import training
from hornbeam._kernels.grow.builder import SIMD_LEVEL

N_ROWS = 50_000
SCREENED_TASKS = [task for task in TASKS if "absolute_error" not in task]


def large(task="squared_error", seed=0, n_features=4, **kind):
    kind = {"columns": "continuous", "smooth": True} | kind
    return make(task, seed, N_ROWS, n_features, **kind)


def check_by_oracle(case, max_depth=2, **params):
    audit(fit_screened(case, max_depth=max_depth, **params), *case.data)


def check_by_lists(case, max_depth=3, **params):
    params |= {"max_depth": max_depth, "random_state": 0}
    model, other = fit_screened(case, **params), fit_from_lists(case, **params)
    assert_same_tree(model, other)
    splits, expected = model.tree_.splits, other.tree_.splits
    assert_allclose(splits.gain, expected.gain, 1e-8)
    assert_allclose(splits.adjusted, expected.adjusted, 1e-8)
    assert_array_equal(splits.reverse, expected.reverse)
    return model, other


def with_first_column(case, column):
    """The first column is the one that wins the root, unless `column` loses its order."""
    return case._replace(X=np.column_stack([column, case.X[:, 1:]]))


@pytest.mark.parametrize("task", SCREENED_TASKS)
def test_each_criterion(task):
    check_by_oracle(large(task, 1), max_depth=1)
    check_by_lists(large(task, 2, 8, weights="real", missing=0.1))


@pytest.mark.parametrize("weights", ["integer", "real"])
@pytest.mark.parametrize("task", MAIN_TASKS)
def test_weights_and_missing_values(task, weights):
    check_by_oracle(large(task, 3, weights=weights, missing=0.2), min_samples_leaf=700)


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_weights_that_are_nearly_too_wide(scale):
    case = large(seed=4)
    check_by_lists(case._replace(weight=scale * np.where(case.X[:, 0] > 0.5, 1, 99)))


# Each turns the targets, and a uniform column, into harder ones.
TARGETS = {
    "heavy tails": lambda y, u: y + np.random.default_rng(0).standard_t(2.5, len(y)),
    "one huge outlier": lambda y, u: np.where(u == u.max(), 1e12, y),
    "an outlier in the middle": lambda y, u: y + 150 * (u == np.sort(u)[len(u) // 2]),
    "a step of 1e2": lambda y, u: y + 1e2 * (u > 0.4),
    "a step of 1e4": lambda y, u: y + 1e4 * (u > 0.4),
    "a step of 1e12": lambda y, u: y + 1e12 * (u > 0.4),
    "a huge offset": lambda y, u: y + 1e13,
    "a tiny scale": lambda y, u: y * 1e-140,
    "neighbouring floats": lambda y, u: 1 + (y > 1) * 2.0**-52,
}


@pytest.mark.parametrize("name", TARGETS)
def test_hard_targets(name):
    case = large(seed=5)
    check_by_oracle(case._replace(y=TARGETS[name](case.y, case.X[:, 2])))


@pytest.mark.parametrize("columns", ["tied", "continuous"])
def test_a_huge_constant_output_does_not_drown_the_others(columns):
    case = large("squared_error*2", 6, columns=columns)
    case.y[:, 0] = 1e30
    check_by_oracle(case)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", ["poisson", "gamma", "rate"])
def test_weighted_rates_that_lie_close_together(task, seed):
    """Rows and totals must agree on a gain, or the search misses the cut that the screen saw."""
    case = large(task, seed, 6, weights="real")
    offset = case.y[:, :1] * [0, 1e9] if task == "rate" else 1e9
    check_by_lists(case._replace(y=case.y + offset), max_depth=5)


# Each turns a uniform column into one of the same order, but for ties and missing values.
VALUES = {
    "heavy tails": lambda u: np.tan(3.1415 * (u - 0.5)),
    "one huge outlier": lambda u: np.where(u == u.max(), 1e300, u),
    "crowded at the cut": lambda u: np.where(abs(u - 0.6) < 0.04, 0.6 + u * 1e-12, u),
    "infinities": lambda u: np.select([u < 0.2, u > 0.6], [-np.inf, np.inf], u),
    "both zeros": lambda u: np.select([u < 0.3, u < 0.6, u < 0.7], [u - 1, -0.0, 0.0], u),
    "denormals": lambda u: np.floor((u - 0.6) * 5000) * 5e-324,
    "past float32": lambda u: (u - 0.55) * 1e39,
    "distances that overflow": lambda u: np.where(u < 0.6, -1.7e308, 1.7e308 * u),
    "every exponent": lambda u: np.sign(u - 0.5) * 10 ** (1200 * abs(u - 0.5) - 300),
    "a huge offset": lambda u: 1e9 + u,
    "a value for each bucket": lambda u: np.floor(u * 252),
    "a few more values": lambda u: np.floor(u * 257),
    "all missing": lambda u: u * np.nan,
    "nearly all missing": lambda u: np.where(u > 0.999, u, np.nan),
    "one value or missing": lambda u: np.where(u > 0.6, np.nan, 1),
}


@pytest.mark.parametrize("name", VALUES)
def test_hard_columns(name):
    case = large(seed=7)
    case = with_first_column(case, VALUES[name](case.X[:, 0]))
    # Columns of few values keep the screen worth its while, whatever the first one costs.
    wide = case._replace(X=np.column_stack([case.X, large(seed=8, columns="tied").X]))
    check_by_lists(wide, missing="surrogate")
    check_by_lists(wide, splitter="random")
    audit(check_by_lists(wide)[0], *wide.data, every=100)


@pytest.mark.parametrize("columns", ["sorted", "float32", "bytes", "binary", "runs"])
def test_kinds_of_column(columns):
    check_by_oracle(large(seed=9, columns=columns))


def test_integers_past_two_to_the_53():
    case = large(seed=10)
    check_by_lists(case._replace(X=(case.X * 2**20).astype(np.int64) * 256 + 2**60))


@pytest.mark.parametrize("rare", [-9, 1 + 1e-12, 1.5, 9])
def test_a_rare_value_that_the_sample_misses(rare):
    case = large(seed=11, columns="tied")
    case.X[[12_345, 23_456], 2] = rare
    case.y[case.X[:, 2] >= rare if rare > 0 else case.X[:, 2] == rare] += 1e5
    check_by_oracle(case)


@pytest.mark.parametrize("task", ["squared_error", "gini-4"])
def test_categories(task):
    check_by_oracle(large(task, 12, levels=6, missing=0.1))


@pytest.mark.parametrize("n_levels", [*range(251, 258), 3000])
def test_categories_of_about_as_many_levels_as_buckets(n_levels):
    case = large(seed=n_levels, n_features=16)
    codes = np.random.default_rng(0).permutation(n_levels)[(case.X[:, 0] * n_levels).astype(int)]
    case = with_first_column(case, np.where(case.X[:, 2] < 0.05, np.nan, codes))
    for missing in ("learn", "surrogate"):
        check_by_lists(case, categorical_features=[0], missing=missing)


def test_more_features_than_a_batch_of_bytes():
    case = large(seed=13, n_features=67, columns="float32")
    check_by_lists(case)


@pytest.mark.parametrize("task", ["gini-13", "entropy-13"])
def test_many_classes_of_which_children_lack_some(task):
    check_by_lists(large(task, 14, 8, noise=0.05), max_depth=4)


OPTIONS = [
    {"monotonic_cst": [1, -1, 0, 1, 0, 0, 0, 1]},
    {"feature_costs": [30, 1, 0.01, 2, 1, 1, 1, 3]},
    {"max_competitors": 2},
    {"missing": "surrogate"},
    {"missing": "surrogate", "compat": "rpart"},
    {"missing": "surrogate", "compat": {"usesurrogate": 1, "surrogatestyle": 1}},
    {"splitter": "random"},
    {"max_features": 3},
    {"max_leaf_nodes": 6},
    {"min_weight_fraction_leaf": 0.2},
    {"weight_type": "counts", "min_samples_leaf": 9000},
]


@pytest.mark.parametrize("params", OPTIONS, ids=str)
@pytest.mark.parametrize("task", ["squared_error", "entropy-2"])
def test_options(task, params):
    for weights in (None, "integer"):
        check_by_lists(large(task, 15, 8, weights=weights, missing=0.1), **params)


@pytest.mark.parametrize("monotonic", [None, [1] * 6, [1, -1, 0, 0, 1, -1]], ids=str)
@pytest.mark.parametrize(
    ("task", "values"),
    [("squared_error", (0.1, 0.7)), ("squared_error", (-0.1, 0.2)), ("gini-2", (0, 1))],
)
def test_a_factorial_design_in_which_no_single_cut_gains(task, values, monotonic):
    """The two sides' means are equal but for rounding, which a constraint must not judge."""
    X = np.random.default_rng(0).permutation(np.tile(np.indices([3] * 6).reshape(6, -1).T, (70, 1)))
    y = np.where(X[:, :2].sum(axis=1) % 3, *values)
    for weight in (None, 0.3 + 0.1 * X[:, 5]):
        case = make(task)._replace(X=X, y=y, weight=weight)
        assert check_by_lists(case, monotonic_cst=monotonic)[0].get_depth() == 3


@pytest.mark.parametrize(
    "params",
    [
        {"priors": [0.1, 0.2, 0.7]},
        {"class_weight": {0: 0, 1: 1, 2: 5}},
        {"loss_matrix": [[0, 1, 2], [3, 0, 1], [1, 1, 0]]},
    ],
    ids=str,
)
def test_weighted_classes(params):
    check_by_lists(large("gini-3", 16, 8), **params)


@pytest.mark.parametrize("task", ["squared_error", "gini-3*2", "poisson"])
def test_folds_whose_totals_come_by_difference(task):
    model, other = check_by_lists(large(task, 17, 8, missing=0.1), cv=3)
    for name, column in model.cp_table().items():
        assert_allclose(column, other.cp_table()[name], 1e-9, err_msg=name)


def test_a_fold_that_lacks_the_outlier_of_the_whole():
    case = large(seed=18, columns="tied")
    case.y[777] = 1e13
    model = case.estimator(max_depth=3)
    with watching_roots() as screened:
        found = hb.cv_predict(model, case.X, case.y, cp=0, cv=3)
    with without_screen():
        assert_array_equal(found, hb.cv_predict(model, case.X, case.y, cp=0, cv=3))
    assert screened == [True] * 4


def test_bootstrap_samples():
    case = large(seed=19, n_features=8)
    with watching_roots() as screened:
        found = hb.stability(case.estimator(max_depth=3), case.X, case.y, n_trees=3)
    with without_screen():
        expected = hb.stability(case.estimator(max_depth=3), case.X, case.y, n_trees=3)
    assert screened and all(screened)
    assert pickle.dumps(found) == pickle.dumps(expected)


def crowded_quarter():
    """The root splits off a quarter whose values share one bucket, but for those of ten rows."""
    case = make("squared_error", 20, 100_000, 8, columns="continuous", smooth=True)
    rows = np.arange(100_000) % 4 == 0
    case.y[rows] += 50
    case.X[rows] = 0.7 + 1e-9 * case.X[rows]
    case.X[:40:4], case.X[:, 7] = 0, rows
    return case, rows


def test_a_child_that_the_bounds_do_not_thin_out_is_sorted():
    case = crowded_quarter()[0]
    audit(check_by_lists(case)[0], *case.data, every=8)


@pytest.mark.parametrize("task", MAIN_TASKS)
def test_small_descendants_are_sorted(task):
    check_by_lists(large(task, 21, 24), max_depth=None, min_samples_leaf=5)


def test_a_root_that_the_bounds_do_not_thin_out_is_sorted():
    """Most rows are in a few buckets, whose sums show nothing of the cuts within."""
    case = large(seed=22)
    case = case._replace(X=np.random.default_rng(0).integers(0, 9, case.X.shape) + 1e-9 * case.X)
    with (
        patch.object(training, "Buckets", wraps=training.Buckets) as buckets,
        watching_roots() as screened,
    ):
        model = case.fit(max_depth=4)
    assert buckets.call_count == 1 and screened == [False]
    audit(model, *case.data, every=100)


@pytest.mark.parametrize(
    "params", [{}, {"missing": "surrogate"}, {"splitter": "random", "max_depth": 3}], ids=str
)
@pytest.mark.parametrize("n_changed", [3, 7])
@pytest.mark.parametrize("value", [0.7, np.nan, -np.inf])
def test_a_matrix_that_changes_after_it_is_bucketed_gives_some_tree(value, n_changed, params):
    case, rows = crowded_quarter()

    def overwrite():
        case.X[rows, :n_changed] = value

    with watching_roots(overwrite) as screened:
        tree = case.fit(**{"max_depth": 4} | params).tree_
    assert screened == [True]
    assert tree.n_node_samples[tree.children_left < 0].sum() == len(rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_branches_of_a_column_major_table_sort_by_what_their_buckets_know(dtype):
    """Most values repeat, and the rare ones between them share their buckets."""
    case = large(seed=24, n_features=16, missing=0.05)
    is_rare = np.random.default_rng(24).random(case.X.shape) < 0.01
    X = np.where(is_rare, case.X, np.round(case.X / np.nanstd(case.X), 1) * np.nanstd(case.X))
    check_by_lists(case._replace(X=np.asfortranarray(X, dtype)), max_depth=14)


def bits_of(model):
    arrays = vars(model.tree_) | vars(model.tree_.splits) | dict(model.cp_table())
    return {name: a.tobytes() for name, a in arrays.items() if isinstance(a, np.ndarray)}


MIXED = {"weights": "real", "missing": 0.1, "levels": 7}
EXECUTIONS = [
    ("squared_error", {"columns": "float32"}, {"cv": 2}),
    ("squared_error*3", {"columns": "runs"}, {"max_leaf_nodes": 20}),
    ("gini-2", {"missing": 0.1}, {"missing": "surrogate", "max_competitors": 2, "max_depth": 3}),
    ("entropy-3", MIXED, {"missing": "surrogate", "max_depth": 3}),
    ("rate", MIXED, {"splitter": "random", "random_state": 0, "max_depth": 3}),
]


@cache
def fit_executions(n_jobs):
    return [
        bits_of(
            fit_screened(large(task, 23, 8, **kind), n_jobs=n_jobs, **{"max_depth": 6} | params)
        )
        for task, kind, params in EXECUTIONS
    ]


@pytest.mark.parametrize("n_jobs", [2, 3])
def test_threads_change_no_bit(n_jobs):
    assert fit_executions(n_jobs) == fit_executions(1)


@pytest.mark.parametrize("level", training.SIMD_LEVELS)
def test_the_instruction_set_changes_no_bit(level):
    if training.SIMD_LEVELS.index(level) > SIMD_LEVEL:
        pytest.skip(f"this processor has no {level}")
    code = (
        "import pickle, sys; from engine.test_screen import fit_executions;"
        "pickle.dump(fit_executions(2), sys.stdout.buffer)"
    )
    assert pickle.loads(run_python(code, HORNBEAM_SIMD=level)) == fit_executions(1)
