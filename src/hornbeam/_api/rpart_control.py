"""R's ``method``, ``parms`` and controls, translated to the estimators' parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from hornbeam._api.checks import invalid, is_real, real
from hornbeam._api.options import RpartMethod
from hornbeam._fit.problem import UNLIMITED

METHODS = get_args(RpartMethod)
DEFAULT_DEPTH = 30
_DEFAULT_MINSPLIT = 20


def abbreviated(name: str, value: object, options: Sequence[str]) -> str:
    """Return the one option that starts with the value, as R's partial matching does."""
    matches = [option for option in options if isinstance(value, str) and option.startswith(value)]
    if len(matches) != 1:
        raise invalid(name, value, f"one of {', '.join(map(repr, options))}")
    return matches[0]


def merge_controls(keywords: dict[str, Any], control: object) -> dict[str, Any]:
    """Return the keywords overridden by the ``control`` dict, which wins in R too."""
    if control is None:
        return keywords
    if not isinstance(control, Mapping) or any(key not in keywords for key in control):
        raise invalid("control", control, f"a dict with keys among {', '.join(keywords)}")
    return keywords | dict(control)


def translate(method: str, parms: object, controls: dict[str, Any]) -> dict[str, Any]:
    """Return the estimator's parameters, all but ``cv`` and ``feature_costs``."""
    minsplit, minbucket = _sizes(controls["minsplit"], controls["minbucket"])
    maxdepth = DEFAULT_DEPTH if controls["maxdepth"] is None else controls["maxdepth"]
    parameters = {
        "min_samples_split": minsplit,
        "min_samples_leaf": minbucket,
        "max_depth": _count("maxdepth", maxdepth, 1),
        "cp": controls["cp"],
        "select": None,
        "missing": "surrogate",
        "regularize_levels": False,
        "max_surrogates": _count("maxsurrogate", controls["maxsurrogate"]),
        "max_competitors": _count("maxcompete", controls["maxcompete"]),
    }
    compat = {name: controls[name] for name in ("usesurrogate", "surrogatestyle")}
    if method == "class":
        given = _parms(parms, method, ("prior", "loss", "split"))
        split = abbreviated("split", given.get("split", "gini"), ("gini", "information"))
        parameters["criterion"] = "gini" if split == "gini" else "entropy"
        parameters |= {"priors": given.get("prior"), "loss_matrix": given.get("loss")}
        parameters["prune_by"] = "error"
    elif method == "anova":
        _parms(parms, method, ())
    else:
        given = _parms(parms, method, ("shrink", "method"))
        rule = abbreviated("parms['method']", given.get("method", "deviance"), ("deviance", "sqrt"))
        compat["method"] = rule
        parameters["criterion"] = "rate" if method == "poisson" else "survival"
        parameters["shrink"] = given.get("shrink", 1.0 if rule == "deviance" else 0.0)
    return parameters | {"compat": compat}


def fold_count(xval: object) -> int | None:
    """Return a number of folds as ``cv``; 0 and 1 mean no cross-validation."""
    n_folds = _count("xval", xval)
    return n_folds if n_folds >= 2 else None


def _sizes(minsplit: Any, minbucket: Any) -> tuple[int, int]:
    """Couple the sizes as R does. Neither falls below what any split needs anyway."""
    if minsplit is None:
        minsplit = _DEFAULT_MINSPLIT if minbucket is None else 3 * real("minbucket", minbucket)
    least_to_split = _count("minsplit", minsplit)
    if minbucket is None:
        minbucket = round(min(minsplit, UNLIMITED) / 3)
    return max(least_to_split, 2), max(_count("minbucket", minbucket), 1)


def _count(name: str, value: Any, least: int = 0) -> int:
    """Check a count. R has no separate integers, and truncates a fraction."""
    if not (is_real(value) and value >= least):
        raise invalid(name, value, f"a number of at least {least}")
    return int(min(value, UNLIMITED))


def _parms(parms: object, method: str, keys: Sequence[str]) -> dict[str, Any]:
    if parms is None:
        return {}
    if not isinstance(parms, Mapping) or (parms and not keys):
        wanted = f"a dict with keys among {keys}" if keys else "None"
        raise invalid("parms", parms, f"{wanted} when method is {method!r}")
    return {abbreviated("parms", key, keys): value for key, value in parms.items()}
