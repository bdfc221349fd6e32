"""Every cell. A name is ``suite/cell``; a peer far from a cell's fastest is left out of it."""

from dataclasses import replace
from functools import partial

from bench import jobs
from bench.data import Table
from bench.libraries import Growth
from bench.timing import Cell
from bench.workers import Build, in_worker

USUAL = "xgboost ydf lightgbm"
EVERY = "sklearn rpart xgboost ydf lightgbm"
BINNED = "lightgbm-binned xgboost-binned"
HISTOGRAM = f"lightgbm xgboost-hist {BINNED}"
REFERENCE = Table(1_000_000)
FLIGHTS = Table(327_346, real="flights")
FLIGHTS_FRAME = replace(FLIGHTS, real="flights-frame")
FLIGHTS_LATE = Table(336_776, real="flights-late")
DIAMONDS = Table(53_940, real="diamonds")
PLAIN, FULL = Growth(), Growth(depth=None)
GINI, ENTROPY = Growth("gini"), Growth("entropy")
UNLIMITED = Growth(depth=None, leaf=1)


def cell(name, job, peers, *arguments, baseline=None, **facts):
    entrants = {who: partial(job, who, *arguments) for who in ["hornbeam", *peers.split()]}
    if "avx2" in entrants:
        entrants["avx2"] = partial(in_worker, entrants["hornbeam"], Build(simd="avx2"))
    if baseline:
        entrants["baseline"] = partial(jobs.fit, "hornbeam", *baseline)
    return Cell(name, entrants, facts)


def fit(name, table, growth=PLAIN, peers=USUAL, baseline=None):
    facts = {"kind": "fit", "rows": table.rows, "depth": growth.depth}
    return cell(name, jobs.fit, peers, table, growth, baseline=baseline, **facts)


def reference():
    for growth, peers in [(PLAIN, "sklearn ydf"), (GINI, "xgboost"), (ENTROPY, "ydf")]:
        name = "reference/" + growth.criterion.replace("_", "-")
        narrow = replace(REFERENCE, classes=2 * growth.classifies)
        wide = replace(narrow, values="float64")
        # The histogram libraries fit every criterion alike, so one criterion meets all of them.
        histogram = HISTOGRAM if growth is PLAIN else "lightgbm lightgbm-binned"
        yield fit(name, narrow, growth, f"avx2 {peers} {histogram}")
        yield fit(f"{name}-2t", narrow, replace(growth, threads=2), f"avx2 {histogram}")
        shallow = {"depth-4": replace(growth, depth=4), "stump": replace(growth, depth=1)}
        for size, limited in shallow.items():
            yield fit(f"{name}-{size}", narrow, limited, "avx2 " + histogram * (growth is PLAIN))
        yield fit(f"{name}-float64", wide, growth, "avx2 " + histogram * (growth is PLAIN))
        for size, limited in shallow.items():
            yield fit(f"{name}-float64-{size}", wide, limited, "avx2")
    yield fit("reference/full-depth", REFERENCE, FULL, "avx2 ydf")


def real():
    yield fit("real/flights", FLIGHTS, peers=f"sklearn rpart xgboost ydf {HISTOGRAM}")
    yield fit("real/flights-2t", FLIGHTS, Growth(threads=2), "xgboost lightgbm")
    yield fit("real/flights-full-depth", FLIGHTS, FULL, "sklearn ydf")
    for layout in ("pandas", "polars", "pyarrow"):
        table = replace(FLIGHTS_FRAME, layout=layout)
        yield fit(f"real/flights-strings-{layout}", table, peers="ydf lightgbm")
    yield fit("real/flights-late", FLIGHTS_LATE, GINI, "ydf lightgbm")
    yield fit("real/diamonds", DIAMONDS, peers="rpart ydf lightgbm lightgbm-binned")
    whole = replace(UNLIMITED, criterion="gini")
    yield fit("real/digits", Table(1_797, real="digits"), whole, "sklearn ydf")
    yield fit("real/cancer", Table(569, real="cancer"), whole, "sklearn xgboost ydf")


