"""The Kaplan-Meier curves of survival trees, against their definition and R's ``survfit``."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support.r_problems import ask_r, has_r

import hornbeam as hb
from hornbeam._fit.curves import MAX_STEPS, with_curves
from hornbeam._tree.curves import Curves


def patients(n_rows=300, seed=0, grain=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    death, loss = rng.exponential(30 * np.exp(X[:, 0] - (X[:, 1] > 0))), rng.uniform(0, 90, n_rows)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, np.column_stack([np.ceil(np.minimum(death, loss) / grain) * grain, death <= loss])


def tree(**params):
    return hb.DecisionTreeRegressor(criterion="survival", **params)


def product_limit(y, weight, times):
    time, status = y.T
    steps = np.unique(time[(status == 1) & (weight > 0)])
    # The weight that outlives each step, over that which reaches it.
    factors = [
        weight[(time > t) | (time == t) & (status == 0)].sum() / weight[time >= t].sum()
        for t in steps
    ]
    return np.append(1, np.cumprod(factors))[np.searchsorted(steps, times, "right")]


def rows_of_nodes(model, X):
    return model.decision_path(X).toarray().T == 1


WEIGHTS = {
    "none": lambda rng, n: np.ones(n),
    "zeros": lambda rng, n: rng.integers(0, 4, n) * 0.7,
    "wide": lambda rng, n: 10 ** rng.uniform(-12, 12, n),
    "huge": lambda rng, n: rng.uniform(1, 2, n) * 1e300,
}


@pytest.mark.parametrize("weights", WEIGHTS)
def test_every_node_has_the_curve_of_its_rows(weights):
    (X, y), times = patients(), np.arange(-1, 100, 0.5)
    weight = WEIGHTS[weights](np.random.default_rng(1), len(y))
    model = tree(max_depth=4).fit(X, y, None if weights == "none" else weight)
    expected = [product_limit(y[rows], weight[rows], times) for rows in rows_of_nodes(model, X)]
    assert_allclose(model.tree_.curves.at(times), expected, 1e-12)
    assert_allclose(model.predict_survival(X, times), np.array(expected)[model.apply(X)], 1e-12)


def test_sparse_rows_have_the_curves_of_dense_ones():
    rng, y = np.random.default_rng(0), patients(60)[1]
    # Read by rows in place of columns, a square matrix would raise no error.
    X = rng.normal(size=(60, 60)) * (rng.random((60, 60)) < 0.3)
    dense, thin = (tree(max_depth=3).fit(rows, y).tree_ for rows in (X, sparse.csr_array(X)))
    assert_array_equal(thin.curves.steps, dense.curves.steps)


def test_curves_and_medians_agree_with_survfit():
    if not has_r():
        pytest.skip("needs R with rpart, survival and jsonlite")
    problems, found = [], []
    for weights in ("none", "zeros"):
        X, y = patients(120, grain=3.0)
        weight = WEIGHTS[weights](np.random.default_rng(2), len(y))
        model = tree(min_samples_leaf=4).fit(X, y, weight)
        for node, rows in enumerate(rows_of_nodes(model, X) & (weight > 0)):
            columns = {"time": y[rows, 0], "status": y[rows, 1], "weight": weight[rows]}
            problems.append({name: values.tolist() for name, values in columns.items()})
            found.append(model.tree_.curves.take(np.array([node])))
    answers = ask_r(problems, Path(__file__).with_name("survfit.R"))
    for curve, answer in zip(found, answers, strict=True):
        assert_allclose(curve.at(np.array(answer["time"], float))[0], answer["survival"], 0, 1e-12)
        assert curve.of(0)[0][-1] == answer["time"][-1]
    medians = np.array([answer["median"] for answer in answers], float)
    assert_array_equal([curve.median[0] for curve in found], medians)
    assert np.isnan(medians).any() and (medians % 3 == 1.5).any()


@pytest.mark.parametrize(
    ("status", "median"),
    [([1, 1, 1, 1], 3), ([1, 1, 0, 1], 5), ([1, 1, 0, 0], 2), ([1, 0, 0, 0], np.nan)],
)
def test_a_curve_that_rests_at_a_half(status, median):
    model = tree().fit(np.zeros((4, 1)), np.column_stack([[1, 2, 4, 8], status]))
    assert_array_equal(model.tree_.curves.median, [median])


@pytest.mark.parametrize("share_seen", [1, 0.3])
def test_a_long_curve_is_thinned_within_its_bound_and_keeps_its_median(share_seen):
    n_rows = 6000
    time = np.random.default_rng(0).exponential(size=n_rows)
    end = np.quantile(time, share_seen)
    y = np.column_stack([np.minimum(time, end), time <= end])
    model = tree().fit(np.zeros((n_rows, 1)), y)
    times = np.sort(y[:, 0])
    exact = 1 - np.searchsorted(np.sort(time), times, "right") / n_rows
    excess = model.predict_survival([[0]], times)[0] - exact
    assert len(model.tree_.curves.steps) <= MAX_STEPS + 5
    assert -1e-12 < excess.min() <= excess.max() <= share_seen / MAX_STEPS
    assert_allclose(excess[[0, -1]], 0, atol=1e-12)
    assert_allclose(model.tree_.curves.median, np.median(time) if share_seen == 1 else np.nan)


def test_smaller_and_restored_models_keep_their_curves(tmp_path):
    (X, y), times = patients(), np.arange(0.0, 90, 7)
    model = tree(min_samples_leaf=10).fit(X, y)
    model.save(tmp_path / "model")
    chosen = tree(cv=3).fit(X, y)
    restored = hb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
    for other in (model.prune(n_leaves=4), model.snip([1]), chosen, *restored):
        ends = other.apply(X)
        expected = [product_limit(y, 1.0 * (ends == end), times) for end in ends[:40]]
        assert_allclose(other.predict_survival(X[:40], times), expected)


@pytest.mark.parametrize("usesurrogate", [0, 2])
def test_rpart_has_curves_where_rows_stay_at_a_split(usesurrogate):
    X, y = patients()
    frame = pd.DataFrame(np.c_[X, y + np.array([0, 1])], columns=list("abcts"))
    frame.loc[:4, "t"] = np.nan
    model = hb.rpart("Surv(t, s) ~ .", frame, usesurrogate=usesurrogate, xval=0)
    kept = frame["t"].notna() & frame[list("abc")].notna().any(axis=1)
    times, ends = np.arange(0.0, 90, 7), model.apply(frame)
    expected = [
        product_limit(y, 1.0 * (rows & kept), times) for rows in rows_of_nodes(model, frame)
    ]
    assert_allclose(model.predict_survival(frame, times), np.array(expected)[ends])
    assert model.tree_.is_leaf[ends].all() == (usesurrogate == 2)


def test_a_node_without_rows_keeps_its_curve_or_takes_its_parents():
    (X, y), times = patients(), np.arange(0.0, 90, 7)
    fitted = tree(max_depth=3, min_samples_leaf=10).fit(X, y)
    model, right = fitted._model, fitted.tree_.children_right[0]
    rows = fitted.apply(X) < right
    before = model.tree.curves.at(times)
    after = with_curves(model, X[rows], y[rows], None).tree.curves.at(times)
    assert_array_equal(after, before[[1, *range(1, len(before))]])
    for curves in (None, Curves(np.zeros(len(before) + 1, np.int64), np.empty((0, 2)))):
        bare = replace(model, tree=replace(model.tree, curves=curves))
        after = with_curves(bare, X[rows], y[rows], None).tree.curves.at(times)
        assert_array_equal(after[right:], before[[1] * (len(before) - right)])


def test_times_may_be_one_number_or_in_any_order():
    X, y = patients()
    model = tree(max_depth=2).fit(X, y)
    table = model.predict_survival(X, [0, 10, 30, 1000])
    assert_array_equal(model.predict_survival(X, 10), table[:, 1])
    assert_array_equal(model.predict_survival(X, [30, np.inf, 10, 30]), table[:, [2, 3, 1, 2]])
    assert model.predict_survival(X, []).shape == (len(X), 0)
    assert model.predict_survival(X[:0], [1, 2]).shape == (0, 2)
    for times in ([np.nan], [[1, 2]], "soon", None, np.timedelta64(3, "D")):
        with pytest.raises(ValueError, match="'times'"):
            model.predict_survival(X, times)


def test_models_without_curves_say_why():
    X, y = patients()
    with pytest.raises(ValueError, match="criterion='survival'"):
        hb.DecisionTreeRegressor().fit(X, y[:, 0]).predict_survival(X, [1])
    old = hb.load(Path(__file__).parents[1] / "storage" / "version1" / "survival.hornbeam")
    with pytest.raises(ValueError, match=r"0\.1\.0.*fit it again"):
        old.predict_survival(X, [1])


def test_structured_targets_are_read_by_their_types():
    X, y = patients()
    y[:3, 0] = 0  # scikit-survival allows this, and its flchain has it.
    plain = tree(max_depth=3).fit(X, y)
    time, event = y[:, 0], y[:, 1] == 1
    for fields in ({"Status": event, "Survival_in_days": time}, {"t": time, "s": y[:, 1] + 1}):
        structured = np.rec.fromarrays(list(fields.values()), names=list(fields)).view(np.ndarray)
        model = tree(max_depth=3).fit(X, structured)
        assert_array_equal(model.predict_survival(X, [0, 20]), plain.predict_survival(X, [0, 20]))
        assert model.score(X, structured) == plain.score(X, y)
    assert_allclose(plain.tree_.curves.at(np.zeros(1))[0], 1 - event[:3].sum() / len(y))
    assert_allclose(*plain.tree_.totals[0])
    with pytest.raises(ValueError, match="criterion='survival'"):
        hb.DecisionTreeRegressor().fit(X, np.rec.fromarrays([event, time]))
