"""Check a fitted tree against exhaustive search, node by node. `audit` is the entry point."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from support.oracle_criteria import CRITERIA

from hornbeam._kernels.search.primary import child_seed, choose_among_blocks

COMPETITOR, SURROGATE = 1, 2
MOST_LEVELS = 12


class Candidates(NamedTuple):
    """The allowed splits of one feature.

    `below` is the highest value that each sends left, and `lighter` the mass of its lighter side.
    """

    gain: np.ndarray
    lighter: np.ndarray
    below: np.ndarray


class Fit:
    """A model beside the rows that count, which are those of positive weight."""

    def __init__(self, model, X, y, weight=None):
        weight = np.ones(len(y)) if weight is None else np.asarray(weight, float)
        self.counts = weight > 0
        self.model, self.tree, self.weight = model, model.tree_, weight[self.counts]
        self.X = np.asarray(X, float)[self.counts]
        self.outputs = self.encode(np.asarray(y)[self.counts])
        features = model._fitted().schema.features
        self.levels = {
            j: np.array(f.levels, float) for j, f in enumerate(features) if f.kind == "category"
        }
        self.min_weight = model.min_weight_fraction_leaf * self.weight.sum()
        self.cost = np.ones(len(features)) if model.feature_costs is None else model.feature_costs
        self.signs = np.zeros(len(features)) if model.monotonic_cst is None else model.monotonic_cst

    def encode(self, y):
        if self.model.criterion == "rate":
            return [y.astype(float)]
        columns = y.reshape(len(y), -1).T
        if self.model.criterion not in ("gini", "entropy"):
            return list(columns.astype(float))
        classes = [self.model.classes_] if len(columns) == 1 else self.model.classes_
        return [np.searchsorted(*pair) for pair in zip(classes, columns, strict=True)]

    def sides(self, split, rows):
        """Which rows a split sends left, and which it directs at all."""
        splits = self.tree.splits
        x = self.X[rows, splits.feature[split]]
        if splits.feature[split] in self.levels:
            left, right = (self.levels[splits.feature[split]][c] for c in splits.levels(split))
            return np.isin(x, left), np.isin(x, np.r_[left, right])
        if splits.role[split] == SURROGATE and splits.reverse[split]:
            return x > splits.threshold[split], ~np.isnan(x)
        return x <= splits.threshold[split], ~np.isnan(x)

    def nodes(self):
        """Walk the rows down the tree, and yield each node."""
        tree, seed = self.tree, self.model.random_state or 0
        pending = [Node(self, 0, np.arange(len(self.X)), 0, (-np.inf, np.inf), seed)]
        while pending:
            node = pending.pop()
            yield node
            if not node.is_leaf:
                ids = tree.children_left[node.id], tree.children_right[node.id]
                rows = node.rows[node.goes_left], node.rows[~node.goes_left]
                depths, seeds = [node.depth + 1] * 2, [child_seed(node.seed, k) for k in (0, 1)]
                for child in zip(ids, rows, depths, node.child_bounds(), seeds, strict=True):
                    assert len(child[1]) > 0, f"{node} has an empty child"
                    pending.append(Node(self, *child))


@dataclass(repr=False)
class Node:
    """The rows at one node.

    Monotonic constraints work as in scikit-learn: values are clipped to `bounds`, and a split on a
    constrained feature must keep both sides within them.
    """

    fit: Fit
    id: int
    rows: np.ndarray
    depth: int
    bounds: tuple[float, float]
    seed: int

    def __post_init__(self):
        self.tree, self.weight = self.fit.tree, self.fit.weight[self.rows]
        self.is_leaf = self.tree.children_left[self.id] < 0
        self.feature = self.tree.feature[self.id]
        self.split = self.tree.split_start[self.id]

    def __repr__(self):
        return f"node {self.id} (depth {self.depth}, {len(self.rows)} rows)"

    def first_in_ties(self, features):
        """The one of these features that wins a tie here."""
        features = sorted(features)
        if self.fit.model.compat:
            return features[0]
        return features[choose_among_blocks([(1.0, j) for j in features], 1.0, self.seed)]

    def splits_with(self, role):
        own = np.arange(self.split, self.tree.split_start[self.id + 1])
        return own[self.tree.splits.role[own] == role]

    @cached_property
    def criteria(self):
        model = self.fit.model
        parameter = {"tweedie": "power", "quantile": "quantile"}.get(model.criterion)
        kind, member = CRITERIA[model.criterion], [getattr(model, parameter)] if parameter else []
        return [kind(y[self.rows], self.weight, *member) for y in self.fit.outputs]

    @cached_property
    def risk(self):
        return float(np.mean([criterion.risk for criterion in self.criteria]))

    @cached_property
    def goes_left(self):
        left, directed = self.fit.sides(self.split, self.rows)
        for surrogate in self.splits_with(SURROGATE):
            also_left, also_directed = self.fit.sides(surrogate, self.rows)
            left, directed = np.where(directed, left, also_left), directed | also_directed
        return np.where(directed, left, self.tree.missing_go_to_left[self.id] == 1)

    def child_bounds(self):
        sign, (low, high) = self.fit.signs[self.feature], self.bounds
        if sign == 0:
            return [self.bounds] * 2
        children = [self.tree.children_left[self.id], self.tree.children_right[self.id]]
        middle = self.tree.value[children, 0, -1].mean()
        return [(low, middle), (middle, high)][:: int(sign)]

    def searched(self, feature):
        """Which rows take part in the search on a feature."""
        present = ~np.isnan(self.fit.X[self.rows, feature])
        return present | (self.fit.model.missing == "learn")

    def gains(self, feature, sum_sides, margin=1e-9):
        """Gain of each split, or -inf if it is not allowed. `sum_sides` sums rows over its sides.

        A constraint on values must hold by `margin`, since rounding may decide a closer call.
        """
        fit = self.fit
        left, right = sum_sides(np.column_stack([np.ones(len(self.rows)), self.weight]))
        allowed = np.minimum(left, right) >= [fit.model.min_samples_leaf, fit.min_weight]
        allowed = allowed.all(axis=1)
        if least := getattr(fit.model, "min_events_leaf", 0):
            allowed &= np.minimum(*sum_sides(fit.outputs[0][self.rows, 1:]))[:, 0] >= least
        if sign := fit.signs[feature]:
            if (first := self.criteria[0]).value is None:
                means = np.array([first.best_values(sums) for sums in sum_sides(first.rows)])
            else:
                sums = sum_sides((self.weight * fit.outputs[0][self.rows])[:, None])
                means = np.array([sums[0][:, 0] / left[:, 1], sums[1][:, 0] / right[:, 1]])
            allowed &= sign * (means[1] - means[0]) > margin
            allowed &= means.min(axis=0) > self.bounds[0] + margin
            allowed &= means.max(axis=0) < self.bounds[1] - margin
        gain = np.mean([c.gain(*sum_sides(c.rows)) for c in self.criteria], axis=0).astype(float)
        return np.where(allowed, gain / fit.cost[feature], -np.inf)

    def lighter(self, sum_sides):
        """The lighter side of each split, as a share of the node's weight or exposure."""
        mass = self.weight
        if self.fit.model.criterion == "rate":
            mass = mass * self.fit.outputs[0][self.rows, 0]
        return np.minimum(*sum_sides(mass[:, None]))[:, 0] / mass.sum()

    def summing(self, feature, left):
        searched = self.searched(feature)
        return lambda s: [s[m].sum(0, keepdims=True) for m in (searched & left, searched & ~left)]

    def gain_of(self, feature, left):
        return self.gains(feature, self.summing(feature, left), -1e-9)[0]

    def candidates(self, feature):
        x, searched = self.fit.X[self.rows, feature], self.searched(feature)
        if feature in self.fit.levels:
            sum_sides, below = subsets(x, searched)
        else:
            sum_sides, below = cuts(x, searched)
        if not len(below):
            return Candidates(below, below, below)
        gain = self.gains(feature, sum_sides)
        return Candidates(*(a[gain > -np.inf] for a in (gain, self.lighter(sum_sides), below)))

    def tolerance(self, gain):
        return max(1e-10 * gain, 1e-13 * self.risk)


