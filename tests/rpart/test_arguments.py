"""The arguments of ``rpart``: R's defaults and couplings, dropped rows, and mistakes."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from support.csv_files import every_reader, through_csv

import hornbeam as hb


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    a, g = rng.normal(size=120), rng.choice(list("uvw"), 120)
    y = a + (g == "v") + rng.normal(size=120) / 2
    labels, status = np.where(y > 0, "yes", "no"), (rng.random(120) < 0.7) * 1
    return pd.DataFrame({"a": a, "g": g, "y": y, "label": labels, "t": np.exp(y), "s": status})


@pytest.mark.parametrize(
    ("controls", "sizes"),
    [
        ({}, (20, 7)),
        ({"minsplit": 40}, (40, 13)),
        ({"minbucket": 10}, (30, 10)),
        ({"minbucket": 2.5}, (7, 2)),
        ({"minsplit": 5, "minbucket": 9}, (5, 9)),
        ({"minsplit": 5, "control": {"minsplit": 60}}, (60, 20)),
    ],
)
def test_sizes_are_coupled_as_in_r(frame, controls, sizes):
    fit = hb.rpart("y ~ a", frame, **controls)
    assert (fit.min_samples_split, fit.min_samples_leaf) == sizes


@pytest.mark.parametrize(
    ("formula", "arguments", "criterion"),
    [
        ("y ~ a", {}, "squared_error"),
        ("s ~ a", {}, "squared_error"),
        ("s ~ a", {"method": "class"}, "gini"),
        ("y ~ a", {"method": "class"}, "gini"),
        ("label ~ a", {"parms": {"split": "info"}}, "entropy"),
        ("s ~ a", {"method": "pois"}, "rate"),
        ("cbind(t, s) ~ a", {}, "rate"),
        ("Surv(t, s) ~ a", {}, "survival"),
    ],
)
def test_the_method_follows_the_response(frame, formula, arguments, criterion):
    assert hb.rpart(formula, frame, **arguments).criterion == criterion


@pytest.mark.parametrize("formula", ["y ~ a + g", "label ~ a + g", "Surv(t, s) ~ a + g"])
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table])
def test_every_library_gives_the_same_summary(frame, formula, convert):
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.15)
    assert hb.rpart(formula, convert(frame)).summary() == hb.rpart(formula, frame).summary()


def test_a_clone_refits_the_same_tree(frame):
    fit = hb.rpart("label ~ a + g", frame, parms={"prior": [0.7, 0.3]}, cost=[2, 1], cp=0)
    assert clone(fit).fit(frame[["a", "g"]], frame["label"]).summary() == fit.summary()


def test_incomplete_rows_are_dropped_and_counted(frame):
    frame.loc[:2, "y"] = np.nan
    frame.loc[10:11, ["a", "g"]] = None
    before = frame.copy()
    fit = hb.rpart("y ~ a + g", frame)
    assert fit.to_text().startswith("n=115 (5 observations deleted due to missingness)")
    assert "5 observations deleted" in fit.prune(cp=0.2).to_text()
    # R keeps a row without predictors if it has a weight, or a column that is subtracted.
    assert "n=117 (3 obs" in hb.rpart("y ~ a + g", frame, weights=np.ones(120)).to_text()
    assert "n=117 (3 obs" in hb.rpart("y ~ . - label - t - s", frame).to_text()
    pd.testing.assert_frame_equal(frame, before)


def test_an_unusable_column_can_be_subtracted():
    frame = pd.DataFrame({"y": [1, 2], "a": [1, None], "notes": [[], {}]})
    assert hb.rpart("y ~ . - notes", frame).feature_names_in_.tolist() == ["a"]


def test_weights_folds_and_subset_line_up_with_the_rows_kept(frame):
    frame["w"], folds = frame["t"], np.arange(120) % 4
    frame.loc[:4, ["y", "w"]] = np.nan
    chosen = frame.index < 100
    expected = hb.rpart("y ~ a", frame[5:100], frame["w"][5:100], xval=folds[5:100]).cp_table()
    for labels in (folds, folds[:100], folds[5:100].tolist()):
        fit = hb.rpart("y ~ a", frame, "w", chosen, xval=labels)
        np.testing.assert_array_equal(fit.cp_table()["cv_error"], expected["cv_error"])
        assert "n=95 (5 obs" in fit.to_text()


def test_cross_validation_is_repeatable_and_optional(frame):
    first, again, other = (
        hb.rpart("y ~ a", frame, random_state=seed).cp_table()["cv_error"].tolist()
        for seed in (None, None, 1)
    )
    assert first == again != other
    for xval in (0, 1):
        assert "cv_error" not in hb.rpart("y ~ a", frame, xval=xval).cp_table()


def test_surv_reads_every_coding_of_status(frame):
    expected = hb.rpart("Surv(t, s) ~ a", frame).to_text()
    for status in (frame["s"] + 1, frame["s"] == 1):
        assert hb.rpart("Surv(t, s) ~ a", frame.assign(s=status)).to_text() == expected


def test_priors_are_in_the_order_of_the_levels(frame):
    frame["label"] = pd.Categorical(frame["label"], ["yes", "no"])
    fit = hb.rpart("label ~ a", frame, parms={"prior": [0.9, 0.1]}, cp=1)
    assert fit.classes_.tolist() == ["no", "yes"]
    np.testing.assert_allclose(fit.predict_proba(frame[:1]), [[0.1, 0.9]])


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ a", {"method": "tree"}, "'method'"),
        ("y ~ a", {"method": "exp"}, "Surv"),
        ("cbind(t, s) ~ a", {"method": "anova"}, "one column"),
        ("label ~ a", {"method": "anova"}, "must hold numbers"),
        ("y ~ a", {"parms": {"split": "gini"}}, "'parms'.*'anova'"),
        ("label ~ a", {"parms": {"shrink": 1}}, "'parms'.*'prior'"),
        ("label ~ a", {"parms": {"prior": [1]}}, "prior"),
        ("y ~ a", {"minsplit": -1}, "'minsplit'"),
        ("y ~ a", {"minbucket": "7"}, "'minbucket'"),
        ("y ~ a", {"maxdepth": 0}, "'maxdepth'"),
        ("y ~ a", {"cp": np.nan}, "'cp'"),
        ("y ~ a", {"usesurrogate": 3}, "'usesurrogate'"),
        ("y ~ a", {"control": {"depth": 3}}, "'control'"),
        ("y ~ a", {"xval": [1, 2]}, "'xval'"),
        ("y ~ a", {"xval": -1}, "'xval'"),
        ("y ~ a", {"cost": [1, 2]}, "feature_costs is cost"),
        ("y ~ a", {"weights": "nope"}, "'weights'"),
        ("y ~ a", {"weights": "g"}, "'weights'"),
        ("y ~ a", {"weights": "a"}, "weights must not be negative"),
        ("y ~ a", {"subset": [1, 2]}, "'subset'"),
        ("y ~ a", {"subset": [False] * 120}, "nothing to fit"),
    ],
)
def test_mistakes_name_the_argument(frame, formula, arguments, message):
    with pytest.raises(ValueError, match=message):
        hb.rpart(formula, frame, **arguments)


def test_data_must_be_a_frame():
    with pytest.raises(TypeError, match="data must be a pandas, polars or pyarrow"):
        hb.rpart("y ~ .", np.zeros((3, 2)))


def test_rows_that_all_err_alike_have_a_standard_error_of_zero():
    j = np.arange(64)
    fit = hb.rpart("y ~ x", pd.DataFrame({"x": j, "y": j // 8}), method="class", xval=j % 10)
    root = {name: column[0] for name, column in fit.cp_table().items()}
    assert (root["cv_error"], root["cv_std"]) == (pytest.approx(64 / 56), 0)


def test_numbered_columns_are_named_by_their_numbers():
    frame = pd.DataFrame(np.arange(120).reshape(40, 3))
    fit = hb.rpart("`2` ~ .", frame)
    assert fit.feature_names_in_.tolist() == ["0", "1"]
    with pytest.warns(UserWarning, match="feature names"):
        by_position = fit.predict(frame.to_numpy()[:, :2])
    np.testing.assert_array_equal(fit.predict(frame), by_position)


@every_reader
@pytest.mark.parametrize("formula", ["s ~ n + a", "Surv(t, s) ~ n + a"])
def test_a_file_with_markers_gives_the_fit_of_the_clean_frame(frame, reader, formula):
    # The only marker of n is in a row that is dropped, and the rest of it is bare digits.
    frame["n"] = (frame["t"] * 10).astype(int)
    clean, raw = frame.astype({"s": float, "n": float}), frame.astype({"s": object, "n": object})
    clean.loc[3, ["s", "n"]], raw.loc[3, ["s", "n"]] = np.nan, "?"
    raw["w"] = " 1"
    clean, raw = through_csv(clean, reader), through_csv(raw, reader)
    expected = hb.rpart(formula, clean).summary()
    assert "1 observation deleted" in expected
    assert hb.rpart(formula, raw).summary() == hb.rpart(formula, raw, "w").summary() == expected


def test_a_response_in_text(frame):
    assert hb.rpart("s ~ a", frame.astype({"s": str})).classes_.tolist() == ["0", "1"]
    frame["y"] = frame["y"].map("{:.1f} kg".format)
    with pytest.raises(ValueError, match="Column 'y' of data"):
        hb.rpart("y ~ a", frame)
    assert hb.rpart("y ~ a", frame, method="class").n_classes_ == frame["y"].nunique()


def test_rows_can_be_dropped_from_arrow_string_views(frame):
    frame.loc[0, "y"] = np.nan
    table = pa.table(frame).set_column(1, "g", pa.array(frame["g"].tolist(), pa.string_view()))
    assert hb.rpart("y ~ a + g", table).summary() == hb.rpart("y ~ a + g", frame).summary()


@pytest.mark.parametrize("cost", [[2, 9, 1], {"a": 2, "id": 9}])
def test_an_identifier_is_left_out(frame, cost):
    frame["id"] = [f"p{k}" for k in range(120)]
    with pytest.warns(UserWarning, match="identifier, 'id'"):
        fit = hb.rpart("y ~ a + id + g", frame, cost=cost)
    assert fit.to_text() == hb.rpart("y ~ a + g", frame, cost=[2, 1]).to_text()
    assert "identifiers: id" in pickle.loads(pickle.dumps(fit.prune(cp=0.1))).summary()
    with pytest.raises(ValueError, match="Every predictor is an identifier"):
        hb.rpart("y ~ id", frame)


@pytest.mark.parametrize(("n_alone", "n_pairs"), [(50, 0), (60, 30)])
def test_fewer_levels_or_lone_rows_make_no_identifier(frame, n_alone, n_pairs):
    ids = [f"p{k}" for k in [*range(n_alone + n_pairs), *range(n_pairs)]]
    assert hb.rpart("y ~ a + id", frame[: len(ids)].assign(id=ids)).n_features_in_ == 2
