"""A search that stops past the least held-out error chooses as the search of every size does."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

import hornbeam as hb
from hornbeam import DecisionTreeClassifier as Classifier
from hornbeam import DecisionTreeRegressor as Regressor
from hornbeam._fit.sizes import MIN_PILOT_ROWS, STANDARD_ERRORS

N_ROWS, N_FOLDS = 12 * MIN_PILOT_ROWS, 3
ROWS = np.arange(N_ROWS)


def table(seed, n_rows=N_ROWS):
    """Friedman's first function, its columns, and standard noise."""
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 6))
    a, b, c, d, e, _ = X.T
    signal = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, signal, rng.normal(size=n_rows)


def checkerboard(X, n_squares):
    return np.floor(X * n_squares).sum(axis=1) % 2 == 1


def stops_early(model, X, y, weight=None):
    """Check both rules against the whole search, and return whether the table is shorter."""
    model = clone(model).set_params(cv=N_FOLDS if model.cv is None else model.cv, random_state=0)
    whole = clone(model).set_params(select=None).fit(X, y, weight)
    for rule in ("min", "1se"):
        found, expected = model.set_params(select=rule).fit(X, y, weight), whole.prune(rule=rule)
        for name in ("children_right", "feature", "threshold", "value"):
            np.testing.assert_array_equal(getattr(found.tree_, name), getattr(expected.tree_, name))
    top, all_rows = found.cp_table(), whole.cp_table()
    for name in ("cp", "n_splits", "rel_error", "cv_error", "cv_std"):
        np.testing.assert_allclose(top[name], all_rows[name][: len(top[name])], rtol=1e-8)
    return len(top["cp"]) < len(all_rows["cp"])


NOISY = {
    "squared error": (Regressor(), lambda X, f, e: f + 3 * e),
    "absolute error": (Regressor(criterion="absolute_error"), lambda X, f, e: f + 3 * e),
    "poisson": (Regressor(criterion="poisson"), lambda X, f, e: np.exp(f / 20 + e / 3)),
    "gamma": (Regressor(criterion="gamma"), lambda X, f, e: np.exp(f / 20 + e / 3)),
    "two outputs": (Regressor(), lambda X, f, e: np.c_[f + 5 * e, X[:, 5] + e[::-1]]),
    "random cuts": (Regressor(splitter="random", max_features=3), lambda X, f, e: f + 5 * e),
    "monotonic": (Regressor(monotonic_cst=[0, 0, 0, 0, 0, 1]), lambda X, f, e: f + 5 * e),
    "pure noise": (Regressor(), lambda X, f, e: e),
    "huge": (Regressor(), lambda X, f, e: (f + 3 * e) * 1e200),
    "gini": (Classifier(), lambda X, f, e: f + 5 * e > 14),
    "entropy": (Classifier(criterion="entropy"), lambda X, f, e: (f + 5 * e) // 10),
    "checkerboard": (Classifier(), lambda X, f, e: checkerboard(X[:, :2], 6) ^ (e > 1)),
    "xor": (Regressor(), lambda X, f, e: checkerboard(X[:, :3], 2) + e / 2),
}
AWKWARD = {
    "no noise": (Regressor(), lambda X, f, e: f),
    "exact steps": (Regressor(), lambda X, f, e: np.floor(X[:, 0] * 9)),
    "one split explains nearly all": (Regressor(), lambda X, f, e: 1e7 * (X[:, 0] > 0.5) + e),
    "constant": (Regressor(), lambda X, f, e: 0 * e),
    "heavy tails": (Regressor(), lambda X, f, e: f + e / e[::-1]),
    "zero counts": (Regressor(criterion="poisson"), lambda X, f, e: (f + 4 * e > 18) * 1.0),
    "rare class": (Classifier(), lambda X, f, e: f + 2 * e > 26),
    "by error": (Classifier(prune_by="error"), lambda X, f, e: f + 5 * e > 14),
    "shallow": (Regressor(max_depth=4), lambda X, f, e: f + 3 * e),
    "time series": (Regressor(cv=TimeSeriesSplit(4)), lambda X, f, e: f + 3 * e),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", NOISY | AWKWARD)
def test_the_same_size_is_chosen(name, seed):
    (model, target), data = (NOISY | AWKWARD)[name], table(seed)
    assert stops_early(model, data[0], target(*data)) or name in AWKWARD


@pytest.mark.parametrize("weight_type", ["relative", "counts"])
def test_weights_missing_values_and_categories(weight_type):
    X, signal, noise = table(2)
    X[::7, 3], X[:, 0] = np.nan, np.floor(X[:, 0] * 9)
    model = Regressor(weight_type=weight_type, categorical_features=[0], cv=ROWS % N_FOLDS)
    assert stops_early(model, X, signal + 4 * noise, ROWS % 4)


def test_an_error_that_rises_clearly_and_then_falls_lower_still():
    X, signal, noise = table(0, 300_000)
    y = signal + 14 * np.sign(noise) * (X[:, 5] < 0.01)
    found = Regressor(cv=2).fit(X, y).cp_table()
    error, best = found["cv_error"], found["cv_error"].argmin()
    rise = error - np.minimum.accumulate(error)
    assert (rise / found["cv_std"])[:best].max() > STANDARD_ERRORS
    assert found["n_splits"][best] > 10_000


def test_a_pilot_that_misleads_costs_only_time_and_the_bar_ends_whole(capsys):
    X, signal, noise = table(3)
    # Only the last fold has noise in its training rows.
    pairs = [(ROWS[:3000], ROWS[3000:6000]), (ROWS[3000:6000], ROWS[:3000])] * 10
    pairs.append((ROWS[6000:], ROWS[:6000]))
    y = signal + 5 * noise * (ROWS >= 6000)
    assert not stops_early(Regressor(cv=pairs), X, y)
    Regressor(cv=pairs, verbose=True).fit(X, y)
    assert "100%" in capsys.readouterr().err.split("\r")[-1]


@pytest.mark.parametrize("limit", [{"cp": 1e-9}, {"max_leaf_nodes": 5000}, {"compat": "rpart"}])
def test_a_table_goes_on_to_the_end_that_was_asked_for(limit):
    X, signal, noise = table(4)
    assert not stops_early(Regressor(**limit), X, signal + 3 * noise)


def test_threads_and_saving_change_nothing(tmp_path):
    X, signal, noise = table(5)
    one, *others = (Regressor(cv=4, n_jobs=n).fit(X, signal + 3 * noise) for n in (1, 2, 3))
    one.save(tmp_path / "model")
    for other in [*others, hb.load(tmp_path / "model")]:
        for name in ("cp", "cv_error", "cv_std"):
            np.testing.assert_array_equal(other.cp_table()[name], one.cp_table()[name])
    assert one.prune(rule="1se").get_n_leaves() < one.get_n_leaves()
