"""How a model fares on new rows: a table of its nodes, led by the figures for the whole tree."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.evaluate import Findings
from hornbeam._fit.quantiles import RoutedTargets, node_quantiles
from hornbeam._kernels.evaluate.sums import branch_sums
from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree
from hornbeam._views.outcome import class_names
from hornbeam._views.tables.intervals import Floats, Z, mean_interval, rate_interval, share_interval
from hornbeam._views.tables.nodes import node_columns
from hornbeam._views.tables.table import Table
from hornbeam._views.values import one_line

PERCENTILES = (5, 25, 50, 75, 95)
_SHARES = np.divide([PERCENTILES], 100)
_MOST_FEATURES_NAMED = 10
_ROUNDING = 1e-13  # Of terms that cancel, so much may be left.

Figures = dict[str, NDArray[Any]]


class Evaluation(Table):
    """A table with a row per node, which prints after the figures for the whole tree.

    Attributes
    ----------
    score : float or None
        What the model's ``score`` returns for these rows; None without targets.
    auc : float or None
        The area under the ROC curve of one class against the rest, if the table is of one class.
    psi : float
        The population stability index of the rows' shares of the leaves.
    features : Table
        For each ``feature`` that the tree reads, the rows where it is ``missing``, and those that
        hold an ``unseen`` level.
    lead : list of str
        The lines that are printed first.
    """

    score: float | None
    # The figures of the lead are worked out from these when they are first read.
    _nodes: _Nodes
    _label: int | None

    @cached_property
    def auc(self) -> float | None:
        """The area under the ROC curve."""
        nodes, label = self._nodes, self._label
        if self.score is None or label is None:
            return None
        predicted = nodes.tree.value[:, nodes.output, label]
        return _auc(predicted, nodes.sums["classes"][:, label], nodes.own)

    @cached_property
    def psi(self) -> float:
        """The population stability index."""
        return self._nodes.psi()

    @cached_property
    def features(self) -> Table:
        """The missing values and unseen levels of each feature."""
        findings, names = self._nodes.findings, np.array(_used_names(self._nodes.model), object)
        return Table({"feature": names, "missing": findings.missing, "unseen": findings.unseen})

    @property
    def lead(self) -> list[str]:
        """The lines that are printed first."""
        return self.lead_for(self._nodes.model)

    def lead_for(self, model: Model) -> list[str]:
        """Return the lead, with features and classes named as in a copy of the model."""
        nodes = self._nodes
        return _lead(model, self, nodes.sums.get("exposure", nodes.own), self._label, nodes.output)

    def to_text(self, max_rows: int | None = None) -> str:
        """Return the lead and the table as text."""
        table = super().to_text(max_rows)
        return type(table)("\n".join([*map(one_line, self.lead), "", table]))

    def _repr_html_(self) -> str:
        lead = "<br>".join(map(escape, self.lead))
        return f'<p class="tex2jax_ignore mathjax_ignore">{lead}</p>\n{super()._repr_html_()}'


def evaluation_table(
    model: Model,
    findings: Findings,
    label: int | None = None,
    output: int = 0,
    has_counts: bool = False,
    shares_of_rows: bool = False,
) -> Evaluation:
    """Tabulate findings, for one output and the class of index ``label``, or else each node's own.

    With ``has_counts`` a row stands for as many as its weight. With ``shares_of_rows`` the shares
    ignore weights, here and in training.
    """
    with np.errstate(all="ignore"):  # An empty node has NaN for what its rows would show.
        nodes = _Nodes(model, findings, output, has_counts, shares_of_rows)
        if model.response.classes:
            figures, score = nodes.of_classes(label)
        else:
            is_rate = model.response.criterion.has_exposure
            figures, score = nodes.of_rates() if is_rate else nodes.of_numbers()
        table = Evaluation(nodes.sizes() | figures)
    nodes.findings = replace(findings, targets=())  # The table must not keep the rows alive.
    table.score, table._nodes, table._label = score, nodes, label
    return table


class _Nodes:
    """The sums of each node's branch, and the columns that follow from them.

    ``own`` is the weight that ends at a node, and ``weight`` that which passes through it.
    """

    def __init__(
        self, model: Model, findings: Findings, output: int, has_counts: bool, of_rows: bool
    ) -> None:
        self.model, self.tree, self.findings, self.output = model, model.tree, findings, output
        self.sums, self.has_counts = findings.sums, has_counts
        self.unit, self.own = findings.weight_unit or 1.0, self.sums["weight"]
        self.n = self.n_effective = self.weight = self.total(self.sums["n"])
        if findings.weight_unit is not None:
            self.weight = self.total(self.own)
            self.n_effective = self.effective(self.weight, "squared_weights")
        # What the shares are of: new rows at each node and ending there, and training rows.
        self.compared = (
            (self.n, self.sums["n"], self.tree.n_node_samples)
            if of_rows
            else (self.weight, self.own, self.tree.weighted_n_node_samples)
        )

    def total(self, own: Floats) -> Floats:
        """Add up what ends at each node of a branch."""
        return branch_sums(self.tree.children_left, self.tree.children_right, own)

    def effective(self, size: Floats, squares: str) -> Floats:
        """Return the unweighted size that would tell as much as a weighted one (Kish)."""
        return size * (self.unit if self.has_counts else size / self.total(self.sums[squares]))

    def sizes(self) -> Figures:
        """Return the columns that name, count and share out."""
        columns = node_columns(self.model, np.arange(self.tree.node_count))
        columns |= {"is_leaf": self.tree.is_leaf.copy(), "n": self.n.astype(np.int64)}
        if self.findings.weight_unit is not None:
            columns["weight"] = self.weight * self.unit
        new, _, train = self.compared
        return columns | {"share": new / new[0], "train_share": train / train[0]}

    def psi(self) -> float:
        """Return the index that compares the shares of new and of training rows."""
        tree, (new, own, train) = self.tree, self.compared
        ends = np.flatnonzero((_ending(tree, tree.n_node_samples) > 0) | (own > 0))
        # An end that one side never reaches gets half a row, which keeps the logarithm finite.
        now, then = (
            np.where(part > 0, part / whole, 0.5 / n_rows)
            for part, whole, n_rows in (
                (own[ends], new[0], self.n[0]),
                (_ending(tree, train)[ends], train[0], tree.n_node_samples[0]),
            )
        )
        return float(((now - then) * np.log(now / then)).sum())

    def of_classes(self, label: int | None) -> tuple[Figures, float | None]:
        """Return the rates of one class, or of each node's own, and the accuracy."""
        nodes, figures = np.arange(self.tree.node_count), {}
        shown = self.tree.label[:, self.output] if label is None else label
        if label is None:
            figures["label"] = self.model.response.classes[self.output][shown]
        figures["predicted"] = self.tree.value[nodes, self.output, shown]
        if "classes" not in self.sums:
            return figures, None
        observed = np.minimum(self.total(self.sums["classes"])[nodes, shown] / self.weight, 1)
        figures |= _observed(observed, *share_interval(observed, self.n_effective))
        return figures, float(self.sums["right"].sum() / self.own.sum())

    def of_rates(self) -> tuple[Figures, float | None]:
        """Return rates, events and exposure, and the share of the deviance that is explained."""
        predicted, sums = self.tree.value[:, 0, 0].copy(), self.sums
        if "events" not in sums:
            return {"predicted": predicted}, None
        events, exposure = self.total(sums["events"]), self.total(sums["exposure"])
        rate = events / exposure
        interval = rate_interval(rate, self.effective(exposure, "squared_weights_exposure"))

        def half_deviance(rate: Floats) -> float:
            fit = np.where(sums["events"] > 0, sums["events"] * np.log(rate), 0)
            terms = np.array([sums["log_likelihood"], -fit, rate * sums["exposure"]])
            total = float(terms.sum())
            return 0.0 if total < _ROUNDING * np.abs(terms).sum() else total

        counts = {"events": events * self.unit, "exposure": exposure * self.unit}
        score = _explained(half_deviance(predicted), half_deviance(rate[0]))
        return {"predicted": predicted, **_observed(rate, *interval), **counts}, score

    def of_numbers(self) -> tuple[Figures, float | None]:
        """Return means or quantiles, with percentiles of the targets, and R squared."""
        tree, criterion = self.tree, self.model.response.criterion
        figures = {"predicted": tree.value[:, self.output, 0].copy()}
        if "errors" not in self.sums:
            return figures, None
        mean, deviation, score = self._moments()
        shares = _SHARES.repeat(tree.node_count, axis=0)
        if criterion.family == "medians":
            # Woodruff's interval: the quantiles at the ends of an interval for the share below.
            share = criterion.quantile
            half = Z * np.sqrt(share * (1 - share) / self.n_effective)
            shares = np.column_stack(
                (shares, np.full(len(half), share), share - half, share + half)
            )
        quantiles = node_quantiles(tree, _joined(self.findings.targets), shares).T
        if criterion.family == "medians":
            is_open = (shares[:, -2] < 0, shares[:, -1] > 1)  # The rows are too few to bound it.
            figures |= _observed(quantiles[-3], *np.where(is_open, np.nan, quantiles[-2:]))
        else:
            low, high = mean_interval(mean, deviation, self.n_effective)
            is_positive = criterion.family == "deviance"
            figures |= _observed(mean, np.maximum(low, 0) if is_positive else low, high)
        return figures | {f"y_{p}": quantiles[k] for k, p in enumerate(PERCENTILES)}, score

    def _moments(self) -> tuple[Floats, Floats, float]:
        """Return one output's mean and standard deviation at each node, and R squared over all."""
        errors, squares = self.sums["errors"], self.sums["squared_errors"]
        own, weight, unit = self.own[:, None], self.weight[:, None], self.findings.target_unit
        assert unit is not None
        value, bias = self.tree.value[:, :, 0] / unit, np.where(own > 0, errors / own, 0)
        # About a node that rows end at, the origin of y costs no digits.
        origin = value[self.own.argmax()]
        distance = value - origin + bias
        mean = self.total(own * distance) / weight
        between = self.total(own * distance * distance) - weight * mean * mean
        between[self.tree.is_leaf] = 0
        spread = self.total(np.maximum(squares - errors * bias, 0)) + np.maximum(between, 0)
        score = sum(map(_explained, squares.sum(axis=0), spread[0])) / len(unit)
        mean = np.where(self.tree.is_leaf[:, None] & (own > 0), value + bias, mean + origin)
        k = self.output
        deviation = np.sqrt(spread[:, k] / self.weight)
        return (
            mean[:, k] * unit[k],
            deviation * unit[k],
            float(score) if self.n[0] > 1 else math.nan,
        )


