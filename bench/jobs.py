"""The things that are timed. Each function makes one entrant's job; `options` comes last."""

import ctypes
import pickle
import re
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.data import as_pandas, load
from bench.libraries import LIBRARIES
from bench.loss import describe_leaves
from bench.rpart import plain_arguments, rpart_job
from bench.timing import Job, timed

ROWS_TO_TRAIN_FOR_PREDICT = 50_000


def fit(name, table, growth, options):
    data = load(table, *options)
    if name == "rpart":
        return rpart_job(data, growth, plain_arguments(growth))
    library = LIBRARIES[name](growth)
    data = data._replace(X=library.accept(data.X))
    given = library.bin(*data)
    return timed(
        lambda: library.fit(*given),
        lambda model: describe_leaves(library.leaves(model, *data), data, growth.criterion),
    )


def rpart_with_cp(name, table, growth, cp, options):
    """R's other defaults hold: surrogates, competitors and ten folds."""
    data = load(table, *options)
    arguments = {"cp": cp, "method": "class" if growth.classifies else "anova"}
    if name == "rpart":
        return rpart_job(data, growth, arguments)
    import hornbeam

    frame = as_pandas(data.X).assign(y=data.y)
    return timed(
        lambda: hornbeam.rpart("y ~ .", frame, n_jobs=1, **arguments),
        lambda model: describe_leaves(model.apply(frame), data, growth.criterion),
    )


def predict(name, table, growth, n_rows, options):
    """Predict the first `n_rows` rows, or all of them if that is None."""
    data = load(table, *options)
    library = LIBRARIES[name](growth)
    train = data.head(ROWS_TO_TRAIN_FOR_PREDICT)
    train = train._replace(X=library.accept(train.X))
    model = library.fit(*train)
    work = describe_leaves(library.leaves(model, *train), train, growth.criterion)
    X = library.accept(data.X[:n_rows])
    return timed(lambda: library.predict(model, X), lambda _: work)


def shap_values(name, table, growth, n_rows, options):
    """Explain the first `n_rows` rows. Both entrants have hornbeam's tree, ready beforehand."""
    import hornbeam._views.shapley  # noqa: F401  # A build without it is skipped.

    data = load(table, *options)
    model = explainer = LIBRARIES["hornbeam"](growth).fit(*data.head(ROWS_TO_TRAIN_FOR_PREDICT))
    work, X, arguments = {"leaves": int(model.get_n_leaves())}, data.X[:n_rows], {}
    if name == "shap":
        import shap

        explainer, arguments = shap.TreeExplainer(model.to_shap()), {"check_additivity": False}
    return timed(lambda: explainer.shap_values(X, **arguments), lambda _: work)


def pruning_path(name, table, growth, options):
    """The whole call, which includes a fit."""
    data = load(table, *options)
    model = LIBRARIES[name](growth).fit.__self__
    return timed(
        lambda: model.cost_complexity_pruning_path(data.X, data.y),
        lambda path: {"steps": len(path.ccp_alphas)},
    )


def view(name, table, growth, options):
    """Time the first call of a view after a fit. `path` already holds the saved model."""
    refit = partial(LIBRARIES["hornbeam"](growth).fit, *load(table, *options))
    model = refit()
    folder = TemporaryDirectory()
    path = Path(folder.name) / "model"
    model.save(path)
    work = {"leaves": int(model.get_n_leaves())}
    job = timed(lambda: VIEWS[name](model, path), lambda _: work, reset=refit)
    return job._replace(close=folder.cleanup)


def load_model(model, path):
    import hornbeam

    return hornbeam.load(path)


VIEWS = {
    "save": lambda model, path: model.save(path),
    "load": load_model,
    "nodes": lambda model, path: model.nodes(),
    "pickle": lambda model, path: pickle.loads(pickle.dumps(model)),
    "prune": lambda model, path: model.prune(n_leaves=model.get_n_leaves() // 2),
    "splits": lambda model, path: model.splits(),
    "rules": lambda model, path: model.rules(),
    "cp_table": lambda model, path: str(model.cp_table()),
    "to_text": lambda model, path: model.to_text(),
    "summary": lambda model, path: model.summary(),
    "to_sql": lambda model, path: model.to_sql(dialect="duckdb"),
    "to_dot": lambda model, path: model.to_dot(),
    "to_shap": lambda model, path: model.to_shap(),
    "to_sklearn": lambda model, path: model.to_sklearn(),
}


def peak_memory(table, growth, options):
    """This needs a fresh process, which holds no other library's memory."""
    return Job(lambda _: bytes_used_by_fit(table, growth, options))


def resident_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def bytes_used_by_fit(table, growth, options):
    data = load(table, *options)
    library = LIBRARIES["hornbeam"](growth)
    library.fit(*data.head(200))
    ctypes.CDLL(None).malloc_trim(0)  # Or the fit reuses, unseen, what making the data freed.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak that Linux records.
    before = resident_bytes("VmRSS")
    tree = library.fit(*data).tree_
    peak = resident_bytes("VmHWM") - before
    parts = [*vars(tree).values(), *vars(tree.splits).values()]
    peak -= sum(part.nbytes for part in parts if isinstance(part, np.ndarray))
    return {"bytes_per_cell": peak / data.X.size}
