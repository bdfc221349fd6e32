"""The estimators' plots, and their picture in a notebook."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from reprlib import repr as brief
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import invalid, is_whole, one_of, whole
from hornbeam._api.methods.new_rows import NewRows
from hornbeam._api.methods.view_arguments import (
    Depth,
    NumberFormat,
    encode_row,
    evaluation_of,
    focus_on,
    note_beside,
    renamed,
    shown_depth,
    shown_title,
)
from hornbeam._api.options import Orientation
from hornbeam._api.response import response_for, with_a_response
from hornbeam._api.scores import check_rows
from hornbeam._data.decoding import column_values
from hornbeam._data.tables import collected
from hornbeam._fit.predict import apply
from hornbeam._tree.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap

_AUTO_NODES, _AUTO_DEPTH, MOST_NODES = 159, 20, 2047
_NOTEBOOK_DEPTH, _SEE_MORE = 4, "Call plot() or to_html() for more."


class Plots(NewRows):
    """Drawing a fitted tree with Matplotlib. Each method returns the axes that it drew on."""

    def plot(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        max_depth: Depth = "auto",
        label: Any = None,
        distributions: bool = False,
        highlight: Any = None,
        orientation: Orientation = "auto",
        align_leaves: bool = True,
        node_numbers: bool = False,
        digits: int | None = None,
        number_format: NumberFormat = None,
        palette: Any = None,
        feature_names: Any = None,
        class_names: Any = None,
        title: str | None = None,
        output: int = 0,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the tree, with each node's prediction and share of the rows.

        Rate and survival trees add events and exposure, and survival trees Kaplan-Meier curves.

        Parameters
        ----------
        X, y, sample_weight : optional
            New rows, as for `evaluate`. Each box then shows their figures beside those of training.
        max_depth : int, "auto" or None
            The deepest nodes to draw; None draws all. "auto" draws up to 80 leaves and 20 levels.
            A box with more below it is dashed.
        label : optional
            The class whose probability is shown and shaded. Of two classes, by default the rarer;
            with more, by default each box shows them all and has the colour of its prediction.
        distributions : bool
            Whether each leaf shows a bar for each class, or a histogram of ``y``.
        highlight : dict, Series, sequence or frame of one row, optional
            A row whose path to mark.
        orientation : {"auto", "vertical", "horizontal"}
            "auto" puts the root at the top, or at the left if that would be over 16 inches wide.
        align_leaves : bool
            Whether the leaves stand in one row, or each at its own depth.
        node_numbers : bool
            Whether each box shows its number in `to_text`.
        digits : int, optional
            Significant digits of predictions and thresholds. By default, enough to tell them apart.
        number_format : str or callable, optional
            How to write a prediction: ``",.0f"``, ``"${:,.0f}"``, or a function of the number.
        palette : str, list of colours or Colormap, optional
            A Matplotlib colormap; or colours from the least figure to the greatest, or by class.
        feature_names, class_names : list or dict, optional
            The names to show, as for `to_text`.
        title : str, optional
            By default it names the target and the figure shown. "" leaves it out.
        output : int
            The target to show, if there are several.
        ax : matplotlib.axes.Axes, optional
            Axes into which to fit the picture. By default, a new figure of the size it needs.
        """
        from hornbeam._views.plots.deck import Options, RowsAtNodes
        from hornbeam._views.plots.tree import plot_tree
        from hornbeam._views.tables.explain import visited_nodes

        model = self._fitted()
        focus = focus_on(model, output, label, digits, number_format)
        depth, shown = _drawn_depth(model, max_depth), renamed(model, feature_names, class_names)
        charts: bool | RowsAtNodes = bool(distributions)
        X = collected(X)
        evaluation = evaluation_of(self, X, y, sample_weight, label, output)
        if distributions and not model.response.classes and model.tree.curves is None:
            if evaluation is None or "observed" not in evaluation:
                raise ValueError(
                    "A regression tree keeps no targets to draw; call "
                    "plot(X, y, distributions=True) with the rows to show."
                )
            ends = apply(model.tree, self._encode(X, model))
            rows, targets = self._targets_to_draw(X, y, len(ends), output)
            charts = RowsAtNodes(ends[rows], targets)
            if np.array_equal(evaluation["n"], model.tree.n_node_samples):
                evaluation = None  # These are the training rows, which need no second column.
        path = []
        if highlight is not None:
            row = encode_row("highlight", highlight, model, self._refuses_unseen())
            path = visited_nodes(model, row).tolist()
        options = Options(
            depth,
            note_beside(self, model, depth, evaluation),
            focus,
            one_of("orientation", orientation, Orientation),
            bool(align_leaves),
            charts,
            evaluation,
            path,
            bool(node_numbers),
            _colormap(palette),
            shown_title(title),
        )
        return plot_tree(shown, options, ax)

    def plot_cp(self, *, ax: Axes | None = None) -> Axes:
        """Draw the error of each size in `cp_table`, and ring this tree's own size.

        After cross-validation it also shows the held-out error with its standard error, the
        line one standard error above the minimum, and the smallest tree under that line.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        """
        from hornbeam._views.plots.complexity import plot_cp

        return plot_cp(self._fitted(), ax)

    def plot_partition(
        self,
        X: Any,
        y: Any = None,
        features: Any = None,
        *,
        label: Any = None,
        palette: Any = None,
        feature_names: Any = None,
        class_names: Any = None,
        output: int = 0,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the data with the tree's steps over one feature, or its regions over two.

        Where the tree also splits on other features, the prediction is averaged over them in
        the shares of the training rows, and a note above the plot says so.

        Parameters
        ----------
        X, y
            As for `fit`. At most 5,000 rows are drawn, and none that lacks one of `features`.
            A model from `rpart` finds `y` in the frame.
        features : str or int, or a list of one or two, optional
            Names or positions. By default, the two features whose splits gain most.
        label, palette, feature_names, class_names, output
            As for `plot`.
        ax : matplotlib.axes.Axes, optional
        """
        from hornbeam._views.plots.partition import plot_partition

        model = self._fitted()
        focus, shown = focus_on(model, output, label), renamed(model, feature_names, class_names)
        columns = _columns(model, features)
        X = collected(X)
        used = model.tree.used_features.copy()
        used[columns] = True
        matrix = self._encode(X, model, used)
        rows, targets = self._targets_to_draw(X, y, matrix.shape[0], output)
        values = np.array([column_values(matrix, j)[rows] for j in columns])
        return plot_partition(shown, values, targets, columns, focus, _colormap(palette), ax)

    def plot_importance(
        self, *, max_features: int = 20, feature_names: Any = None, ax: Axes | None = None
    ) -> Axes:
        """Draw `variable_importance` as bars, in percent of the total.

        Parameters
        ----------
        max_features : int
            The most bars to draw.
        feature_names : list or dict, optional
            The names to show, as for `to_text`.
        ax : matplotlib.axes.Axes, optional
        """
        from hornbeam._views.plots.importance import plot_importance

        model = renamed(self._fitted(), feature_names, None)
        return plot_importance(model, whole("max_features", max_features, 1), ax)

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> Any:
        bundle: dict[str, Any] = {"text/plain": repr(self)}
        unwanted = "image/png" in (exclude or ()) or (include and "image/png" not in include)
        if unwanted or not hasattr(self, "_model") or find_spec("matplotlib") is None:
            return bundle
        from base64 import b64encode

        from hornbeam._views.notes import note_on
        from hornbeam._views.plots.deck import Options
        from hornbeam._views.plots.tree import notebook_png

        model = self._model
        choices = (
            Options(
                depth, note_on(model, depth, self, _SEE_MORE), focus_on(model), "vertical", False
            )
            for depth in range(min(model.tree.max_depth, _NOTEBOOK_DEPTH), -1, -1)
        )
        png, width = notebook_png(model, choices)
        return {**bundle, "image/png": b64encode(png).decode()}, {"image/png": {"width": width}}

    def _targets_to_draw(
        self, X: Any, y: Any, n_rows: int, output: int
    ) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        """Return which rows have targets, and those: numbers, rates, or class indices or -1."""
        model, kept = self._model, np.ones(n_rows, bool)
        check_rows(n_rows)
        y = response_for(X, y, model)
        if model.compat and y is not None:
            kept, y, _ = with_a_response(kept, y, None)
        targets = self._as_fitted(y, int(kept.sum()))
        if model.response.criterion.has_exposure:
            return kept, targets[:, 1] / targets[:, 0]
        return kept, targets[:, output]


def _drawn_depth(model: Model, max_depth: Depth) -> int:
    depth = shown_depth(model, max_depth, _AUTO_NODES, _AUTO_DEPTH)
    deepest = shown_depth(model, "auto", MOST_NODES, model.tree.max_depth)
    if depth > deepest:
        raise ValueError(
            f"max_depth={max_depth!r} would draw more than {MOST_NODES:,} boxes; use a max_depth "
            f"of at most {deepest}, or prune the tree."
        )
    return depth


def _colormap(palette: Any) -> Colormap | None:
    from hornbeam._views.plots.style import to_colormap

    if (colormap := to_colormap(palette)) is None and palette is not None:
        raise invalid("palette", palette, "a Matplotlib colormap or its name, or a list of colours")
    return colormap


def _columns(model: Model, features: Any) -> list[int]:
    names = model.schema.names
    if features is None:
        gains = model.tree.compute_feature_importances()
        return [j for j in np.argsort(-gains, kind="stable")[:2].tolist() if gains[j] > 0] or [0]
    several = isinstance(features, Iterable) and not isinstance(features, str)
    columns = []
    for feature in features if several else [features]:
        if isinstance(feature, str) and feature in names:
            columns.append(names.index(feature))
        elif is_whole(feature) and 0 <= feature < len(names):
            columns.append(int(feature))
        else:
            raise invalid("features", feature, f"names among {brief(names)}, or their positions")
    if not 1 <= len(set(columns)) == len(columns) <= 2:
        raise invalid("features", features, "one feature, or two different ones")
    return columns
