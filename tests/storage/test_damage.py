"""Damaged files, pickles and arrays get errors, and crash nothing."""

import copy
import io
import pickle
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support.model_files import join_file, split_file, with_entry
from support.model_kinds import fitted, new_rows, use_in_every_way

import hornbeam as hb
from hornbeam._api.load import read_estimator

FILE = (Path(__file__).parent / "version1" / "rpart_class.hornbeam").read_bytes()
SMALL = (Path(__file__).parent / "version1" / "root.hornbeam").read_bytes()


def test_every_truncation_and_every_changed_byte_is_refused():
    for position in range(len(SMALL)):
        changed = bytearray(SMALL)
        changed[position] ^= 1 << position % 8
        for data in (SMALL[:position], changed):
            with pytest.raises(ValueError, match=r"damaged|not a hornbeam model|Upgrade"):
                read_estimator(io.BytesIO(data))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (join_file(*split_file(FILE), version=3), "version 3.*Upgrade"),
        (pickle.dumps([1]), "not a hornbeam model file"),
        (FILE + b"\n", "bytes in place of"),
        (FILE[:24] + (2**60).to_bytes(8, "little") + FILE[32:], "bytes in place of"),
        (join_file(b"[" * 100_000, b""), "not JSON"),
        (join_file(b"[" * 100 + b"]" * 100, b""), "nested too deeply"),
        (join_file(b"[]", b""), "not a record"),
        (join_file(split_file(FILE)[0], split_file(FILE)[1] + bytes(8)), "belong to no array"),
        (join_file(b'{"$array":["<U1",2]}', b"\xff" * 8), "not Unicode"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_error_names_the_file_and_the_fault(tmp_path, data, message):
    (tmp_path / "bad").write_bytes(data)
    with pytest.raises(ValueError, match=f"Cannot load .*bad.*{message}"):
        hb.load(tmp_path / "bad")


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        ("estimator", "os.system"),
        ("estimator", "DecisionTreeRegressor"),
        ("params.predict", 1),
        ("params.cv", {"$array": ["|O", 0]}),
        ("params.cv", {"$array": ["<f8", 0, 2**40]}),
        ("params.cv", {"$dict": [[[], 1]]}),
        ("params.cv", {"$float": "1", "other": 2}),
        ("requests.fit", []),
        ("model.compat", 1),
        ("model.response", None),
        ("model.n_dropped", -1),
        ("model.tree.risk_exponent", 2**70),
        ("model.tree.value", {"$array": ["<f8", 2**40, 1, 1]}),
        ("model.tree.value", {"$array": ["<f8", -1, 1, 1]}),
        ("model.response.criterion", "poisson"),
        ("model.schema.names", ["a"] * 10),
        ("model.schema.levels", [[]] * 10),
        ("model.schema.levels", [[[]]] * 10),
        ("model.schema.timezones", ["UTC"] * 10),
    ],
    ids=str,
)
def test_edited_headers_with_a_right_checksum(keys, value):
    with pytest.raises(ValueError, match="damaged"):
        read_estimator(io.BytesIO(with_entry(FILE, keys.split("."), value)))


def unpickled(kind, part, name, edit):
    state = copy.deepcopy(fitted(kind).__getstate__())
    state["_model"][part][name] = edit(state["_model"][part][name])
    model = type(fitted(kind))()
    model.__setstate__(state)
    return model


def with_item(index, value):
    def edit(array):
        array = array.copy()
        array.flat[index % array.size] = np.array(value).astype(array.dtype)
        return array

    return edit


