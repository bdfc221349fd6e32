"""Record R's answers for test_recorded.py: ``PYTHONPATH=tests python tests/rpart/record.py``.

Problems are stored beside their answers, since NumPy's random streams may change. One whose
outcome hangs on a tie is passed over; any other disagreement with R stops the recording.
"""

import gzip
import json
from pathlib import Path

from support.r_compare import disagreements
from support.r_problems import ask_r, make_problem

N_PROBLEMS = 40

if __name__ == "__main__":
    problems = [make_problem(seed) for seed in range(10_000, 10_000 + N_PROBLEMS)]
    answers = ask_r(problems)
    tied, wrong = disagreements(problems, answers)
    assert not wrong, wrong
    cases = [case for k, case in enumerate(zip(problems, answers, strict=True)) if k not in tied]
    text = json.dumps(cases, separators=(",", ":"))
    Path(__file__).with_name("recorded.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"Recorded {len(cases)} problems.")
