"""Everything that a fit produces. Views read a `Model` and nothing else."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.criteria import Criterion
from hornbeam._tree.path import PruningPath, weakest_link_path
from hornbeam._tree.schema import Schema
from hornbeam._tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Response:
    """What the tree predicts.

    Attributes
    ----------
    criterion : Criterion
    classes : tuple of ndarray
        The sorted labels of each output; empty for regression.
    declared : ndarray of int64 or None
        R's k-th class is ``classes[0][declared[k]]``. None means the sorted order.
    class_scale : ndarray or None
        Factor by which the priors multiply each class's weight. None means ones.
    loss : ndarray or None
        Loss matrix in the order of ``classes[0]``, the truth in rows. None means 0-1 loss.
    prune_by : str
        "impurity" or "error": what ``tree.risk`` holds.
    time_scale : ndarray of shape (2, n_knots) or None
        Survival trees: times, and the cumulative hazards into which they are turned.
    event_status : int
        Survival trees: the status that meant an event at fit, 1 or 2. One less meant censored.
    names : tuple of str
        The columns of ``y``, if it named them: one per output, or an exposure or time and events.
    class_weight : ndarray or None
        Factor by which ``class_weight`` multiplied each class's rows, and so ``tree.totals``.
        None if it did not, or if there are several outputs, whose factors cannot be told apart.
    """

    criterion: Criterion
    classes: tuple[NDArray[Any], ...] = ()
    declared: NDArray[np.int64] | None = None
    class_scale: NDArray[np.float64] | None = None
    loss: NDArray[np.float64] | None = None
    prune_by: str = "impurity"
    time_scale: NDArray[np.float64] | None = None
    event_status: int = 1
    names: tuple[str, ...] = ()
    class_weight: NDArray[np.float64] | None = None

    @property
    def weighs_classes(self) -> bool:
        """Whether known factors set the probabilities apart from the shares in the rows."""
        return self.class_scale is not None or self.class_weight is not None


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted tree with the facts that give it meaning. It holds nothing per training row.

    Attributes
    ----------
    tree : Tree
    schema : Schema
    response : Response
    compat : bool
        Whether R's conventions apply. A numeric threshold is then the float just below R's cut.
    surrogate_mode : bool
        Whether missing rows were left out of the search (``missing="surrogate"``).
    n_dropped : int
        Rows that ``hornbeam.rpart`` dropped as missing.
    known_path : PruningPath or None
        Set where the fit needed the path; read `path` instead.
    left_out : tuple of str
        Columns that ``hornbeam.rpart`` left out as identifiers. They are not in the schema.
    smoothing : float
        The strength with which the tree's values were smoothed.
    """

    tree: Tree
    schema: Schema
    response: Response
    compat: bool = False
    surrogate_mode: bool = False
    n_dropped: int = 0
    known_path: PruningPath | None = None
    left_out: tuple[str, ...] = ()
    smoothing: float = 0.0

    @cached_property
    def path(self) -> PruningPath:
        """The nested pruned trees. A plain fit leaves this until it is asked for."""
        return self.known_path or weakest_link_path(self.tree)

    def own_totals(self, nodes: Any) -> NDArray[np.float64]:
        """Return some nodes' weight of each class before any known class weights or priors."""
        totals, factors = self.tree.totals[nodes], self.response.class_weight
        return totals if factors is None else totals / np.where(factors > 0, factors, 1)
