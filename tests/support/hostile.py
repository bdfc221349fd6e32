"""Hypothesis strategies for whole option combinations, and data that is awkward but legal."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from scipy import sparse

import hornbeam as hb

ONE_UP = np.nextafter(1, 2)
# A column is drawn from one of these pools.
NUMBERS = [
    np.array([0.0, 1, 2, 3, 4, 5, 6, 7]),
    np.array([0.0, 0, 0, 0, -1, 2, np.nan]),
    np.linspace(-1, 1, 500, dtype=np.float32),
    np.array([-np.inf, -1.7e308, -0.0, 0.0, 5e-324, 1.7e308, np.inf, np.nan]),
    np.array([np.nextafter(1, 0), 1, ONE_UP]),
    np.array([np.nan, np.nan, 1]),
    np.array([np.nan]),
    np.array([3], np.int8),
    np.array([0, 255], np.uint8),
    np.array([False, True]),
    np.array([-(2**53), 2**53 - 1, 2**53]),
]
OTHERS = [
    pd.array(["a", "b", "", "it's", "a,b", "\n", "北", None], "string"),
    pd.Categorical([*range(30), None], range(-2, 31)),
    pd.Categorical(["low", "high", "middle", None], ["low", "no", "middle", "high"], ordered=True),
    pd.Categorical([None], ["unused"]),
    pd.array([True, False, None], "boolean"),
    pd.array([-1, 0, 2**40, None], "Int64"),
    pd.to_datetime(["1700-01-01", "1970-01-01", "2250-12-31", None], utc=True).array,
    pd.to_timedelta([-1, 0, 1, 10**15, None]).array,
]
SIZES = [
    np.arange(4.0),
    np.linspace(0, 1, 99),
    np.array([0.1]),
    np.array([0, 0, 0, 1.0]),
    np.array([1, ONE_UP]),
    np.array([1e-300, 2e-300, 5e-300]),
    np.array([1e300, 2e300, 5e300]),
    np.array([1e-9, 1, 1e9]),
]
SIGNED = [*SIZES, np.array([-1.7e308, 0, 1.7e308]), np.array([-5e-324, 0, 5e-324])]
LABELS = [np.array([False, True]), np.array(["a", "", "it's"]), np.arange(-3, 9), np.array([7])]

OPTIONS = {
    "splitter": ["random", "lookahead"],
    "max_depth": [1, 3, 10**12],
    "min_samples_split": [5, 0.3, 1.0],
    "min_samples_leaf": [2, 0.2, 10**12],
    "min_weight_fraction_leaf": [0.1, 0.5],
    "min_impurity_decrease": [5e-324, 0.01, 1e308],
    "max_features": [1, 0.5, "sqrt"],
    "max_leaf_nodes": [2, 5, 10**12],
    "cp": [1e-300, 0.01, 1.0],
    "ccp_alpha": [5e-324, 0.01, 1e308],
    "cv": [2, 3, 100],
    "smoothing": [1e-300, 5, 1e300, "cv"],
    "select": ["min", None],
    "missing": ["surrogate"],
    "max_surrogates": [0, 1, 10**12],
    "max_competitors": [1, 10**12],
    "categorical_features": [[0]],
    "n_jobs": [1, 3],
    "compat": ["rpart", {"usesurrogate": 0}, {"usesurrogate": 1, "surrogatestyle": 1}],
}


@st.composite
def problems(draw):
    """Return an unfitted estimator, X, y and the weights."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    n_rows = draw(st.sampled_from([40, 1, 2, 3, 9, 150]))

    def column(pools):
        pool = pools[draw(st.integers(0, len(pools) - 1))]
        return pool[random.integers(len(pool), size=n_rows)]

    X = _features(draw, column)
    model, y = draw(st.sampled_from([_regression, _classification]))(draw, column)
    options = OPTIONS | {
        "monotonic_cst": [random.integers(-1, 2, X.shape[1])],
        "feature_costs": [10.0 ** random.integers(-9, 9, X.shape[1])],
    }
    for name in draw(st.lists(st.sampled_from(list(options)), max_size=8, unique=True)):
        model.set_params(**{name: draw(st.sampled_from(options[name]))})
    return model, X, y, column(SIZES) if draw(st.booleans()) else None


def _features(draw, column):
    form = draw(st.sampled_from(["frame", "array", "sparse"]))
    pools = NUMBERS + OTHERS if form == "frame" else NUMBERS
    columns = [column(pools) for _ in range(draw(st.integers(1, 5)))]
    if form == "frame":
        return pd.DataFrame({f'"{j}" x': values for j, values in enumerate(columns)})
    array = np.column_stack(columns)
    return sparse.csr_array(array) if form == "sparse" else array


def _outputs(draw, column, pools):
    if draw(st.integers(0, 4)) < 4:
        return column(pools)
    return np.column_stack([column(pools), column(pools)])


def _regression(draw, column):
    criteria = [
        "squared_error",
        "absolute_error",
        "quantile",
        "poisson",
        "gamma",
        "tweedie",
        "rate",
        "survival",
    ]
    criterion, shrink = draw(st.sampled_from(criteria)), draw(st.sampled_from([1.0, 0.0, 1e6]))
    model = hb.DecisionTreeRegressor(criterion=criterion, shrink=shrink, random_state=0)
    model.set_params(power=draw(st.sampled_from([1.0, 1.2, 1.5, 2.0, 5.0])))
    model.set_params(quantile=draw(st.sampled_from([1e-6, 0.3, 0.9, 1 - 1e-6])))
    if criterion in ("rate", "survival"):
        model.set_params(min_events_leaf=draw(st.sampled_from([0, 1, 5, 10**12])))
        times = column([pool[pool > 0] for pool in SIZES])
        return model, np.column_stack([times, column(SIZES if criterion == "rate" else LABELS[:1])])
    is_signed = criterion.endswith(("error", "quantile"))
    return model, _outputs(draw, column, SIGNED if is_signed else SIZES)


def _classification(draw, column):
    y = _outputs(draw, column, LABELS)
    k = len(np.unique(y))
    costs = [
        {},
        {"class_weight": "balanced"},
        {"priors": np.arange(1, k + 1) / (k * (k + 1) / 2)},
        {"loss_matrix": (1 - np.eye(k)) * np.logspace(-6, 6, k)[:, None]},
    ]
    model = hb.DecisionTreeClassifier(
        criterion=draw(st.sampled_from(["gini", "entropy"])),
        prune_by=draw(st.sampled_from(["impurity", "error"])),
        random_state=0,
        **draw(st.sampled_from(costs)),
    )
    return model, y
