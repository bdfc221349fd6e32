"""How many splits a node tries. Work is counted in cells times levels, and never in seconds."""

from __future__ import annotations

from typing import NamedTuple

from hornbeam._kernels.lookahead.branch import Branch

MAX_CELLS = 250_000  # A much larger node is explored on a sample of this size.
WORK_PER_CELL = 1500
LEAST_WORK = 30_000_000  # On each level of the tree, however small the table.
WORK_PER_TRIAL = 15_000  # What a trial costs beside its cells.
MAX_FEATURES = 256
MAX_FURTHER_TRIALS = 200  # Beside two for each feature.
NESTED_FEATURES = 10
NESTED_FURTHER_TRIALS = 24


class Effort(NamedTuple):
    """The features to try, and the splits to judge by a greedy branch and by a nested search."""

    n_features: int
    n_greedy: int
    n_searched: int = 0


def full_effort(branch: Branch, n_splits: int, share_of_rows: float) -> Effort:
    """Share out the work of a node whose branch has about so many splits."""
    n_features, n_levels = min(branch.n_features, MAX_FEATURES), max(n_splits, 3).bit_length()
    work = WORK_PER_CELL * branch.n_cells + LEAST_WORK * share_of_rows
    per_greedy = branch.n_cells * n_levels + WORK_PER_TRIAL
    n_greedy = 2 * n_features + int(min(work / 3 / per_greedy, MAX_FURTHER_TRIALS))
    # A nested search tries splits at every level but the last, each with the levels below it.
    per_searched = nested_effort(branch).n_greedy * (
        branch.n_cells * max(n_levels * (n_levels - 1) // 2 - 1, 2) + WORK_PER_TRIAL * n_splits / 2
    )
    return Effort(n_features, n_greedy, int((work - n_greedy * per_greedy) / per_searched))


def nested_effort(branch: Branch) -> Effort:
    """Return the effort at a node of a search that only judges an ancestor's split."""
    n_features = min(branch.n_features, NESTED_FEATURES)
    return Effort(n_features, 2 * n_features + NESTED_FURTHER_TRIALS)
