"""Views under other names are the views of a model fitted under those names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from support.mixed_frame import mixed_frame

import hornbeam as hb


def views(model, **names):
    picture = model.plot(ax=Figure().add_subplot(), **names)
    texts = model.to_text(**names), model.summary(**names), model.to_dot(**names)
    return [*texts, model.rules(**names).to_text(), [text.get_text() for text in picture.texts]]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, dict])
def test_names_are_shown_in_every_view(form):
    X, y = mixed_frame()
    labels, words = (y > np.median(y)).astype(int), ["bad", "good"]
    options = {"max_depth": 2, "missing": "surrogate"}
    model = hb.DecisionTreeClassifier(**options).fit(X, labels)
    twin = hb.DecisionTreeClassifier(**options).fit(X.add_suffix("!"), np.array(words)[labels])
    features = [f"{name}!" for name in X]
    if form is dict:
        features, words = zip(X, features, strict=True), enumerate(words)
    assert views(model, feature_names=form(features), class_names=form(words)) == views(twin)
    assert list(model.feature_names_in_) == list(X) and model.classes_.tolist() == [0, 1]


def test_a_dict_renames_only_what_it_names_and_each_output_has_its_classes():
    model = hb.DecisionTreeClassifier().fit([[0, 0], [0, 1]], [[0, 5], [1, 6]])
    rules = model.rules(feature_names={"x1": "age"}, class_names=[{1: "yes"}, ["a", "b"]])
    assert rules["rule"].tolist() == ["age <= 0.5", "age > 0.5"]
    assert rules["prediction_0"].tolist() == ["0", "yes"] and rules["p_1(b)"].tolist() == [0, 1]


@pytest.mark.parametrize("argument", ["feature_names", "class_names"])
@pytest.mark.parametrize("names", [["a"], ["a", "a"], "ab", {"a", "b"}, {"z": "a"}, 3])
def test_bad_names_are_refused(argument, names):
    with pytest.raises(ValueError, match=argument):
        hb.DecisionTreeClassifier().fit([[0, 0], [0, 1]], [0, 1]).to_text(**{argument: names})


def test_digits_round_cuts_and_predictions():
    model = hb.DecisionTreeRegressor().fit([[0], [2 / 3]], [0, 2 / 7])
    assert model.rules(digits=2)["rule"][0] == "x0 <= 0.33"
    assert '"x0 <= 0.33"' in model.to_dot(digits=2) and "\\n0.29\\n" in model.to_dot(digits=2)


@pytest.mark.parametrize("series", [pd.Series, lambda y, name: pl.Series(name, y)])
def test_the_name_of_the_target_outlives_pruning_and_saving(series, tmp_path):
    X, y = mixed_frame()
    model = hb.DecisionTreeRegressor(max_depth=2).fit(X, series(y, name="price"))
    model.prune(n_leaves=2).save(tmp_path / "model")
    assert "<h1>Mean of price</h1>" in hb.load(tmp_path / "model").to_html()
    assert "<h1>Mean of y</h1>" in model.fit(X, y).to_html()
    model.fit(X, pd.DataFrame({"a": y, "b": -y}))
    assert "<h1>Mean of b</h1>" in model.to_html(output=1)
    assert "<h1>Mean of age</h1>" in hb.rpart("age ~ visits", X).to_html()
