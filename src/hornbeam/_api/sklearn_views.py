"""scikit-learn's three functions for showing a tree, which translate their arguments for ours."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import numpy as np

from hornbeam._api.checks import invalid, whole
from hornbeam._api.estimator import BaseDecisionTree
from hornbeam._api.methods.plots import MOST_NODES
from hornbeam._api.methods.view_arguments import renamed, shown_depth

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

Label = Literal["all", "root", "none"]
_MOST_DIGITS = 17


def export_text(
    decision_tree: BaseDecisionTree,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Return the tree's `to_text`, given the arguments of ``sklearn.tree.export_text``.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
    feature_names, class_names : list, optional
        By default, the model's own.
    max_depth : int or None, default=10
    decimals : int, default=2
        Least decimals of the largest prediction. A threshold has as many as it needs.
    spacing, show_weights
        Accepted, and of no effect. Every node lists its rows and its classes' shares.
    """
    options = _options(decision_tree, feature_names, class_names, "decimals", decimals)
    return decision_tree.to_text(max_depth=max_depth, **options)


def export_graphviz(
    decision_tree: BaseDecisionTree,
    out_file: str | os.PathLike[str] | IO[str] | None = None,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: Label = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
) -> Any:
    """Return or write the tree's `to_dot`, given the arguments of ``sklearn.tree.export_graphviz``.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
    out_file : path or text file object, optional
    max_depth, feature_names, class_names
        As for `export_text`.
    filled, leaves_parallel, rotate, rounded : bool
        Whether boxes are coloured by their predictions, the leaves are in line, the root is at
        the left, and corners are round.
    precision : int, default=3
        As `decimals` in `export_text`.
    fontname : str, default="helvetica"
    label, impurity, node_ids, proportion, special_characters
        Accepted, and of no effect. Every box shows its id, prediction, shares and rows.

    Returns
    -------
    str, or None if it was written to `out_file`
    """
    from hornbeam._views.exports.dot_style import Style, restyled

    options = _options(decision_tree, feature_names, class_names, "precision", precision)
    if not (isinstance(fontname, str) and re.fullmatch(r"[\w ,.:+-]+", fontname)):
        raise invalid("fontname", fontname, "the name of a font")
    model = decision_tree._model
    depth = shown_depth(model, max_depth)
    style = Style(bool(filled), bool(rounded), bool(rotate), bool(leaves_parallel), fontname)
    dot = restyled(decision_tree.to_dot(depth, **options), model, depth, style)
    if out_file is None:
        return dot
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(dot, encoding="utf-8")
    elif hasattr(out_file, "write"):
        out_file.write(dot)
    else:
        raise invalid("out_file", out_file, "None, a path or a file opened in text mode")
    return None


def plot_tree(
    decision_tree: BaseDecisionTree,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: Label = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Axes | None = None,
    fontsize: int | None = None,
) -> list[Text]:
    """Draw the tree's `plot`, given the arguments of ``sklearn.tree.plot_tree``.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
    max_depth : int, optional
        By default, as many levels as `plot` can draw.
    feature_names, class_names
        As for `export_text`.
    node_ids : bool
        Whether each box shows its number.
    precision : int, default=3
        As `decimals` in `export_text`.
    ax : matplotlib.axes.Axes, optional
        Axes to clear and draw on; by default the current ones.
    label, filled, impurity, proportion, rounded, fontsize
        Accepted, and of no effect. Boxes are filled, and their text is scaled to fit.

    Returns
    -------
    list of matplotlib.text.Text
    """
    options = _options(decision_tree, feature_names, class_names, "precision", precision)
    if max_depth is None:
        max_depth = shown_depth(decision_tree._model, "auto", MOST_NODES, MOST_NODES)
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.gca()
    renamed(decision_tree._model, feature_names, options["class_names"])  # An error clears nothing.
    ax.clear()
    decision_tree.plot(max_depth=max_depth, node_numbers=node_ids, ax=ax, **options)
    return list(ax.texts)


def _options(
    estimator: Any, feature_names: Any, class_names: Any, argument: str, decimals: Any
) -> dict[str, Any]:
    """Return the arguments that all of our views take."""
    if not isinstance(estimator, BaseDecisionTree):
        wanted = "a hornbeam tree (for one of scikit-learn's, call the function in sklearn.tree)"
        raise invalid("decision_tree", estimator, wanted)
    model, digits = estimator._fitted(), whole(argument, decimals, 0)
    if not model.response.classes:  # Our digits count from the first, and theirs from the point.
        digits += max(math.floor(math.log10(np.abs(model.tree.value).max() or 1)) + 1, 0)
    # To scikit-learn True means any names, and a regression ignores them.
    has_names = model.response.classes and not isinstance(class_names, bool)
    return {
        "digits": min(max(digits, 1), _MOST_DIGITS),
        "feature_names": feature_names,
        "class_names": class_names if has_names else None,
    }
