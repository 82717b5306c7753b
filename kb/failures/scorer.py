"""The learned scorer for long logs: word weights that feed boosted trees. `bench/train_failures.py` fits it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.failures.features import Candidates
from fixbase.kb.trees import Trees

SCORER_FILE = Path(__file__).with_name("scorer.npz")
_STEP_APART = 100
_NO_RIVAL = -9.0
_NEIGHBOUR = 12  # lines


def word_scores(weights: NDArray[np.float32], words: list[list[int]]) -> NDArray[np.float64]:
    """The summed weight of each candidate's words, scaled so that long lines gain nothing."""
    sizes = np.array([len(row) for row in words])
    slots = np.array([slot for row in words for slot in row], np.int64)
    sums = np.bincount(np.repeat(np.arange(len(words)), sizes), weights[slots], len(words))
    return np.asarray(sums / np.sqrt(np.maximum(sizes, 1)))


def table_of(
    features: dict[str, NDArray[np.float64]], names: list[str], words: NDArray[np.float64]
) -> NDArray[np.float32]:
    """A row for each candidate: the named features, its word score, and how it compares with its rivals."""
    merit = words + features["prior"]
    floor = features["step"] * _STEP_APART  # lifts each step clear of the last, so that a running maximum starts afresh
    before = np.maximum(np.append(_NO_RIVAL, np.maximum.accumulate(merit + floor)[:-1]) - floor, _NO_RIVAL)
    after = np.maximum(np.append(np.maximum.accumulate((merit - floor)[::-1])[::-1][1:], -np.inf) + floor, _NO_RIVAL)
    previous = np.where(features["since_any"] <= _NEIGHBOUR, np.roll(merit, 1), _NO_RIVAL)
    following = np.where(features["to_any"] <= _NEIGHBOUR, np.roll(merit, -1), _NO_RIVAL)
    compared = [words, merit - np.maximum(before, after), merit - before, merit - after, previous, following]
    return np.column_stack([*(features[name] for name in names), *compared]).astype(np.float32)


@dataclass(frozen=True)
class Scorer:
    trees: Trees  # `table_of` adds its own columns after the named ones
    weights: NDArray[np.float32]

    def probabilities(self, candidates: Candidates) -> NDArray[np.float64]:
        """For each candidate, the chance that it explains the failure."""
        words = word_scores(self.weights, candidates.words)
        return self.trees.probabilities(table_of(candidates.features, self.trees.names.tolist(), words))


@cache
def shipped_scorer() -> Scorer:
    with np.load(SCORER_FILE, allow_pickle=False) as arrays:
        return Scorer(Trees.load(SCORER_FILE), arrays["weights"])
