"""The plots of error, importance, gain and the partition show the model's own numbers."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from support.mixed_frame import mixed_frame, thirds

import hornbeam as hb


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label))


@pytest.mark.parametrize("min_samples_leaf", [1, 20])
def test_plot_cp_marks_the_smallest_tree_under_the_one_se_line(min_samples_leaf):
    model = hb.DecisionTreeRegressor(cv=5, select="1se", min_samples_leaf=min_samples_leaf)
    model.fit(*mixed_frame())
    table, ax = model.cp_table(), model.plot_cp()
    ax.figure.canvas.draw()
    best = table["cv_error"].argmin()
    limit = table["cv_error"][best] + table["cv_std"][best]
    chosen = np.argmax(table["cv_error"] <= limit)
    assert line(ax, "minimum + 1 SE").get_ydata()[0] == limit
    for label in ("1-SE choice", "this tree"):
        assert line(ax, label).get_ydata() == [table["cv_error"][chosen]]
        assert line(ax, label).get_label().endswith(f" {table['n_splits'][chosen] + 1} leaves")


def test_plot_cp_without_folds_shows_the_training_error():
    model = hb.DecisionTreeRegressor(max_depth=3).fit(*mixed_frame())
    drawn = line(model.plot_cp(), "training").get_ydata()
    assert np.array_equal(drawn, model.cp_table()["rel_error"])


def test_importance_bars_are_percentages_in_order():
    model = hb.DecisionTreeRegressor(max_depth=4).fit(*mixed_frame())
    importance, ax = pd.Series(model.variable_importance()), model.plot_importance(max_features=3)
    assert [text.get_text() for text in ax.get_yticklabels()] == list(importance.index[:3])
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == pytest.approx(list(100 * importance[:3] / importance.sum()))


def test_steps_are_the_predictions():
    x = np.random.default_rng(0).random((200, 1))
    model = hb.DecisionTreeRegressor(max_depth=3).fit(x, np.sin(6 * x[:, 0]))
    values, edges, _ = model.plot_partition(x, np.sin(6 * x[:, 0])).patches[0].get_data()
    assert len(values) == 8
    assert np.array_equal(values, model.predict((edges[1:, None] + edges[:-1, None]) / 2))


def test_regions_are_the_predictions():
    X, y = mixed_frame(missing=0)
    X = X[["age", "city"]]
    model = hb.DecisionTreeClassifier(max_depth=4).fit(X, thirds(y))
    ax = model.plot_partition(X, thirds(y), ["age", "city"])
    mesh = next(drawn for drawn in ax.collections if isinstance(drawn, QuadMesh))
    corners, cities = mesh.get_coordinates(), [text.get_text() for text in ax.get_yticklabels()]
    age, city = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2).T
    centres = pd.DataFrame({"age": age, "city": np.array(cities)[city.astype(int)]})
    assert np.array_equal(model.classes_[mesh.get_array().ravel()], model.predict(centres))


def test_other_features_are_averaged_out_and_the_plot_says_so():
    X = np.array([[0, 0], [0, 1], [0, 1], [0, 1], [1, 0], [1, 1], [1, 1], [1, 1]])
    ax = hb.DecisionTreeRegressor().fit(X, X @ [1, 8]).plot_partition(X, X @ [1, 8], 0)
    assert ax.patches[0].get_data().values.tolist() == [6, 7]
    assert "averaged" in ax.get_title("left")


@pytest.mark.parametrize("features", ["joined", "plan", ["wait", "member"], ["age", "joined"]])
@pytest.mark.parametrize("is_class", [False, True])
def test_every_kind_of_feature_has_an_axis_with_the_data_on_it(features, is_class):
    X, y = mixed_frame()
    estimator = hb.DecisionTreeClassifier if is_class else hb.DecisionTreeRegressor
    y = thirds(y) if is_class else y
    ax = estimator(max_depth=4).fit(X, y).plot_partition(X, y, features)
    ax.figure.canvas.draw()
    assert ax.get_xlabel().startswith(np.ravel(features)[0])
    assert ax.dataLim.intervalx == pytest.approx(ax.get_xlim())


@pytest.mark.parametrize("features", ["agee", ["age", "age"], [], [0, 1, 2], 99])
def test_bad_features_are_refused(features):
    X, y = mixed_frame()
    with pytest.raises(ValueError, match="'features'"):
        hb.DecisionTreeRegressor(max_depth=1).fit(X, y).plot_partition(X, y, features)


def test_the_profile_marks_the_best_threshold():
    x = np.arange(30)
    curve, best = hb.split_profile(x, 1.0 * (x > 11)).plot().lines
    assert np.array_equal(curve.get_xdata(), x[1:] - 0.5)
    assert best.get_xdata() == [11.5]


@pytest.mark.parametrize("name", ["age", "plan", "member", "joined", "wait"])
def test_the_profile_of_every_ordered_kind_draws(name):
    X, y = mixed_frame()
    profile = hb.split_profile(X[name], y)
    ax = profile.plot()
    ax.figure.canvas.draw()
    assert ax.get_xlabel().startswith(f"threshold of {name}")
    assert ax.lines[1].get_ydata()[0] == profile["gain"].max()


def test_regions_of_two_categories_are_the_predictions():
    X, y = mixed_frame(missing=0)
    X = X[["city"]].assign(visits=X.visits.astype(str))
    model = hb.DecisionTreeRegressor(max_depth=4).fit(X, y)
    ax = model.plot_partition(X, y, ["city", "visits"])
    names = [[text.get_text() for text in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis)]
    mesh, pairs = ax.collections[0], pd.MultiIndex.from_product(names)
    cells = pairs.to_frame(name=["visits", "city"])
    assert np.array_equal(mesh.get_array().ravel(), model.predict(cells))


@pytest.mark.parametrize(
    "x",
    [
        np.repeat([-1.79e308, 1, 2, 1.79e308], 5),
        np.repeat(np.array(["0001-01-01", "2020-01-01", "2021-01-01", "9999-12-31"], "M8[s]"), 5),
        np.repeat(np.array(["2019-01-01", "2020-01-01", "2021-01-01", "9999-12-31"], "M8[s]"), 5),
    ],
)
def test_placeholders_at_the_ends_of_a_type_do_not_break_the_axis(x):
    X, y = pd.DataFrame({"x": x, "z": np.arange(20) % 2}), np.arange(20) // 5
    model = hb.DecisionTreeRegressor().fit(X, y)
    charts = [model.plot_partition(X, y, features) for features in ("x", ["z", "x"])]
    for ax in [*charts, hb.split_profile(X["x"], y).plot()]:
        ax.figure.draw_without_rendering()
        assert np.isfinite(ax.axis()).all()


def test_targets_too_large_to_draw_are_refused():
    X, y = [[0], [1]], [-1.7e308, 1.7e308]
    with pytest.raises(ValueError, match="rescale y"):
        hb.DecisionTreeRegressor().fit(X, y).plot_partition(X, y)


@pytest.mark.parametrize("method", ["plot_importance", "plot_partition"])
def test_names_stay_text_on_axes_that_are_shared_before_or_after(method):
    name = r"$\x{$"  # As mathematics this would not parse, and drawing would fail.
    X, y = pd.DataFrame({"z": [0, 0, 0, 1], name: ["a", name] * 2}), [0, 5, 0, 6]
    figure = Figure()
    before = figure.add_subplot(131)
    ax = figure.add_subplot(132, sharey=before)
    arguments = (X, y, ["z", name]) if method == "plot_partition" else ()
    getattr(hb.DecisionTreeRegressor().fit(X, y), method)(*arguments, ax=ax)
    figure.add_subplot(133, sharey=ax)
    figure.draw_without_rendering()
    for shared in figure.axes[:2] + figure.axes[-1:]:
        assert name in [text.get_text() for text in shared.get_yticklabels()]


@pytest.mark.parametrize("estimator", [hb.DecisionTreeRegressor, hb.DecisionTreeClassifier])
def test_views_of_rows_skip_the_columns_that_predict_skips(estimator):
    X = pd.DataFrame({"x": np.arange(8.0), "spare": 1.0, "note": np.nan})
    y = np.arange(8) // 4
    model, new = estimator().fit(X, y), X.assign(note="late")
    assert model.predict(new).tolist() == y.tolist()
    for row in (new.iloc[[7]], new.iloc[7], new.iloc[7].to_dict(), [7.0, 1.0, "late"]):
        assert model.explain(row)["node"].tolist() == [0, 2]
        boxes = model.plot(highlight=row).patches
        assert [box.get_gid() for box in boxes if box.get_linewidth() > 1] == ["node-0", "node-2"]
    if estimator is hb.DecisionTreeRegressor:
        texts = [text.get_text() for text in model.plot(new, y, distributions=True).texts]
        assert "Histograms run from 0 to 1" in texts
    assert model.plot_partition(new, y, ["x", "spare"]).get_ylabel() == "spare"
    with pytest.raises(ValueError, match="'note' of X holds text"):
        model.plot_partition(new, y, "note")


@pytest.mark.parametrize("kind", ["rare class", "survival"])
def test_regions_are_shaded_across_the_range_of_their_predictions(kind):
    random = np.random.default_rng(0)
    X = random.random((2000, 2))
    if kind == "survival":
        y = np.c_[random.exponential(1 / (0.2 + X.sum(axis=1))), random.random(2000) < 0.7]
        model = hb.DecisionTreeRegressor(criterion="survival", max_depth=2).fit(X, y)
        predicted = model.predict(X)
    else:
        y = random.random(2000) < X.sum(axis=1) / 10
        model = hb.DecisionTreeClassifier(max_depth=2, min_samples_leaf=200).fit(X, y)
        predicted = model.predict_proba(X)[:, 1]
    mesh = model.plot_partition(X, y, [0, 1]).collections[0]
    assert np.array_equal(np.unique(mesh.get_array()), np.unique(predicted))
    assert mesh.get_clim() == (predicted.min(), predicted.max())


@pytest.mark.parametrize("features", [["shop"], ["shop", "x"], ["x", "shop"]])
def test_many_levels_are_sorted_by_prediction_and_keep_their_rows_and_names(features):
    effects = np.random.default_rng(0).permutation(28)
    X = pd.DataFrame({"shop": [f"the shop at number {k}" for k in effects.argsort()], "x": 1.0})
    model = hb.DecisionTreeRegressor(regularize_levels=False).fit(X, np.arange(28))
    ax, k = model.plot_partition(X, np.arange(28), features), features.index("shop")
    ax.figure.canvas.draw()
    labels = (ax.xaxis, ax.yaxis)[k].get_ticklabels()
    assert [label.get_text() for label in labels] == X.shop.tolist()
    frames = [label.get_window_extent().padded(-0.5) for label in labels]
    assert all(frame.count_overlaps(frames) == 1 for frame in frames)
    if len(features) == 1:
        drawn, (x, y) = ax.patches[0].get_data().values, ax.collections[0].get_offsets().T
    else:
        mesh, dots = ax.collections[:2]
        drawn, x, y = mesh.get_array().ravel(), dots.get_offsets()[:, k], dots.get_array()
    assert np.array_equal(drawn, np.arange(28)) and np.array_equal(x.round(), y)


def test_an_rpart_model_draws_the_rows_of_a_frame_that_have_its_response():
    data = pd.DataFrame({"x": np.arange(40.0), "y": np.exp(np.arange(40) // 20)})
    data.loc[3, "y"] = np.nan
    model = hb.rpart("log(y) ~ x", data)
    x, y = model.plot_partition(data).collections[0].get_offsets().T
    assert sorted(x) == data.dropna().x.tolist() and np.allclose(y, x // 20)
    texts = [text.get_text() for text in model.plot(data, distributions=True).texts]
    assert "Histograms run from 0 to 1" in texts
