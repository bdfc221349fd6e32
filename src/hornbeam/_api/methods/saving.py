"""Saving an estimator, to a file or a pickle."""

from __future__ import annotations

import copy
import io
import os
from collections.abc import Iterable, Mapping, Sized
from numbers import Integral, Real
from typing import IO, Any, Self

import numpy as np

from hornbeam._api.checks import invalid, is_whole
from hornbeam._api.methods.fitted import Fitted
from hornbeam._api.methods.protocol import SklearnProtocol
from hornbeam._storage.omitted import Omitted

File = str | os.PathLike[str] | IO[bytes] | io.BufferedIOBase | io.RawIOBase


class Saving(Fitted, SklearnProtocol):
    """Files and pickles hold the same versioned state of the model, and nothing per row."""

    def save(self, path: File) -> None:
        """Write the fitted model to a file that `hornbeam.load` reads, in this or a later release.

        The file holds the schema, parameters, tree and pruning table, and no code or training
        rows. So a `cv` other than a number of folds is left out, and must be set again before
        a refit; a generator given as `random_state` becomes None.

        Parameters
        ----------
        path : str, path-like or binary file object
            A file object is written at its position, and left open.
            An existing path keeps its permissions, owner and group, and a read-only one is
            refused with a PermissionError. It is replaced in one step, or on any failure left as
            it was. Only a file whose owner or group cannot be given to a new one is overwritten
            in place.
        """
        from hornbeam._storage.file import write_file
        from hornbeam._storage.state import state_of

        model, base = self._fitted(), _own_class(self)
        params = {name: getattr(self, name) for name in base().get_params()}
        params["cv"] = _saved_cv(params["cv"], keep_splitter=False)
        if not is_whole(params["random_state"]):
            params["random_state"] = None
        content = {
            "estimator": base.__name__,
            "params": {name: _plain(value) for name, value in params.items()},
            "requests": self._requests,
            "model": state_of(model),
        }
        write_file(path_or_file(path, "write"), content)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        # An unfitted estimator is on its way to a fit, perhaps in a worker, and needs its folds.
        if "_model" in state:
            from hornbeam._storage.state import state_of

            state["_model"] = state_of(self._model)
            state["cv"] = _saved_cv(state["cv"], keep_splitter=True)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Parameters that are newer than the pickle take their defaults.
        state = _own_class(self)().get_params() | state
        if "_model" in state:
            from hornbeam._storage.errors import require
            from hornbeam._storage.state import model_from

            state["_model"] = model = model_from(state["_model"])
            is_classifier = getattr(self, "_estimator_type", None) == "classifier"
            fits = bool(model.response.classes) == is_classifier
            require(fits, f"its tree is not that of a {type(self).__name__}")
        vars(self).update(state)

    # A copy is not saved anywhere, so unlike a pickle it keeps its folds.
    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin


def path_or_file(path: Any, method: str) -> Any:
    """Return a path as text, or a binary file that has this method."""
    # Bytes with a NUL are a file's content, and a number would be taken for a file descriptor.
    if isinstance(path, str | os.PathLike) or (isinstance(path, bytes) and b"\0" not in path):
        return os.fsdecode(path)
    if isinstance(path, io.TextIOBase) or not hasattr(path, method):
        wanted = "a str, a pathlib.Path, or a file opened in binary mode, such as an io.BytesIO"
        raise invalid("path", path, wanted)
    return path


def _own_class(estimator: Saving) -> Any:
    """Return the hornbeam estimator of which this may be a user's subclass."""
    return next(cls for cls in type(estimator).__mro__ if cls.__module__.startswith("hornbeam."))


def _saved_cv(cv: Any, keep_splitter: bool) -> Any:
    if cv is None or isinstance(cv, Real | str | Omitted):
        return cv
    if not hasattr(cv, "split"):
        return Omitted("fold labels or row indices")
    # A splitter such as PredefinedSplit has a label for every row.
    has_rows = any(
        isinstance(value, Sized) and not isinstance(value, str | dict | type)
        for value in getattr(cv, "__dict__", {}).values()
    )
    return cv if keep_splitter and not has_rows else Omitted(f"a {type(cv).__name__}")


def _plain(value: Any) -> Any:
    """Turn other libraries' containers into the dicts and lists that mean the same to a fit."""
    if isinstance(value, str | bytes | bool | np.ndarray | np.generic):
        return value
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, Mapping) or (hasattr(value, "items") and value.ndim == 1):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if isinstance(value, Iterable) and isinstance(value, Sized):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    return value
