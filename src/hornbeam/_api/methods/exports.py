"""The estimators' exports to SQL, ONNX, SHAP and scikit-learn."""

from __future__ import annotations

from collections.abc import Mapping
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import flag, in_order, invalid, one_of, whole_between
from hornbeam._api.methods.fitted import Fitted
from hornbeam._api.methods.pruning import r_numbers_as_int64
from hornbeam._api.options import SqlDialect, SqlResult
from hornbeam._tree.model import Model

_SKLEARN_PARAMETERS = (
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
)


class Exports(Fitted):
    """An export predicts as the model does, or raises a ValueError that says why it cannot."""

    def to_sql(
        self,
        dialect: SqlDialect = "sqlite",
        *,
        result: SqlResult = "prediction",
        label: Any = None,
        output: int | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> str:
        """Return one SQL expression, to stand in a ``SELECT`` from a table of the features.

        NULL, NaN and unseen levels take the routes that they take in `predict`. The first arms
        of the expression make the engine raise for a value that it would read differently.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgresql"}
            "postgres" also names the last. In SQLite, dates and times must be ISO 8601 text.
        result : {"prediction", "probability", "leaf", "r_node"}
            What `predict`, a column of `predict_proba`, or `apply` without or with ``r_nodes``
            would give.
        label : optional
            The class whose probability is wanted. Of two classes, by default the second.
        output : int, optional
            Which target to give, if the tree has several.
        columns : dict, optional
            The table's column for each feature that it names differently. The features of an
            array are "x0", "x1" and so on.

        Examples
        --------
        >>> from hornbeam import DecisionTreeClassifier
        >>> model = DecisionTreeClassifier().fit([[1], [2], [3]], ["a", "b", "b"])
        >>> print(model.to_sql("postgresql", columns={"x0": "age"}))
        CASE
          WHEN NULLIF(CAST("age" AS DOUBLE PRECISION), 'NaN') <= 1.5 THEN 'a'
          ELSE 'b'
        END
        """
        from hornbeam._views.exports.conditions import Conditions
        from hornbeam._views.exports.dialects import DIALECTS
        from hornbeam._views.exports.sql import to_sql

        model, engine = self._fitted(), DIALECTS[one_of("dialect", dialect, DIALECTS)]
        results, names = _results(model, result, label, output), _names(model, columns)
        return to_sql(Conditions(model, engine, names, self._refuses_unseen()), results)

    def to_onnx(self) -> Any:
        """Return an ``onnx.ModelProto`` that predicts as the model does, in float64.

        Each feature is an input of its own name, with one value for each row. It holds strings
        if its levels are text, and otherwise float64, with dates and durations in microseconds.
        The outputs are "prediction", or "label" and "probabilities". It needs ``hornbeam[onnx]``.

        Raises
        ------
        ValueError
            For class labels that are neither numbers nor text, a feature whose name is empty,
            or a tree too large for ONNX.
        """
        from hornbeam._views.exports.onnx_graph import to_onnx

        return to_onnx(self._fitted(), self._refuses_unseen())

    def to_shap(self, *, complete_rows: bool = False) -> dict[str, Any]:
        """Return the tree as a dict that ``shap.TreeExplainer`` takes.

        It serves for interactions and for background data; `shap_values` needs no export. Given
        such data, SHAP rounds the cuts to float32. They are chosen to survive that, unless no
        float32 lies between the two training values beside one.

        Parameters
        ----------
        complete_rows : bool
            True promises that no value will be missing, so that surrogates can be left out.

        Raises
        ------
        ValueError
            For a split on a category or a date, missing values that follow surrogates or stay at
            a split, or several outputs of classes.
        """
        from hornbeam._views.exports.libraries import to_shap

        return to_shap(self._fitted(), flag("complete_rows", complete_rows))

    def to_sklearn(self, *, complete_rows: bool = False) -> Any:
        """Return the tree as a fitted scikit-learn estimator, for tools that take no other.

        scikit-learn rounds features to float32, so it is exact for float32 input.

        Parameters
        ----------
        complete_rows : bool
            True promises that no value will be missing, so that surrogates can be left out.

        Raises
        ------
        ValueError
            For a split on a category or a date, missing values that follow surrogates or stay at
            a split, a cut between values that float32 merges, or a label set by `loss_matrix`.
        """
        from hornbeam._views.exports.libraries import to_sklearn

        params = {name: getattr(self, name) for name in _SKLEARN_PARAMETERS}
        params["splitter"] = "random" if self.splitter == "random" else "best"  # It has no other.
        return to_sklearn(self._fitted(), params, flag("complete_rows", complete_rows))


def _results(model: Model, result: str, label: Any, output: int | None) -> NDArray[Any]:
    """Return what the SQL is to give at each node."""
    from hornbeam._views.outcome import predictions

    tree = model.tree
    one_of("result", result, SqlResult)
    if label is not None and result != "probability":
        raise invalid("label", label, "None unless result='probability'")
    if output is None and (tree.n_outputs == 1 or result in ("leaf", "r_node")):
        output = 0
    output = whole_between("output", output, 0, tree.n_outputs - 1)
    if result == "leaf":
        return np.arange(tree.node_count)
    if result == "r_node":
        return r_numbers_as_int64(model)
    if result == "prediction":
        return predictions(model, output)
    if not model.response.classes:
        raise invalid("result", result, "'prediction', 'leaf' or 'r_node' for a regression tree")
    classes = list(model.response.classes[output])
    if label is None and len(classes) == 2:
        return tree.value[:, output, 1]
    if np.ndim(label) or label not in classes:
        listed = brief(model.response.classes[output].tolist())
        raise invalid("label", label, f"one of the classes {listed}")
    return tree.value[:, output, classes.index(label)]


def _names(model: Model, columns: Any) -> list[str]:
    names = model.schema.names
    if columns is None:
        return names
    if not isinstance(columns, Mapping) or not all(isinstance(c, str) for c in columns.values()):
        raise invalid("columns", columns, "a dict from the names of features to those of columns")
    return in_order("columns", {name: name for name in names} | dict(columns), names, 0)
