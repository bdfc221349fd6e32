"""Agreement with scikit-learn and with a published example."""

from importlib.metadata import distribution

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from numpy.testing import assert_allclose
from support.engine_cases import TASKS, make

import hornbeam as hb

SHARED_TASKS = [task for task in TASKS if not task.startswith(("rate", "gamma", "tweedie"))]


def scikit_learn_twin(case, **params):
    kind = getattr(sklearn.tree, type(case.estimator()).__name__)
    return kind(random_state=0, **case.params, **params)


def training_loss(model):
    tree = model.tree_
    return (tree.impurity * tree.weighted_n_node_samples)[tree.children_left < 0].sum()


@pytest.mark.parametrize(
    "params",
    [
        {"max_depth": 4, "min_samples_leaf": 10},
        {"max_leaf_nodes": 12, "min_samples_split": 50},
        {"min_weight_fraction_leaf": 0.03},
        {"min_impurity_decrease": 0.004},
        {"ccp_alpha": 0.006},
    ],
    ids=lambda params: next(iter(params)),
)
@pytest.mark.parametrize("task", SHARED_TASKS)
def test_training_loss_is_scikit_learns(task, params):
    """Real weights make ties unlikely."""
    case = make(task, 1, 1500, columns="runs", weights="real", smooth=True)
    twin = scikit_learn_twin(case, **params).fit(*case.data)
    assert training_loss(case.fit(**params)) == pytest.approx(training_loss(twin), 1e-9)


@pytest.mark.parametrize("task", ["squared_error", "gini-2", "entropy-3"])
def test_missing_values_and_importances_are_scikit_learns(task):
    case = make(task, 2, 3000, columns="runs", weights="real", smooth=True, missing=0.2)
    params = {"max_depth": 3, "min_samples_leaf": 20}
    model, twin = case.fit(**params), scikit_learn_twin(case, **params).fit(*case.data)
    assert training_loss(model) == pytest.approx(training_loss(twin), 1e-9)
    assert_allclose(model.feature_importances_, twin.feature_importances_, 1e-8)
    assert_allclose(model.predict(case.X), twin.predict(case.X), 1e-9)


@pytest.mark.parametrize("task", ["squared_error", "gini-3", "poisson"])
def test_pruning_path_is_scikit_learns(task):
    case = make(task, 3, 1000, columns="runs", weights="real", smooth=True)
    ours, theirs = (
        make_model(min_samples_leaf=20).cost_complexity_pruning_path(*case.data)
        for make_model in (case.estimator, lambda **params: scikit_learn_twin(case, **params))
    )
    assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, 1e-7)
    assert_allclose(ours.impurities, theirs.impurities, 1e-9)


def test_gapminder_stump():
    # The package's own loader needs pkg_resources, which setuptools no longer ships.
    table = pd.read_csv(distribution("gapminder").locate_file("gapminder/gapminder.csv"))
    table = table[table["year"] == 2007]
    model = hb.DecisionTreeRegressor(max_depth=1, min_samples_leaf=10)
    threshold = model.fit(table[["gdpPercap"]], table["lifeExp"]).tree_.threshold[0]
    assert threshold == pytest.approx(2361.173, abs=5e-4)
    assert np.round(table["gdpPercap"][table["gdpPercap"] <= threshold].max(), 2) == 2280.77
