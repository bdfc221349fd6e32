"""A pytest plugin that runs scikit-learn's installed tree tests on hornbeam's estimators.

In tests/, run: python -m pytest -p support.sklearn_swap --pyargs sklearn.tree.tests.test_tree
"""

import pytest
import sklearn.ensemble  # Before the swap, so that the forests keep their own trees.
import sklearn.tree
from sklearn.utils.fixes import parse_version

import hornbeam as hb

# Tests of scikit-learn's private classes and functions.
PRIVATE = {
    "test_absolute_errors_precomputation_function",
    "test_build_pruned_tree_infinite_loop",
    "test_build_pruned_tree_py",
    "test_check_n_classes",
    "test_check_node_ndarray",
    "test_check_value_ndarray",
    "test_criterion_copy",
    "test_realloc",
    "test_splitter_serializable",
}

# Tests of public behaviour in which hornbeam differs on purpose. At least one case of each fails.
EXCEPTIONS = {
    "test_almost_constant_feature": "Values that differ by less than 1e-7 are still distinct.",
    "test_big_input": "X is not narrowed to float32, so 1e40 is an ordinary value.",
    "test_huge_allocations": "Memory follows the tree, so a huge max_leaf_nodes is no error.",
    "test_missing_value_errors": "NaN is a missing value in sparse input too.",
}

# 1.10 gave scikit-learn's trees categorical features, with limits and an encoding of their own.
if parse_version(sklearn.__version__).release >= (1, 10):
    PRIVATE |= {
        "test_categorical_features_mixed_containers",
        "test_categorical_preprocessor_preserves_feature_order",
        "test_fit_categorical_missing_values",
        "test_fit_categorical_raw_labels_are_reencoded",
    }
    EXCEPTIONS |= {
        "test_decision_tree_best_splitter_rejects_categorical_limits": "Any target takes levels.",
        "test_error": "A category may have more than 256 levels.",
        "test_fit_categorical_with_absolute_error": "Every criterion takes levels.",
        "test_fit_categorical_with_monotonic_constraint": "The error has other words.",
        "test_invalid_categorical": "The errors have other words.",
        "test_no_sparse_with_categorical": "The error is a ValueError.",
        "test_predict_sparse_int64_indices_raises": "Sparse input may have 64-bit indices.",
        "test_random_splitter_categorical": "A random split lists its levels, and is no hash.",
        "test_random_splitter_high_cardinality_categorical": "The same, with many levels.",
        "test_random_splitter_categorical_no_empty_child_underfitting": "Identifiers are unused.",
    }


def pytest_configure():
    for name in sklearn.tree.__all__:
        if name.endswith(("Classifier", "Regressor")):
            setattr(sklearn.tree, name, getattr(hb, name))


def pytest_collection_modifyitems(items):
    def is_ours(item):
        is_forest = "Forest" in item.name or "ExtraTrees" in item.name
        return not is_forest and item.originalname not in PRIVATE

    items[:] = filter(is_ours, items)
    for item in items:
        if item.originalname in EXCEPTIONS:
            item.add_marker(pytest.mark.xfail(reason=EXCEPTIONS[item.originalname]))
