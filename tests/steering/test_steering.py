"""Edits that no fit would make, against direct computations."""

import datetime as dt
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import TimeSeriesSplit
from support.model_kinds import grades, mixed, plain

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor


def raw_table(n_rows=200, seed=0):
    """Return a frame as read_csv leaves a file with blank cells, padding and dates."""
    random = np.random.default_rng(seed)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, n_rows), "D")
    rate = np.where(
        random.random(n_rows) < 0.1, " ", random.uniform(5, 25, n_rows).round(2).astype(str)
    )
    text = pd.DataFrame({"rate": rate, "day": day, "town": random.choice(list("abcd"), n_rows)})
    X = pd.read_csv(io.StringIO(text.to_csv(index=False)))
    X["grade"] = pd.Categorical.from_codes(random.integers(0, 4, n_rows), list("wxyz"), True)
    X["member"] = random.random(n_rows) < 0.5
    return X, pd.to_numeric(X.rate, errors="coerce").fillna(0) + random.normal(size=n_rows)


@pytest.mark.parametrize(
    ("feature", "cut", "query", "label"),
    [
        ("rate", 15, "not number > 15", "rate <= 15 or missing"),
        ("rate", "14.5", "not number > 14.5", "rate <= 14.5 or missing"),
        ("rate", np.inf, "number == number", "rate is not missing"),
        ("day", "2024-02-01", "day <= '2024-02-01'", "day <= 2024-02-01"),
        ("day", dt.date(2024, 2, 1), "day <= '2024-02-01'", "day <= 2024-02-01"),
        (1, pd.Timestamp("2024-02-01"), "day <= '2024-02-01'", "day <= 2024-02-01"),
        ("town", {"d", " A"}, "town in ['a', 'd']", "town in {a, d}"),
        ("town", "c", "town == 'c'", "town = c"),
        ("grade", "x", "grade <= 'x'", "grade in {w, x}"),
        ("grade", ["w"], "grade <= 'w'", "grade = w"),
        ("member", [False], "not member", "member = False"),
    ],
)
def test_each_kind_of_cut(feature, cut, query, label):
    X, y = raw_table()
    model = Regressor(max_depth=3).fit(X, y).split(0, feature, X, y, cut)
    left = X.assign(number=pd.to_numeric(X.rate, errors="coerce")).eval(query)
    assert_array_equal(model.apply(X) == 1, left)
    assert_allclose(model.predict(X), y.groupby(left).transform("mean"))
    gain = y.var(ddof=0) * len(y) - ((y - model.predict(X)) ** 2).sum()
    assert (model.splits()["left"][0], model.splits()["gain"][0]) == (label, pytest.approx(gain))


@pytest.mark.parametrize(
    ("feature", "cut", "value"),
    [
        ("sent", "2024-03-20 12:00+01:00", pd.Timestamp("2024-03-20 11:00", tz="UTC")),
        ("seen", np.datetime64("2024-03-01T00:03"), pd.Timestamp("2024-03-01 00:03")),
        ("wait", dt.timedelta(hours=-2), pd.Timedelta(hours=-2)),
    ],
)
def test_cuts_of_times(feature, cut, value):
    X, y = mixed()
    ends = Regressor(missing="surrogate").fit(X, y).split(0, feature, X, y, cut).apply(X)
    known = X[feature].notna()
    assert_array_equal(ends[known] == 1, X[feature][known] <= value)


def test_the_rest_of_the_tree_stays_fixed():
    X, y = raw_table()
    model = Regressor(max_depth=3).fit(X, y)
    edited = model.split(1, "town", X, y).grow(X, y, [2], max_depth=6)
    elsewhere = model.apply(X) >= model.tree_.children_right[0]
    assert_array_equal(edited.predict(X)[elsewhere], model.predict(X)[elsewhere])
    assert edited.get_depth() == 6
    assert (edited.max_depth, model.get_depth()) == (3, 3)


def test_a_forced_split_may_gain_nothing():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10)
    y = X[:, 0] ^ X[:, 1]
    root = Classifier(cp=0.1, prune_by="error").fit(X, y).snip(0)
    for cut in (None, 0):
        assert root.split(0, 1, X, y, cut).grow(X, y).score(X, y) == 1


