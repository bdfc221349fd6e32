"""What importing and plain use may load."""

import subprocess
import sys

SCRIPT = """
import sys
import hornbeam as hb

model = hb.DecisionTreeClassifier(cv=2)
try:
    model.predict([[0]])
except ValueError as error:
    print(type(error).__name__)
model.fit([[0], [1], [2], [3]], list("aabb")).score([[0]], ["a"])
repr(model.prune(cp=0.5))
heavy = {"sklearn", "scipy", "pandas", "polars", "matplotlib", "narwhals", "tqdm", "dask"}
print(sorted(heavy & set(sys.modules)))
"""


def test_plain_use_loads_nothing_but_numpy():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert run.stdout.split() == ["NotFittedError", "[]"], run.stderr
