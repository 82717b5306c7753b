"""Fits the ranker's linear models: a softmax over each query's candidates for order, a logistic one for confidence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from bench.ranking.examples import Example
from fixbase.kb.search.features import Features
from fixbase.kb.search.scoring import Ranker, confidence_head, order_features, order_head, ordered

Array = NDArray[np.float64]

# Each weight's sign is fixed by what the feature means, which keeps a small training set from inventing rules.
AGAINST = {
    "asked_missing",
    "known_missing",
    "swapped",
    "absent",
    "deciding_difference",
    "quoted_error",
    "unlikely",
    "behind",
    "ambiguous",
    "other_headline",
    "word_replaced",
    "title_word_replaced",
    "title_word_missing",
}
EITHER_WAY = {"bias", "length", "translated", "no_vectors", "later"}
AT_LEAST = {"solved": 0.5, "votes": 0.4}  # among equals, the solved and well-voted come first
AT_MOST = {"replies": 1.5, "many_replies": 0.8}  # or busy forums would drown a team's own notes
NOT_FOR_ORDER = {"cosine", "translated"}
# These lean on the corpus or on the other candidates, or say nothing about being the same problem.
NOT_FOR_CONFIDENCE = {
    "bm25_error",
    "bm25_body",
    "cosine_gap",
    "translated_cosine_gap",
    "solved",
    "votes",
    "unlikely",
    "later",
    "no_vectors",
    "replies",
    "many_replies",
    "length",
}
_BUCKET_WEIGHT = {"tools": 1.0, "starter": 0.25, "rust": 1.0, "stackoverflow": 1.0, "titanium": 1.0}
_ORDER_PENALTY = 0.8
_CONFIDENCE_PENALTY = 0.1


def fit(examples: Sequence[Example], without: Collection[str] = ()) -> Ranker:
    ranker = _fit_order(examples, {*NOT_FOR_ORDER, *without})
    return ranker | _fit_confidence(examples, ranker, {*NOT_FOR_CONFIDENCE, *without})


def _fit_order(examples: Sequence[Example], unused: set[str]) -> dict[str, dict[str, float]]:
    lists = defaultdict(list)
    for example in examples:
        for found in example.longer_lists:
            rows = order_features(found)
            right = [comparison.candidate.key in example.right_keys for _, comparison, _ in rows]
            if any(right):
                lists[order_head(found)].append(([row[2] for row in rows], right, _weight(example)))
    return {head: _softmax_fit(theirs, unused) for head, theirs in lists.items()}


def _fit_confidence(examples: Sequence[Example], ranker: Ranker, unused: set[str]) -> dict[str, dict[str, float]]:
    """Duplicate links are left out: they miss too many right answers to calibrate on."""
    rows = defaultdict(list)
    for example in examples:
        if example.query.bucket.startswith(("tools/", "starter/")):
            for found in (example.with_vectors, example.words_only):
                leading = [row for row in ordered(found, ranker) if row.question == 0][:2]
                for row, share in zip(leading, (1, 0.3), strict=False):
                    right = row.comparison.candidate.key in example.right_keys
                    weight = share * _weight(example)
                    rows[confidence_head(found[0])].append((row.features | {"bias": 1}, right, weight))
    return {head: _logistic_fit(theirs, unused) for head, theirs in rows.items()}


def _weight(example: Example) -> float:
    bucket = example.query.bucket
    return 1.0 if bucket == "starter/described" else _BUCKET_WEIGHT[bucket.partition("/")[0]]


def _softmax_fit(lists: list[tuple[list[Features], list[bool], float]], unused: set[str]) -> dict[str, float]:
    names, matrix = _matrix([features for rows, _, _ in lists for features in rows], unused)
    right = np.concatenate([each for _, each, _ in lists])
    owner = np.repeat(np.arange(len(lists)), [len(rows) for rows, _, _ in lists])
    weights = np.array([weight for _, _, weight in lists])

    def loss(coefficients: Array) -> tuple[float, Array]:
        odds = np.exp(np.clip(matrix @ coefficients, -200, 200))
        everything, wanted = np.bincount(owner, odds), np.bincount(owner, odds * right)
        pull = weights[owner] * odds * (1 / everything[owner] - right / wanted[owner])
        return float(weights @ np.log(everything / wanted)), pull @ matrix

    return _minimised(loss, names, _ORDER_PENALTY)


def _logistic_fit(rows: list[tuple[Features, bool, float]], unused: set[str]) -> dict[str, float]:
    names, matrix = _matrix([features for features, _, _ in rows], unused)
    right, weights = np.array([row[1] for row in rows]), np.array([row[2] for row in rows])

    def loss(coefficients: Array) -> tuple[float, Array]:
        logits = matrix @ coefficients
        probability = np.exp(-np.logaddexp(0, -logits))
        return float(weights @ (np.logaddexp(0, logits) - right * logits)), (weights * (probability - right)) @ matrix

    return _minimised(loss, names, _CONFIDENCE_PENALTY)


def _matrix(rows: list[Features], unused: set[str]) -> tuple[list[str], Array]:
    names = sorted(Counter(name for row in rows for name in row).keys() - unused)
    return names, np.array([[row.get(name, 0.0) for name in names] for row in rows], dtype=float)


def _minimised(loss: Callable[[Array], tuple[float, Array]], names: list[str], penalty: float) -> dict[str, float]:
    penalties = np.array([0.0 if name == "bias" else penalty for name in names])

    def penalised(coefficients: Array) -> tuple[float, Array]:
        value, gradient = loss(coefficients)
        return value + penalties @ coefficients**2, gradient + 2 * penalties * coefficients

    bounds = [
        (None, None)
        if name in EITHER_WAY
        else (None, 0)
        if name in AGAINST
        else (AT_LEAST.get(name, 0), AT_MOST.get(name))
        for name in names
    ]
    best = minimize(penalised, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(value), 3) for name, value in zip(names, best, strict=True) if abs(value) >= 0.001}
