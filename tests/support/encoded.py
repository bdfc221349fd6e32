"""Reading back what the data layer hands to the kernels."""

import numpy as np


def dense(matrix):
    """Return an array or `Columns` as float64, after checking that the kernels could read it."""
    columns = list(matrix.T) if isinstance(matrix, np.ndarray) else matrix.arrays
    for column in columns:
        assert type(column) is np.ndarray
        assert column.dtype.char in "?bBhHiIlLqQfd"
        assert column.dtype.isnative and column.flags.aligned
        assert column.shape == matrix.shape[:1]
    return np.array(columns, np.float64).T
