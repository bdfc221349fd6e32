"""Checks of single arguments. Each returns the value as a plain Python or NumPy type."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import inf
from numbers import Integral, Real
from reprlib import repr as brief
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._fit.problem import UNLIMITED

N_SEEDS = 2**32


class ParameterError(ValueError, TypeError):
    """An argument of the wrong type or range. Like scikit-learn's, it is both kinds of error."""


def invalid(name: str, value: object, wanted: str) -> ParameterError:
    """Return the error for an argument that is not what it must be."""
    return ParameterError(f"The {name!r} parameter must be {wanted}; got {brief(value)}.")


def is_whole(value: object) -> bool:
    """Whether a value is an integer, and not a boolean."""
    # Comparing the type first is ten times faster than asking the abstract class.
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def is_real(value: object) -> bool:
    """Whether a value is a real number, and not a boolean."""
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def whole(name: str, value: Any, least: int) -> int:
    """Check a count. One too large to bind becomes `UNLIMITED`."""
    if is_whole(value) and value >= least:
        return int(value) if value < UNLIMITED else UNLIMITED
    raise invalid(name, value, f"an int in the range [{least}, inf)")


def whole_between(name: str, value: Any, least: int, most: int) -> int:
    """Check an integer in a closed range."""
    if is_whole(value) and least <= value <= most:
        return int(value)
    raise invalid(name, value, f"an int in the range [{least}, {most}]")


def real(name: str, value: Any, least: float = 0.0, most: float = inf) -> float:
    """Check a number in a closed range. NaN is in none."""
    if type(value) is float and least <= value <= most:
        return value
    with suppress(OverflowError):  # An int may be beyond float64.
        if is_real(value) and least <= float(value) <= most:
            return float(value)
    raise invalid(name, value, f"a number in the range [{least}, {most}]")


def flag(name: str, value: Any) -> bool:
    """Check a switch, for which scikit-learn's users may give a number."""
    if isinstance(value, (int, np.bool_, np.integer)):
        return bool(value)
    raise invalid(name, value, "True or False")


def one_of(name: str, value: object, options: Any) -> str:
    """Check a choice among names, which are a collection or a ``Literal``."""
    options = getattr(options, "__args__", options)
    if isinstance(value, str) and value in options:
        return value
    raise invalid(name, value, f"one of {', '.join(map(repr, options))}")


def draw_seed(random_state: Any) -> int:
    """Return a seed. A generator advances; None draws from NumPy's global one."""
    if is_whole(random_state) and 0 <= random_state < N_SEEDS:
        return int(random_state)
    source = np.random if random_state is None else random_state
    if source is np.random or isinstance(source, np.random.RandomState):
        return int(source.randint(N_SEEDS, dtype=np.int64))
    if isinstance(source, np.random.Generator):
        return int(source.integers(N_SEEDS))
    wanted = f"None, an int in the range [0, {N_SEEDS - 1}], a RandomState or a Generator"
    raise invalid("random_state", random_state, wanted)


def numbers(name: str, value: object, wanted: str) -> NDArray[np.float64]:
    """Return a copy as finite float64."""
    try:
        array = np.array(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise invalid(name, value, wanted) from None
    if not np.isfinite(array).all():
        raise invalid(name, value, wanted)
    return array


def check_magnitudes(name: str, factors: NDArray[np.float64]) -> None:
    """Refuse factors that could take a gain or a risk out of the range of float64."""
    extreme = factors[(factors < 1e-100) | (factors > 1e100)]
    if len(extreme):
        raise invalid(name, float(extreme[0]), "made of numbers between 1e-100 and 1e100")


def in_order(name: str, mapping: Any, keys: Sequence[Any], default: float) -> list[Any]:
    """List a dict's or a Series' values in the order of `keys`, refusing any other key."""
    given = dict(mapping.items())
    values = [given.pop(key, default) for key in keys]
    if given:
        raise ValueError(
            f"{name} has the unknown keys {brief(list(given))}; use keys among {brief(list(keys))}."
        )
    return values