def cuts(x, searched):
    """Every threshold, with the searched missing rows on either side, and "is missing"."""
    order = np.argsort(x, kind="stable")[: np.sum(~np.isnan(x))]
    values, missing = x[order], np.isnan(x) & searched
    ends = np.flatnonzero(values[:-1] < values[1:])
    tries_missing = missing.any() and len(order) > 0

    def sum_sides(stats):
        before = np.cumsum(stats[order], axis=0)
        left, right = before[ends], np.cumsum(stats[order[::-1]], axis=0)[::-1][ends + 1]
        if not tries_missing:
            return left, right
        extra = stats[missing].sum(axis=0, keepdims=True)
        return np.r_[left, left + extra, before[-1:]], np.r_[right + extra, right, extra]

    below = np.r_[values[ends], values[ends], values[-1:]] if tries_missing else values[ends]
    return sum_sides, below


def subsets(x, searched):
    """Every division of the levels, among which the searched missing rows count as one."""
    levels, level = np.unique(x[searched], return_inverse=True)
    if len(levels) < 2:
        return None, np.empty(0)
    assert np.count_nonzero(~np.isnan(levels)) <= MOST_LEVELS, "too many levels for the oracle"
    left = (np.arange(1, 2 ** (len(levels) - 1))[:, None] >> np.arange(len(levels))) & 1

    def sum_sides(stats):
        totals = np.array([stats[searched][level == k].sum(axis=0) for k in range(len(levels))])
        return left @ totals, (1 - left) @ totals

    return sum_sides, np.full(len(left), np.nan)


