"""The figures that pictures and pages give for each node, in words that a reader can take in."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.outcome import class_names, own_shares
from hornbeam._views.values import short_numbers

_MOST_DIGITS = 17
_ROUNDING = 1e-14  # Values this close, relative to their size, differ only by how they were summed.


class Focus(NamedTuple):
    """Which figure is shown, and how it is written.

    Attributes
    ----------
    output : int
    label : int or None
        Index of the class whose probability is the figure. None shows all classes, or a number.
    digits : int or None
        None means enough to tell the nodes apart.
    number_format : callable or None
        Writes the figure, in place of `digits`.
    """

    output: int = 0
    label: int | None = None
    digits: int | None = None
    number_format: Callable[[float], str] | None = None


def target_name(model: Model, output: int) -> str:
    """Return the name of an output's column of ``y``, or a stand-in."""
    if names := model.response.names:
        return names[output]
    return ("class" if model.response.classes else "y") + f" {output}" * (model.tree.n_outputs > 1)


def title_of(model: Model, focus: Focus) -> str:
    """Say what the nodes' figure is."""
    response, name = model.response, target_name(model, focus.output)
    if focus.label is not None:
        label = class_names(model, focus.output)[focus.label]
        is_implied = response.names and label in (name, "True")
        return f"Probability of {name}" if is_implied else f"Probability of {name} = {label}"
    if response.classes:
        return f"Predicted {name}"
    if response.criterion.target == "survival":
        roles = map(": ".join, zip(("time", "event"), response.names, strict=False))
        return f"Relative hazard ({', '.join(roles)})" if response.names else "Relative hazard"
    if response.criterion.has_exposure:
        *exposure, events = response.names or ["events"]
        return f"Rate of {events}" + "".join(f" per unit of {unit}" for unit in exposure)
    level = f"{response.criterion.quantile:g} " * (response.criterion.parameter == "quantile")
    return f"{level}{response.criterion.value_name} of ".capitalize() + name


def percent(share: float) -> str:
    """Write a share of the rows, briefly."""
    if 0 < share < 0.0095:
        return "<0.1%" if share < 0.001 else f"{share:.1%}"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def number_text(value: float, digits: int) -> str:
    """Round to significant digits, and set off the thousands of a number too long for a year."""
    (text,) = short_numbers([value], digits)
    whole, point, rest = text.partition(".")
    return f"{int(whole):,}{point}{rest}" if 1e4 <= abs(value) < 1e12 else text


def positions(values: NDArray[Any]) -> NDArray[np.float64]:
    """Scale values to [0, 1]. Halving them first keeps their range finite."""
    halves = values / 2
    return (halves - halves.min()) / (np.ptp(halves) or 1.0)


def digits_to_tell_apart(values: NDArray[Any], least: int = 3) -> int:
    """Return the significant digits at which values that lie close together still differ."""
    size, spread = np.abs(values / 2).max(), np.ptp(values / 2)
    extra = max(round(math.log10(size / spread)), 0) if spread > _ROUNDING * size else 1
    return min(least + extra, _MOST_DIGITS)


def figures_of(model: Model, focus: Focus, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Pick each node's figure from an array like ``tree.value``.

    Among several classes, it is the probability of the predicted one.
    """
    if model.response.classes and focus.label is None:
        nodes = np.arange(len(values))
        return values[nodes, focus.output, model.tree.label[:, focus.output]]
    return values[:, focus.output, focus.label or 0]


class Captions:
    """Writes the figures of some nodes, all in one way.

    Attributes
    ----------
    table : ndarray
        Like ``tree.value``, which it is unless class weights or priors would stand beside the
        rates of new rows (``is_compared``). Then it has the training rows' own shares.
    values : ndarray
        The figure of every node of the tree, from `table`.
    has_figure : bool
        False if the nodes show a class and all probabilities in place of one figure.
    only_class : str or None
        With a `Focus.label`, the class that all of the nodes predict, if they agree.
    """

    def __init__(self, model: Model, nodes: Sequence[int], focus: Focus, is_compared: bool) -> None:
        tree, shares = model.tree, own_shares(model)
        self.model, self.focus, self.tree = model, focus, tree
        self.table, others = tree.value, {"observed": tree.observed}
        if shares is not None and is_compared:
            self.table, others = shares, {"weighted": tree.value}
        elif shares is not None:
            others["unweighted"] = shares
        self.values = figures_of(model, focus, self.table)
        self._others = {name: figures_of(model, focus, other) for name, other in others.items()}
        self.names = class_names(model, focus.output) if model.response.classes else []
        self.has_figure = focus.label is not None or not self.names
        shown = self.values[nodes]
        shown = shown[~np.isnan(shown)]  # A node without rows has no shares of its own.
        if self.names:  # The digits of 99.7% are those of 0.3%.
            shown = 1 - shown if shown.min() > 0.5 else shown
        self._digits = focus.digits or digits_to_tell_apart(shown, 2 if self.names else 3)
        self.only_class = None
        if focus.label is not None and len(set(tree.label[nodes, focus.output].tolist())) == 1:
            self.only_class = self.predicted_class(0)

    def write(self, value: float) -> str:
        """Write a figure: a number, or a probability as a percentage."""
        if math.isnan(value):
            return "n/a"
        if self.focus.number_format:
            return self.focus.number_format(value)
        if not self.names:
            return number_text(value, self._digits)
        if not 0 < value < 1:
            return f"{value:.0%}"
        decimals = self._digits - 1 - math.floor(math.log10(100 * min(value, 1 - value)))
        if decimals > _MOST_DIGITS // 2 and value < 0.5:
            return f"{100 * value:.{self._digits}g}%"
        return f"{value:.{max(decimals, 0 if self.focus.digits else 1)}%}"

    def predicted_class(self, node: int) -> str:
        """Return the name of the class that a node predicts."""
        return self.names[self.tree.label.item(node, self.focus.output)]

    def details(self, node: int) -> list[str]:
        """Return the figure with or without weights or smoothing, events and the median."""
        tree, response, lines = self.tree, self.model.response, []
        for name, values in self._others.items():
            if values[node] != self.values[node]:
                text = self.write(values.item(node))
                lines += [f"{name} {text}"] * (text != self.write(self.values.item(node)))
        if response.criterion.has_exposure:
            lines += self._events(*tree.totals[node].tolist())
        if tree.curves is not None:
            median = tree.curves.median.item(node)
            text = "not reached" if math.isnan(median) else short_numbers([median], 4)[0]
            lines.append(f"median {text}")
        return lines

    def new_details(self, row: dict[str, float]) -> list[str]:
        """Return the events and the interval in a row of an evaluation, if it has them."""
        lines = self._events(row["events"], row["exposure"]) if "events" in row else []
        low, high = row["low"], row["high"]
        return (
            lines
            if math.isnan(low + high)
            else [*lines, f"{self.write(low)} to {self.write(high)}"]
        )

    def _events(self, events: float, exposure: float) -> list[str]:
        """Write events and exposure, which in a survival tree is the number to be expected."""
        count, amount = (_amount(value) for value in (events, exposure))
        is_survival = self.model.response.criterion.target == "survival"
        return [
            f"{count} event{'s' * (count != '1')}",
            f"{amount} expected" if is_survival else f"exposure {amount}",
        ]


def size_text(n_rows: int, share: float) -> str:
    """Write a node's rows, and their share of all."""
    return f"n = {n_rows:,} · {percent(share)}"


def _amount(value: float) -> str:
    return f"{value:,.0f}" if 100 <= value < 1e12 else f"{value:.3g}"
