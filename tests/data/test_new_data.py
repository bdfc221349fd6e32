"""New rows are matched to the training data, however each was read."""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from support.csv_files import READERS, every_reader, through_csv

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
UNSEEN = -1


def level_finder(levels, **params):
    """Return a tree that predicts the position of each level, and UNSEEN for a missing value."""
    X = pd.DataFrame({"x": pd.Series([*levels, None], dtype=object)})
    return Regressor(categorical_features=["x"], **params).fit(X, [*range(len(levels)), UNSEEN])


def frame(values):
    return pd.DataFrame({"x": values})


@pytest.mark.filterwarnings("ignore:Column 'x' of X mostly")
@pytest.mark.parametrize(
    ("levels", "new", "expected"),
    [
        ([" free", "Pro"], ["free", "PRO ", "pr o"], [0, 1, UNSEEN]),
        (["PARIS", "paris"], ["paris", "Paris"], [1, UNSEEN]),
        (["007", "010", "A1"], [7, 10, 1], [0, 1, UNSEEN]),
        (["007", "010"], [7.0, np.nan], [0, UNSEEN]),
        (["007", "07", "1"], [7, 1], [UNSEEN, 2]),
        (["007", "1"], ["7", "1"], [UNSEEN, 1]),
        ([7, 2**60 + 1], ["007", f" {2**60 + 1}", str(2**60), "?"], [0, 1, UNSEEN, UNSEEN]),
        (["0001-01-01T00:00+05:00", "b"], ["c", "B"], [UNSEEN, 1]),
        (["False", " true"], [True, False], [1, 0]),
        ([False, True], ["TRUE", "false ", "NA"], [1, 0, UNSEEN]),
        (
            ["2024-01-01T10:00", "2024-01-02"],
            np.array(["2024-01-01T10", "2024-01-02"], "M8[s]"),
            [0, 1],
        ),
        ([pd.Timestamp("2024-01-01 10:00")], ["2024-01-01T10:00:00.000"], [0]),
        ([0.1, 1 / 3, 0.5], np.float32([0.1, 1 / 3, 0.5]), [0, 1, 2]),
        ([0.1, 1 / 3, 0.5], np.float16([0.1, 1 / 3, 0.5]), [0, 1, 2]),
        (np.float32([0.1, 0.5]).tolist(), [0.1, 0.5, 0.5001, 0.1001], [0, 1, UNSEEN, UNSEEN]),
        ([1e6 + 0.01, 2**24], [1e6 + 0.02, 2**24 + 1], [UNSEEN, UNSEEN]),
    ],
)
def test_other_spellings_of_a_level(levels, new, expected):
    assert level_finder(levels).predict(frame(new)).tolist() == expected


def test_explain_matches_as_predict_does():
    model = level_finder([" free", "Pro"])
    assert str(model.explain({"x": "PRO "})) == str(model.explain(["Pro"]))
    assert model.explain({"x": "PRO "})["prediction"][-1] == 1


def as_text(file):
    return pl.read_csv(file, infer_schema_length=0)


def with_dates(file):
    return pl.read_csv(file, try_parse_dates=True)


@pytest.mark.parametrize(
    "cells",
    [
        [" 1", " 20", " 3"],
        ["1.5", "NA", "0.5"],
        ["True", "False"],
        ["true", "NA", "FALSE"],
        ["007", "010", "002"],
        ["2024-01-31", "2023-05-01"],
        ["2024-01-31T10:00:00Z", "2024-01-31T10:00:01Z"],
        ["10:30:00", "09:15:00"],
        ["NA", "EU", "EU", "EU", "AS", "AS"],
        ["Brick", "Brick", "None", "Stone", "Stone"],
    ],
    ids=" ".join,
)
def test_files_that_were_read_in_different_ways_agree(cells):
    y = np.unique(cells, return_inverse=True)[1]
    for first, second in itertools.product([*READERS.values(), as_text, with_dates], repeat=2):
        model = Regressor(handle_unknown="error").fit(through_csv({"x": cells}, first), y)
        assert_array_equal(model.predict(through_csv({"x": cells}, second)), y)