@pytest.mark.parametrize("options", [{}, {"monotonic_cst": [1]}, {"min_samples_leaf": 9}])
@pytest.mark.parametrize("label", [0, 1])
def test_a_cut_divides_a_node_of_one_class(options, label):
    X = np.arange(20.0)[:, None]
    y, node = X[:, 0] >= 10, 1 + label
    model = Classifier(**options).fit(X, y).split(node, 0, X, y, 10 * label + 2)
    assert_array_equal(model.tree_.n_node_samples[node : node + 3], [10, 3, 7])
    assert_array_equal(model.predict_proba(X)[:, 1], y)


@pytest.mark.parametrize("options", [{}, {"criterion": "absolute_error"}, {"compat": "rpart"}])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_set_of_many_levels_is_obeyed(options, sign):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": [f"s{k}" for k in random.integers(0, 60, 300)]})
    chosen, weight = {f"s{k}" for k in range(0, 60, 3)} & {*X.shop}, np.arange(300) % 5
    y = sign * (random.normal(size=300) + X.shop.isin(chosen) / 3)
    model = Regressor(**options).fit(X, y, weight).split(0, "shop", X, y, chosen, weight)
    assert_array_equal(model.apply(X) == 1, X.shop.isin(chosen))
    assert model.tree_.weighted_n_node_samples[1] == weight[X.shop.isin(chosen)].sum()


def test_weightless_rows_are_counted_on_their_side_of_the_given_cut():
    X, y, weight = np.arange(10.0)[:, None], np.arange(10.0), [1, 1] + [0] * 6 + [1, 1]
    model = Regressor(compat="rpart").fit(X, y, weight).split(0, 0, X, y, 2.5, weight)
    assert_array_equal(model.tree_.n_node_samples, [10, 3, 7])


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "rate", "gamma"])
@pytest.mark.parametrize("compat", [None, "rpart"])
def test_targets_one_ulp_apart_split_on_just_the_listed_features(criterion, compat):
    for seed in range(5):
        random = np.random.default_rng(seed)
        X, y = random.integers(0, 3, (9, 3)), 0.1 + np.spacing(0.1) * random.integers(0, 2, 9)
        model = Regressor(criterion=criterion, monotonic_cst=[1, -1, 0], compat=compat).fit(X, y)
        listed = set(model.candidates(0, X, y)["feature"])
        for name in listed:
            assert model.split(0, name, X, y).nodes()["feature"][0] == name
        for name in {"x0", "x1", "x2"} - listed:
            with pytest.raises(ValueError, match="offers no split"):
                model.split(0, name, X, y)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (Regressor(criterion="poisson", monotonic_cst=[1]), [0, 0, 1, 2], "targets are all 0"),
        (Regressor(criterion="poisson", monotonic_cst=[-1]), [0, 1, 1, 2], "prediction rise"),
    ],
)
def test_a_cut_that_the_criterion_refuses_says_why(model, y, message):
    X = np.arange(4.0)[:, None]
    with pytest.raises(ValueError, match=message):
        model.fit(X, y).split(0, 0, X, y, 1)


def test_candidates_are_the_best_splits_of_a_nodes_rows():
    X, y = mixed(300)
    model = Regressor(max_depth=2, min_samples_leaf=7).fit(X, y)
    table, rows = model.candidates(1, X, y), model.apply(X) <= 3
    assert sorted(table["feature"]) == sorted(X)
    assert (np.diff(table["gain"]) <= 0).all()
    gains = [
        hb.best_split(X[name][rows], y[rows], min_samples_leaf=7).gain for name in table["feature"]
    ]
    assert_allclose(table["gain"], gains)
    assert model.candidates(0, X[:13], y[:13]).n_rows == 0


