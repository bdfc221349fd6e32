"""The classification tree."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hornbeam._api import scores
from hornbeam._api.checks import one_of
from hornbeam._api.class_costs import prior_scale, scale_counted_classes, sorted_loss, weigh_classes
from hornbeam._api.estimator import BaseDecisionTree, Weights
from hornbeam._api.methods.new_rows import refuse_new_labels
from hornbeam._api.options import (
    ClassCriterion,
    HandleUnknown,
    Missing,
    PruneBy,
    ResidualType,
    SizeRule,
    Splitter,
    WeightType,
)
from hornbeam._api.response import response_for
from hornbeam._data.decoding import decode_outputs
from hornbeam._data.tables import is_dask, refuse_dask
from hornbeam._data.targets import ClassTargets, encode_classes, encode_weights
from hornbeam._tree.criteria import FOR_CLASSES, Criterion
from hornbeam._tree.model import Response


class DecisionTreeClassifier(BaseDecisionTree):
    """An exact classification tree.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits reduce. The last two are the same, in bits.
    class_weight : dict, list of dicts or "balanced", optional
        A factor on the weights of each class's rows; one dict per output. "balanced" is in
        inverse proportion to the classes' numbers of rows.
    priors : array-like or dict, optional
        The classes' probabilities in the population, if they differ from the training data's.
        A sequence is in the order of ``classes_``, or under `compat` in the declared order of a
        categorical target.
    loss_matrix : array-like of shape (n_classes, n_classes), optional
        The loss of predicting the column's class when the row's is true, ordered as `priors` is.
        It shapes splits, labels and pruning by error, and leaves probabilities alone.
    prune_by : {"impurity", "error"}, default="impurity"
        The risk that is pruned. "error" is misclassification loss, which merges leaves of one
        label even if their probabilities differ.
    splitter : {"best", "random", "lookahead"}, default="best"
        Whether each feature offers its best cut or one drawn at random. "lookahead" searches for
        the best whole tree within `max_depth`, `max_leaf_nodes` or `cp`, or of a size set by `cv`.
    max_depth : int, optional
        Nodes at this depth are leaves. The root is at depth 0.
    min_samples_split : int or float, default=2
        Fewest rows in a node that is split. A float is a share of all rows. Sizes count the
        rows of positive weight.
    min_samples_leaf : int or float, default=1
        Fewest rows on each side of a split. A float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        Least share of the total weight on each side of a split.
    max_features : int, float, "sqrt" or "log2", optional
        Number or share of the features to try at each node, drawn at random.
    random_state : int, RandomState or Generator, optional
        Seeds `max_features`, the random splitter, the folds, and the order in which columns tie.
        With None the first two vary from fit to fit, and any other tree is always the same.
    max_leaf_nodes : int, optional
        Grow best split first, up to this many leaves.
    min_impurity_decrease : float, default=0.0
        Least drop in weighted impurity, over the total weight, that a split must give.
    ccp_alpha : float, default=0.0
        Price of a leaf in pruning, in risk per unit of training weight.
    monotonic_cst : array-like or dict, optional
        Per feature, by position or name: 1 if the prediction must rise with it, -1 if it must
        fall, 0 if it is free. In a classifier it binds the probability of the second class.
    cp : float, default=0.0
        Price of a leaf as a share of the root's risk. The larger of this and `ccp_alpha` applies.
    cv : int, array-like, splitter or iterable, optional
        Cross-validate every size of the tree, over a number of random folds, one fold label per
        row, a scikit-learn splitter, or (train, test) pairs of row indices.
    select : {"min", "1se", None}, default="min"
        With `cv`, keep the best tree, the smallest within one standard error of the best, or
        the whole tree. On a large table, a rule leaves out of `cp_table` the sizes that are
        clearly too large.
    smoothing : float or "cv", default=0.0
        Pulls each node's value toward its ancestors': a child adds its difference from a parent
        of n rows times ``n / (n + smoothing)``. "cv" chooses it together with the size.
    weight_type : {"relative", "counts"}, default="relative"
        Whether only the ratios of ``sample_weight`` matter, or a row stands for that many rows,
        in size limits, folds and standard errors too.
    missing : {"learn", "surrogate"}, default="learn"
        Try the rows that miss a feature on each side of its cuts, or route them by surrogates.
    max_surrogates : int, default=5
        Surrogate splits kept per node, under ``missing="surrogate"``.
    max_competitors : int, default=0
        Runner-up splits recorded per node.
    categorical_features : "from_dtype" or array-like, default="from_dtype"
        Text, categoricals and enums split by subsets of levels, unless the text holds numbers or
        dates. Names, indices or a mask make those columns unordered categories, whatever they hold.
    regularize_levels : bool, default=True
        Whether a category of more than 20 levels competes by what its levels can be trusted
        to tell about new rows. Otherwise an identifier wins every split.
    handle_unknown : {"missing", "error"}, default="missing"
        Whether a level that the training data lacked is routed as missing, or is an error.
    feature_costs : array-like or dict, optional
        A positive divisor of each feature's gains, by position or name.
    n_jobs : int, optional
        Threads. None and -1 are every usable core, capped by a container's CPU quota and by
        ``OMP_NUM_THREADS``, and -2 is one fewer. The tree does not depend on it.
    verbose : bool, default=False
        Show a progress bar.
    compat : "rpart" or dict, optional
        Follow the conventions of R's rpart. A dict does too, and may set ``usesurrogate``,
        ``surrogatestyle`` and the rate error ``method``.

    Attributes
    ----------
    classes_, n_classes_
        The sorted labels and their number; one of each per output if there are several.
    tree_, feature_importances_, n_features_in_, feature_names_in_, n_outputs_, max_features_
        As in scikit-learn.
    categories_, is_categorical_
        Each feature's levels or None, and a mask of the features that have levels.
    smoothing_ : float
        The strength of smoothing that was given or chosen.

    Examples
    --------
    >>> model = DecisionTreeClassifier().fit([[1], [2], [3], [4]], ["a", "a", "b", "b"])
    >>> model.predict([[0], [5]]).tolist()
    ['a', 'b']
    """

    _estimator_type = "classifier"
    class_weight: Any
    priors: Any
    loss_matrix: Any
    prune_by: PruneBy

    def __init__(
        self,
        *,
        criterion: ClassCriterion = "gini",
        class_weight: Any = None,
        priors: Any = None,
        loss_matrix: Any = None,
        prune_by: PruneBy = "impurity",
        splitter: Splitter = "best",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: int | float | Literal["sqrt", "log2"] | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        cp: float = 0.0,
        cv: Any = None,
        select: SizeRule | None = "min",
        smoothing: float | Literal["cv"] = 0.0,
        weight_type: WeightType = "relative",
        missing: Missing = "learn",
        max_surrogates: int = 5,
        max_competitors: int = 0,
        categorical_features: Any = "from_dtype",
        regularize_levels: bool = True,
        handle_unknown: HandleUnknown = "missing",
        feature_costs: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        compat: Literal["rpart"] | dict[str, Any] | None = None,
    ) -> None:
        self._store(locals())

    def _criterion(self) -> Criterion:
        return FOR_CLASSES[one_of("criterion", self.criterion, FOR_CLASSES)]

    def _targets(
        self, y: Any, n_rows: int, weight: Weights
    ) -> tuple[Response, NDArray[Any], Weights]:
        if not isinstance(y, ClassTargets):  # An edit gives them in the classes of its model.
            y = encode_classes(y, n_rows, self.compat is not None)
        codes, classes, declared = y
        criterion = self._criterion()
        prune_by = one_of("prune_by", self.prune_by, PruneBy)
        if self.monotonic_cst is not None and len(classes) == 1 and len(classes[0]) > 2:
            raise ValueError(
                "Monotonicity constraints are not supported with multiclass classification, "
                f"and y has {len(classes[0])} classes; leave monotonic_cst as None."
            )
        scale = loss = factors = None
        if self.priors is not None or self.loss_matrix is not None:
            self._check_costs_apply(len(classes))
            order = np.arange(len(classes[0])) if declared is None else declared
            if self.priors is not None:
                totals = np.bincount(codes[:, 0], scores.rescaled(weight), len(classes[0]))
                scale = prior_scale(self.priors, classes[0], order, totals)
            if self.loss_matrix is not None:
                loss = sorted_loss(self.loss_matrix, classes[0], order)
        if self.class_weight is not None and weight is not None and self._has_counts(weight):
            scale, weight = scale_counted_classes(self.class_weight, codes, classes, weight)
        elif self.class_weight is not None:
            factors, weight = weigh_classes(self.class_weight, codes, classes, weight)
        response = Response(criterion, classes, declared, scale, loss, prune_by)
        return replace(response, class_weight=factors), codes, weight

    def _check_costs_apply(self, n_outputs: int) -> None:
        if n_outputs > 1:
            name = "loss_matrix" if self.priors is None else "priors"
            raise ValueError(
                f"{name} needs a single output, but y has {n_outputs}; "
                "use class_weight, or fit one tree per output."
            )
        if self.priors is not None and self.class_weight is not None:
            raise ValueError(
                "priors fix the classes' shares of the weight, which would cancel class_weight; "
                "give only one of them."
            )

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """Return each row's most probable class, or under `loss_matrix` that of least loss.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_rows, n_features)
            A frame, and a dict, a Series or a list of them, is matched by name if the training
            data had names. A Dask collection gives a lazy one.
        check_input : bool
            Accepted for scikit-learn's sake. Input is always checked.

        Returns
        -------
        ndarray of shape (n_rows,), or (n_rows, n_outputs) for several outputs
        """
        if is_dask(X):
            return self._lazily("predict", X)
        model = self._fitted()
        classes, label = model.response.classes, model.tree.label
        if len(classes) == 1:
            return classes[0].take(self._look_up(X, model, label[:, 0]))
        return decode_outputs(classes, self._look_up(X, model, label))

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Return the class probabilities, with columns in the order of ``classes_``.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or a list of one per output
        """
        if is_dask(X):
            return self._lazily("predict_proba", X)
        model = self._fitted()
        classes, value = model.response.classes, model.tree.value
        if len(classes) == 1:
            return self._look_up(X, model, value[:, 0])
        shares = self._look_up(X, model, value)
        return [shares[:, k, : len(labels)] for k, labels in enumerate(classes)]

    def predict_log_proba(self, X: Any) -> Any:
        """Return the natural logarithm of `predict_proba`, which is -inf for an absent class."""
        if is_dask(X):
            return self._lazily("predict_log_proba", X)
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return [np.log(s) for s in shares] if isinstance(shares, list) else np.log(shares)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose every output is predicted right.

        It is an error if no label of `y` is in ``classes_``.
        """
        model = self._fitted()
        predicted = self._look_up(X, model, model.tree.label)
        truth = self._as_fitted(response_for(X, y, model), len(predicted))
        right = (predicted == truth).all(axis=1)
        weight = scores.rescaled(encode_weights(sample_weight, len(right)))
        return float(np.average(right, weights=weight))

    def residuals(self, X: Any, y: Any, type: ResidualType = "usual") -> NDArray[np.float64]:
        """Return each row's loss, or a measure of how improbable its true class was.

        Parameters
        ----------
        X, y
            As for `fit`. Every label must be in ``classes_``.
        type : {"usual", "pearson", "deviance"}
            The loss of the prediction (0 or 1 without `loss_matrix`); or, with p the probability
            of the true class, ``(1 - p) / p`` or ``-2 * log(p)``.

        Returns
        -------
        ndarray of the shape that `predict` returns
        """
        one_of("type", type, ResidualType)
        refuse_dask(X, "X")
        nodes, model = self.apply(X), self._model
        truth = self._as_fitted(response_for(X, y, model), len(nodes))
        refuse_new_labels(truth)
        residuals = scores.class_residuals(model, nodes, truth, type)
        return residuals[:, 0] if residuals.shape[1] == 1 else residuals

    def _as_fitted(self, y: Any, n_rows: int) -> NDArray[Any]:
        """Return each label's index in ``classes_``, or -1; one column per output."""
        scores.check_rows(n_rows)
        known, given = self._model.response.classes, encode_classes(y, n_rows, self._model.compat)
        scores.check_outputs(len(given.classes), len(known))
        for k, labels in enumerate(given.classes):
            found = scores.match_labels(labels, known[k]).astype(np.int32)
            if (found != np.arange(len(found))).any():
                given.codes[:, k] = found.take(given.codes[:, k])
        return given.codes

    @property
    def classes_(self) -> Any:
        """The sorted labels, or a list of them per output."""
        classes = self._fitted().response.classes
        return classes[0] if len(classes) == 1 else list(classes)

    @property
    def n_classes_(self) -> Any:
        """The number of classes, or an array of them per output."""
        counts = self.tree_.n_classes
        return int(counts[0]) if len(counts) == 1 else counts

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        return tags
