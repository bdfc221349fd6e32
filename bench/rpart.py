"""R's rpart as an entrant. R times the `rpart()` call alone."""

import json
import shutil
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

import numpy as np

from bench.data import as_factors
from bench.loss import describe_leaves
from bench.timing import Job


def plain_arguments(growth):
    """No surrogates, competitors, folds or pruning."""
    arguments = {
        "maxdepth": growth.depth or 30,
        "minbucket": growth.leaf,
        "minsplit": 2 * growth.leaf,
        "cp": -1 if growth.classifies else 0,
        "xval": 0,
        "maxcompete": 0,
        "maxsurrogate": 0,
    }
    if growth.criterion == "entropy":
        arguments["parms"] = {"split": "information"}
    return arguments


def write_columns(folder, data, classifies):
    frame = as_factors(data.X).assign(y=data.y)
    factors = list(frame.select_dtypes("category"))
    for name, column in frame.items():
        values = column.cat.codes.where(column.notna()) if name in factors else column
        values.to_numpy(float).tofile(folder / name)
    if data.weight is not None:
        data.weight.tofile(folder / "weight")
    return {"rows": len(frame), "columns": list(frame), "factors": factors + ["y"] * classifies}


def rpart_job(data, growth, arguments):
    if not shutil.which("Rscript"):
        raise ModuleNotFoundError("Rscript is not on the path")
    temporary = TemporaryDirectory()
    folder = Path(temporary.name)
    job = write_columns(folder, data, growth.classifies) | {"arguments": arguments}
    (folder / "job.json").write_text(json.dumps(job))
    command = ["Rscript", Path(__file__).with_suffix(".R"), folder]
    process = Popen(command, stdin=PIPE, stdout=PIPE, text=True)
    process.stdout.readline()  # R must not still be loading during another entrant's turn.

    def turn(is_first):
        print(file=process.stdin, flush=True)
        figures = {"seconds": float(process.stdout.readline())}
        if is_first:
            figures |= describe_leaves(np.fromfile(folder / "leaves"), data, growth.criterion)
        return figures

    def close():
        process.communicate()
        temporary.cleanup()

    return Job(turn, close)