def shapes():
    yield fit("shape/200x5", Table(200, 5), UNLIMITED, "sklearn xgboost ydf")
    yield fit("shape/2000x10", Table(2_000, 10), peers=EVERY)
    yield fit("shape/20000x20", Table(20_000), peers=EVERY)
    yield fit("shape/200000x20", Table())
    yield fit("shape/1000000x1", Table(1_000_000, 1), peers="sklearn " + USUAL)
    yield fit("shape/5000000x2", Table(5_000_000, 2), peers="ydf lightgbm")
    yield fit("shape/100000x100", Table(100_000, 100, target="linear"))
    yield fit("shape/10000x1000", Table(10_000, 1_000), peers="xgboost ydf")
    yield fit("shape/500x10000", Table(500, 10_000), peers="sklearn xgboost")
    yield fit("shape/stump", Table(), Growth(depth=1), "sklearn " + USUAL)
    yield fit("shape/depth-4", Table(), Growth(depth=4))
    yield fit("shape/single-row-leaves", Table(100_000), UNLIMITED, "sklearn ydf")
    yield fit("shape/best-first", Table(), Growth(depth=None, max_leaves=255), "ydf lightgbm")
    lopsided = Table(20_000, 5, target="staircase")
    yield fit("shape/lopsided", lopsided, UNLIMITED, "sklearn")


def columns():
    for values in ("float64", "int32", "int64", "heavy-tailed", "missing"):
        yield fit(f"columns/{values}", Table(values=values))
    yield fit("columns/sorted", Table(values="sorted"), peers="sklearn " + USUAL)
    for values in ("binary", "few-valued", "bytes", "mostly-zero"):
        yield fit(f"columns/{values}", Table(values=values), peers="sklearn " + USUAL)
    yield fit(
        "columns/skewed-weak",
        replace(REFERENCE, values="skewed", target="weak"),
        peers=f"ydf {BINNED}",
    )
    yield fit("columns/fortran", Table(layout="fortran"))
    for levels in (5, 100, 10_000):
        peers = "rpart lightgbm" + " ydf" * (levels <= 100)
        yield fit(f"columns/{levels}-levels", Table(100_000, 10, levels=levels), peers=peers)
    for levels in (12, 40):
        table = Table(100_000, 10, levels=levels, classes=10)
        yield fit(f"columns/{levels}-levels-10-classes", table, GINI, "ydf")


def targets():
    yield fit("target/noise", Table(target="noise"))
    yield fit("target/noise-full-depth", Table(100_000, target="noise"), FULL, "ydf xgboost")
    yield fit("target/outliers", Table(target="outliers"))
    yield fit("target/weights", Table(weighted=True))
    yield fit("target/weights-gini", Table(classes=2, weighted=True), GINI)
    yield fit("target/weights-entropy", Table(classes=2, weighted=True), ENTROPY, "ydf lightgbm")
    yield fit("target/noise-gini", Table(target="noise", classes=2), GINI)
    yield fit("target/rare-class", Table(target="rare"), GINI)
    for classes in (10, 100):
        for growth in (GINI, ENTROPY):
            name = f"target/{classes}-classes-{growth.criterion}"
            peers = "sklearn" if (classes, growth) == (100, GINI) else "sklearn ydf"
            rows = 30_000 if (classes, growth) == (100, ENTROPY) else 100_000
            yield fit(name, Table(rows, classes=classes), growth, peers)


