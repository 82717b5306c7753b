"""The fitted reply model: word weights that feed boosted trees. `python -m bench.replies` fits it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fixbase.ingest.normalise.replies.features import NAMES, Discussion, signs_of, table_of, terms_of
from fixbase.kb.trees import Trees

MODEL_FILE = Path(__file__).with_name("model.npz")
_SHORT = 5  # added to the number of terms, so that a post of two words does not get an extreme score
_TERSE = 25  # words that belong to no cue
_ROWS_AT_ONCE = 64  # the trees' work space stays small, whatever the thread


class Chances(NamedTuple):
    """That a reply is a fix, an untested guess, a pointer to a change or thread, or talk. They add up to 1."""

    fix: float
    guess: float
    pointer: float
    talk: float


def is_terse(table: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Where all replies are a line or two, as in chat and tickets, one line may be a fix. On forums it rarely is."""
    return np.asarray(table[:, NAMES.index("longest")] <= _TERSE)


def term_scale(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.asarray(1 / np.sqrt(counts + _SHORT))


@dataclass(frozen=True)
class ReplyModel:
    slots: dict[str, int]  # each term's row of `weights`
    weights: NDArray[np.float32]  # a column for each of WORD_SCORES
    trees: Trees  # the second half is for terse threads; in each half they take turns among the fields of Chances

    def chances(self, discussions: Sequence[Discussion]) -> list[list[Chances]]:
        replies = [reply for discussion in discussions for reply in discussion.replies]
        if not replies:
            return [[] for _ in discussions]
        table = table_of(signs_of(discussions), self._word_scores(map(terms_of, replies)))
        rows = iter(self.probabilities(table).tolist())
        return [[Chances(*next(rows)) for _ in discussion.replies] for discussion in discussions]

    def probabilities(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        margins = np.zeros((len(table), len(Chances._fields)))
        terse = is_terse(table)
        for forests, rows in zip(self._forests, (np.flatnonzero(~terse), np.flatnonzero(terse)), strict=True):
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                part = rows[start : start + _ROWS_AT_ONCE]
                margins[part] = np.column_stack([forest.margins(table[part]) for forest in forests])
        odds = np.exp(margins)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    @cached_property
    def _forests(self) -> list[list[Trees]]:
        trees, roles = self.trees, len(Chances._fields)
        halves = np.arange(len(trees.leaves)).reshape(2, -1, roles)
        return [
            [Trees(trees.names, trees.splits[rows], trees.thresholds[rows], trees.leaves[rows]) for rows in half.T]
            for half in halves
        ]

    def _word_scores(self, terms: Iterable[set[str]]) -> NDArray[np.float32]:
        known = [[slot for slot in map(self.slots.get, row) if slot is not None] for row in terms]
        counts = np.array(list(map(len, known)))
        owners = np.repeat(np.arange(len(known)), counts)
        weights = self.weights[[slot for row in known for slot in row]]
        sums = np.column_stack([np.bincount(owners, column, len(known)) for column in weights.T])
        return np.asarray(sums * term_scale(counts)[:, None], np.float32)

    def save(self, path: Path) -> None:
        terms = np.frombuffer("\n".join(self.slots).encode(), np.uint8)
        self.trees.save(path, terms=terms, weights=self.weights.astype(np.float16))


@cache
def shipped_model() -> ReplyModel:
    trees = Trees.load(MODEL_FILE)
    if trees.names.tolist() != NAMES:
        raise RuntimeError("The reply model was fitted on other features. Fit it again: python -m bench.replies")
    with np.load(MODEL_FILE, allow_pickle=False) as arrays:
        terms = arrays["terms"].tobytes().decode().split("\n")
        return ReplyModel({term: slot for slot, term in enumerate(terms)}, arrays["weights"].astype(np.float32), trees)