def _ending(tree: Tree, sizes: NDArray[Any]) -> NDArray[Any]:
    """Return how much of each node's size goes on to neither child."""
    passed_on = sizes[tree.children_left] + sizes[tree.children_right]
    is_end = tree.n_node_samples > (
        tree.n_node_samples[tree.children_left] + tree.n_node_samples[tree.children_right]
    )
    return np.where(tree.is_leaf, sizes, (sizes - passed_on) * is_end)


def _observed(observed: Floats, low: Floats, high: Floats) -> Figures:
    return {"observed": observed, "low": low, "high": high}


def _explained(left: float, total: float) -> float:
    # With nothing to explain, scikit-learn scores exact predictions 1 and any others 0.
    return 1 - left / total if total > 0 else float(left <= 0)


def _joined(parts: tuple[RoutedTargets, ...]) -> RoutedTargets:
    if len(parts) == 1:
        return parts[0]
    columns = zip(*parts, strict=True)
    return RoutedTargets._make(None if c[0] is None else np.concatenate(c) for c in columns)


def _auc(predicted: Floats, positive: Floats, weight: Floats) -> float:
    """Return the chance that a row of the class ranks above another row. A tie counts half."""
    ends = np.flatnonzero(weight)
    rank = np.unique(predicted[ends], return_inverse=True)[1]
    inside, outside = (
        np.bincount(rank, positive[ends]),
        np.bincount(rank, (weight - positive)[ends]),
    )
    pairs, n_pairs = (inside * (outside.cumsum() - outside / 2)).sum(), inside.sum() * outside.sum()
    return float(pairs / n_pairs) if n_pairs else math.nan


