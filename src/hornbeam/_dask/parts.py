"""What workers hold: blocks of whole columns, the targets, and sets of rows."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hornbeam._dask.plan import ORDER_BYTES
from hornbeam._fit.problem import Problem, Settings
from hornbeam._fit.targets import Targets
from hornbeam._fit.training import Orderings, TrainingSet
from hornbeam._tree.matrix import Columns, Matrix, take_rows
from hornbeam._tree.model import Response
from hornbeam._tree.schema import Schema
from hornbeam._tree.unpickle import rebuild

# One bit for each row of the table.
Mask: TypeAlias = NDArray[np.uint8]


def unpack(mask: Mask, n_rows: int) -> NDArray[np.bool_]:
    """Return whether each row is in the set."""
    return np.unpackbits(mask, count=n_rows).view(np.bool_)


class Outcomes(NamedTuple):
    """All that a task needs besides the features."""

    targets: Targets
    response: Response
    settings: Settings

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild, (Outcomes, *self)

    @property
    def n_rows(self) -> int:
        """Number of rows."""
        return len(self.targets.y)

    def take(self, rows: NDArray[np.intp]) -> Outcomes:
        """Return those of some rows."""
        return self._replace(targets=self.targets.take(rows))


class Block:
    """Some encoded columns.

    The buckets or lists that a search makes are kept for as long as the block stays in that
    worker's memory. They are never written out: a block that was spilled or moved makes them anew.
    """

    def __init__(self, matrix: Matrix, schema: Schema) -> None:
        self.matrix, self.schema = matrix, schema
        self.n_rows = matrix.shape[0]
        self._orderings = Orderings(matrix, schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return rebuild, (Block, self.matrix, self.schema)

    def __sizeof__(self) -> int:
        return sum(column.nbytes + ORDER_BYTES * self.n_rows for column in self.columns())

    def columns(self) -> list[Any]:
        """Return one array per feature."""
        if isinstance(self.matrix, Columns):
            return self.matrix.arrays
        return list(np.asarray(self.matrix).T)

    def take(self, rows: NDArray[np.intp]) -> Block:
        """Return some rows."""
        return Block(take_rows(self.matrix, rows), self.schema)

    def problem(self, outcomes: Outcomes) -> Problem:
        """Return these columns as the local engine takes them."""
        targets = outcomes.targets
        return Problem(self.matrix, self.schema, outcomes.response, targets.y, targets.weight)

    def training_set(self, outcomes: Outcomes, settings: Settings) -> TrainingSet:
        """Make the local engine ready for these columns."""
        return TrainingSet(self.problem(outcomes), settings, outcomes.targets, self._orderings)


def side_by_side(blocks: list[Block]) -> Block:
    """Join blocks of the same rows, without a copy."""
    columns = [column for block in blocks for column in block.columns()]
    features = tuple(feature for block in blocks for feature in block.schema.features)
    return Block(Columns(columns, (blocks[0].n_rows, len(columns))), Schema(features, False))
