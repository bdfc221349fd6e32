"""Reading a saved estimator."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, BinaryIO, cast, get_args

from hornbeam._api.classifier import DecisionTreeClassifier
from hornbeam._api.extra_trees import ExtraTreeClassifier, ExtraTreeRegressor
from hornbeam._api.methods.protocol import REQUESTS
from hornbeam._api.methods.saving import File, path_or_file
from hornbeam._api.regressor import DecisionTreeRegressor

Estimator = DecisionTreeClassifier | DecisionTreeRegressor

_ESTIMATORS = {
    kind.__name__: kind for kind in (*get_args(Estimator), ExtraTreeClassifier, ExtraTreeRegressor)
}

if TYPE_CHECKING:
    # Only the caller knows which kind a file holds, and a union has only what both kinds have.
    class Loaded(DecisionTreeClassifier, DecisionTreeRegressor):
        """A `DecisionTreeClassifier` or a `DecisionTreeRegressor`, whichever was saved."""

else:
    Loaded = Estimator


def load(path: File) -> Loaded:
    """Read a model that ``save`` wrote. No code in the file is run, and all of it is checked.

    Parameters
    ----------
    path : str, path-like or binary file object
        A file object is read from its position to its end, and left open.

    Returns
    -------
    DecisionTreeClassifier or DecisionTreeRegressor

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or is in the format of a later release.
    """
    source = path_or_file(path, "read")
    with open(source, "rb") if isinstance(source, str) else nullcontext(source) as file:
        try:
            return cast("Loaded", read_estimator(file))
        except ValueError as error:
            raise ValueError(f"Cannot load {source!r}. {error}") from None


def read_estimator(file: BinaryIO) -> Estimator:
    """Read an estimator from an open model file."""
    from hornbeam._storage.errors import record, require
    from hornbeam._storage.file import read_file

    parts = {"estimator": str, "params": dict, "requests": dict, "model": dict}
    content = record("the header", read_file(file), parts)
    require(content["estimator"] in _ESTIMATORS, "it names an unknown estimator")
    estimator = _ESTIMATORS[content["estimator"]]()
    params, requests = content["params"], content["requests"]
    require(params.keys() <= estimator.get_params().keys(), "it has an unknown parameter")
    require(requests.keys() <= REQUESTS.keys(), "it requests metadata for an unknown method")
    estimator.__setstate__({**params, "_model": content["model"]})
    for key, alias in requests.items():
        require(isinstance(alias, bool | str | None), "it has an invalid request for metadata")
        estimator._request(key, alias)
    return estimator