def test_missing_values_keep_their_own_side_beside_a_marker():
    assert level_finder(["NA", "EU"]).predict(frame(["NA", None, "EU"])).tolist() == [0, UNSEEN, 1]


@every_reader
def test_the_batch_does_not_decide(reader):
    model = Regressor().fit(through_csv({"x": ["1", "2", "many"]}, reader), [1, 2, 3])
    assert model.predict(through_csv({"x": [2, 1]}, reader)).tolist() == [2, 1]
    model = Regressor().fit(frame([1, 20, np.nan]), [1, 2, 3])
    assert model.predict(frame(["020", "1"])).tolist() == [2, 1]
    assert model.predict(frame(["?"])).tolist() == [3]


@pytest.mark.parametrize(
    ("fitted", "new", "message"),
    [
        ([1, 2], ["1", "1,5"], "'1,5'"),
        ([1, 2], ["2024-01-01"], "'2024-01-01'"),
        ([True, False], ["yes"], "'yes'"),
        (["2024-01-01", "2025-01-01"], ["2024-01-01", "01/02/2024"], "'01/02/2024'"),
        (["2024-01-01", "2025-01-01"], ["2024-01-01T00:00Z"], "time zone"),
        (["2024-01-01", "2025-01-01"], [20240101], "numbers"),
        (["free", "pro"], pd.to_datetime(["2024-01-01"]), "same type"),
        (["no", "yes"], [True], "same type"),
        (pd.Categorical([1, 2]), ["one"], "same type"),
    ],
)
def test_anything_else_names_the_column(fitted, new, message):
    with pytest.raises(ValueError, match=f"Column 'x' of X .*{message}"):
        Regressor().fit(frame(fitted), [0, 1]).predict(frame(new))


def test_a_flood_of_unseen_levels_is_reported_at_the_callers_line():
    model = level_finder(["free", "pro"])
    with pytest.warns(UserWarning, match="Column 'x' .*'gold'") as caught:
        model.score(frame(["gold", "gold", "pro", None, None]), range(5))
    assert [warning.filename for warning in caught] == [__file__]
    quiet = pd.Categorical(["gold", "pro", "?", "?"], ["gold", "pro", "?", "a", "b"])
    assert model.predict(frame(quiet)).tolist() == [UNSEEN, 1, UNSEEN, UNSEEN]


def test_a_column_that_is_only_a_surrogate_is_not_reported():
    X = pd.DataFrame({"a": [0, 1], "x": ["u", "v"]})
    model = Regressor(missing="surrogate", feature_costs=[1, 2]).fit(X, [0, 1])
    assert model.predict(X.assign(x="new")).tolist() == [0, 1]


def test_unseen_levels_can_be_errors():
    model = level_finder(["free", "pro"], handle_unknown="error")
    assert model.predict(frame(["PRO", None, "NA"])).tolist() == [1, UNSEEN, UNSEEN]
    for method in model.predict, model.apply, model.prune(n_leaves=2).predict:
        with pytest.raises(ValueError, match=r"Column 'x' .*'gold'.*handle_unknown"):
            method(frame(["pro", "pro", "gold"]))
    for row in {"x": "gold"}, ["gold"], frame(["gold"]):
        with pytest.raises(ValueError, match=r"'gold'.*handle_unknown"):
            model.explain(row)


def test_score_matches_labels_as_levels_are_matched():
    X = [[0], [1]]
    assert Classifier().fit(X, [" low", " high"]).score(X, ["low", "high."]) == 0.5
    assert Classifier().fit(X, [0, 1]).score(X, [" 0", " 1"]) == 1
    assert Classifier().fit(X, ["False", "True"]).score(X, [False, True]) == 1
    with pytest.raises(ValueError, match=r"'low\.'.*none of which"):
        Classifier().fit(X, ["low", "high"]).score(X, ["low.", "high."])


