"""Smaller models from a fitted one."""

from __future__ import annotations

from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hornbeam._api.checks import invalid, is_whole, one_of, real, whole
from hornbeam._api.methods.new_rows import NewRows
from hornbeam._api.options import SizeRule
from hornbeam._fit import prune
from hornbeam._fit.fit import fit_model
from hornbeam._fit.problem import Problem, Settings
from hornbeam._tree.model import Model
from hornbeam._tree.tree import Tree


class CostComplexityPath(dict[str, NDArray[np.float64]]):
    """A dict whose two entries are also attributes, as in scikit-learn's ``Bunch``."""

    @property
    def ccp_alphas(self) -> NDArray[np.float64]:
        """The smallest `ccp_alpha` that gives each pruned tree, ascending."""
        return self["ccp_alphas"]

    @property
    def impurities(self) -> NDArray[np.float64]:
        """The risk of each of those trees, per unit of training weight."""
        return self["impurities"]


class Pruning(NewRows):
    """Pruning and snipping."""

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> tuple[Problem, Settings]:
        """Check the data and the parameters, and translate them for the engine."""
        raise NotImplementedError

    def prune(
        self,
        *,
        cp: float | None = None,
        alpha: float | None = None,
        n_leaves: int | None = None,
        rule: SizeRule | None = None,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Return a new model with one of the optimally pruned trees, chosen in one of five ways.

        Parameters
        ----------
        cp : float, optional
            Price of a leaf as a share of the root's risk.
        alpha : float, optional
            Price of a leaf in the unit of `ccp_alpha`.
        n_leaves : int, optional
            Take the largest tree of `cp_table` with at most this many leaves.
        rule : {"1se", "min"}, optional
            Choose by cross-validated error. The model must have been fitted with `cv`.
        X, y, sample_weight : optional
            Validation rows, as for `fit`. Take the size with the least risk on them.

        Returns
        -------
        estimator
            It has this model's parameters, so refitting it undoes the pruning.
        """
        model = self._fitted()
        _require_one("prune", cp=cp, alpha=alpha, n_leaves=n_leaves, rule=rule, X=X)
        if X is None and not (y is None and sample_weight is None):
            raise ValueError("prune takes y and sample_weight only with X; give that too.")
        if X is not None:
            rows = self._prepare_again(X, y, sample_weight, reads_all=False)
            problem = rows.problem
            if rows.follow_up is not None:  # The predictions are on the time scale of the fit.
                problem = problem._replace(y=self._as_fitted(rows.y, len(problem.y)))
            return self._with(prune.prune_on_rows(model, problem, rows.settings))
        if n_leaves is not None:
            return self._with(prune.prune_to_size(model, whole("n_leaves", n_leaves, 1)))
        if rule is not None:
            return self._with(prune.prune_by_rule(model, one_of("rule", rule, SizeRule)))
        if alpha is not None:
            alpha, unit = real("alpha", alpha), _mean_root_risk(model.tree)
            cp = alpha / unit if unit > 0 else inf if alpha > 0 else 0.0
        return self._with(prune.prune_at(model, real("cp", cp, -inf if model.compat else 0.0)))

    def snip(self, nodes: Any = None, *, r_nodes: Any = None) -> Self:
        """Return a new model in which the given nodes are leaves. Give exactly one argument.

        Parameters
        ----------
        nodes : int or list of int, optional
            Node ids, which are indices into ``tree_``.
        r_nodes : int or list of int, optional
            R's node numbers: the root is 1, and the children of k are 2k and 2k + 1.

        Returns
        -------
        estimator
            Its nodes are numbered afresh.
        """
        from hornbeam._views.order import r_numbers

        model = self._fitted()
        _require_one("snip", nodes=nodes, r_nodes=r_nodes)
        if nodes is not None:
            return self._with(prune.snip(model, node_ids(nodes, model.tree)))
        id_of = {int(number): node for node, number in enumerate(r_numbers(model))}
        ids = [id_of.get(number, -1) for number in _integers("r_nodes", r_nodes)]
        if -1 in ids:
            raise invalid("r_nodes", r_nodes, "among R's node numbers, which nodes() lists")
        return self._with(prune.snip(model, np.array(ids, np.int64)))

    def cost_complexity_pruning_path(
        self, X: Any, y: Any, sample_weight: Any = None
    ) -> CostComplexityPath:
        """Grow an unpruned tree and return its pruning path. This estimator is left unchanged.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        dict
            ``ccp_alphas`` and ``impurities``, also as attributes, from the whole tree to the root.
        """
        problem, settings = self._prepare(X, y, sample_weight)
        settings.cp, settings.ccp_alpha, settings.smoothings = 0.0, 0.0, (0.0,)
        model = fit_model(problem, settings)
        unit = _mean_root_risk(model.tree)
        if unit == 0:
            return CostComplexityPath(ccp_alphas=np.zeros(1), impurities=np.zeros(1))
        return CostComplexityPath(
            ccp_alphas=model.path.cp[::-1] * unit, impurities=model.path.rel_error[::-1] * unit
        )


def node_ids(nodes: Any, tree: Tree) -> NDArray[np.int64]:
    """Check the argument ``nodes``: one id or several."""
    ids = _integers("nodes", nodes)
    if not all(0 <= node < tree.node_count for node in ids):
        raise invalid("nodes", nodes, f"node ids in the range [0, {tree.node_count - 1}]")
    return np.array(ids, np.int64)


def r_numbers_as_int64(model: Model) -> NDArray[np.int64]:
    """Return R's number of each node, for results that have a type of fixed width."""
    from hornbeam._views.order import r_numbers

    numbers = r_numbers(model)
    if numbers.dtype == object:
        raise ValueError(
            f"R's node numbers leave int64 below depth 62, and this tree reaches "
            f"{model.tree.max_depth}; use node ids, which nodes() lists beside R's numbers."
        )
    return numbers


def _mean_root_risk(tree: Tree) -> float:
    """Return the `ccp_alpha` that equals a `cp` of 1."""
    weight, exponent = np.frexp(tree.weighted_n_node_samples[0])
    with np.errstate(over="ignore", under="ignore"):
        risk = float(np.ldexp(tree.risk[0] / weight, tree.risk_exponent - exponent))
    if tree.risk[0] > 0 and not 0 < risk < inf:
        raise ValueError(
            "The targets or weights are so large or small that alphas do not fit in float64; "
            "rescale them, or use cp, which has no unit."
        )
    return risk


def _require_one(method: str, **arguments: object) -> None:
    given = [name for name, value in arguments.items() if value is not None]
    if len(given) != 1:
        raise ValueError(
            f"{method} takes exactly one of {', '.join(arguments)}; "
            f"got {' and '.join(given) or 'none'}."
        )


def _integers(name: str, value: Any) -> list[int]:
    # Python integers, since R's numbers outgrow int64 below depth 62.
    items = list(value) if np.iterable(value) else [value]
    if not all(map(is_whole, items)):
        raise invalid(name, value, "an int or a list of ints")
    return [int(item) for item in items]
