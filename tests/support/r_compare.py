"""Comparing a fit with R's answer. Rounding decides R's ties, so a proven tie may go either way."""

import math
import re
from decimal import Decimal

import numpy as np
import pytest
from support.r_problems import ask_r, fit_of, frame_of

from hornbeam._tree.splits import SURROGATE
from hornbeam._views.meaning import splits_at
from hornbeam._views.order import first_sides

CP_COLUMNS = ["cp", "n_splits", "rel_error", "cv_error", "cv_std"]


class Tie(Exception):
    """On the same rows, R and hornbeam chose differently between options that score the same."""


class PrunedDifferently(AssertionError):
    """The trees agree as far as both go. A tie in the unpruned tree could explain the rest."""


class ValidatedDifferently(AssertionError):
    """Only the held-out errors differ. A tie in the tree of a fold could explain it."""


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-11)


def nodes_of(fit):
    """Describe a fit as answer.R describes R's."""
    model, tree, table = fit._model, fit.tree_, fit.nodes()
    nodes = {}
    for node, number in enumerate(table["r_node"]):
        value = tree.value[node, 0, 0]
        if classes := model.response.classes:
            declared = model.response.declared
            order = range(len(classes[0])) if declared is None else declared.tolist()
            value = order.index(tree.label[node, 0]) + 1
        splits = splits_at(model, [node]).get(node, [])
        nodes[str(number)] = {
            "n": table["n"][node],
            "risk": table["risk"][node],
            "value": value,
            "primaries": [_describe(s) for s in splits if s.role != SURROGATE],
            "surrogates": [_describe(s) for s in splits if s.role == SURROGATE],
        }
    return nodes


def _describe(split):
    model, tree = split.model, split.model.tree
    score, left = (
        tree.splits.gain[split.index],
        first_sides(model, tree.split_start[split.node]).item(),
    )
    if split.role != SURROGATE:
        left = first_sides(model, split.index).item()
        score *= {
            "squared_error": 1 / tree.risk[split.node],
            "entropy": math.log(2),
        }.get(model.response.criterion.name, 1)
    letters = {left: "L", 1 - left: "R", None: "-"}
    by_level = "".join(letters[split.side_of(code)] for code in range(len(split.feature.levels)))
    return {
        "feature": split.feature.name,
        "sides": by_level or ("<" if split.low_side == left else ">="),
        "cut": 0 if by_level else split.threshold,
        "score": score,
        "n": tree.splits.n_rows[split.index],
        "adjusted": tree.splits.adjusted[split.index],
    }


def _same_choice(ours, theirs):
    same = all(ours[key] == theirs[key] for key in ("feature", "sides"))
    return same and ours["cut"] == close(theirs["cut"])


def compare_trees(ours, theirs):
    """Compare from the root down, and raise `Tie` if one made the trees part ways."""
    pending, ties, same_size = [1], [], True
    while pending:
        number = pending.pop()
        mine, other = ours[str(number)], theirs[str(number)]
        assert (mine["n"], mine["risk"]) == close((other["n"], other["risk"])), f"node {number}"
        if mine["value"] != close(other["value"]):
            # Two classes of equal risk. Any other kind of value must agree.
            assert isinstance(mine["value"], int), f"value of node {number}"
            ties.append(number)
        if not (mine["primaries"] and other["primaries"]):
            same_size &= bool(mine["primaries"]) == bool(other["primaries"])
        elif _compare_splits(mine, other, f"node {number}"):
            pending += 2 * number, 2 * number + 1
        else:
            ties.append(number)
    if ties:
        raise Tie(ties)
    if not same_size:
        raise PrunedDifferently(sorted(set(ours) ^ set(theirs), key=int))