def test_refresh_gives_the_means_of_new_rows_and_an_empty_node_keeps_its_value():
    (X, y), (new, later) = raw_table(), raw_table(25, seed=1)
    model = Regressor(max_depth=5, cv=3, select=None).fit(X, y)
    fresh, passes = model.refresh(new, later), model.decision_path(new).toarray()
    n = passes.sum(axis=0)
    expected = np.where(
        n > 0, later.to_numpy() @ passes / np.maximum(n, 1), model.nodes()["prediction"]
    )
    assert (n == 0).any()
    assert_allclose(fresh.nodes()["prediction"], expected)
    assert "cv_error" not in fresh.cp_table()


def test_an_edited_survival_tree_has_the_curves_of_its_rows():
    def rows(n_rows, seed):
        X, signal = plain(n_rows, seed)
        return X, np.c_[np.exp(signal / 3), np.arange(n_rows) % 4 > 0]

    (X, y), (new, later), times = rows(120, 0), rows(12, 1), [1.5, 2, 3, 5]
    grown = Regressor(criterion="survival", max_depth=3).fit(X, y).split(0, 1, X, y, 0.5).grow(X, y)
    fresh = grown.refresh(new, later).split(0, 0, new, later).grow(new, later)
    for model, table, follow_up in ((grown, X, y), (fresh, new, later)):
        ends = model.apply(table)
        for leaf in np.unique(ends):
            time, event = follow_up[ends == leaf].T
            curve = stats.ecdf(stats.CensoredData.right_censored(time, event == 0)).sf
            assert_allclose(
                model.predict_survival(table[ends == leaf], times)[0], curve.evaluate(times)
            )
    unreached = ~np.isin(grown.apply(X), grown.apply(new))
    kept = grown.refresh(new, later).grow(new, later).predict_survival(X[unreached], times)
    assert unreached.any()
    assert_array_equal(kept, grown.predict_survival(X[unreached], times))


def test_refresh_keeps_the_classes_that_its_rows_lack():
    X, y = plain()
    model, rows = Classifier(max_depth=3).fit(X, grades(y)), grades(y) != "low"
    fresh = model.refresh(X[rows], grades(y)[rows])
    assert_array_equal(fresh.classes_, model.classes_)
    assert not fresh.predict_proba(X[rows])[:, 1].any()


def test_other_rows_refresh_the_whole_tree_with_a_warning():
    (X, y), (new, later) = plain(), plain(seed=1)
    model = Regressor(max_depth=2).fit(X, y)
    for rows in ((new, later), (X, y + 1)):
        with pytest.warns(UserWarning, match="not the rows that the tree's counts came from"):
            edited = model.split(2, 1, *rows)
        assert edited.to_text() == model.refresh(*rows).split(2, 1, *rows).to_text()


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "rate", "gini"])
def test_constraints_hold_through_every_edit(criterion):
    def rows(seed, slope):
        X, _ = plain(200, seed)
        y = np.random.default_rng(seed).poisson(np.exp(slope * np.nan_to_num(X[:, 0]) + 1))
        return X, y > np.median(y) if criterion == "gini" else y

    (X, y), (new, later) = rows(0, 1), rows(1, -0.2)
    kind = Classifier if criterion == "gini" else Regressor
    model = kind(criterion=criterion, max_depth=2, monotonic_cst=[1, 0, 0]).fit(X, y)
    grown = model.split(0, 0, X, y, 0.5).split(1, 1, X, y, 0.3).grow(X, y, max_depth=6)
    fresh = grown.refresh(new[:60], later[:60])
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 25)] * 3, indexing="ij"), -1).reshape(-1, 3)
    for edited in (grown, fresh, fresh.grow(new[:60], later[:60], max_depth=9)):
        values = edited.tree_.value[edited.apply(grid), 0, -1].reshape(25, -1)
        assert np.diff(values, axis=0).min() >= 0 < np.ptp(values)
    with pytest.raises(ValueError, match="'x0' makes the prediction fall with it"):
        model.refresh(*rows(0, -2)).split(0, 0, *rows(0, -2), cut=0.5)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": 5},
        {"cv": TimeSeriesSplit(3), "select": "1se"},
        {"cv": 4, "weight_type": "counts", "smoothing": "cv"},
        {"max_leaf_nodes": 11},
        {"max_leaf_nodes": 4, "splitter": "lookahead"},
    ],
)
def test_sizes_are_chosen_as_in_a_fit(options):
    (X, y), weight = plain(400), np.arange(400) % 3
    y = y // 2 + np.random.default_rng(0).normal(size=400) / 2
    model = Regressor(**options).fit(X, y, weight)
    assert model.snip(0).grow(X, y, None, weight).to_text() == model.to_text()
    regrown = model.split(0, 2, X, y, 0.5, weight).grow(X, y, None, weight)
    assert 4 <= regrown.get_n_leaves() <= 3 * model.get_n_leaves()