def sklearn_options():
    def option(name, table, growth=PLAIN, peers="", **extra):
        return fit(f"option/{name}", table, replace(growth, extra=extra), "sklearn " + peers)

    wide = Table(50_000, 400)
    yield option("squared-error", Table())
    yield option("gini", Table(classes=2), GINI, "xgboost lightgbm")
    yield option("entropy", Table(classes=2), ENTROPY, "ydf lightgbm")
    yield option("poisson", Table(target="counts"), Growth("poisson"), "lightgbm")
    yield option("absolute-error", Table(100_000), Growth("absolute_error"), "lightgbm")
    yield option("multi-output", Table(target="outputs"))
    yield option("monotonic", Table(), peers="lightgbm", monotonic_cst=[0, 0, 0, 1, 1] + [0] * 15)
    yield option("max-features", Table(), max_features="sqrt")
    yield option("random-splitter", Table(), splitter="random")
    yield option("random-depth-2", Table(50_000, 10), Growth(depth=2), splitter="random")
    yield option("random-wide-depth-3", wide, Growth(depth=3), splitter="random")
    yield option("max-features-wide-depth-3", wide, Growth(depth=3), max_features="sqrt")
    yield option("random-full-depth", Table(100_000), UNLIMITED, splitter="random")
    yield option("sparse", Table(200_000, 20_000, "sparse"), peers="xgboost")
    sparse = Table(20_000, 2_000, "sparse")
    yield option("sparse-max-features-full-depth", sparse, UNLIMITED, max_features="sqrt")
    yield cell("option/pruning-path", jobs.pruning_path, "sklearn", Table(30_000, 5), UNLIMITED)


def rpart():
    def race(name, table, growth, cp):
        return cell(f"rpart/{name}", jobs.rpart_with_cp, "rpart", table, growth, cp)

    for name, table, growth in [
        ("generated", Table(200_000, 16, "float64"), PLAIN),
        ("flights", replace(FLIGHTS_LATE, layout="factors"), GINI),
        ("diamonds", replace(DIAMONDS, layout="factors"), PLAIN),
    ]:
        for cp in (0.01, 0.002):
            yield race(f"{name}-cp-{cp}", table, growth, cp)
    yield race("flights-delay-cp-0.002", replace(FLIGHTS_FRAME, layout="factors"), PLAIN, 0.002)
    yield race("missing-cp-0.0005", Table(50_000, 10, "missing"), PLAIN, 0.0005)


def selection():
    for name, table, criterion in [
        ("friedman-300000", Table(300_000), "squared_error"),
        ("weak-150000", Table(150_000, target="weak"), "squared_error"),
        ("weak-1000000", Table(1_000_000, target="weak"), "squared_error"),
        ("two-classes-300000", Table(300_000, target="weak", classes=2), "gini"),
        ("flights", FLIGHTS, "squared_error"),
        ("flights-late", FLIGHTS_LATE, "gini"),
    ]:
        whole = replace(UNLIMITED, criterion=criterion)
        folds = replace(whole, extra={"cv": 10, "select": "min"})
        yield cell(f"select/{name}", jobs.fit, "", table, folds, baseline=(table, whole))


def overheads():
    table = Table(100_000)
    for name, growth in [("depth-3", Growth(depth=3)), ("depth-10", PLAIN), ("full", UNLIMITED)]:
        folds = replace(growth, extra={"cv": 10, "select": None})
        yield cell(f"folds/{name}", jobs.fit, "", table, folds, baseline=(table, growth))
    for layout in ("pandas", "polars", "pyarrow"):
        frame = Table(layout=layout)
        yield cell(f"frame/{layout}", jobs.fit, "", frame, PLAIN, baseline=(Table(), PLAIN))


