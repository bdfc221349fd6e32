"""``min_events_leaf`` rules out exactly the splits that leave a side too few events."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.engine_cases import make
from support.oracle import assert_same_splits, audit
from support.screening import fit_screened

import hornbeam as hb


@pytest.mark.parametrize("weights", [None, "real", "zeros", "wide"])
@pytest.mark.parametrize("columns", ["continuous", "tied", "mostly-zero"])
def test_thresholds(columns, weights):
    for seed, missing in enumerate(["learn", "surrogate"]):
        case = make("rate", seed, 150, columns=columns, weights=weights, missing=0.1, smooth=seed)
        audit(case.fit(min_events_leaf=25, missing=missing), *case.data)


@pytest.mark.parametrize("weights", [None, "zeros"])
def test_levels_where_the_best_prefix_has_too_few(weights):
    for seed in range(8):
        case = make("rate", seed, n_rows=60, n_features=2, levels=8, missing=0.1, weights=weights)
        audit(case.fit(min_events_leaf=70), *case.data)


@pytest.mark.parametrize(
    "params", [{"min_weight_fraction_leaf": 0.08}, {"splitter": "random", "random_state": 0}]
)
def test_beside_other_options(params):
    case = make("rate", 1, n_rows=400, columns="runs", weights="real", levels=5)
    model = case.fit(min_events_leaf=90, **params)
    audit(model, *case.data)
    assert model.get_n_leaves() > 3


@pytest.mark.parametrize("excess", [0, 1])
def test_a_screened_node_whose_best_cut_is_at_the_limit(excess):
    case = make("rate", 2, 50_000, 4, columns="continuous")
    case = case._replace(y=case.y * [np.pi, 1])
    free = case.fit(max_depth=1).tree_
    model = fit_screened(case, max_depth=1, min_events_leaf=int(free.totals[:, 0].min()) + excess)
    audit(model, *case.data)
    assert (model.tree_.threshold[0] == free.threshold[0]) == (not excess)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_relative_weights_do_not_count_as_events(unit):
    case = make("rate", 3, n_rows=200, columns="runs")
    weighted = case._replace(weight=np.full(200, unit))
    assert_same_splits(weighted.fit(min_events_leaf=30), case.fit(min_events_leaf=30))


def test_counts_are_repeated_rows():
    case = make("rate", 4, n_rows=200, columns="runs", weights="integer", levels=5)
    repeated = case.take(np.repeat(np.arange(200), case.weight.astype(int)))._replace(weight=None)
    model = case.fit(min_events_leaf=40, weight_type="counts")
    assert_same_splits(model, repeated.fit(min_events_leaf=40))
    assert model.tree_.totals[:, 0].min() == 40


def test_each_fold_obeys_the_limit_on_its_own_rows():
    case, folds = make("rate", 5, n_rows=200, columns="runs"), np.arange(200) % 2
    model = case.fit(min_events_leaf=30, cv=folds, select=None)
    found = hb.cv_predict(model, case.X, case.y, cp=[0.0])[:, 0]
    for k in range(2):
        own = case.take(folds != k).fit(min_events_leaf=30)
        assert_allclose(found[folds == k], own.predict(case.X[folds == k]))


def test_lookahead_and_edits_obey_the_limit():
    case = make("rate", 6, n_rows=3000, columns="continuous")
    greedy = case.fit(min_events_leaf=1500, max_leaf_nodes=6)
    better = case.fit(min_events_leaf=1500, max_leaf_nodes=6, splitter="lookahead")
    stump = case.fit(max_depth=1)
    grown = stump.grow(case.X, case.y, max_depth=9, min_events_leaf=1500)
    for model in (better, grown, greedy.split(0, 2, case.X, case.y)):
        assert model.tree_.totals[:, 0].min() >= 1500
    risks = [model.tree_.risk[model.tree_.is_leaf].sum() for model in (better, greedy)]
    assert risks[0] < risks[1] and grown.get_n_leaves() > 4


def test_survival_through_rpart():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.random(400), "g": rng.choice(list("uvwxy"), 400)})
    frame["t"], frame["s"] = rng.exponential(np.exp(3 * frame["a"])), rng.random(400) < 0.3
    for least, fewest in ((0, range(12)), (12, [12])):
        fit = hb.rpart("Surv(t, s) ~ .", frame, cp=0, min_events_leaf=least)
        events = frame["s"].groupby(fit.apply(frame)).sum()
        assert_array_equal(events, fit.tree_.totals[events.index, 0])
        assert events.min() in fewest


@pytest.mark.parametrize("value", [-1, 2.5, "3", None, True])
def test_the_limit_is_a_count(value):
    with pytest.raises(ValueError, match="'min_events_leaf' parameter"):
        make("rate").fit(min_events_leaf=value)


def test_other_criteria_refuse_it():
    with pytest.raises(ValueError, match=r"min_events_leaf.*'rate'"):
        make("poisson").fit(min_events_leaf=3)
    with pytest.raises(ValueError, match=r"min_events_leaf.*'poisson'"):
        hb.rpart("y ~ x", pd.DataFrame({"x": [1, 2], "y": list("ab")}), min_events_leaf=3)
