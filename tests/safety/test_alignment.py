"""Arrays that travel beside a pickle, as Dask's do, are aligned again for the kernels."""

import pickle

import numpy as np
from numpy.testing import assert_array_equal
from support.mixed_frame import mixed_frame

import hornbeam as hb
from hornbeam._dask.parts import Block, Outcomes
from hornbeam._fit.targets import prepare_targets


def arrays_in(value):
    buffers = []
    stream = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return stream, [np.asarray(buffer) for buffer in buffers]


def test_what_workers_receive_is_aligned():
    X, y = mixed_frame()
    model = hb.DecisionTreeRegressor(feature_costs={"age": 2}).fit(X, y)
    problem, settings = model._prepare(X, y, y * y)
    outcomes = Outcomes(prepare_targets(problem, settings), problem.response, settings)
    for value in (model.tree_, Block(problem.matrix, problem.schema), outcomes):
        stream, sent = arrays_in(value)
        shifted = [memoryview(bytearray(b"." + array.tobytes()))[1:] for array in sent]
        _, received = arrays_in(pickle.loads(stream, buffers=shifted))
        assert len(sent) > 2
        for before, after in zip(sent, received, strict=True):
            assert after.flags.aligned
            assert_array_equal(after, before)