@pytest.fixture
def named():
    X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    return Regressor().fit(X, [0, 1, 2, 3]), X.assign(extra="z")[["b", "extra", "a"]]


def test_rows_with_names_are_matched_by_them(named):
    model, X = named
    series = [row for _, row in X.iterrows()]
    for rows in X.to_dict("records"), series, list(X.itertuples()):
        assert model.predict(rows).tolist() == [0, 1, 2, 3]
        assert model.predict(rows[2]).tolist() == [2]
    assert model.predict([series[1], series[2][::-1]]).tolist() == [1, 2]
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        model.predict([{"a": 0, "b": 1}, {"a": 0}])
    with pytest.raises(ValueError, match="Only some rows"):
        model.predict([{"a": 0, "b": 1}, [0, 1]])


@pytest.mark.parametrize("hold", [list, np.array, pd.DataFrame, lambda x: [pd.Series(x[0])]])
def test_rows_without_names_get_a_warning(named, hold):
    with pytest.warns(UserWarning, match="X does not have valid feature names") as caught:
        assert named[0].predict(hold([[1, 0]])).tolist() == [2]
    assert len(caught) == 1


def test_a_header_in_another_spelling_is_pointed_out(named):
    with pytest.raises(ValueError, match=r"lacks the column 'a'.*Rename ' A'"):
        named[0].predict(named[1].rename(columns={"a": " A"}))


def test_a_dask_array_gets_one_warning_and_its_tasks_none(named):
    da = pytest.importorskip("dask.array")
    with pytest.warns(UserWarning, match="valid feature names") as caught:
        lazy = named[0].predict(da.from_array(np.array([[1, 0], [0, 1]]), 1))
    assert len(caught) == 1
    assert lazy.compute(scheduler="sync").tolist() == [2, 1]


def test_feature_names_can_be_set(named):
    model, _ = named
    model.feature_names_in_ = np.array(["c", "d"])
    assert model.predict({"d": 0, "c": 1}).tolist() == [2]
    with pytest.raises(ValueError, match="feature_names_in_"):
        model.feature_names_in_ = ["c", "c"]
    model.feature_names_in_ = None
    assert not hasattr(model, "feature_names_in_")
    assert model.predict([[1, 0]]).tolist() == [2]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_shaps_kernel_explainer(named):
    shap = pytest.importorskip("shap")
    model, X = named[0], named[1][["a", "b"]]
    values = shap.KernelExplainer(model.predict, X).shap_values(X, silent=True)
    np.testing.assert_allclose(values, (X - 0.5) * [2, 1])
    assert model.feature_names_in_.tolist() == ["a", "b"]


def test_a_status_of_1_and_2_is_read_alike_everywhere():
    random = np.random.default_rng(0)
    X, y = random.random((80, 1)), np.c_[random.exponential(size=80), random.integers(0, 2, 80)]
    shifted = y + np.array([0, 1])
    usual, other = (Regressor(criterion="survival", max_depth=2).fit(X, v) for v in (y, shifted))
    other = pickle.loads(pickle.dumps(other))
    assert other.score(X, shifted) == other.score(X, y) == usual.score(X, y)
    assert_array_equal(hb.cv_predict(other, X, shifted), hb.cv_predict(usual, X, y))
    for rows in y[:, 1] == 0, y[:, 1] == 1:  # Each status alone, which only the fit can tell.
        assert_array_equal(
            other.residuals(X[rows], shifted[rows]), usual.residuals(X[rows], y[rows])
        )
    with pytest.raises(ValueError, match="status"):
        other.score(X[:3], [[1, 0], [1, 1], [1, 2]])


