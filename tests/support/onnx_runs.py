"""Run a model's ONNX graph in ONNX Runtime."""

import pandas as pd
import pytest
from numpy.testing import assert_array_equal

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
MICROSECOND = pd.Timedelta(1, "us")


def inputs_of(graph, X):
    """Return the columns as the manual says to pass them."""
    inputs, X = {}, pd.DataFrame(X)
    for value, (_, column) in zip(graph.graph.input, X.items(), strict=True):
        if value.type.tensor_type.elem_type == onnx.TensorProto.STRING:
            inputs[value.name] = column.astype(object).fillna("NA").to_numpy(object)
            continue
        if "1970" in value.doc_string:
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        if "Microseconds" in value.doc_string:
            column = column / MICROSECOND
        inputs[value.name] = column.astype("float64").to_numpy()
    return inputs


def session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def assert_agrees(model, X):
    graph = model.to_onnx()
    onnx.checker.check_model(graph, full_check=True)
    results, expected = session(graph).run(None, inputs_of(graph, X)), [model.predict(X)]
    if hasattr(model, "classes_") and model.n_outputs_ > 1:
        pairs = zip(expected[0].T, model.predict_proba(X), strict=True)
        expected = [part for pair in pairs for part in pair]
    elif hasattr(model, "classes_"):
        expected.append(model.predict_proba(X))
    for result, truth in zip(results, expected, strict=True):
        assert result.shape == truth.shape
        assert_array_equal(result, truth)
