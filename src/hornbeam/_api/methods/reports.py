"""The estimators' text reports and tables."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any

from hornbeam._api.checks import real
from hornbeam._api.methods.fitted import Fitted
from hornbeam._api.methods.view_arguments import (
    Depth,
    NumberFormat,
    depth_and_note,
    encode_row,
    evaluation_of,
    focus_on,
    note_beside,
    renamed,
    shown_depth,
    shown_digits,
    shown_title,
)

if TYPE_CHECKING:
    from hornbeam._views.tables.table import Table

_PAGE_NODES = 20_000


class Reports(Fitted):
    """Describing a fitted tree in words and tables.

    A table gives a NumPy array for ``table["column"]``, prints neatly, and converts with
    ``to_pandas()`` and ``to_polars()``.
    """

    def to_text(
        self,
        max_depth: Depth = "auto",
        digits: int = 7,
        *,
        feature_names: Any = None,
        class_names: Any = None,
    ) -> str:
        """Return the tree as an indented list of nodes, in the layout of R's ``print``.

        Nodes carry their ids, or R's numbers in a ``compat`` model. "or missing" marks the side
        to which training rows with a missing value went.

        Parameters
        ----------
        max_depth : int, "auto" or None
            The deepest nodes to list; None lists all. "auto" lists up to 10,000 nodes and 100
            levels. A last line says what was left out.
        digits : int
            Significant digits. A threshold has more if it needs them to send training rows and
            round values where the model sends them.
        feature_names, class_names : list or dict, optional
            The names to show: all of them, in the order of the features or of ``classes_``, or a
            dict from some names to new ones. Several outputs take a list of `class_names` each.
        """
        from hornbeam._views.reports.listing import to_text

        model = renamed(self._fitted(), feature_names, class_names)
        depth, note = depth_and_note(self, model, max_depth)
        return to_text(model, depth, shown_digits(digits), note)

    def summary(
        self,
        cp: float | None = None,
        max_depth: Depth = "auto",
        digits: int = 7,
        *,
        feature_names: Any = None,
        class_names: Any = None,
    ) -> str:
        """Return the pruning table, importances and every node, as R's ``summary`` lays them out.

        Parameters
        ----------
        cp : float, optional
            Describe the tree as pruning at this complexity would leave it.
        max_depth, digits, feature_names, class_names
            As for `to_text`.
        """
        from hornbeam._views.reports.summary import summary

        model = renamed(self._fitted(), feature_names, class_names)
        cp = None if cp is None else real("cp", cp, -inf)
        depth, note = depth_and_note(self, model, max_depth)
        return summary(model, cp, depth, shown_digits(digits), note)

    def to_dot(
        self,
        max_depth: Depth = None,
        *,
        digits: int | None = None,
        feature_names: Any = None,
        class_names: Any = None,
    ) -> str:
        """Return the tree in Graphviz's DOT language, with the route of missing values.

        Parameters
        ----------
        max_depth : int, "auto" or None
            The deepest nodes to draw. None draws all, and "auto" as many as `to_text` lists.
        digits : int, optional
            As for `to_text`. By default predictions have 4, probabilities 3 and thresholds 7.
        feature_names, class_names
            As for `to_text`.
        """
        from hornbeam._views.exports.dot import to_dot

        model = renamed(self._fitted(), feature_names, class_names)
        digits = None if digits is None else shown_digits(digits)
        depth, note = depth_and_note(self, model, max_depth)
        return to_dot(model, depth, digits, note)

    def to_html(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        max_depth: Depth = "auto",
        label: Any = None,
        digits: int | None = None,
        number_format: NumberFormat = None,
        feature_names: Any = None,
        class_names: Any = None,
        title: str | None = None,
        output: int = 0,
    ) -> str:
        """Return a page with the tree, whose branches fold, the importances and the rules.

        The page needs no other file, no network and no script. Up to 1,000 nodes it prints
        unfolded. Save it with ``Path("tree.html").write_text(model.to_html())``.

        Parameters
        ----------
        X, y, sample_weight : optional
            New rows, as for `evaluate`. The page then leads with their score, and sets their
            figures beside those of training.
        max_depth : int, "auto" or None
            The deepest nodes to list; None lists all. "auto" lists up to 20,000 nodes.
        label, digits, number_format, feature_names, class_names, title, output
            As for `plot`.
        """
        from hornbeam._views.reports.page import to_html

        model = self._fitted()
        focus = focus_on(model, output, label, digits, number_format)
        shown, title = renamed(model, feature_names, class_names), shown_title(title)
        depth = shown_depth(model, max_depth, _PAGE_NODES, model.tree.max_depth)
        evaluation = evaluation_of(self, X, y, sample_weight, label, output)
        note = note_beside(self, model, depth, evaluation)
        return to_html(shown, depth, note, focus, evaluation, title)

    def cp_table(self) -> Table:
        """Return one row for each size to which the tree can be pruned. Its ``str`` is ``printcp``.

        Returns
        -------
        table
            ``cp``, the smallest complexity that gives the size; ``n_splits``; ``rel_error``, the
            training risk; and after cross-validation ``cv_error`` and its standard error
            ``cv_std``. All but ``n_splits`` are shares of the root's risk.
        """
        from hornbeam._views.reports.complexity import cp_table

        return cp_table(self._fitted())

    def variable_importance(self) -> dict[str, float]:
        """Return CART's importance of each feature that has any, largest first.

        A primary split credits its feature with its gain, and a surrogate with that gain times
        its adjusted agreement. As in R, the credits are not rescaled, and entropy is in nats.
        """
        from hornbeam._views.reports.importance import variable_importance

        return variable_importance(self._fitted())

    def nodes(self) -> Table:
        """Return one row for each node, in order of id.

        Returns
        -------
        table
            ``node``, R's number ``r_node``, ``parent``, ``depth`` and ``is_leaf``; the children
            ``left`` and ``right``; the split's ``feature`` and ``threshold`` (``x <= threshold``
            goes left; NaN for a split by levels; microseconds for a time); ``missing``, where a row
            goes that neither the split nor a surrogate directs; ``n``, ``weight``, ``impurity`` and
            ``risk``; the ``prediction``; and a column ``p(label)`` for each class. With several
            outputs these are ``prediction_0``, ``p_0(label)`` and so on. A smoothed tree adds
            ``observed`` or ``observed(label)``, the node's own value. Rate and survival trees add
            ``events`` and ``exposure``, which for survival is the events expected at the hazard of
            all rows; and survival trees the ``median`` time, NaN if over half outlive follow-up.
        """
        from hornbeam._views.tables.nodes import nodes_table

        return nodes_table(self._fitted())

    def splits(self) -> Table:
        """Return one row for each split: at each node the primary, competitors and surrogates.

        Returns
        -------
        table
            ``node``, ``role``, ``feature`` and ``threshold``; the conditions for going ``left``
            and ``right``; ``gain``, the drop in weighted impurity over the feature's cost; a
            surrogate's ``agreement`` and ``adjusted`` agreement; and ``n``, the rows that have
            the feature or, for a surrogate, that it directed.
        """
        from hornbeam._views.tables.nodes import splits_table

        return splits_table(self._fitted())

    def rules(
        self, *, digits: int = 7, feature_names: Any = None, class_names: Any = None
    ) -> Table:
        """Return one row for each leaf, with the conditions on each feature merged.

        Parameters
        ----------
        digits, feature_names, class_names
            As for `to_text`.

        Returns
        -------
        table
            ``node``, ``n`` and the predictions, as in `nodes`; the ``rule``, such as
            ``3 < age <= 9 and sex = male``; and ``if_missing``, which names each feature that a
            row may lack and still reach the leaf: it "passes", or is judged "by" surrogates.
            A level that the training data lacked counts as missing.
        """
        from hornbeam._views.tables.rules import rules_table

        return rules_table(
            renamed(self._fitted(), feature_names, class_names), shown_digits(digits)
        )

    def explain(self, row: Any) -> Table:
        """Return the nodes that one row visits, and what decided its way at each.

        Parameters
        ----------
        row : dict, Series, sequence, or a frame or matrix of one row

        Returns
        -------
        table
            ``node``; the row's ``value`` there; the ``condition`` that it met; ``decided_by``,
            one of "split", "surrogate" and "missing route", and in the last row "leaf" or
            "no route: stays"; and ``n`` and the predictions, as in `nodes`.
        """
        from hornbeam._views.tables.explain import explain

        model = self._fitted()
        return explain(model, encode_row("row", row, model, self._refuses_unseen()))
