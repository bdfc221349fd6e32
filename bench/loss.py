"""The size and training loss of any library's tree, from the leaf of each row alone."""

import numpy as np
import pandas as pd
from scipy.special import xlogy


def describe_leaves(leaf_ids, data, criterion):
    """Return the number of leaves and their mean impurity."""
    leaf = pd.factorize(np.ravel(leaf_ids))[0]
    weight = np.ones(len(leaf)) if data.weight is None else data.weight
    outputs = data.y.reshape(len(leaf), -1).T
    losses = [np.average(row_loss(leaf, y, weight, criterion), weights=weight) for y in outputs]
    return {"leaves": int(leaf.max()) + 1, "loss": float(np.mean(losses))}


def row_loss(leaf, y, weight, criterion):
    total = np.bincount(leaf, weight)[leaf]
    if criterion in ("gini", "entropy"):
        pair = pd.factorize(leaf * (y.max() + 1) + y)[0]
        share = np.bincount(pair, weight)[pair] / total
        return 1 - share if criterion == "gini" else -np.log2(share)
    if criterion == "absolute_error":
        return np.abs(y - pd.Series(y).groupby(leaf).transform("median").to_numpy())
    mean = np.bincount(leaf, weight * y)[leaf] / total
    return xlogy(y, y) - xlogy(y, mean) if criterion == "poisson" else (y - mean) ** 2
