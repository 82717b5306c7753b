"""Boosted trees as plain arrays, so that no learning library is needed to use them. `bench/trees.py` makes them."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Trees:
    """Full binary trees, a row each: node n has the children 2n + 1 and 2n + 2."""

    names: NDArray[np.str_]  # the columns of a table, in the order that `splits` counts them
    splits: NDArray[np.int64]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as arrays:
            return cls(*(arrays[field.name] for field in fields(cls)))

    def save(self, path: Path, **more: Any) -> None:
        """`more` are other arrays of the same model, which `numpy.load` gives back."""
        np.savez_compressed(path, **asdict(self), **more)

    def margins(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        """The summed leaves for each row of the table."""
        trees, inner = self.splits.shape
        rows, roots = np.arange(len(table))[:, None] * table.shape[1], np.arange(trees)
        nodes = np.zeros((len(table), trees), np.int64)
        for _ in range(inner.bit_length()):
            flat = roots * inner + nodes
            nodes = 2 * nodes + 1 + (table.take(rows + self.splits.take(flat)) > self.thresholds.take(flat))
        return np.asarray(self.leaves.take(roots * (inner + 1) + nodes - inner).sum(axis=1, dtype=np.float64))

    def probabilities(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        return np.asarray(1 / (1 + np.exp(-self.margins(table))))
