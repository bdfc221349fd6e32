"""The colours of classes, which pictures and pages share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hornbeam._tree.model import Model
from hornbeam._views.outcome import class_names, class_order

Colour = tuple[float, float, float]

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_OKABE_ITO = "0072b2", "e69f00", "009e73", "cc79a7", "56b4e9", "d55e00", "f0e442", "332288"
CLASS_COLOURS = [(r / 255, g / 255, b / 255) for r, g, b in map(bytes.fromhex, _OKABE_ITO)]
_OTHER = (0.7, 0.7, 0.7)


def tint(colour: Colour, strength: float) -> Colour:
    """Mix a colour with white."""
    red, green, blue = (1 - strength * (1 - part) for part in colour)
    return red, green, blue


class ClassColours:
    """A colour per class. Where there are too many, the least probable ones share a grey.

    Attributes
    ----------
    groups : list of list of int
        The classes of each colour, in the order of the reports.
    names, colours : list
        Per group.
    group_of : ndarray
        Per class.
    """

    def __init__(
        self, model: Model, output: int, colours: Sequence[Colour] = CLASS_COLOURS
    ) -> None:
        order, names = class_order(model, output), class_names(model, output)
        ranks = np.argsort(-model.tree.value[0, output, order], kind="stable")
        kept, rest = np.split(ranks, [len(colours)])
        self.groups = [[k] for k in order[np.sort(kept)].tolist()]
        self.names = [names[k] for (k,) in self.groups]
        self.colours = list(colours[: len(kept)])
        if len(rest):
            self.groups.append(order[rest].tolist())
            self.names.append(f"{len(rest)} others" if len(rest) > 1 else names[order[rest[0]]])
            self.colours.append(_OTHER)
        self.group_of = np.empty(len(order), np.intp)
        for group, classes in enumerate(self.groups):
            self.group_of[classes] = group

    def shares(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        """Add up the last axis of class probabilities by group."""
        return np.stack([probabilities[..., group].sum(axis=-1) for group in self.groups], axis=-1)
