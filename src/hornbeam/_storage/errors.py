"""How a saved model is refused."""

from __future__ import annotations

from reprlib import repr as brief
from typing import Any

VERSION = 2


class Damaged(ValueError):
    """Saved data that no fit could have produced."""

    def __str__(self) -> str:
        return f"The saved model is damaged: {self.args[0]}. Restore it from a copy, or refit."


def require(holds: object, fault: str) -> None:
    """Refuse the saved data unless a condition holds."""
    if not holds:
        raise Damaged(fault)


def check_version(version: object) -> None:
    """Refuse a version of the format that this release does not know."""
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"The model was saved in format version {version}, but this release of hornbeam reads "
            f"up to version {VERSION}. Upgrade hornbeam."
        )
    require(type(version) is int and version >= 1, f"its version is {brief(version)}")


def record(what: str, value: Any, types: dict[str, Any]) -> dict[str, Any]:
    """Return a dict that has exactly the given keys, each with a value of its type."""
    require(type(value) is dict, f"{what} is not a record")
    odd = sorted(map(brief, value.keys() ^ types.keys()))
    require(not odd, f"{what} has missing or unknown entries: {', '.join(odd[:5])}")
    for name, wanted in types.items():
        fits = type(value[name]) is int if wanted is int else isinstance(value[name], wanted)
        require(fits, f"{what}.{name} is of type {type(value[name]).__name__}")
    return value
