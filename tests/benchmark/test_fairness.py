"""The benchmark gives every entrant the same turns, and times the build that it says it does."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from bench.matrix import CELLS
from bench.timing import MAX_ROUNDS, Job, Options, measure

# A build whose tree has a leaf for each letter of HORNBEAM_SIMD.
STAND_IN = """
import os
class DecisionTreeRegressor:
    predict = None
    def __init__(self, **parameters): pass
    def fit(self, X, y, weight): return self
    def apply(self, X): return [k % len(os.environ["HORNBEAM_SIMD"]) for k in range(len(X))]
"""


@pytest.mark.parametrize(("slow", "rounds"), [(60.0, 2), (0.4, 4), (1e-3, MAX_ROUNDS)])
def test_a_slow_entrant_gets_as_many_turns_as_a_quick_one(slow, rounds):
    turns = []

    def entrant(name, seconds):
        def turn(is_first):
            turns.append(name)
            return {"seconds": seconds * (1.1 if is_first else 1)}

        return lambda options: Job(turn)

    figures, made = measure({"a": entrant("a", 1e-4), "b": entrant("b", slow)}, Options(0, 1))
    assert (turns, made) == (["a", "b"] * rounds, rounds)
    assert figures == {"a": {"seconds": 1e-4}, "b": {"seconds": slow}}


def test_another_build_runs_from_its_folder_under_the_same_cap(tmp_path):
    (tmp_path / "hornbeam").mkdir()
    (tmp_path / "hornbeam" / "__init__.py").write_text(STAND_IN)
    out = tmp_path / "results.json"
    options = ["--scale", "0.01", "--peers", "none", "--against", tmp_path, "--out", out]
    printed = subprocess.check_output(
        [sys.executable, "-m", "bench", "shape/stump", *options],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"HORNBEAM_SIMD": "none"},
        text=True,
    )
    figures = json.loads(out.read_text())["cells"]["shape/stump"]["figures"]
    assert {who: f["leaves"] for who, f in figures.items()} == {"hornbeam": 2, "other": 4}
    assert "Against another build" in printed


def test_cells_have_distinct_names():
    assert len({cell.name for cell in CELLS}) == len(CELLS)
