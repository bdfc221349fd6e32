"""What padding, letter case and a missing marker are, for the readers and the exports alike."""

from __future__ import annotations

# The folded texts that stand for a missing number or date. Among levels they are ordinary ones.
MISSING_MARKERS = frozenset((
    "", "na", "n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?", ".", "-",
    "#div/0!", "#n/a", "#na", "#name?", "#null!", "#num!", "#ref!", "#value!", "#spill!", "#calc!",
))  # fmt: skip


def folded(text: str) -> str:
    """Return text without its padding and in lower case, as levels and markers are compared."""
    return text.strip().lower()


def is_marker(label: object) -> bool:
    """Return whether a label is text that stands for a missing value."""
    return isinstance(label, str) and folded(label) in MISSING_MARKERS
