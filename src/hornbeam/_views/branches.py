"""The conditions on a picture's branches, where a long list of levels gives way to "not ..."."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._tree.nodes import LEFT, RIGHT, STAY
from hornbeam._views.condition import Condition
from hornbeam._views.meaning import Decision

_LONGEST_PLAIN_LIST = 5


class Branches:
    """Gives the two conditions of each decision. It must be asked of parents before children."""

    def __init__(self, model: Model, digits: int) -> None:
        self.model, self.digits = model, digits
        # For each node that is still to come, the levels that can reach it, by column. A column
        # that no ancestor splits on is left out.
        self._reaching: dict[int, dict[int, NDArray[np.bool_]]] = {}

    def conditions(self, decision: Decision) -> list[Condition]:
        """Return the values that go left, and those that go right."""
        split = decision.primary
        conditions = list(split.conditions(self.digits))
        reaching = self._reaching.pop(split.node, {})
        below = [reaching, reaching]
        if split.subsets and len(split.feature.levels) > _LONGEST_PLAIN_LIST:
            sides = _levels_by_side(decision, split.subsets, reaching.get(split.column))
            below = [reaching | {split.column: levels} for levels in sides]
            long = int(len(split.subsets[RIGHT]) > len(split.subsets[LEFT]))
            # "not" would take in the levels that this node never met, so it names those too if
            # they go elsewhere.
            others = np.flatnonzero((sides[1 - long] | sides[STAY]) & ~sides[long]).tolist()
            if len(split.subsets[long]) > max(_LONGEST_PLAIN_LIST, len(others)):
                conditions[long] = replace(conditions[long], codes=others, negated=True)
                if decision.missing_route != STAY:
                    conditions[1 - long] = replace(conditions[1 - long], codes=others)
        for child, levels in zip(decision.children, below, strict=False):
            if levels and not self.model.tree.is_leaf[child]:
                self._reaching[child] = levels
        return conditions


def _levels_by_side(
    decision: Decision, subsets: tuple[list[int], ...], reaching: NDArray[np.bool_] | None
) -> NDArray[np.bool_]:
    """Return which levels can go left, go right and stay. Surrogates may send one either way."""
    sides = np.zeros((3, len(decision.primary.feature.levels)), bool)
    routes = [LEFT, RIGHT] if decision.surrogates else decision.missing_route
    sides[routes] = True if reaching is None else reaching
    for side, codes in enumerate(subsets):
        sides[:, codes] = False
        sides[side, codes] = True
    return sides
