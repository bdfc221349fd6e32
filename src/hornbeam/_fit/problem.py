"""What a fit is given: validated data, and settings with every default resolved."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.conventions import Conventions
from hornbeam._tree.matrix import Matrix
from hornbeam._tree.model import Response
from hornbeam._tree.schema import Schema

UNLIMITED = 2**31 - 1


class Problem(NamedTuple):
    """Training data. Fitting writes to none of these arrays.

    Attributes
    ----------
    matrix : Matrix
    schema : Schema
    response : Response
    y : ndarray of shape (n_rows, n_outputs), C-ordered
        Indices into ``response.classes`` as int32, or finite float64. For "rate" and "survival"
        the two columns are exposure and events; survival times are already rescaled.
    weight : ndarray of float64 or None
        Finite, not negative and not all zero; class weights are already multiplied in.
    """

    matrix: Matrix
    schema: Schema
    response: Response
    y: NDArray[Any]
    weight: NDArray[np.float64] | None


class Fold(NamedTuple):
    """Row indices. A ``train`` of None is every row outside ``test``; repeats count as weights.

    With ``shares``, each row of ``test`` has only that share of its count held out, and the rest
    of it trains.
    """

    train: NDArray[np.intp] | None
    test: NDArray[np.intp]
    shares: NDArray[np.float64] | None = None


@dataclass(slots=True)
class Settings:
    """How to grow and prune. Sizes are whole numbers of at most `UNLIMITED`.

    Attributes
    ----------
    max_features : int
        Features to try at each node, drawn by ``seed``.
    random_cuts : bool
        Whether each feature offers one random cut in place of its best.
    lookahead : bool
        Whether the whole tree is searched for.
    finds_own_price : bool
        Whether that search has no limit on its size, and must find a price from its own rows.
    monotonic : ndarray of int8 or None
        Per feature: 1 or -1 if the prediction (or the probability of the second class) must
        rise or fall with it.
    cp : float
        May be negative under R's conventions, to keep splits that leave the risk unchanged.
    smoothings : tuple of float
        The strength of smoothing, or several for cross-validation to choose from.
    surrogate_mode : bool
        Whether missing rows are left out of the search and routed by surrogates.
    shrink : float
        Rate trees: coefficient of variation of the prior on the rates.
    regularize_levels : bool
        Whether the levels of a category that has many are shrunk toward each other in the search.
    regularized : ndarray of bool or None
        Those categories. The first tree on a table finds them, and its parts keep them.
    first_feature : int
        Where the features start in the whole table, if they are only a block of it.
    has_counts : bool
        Whether a row stands for as many rows as its weight, which the sizes then count.
    compat : bool
        Whether the model is to report as R does. What that means for the fit is in `conventions`.
    n_threads : int or None
        None is every usable core, which is looked up only for a job that could use them.
    """

    max_depth: int = UNLIMITED
    min_split: int = 2
    min_leaf: int = 1
    min_events: int = 0
    min_weight_fraction: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaves: int = UNLIMITED
    max_features: int = UNLIMITED
    random_cuts: bool = False
    lookahead: bool = False
    finds_own_price: bool = False
    seed: int = 0
    monotonic: NDArray[np.int8] | None = None
    cp: float = 0.0
    ccp_alpha: float = 0.0
    smoothings: tuple[float, ...] = (0.0,)
    surrogate_mode: bool = False
    max_surrogates: int = 0
    max_competitors: int = 0
    feature_costs: NDArray[np.float64] | None = None
    shrink: float = 1.0
    regularize_levels: bool = False
    regularized: NDArray[np.bool_] | None = None
    first_feature: int = 0
    has_counts: bool = False
    compat: bool = False
    conventions: Conventions = Conventions()  # noqa: RUF009  # It is frozen.
    n_threads: int | None = None
    verbose: bool = False
