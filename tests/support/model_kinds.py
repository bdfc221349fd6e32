"""One small model of every kind. The saved fixtures depend on this data, so it must not change."""

from functools import cache

import numpy as np
import pandas as pd

import hornbeam as hb

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
TOWNS = [
    "O'Hare",
    'say "hi"',
    "back\\slash'",
    "Zürich 北",
    "",
    "a\nb",
    "50% -- ; ?",
    "PARIS",
    "paris",
]


def mixed(n_rows=120, seed=0):
    """Return a frame with every kind of feature, a sixth of each missing, and a signal in all."""
    random = np.random.RandomState(seed)  # Its stream is the same in every NumPy.
    u = 0.7 * random.random_sample((n_rows, 10)) + 0.3 * random.random_sample((n_rows, 1))
    start, steps = pd.Timestamp("2024-03-01"), (u * 1000).astype(np.int64)
    frame = pd.DataFrame(
        {
            "size": np.round(u[:, 0] * 10 - 5, 1),
            'it\'s "a" `b`': pd.array(steps[:, 1] // 50, "Int64"),
            "member": pd.array(u[:, 2] > 0.5, "boolean"),
            "town": np.array(TOWNS, object)[steps[:, 3] % len(TOWNS)],
            "grade": pd.Categorical.from_codes(steps[:, 4] // 200, list("edcba"), ordered=True),
            "shop": pd.Categorical(steps[:, 5] // 150 * 7 - 14),
            "day": start + pd.to_timedelta(steps[:, 6] // 20, "D"),
            "seen": start + pd.to_timedelta(steps[:, 7] * 333_333, "us"),
            "sent": (start + pd.to_timedelta(steps[:, 8], "h")).tz_localize("UTC"),
            "wait": pd.to_timedelta((steps[:, 9] - 500) * 400_000_001, "us"),
        }
    )
    frame["sent"] = frame["sent"].dt.tz_convert("Europe/Berlin")
    frame = frame.mask(random.random_sample(frame.shape) < 1 / 6)
    frame["day"] = frame["day"].dt.date
    return frame, u.sum(axis=1) + (steps[:, 3] % 2)


def plain(n_rows=120, seed=0):
    """Return a numeric array with some NaN, and a signal."""
    random = np.random.RandomState(seed)
    X = random.random_sample((n_rows, 3))
    return np.where(random.random_sample(X.shape) < 0.1, np.nan, X), 4 * X[:, 0] + 2 * X[:, 1]


def grades(y, labels=("low", "mid", "it's high")):
    return np.array(labels)[np.searchsorted(np.quantile(y, [0.3, 0.7]), y) % len(labels)]


def _rpart(X, y, formula="y ~ .", **arguments):
    declared = pd.Categorical(grades(y), ["mid", "unused", "low", "it's high"])
    data = X.assign(y=declared.insert(0, np.nan)[:-1] if formula == "y ~ ." else y)
    return hb.rpart(formula, data, minsplit=10, **arguments)


def _survival(y):
    return np.column_stack((y + 1, np.arange(len(y)) % 4 > 0))


def _costs():
    return {"priors": [0.2, 0.3, 0.5], "loss_matrix": np.array([[0, 1, 2], [3, 0, 1], [1, 5, 0]])}


SMALL = {"max_leaf_nodes": 8}
# Each is the data, and how to fit it.
KINDS = {
    "array": (plain, lambda X, y: Regressor(**SMALL).fit(X, y)),
    "root": (plain, lambda X, y: Classifier().fit(X, y > -1)),
    "median": (plain, lambda X, y: Regressor(criterion="absolute_error", cp=0.02).fit(X, y)),
    "poisson": (plain, lambda X, y: Regressor(criterion="poisson", **SMALL).fit(X, y // 1)),
    "rate": (plain, lambda X, y: Regressor(criterion="rate", **SMALL).fit(X, y // 1)),
    "survival": (plain, lambda X, y: Regressor(criterion="survival", **SMALL).fit(X, _survival(y))),
    "outputs": (plain, lambda X, y: Regressor(**SMALL).fit(X, np.c_[y, -y * y])),
    "huge": (plain, lambda X, y: Regressor(**SMALL).fit(X, y * 1e200, y * 1e100)),
    "monotonic": (plain, lambda X, y: Classifier(monotonic_cst=(1, 0, 0), **SMALL).fit(X, y > 3)),
    "class_outputs": (
        plain,
        lambda X, y: Classifier(class_weight=[{0: 2.5}, {}], **SMALL).fit(
            X, np.c_[y // 2, y > 3].astype(int)
        ),
    ),
    "costs": (plain, lambda X, y: Classifier(**_costs(), **SMALL).fit(X, grades(y))),
    "frame": (mixed, lambda X, y: Regressor(max_competitors=9, **SMALL).fit(X, y)),
    "selected": (
        mixed,
        lambda X, y: Classifier(criterion="entropy", cv=np.arange(len(y)) % 3, select="min").fit(
            X, pd.Series(grades(y))
        ),
    ),
    "surrogates": (
        mixed,
        lambda X, y: Classifier(missing="surrogate", prune_by="error", **SMALL).fit(X, y > 5.5),
    ),
    "pruned": (mixed, lambda X, y: Regressor(cv=3, select=None).fit(X, y).prune(n_leaves=5)),
    "rpart_class": (mixed, _rpart),
    "rpart_stays": (mixed, lambda X, y: _rpart(X, y, "y ~ . - size", usesurrogate=0).snip([1])),
    "searched": (
        mixed,
        lambda X, y: Classifier(splitter="lookahead", smoothing=9, max_leaf_nodes=4).fit(
            X, grades(y)
        ),
    ),
    "quantile": (
        plain,
        lambda X, y: Regressor(criterion="quantile", quantile=0.8, **SMALL).fit(X, y),
    ),
    "tweedie": (
        plain,
        lambda X, y: Regressor(criterion="tweedie", power=1.3, **SMALL).fit(X, y // 1),
    ),
    "balanced": (plain, lambda X, y: Classifier(class_weight="balanced", **SMALL).fit(X, y > 5)),
}


@cache
def fitted(kind):
    data, fit = KINDS[kind]
    return fit(*data())


def new_rows(kind):
    return KINDS[kind][0](40, seed=1)[0]


def use_in_every_way(model, X):
    """Return what each method makes of the model, as text. Exports may refuse."""
    results = [repr(model), model.to_text(), model.summary(), model.to_dot()]
    results += map(str, (model.cp_table(), model.nodes(), model.splits(), model.rules()))
    results += [model.variable_importance(), model.feature_importances_, model.get_depth()]
    results += [model.prune(n_leaves=2).to_text(), model.prune(cp=0.05).to_text()]
    results += [model.snip([0]).to_text(), model.predict(X), model.apply(X), model.explain(X[:1])]
    for dialect in ("sqlite", "duckdb", "postgresql"):
        try:
            results.append(model.to_sql(dialect, output=0))
        except ValueError as error:
            results.append(error)
    return list(map(str, results))


def answers(model, X):
    """Return what must stay the same in every release, as JSON can hold it."""
    shares = model.predict_proba(X) if isinstance(model, Classifier) else []
    has_curves = model.tree_.curves is not None
    return {
        "estimator": type(model).__name__,
        "apply": model.apply(X).tolist(),
        "predict": model.predict(X).tolist(),
        "predict_proba": [part.tolist() for part in shares],
        "smoothing": model.smoothing_,
        "observed": model.tree_.observed.tolist(),
        "survival": model.predict_survival(X, [2, 4]).tolist() if has_curves else None,
        "cp_table": {name: column.tolist() for name, column in model.cp_table().items()},
    }