def test_leaves_are_shared_out_best_first():
    X, y = plain(400)
    small, large = (Regressor(max_leaf_nodes=n).fit(X, y) for n in (4, 15))
    assert small.grow(X, y, max_leaf_nodes=15).to_text() == large.to_text()
    assert large.grow(X, y, max_leaf_nodes=4).to_text() == large.to_text()


@pytest.mark.parametrize("limit", [{"max_depth": 3}, {"max_leaf_nodes": 8}])
def test_lookahead_below_a_forced_split_finds_what_greed_cannot(limit):
    X = np.random.default_rng(0).integers(0, 2, (400, 6))
    y = X[:, 1] ^ X[:, 2] ^ X[:, 0]
    forced = Classifier(splitter="lookahead", max_depth=1).fit(X, y).split(0, 0, X, y, 0)
    limit = {"max_depth": None} | limit
    assert forced.grow(X, y, **limit).score(X, y) == 1
    assert forced.grow(X, y, splitter="best", **limit).score(X, y) < 0.9
    smaller = forced.grow(X, y, max_depth=None, max_leaf_nodes=5)
    assert (smaller.tree_.feature[0], smaller.get_n_leaves()) == (0, 5)
    assert smaller.score(X, y) > 0.74


def test_an_rpart_model_takes_the_frame_that_it_was_fitted_on():
    data, y = raw_table()
    data = data.assign(y=y.mask(np.arange(200) % 9 == 0), w=1 + np.arange(200) % 3)
    model = hb.rpart("y ~ . - w", data, weights="w", cp=0.002)
    assert model.snip(0).grow(data, data.y, sample_weight=data.w).to_text() == model.to_text()
    assert_array_equal(model.evaluate(data, data.y, data.w)["n"], model.nodes()["n"])
    cut = float(data.rate[1])
    edited = model.split(0, "rate", data, data.y, cut, data.w)
    assert f"rate< {cut:g}" in edited.to_text()
    assert edited.apply(data[1:2]) == [2]


@pytest.mark.parametrize(
    ("left_side", "target"),
    [
        ("log(y)", lambda data: np.log(data.y)),
        ("factor(k)", lambda data: data.k),
        ("cbind(y, k)", lambda data: data[["y", "k"]]),
        ("Surv(y, k)", lambda data: data[["y", "k"]]),
    ],
)
def test_an_rpart_model_finds_its_response_by_its_formula(left_side, target):
    data, y = raw_table()
    data = data.assign(y=np.exp(y / 9).mask(np.arange(200) % 9 == 0), k=(y % 20 > 9) * 1)
    model = hb.rpart(f"{left_side} ~ rate + factor(member) + town", data)
    assert repr(model.evaluate(data)) == repr(model.evaluate(data, target(data)))
    assert model.evaluate(data).score > 0
    assert model.evaluate(data.assign(y=np.nan, k=np.nan)).score is None
    assert model.snip(0).grow(data).to_text() == model.prune(X=data).to_text() == model.to_text()
    edited = model.split(0, "member", data, cut=[True])
    assert_allclose(edited.refresh(data).tree_.value, edited.tree_.value)


def brier(model, X, y):
    return ((model.predict_proba(X) - (y[:, None] == model.classes_)) ** 2).sum(axis=1)


