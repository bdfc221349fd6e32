"""What is saved comes back, and holds nothing per row."""

import copy
import datetime as dt
import json
import os
import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import KFold, PredefinedSplit
from support import engine_cases
from support.model_kinds import KINDS, answers, fitted, new_rows, plain, use_in_every_way
from support.samples import assert_same_tree

import hornbeam as hb
from hornbeam._storage.errors import VERSION

Classifier, Regressor = hb.DecisionTreeClassifier, hb.DecisionTreeRegressor
FIXTURES = Path(__file__).parent / "version1"
RELEASED = [
    path
    for path in sorted(Path(__file__).parent.glob("version*/*"))
    if path.suffix != ".json" and path.stem in KINDS
]


@pytest.fixture
def through_file(tmp_path):
    def through_file(model):
        model.save(tmp_path / "model")
        return hb.load(tmp_path / "model")

    return through_file


@pytest.fixture(params=["file", "pickle"])
def restored(request, through_file):
    return through_file if request.param == "file" else lambda m: pickle.loads(pickle.dumps(m))


@pytest.mark.parametrize("kind", KINDS)
def test_every_method_gives_the_same(kind, restored):
    model, X = fitted(kind), new_rows(kind)
    twin = restored(model)
    assert answers(twin, X) == answers(model, X)
    assert use_in_every_way(twin, X)[1:] == use_in_every_way(model, X)[1:]
    assert not twin.tree_.value.flags.writeable


def test_the_current_version_has_a_fixture_of_every_kind():
    assert {path.stem for path in RELEASED if path.parent.name == f"version{VERSION}"} == {*KINDS}


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_files_of_released_versions_still_load(path):
    model = hb.load(path) if path.suffix == ".hornbeam" else pickle.loads(path.read_bytes())
    found = answers(model, new_rows(path.stem))
    expected = json.loads(path.with_suffix(".json").read_text())
    for column, values in expected.pop("cp_table").items():
        assert_allclose(found["cp_table"][column], values, rtol=1e-9, atol=1e-14)
    assert {key: found[key] for key in expected} == expected


def test_a_model_of_version_1_is_saved_in_the_current_version(through_file, tmp_path):
    model, X = hb.load(FIXTURES / "survival.hornbeam"), new_rows("survival")
    assert (model._model.left_out, model._model.response.event_status) == ((), 1)
    assert answers(through_file(model), X) == answers(model, X)
    assert (tmp_path / "model").read_bytes()[8] == VERSION


def test_a_pickle_of_version_1_whose_folds_were_not_saved():
    # 0.1.0 fitted this with a KFold on the targets 0, 0, 4, 4, and saved, loaded and pickled it.
    model = pickle.loads((FIXTURES / "omitted_cv.pickle").read_bytes())
    assert repr(model.cv) == "<a KFold, not saved>"
    assert model.predict([[1], [2]]).tolist() == [0, 4]


def test_text_that_version_1_holds_as_a_category_stays_one():
    # 0.1.0 fitted this on these three texts, with the targets 0, 1 and 0, and max_depth=1.
    model = hb.load(FIXTURES / "numeric_text.hornbeam")
    X = pd.DataFrame({"total": ["1.5", "2.5", "3.5", "2.4"]})
    assert model.predict(X).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("task", engine_cases.TASKS)
def test_no_real_model_is_taken_for_a_damaged_one(task):
    options = [{}, {"missing": "surrogate", "compat": "rpart", "cp": -1.0, "cv": 3}, {"cv": 2}]
    for seed, columns in enumerate(engine_cases.COLUMNS):
        weights = list(engine_cases.WEIGHTS)[seed % 5]
        case = engine_cases.make(
            task, seed, columns=columns, weights=weights, missing=0.2 * (seed % 2), levels=seed % 4
        )
        for params in options:
            whole = case.fit(max_competitors=2, **params)
            for model in (whole, whole.prune(cp=0.1), whole.snip([0])):
                assert_same_tree(pickle.loads(pickle.dumps(model)), model)


@pytest.mark.parametrize("y_scale", [5e-324, 1e-200, 1.0, 2e307])
@pytest.mark.parametrize("weight", [5e-324, 1.0, 1e305])
def test_extreme_scales(y_scale, weight, through_file):
    X, y = plain()
    model = Regressor(cv=2, select=None).fit(X, y * y_scale, np.where(y > 3, weight, weight * 4))
    assert_array_equal(through_file(model).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 200], np.uint8),
        np.array([1, 2], np.float32),
        np.array([b"a", b"bc"]),
        np.array(["", "\ud800é"]),
        np.array(["a", "b\0"], object),
        np.array([1, 2**70], object),
        np.array(["2024-01-01", "2025-01-01"], "M8[D]"),
    ],
    ids=lambda labels: labels.dtype.str,
)
def test_labels_keep_their_type(labels, restored):
    model = Classifier().fit([[0], [1]], labels)
    assert_array_equal(restored(model).predict([[0], [1]]), model.predict([[0], [1]]), strict=True)


def test_big_endian_labels_and_splits_that_gain_nothing(restored):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 2, np.array([1, 2, 2, 1] * 2, ">i4")
    assert_array_equal(restored(Classifier().fit(X, y)).predict(X), y)
    model = Classifier(max_depth=1, cv=2, select=None).fit(X, y)
    assert restored(model).get_n_leaves() == model.get_n_leaves()


