"""What stands in a saved model for folds that it does not keep."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import NoReturn

# Pickles name the class by its module, and those of format version 1 by this one.
sys.modules["hornbeam._views.storage.values"] = sys.modules[__name__]


@dataclass(frozen=True)
class Omitted:
    """Stands for a ``cv`` that was not saved. Fitting with it is an error, never other folds."""

    what: str

    def __repr__(self) -> str:
        return f"<{self.what}, not saved>"

    def split(self, X: object, y: object = None, groups: object = None) -> NoReturn:
        """Refuse to act as a splitter."""
        raise ValueError(
            f"cv was given as {self.what}, which a saved model does not keep. To refit, pass it "
            "again with set_params(cv=...), or choose a number of folds."
        )
