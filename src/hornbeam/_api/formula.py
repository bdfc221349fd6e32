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
    "'log(y) ~ factor(a)', 'cbind(time, events) ~ .' or 'Surv(time, status) ~ .'. Add anything "
    "computed to data as a column first, and put names that hold spaces or symbols in backticks."
)
_FACTORS = ("factor", "as.factor")
# The functions that the left side may name, and how many columns each takes.
_OF_RESPONSE = {"cbind": 2, "Surv": 2, "log": 1, "sqrt": 1} | dict.fromkeys(_FACTORS, 1)
_ADVICE = {
    ":": "A tree finds interactions by itself, so join the columns with '+'.",
    "*": "A tree finds interactions by itself, so join the columns with '+'.",
    "offset": "Subtract an offset from the response; for rates, use cbind(exposure, events).",
}
_ADVICE |= dict.fromkeys(_FACTORS, "It takes one column; to set levels, use a categorical type.")


class Formula(NamedTuple):
    """The positions of the columns that a formula names.

    Attributes
    ----------
    response : list of int
        One column, or two.
    function : str or None
        "cbind", "Surv", "factor", "log" or "sqrt", if the response has one.
    predictors : list of int
    removed : list of int
        Columns that follow a minus sign and are not predictors.
    factors : list of int
        The predictors that are named inside ``factor()``.
    """

    response: list[int]
    function: str | None
    predictors: list[int]
    removed: list[int]
    factors: list[int]


class _Token(NamedTuple):
    text: str
    is_name: bool
    is_factor: bool = False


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
    terms = _terms(formula, _join_factors(tokens[tilde + 1 :]))
    position_of = {name: j for j, name in enumerate(names)}
    for name in [*response, *(term.text for _, term in terms if term.is_name)]:
        if name not in position_of:
            raise _unknown(formula, name, names)
    chosen, seen = _expand(terms, [name for name in names if name not in response])
    # A column is one feature, so where it is also a factor, that stands for both.
    predictors = dict.fromkeys(term.text for term in chosen)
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
        [position_of[name] for name in seen if name not in predictors and name not in response],
        [position_of[term.text] for term in chosen if term.is_factor],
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
    function = names[0] if _OPEN in tokens and names else ""
    n_columns = _OF_RESPONSE.get(function, 0)
    marks = [_OPEN, *[_COMMA] * (n_columns - 1), _CLOSE]
    if tokens[1::2] == marks and len(tokens) == 2 * len(names) == 2 * (n_columns + 1):
        return function.removeprefix("as."), names[1:]
    problem = "its left side must be a column, factor, log or sqrt of one, or cbind or Surv of two"
    raise _unreadable(formula, problem, function)


def _join_factors(tokens: list[_Token]) -> list[_Token]:
    """Make one token of each ``factor(x)``."""
    joined: list[_Token] = []
    for token in tokens:
        joined.append(token)
        if len(call := joined[-4:]) == 4 and call[1::2] == [_OPEN, _CLOSE]:
            function, column = call[::2]
            if function.text in _FACTORS and column.is_name:
                joined[-4:] = [column._replace(is_factor=True)]
    return joined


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


def _expand(terms: list[tuple[_Token, _Token]], dot: list[str]) -> tuple[list[_Token], list[str]]:
    """Add and remove terms from left to right. Return those that are left, and all the names."""
    chosen: dict[_Token, None] = {}
    seen: dict[str, None] = {}
    for sign, term in terms:
        for part in [_Token(name, True) for name in dot] if term == _DOT else [term]:
            seen[part.text] = None
            if sign == _PLUS:
                chosen[part] = None
            else:
                chosen.pop(part, None)
    return list(chosen), list(seen)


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