def test_an_error_in_a_named_row_names_the_column():
    model = hb.DecisionTreeRegressor().fit(pd.DataFrame({"a": [0, 0], "b": [0, 1]}), [0, 1])
    with pytest.raises(ValueError, match="Column 'b' of row"):
        model.explain({"a": 0, "b": "many"})


def test_a_few_rows_of_mixed_types_go_where_many_do():
    values = np.random.default_rng(0).normal(size=(4, 5000))
    types = {"a": values[0].astype("f4"), "b": (values[1] * 2**60).astype("i8"), "c": values[2] > 0}
    X = pd.DataFrame(types)
    model = hb.DecisionTreeRegressor().fit(X, values[3])
    assert model.apply(X[:1000]).tolist() == model.apply(X)[:1000].tolist()


def incomes():
    """Return whole numbers as a reader leaves them for one "?", and a target that follows them."""
    values = np.random.default_rng(0).integers(100, 700, 600)
    return frame(["?", *map(str, values[1:])]), values / 10


@pytest.mark.parametrize(
    ("fitted", "new", "clean"),
    [
        (["?", "1", "5", "30"], ["1", "5", "30"], [1, 5, 30]),
        ([1, 5, 30], pd.Categorical(["1", "5", "30"]), [1, 5, 30]),
        (["x", "1.5", "2.5", "3.5"], ["1.5", "2.5", "3.5"], list("abc")),
        (["01", "02", "03"], [1, 2, 3], list("abc")),
        ([True, False], ["true", "false", "?"], [1, 0, np.nan]),
        (pd.Categorical(list("lmh"), list("lmh"), ordered=True), ["l", "m", "h"], [0, 1, 2]),
    ],
)
@pytest.mark.parametrize("hold", [frame, lambda x: frame(x).set_axis([0], axis=1)])
def test_resampling_reads_columns_as_the_fit_did(fitted, new, clean, hold):
    model = Regressor(max_depth=1).fit(hold(fitted), np.arange(len(fitted)))
    rows = np.arange(60) % 3
    X, expected = hold(new).iloc[rows], hold(clean).iloc[rows]
    # A subset of levels can set the middle value apart, and a threshold cannot.
    y = np.array([1.0, 9.0, 0.0])[rows]
    unfitted = Regressor(max_depth=1)
    assert_array_equal(hb.cv_predict(model, X, y, cp=0), hb.cv_predict(unfitted, expected, y, cp=0))
    cuts = [hb.stability(*pair, y, n_trees=3) for pair in ((model, X), (unfitted, expected))]
    assert_array_equal(*(pd.isna(table["threshold_50"]) for table in cuts))


def test_bare_digits_are_numbers_to_every_method_if_they_were_at_fit():
    X, y = incomes()
    model = Regressor(max_depth=4).fit(X, y)
    text, y = X[1:], y[1:]
    for call in (
        model.predict,
        model.apply,
        lambda X: model.score(X, y),
        lambda X: model.residuals(X, y),
        lambda X: model.decision_path(X).indices,
        lambda X: str(model.explain(X[:1])),
        lambda X: hb.cv_predict(model, X, y, cp=0),
        lambda X: str(hb.stability(model, X, y, n_trees=3)),
    ):
        assert_array_equal(call(text), call(text.astype(int)))


@pytest.mark.parametrize(
    "fit", [Regressor().fit, lambda X, y: hb.rpart("y ~ x", X.assign(y=y), xval=0)]
)
def test_a_fit_warns_of_numbers_whose_marker_went_with_other_rows(fit):
    X, y = incomes()
    with pytest.warns(UserWarning, match="'x' of .* whole numbers as text.* na_values"):
        fit(X[1:], y[1:])
    # The whole column, a declared category, codes and a few values pass quietly.
    fit(X, y)
    for quiet in (X[1:].astype("category"), "0" + X[1:], frame(X["x"][1:].str[0])):
        fit(quiet, y[1:])