def test_labels_that_need_code_are_refused_by_save_but_pickle(tmp_path):
    model = Classifier().fit([[0], [1]], pd.cut([0, 1], 2))
    with pytest.raises(TypeError, match="cannot hold the Interval"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
    assert_array_equal(pickle.loads(pickle.dumps(model)).classes_, model.classes_)


def test_levels_keep_their_type(through_file):
    levels = {"a": [np.inf, 0.5], "b": [True, False], "$c": ["1", "\0"], "d": [dt.date.min] * 2}
    model = Regressor(categorical_features=[0, 1, 3]).fit(pd.DataFrame(levels), [0, 1])
    assert repr(through_file(model)._model.schema) == repr(model._model.schema)


def test_parameters_refit_the_same_tree(through_file):
    X, y = plain()
    frame, y = pd.DataFrame(X, columns=["a", "$b", "c"]), (y > 3) * 1
    model = Classifier(
        class_weight={np.int64(0): np.float32(2), 1: 1},
        loss_matrix=pd.DataFrame([[0, 1], [2, 0]]),
        feature_costs=pd.Series({"$b": 2.0}),
        monotonic_cst=range(1, -2, -1),
        categorical_features=pd.Index([], dtype=object),
        max_depth=np.int32(4),
        random_state=np.int64(3),
        compat={"usesurrogate": 1},
        cv=3,
    ).set_fit_request(sample_weight="w")
    twin = through_file(model.fit(frame, y))
    assert_same_tree(clone(twin).fit(frame, y), model)
    assert twin.get_metadata_routing().fit.requests == {"sample_weight": "w", "groups": True}
    assert through_file(fitted("monotonic")).get_params() == fitted("monotonic").get_params()
    model.set_params(random_state=np.random.default_rng(0))
    assert through_file(model).random_state is None


class Subclass(Regressor):
    def __init__(self, *, max_depth=None, note="a"):
        super().__init__(max_depth=max_depth)
        self.note = note


def test_a_subclass_is_saved_as_its_base(through_file):
    twin = through_file(Subclass(max_depth=2).fit(*plain()))
    assert (type(twin), twin.max_depth) == (Regressor, 2)


def folds(form, n_rows):
    labels = np.arange(n_rows) % 3
    pairs = KFold(3).split(labels)
    forms = {"labels": labels, "list": labels.tolist(), "predefined": PredefinedSplit(labels)}
    return list(pairs) if form == "pairs" else forms.get(form, pairs)


@pytest.mark.parametrize("form", ["labels", "list", "pairs", "generator", "predefined"])
def test_folds_are_not_saved_and_not_silently_replaced(form, restored):
    X, y = plain(20_000)
    model = Regressor(max_depth=2, cv=folds(form, len(y))).fit(X, y)
    twin = restored(model)
    assert len(pickle.dumps(model)) < 5000 and len(pickle.dumps(twin)) < 5000
    assert str(twin.cp_table()) == str(model.cp_table())
    with pytest.raises(ValueError, match=r"set_params\(cv="):
        clone(restored(twin)).fit(X, y)
    assert_same_tree(clone(twin).set_params(cv=folds(form, len(y))).fit(X, y), model)


def test_unfitted_pickles_and_copies_keep_their_folds():
    X, y = plain()
    unfitted = Regressor(cv=folds("labels", len(y)))
    model = clone(unfitted).fit(X, y)
    for twin in (pickle.loads(pickle.dumps(unfitted)), copy.copy(model), copy.deepcopy(model)):
        assert_same_tree(twin.fit(X, y), model)


def test_a_pickle_keeps_a_splitter_that_has_no_rows():
    X, y = plain()
    model = Regressor(cv=KFold(3, shuffle=True, random_state=0)).fit(X, y)
    assert_same_tree(clone(pickle.loads(pickle.dumps(model))).fit(X, y), model)


def test_joblib_may_map_the_arrays(tmp_path):
    model, X = fitted("surrogates"), new_rows("surrogates")
    joblib.dump(model, tmp_path / "model")
    assert answers(joblib.load(tmp_path / "model", mmap_mode="r"), X) == answers(model, X)


def test_a_pickle_names_no_class_but_the_estimator():
    assert pickle.dumps(fitted("rpart_class")).count(b"hornbeam") == 1


def test_wide_models_are_small_and_the_path_stays_lazy(tmp_path):
    X = sparse.eye_array(3, 100_000, format="csr")
    model = Regressor().fit(X, [0, 1, 2])
    model.save(tmp_path / "model")
    assert "path" not in vars(model._model)
    assert (tmp_path / "model").stat().st_size < 105_000
    assert hb.load(tmp_path / "model").predict(X).tolist() == [0, 1, 2]


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch, fault):
    def fail(descriptor):
        raise fault

    path = tmp_path / "model"
    fitted("array").save(path)
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        fitted("frame").save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")
def test_saving_keeps_a_link_and_a_private_mode(tmp_path):
    path, link = tmp_path / "model", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    fitted("array").save(link)
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o600
    assert_same_tree(hb.load(path), fitted("array"))


def test_bad_paths_and_unfitted_models(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.model"):
        fitted("array").save(tmp_path / "absent" / "model")
    with pytest.raises(ValueError, match="directory"):
        fitted("array").save(tmp_path)
    with pytest.raises(TypeError, match="'path'"):
        hb.load(None)
    with pytest.raises(ValueError, match="not fitted"):
        Regressor().save(tmp_path / "model")
