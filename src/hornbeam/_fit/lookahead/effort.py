"""How many splits a node tries. Work is counted in list entries, and never in seconds."""

from __future__ import annotations

from math import sqrt
from typing import NamedTuple

from hornbeam._kernels.lookahead.branch import Branch

MAX_CELLS = 200_000  # A much larger root is explored on a sample of this size.
MIN_SAMPLE_ROWS = 1000
WORK_PER_CELL = 3000
LEAST_WORK = 40_000_000  # On each level of the tree, however small the table.
SMALL_SHARE = 1 / 16  # Of the root's rows. Ever smaller nodes are ever more about noise.
MIN_WORK = 100_000  # A few trials. A node that has less grows greedily.
MIN_FEATURES, MAX_FEATURES = 4, 256
MAX_FURTHER_TRIALS = 200  # Beside two for each feature.
MAX_SEARCHES = 64


class Effort(NamedTuple):
    """The features to try, the splits to judge by a greedy branch, and the work for searches."""

    n_features: int
    n_greedy: int
    spare_work: float = 0


def share_to_sample(branch: Branch, share_of_rows: float) -> float:
    """Return the share of its rows on which a node is explored. Nodes further down matter less."""
    n_cells = MAX_CELLS * sqrt(max(share_of_rows, SMALL_SHARE))
    share = max(n_cells / branch.n_cells, MIN_SAMPLE_ROWS / branch.n_rows)
    return share if share < 1 / 2 else 1.0


def work_at(branch: Branch, share_of_rows: float) -> float:
    """Return a node's work. Each level of a tree gets as much, until its nodes are small."""
    n_cells = min(branch.n_cells, MAX_CELLS * share_of_rows)
    work = WORK_PER_CELL * n_cells + LEAST_WORK * share_of_rows
    return work * min(share_of_rows / SMALL_SHARE, 1)


def full_effort(branch: Branch, work: float, work_per_trial: int, is_small: bool) -> Effort:
    """Share out the work of a node. If its branch `is_small`, it looks only for an interaction."""
    n_affordable = max(int(work / work_per_trial / 2), MIN_FEATURES)
    n_features = min(branch.n_features, n_affordable, MAX_FEATURES)
    work /= 10 if is_small else 1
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
