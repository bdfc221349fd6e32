"""Seeded problems for the engine's tests, made so that ties are common."""

from typing import Any, NamedTuple

import numpy as np

import hornbeam as hb

# A task is a criterion, then optionally "-" and its classes, and "*" and its outputs.
MAIN_TASKS = ["squared_error", "gini-2", "entropy-2"]
SINGLE_TASKS = [
    *MAIN_TASKS,
    "gini-5",
    "entropy-3",
    "poisson",
    "rate",
    "absolute_error",
    "gamma",
    "tweedie",
]
TASKS = [
    *SINGLE_TASKS,
    "squared_error*3",
    "gini-3*2",
    "entropy-2*2",
    "poisson*2",
    "gamma*2",
    "absolute_error*2",
]


class Case(NamedTuple):
    X: Any
    y: np.ndarray
    weight: np.ndarray | None
    params: dict

    def estimator(self, **params):
        params = self.params | params
        classifies = params["criterion"] in ("gini", "entropy")
        return (hb.DecisionTreeClassifier if classifies else hb.DecisionTreeRegressor)(**params)

    def fit(self, **params):
        return self.estimator(**params).fit(self.X, self.y, sample_weight=self.weight)

    def take(self, rows):
        weight = None if self.weight is None else self.weight[rows]
        return self._replace(X=self.X[rows], y=self.y[rows], weight=weight)

    @property
    def data(self):
        return self.X, self.y, self.weight


def mostly(value, u):
    return np.where(np.abs(u - 0.5) > 0.45, u - 0.5, value)


# Each turns uniform numbers into columns of one kind.
COLUMNS = {
    "continuous": lambda u: u,
    "float32": lambda u: (u - 0.5).astype(np.float32),
    "tied": lambda u: np.floor(u * 6) - 2,
    "runs": lambda u: np.floor(u * 300).astype(np.float32),
    "binary": lambda u: u > 0.6,
    "bytes": lambda u: (u * 256 - 128).astype(np.int8),
    "mostly-zero": lambda u: mostly(0.0, u),
    "mostly-highest": lambda u: mostly(7.0, u).astype(np.float32),
    "close-floats": lambda u: np.floor(u * 3) - 1.5 + u * 1e-9,
    "close-integers": lambda u: (u * 3).astype(np.int64) * 2**40 + (u * 5000).astype(np.int64),
    "extremes": lambda u: np.array([-np.inf, -1e308, -0.0, 0.0, 5e-324, 1e308, 1.7e308, np.inf])[
        (u * 8).astype(int)
    ],
    "sorted": lambda u: u,
}

WEIGHTS = {
    None: lambda rng, n: None,
    "integer": lambda rng, n: rng.integers(1, 4, n).astype(float),
    "real": lambda rng, n: rng.uniform(0.1, 3, n),
    "zeros": lambda rng, n: rng.integers(0, 4, n) * 0.3,
    "wide": lambda rng, n: 10 ** rng.uniform(-6, 6, n),
}


def target(rng, u, criterion, n_classes, noise, smooth):
    signal = np.sin(5 * u[:, 0]) + 2 * u[:, 1 % u.shape[1]] * (u[:, -1] > 0.3)
    signal = signal + noise * rng.normal(size=len(u))
    if n_classes:
        return np.searchsorted(np.quantile(signal, np.arange(1, n_classes) / n_classes), signal)
    if criterion in ("gamma", "tweedie"):
        amounts = np.exp(np.clip(signal, -4, 4) if smooth else np.clip(np.round(signal), -3, 3))
        return amounts * (criterion == "gamma" or rng.random(len(u)) < 0.6)
    if criterion not in ("poisson", "rate"):
        return signal if smooth else np.clip(np.round(2 * signal / max(noise, 1)), -9, 9)
    exposure = rng.integers(1, 4, len(u)) if criterion == "rate" else 1
    events = rng.poisson(np.exp(np.clip(signal, -2, 2)) * exposure).astype(float)
    events = events + smooth * rng.random(len(u))
    return np.column_stack([exposure, events]) if criterion == "rate" else events


def make(
    task,
    seed=0,
    n_rows=60,
    n_features=3,
    *,
    columns="tied",
    weights=None,
    missing=0.0,
    levels=0,
    noise=0.5,
    smooth=False,
):
    """Make a problem. With `levels`, every second column is categorical.

    Regression targets are whole numbers unless `smooth`. The last column has no missing value.
    """
    rng = np.random.default_rng(seed)
    task, _, n_outputs = task.partition("*")
    criterion, _, n_classes = task.partition("-")
    u = rng.random((n_rows, n_features))
    if columns == "sorted":
        u.sort(axis=0)
    recipe = (criterion, int(n_classes or 0), noise, smooth)
    outputs = [target(rng, np.roll(u, k, axis=1), *recipe) for k in range(int(n_outputs or 1))]
    X, params = COLUMNS[columns](u), {"criterion": criterion}
    if criterion == "rate":
        params["shrink"] = 0.0
    if levels:
        X = X.astype(float)
        X[:, ::2] = rng.permutation(levels)[(u[:, ::2] * levels).astype(int)]
        params["categorical_features"] = list(range(0, n_features, 2))
    if missing:
        # Missing more often where the value is high, so that being missing tells something.
        hidden = rng.random(u.shape) < missing * (0.5 + u)
        hidden[:, -1] = False
        X = np.where(hidden, np.float32("nan"), X)
    y = np.column_stack(outputs) if n_outputs else outputs[0]
    return Case(X, y, WEIGHTS[weights](rng, n_rows), params)
