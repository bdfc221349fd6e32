"""Class weights, priors and loss matrices, checked and put in the order of ``classes_``."""

from __future__ import annotations

from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import check_magnitudes, in_order, invalid, numbers

Floats = NDArray[np.float64]


def weigh_classes(
    class_weight: Any, codes: NDArray[Any], classes: tuple[NDArray[Any], ...], weight: Floats | None
) -> tuple[Floats | None, Floats]:
    """Return a lone output's factor per class, and the rows' weights times their factors."""
    counted = codes if weight is None else codes[weight > 0]
    counts = [np.bincount(counted[:, k], minlength=len(c)) for k, c in enumerate(classes)]
    product = np.ones(len(codes)) if weight is None else weight.copy()
    by_output = _class_factors(class_weight, classes, counts)
    with np.errstate(over="ignore", invalid="ignore"):
        for k, factors in enumerate(by_output):
            product *= factors[codes[:, k]]
    _check_heaviest(class_weight, product.max())
    return by_output[0] if len(classes) == 1 else None, product


def scale_counted_classes(
    class_weight: Any, codes: NDArray[Any], classes: tuple[NDArray[Any], ...], counts: Floats
) -> tuple[Floats, Floats]:
    """Return class weights as factors like those of priors, and the counts that take part.

    Multiplied into the counts, they would change what the limits on size count.
    """
    if len(classes) > 1:
        raise ValueError(
            f"class_weight with weight_type='counts' needs a single output, but y has "
            f"{len(classes)}; fit one tree per output."
        )
    totals = np.bincount(codes[:, 0], counts, len(classes[0]))
    (factors,) = _class_factors(class_weight, classes, [totals])
    _check_heaviest(class_weight, factors[totals > 0].max())
    kept = factors > 0
    factors /= factors.max()
    factors *= totals[kept].sum() / (factors @ totals)
    return np.where(kept, factors, 1.0), counts * kept[codes[:, 0]]


def _check_heaviest(class_weight: Any, heaviest: float) -> None:
    if not 0 < heaviest < np.inf:
        raise ValueError(
            f"With class_weight={class_weight!r} the largest weight of a row is {heaviest}; "
            "it must be positive and finite."
        )


def _class_factors(
    class_weight: Any, classes: tuple[NDArray[Any], ...], counts: list[NDArray[Any]]
) -> list[Floats]:
    """Return each output's factor per class, given its rows of positive weight per class."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [n.sum() / (np.count_nonzero(n) * np.maximum(n, 1)) for n in counts]
    dicts = class_weight if isinstance(class_weight, list | tuple) else [class_weight]
    if not all(hasattr(weights, "items") for weights in dicts):
        wanted = "None, 'balanced', a dict from class to weight, or a list of one dict per output"
        raise invalid("class_weight", class_weight, wanted)
    if len(dicts) != len(classes):
        raise ValueError(
            "The number of elements in class_weight should match number of outputs. "
            f"Give a list of {len(classes)} dicts, not {len(dicts)}."
        )
    return [_factors(dict(d.items()), c.tolist()) for d, c in zip(dicts, classes, strict=True)]


def _factors(weights: dict[Any, Any], labels: list[Any]) -> Floats:
    # A spare key is fine, since a fold may lack a class, unless it looks like a misspelling.
    unweighted = [label for label in labels if label not in weights]
    if unweighted and len(labels) - len(unweighted) != len(weights):
        raise ValueError(
            f"The classes, {brief(unweighted)}, are not in class_weight, which has keys that are "
            f"not classes; its keys are {brief(list(weights))}."
        )
    wanted = "made of finite weights that are not negative"
    factors = numbers("class_weight", [weights.get(label, 1.0) for label in labels], wanted)
    if factors.ndim != 1 or factors.min() < 0:
        raise invalid("class_weight", weights, wanted)
    return factors


def prior_scale(
    priors: Any, classes: NDArray[Any], order: NDArray[Any], totals: NDArray[Any]
) -> Floats:
    """Return the factors that make the classes' shares of the weight equal to the priors.

    A sequence of priors lists the classes ``classes[order]``. `totals` is each class's weight.
    """
    listed = classes[order].tolist()
    wanted = f"one probability for each of the classes {brief(listed)}, with a sum of 1"
    values = in_order("priors", priors, listed, 0.0) if hasattr(priors, "items") else priors
    given = numbers("priors", values, wanted)
    # The slack admits priors that were rounded to float32.
    if given.shape != classes.shape or given.min() < 0 or abs(given.sum() - 1) > 1e-6:
        raise invalid("priors", priors, wanted)
    shares = given[np.argsort(order)] / given.sum()
    present = totals > 0
    if not shares[present].all():
        raise invalid("priors", priors, "positive for every class in y (or drop that class's rows)")
    scale = np.ones(len(classes))
    scale[present] = shares[present] * (totals.sum() / totals[present])
    return scale


def sorted_loss(loss_matrix: Any, classes: NDArray[Any], order: NDArray[Any]) -> Floats:
    """Return the loss matrix, whose rows and columns list ``classes[order]``, in sorted order."""
    size, listed = len(classes), classes[order].tolist()
    for labels in map(list, getattr(loss_matrix, "axes", ())):  # Those of a pandas frame.
        if labels != listed and set(labels) == set(listed):
            raise ValueError(
                f"loss_matrix is read by position, for the classes {brief(listed)}, but it is "
                f"labelled {brief(labels)}; reorder its rows and columns."
            )
    wanted = f"a {size} by {size} matrix of numbers for the classes {brief(listed)}"
    loss = numbers("loss_matrix", loss_matrix, wanted)
    if loss.shape != (size, size):
        raise invalid("loss_matrix", loss_matrix, wanted)
    if loss.diagonal().any() or loss.min() < 0 or (size > 1 and not loss.any(axis=1).all()):
        wanted = "zero on the diagonal and nowhere negative, with a positive loss in every row"
        raise invalid("loss_matrix", loss_matrix, wanted)
    check_magnitudes("loss_matrix", loss[loss > 0])
    position = np.argsort(order)
    return loss[np.ix_(position, position)]