def _lead(
    model: Model, table: Evaluation, own: Floats, label: int | None, output: int
) -> list[str]:
    """Return the lines that sum the table up. Predictions are averaged by what ends at a node."""
    response, n_rows = model.response, int(table["n"][0])
    lines = [f"Rows: {n_rows:,}"]
    if table.score is not None:
        is_rate = response.criterion.has_exposure
        name = "Accuracy" if response.classes else "Deviance explained" if is_rate else "R squared"
        lines.append(f"{name}: {table.score:.4g}")
    if table.auc is not None and not math.isnan(table.auc):
        lines.append(f"AUC: {table.auc:.4g}")
    if subject := _subject(model, table, label, output):
        overall = f"{(table['predicted'] * (own / own.sum())).sum():.4g} predicted"
        overall += " with class weights or priors" * response.weighs_classes
        seen = f", {table['observed'][0]:.4g} observed" if "observed" in table else ""
        lines.append(f"{subject}: {overall}{seen}")
    lines.append(f"Population stability index: {table.psi:.3f}")
    names = _used_names(model)
    for title, column in (("Unseen levels", "unseen"), ("Missing values", "missing")):
        lines.append(f"{title}: {_counts_text(names, table.features[column])}")
    return lines


def _used_names(model: Model) -> list[str]:
    return [
        model.schema.features[j].name for j in np.flatnonzero(model.tree.used_features).tolist()
    ]


def _subject(model: Model, table: Evaluation, label: int | None, output: int) -> str | None:
    """Name the figure that can be averaged over all rows, if there is one."""
    if model.response.classes:
        return None if label is None else f"Rate of {class_names(model, output)[label]}"
    if model.response.criterion.has_exposure:
        return "Rate" if "exposure" in table else None
    return None if model.response.criterion.family == "medians" else "Mean"


def _counts_text(names: list[str], counts: NDArray[np.int64]) -> str:
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    named = [f"{names[j]} ({counts[j]:,})" for j in ranked[:_MOST_FEATURES_NAMED]]
    more = len(ranked) - len(named)
    return ", ".join(named) + f" and {more} more features" * (more > 0) or "none"