def _compare_splits(mine, other, where):
    """Check the scores, and return whether both nodes direct their rows alike."""
    scores = [[split["score"] for split in node["primaries"]] for node in (mine, other)]
    assert scores[0] == close(scores[1]), f"improvements at {where}: {scores}"
    for rank, pair in enumerate(zip(mine["primaries"], other["primaries"], strict=True)):
        if _same_choice(*pair):
            assert pair[0]["n"] == pair[1]["n"], f"usable rows at {where}"
        elif rank == 0:
            return False
    scores = [[split["score"] for split in node["surrogates"]] for node in (mine, other)]
    assert scores[0] == close(scores[1]), f"agreements at {where}: {scores}"
    # Agreements are exact sums here, so R's ties between surrogates follow its stated rules.
    for ours, theirs in zip(mine["surrogates"], other["surrogates"], strict=True):
        assert _same_choice(ours, theirs), f"surrogates at {where}: {ours}, {theirs}"
        assert (ours["n"], ours["adjusted"]) == close((theirs["n"], theirs["adjusted"])), where
    return True


def compare_fits(problem, answer):
    """Compare everything but cross-validation, and return the fit."""
    fit = fit_of(problem)
    compare_trees(nodes_of(fit), answer["nodes"])
    assert fit._model.n_dropped == answer["n_dropped"]
    assert fit.variable_importance() == close(dict(answer["importance"]))
    ours, theirs = _tables(fit, answer)
    if ours[:, :3] != close(theirs[:, :3]):
        raise PrunedDifferently(f"\n{ours}\n{theirs}")
    new = frame_of(problem["new"], problem["factors"])
    if "y" in problem["factors"]:
        order = np.searchsorted(fit.classes_, problem["factors"]["y"]["levels"])
        predictions = fit.predict_proba(new)[:, order]
    else:
        predictions = fit.predict(new)
    assert predictions == close(np.array(answer["predictions"]))
    assert sorted(fit.prune(cp=problem["prune_cp"]).nodes()["r_node"]) == sorted(answer["pruned"])
    _compare_text(fit.to_text(), "\n".join(answer["text"]))
    return fit


def _compare_text(ours, theirs):
    """Words must be equal, and numbers equal up to rounding of the last digit that R prints."""
    mine, other = (re.split(r"(-?\d+(?:\.\d+)?(?:e[+-]\d+)?)", text) for text in (ours, theirs))
    assert [words.split() for words in mine[::2]] == [words.split() for words in other[::2]]
    for number, printed in zip(mine[1::2], other[1::2], strict=True):
        exponent = Decimal(printed).as_tuple().exponent
        last_digit = 1.01 * 10.0**exponent if exponent < 0 else 0
        assert float(number) == pytest.approx(float(printed), rel=1.1e-6, abs=last_digit)


def _tables(fit, answer):
    theirs = np.array(answer["cp_table"], float)
    # R lists a complexity twice if two nodes reach it by different rounding.
    repeated = np.r_[False, np.isclose(theirs[1:, 0], theirs[:-1, 0], rtol=1e-10, atol=0)]
    return np.column_stack([fit.cp_table()[name] for name in CP_COLUMNS]), theirs[~repeated]


def r_cross_validates_rightly(problem):
    """R transposes the loss matrix, and charges a row that stays at a node with another's error."""
    arguments = problem["arguments"]
    loss = np.array(arguments.get("parms", {}).get("loss", 0))
    return (loss == loss.T).all() and arguments.get("usesurrogate", 2) == 2


def compare_all(problem, answer):
    ours, theirs = _tables(compare_fits(problem, answer), answer)
    if r_cross_validates_rightly(problem) and ours != close(theirs):
        raise ValidatedDifferently(f"\n{ours}\n{theirs}")


