"""A pytest plugin that runs scikit-learn's installed tree tests on hornbeam's estimators.

In tests/, run: python -m pytest -p support.sklearn_swap --pyargs sklearn.tree.tests.test_tree
"""

from functools import partialmethod

import pytest
import sklearn.ensemble  # Before the swap, so that the forests keep their own trees.
import sklearn.tree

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


class ExtraTreeClassifier(hb.DecisionTreeClassifier):
    __init__ = partialmethod(
        hb.DecisionTreeClassifier.__init__, splitter="random", max_features="sqrt"
    )


class ExtraTreeRegressor(hb.DecisionTreeRegressor):
    __init__ = partialmethod(hb.DecisionTreeRegressor.__init__, splitter="random", max_features=1.0)


def pytest_configure():
    ours = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
    for estimator in (*ours, ExtraTreeClassifier, ExtraTreeRegressor):
        setattr(sklearn.tree, estimator.__name__, estimator)


def pytest_collection_modifyitems(items):
    def is_ours(item):
        is_forest = "Forest" in item.name or "ExtraTrees" in item.name
        return not is_forest and item.originalname not in PRIVATE

    items[:] = filter(is_ours, items)
    for item in items:
        if item.originalname in EXCEPTIONS:
            item.add_marker(pytest.mark.xfail(reason=EXCEPTIONS[item.originalname]))
