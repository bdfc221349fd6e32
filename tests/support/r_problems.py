"""Random calls of ``rpart`` as plain data, and running them in R and in hornbeam.

The problems steer clear of the faults of R's that hornbeam corrects and that would change a tree.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import hornbeam as hb

SCRIPT = Path(__file__).parents[1] / "rpart" / "answer.R"
METHODS = ["anova", "class", "poisson", "class", "exp"]
N_NEW_ROWS = 25


def has_r():
    check = ["Rscript", "-e", "library(rpart); library(survival); library(jsonlite)"]
    return (
        bool(shutil.which("Rscript")) and not subprocess.run(check, capture_output=True).returncode
    )


def ask_r(problems, script=SCRIPT):
    """Return R's answer to each problem, from one process."""
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "problems.json"), Path(folder, "answers.json")
        asked.write_text(json.dumps(problems))
        subprocess.run(["Rscript", script, asked, answered], check=True)
        return json.loads(answered.read_text())


def frame_of(columns, factors):
    types = {name: pd.CategoricalDtype(f["levels"], f["ordered"]) for name, f in factors.items()}
    return pd.DataFrame({k: pd.Series(v, dtype=types.get(k, float)) for k, v in columns.items()})


def fit_of(problem):
    frame = frame_of(problem["data"], problem["factors"])
    return hb.rpart(problem["formula"], frame, **problem["arguments"])


def make_problem(seed):
    rng = np.random.default_rng(seed)
    n_rows, method = int(rng.integers(60, 200)), METHODS[seed % len(METHODS)]
    columns, factors, signal = _predictors(rng, n_rows)
    missing_share = rng.choice([0, 0.05, 0.25])
    data = {name: _with_holes(rng, values, missing_share) for name, values in columns.items()}
    new = {name: _with_holes(rng, values[:N_NEW_ROWS], 0.3) for name, values in columns.items()}
    arguments = {"method": method, **_controls(rng, n_rows, len(columns))}
    if method == "class":
        left, response = "y", _classes(rng, signal, factors, arguments)
    elif method == "anova":
        left, response = "y", {"y": (signal + rng.normal(size=n_rows)).round(4)}
    else:
        left, response = _events(rng, signal, arguments)
    data |= {name: _with_holes(rng, values, missing_share / 5) for name, values in response.items()}
    return {
        "formula": f"{left} ~ .",
        "data": data,
        "factors": factors,
        "arguments": arguments,
        "new": new,
        "prune_cp": float(rng.uniform(0.02, 0.1)),
    }


def _with_holes(rng, values, share):
    return np.where(rng.random(len(values)) < share, None, values).tolist()


def _predictors(rng, n_rows):
    """Return correlated columns, so that surrogates exist, and a signal that depends on them."""
    columns, factors, signal = {}, {}, np.zeros(n_rows)
    shared = rng.normal(size=n_rows)
    for j in range(rng.integers(2, 7)):
        name, latent = f"x{j}", shared * rng.uniform(-1, 1) + rng.normal(size=n_rows) * 0.7
        kind = rng.choice(["real", "real", "whole", "factor", "ordered"])
        if kind in ("real", "whole"):
            columns[name] = latent.round(3) if kind == "real" else (3 * latent).round()
            signal += rng.normal() * (latent > rng.normal() / 2) + rng.normal() * latent / 2
            continue
        n_levels = int(rng.integers(2, 8))
        codes = np.clip((latent + 1.5) * n_levels / 3, 0, n_levels - 1).astype(int)
        levels = rng.permutation(list("abcdefg"))[:n_levels]
        columns[name] = levels[codes]
        factors[name] = {"levels": levels.tolist(), "ordered": bool(kind == "ordered")}
        signal += rng.normal(size=n_levels)[codes]
    return columns, factors, (signal - signal.mean()) / signal.std()


def _controls(rng, n_rows, n_features):
    options = {
        "minsplit": int(rng.integers(4, 40)),
        "minbucket": int(rng.integers(2, 12)),
        "maxdepth": int(rng.integers(1, 6)),
        "maxcompete": int(rng.choice([0, 2, 3])),
        "maxsurrogate": int(rng.choice([0, 1, 3])),
        "usesurrogate": int(rng.integers(0, 3)),
        "surrogatestyle": 1,
        "cost": rng.uniform(0.5, 2, n_features).round(2).tolist(),
    }
    controls = {name: value for name, value in options.items() if rng.random() < 0.25}
    controls["cp"] = float(rng.uniform(0.001, 0.02))
    controls["xval"] = (rng.permutation(n_rows) % rng.integers(2, 6) + 1).tolist()
    if rng.random() < 0.5:
        # Multiples of 1/1024 add up exactly, so that no rounding decides a majority.
        weights = rng.integers(256, 4096, n_rows) / 1024
        controls["weights"] = (weights * (rng.random(n_rows) > rng.choice([0, 0.1]))).tolist()
    return controls


def _classes(rng, signal, factors, arguments):
    n_classes = int(rng.choice([2, 2, 3, 5]))
    ranks = np.argsort(np.argsort(signal + rng.normal(size=len(signal)) * 0.6))
    levels = rng.permutation(list("pqrst"))[:n_classes]
    factors["y"] = {"levels": levels.tolist(), "ordered": False}
    parms = arguments["parms"] = {"split": str(rng.choice(["gini", "information"]))}
    if rng.random() < 0.35:
        parms["prior"] = rng.dirichlet(np.full(n_classes, 10)).tolist()
    if rng.random() < 0.35:
        loss = rng.uniform(1, 3, (n_classes, n_classes)).round(3) * (1 - np.eye(n_classes))
        parms["loss"] = (loss + loss.T if rng.random() < 0.5 else loss).tolist()
    if n_classes == 2 and len(parms) > 1:
        # R's rounding now orders levels of equal share, which matters only if minbucket binds.
        arguments.update(minsplit=arguments.get("minsplit", 20), minbucket=1)
    return {"y": rng.permutation(levels)[ranks * n_classes // len(signal)]}


def _events(rng, signal, arguments):
    n_rows, rate = len(signal), np.exp(signal * 0.8)
    options = [None, None, {"shrink": 0.5}, {"method": "sqrt"}, {"method": "sqrt", "shrink": 2}]
    if parms := options[rng.integers(len(options))]:
        arguments["parms"] = parms
    if parms == {"method": "sqrt"} and "weights" in arguments:
        # Without shrinkage, a row of no weight can turn R's deviance into NaN.
        arguments["weights"] = [weight or 1 for weight in arguments["weights"]]
    if arguments["method"] == "exp":
        time = (rng.exponential(1 / rate) + 0.01).round(2)
        return "Surv(t, y)", {"t": time, "y": (rng.random(n_rows) < 0.75) * 1}
    if rng.random() < 0.3:
        return "y", {"y": rng.poisson(3 * rate)}
    time = rng.uniform(0.5, 4, n_rows).round(2)
    return "cbind(t, y)", {"t": time, "y": rng.poisson(time * rate)}
