"""A set of values of one feature, and how it is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hornbeam._tree.schema import Feature
from hornbeam._views.values import level_names, level_text

# A longer run of ordered levels is written as its two ends.
_LONGEST_LISTED_RUN = 3
# The comparisons with a written cut that select its low side and its high side, by strictness.
SIGNS = {False: ("<=", ">"), True: ("<", ">=")}


@dataclass(slots=True)
class Condition:
    """A set of values of one feature.

    Attributes
    ----------
    feature : Feature
    strict : bool
        Whether the written bounds read ``lower <= x < upper`` (R), not ``lower < x <= upper``.
    lower, upper : str or None
        The bounds, as they are written.
    codes : sequence of int or None
        The levels in the set, ascending: a range if they are ordered. Empty if no value is in
        the set; None if the bounds alone decide.
    missing : bool
        Whether missing values belong to the set.
    learned : bool
        Whether training rows decided ``missing``. Only then does the text mention it.
    negated : bool
        Whether the set holds every level but ``codes``.
    """

    feature: Feature
    strict: bool
    lower: str | None = None
    upper: str | None = None
    codes: Sequence[int] | None = None
    missing: bool = False
    learned: bool = False
    negated: bool = False

    def narrowed(self, other: Condition) -> Condition:
        """Return the values that meet both this condition and a later one on their path."""
        return Condition(
            self.feature,
            self.strict,
            other.lower or self.lower,  # A later cut lies between values that met the earlier.
            other.upper or self.upper,
            other.codes if self.codes is None else self._common_codes(self.codes, other),
            self.missing and other.missing,
            self.learned or other.learned,
            self.negated and other.negated,
        )

    def _common_codes(self, codes: Sequence[int], other: Condition) -> Sequence[int]:
        if other.codes is None:
            return codes
        if isinstance(other.codes, range) and codes:  # It holds only levels that reach it.
            return other.codes
        first, second = set(codes), set(other.codes)
        if self.negated:
            return sorted(first | second if other.negated else second - first)
        return sorted(first - second if other.negated else first & second)

    def by_other_levels(self) -> Condition:
        """Return the same set of levels, written by those that this condition does not list."""
        others = sorted(set(range(len(self.feature.levels))).difference(self.codes or ()))
        return replace(self, codes=others, negated=not self.negated)

    @property
    def is_run(self) -> bool:
        """Whether the levels are written as the first and the last."""
        return isinstance(self.codes, range) and len(self.codes) > _LONGEST_LISTED_RUN

    @property
    def level_texts(self) -> list[str]:
        """The names of the levels that are written."""
        levels, codes = level_names(self.feature), self.codes or ()
        return [level_text(levels[k]) for k in ((codes[0], codes[-1]) if self.is_run else codes)]

    @property
    def or_missing(self) -> bool:
        """Whether the text ends in "or missing"."""
        return (
            self.missing and self.learned and bool(self.codes is None or self.codes or self.negated)
        )

    def text(self, compact: bool = False) -> str:
        """Write the condition: ``3 < age <= 9``, ``sex = male``; compactly, as R does."""
        name = self.feature.name
        if self.codes:
            text = self._levels_text(compact)
        elif self.codes is not None and not self.negated:
            return f"{name} is missing"
        elif self.lower and self.upper:
            first, second = ("<=", "<") if self.strict else ("<", "<=")
            text = f"{self.lower} {first} {name} {second} {self.upper}"
        elif bound := self.lower or self.upper:
            sign = SIGNS[self.strict][self.upper is None]
            text = f"{name}{sign:2}{bound}" if compact else f"{name} {sign} {bound}"
        else:
            return f"{name} is not missing"
        return f"{text} or missing" if self.missing and self.learned else text

    def _levels_text(self, compact: bool) -> str:
        name, levels = self.feature.name, self.level_texts
        if self.negated:
            return f"{name} not in {{{', '.join(levels)}}}"
        if compact:
            return f"{name}={('..' if self.is_run else ',').join(levels)}"
        if self.is_run:
            return f"{levels[0]} <= {name} <= {levels[1]}"
        return f"{name} = {levels[0]}" if len(levels) == 1 else f"{name} in {{{', '.join(levels)}}}"
