"""Reading a saved estimator."""

from __future__ import annotations

import os
from typing import BinaryIO, get_args

from hornbeam._api.classifier import DecisionTreeClassifier
from hornbeam._api.methods.protocol import REQUESTS
from hornbeam._api.methods.saving import path_text
from hornbeam._api.regressor import DecisionTreeRegressor

Estimator = DecisionTreeClassifier | DecisionTreeRegressor

_ESTIMATORS = {kind.__name__: kind for kind in get_args(Estimator)}


def load(path: str | os.PathLike[str]) -> Estimator:
    """Read a model that ``save`` wrote. No code in the file is run, and all of it is checked.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    DecisionTreeClassifier or DecisionTreeRegressor

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or is in the format of a later release.
    """
    name = path_text(path)
    with open(name, "rb") as file:
        try:
            return read_estimator(file)
        except ValueError as error:
            raise ValueError(f"Cannot load {name!r}. {error}") from None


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
