"""Fuzz the formula parser: python tools/fuzz/fuzz_formula.py [libFuzzer options]

Parsing may only raise ValueError, and a formula that parses means the same when written out.
"""

import atheris
from bounded import fuzz

with atheris.instrument_imports(include=["hornbeam._api.formula"]):
    from hornbeam._api.formula import parse_formula

NAMES = ["y", "a", "b", "b c", "x.1", ".", "~", "`", "\\", "", "é", "1", "cbind"]
PIECES = [*NAMES, *"~+-.,()` :*\n", "y ~ ", " + ", " - ", "Surv(", "cbind(", "`b c`", "`\\``"]
PIECES += ["factor(", "as.factor(", "log("]


def quoted(position):
    return "`" + NAMES[position].replace("\\", "\\\\").replace("`", "\\`") + "`"


def check_text(text):
    try:
        formula = parse_formula(text, NAMES)
    except ValueError:
        return
    used = formula.predictors + formula.removed
    assert formula.predictors and len(set(used)) == len(used)
    assert set(used).isdisjoint(formula.response)
    left = ", ".join(map(quoted, formula.response))
    left = f"{formula.function}({left})" if formula.function else left
    again = parse_formula(f"{left} ~ {' + '.join(map(quoted, formula.predictors))}", NAMES)
    assert again == formula._replace(removed=[], factors=[])


def check(data):
    check_text(data.decode(errors="surrogateescape"))
    check_text("".join(PIECES[byte % len(PIECES)] for byte in data))


if __name__ == "__main__":
    fuzz(check, max_len=128)
