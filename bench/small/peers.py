"""Other searches for a tree of depth 3. Each returns its leaves and its held-out predictions."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

DEPTH = 3
MOST_QUESTIONS = 200  # The searches take time as the square or the cube of these.
MOST_LEVELS = 12  # ctree tries every subset.


def as_numbers(train, test):
    """Give each level a column, and each missing value its column's training median."""
    both = pd.get_dummies(pd.concat([train.X, test.X])).astype(float)
    both = both.fillna(both.iloc[: len(train.y)].median()).to_numpy()
    return both[: len(train.y)], both[len(train.y) :]


def as_questions(train, test):
    """Cut each column at quantiles, for the peers that take only yes and no."""
    numbers = as_numbers(train, test)
    n_cuts = int(np.clip(MOST_QUESTIONS // train.X.shape[1], 3, 32))
    quantiles = np.quantile(numbers[0], np.arange(1, n_cuts + 1) / (n_cuts + 1), 0, method="lower")
    cuts = [(j, cut) for j, column in enumerate(quantiles.T) for cut in np.unique(column)]
    cuts = [(j, cut) for j, cut in cuts if cut < numbers[0][:, j].max()]
    return [np.column_stack([X[:, j] <= cut for j, cut in cuts]).astype(np.uint8) for X in numbers]


def lgdt(train, test):
    from pytrees import LGDTClassifier

    if not train.classifies:
        return None
    X, new = as_questions(train, test)
    model = LGDTClassifier(max_depth=DEPTH).fit(X, train.y)
    return len(np.unique(model.apply(X))), model.predict(new)


def licketysplit(train, test):
    import licketysplit as peer

    X, new = as_questions(train, test)
    estimator = peer.LicketySPLITClassifier if train.classifies else peer.LicketySPLITRegressor
    price = 1e-3 * (1 if train.classifies else train.y.var())
    model = estimator(depth_budget=DEPTH, lambda_leaf=price).fit(X, train.y)
    return len(model.get_tree_paths()[0]), model.predict(new)


def streed(train, test):
    import pystreed as peer

    X, new = as_questions(train, test)
    estimator = peer.STreeDClassifier if train.classifies else peer.STreeDRegressor
    model = estimator(max_depth=DEPTH).fit(X, train.y)
    return model.get_n_leaves(), model.predict(new)


def ctree(train, test):
    both = pd.concat([part.X.assign(y=part.y) for part in (train, test)])
    for name in both.select_dtypes("category"):
        common = train.X[name].value_counts().loc[lambda n: n > 0].index[: MOST_LEVELS - 1]
        both[name] = "l" + both[name].cat.set_categories([*common]).cat.codes.astype(str)
    with TemporaryDirectory() as folder:
        both.to_csv(path := Path(folder, "rows.csv"), index=False)
        script = Path(__file__).with_name("ctree.R")
        command = ["Rscript", script, path, str(len(train.y)), str(train.classifies)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    n_leaves, *predicted = map(float, printed.split())
    return int(n_leaves), np.array(predicted)


PEERS = {"LGDT": lgdt, "LicketySPLIT": licketysplit, "STreeD": streed, "ctree": ctree}
