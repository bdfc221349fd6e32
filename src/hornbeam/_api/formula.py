"""R's model formulas, as far as they name columns. Nothing in a formula is evaluated."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from reprlib import repr as brief
from typing import NamedTuple

# A name in backticks, a plain name, or any other single character.
_TOKEN = re.compile(r"`((?:[^`\\]|\\.)*)`|([\w.]+)|(\S)", re.DOTALL)
_GRAMMAR = (
    "A formula only names columns, as in 'y ~ .', 'y ~ a + `b c`', 'y ~ . - c', "
    "'cbind(time, events) ~ .' or 'Surv(time, status) ~ .'. Add anything computed to data as a "
    "column first, and put names that hold spaces or symbols in backticks."
)
_ADVICE = {
    ":": "A tree finds interactions by itself, so join the columns with '+'.",
    "*": "A tree finds interactions by itself, so join the columns with '+'.",
    "factor": "Give the column a categorical type, or for the response pass method='class'.",
    "offset": "Subtract an offset from the response; for rates, use cbind(exposure, events).",
}
_ADVICE["as.factor"] = _ADVICE["factor"]


class Formula(NamedTuple):
    """The positions of the columns that a formula names.

    Attributes
    ----------
    response : list of int
        One column, or two.
    function : str or None
        "cbind" or "Surv", if the response has one.
    predictors : list of int
    removed : list of int
        Columns that follow a minus sign and are not predictors.
    """

    response: list[int]
    function: str | None
    predictors: list[int]
    removed: list[int]


class _Token(NamedTuple):
    text: str
    is_name: bool


_DOT, _TILDE, _PLUS, _MINUS, _OPEN, _COMMA, _CLOSE = (_Token(text, False) for text in ".~+-(,)")


def parse_formula(formula: str, names: Sequence[str]) -> Formula:
    """Resolve a formula against the names of a frame's columns."""
    if not isinstance(formula, str):
        raise TypeError(f"formula must be a string such as 'y ~ .', got {brief(formula)}.")
    tokens = [_token(match) for match in _TOKEN.finditer(formula)]
    if tokens.count(_TILDE) != 1:
        raise _unreadable(formula, "it needs exactly one '~'")
    tilde = tokens.index(_TILDE)
    function, response = _response(formula, tokens[:tilde])
    terms = _terms(formula, tokens[tilde + 1 :])
    position_of = {name: j for j, name in enumerate(names)}
    for name in [*response, *(term.text for _, term in terms if term.is_name)]:
        if name not in position_of:
            raise _unknown(formula, name, names)
    predictors, removed = _expand(terms, [name for name in names if name not in response])
    if both := [name for name in response if name in predictors]:
        raise ValueError(f"{both[0]!r} is on both sides of the formula; remove it from the right.")
    if not predictors:
        raise ValueError(f"The formula {formula!r} leaves no predictor; name at least one.")
    counts = Counter(names)
    if repeated := [name for name in (*response, *predictors) if counts[name] > 1]:
        raise ValueError(f"data has several columns named {repeated[0]!r}; rename all but one.")
    return Formula(
        [position_of[name] for name in response],
        function,
        [position_of[name] for name in predictors],
        [position_of[name] for name in removed if name not in response],
    )


def _token(match: re.Match[str]) -> _Token:
    quoted, plain, symbol = match.groups()
    if quoted is not None:
        return _Token(re.sub(r"\\([`\\])", r"\1", quoted), True)
    return _Token(plain or symbol, plain not in (None, "."))


def _response(formula: str, tokens: list[_Token]) -> tuple[str | None, list[str]]:
    names = [token.text for token in tokens if token.is_name]
    if len(tokens) == len(names) == 1:
        return None, names
    is_call = len(tokens) == 6 and len(names) == 3 and tokens[1::2] == [_OPEN, _COMMA, _CLOSE]
    if is_call and names[0] in ("cbind", "Surv"):
        return names[0], names[1:]
    problem = "its left side must be one column, or cbind or Surv of two"
    raise _unreadable(formula, problem, names[0] if _OPEN in tokens and names else "")


def _terms(formula: str, tokens: list[_Token]) -> list[tuple[_Token, _Token]]:
    """Return the right side as pairs of a sign, and a name or the dot."""
    signed = [_PLUS, *tokens]
    for place, token in enumerate(tokens):
        if token == _OPEN and signed[place].is_name:
            name = signed[place].text
            raise _unreadable(formula, f"it calls {name}()", name)
        if not (token in (_PLUS, _MINUS) if place % 2 else token.is_name or token == _DOT):
            raise _unreadable(formula, f"{token.text!r} is unexpected there", token.text)
    if len(signed) % 2:
        raise _unreadable(formula, "it must end with a column or '.'")
    return list(zip(signed[::2], signed[1::2], strict=True))


def _expand(terms: list[tuple[_Token, _Token]], dot: list[str]) -> tuple[list[str], list[str]]:
    """Add and remove terms from left to right. Return the predictors and the names removed."""
    chosen: dict[str, None] = {}
    seen: dict[str, None] = {}
    for sign, term in terms:
        names = dict.fromkeys(dot if term == _DOT else [term.text])
        seen |= names
        if sign == _PLUS:
            chosen |= names
        else:
            for name in names:
                chosen.pop(name, None)
    return list(chosen), [name for name in seen if name not in chosen]


def _unreadable(formula: str, problem: str, culprit: str = "") -> ValueError:
    advice = _ADVICE.get(culprit, _GRAMMAR)
    return ValueError(f"Cannot read the formula {formula!r}: {problem}. {advice}")


def _unknown(formula: str, name: str, names: Sequence[str]) -> ValueError:
    from difflib import get_close_matches

    if name in ("0", "1"):
        return _unreadable(formula, f"a tree has no intercept, so leave out the {name}")
    by_lower_case = {known.lower(): known for known in names}
    close = get_close_matches(name.lower(), by_lower_case, n=1)
    advice = (
        f"Did you mean {by_lower_case[close[0]]!r}?"
        if close
        else f"Its columns are {', '.join(map(repr, names[:20]))}{', ...' * (len(names) > 20)}."
    )
    return ValueError(f"The formula names {name!r}, which is not a column of data. {advice}")