def complexities(nodes, margin):
    """Apply R's rule. A child counts as a leaf if it is weaker than the gain times `margin`."""
    found, credit = {}, {}
    for number in sorted(map(int, nodes), reverse=True):
        risk = nodes[str(number)]["risk"]
        found[number], credit[number] = 0, np.array([risk, 0])
        if nodes[str(number)]["primaries"]:
            children = sorted((2 * number, 2 * number + 1), key=found.get)
            for child in [*children, None]:
                leaf_risk, n_splits = credit[children[0]] + credit[children[1]] + [0, 1]
                found[number] = (risk - leaf_risk) / n_splits
                if child and found[child] < found[number] * margin:
                    credit[child] = np.array([nodes[str(child)]["risk"], 0])
            if found[number] > 1e-9 * risk:
                credit[number] = np.array([leaf_risk, n_splits])
    for number in sorted(found)[1:]:
        found[number] = min(found[number], found[number // 2])
    return found


def hangs_on_tied_complexities(nodes):
    """Whether R's rule meets a child exactly as strong as its parent, and the outcome matters."""
    return complexities(nodes, 1 - 1e-10) != close(complexities(nodes, 1 + 1e-10))


def has_tied_primaries(nodes, cp):
    """Whether R scores two features alike at a split that is about strong enough to be kept."""
    strength = complexities(nodes, 1)
    return any(
        node["primaries"][0]["score"] == close(node["primaries"][1]["score"])
        for number, node in nodes.items()
        if len(node["primaries"]) > 1 and strength[int(number)] > cp / 2 * nodes["1"]["risk"]
    )


def hidden_trees(problem, answer):
    """Return problems that show the trees behind a fit: itself and its folds', all unpruned."""
    data, arguments = problem["data"], problem["arguments"]
    frame = frame_of(data, problem["factors"])
    response = frame.columns.intersection(["t", "y"])
    kept = frame[response].notna().all(axis=1).to_numpy()
    if "weights" not in arguments:
        kept = kept & frame.drop(columns=response).notna().any(axis=1).to_numpy()
    formula, arguments = problem["formula"], arguments | {"cp": -1, "xval": 0, "maxcompete": 4}
    if arguments["method"] == "exp":  # The folds share one time scale.
        exposure = np.ones(len(frame))
        exposure[kept] = answer["exposure"]
        data, formula = data | {"t": exposure.tolist()}, "cbind(t, y) ~ ."
        arguments["method"] = "poisson"
    folds = np.array(problem["arguments"]["xval"])
    return [
        {
            "formula": formula,
            "data": {
                name: np.array(values, object)[rows].tolist() for name, values in data.items()
            },
            "factors": problem["factors"],
            "arguments": _fold_arguments(arguments, frame["y"], kept, rows),
        }
        for rows in [kept, *(kept & (folds != fold) for fold in np.unique(folds))]
    ]


def _fold_arguments(arguments, y, kept, rows):
    arguments, weights = dict(arguments), np.array(arguments.get("weights", np.ones(len(y))))
    if "weights" in arguments:
        arguments["weights"] = weights[rows].tolist()
    if "prior" in (parms := arguments.get("parms", {})):
        # A fold keeps the factors by which the priors multiply the weights of the full data.
        part, whole = (np.bincount(y.cat.codes[r], weights[r]) for r in (rows, kept))
        prior = parms["prior"] * part / whole
        arguments["parms"] = parms | {"prior": (prior / prior.sum()).tolist()}
    return arguments


def disagreements(problems, answers):
    """Return the indices of the problems that differ from R by a tie, and the other differences.

    A tie may hide in a branch that was pruned or in a fold, so R is asked for those trees too.
    """
    tied, wrong = set(), {}
    for k, case in enumerate(zip(problems, answers, strict=True)):
        try:
            compare_all(*case)
        except Tie:
            tied.add(k)
        except AssertionError as error:
            wrong[k] = error
    hidden = []
    for k, error in wrong.items():
        whole, *folds = hidden_trees(problems[k], answers[k])
        suspects = {PrunedDifferently: [whole], ValidatedDifferently: folds}.get(type(error), [])
        hidden += [(k, tree) for tree in suspects]
    for (k, tree), answer in zip(hidden, ask_r([tree for _, tree in hidden]), strict=True):
        try:
            compare_trees(nodes_of(fit_of(tree)), answer["nodes"])
            # With priors, R rounds differently inside a fold than when given the fold's rows.
            arguments, nodes = problems[k]["arguments"], answer["nodes"]
            inexact = (
                "prior" in arguments.get("parms", {}) and type(wrong[k]) is ValidatedDifferently
            )
            if hangs_on_tied_complexities(nodes) or (
                inexact and has_tied_primaries(nodes, arguments["cp"])
            ):
                tied.add(k)
        except Tie:
            tied.add(k)
        except AssertionError as error:
            wrong[k, "hidden"] = error
    return tied, {k: error for k, error in wrong.items() if k not in tied}
