"""Programs that `mypy` checks. An ignored error that does not arise is itself an error."""

import io
from pathlib import Path
from typing import assert_type

import hornbeam as hb

X = [[0.0], [1.0]]


def a_loaded_model_has_the_methods_of_both_estimators(path: Path) -> None:
    hb.load(path).predict_proba(X)
    hb.load("model.hornbeam").predict_survival(X, [1.0])
    hb.load(io.BytesIO()).predict_probability(X)  # type: ignore[attr-defined]
    classifier: hb.DecisionTreeClassifier = hb.load(path)
    with path.open("wb") as file:
        classifier.save(file)
    hb.load(1)  # type: ignore[arg-type]


def options_are_spelt_out() -> None:
    model = hb.ExtraTreeRegressor(criterion="poisson", smoothing="cv", max_features="sqrt")
    assert_type(model.fit(X, [0, 1]).prune(rule="1se"), hb.ExtraTreeRegressor)
    hb.DecisionTreeRegressor(criterion="gini")  # type: ignore[arg-type]
    hb.DecisionTreeClassifier(missing="drop")  # type: ignore[arg-type]
    hb.ExtraTreeClassifier(splitter="worst")  # type: ignore[arg-type]
    hb.rpart("y ~ .", X, method="regression")  # type: ignore[arg-type]
    model.to_sql("oracle")  # type: ignore[arg-type]