@pytest.mark.parametrize(
    ("part", "name", "edit"),
    [
        ("tree", "children_right", with_item(0, 0)),
        ("tree", "children_left", with_item(-1, 0)),
        ("tree", "missing_route", with_item(0, 3)),
        ("tree", "label", with_item(0, 4)),
        ("tree", "value", with_item(0, np.nan)),
        ("tree", "n_classes", with_item(0, 2**40)),
        ("splits", "feature", with_item(1, 10)),
        ("splits", "node", with_item(1, 2**40)),
        ("splits", "role", with_item(1, 0)),
        ("splits", "level_code", with_item(-1, 99)),
        ("splits", "level_start", with_item(1, 2**62)),
        ("splits", "threshold", lambda array: array * np.nan),
        ("splits", "threshold", lambda array: array + 1e300),
        ("splits", "reverse", lambda array: np.full(len(array), 2, np.uint8).view(bool)),
        ("response", "declared", with_item(0, 9)),
        ("response", "classes", lambda classes: (classes[0][::-1],)),
        ("schema", "kinds", with_item(0, 7)),
        ("path", "n_splits", with_item(0, 1)),
        ("path", "cv_std", lambda array: None),
        ("path", "cv_std", with_item(0, -1)),
        ("path", "rel_error", with_item(0, 1e308)),
    ],
)
def test_edited_pickles(part, name, edit):
    with pytest.raises(ValueError, match="damaged"):
        unpickled("rpart_class", part, name, edit)


def test_the_entries_of_version_2_are_checked():
    with pytest.raises(ValueError, match="event_status"):
        unpickled("survival", "response", "event_status", lambda _: 3)
    state = fitted("array").__getstate__()
    state["_model"]["left_out"] = (1,)
    with pytest.raises(ValueError, match="left_out"):
        hb.DecisionTreeRegressor().__setstate__(state)


def test_an_infinite_mean():
    with pytest.raises(ValueError, match="damaged"):
        unpickled("array", "tree", "value", with_item(0, np.inf))


def test_an_infinite_gain_can_be_real_and_so_is_reported():
    assert "Node number 0" in unpickled("array", "splits", "gain", with_item(0, np.inf)).summary()


def test_a_newer_pickle():
    state = fitted("array").__getstate__()
    state["_model"]["version"] = 3
    with pytest.raises(ValueError, match="Upgrade hornbeam"):
        hb.DecisionTreeRegressor().__setstate__(state)


def arrays_of(kind):
    state = fitted(kind).__getstate__()["_model"]
    parts = {part: fields for part, fields in state.items() if isinstance(fields, dict)}
    return [
        (part, name)
        for part, fields in parts.items()
        for name, array in fields.items()
        if isinstance(array, np.ndarray) and array.size
    ]


@pytest.mark.parametrize("kind", ["rpart_class", "survival", "costs"])
def test_arrays_of_another_shape_or_type(kind):
    for part, name in arrays_of(kind):
        for edit in (lambda a: a[:0], lambda a: a[None], lambda a: a.astype(complex), list):
            with pytest.raises(ValueError, match="damaged"):
                unpickled(kind, part, name, edit)


@pytest.mark.parametrize("kind", ["pruned", "costs"])
@pytest.mark.parametrize("value", [-1, 0, 1e300])
def test_an_edit_is_refused_or_every_method_works(kind, value):
    n_refused, X = 0, new_rows(kind)[:3]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Nonsense may well give NaN.
        for part, name in arrays_of(kind):
            try:
                model = unpickled(kind, part, name, with_item(0, value))
            except ValueError:
                n_refused += 1
            else:
                assert use_in_every_way(model, X)
    assert n_refused


@pytest.mark.parametrize("kind", ["array", "surrogates"])
def test_tree_arrays_edited_in_place_crash_nothing(kind):
    random, X = np.random.default_rng(0), new_rows(kind)
    encoded = random.normal(size=(50, fitted(kind).n_features_in_)) * 3
    n_errors = 0
    for _ in range(300):
        model = copy.deepcopy(fitted(kind))
        tree = model.tree_
        fields = [*vars(tree).values(), *vars(tree.splits).values()]
        arrays = [a for a in fields if isinstance(a, np.ndarray) and a.size and a.dtype != float]
        array = arrays[random.integers(len(arrays))]
        array.setflags(write=True)
        wild = np.array(random.choice([-(2**20), -7, -1, 0, 1, 3, 200, 2**20]))
        array.flat[random.integers(array.size)] = wild.astype(array.dtype)
        try:
            assert tree.apply(encoded).max() < tree.node_count
        except (ValueError, IndexError):
            n_errors += 1
        with suppress(ValueError, IndexError):
            model.predict(X)
        with suppress(ValueError, IndexError):
            model.prune(cp=0.05).decision_path(X)
    assert n_errors > 50
