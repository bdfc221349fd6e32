"""What the regressor and the classifier have in common."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import invalid
from hornbeam._api.folds import make_folds
from hornbeam._api.methods.editing import Editing
from hornbeam._api.methods.evaluation import Evaluating
from hornbeam._api.methods.exports import Exports
from hornbeam._api.methods.plots import Plots
from hornbeam._api.methods.pruning import r_numbers_as_int64
from hornbeam._api.methods.reports import Reports
from hornbeam._api.methods.saving import Saving
from hornbeam._api.methods.shapley import Shapley
from hornbeam._api.weights import rows_counted
from hornbeam._data.features import encode_for_fit, warn_of_no_names
from hornbeam._data.tables import is_dask, refuse_dask
from hornbeam._data.target_names import target_names
from hornbeam._data.targets import encode_weights
from hornbeam._fit.curves import with_curves
from hornbeam._fit.fit import fit_model
from hornbeam._fit.predict import look_up
from hornbeam._fit.problem import Fold, Problem, Settings
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Model, Response
from hornbeam._tree.schema import Schema
from hornbeam._tree.tree import Tree

Weights = NDArray[np.float64] | None


class BaseDecisionTree(Editing, Evaluating, Reports, Plots, Shapley, Exports, Saving):
    """Fitting, routing rows, and the attributes of a fitted tree."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        groups: Any = None,
    ) -> Self:
        """Grow and prune a tree. If this fails or is interrupted, an earlier fit is kept.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            NaN, None, NA and NaT are missing values; infinities are ordinary ones. Text that
            holds numbers or ISO 8601 dates is read as such. A Dask array or data frame is fitted
            on the current ``dask.distributed`` client.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
            Targets, none of them missing or infinite.
        sample_weight : array-like of shape (n_rows,), optional
            Not negative. A row of zero weight changes nothing.
        check_input : bool
            Accepted for scikit-learn's sake. Input is always checked.
        groups : array-like of shape (n_rows,), optional
            A label for each row. A number of folds keeps each group in one fold, and a splitter
            given as `cv` is passed the labels.

        Returns
        -------
        self
        """
        if self.cv is None and isinstance(self.smoothing, str) and self.smoothing == "cv":
            raise ValueError(
                "smoothing='cv' needs folds to choose by; set cv=10, or give a number."
            )
        if is_dask(X):
            from hornbeam._api.on_cluster import fit_on_cluster

            self._model = fit_on_cluster(self, X, y, sample_weight, groups)
            return self
        problem, settings = self._prepare(X, y, sample_weight)
        folds = self._folds(self.cv, problem, settings, X, y, groups)
        model = fit_model(problem, settings, folds, self.select)
        self._model = with_curves(model, problem.matrix, y, problem.weight, settings.n_threads)
        return self

    def _folds(self, cv: Any, problem: Problem, settings: Settings, *data: Any) -> list[Fold]:
        """Return the folds of `cv` on X, y and groups. Without a seed they are always the same."""
        if cv is None:
            return []
        seed = 0 if self.random_state is None else settings.seed
        return make_folds(cv, seed, settings.has_counts, problem, *data)

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Settings]:
        matrix, schema = encode_for_fit(X, self.categorical_features, self._needs_order)
        return self._prepare_encoded(matrix, schema, y, sample_weight)

    def _needs_order(self, position: int, name: str) -> bool:
        """Whether the order of a polars Enum counts: by R's conventions, or for a constraint."""
        signs = self.monotonic_cst
        if self.compat is None and signs is not None:
            with suppress(TypeError, ValueError, LookupError):  # `_settings` reports a bad value.
                return bool(signs[name if hasattr(signs, "items") else position])
        return self.compat is not None

    def _prepare_encoded(
        self, matrix: Matrix, schema: Schema, y: Any, sample_weight: Any
    ) -> tuple[Problem, Settings]:
        n_rows = matrix.shape[0]
        weight = encode_weights(sample_weight, n_rows)
        has_counts = self._has_counts(weight)
        response, encoded, weight = self._targets(y, n_rows, weight)
        if names := target_names(y):
            response = replace(response, names=names)
        n_counted = n_rows if weight is None else rows_counted(weight, has_counts)
        n_outputs = 1 if response.criterion.has_exposure else encoded.shape[1]
        settings = self._settings(schema, n_counted, n_outputs)
        settings.has_counts = has_counts
        return Problem(matrix, schema, response, encoded, weight), settings

    def _targets(
        self, y: Any, n_rows: int, weight: Weights
    ) -> tuple[Response, NDArray[Any], Weights]:
        """Return the response, the encoded targets, and the weights that the fit is to use."""
        raise NotImplementedError

    def apply(
        self, X: Any, check_input: bool = True, *, r_nodes: bool = False
    ) -> NDArray[np.int64]:
        """Return the id of the node at which each row ends, or with `r_nodes` R's number for it.

        That is a leaf, unless R's conventions leave a row with missing values at a split.
        """
        if is_dask(X):
            return self._lazily("_r_nodes" if r_nodes else "apply", X)
        return self._r_nodes(X) if r_nodes else self._look_up(X, self._fitted(), None)

    def _r_nodes(self, X: Any) -> NDArray[np.int64]:
        model = self._fitted()
        return self._look_up(X, model, r_numbers_as_int64(model))

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return a SciPy CSR matrix, rows by nodes, with a 1 where a row passes through a node."""
        refuse_dask(X, "X")
        model = self._fitted()
        return model.tree.paths_to(self._look_up(X, model, None))

    def _lazily(self, method: str, X: Any, *arguments: Any) -> Any:
        """Return a method's result on a Dask collection, as another that is not yet computed."""
        from hornbeam._dask.predict import predict_lazily

        if self._fitted().schema.named and not hasattr(type(X), "columns"):
            warn_of_no_names()  # Here, and not again in each task.
            return predict_lazily(self._with(_with_names(self._model, None)), method, X, arguments)
        return predict_lazily(self, method, X, arguments)

    def _look_up(self, X: Any, model: Model, table: NDArray[Any] | None) -> NDArray[Any]:
        """Return the node at which each row ends, or that node's entry in `table`."""
        return look_up(model.tree, self._encode(X, model), table, self._n_threads())

    def get_depth(self) -> int:
        """Return the depth of the deepest leaf. The root is at depth 0."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return self.tree_.n_leaves

    @property
    def tree_(self) -> Tree:
        """The tree, as read-only flat arrays under scikit-learn's names."""
        return self._fitted().tree

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the gain of all primary splits; zeros if there is no gain."""
        return self.tree_.compute_feature_importances()

    @property
    def smoothing_(self) -> float:
        """The strength of smoothing that was given, or that cross-validation chose."""
        return self._fitted().smoothing

    @property
    def n_features_in_(self) -> int:
        """Number of features in the training data."""
        return self.tree_.n_features

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """Names of the features. Defined only after a fit on named columns.

        Setting it renames the features, and None makes them match by position, as SHAP needs.
        """
        schema = self._fitted().schema
        if not schema.named:
            raise AttributeError("feature_names_in_ needs a fit on a frame with named columns.")
        return np.array(schema.names, object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        self._model = _with_names(self._fitted(), names)

    @property
    def n_outputs_(self) -> int:
        """Number of targets predicted."""
        return self.tree_.n_outputs

    @property
    def max_features_(self) -> int:
        """The number of features that `max_features` stands for."""
        return self._max_features(self.n_features_in_)


def _with_names(model: Model, names: Any) -> Model:
    features = model.schema.features
    if names is not None:
        listed = list(names) if np.ndim(names) == 1 else []
        are_text = all(isinstance(name, str) for name in listed)
        if not (are_text and len(set(listed)) == len(listed) == len(features)):
            raise invalid("feature_names_in_", names, f"None or {len(features)} distinct strings")
        features = tuple(replace(f, name=str(n)) for f, n in zip(features, listed, strict=True))
    return replace(model, schema=Schema(features, named=names is not None))
