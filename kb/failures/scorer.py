"""The learned scorer for long logs: word weights that feed boosted trees. `bench/train_failures.py` fits it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.failures.features import Candidates

SCORER_FILE = Path(__file__).with_name("scorer.npz")


def word_scores(weights: NDArray[np.float32], words: list[list[int]]) -> NDArray[np.float64]:
    """The summed weight of each candidate's words, scaled so that long lines gain nothing."""
    sizes = np.array([len(row) for row in words])
    slots = np.array([slot for row in words for slot in row], np.int64)
    sums = np.bincount(np.repeat(np.arange(len(words)), sizes), weights[slots], len(words))
    return np.asarray(sums / np.sqrt(np.maximum(sizes, 1)))


@dataclass(frozen=True)
class Scorer:
    """Full binary trees, a row each: node n has the children 2n + 1 and 2n + 2."""

    names: NDArray[np.str_]  # the features, in the order that `splits` counts them; the word score comes last
    weights: NDArray[np.float32]
    splits: NDArray[np.int64]
    thresholds: NDArray[np.float32]
    leaves: NDArray[np.float32]

    def probabilities(self, candidates: Candidates) -> NDArray[np.float64]:
        """For each candidate, the chance that it explains the failure."""
        columns = [candidates.features[name] for name in self.names.tolist()]
        table = np.column_stack([*columns, word_scores(self.weights, candidates.words)]).astype(np.float32)
        trees, inner = self.splits.shape
        rows, roots = np.arange(len(table))[:, None] * table.shape[1], np.arange(trees)
        nodes = np.zeros((len(table), trees), np.int64)
        for _ in range(inner.bit_length()):
            flat = roots * inner + nodes
            nodes = 2 * nodes + 1 + (table.take(rows + self.splits.take(flat)) > self.thresholds.take(flat))
        margins = self.leaves.take(roots * (inner + 1) + nodes - inner).sum(axis=1, dtype=np.float64)
        return np.asarray(1 / (1 + np.exp(-margins)))


@cache
def shipped_scorer() -> Scorer:
    with np.load(SCORER_FILE, allow_pickle=False) as arrays:
        return Scorer(**arrays)
