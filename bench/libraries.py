"""Each library's one tree, at its fastest settings, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bench.data import as_factors, as_pandas


@dataclass(frozen=True)
class Growth:
    """How the tree is grown. `extra` holds further parameters under scikit-learn's names."""

    criterion: str = "squared_error"
    depth: int | None = 10
    leaf: int = 7
    max_leaves: int | None = None
    threads: int = 1
    extra: dict = field(default_factory=dict)

    @property
    def classifies(self):
        return self.criterion in ("gini", "entropy")


class Library(NamedTuple):
    """`accept` turns X into a container that the library takes, and `bin` turns X, y and the
    weights into the arguments of `fit`. Neither is timed.
    """

    fit: Callable[..., Any]
    leaves: Callable[[Any, Any, Any, Any], Any]
    predict: Callable[[Any, Any], Any]
    accept: Callable[[Any], Any] = lambda X: X
    bin: Callable[[Any, Any, Any], tuple] = lambda *data: data


def is_frame(X):
    return hasattr(X, "columns")


def estimator(module, growth, **more):
    kind = module.DecisionTreeClassifier if growth.classifies else module.DecisionTreeRegressor
    model = kind(
        criterion=growth.criterion,
        max_depth=growth.depth,
        min_samples_leaf=growth.leaf,
        max_leaf_nodes=growth.max_leaves,
        random_state=0,
        **growth.extra,
        **more,
    )
    predict = kind.predict_proba if growth.classifies else kind.predict
    return Library(model.fit, lambda model, X, y, w: model.apply(X), predict)


def hornbeam(growth):
    import hornbeam

    return estimator(hornbeam, growth, n_jobs=growth.threads)


def sklearn(growth):
    from sklearn import tree

    return estimator(tree, growth)


def onnx(growth):
    """scikit-learn's tree, compiled for ONNX Runtime."""
    import onnxruntime
    from skl2onnx import to_onnx

    source = sklearn(growth)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = growth.threads
    # Idle threads would otherwise spin during the next entrant's turn.
    settings.add_session_config_entry("session.force_spinning_stop", "1")

    def narrow(X):
        return np.asarray(X, np.float32)

    def fit(X, y, w):
        tree = source.fit(X, y, w)
        with np.errstate(over="ignore"):  # ONNX keeps the leaves' values in float32.
            graph = to_onnx(
                tree, narrow(X)[:1], options={"zipmap": False} if growth.classifies else None
            )
        return tree, onnxruntime.InferenceSession(graph.SerializeToString(), settings)

    return Library(
        fit,
        lambda model, *data: source.leaves(model[0], *data),
        lambda model, X: model[1].run(None, {"X": narrow(X)})[-1],
    )


def booster(make_set, train, binned, *rest):
    """A library that makes a data set and then trains. If `binned`, only the training is timed."""
    if binned:
        return Library(train, *rest, bin=lambda *data: (make_set(*data),))
    return Library(lambda *data: train(make_set(*data)), *rest)


def lightgbm(growth, binned=False):
    import lightgbm as lgb

    # Squared error on 0/1 labels is Gini, and costs LightGBM less than its binary objective.
    objectives = {"absolute_error": "l1", "poisson": "poisson"}
    params = {
        "objective": objectives.get(growth.criterion, "l2"),
        "max_depth": growth.depth or -1,
        "num_leaves": growth.max_leaves or 2**growth.depth,
        "min_data_in_leaf": growth.leaf,
        "monotone_constraints": growth.extra.get("monotonic_cst"),
        "learning_rate": 1,
        "force_col_wise": True,
        "num_threads": growth.threads,
        "verbose": -1,
    }

    def encode(X):
        return as_factors(X) if is_frame(X) else X

    return booster(
        lambda X, y, w: lgb.Dataset(encode(X), y, weight=w, params=params).construct(),
        # Keeping the booster spares it a round trip through text.
        lambda data: lgb.train(params, data, 1, keep_training_booster=True),
        binned,
        lambda model, X, y, w: model.predict(encode(X), pred_leaf=True),
        lambda model, X: model.predict(encode(X), num_threads=growth.threads),
        lambda X: as_pandas(X) if is_frame(X) else X,
    )


def xgboost(growth, method="exact", binned=False):
    import xgboost as xgb

    params = {
        "tree_method": method,
        "max_depth": growth.depth or 1000,
        "min_child_weight": growth.leaf,
        "eta": 1,
        "lambda": 0,
        "nthread": growth.threads,
    }
    matrix = xgb.QuantileDMatrix if method == "hist" else xgb.DMatrix
    return booster(
        lambda X, y, w: matrix(X, y, weight=w, nthread=growth.threads),
        lambda data: xgb.train(params, data, 1),
        binned,
        lambda model, X, y, w: model.predict(xgb.DMatrix(X), pred_leaf=True),
        lambda model, X: model.inplace_predict(X),
    )


def ydf(growth):
    import ydf

    ydf.verbose(0)
    best_first = {"growing_strategy": "BEST_FIRST_GLOBAL", "max_num_nodes": growth.max_leaves}

    def columns(X):
        if not is_frame(X):
            return {"x": X}
        frame = as_pandas(X)
        numbers = frame.select_dtypes("number")
        return {c: frame[c].to_numpy(None if c in numbers else "S") for c in frame}

    def together(X, y, w):
        return X | {"y": y} | ({} if w is None else {"w": w})

    def fit(X, y, w):
        learner = ydf.CartLearner(
            label="y",
            weights=None if w is None else "w",
            task=ydf.Task.CLASSIFICATION if growth.classifies else ydf.Task.REGRESSION,
            # YDF counts the root as depth 1, but not when it grows best first.
            max_depth=growth.depth + 1 if growth.depth else -1,
            min_examples=growth.leaf,
            validation_ratio=0.0,
            sorting_strategy="PRESORT",
            min_vocab_frequency=1,
            max_vocab_count=-1,
            num_threads=growth.threads,
            **(best_first if growth.max_leaves else {}),
        )
        return learner.train(together(X, y, w))

    return Library(
        fit,
        lambda model, *data: model.predict_leaves(together(*data)),
        lambda model, X: model.predict(X, num_threads=growth.threads),
        columns,
    )


LIBRARIES = {make.__name__: make for make in (hornbeam, sklearn, onnx, lightgbm, xgboost, ydf)} | {
    "lightgbm-binned": partial(lightgbm, binned=True),
    "xgboost-hist": partial(xgboost, method="hist"),
    "xgboost-binned": partial(xgboost, method="hist", binned=True),
}