def check_statistics(node):
    """The node's size, risk and value are those of its rows."""
    tree, total, where = node.tree, node.weight.sum(), repr(node)
    assert tree.n_node_samples[node.id] == len(node.rows), where
    found = tree.weighted_n_node_samples[node.id], tree.impurity[node.id]
    floor = 1e-13 if node.fit.model.criterion in ("poisson", "rate") else 0
    assert_allclose(found, (total, node.risk / total), 1e-9, floor, err_msg=where)
    if getattr(node.fit.model, "prune_by", "impurity") == "impurity":
        risk, expected = tree.absolute(tree.risk[node.id]), node.risk
        if np.any(node.fit.signs):
            expected = node.criteria[0].risk_at(tree.value[node.id, 0])
        assert_allclose(risk, expected, 1e-9, floor * total, err_msg=where)
    for value, criterion, y in zip(
        tree.value[node.id], node.criteria, node.fit.outputs, strict=True
    ):
        if criterion.value is None:
            best = criterion.best_values(criterion.rows.sum(axis=0, keepdims=True))
            least = criterion.risk_at(np.clip(best, *node.bounds))
            assert_allclose(criterion.risk_at(value), least, 1e-9, err_msg=f"{where}: not a median")
        else:
            expected = np.zeros(len(value))
            expected[: len(criterion.value)] = criterion.value
            if np.any(node.fit.signs):
                expected[-1] = np.clip(expected[-1], *node.bounds)
                expected[:-1] = 1 - expected[-1]
            assert_allclose(
                value, expected, 1e-10, 1e-13 * np.abs(y[node.rows]).max(), err_msg=where
            )


def must_stop(node):
    """Whether purity, depth or size forbid a split."""
    model = node.fit.model
    targets = [y[node.rows] for y in node.fit.outputs]
    if model.criterion == "rate":
        targets = [targets[0][:, 1] / targets[0][:, 0]]
    pure = all(np.all(y == y[0]) for y in targets)
    return pure or node.depth == model.max_depth or len(node.rows) < model.min_samples_split


def check_leaf(node):
    """The leaf has a reason to be one."""
    if must_stop(node):
        return
    needed = node.fit.model.min_impurity_decrease * node.fit.weight.sum()
    for feature in range(node.fit.X.shape[1]):
        gains = node.candidates(feature).gain
        best = gains.max(initial=0)
        assert best <= needed + 10 * node.tolerance(best), f"{node}: x{feature} gains {best}"
        if not (needed or node.fit.model.compat):
            assert len(gains) == 0, f"{node}: x{feature} offers a split of no gain"


def check_allowed(node):
    """The split obeys every limit, and its recorded gain is its real one, which is returned."""
    assert not must_stop(node), f"{node} should be a leaf"
    gain = node.gain_of(node.feature, node.goes_left)
    assert gain > -np.inf, f"{node}: the split breaks a limit"
    needed = node.fit.model.min_impurity_decrease * node.fit.weight.sum()
    assert gain >= needed - 10 * node.tolerance(gain), f"{node}: gains too little"
    recorded = node.tree.absolute(node.tree.splits.gain[node.split])
    assert_allclose(recorded, gain, 1e-8, 1e-11 * node.risk, err_msg=f"{node}: recorded gain")
    return gain


