"""scikit-learn's estimator protocol. Only the hooks that scikit-learn itself calls import it."""

from __future__ import annotations

import inspect
import reprlib
from functools import cache
from typing import Any, Self

from hornbeam._api.checks import invalid, is_whole

UNCHANGED = "$UNCHANGED$"  # The value of scikit-learn's constant of this name.
# The method and the argument that each request for metadata is about.
REQUESTS = {
    "fit": ("fit", "sample_weight"),
    "score": ("score", "sample_weight"),
    "groups": ("fit", "groups"),
}

_short = reprlib.Repr()
_short.maxother = _short.maxstring = 80


class SklearnProtocol:
    """Parameters, cloning, tags and metadata routing."""

    # The requests that the user has set, by key of `REQUESTS`. Replaced, and never changed.
    _requests: dict[str, bool | str | None] = {}  # noqa: RUF012

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        _, *parameters = inspect.signature(cls.__init__).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. None is an estimator, so `deep` has no effect."""
        return {name: getattr(self, name) for name in sorted(self._defaults())}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which the next fit checks, and return this estimator."""
        known = self._defaults()
        for name in params:
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name!r} for estimator {type(self).__name__}. "
                    f"Valid parameters are: {sorted(known)}."
                )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [
            f"{name}={' '.join(_short.repr(value).split())}"
            for name, value in self.get_params().items()
            if type(value) is not type(defaults[name]) or value != defaults[name]
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def set_fit_request(
        self, *, sample_weight: bool | str | None = UNCHANGED, groups: bool | str | None = UNCHANGED
    ) -> Self:
        """Say whether scikit-learn's metadata routing should pass weights and groups to `fit`.

        Parameters
        ----------
        sample_weight : bool, str or None
            True to receive them, False not to, a name to receive that metadata as the weights,
            or None to make passing them an error.
        groups : bool, str or None
            Likewise. Unless this is set, they are received if `cv` can use them.
        """
        return self._request("fit", sample_weight)._request("groups", groups)

    def set_score_request(self, *, sample_weight: bool | str | None = UNCHANGED) -> Self:
        """Say whether routing should pass weights to `score`; see `set_fit_request`."""
        return self._request("score", sample_weight)

    def _request(self, key: str, alias: bool | str | None) -> Self:
        if alias is None or isinstance(alias, bool) or str(alias).isidentifier():
            self._requests = {**self._requests, key: alias}
        elif alias != UNCHANGED:
            raise invalid(REQUESTS[key][1], alias, "True, False, None or an identifier")
        return self

    def get_metadata_routing(self) -> Any:
        """Return the requests as scikit-learn's ``MetadataRequest``."""
        from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object

        cv = getattr(self, "cv", None)
        of_splitter = get_routing_for_object(cv).consumes("split", ["groups"])
        aliases = {"groups": is_whole(cv) or bool(of_splitter)} | self._requests
        request = MetadataRequest(owner=type(self).__name__)
        for key, (method, argument) in REQUESTS.items():
            getattr(request, method).add_request(param=argument, alias=aliases.get(key))
        return request

    def _get_params_html(self, *args: Any, **kwargs: Any) -> Any:
        """Return the table of parameters that the diagram of a Pipeline shows."""
        from sklearn.base import BaseEstimator

        return BaseEstimator._get_params_html(self, *args, **kwargs)

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        twin = type(self)(**{k: clone(v, safe=False) for k, v in self.get_params().items()})
        if self._requests:
            twin._requests = self._requests
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=True, multi_output=True),
            input_tags=InputTags(sparse=True, allow_nan=True, string=True),
        )
