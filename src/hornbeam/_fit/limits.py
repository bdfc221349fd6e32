"""The limits on growth that are shares of the root's weight or risk."""

from __future__ import annotations

import math
from typing import NamedTuple

from hornbeam._fit.problem import Settings
from hornbeam._fit.targets import Targets
from hornbeam._tree.path import MAX_CP


class Limits(NamedTuple):
    """In the kernels' units. The price of a leaf is the larger of those that are given.

    ``root`` is the weight and risk that they are shares of, if not those of the own root.
    """

    cp: float | None
    alpha_per_weight: float | None
    weight_share: float
    gain_per_weight: float
    root: tuple[float, float] | None = None

    def at(self, weight: float, risk: float) -> tuple[float, float, float]:
        """Return the price of a leaf, the least weight of one and the least gain, for a root."""
        weight, risk = self.root or (weight, risk)
        alpha = -math.inf if self.cp is None else self.cp * risk
        if self.alpha_per_weight is not None:
            alpha = max(alpha, self.alpha_per_weight * weight)
        return alpha, self.weight_share * weight, self.gain_per_weight * weight

    def priced(self, alpha_per_weight: float) -> Limits:
        """Return these limits at another price of a leaf."""
        return self._replace(cp=None, alpha_per_weight=alpha_per_weight)


def limits_of(settings: Settings, targets: Targets, n_rows: int) -> Limits:
    """Return the limits that the settings ask for."""
    return Limits(
        min(settings.cp, MAX_CP),
        _in_kernel_units(settings.ccp_alpha, targets) if settings.ccp_alpha > 0 else None,
        _share_as_compared(settings.min_weight_fraction, n_rows),
        _in_kernel_units(settings.min_impurity_decrease, targets),
    )


def _in_kernel_units(impurity: float, targets: Targets) -> float:
    try:
        return min(math.ldexp(impurity, -targets.impurity_exponent), 1e280)
    except OverflowError:
        return 1e280


def _share_as_compared(share: float, n_rows: int) -> float:
    """Return a share that asks for as many equal rows as in scikit-learn, in any unit of weight.

    There, 0.07 of 100 rows is a hair above 7 and so asks for 8. The kernels' slack for rounding
    would accept 7.
    """
    rows = share * n_rows
    return share * (1 + 1e-11) if 0 < rows - round(rows) < 1e-12 * rows else share
