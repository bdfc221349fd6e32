"""Random problems against the R that is installed."""

import pytest
from support.r_compare import disagreements
from support.r_problems import ask_r, has_r, make_problem

N_PROBLEMS = 300


def test_random_problems_agree_with_r_except_at_proven_ties():
    if not has_r():
        pytest.skip("needs R with rpart, survival and jsonlite")
    problems = [make_problem(seed) for seed in range(N_PROBLEMS)]
    tied, wrong = disagreements(problems, ask_r(problems))
    assert not wrong
    # Ties must stay the exception, or they would excuse too much.
    assert len(tied) < N_PROBLEMS / 10