@pytest.mark.parametrize(
    ("model", "target", "loss"),
    [
        (Regressor(), None, lambda m, X, y: (m.predict(X) - y) ** 2),
        (Regressor(smoothing=3, cv=3), None, lambda m, X, y: (m.predict(X) - y) ** 2),
        (Regressor(criterion="absolute_error"), None, lambda m, X, y: abs(m.predict(X) - y)),
        (Regressor(), lambda y: y * 1e200, lambda m, X, y: ((m.predict(X) - y) / 1e200) ** 2),
        (
            Regressor(criterion="survival"),
            lambda y: np.c_[np.exp(y), y % 1 < 0.8],
            lambda m, X, y: m.residuals(X, y, "deviance") ** 2,
        ),
        (Classifier(), grades, brier),
        (
            Classifier(class_weight={False: 1, True: 4}),
            lambda y: y > 4,
            lambda m, X, y: brier(m, X, y) * (1 + 3 * y),
        ),
        (
            Classifier(prune_by="error", loss_matrix=[[0, 1], [5, 0]], compat="rpart"),
            lambda y: pd.Categorical(np.where(y > 3, "a", "b"), ["b", "a"]),
            lambda m, X, y: m.residuals(X, y),
        ),
    ],
)
def test_pruning_on_rows_takes_the_size_of_least_risk(model, target, loss):
    (X, y), weight = plain(300), np.arange(150) % 3
    y = y + np.random.default_rng(0).normal(size=300)
    y = target(y) if target else y
    model.set_params(min_samples_leaf=3).fit(X[:150], y[:150])
    sizes = [model.prune(n_leaves=n + 1) for n in model.cp_table()["n_splits"]]
    best = sizes[np.argmin([round(weight @ loss(size, X[150:], y[150:]), 9) for size in sizes])]
    found = model.prune(X=X[150:], y=y[150:], sample_weight=weight)
    assert 1 < found.get_n_leaves() == best.get_n_leaves()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m, X, y: m.split(0, "rate", X, y, 99), "'rate' leaves the right side empty"),
        (lambda m, X, y: m.split(0, "rate", X, y, 0), "leaves the left side empty"),
        (lambda m, X, y: m.split(0, "town", X, y, list("abcd")), "right side empty"),
        (lambda m, X, y: m.split(0, "town", X, y, ["a", "q"]), "levels of 'town'.*got 'q'"),
        (lambda m, X, y: m.split(0, "grade", X, y, ["w", "y"]), "on one side of a cut"),
        (lambda m, X, y: m.split(0, "rate", X, y, [1, 2]), "one value of 'rate'"),
        (lambda m, X, y: m.split(0, "rate", X, y, np.nan), "one value of 'rate'"),
        (lambda m, X, y: m.split(0, "day", X, y, "1/2/2024"), "ISO 8601"),
        (lambda m, X, y: m.split(0, "day", X, y, 15), "ISO 8601 text such as"),
        (lambda m, X, y: m.split(0, "Rate", X, y), "'feature'"),
        (lambda m, X, y: m.split(99, "rate", X, y), "'node'"),
        (lambda m, X, y: m.split(0, 4, X, y).split(1, 4, X, y), "offers no split at node 1"),
        (lambda m, X, y: m.candidates(2, X[y > 20], y[y > 20]), "No row of X reaches node 2"),
        (lambda m, X, y: m.grow(X, y, 1), r"snip\(1\) first"),
        (lambda m, X, y: m.grow(X, y, criterion="poisson"), "cannot set 'criterion'"),
        (lambda m, X, y: m.grow(X, y, max_depth=0), "'max_depth'"),
        (lambda m, X, y: m.refresh(X.drop(columns="day"), y), "lacks the column 'day'"),
        (lambda m, X, y: m.refresh(X, y[1:]), "199 rows"),
        (lambda m, X, y: m.set_params(missing="surrogate").grow(X, y), "missing was changed"),
        (lambda m, X, y: m.set_params(monotonic_cst={"rate": -1}).grow(X, y), "call refresh"),
        (lambda m, X, y: m.prune(X=X), "requires y"),
        (lambda m, X, y: m.prune(cp=0.1, y=y), "only with X"),
        (lambda m, X, y: m.prune(X=X, y=y, cp=0.1), "exactly one"),
    ],
)
def test_refusals(edit, message):
    X, y = raw_table()
    with pytest.raises((ValueError, TypeError), match=message):
        edit(Regressor(max_depth=2).fit(X, y), X, y)