def check_threshold(node):
    """A threshold is the midpoint of its neighbours. Return the lower one."""
    x, threshold = node.fit.X[node.rows, node.feature], node.tree.threshold[node.id]
    below, above = x[x <= threshold].max(), x[x > threshold]
    if len(above) == 0:
        assert threshold == np.inf, f"{node}: 'is missing' has the threshold {threshold}"
    elif np.isfinite([below, above.min()]).all():
        middle = below / 2 + above.min() / 2
        assert abs(threshold - middle) <= np.spacing(abs(middle)), f"{node}: not the midpoint"
    return below


def check_best(node, features):
    """No split on these features is better, and none that comes earlier is tied.

    Where nothing gains, the more even split is the better. The tie rule has a sharp edge, so both
    claims leave room for rounding on either side of it.
    """
    score = check_allowed(node)
    below = np.nan if node.feature in node.fit.levels else check_threshold(node)
    offers = {feature: node.candidates(feature) for feature in features}
    best = max(score, *(offer.gain.max(initial=0) for offer in offers.values()))
    tolerance, measure = node.tolerance(best), "gain"
    if best <= node.tolerance(0) / 2:
        score = best = node.lighter(node.summing(node.feature, node.goes_left))[0]
        tolerance, measure = 1e-10 * (1 - best), "lighter"
    for feature, offer in offers.items():
        scores = getattr(offer, measure)
        chosen = (
            f"{node}: x{node.feature} above {below} has {measure} {score}, but x{feature} above"
        )
        better = scores > score + 2 * tolerance
        top = scores.argmax() if better.any() else None
        assert top is None, f"{chosen} {offer.below[top]} has {scores[top]}"
        earlier = node.first_in_ties([feature, node.feature]) != node.feature
        earlier = earlier | (feature == node.feature) & (offer.below < below)
        tied = earlier & (scores >= best - tolerance / 2)
        if measure == "gain":
            tied &= scores > 2 * node.tolerance(0)
        assert not tied.any(), f"{chosen} {offer.below[tied][0]} is tied and comes first"


def audit(model, X, y, weight=None, *, every=1):
    """Check the leaf of every row, and search every `every`-th node again by brute force."""
    fit = Fit(model, X, y, weight)
    leaf_of_row = np.full(len(fit.X), -1)
    for node in fit.nodes():
        if node.is_leaf:
            leaf_of_row[node.rows] = node.id
        if node.id % every:
            continue
        check_statistics(node)
        if node.is_leaf:
            # A limit on leaves, or a random cut, can leave a good split unused.
            if model.max_leaf_nodes is None and model.splitter == "best":
                check_leaf(node)
        elif model.splitter == "random":
            check_allowed(node)
        else:
            check_best(
                node, range(fit.X.shape[1]) if model.max_features is None else [node.feature]
            )
    assert_array_equal(model.apply(X)[fit.counts], leaf_of_row, err_msg="apply")
    return fit


def optimal_pruning(tree, price):
    """Risk and leaf count of the smallest subtree that minimises risk + price * leaves."""
    risk, n_leaves = tree.absolute(tree.risk).copy(), np.ones(tree.node_count, int)
    for node in np.flatnonzero(tree.children_left >= 0)[::-1]:
        children = [tree.children_left[node], tree.children_right[node]]
        kept = risk[children].sum(), n_leaves[children].sum()
        if kept[0] + price * kept[1] < (risk[node] + price) * (1 - 1e-12):
            risk[node], n_leaves[node] = kept
    return risk[0], n_leaves[0]


def assert_same_splits(model, other):
    a, b = model.tree_, other.tree_
    for name in ("children_left", "children_right", "feature", "threshold"):
        assert_array_equal(getattr(a, name), getattr(b, name), err_msg=name)
    for name in ("node", "feature", "threshold", "level_code", "level_left"):
        assert_array_equal(getattr(a.splits, name), getattr(b.splits, name), err_msg=name)


def assert_same_tree(model, other):
    assert_same_splits(model, other)
    a, b = model.tree_, other.tree_
    assert_array_equal(a.missing_go_to_left, b.missing_go_to_left, err_msg="missing route")
    assert_array_equal(a.n_node_samples, b.n_node_samples, err_msg="n_node_samples")
    assert_allclose(a.value, b.value, 1e-10, 1e-12, err_msg="value")
    assert_allclose(a.impurity, b.impurity, 1e-8, 1e-12, err_msg="impurity")
