"""How many splits a node tries. Work is counted in list entries, and never in seconds."""

from __future__ import annotations

from math import sqrt
from typing import NamedTuple

from hornbeam._kernels.lookahead.branch import Branch

MAX_CELLS = 200_000  # A much larger root is explored on a sample of this size.
WORK_PER_CELL = 3000
LEAST_WORK = 40_000_000  # On each level of the tree, however small the table.
MAX_FEATURES = 256
MAX_FURTHER_TRIALS = 200  # Beside two for each feature.
MAX_SEARCHES = 64


class Effort(NamedTuple):
    """The features to try, the splits to judge by a greedy branch, and the work for searches."""

    n_features: int
    n_greedy: int
    spare_work: float = 0


def cells_to_sample(share_of_rows: float) -> float:
    """Return the size of a large node's sample. Nodes further down matter less."""
    return MAX_CELLS * sqrt(max(share_of_rows, 1 / 16))


def full_effort(
    branch: Branch, share_of_rows: float, work_per_trial: int, is_small: bool
) -> Effort:
    """Share out the work of a node. If its branch `is_small`, it looks only for an interaction."""
    n_features = min(branch.n_features, MAX_FEATURES)
    work = (WORK_PER_CELL * branch.n_cells + LEAST_WORK * share_of_rows) / (10 if is_small else 1)
    n_greedy = 2 * n_features + int(min(work / 3 / work_per_trial, MAX_FURTHER_TRIALS))
    spare = work - n_greedy * work_per_trial
    # A nested search costs about one greedy trial for each of its own, and one alone tells nothing.
    is_enough = spare > 2 * nested_effort(branch, False).n_greedy * work_per_trial
    return Effort(n_features, n_greedy, spare if is_enough else 0)


def nested_effort(branch: Branch, is_exact: bool) -> Effort:
    """Return the effort at a node of a search that only judges an ancestor's split.

    Trials are worth more if each `is_exact`, as where only one more level can follow.
    """
    n_features = min(branch.n_features, 10 if is_exact else 6)
    return Effort(n_features, 2 * n_features + (24 if is_exact else 4))