def scaling():
    large = Table(10_000_000)
    yield fit("scaling/rows", large, peers="lightgbm", baseline=(REFERENCE, PLAIN))
    for name, table, growth in [
        ("threads-depth-10", REFERENCE, PLAIN),
        ("threads-full-depth", REFERENCE, FULL),
        ("threads-2-columns", Table(5_000_000, 2), PLAIN),
    ]:
        two = replace(growth, threads=2)
        yield cell(f"scaling/{name}", jobs.fit, "", table, two, baseline=(table, growth))
    for name, growth in [
        ("depth-4", Growth(depth=4)),
        ("depth-10", PLAIN),
        ("depth-10-2t", Growth(threads=2)),
        ("full-depth", FULL),
    ]:
        entrants = {"hornbeam": partial(jobs.peak_memory, REFERENCE, growth)}
        yield Cell(f"memory/{name}", entrants, {"kind": "memory"})


def predictions():
    def predict(name, table, growth=PLAIN, peers="sklearn onnx xgboost ydf", n_rows=None):
        kind = "predict" if n_rows is None else "predict-few"
        return cell(f"predict/{name}", jobs.predict, peers, table, growth, n_rows, kind=kind)

    every = f"sklearn onnx {USUAL}"
    yield predict("reference", REFERENCE, peers=f"avx2 {every}")
    yield predict("reference-2t", REFERENCE, Growth(threads=2), f"onnx {USUAL}")
    yield predict("full-depth", REFERENCE, UNLIMITED)
    yield predict("one-row", REFERENCE, peers=every, n_rows=1)
    yield predict("100-rows", REFERENCE, peers=every, n_rows=100)
    yield predict("float64", Table(500_000, values="float64"))
    yield predict("missing", Table(500_000, values="missing"), peers="sklearn xgboost ydf")
    yield predict(
        "one-hot", Table(200_000, 300, "one-hot"), Growth(depth=30), "sklearn onnx xgboost"
    )
    yield predict("deep-chain", Table(200_000, 5, target="staircase"), UNLIMITED, "sklearn onnx")
    for layout in ("fortran", "pandas", "polars", "pyarrow"):
        yield predict(layout, Table(500_000, layout=layout))
    yield predict("10-classes", Table(500_000, classes=10), GINI, "sklearn onnx ydf")
    yield predict("flights", FLIGHTS)
    for layout in ("pandas", "polars"):
        strings = replace(FLIGHTS_FRAME, layout=layout)
        yield predict(f"flights-strings-{layout}", strings, peers="ydf lightgbm")
    frame = Table(50_000, layout="pandas")
    yield predict("one-row-pandas", frame, n_rows=1)
    yield predict("100-rows-pandas", frame, n_rows=100)


def explanations():
    def explain(name, table, growth, n_rows):
        return cell(f"shap/{name}", jobs.shap_values, "shap", table, growth, n_rows, kind="shap")

    table = Table(50_000)
    yield explain("depth-3", table, Growth(depth=3), 50_000)
    yield explain("depth-6", table, Growth(depth=6), 10_000)
    yield explain("depth-10", table, PLAIN, 1_000)
    yield explain("full-depth", table, UNLIMITED, 64)
    yield explain("one-row", table, PLAIN, 1)
    yield explain("one-row-full-depth", table, UNLIMITED, 1)
    yield explain("2-classes", replace(table, classes=2), GINI, 1_000)
    yield explain("10-classes", replace(table, classes=10), GINI, 1_000)
    yield explain("10-classes-depth-6", replace(table, classes=10), Growth("gini", 6), 10_000)
    yield explain("one-hot", Table(50_000, 300, "one-hot"), Growth(depth=30), 500)
    yield explain("flights", FLIGHTS, FULL, 200)


def views():
    tree = (Table(100_000), UNLIMITED)
    for name in jobs.VIEWS:
        baseline = partial(jobs.fit, "hornbeam", *tree)
        yield Cell(
            f"view/{name}", {"hornbeam": partial(jobs.view, name, *tree), "baseline": baseline}
        )


SUITES = [
    reference,
    real,
    shapes,
    columns,
    targets,
    sklearn_options,
    rpart,
    selection,
    overheads,
    scaling,
    predictions,
    explanations,
    views,
]
CELLS = [cell for suite in SUITES for cell in suite()]
