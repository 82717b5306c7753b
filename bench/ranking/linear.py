"""Fits the linear models: a softmax over each query's candidates for the order, and a logistic one for prose."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from bench.ranking.examples import Example
from fixbase.kb.search.message_features import Features
from fixbase.kb.search.scoring import confidence_head, order_features, order_head, ordered

Array = NDArray[np.float64]
Weights = dict[str, dict[str, float]]

# A weight's sign is fixed by what its feature means, which keeps a small training set from inventing rules.
FOR = {
    *("closeness", "overlap", "shared_mass", "asked_found", "known_found", "known_in_paste", "translated_closeness"),
    *("same_code", "span_pairs", "shared_names", "slots_agree", "slots_shared", "shared_slots_in_fix", "main_error"),
    *("message_in_title", "title_is_message", "message_in_fix", "in_problem", "problem_mass", "in_fix", "in_title"),
    *("names_in_problem", "pairs_in_problem", "title_in_paste", "tags_in_paste", "context_share", "context_mass"),
    *("context_in_title", "context_in_fix", "libraries_shared", "phrase", "phrase_nearby", "bm25_error", "bm25_body"),
    *("cosine", "cosine_gap", "translated_cosine_gap", "solved", "has_fix", "votes", "replies"),
    *("fix_in_paste", "in_fix_opening", "common_replies", "common_cosine_gap", "phrase_inside"),
    *("many_replies", "message_share", "shared_words"),
}
AGAINST = {
    *("asked_missing", "known_missing", "swapped", "absent", "deciding_difference", "quoted_error", "unlikely"),
    *("asked_before", "asked_after", "asked_below", "known_before", "known_after", "known_below", "after_phrase"),
    *("word_replaced", "title_word_replaced", "title_word_missing", "title_absent", "phrase_absent"),
    *("their_slots_absent", "their_public_slots_absent", "our_public_slots_absent", "absent_slots_in_fix"),
    *("their_libraries_absent", "our_libraries_absent", "behind", "ambiguous", "closeness_behind", "overlap_behind"),
    *("known_in_paste_behind", "in_problem_behind", "context_mass_behind", "phrase_behind", "phrase_end_behind"),
    *("outphrased", "phrase_is_wrapper", "unexplained", "other_headline", "general_beside_particular"),
}
_EITHER_WAY = {"bias", "length", "translated", "no_vectors", "later"}
_AT_LEAST = {"solved": 0.5, "votes": 0.4}  # among equals, the solved and well-voted come first
_AT_MOST = {"common_replies": 3.0, "replies": 0.6, "many_replies": 1.2}  # or busy forums would drown a team's own notes
# In the labelled sets, these tell one source from another, and not a right record from a wrong one.
_NOT_FOR_ORDER = {"cosine", "translated", "has_fix", "tags_in_paste", "message_share", "shared_words"}
_FOR_PROSE_ORDER = {
    *("cosine_gap", "bm25_body", "in_problem", "in_title", "in_fix", "pairs_in_problem", "overlap", "phrase"),
    *("solved", "votes", "replies", "length", "title_in_paste", "no_vectors", "problem_mass"),
}
_FOR_PROSE_CONFIDENCE = {
    *("bias", "cosine", "in_problem", "in_title", "in_fix", "pairs_in_problem", "problem_mass", "absent", "behind"),
    *("title_in_paste", "overlap", "phrase", "translated", "deciding_difference"),
}
_BUCKET_WEIGHT = {
    "staged": 0.15,
    "wild": 0.5,
    "written": 0.3,
    "graded": 0.25,
    "pairs": 0.25,
    "tools/described": 3.0,
    "described": 1.5,
}
_ORDER_PENALTY = 0.8
_CONFIDENCE_PENALTY = 0.1


def fit_linear(examples: Sequence[Example]) -> Weights:
    weights = _fit_order(examples)
    return weights | _fit_prose_confidence(examples, weights)


def _fit_order(examples: Sequence[Example]) -> Weights:
    lists = defaultdict(list)
    for example in examples:
        lone = [example.words_only] + [example.with_vectors] * (example.with_vectors is not example.words_only)
        for found in example.longer_lists or (lone if example.setting in ("pack", "bench") else ()):
            rows = order_features(found)
            right = [example.grades.get(comparison.candidate.key) == 2 for _, comparison, _ in rows]
            if any(right):
                lists[order_head(found)].append(([row[2] for row in rows], right, _weight(example)))
    for_errors = (FOR | AGAINST | _EITHER_WAY) - _NOT_FOR_ORDER
    return {
        head: _softmax_fit(theirs, _FOR_PROSE_ORDER if "prose" in head else for_errors)
        for head, theirs in lists.items()
    }


def _fit_prose_confidence(examples: Sequence[Example], weights: Weights) -> Weights:
    """Duplicate links are left out: they miss too many right answers to calibrate on."""
    rows = defaultdict(list)
    for example in examples:
        if "described" in example.paste.bucket and not example.queries[0].is_error:
            for found in (example.with_vectors, example.words_only):
                for row, share in zip(ordered(found, weights), (1, 0.3), strict=False):
                    right = row.comparison.candidate.key in example.grades
                    rows[confidence_head(found[0])].append((row.features | {"bias": 1}, right, share))
    return {head: logistic_fit(theirs, _FOR_PROSE_CONFIDENCE) for head, theirs in rows.items()}


def _weight(example: Example) -> float:
    bucket = example.paste.bucket
    return _BUCKET_WEIGHT.get(bucket, _BUCKET_WEIGHT.get(bucket.partition("/")[0], 1.0))


def _softmax_fit(lists: list[tuple[list[Features], list[bool], float]], used: set[str]) -> dict[str, float]:
    names, matrix = _matrix([features for rows, _, _ in lists for features in rows], used)
    right = np.concatenate([each for _, each, _ in lists])
    owner = np.repeat(np.arange(len(lists)), [len(rows) for rows, _, _ in lists])
    weights = np.array([weight for _, _, weight in lists])

    def loss(coefficients: Array) -> tuple[float, Array]:
        odds = np.exp(np.clip(matrix @ coefficients, -200, 200))
        everything, wanted = np.bincount(owner, odds), np.bincount(owner, odds * right)
        pull = weights[owner] * odds * (1 / everything[owner] - right / wanted[owner])
        return float(weights @ np.log(everything / wanted)), pull @ matrix

    return _minimised(loss, names, _ORDER_PENALTY)


def logistic_fit(
    rows: list[tuple[Features, bool, float]], used: set[str], penalty: float = _CONFIDENCE_PENALTY
) -> dict[str, float]:
    names, matrix = _matrix([features for features, _, _ in rows], used)
    right, weights = np.array([row[1] for row in rows]), np.array([row[2] for row in rows])

    def loss(coefficients: Array) -> tuple[float, Array]:
        logits = matrix @ coefficients
        probability = np.exp(-np.logaddexp(0, -logits))
        return float(weights @ (np.logaddexp(0, logits) - right * logits)), (weights * (probability - right)) @ matrix

    return _minimised(loss, names, penalty)


def _matrix(rows: list[Features], used: set[str]) -> tuple[list[str], Array]:
    names = sorted({name for row in rows for name in row} & used)
    return names, np.array([[row.get(name, 0.0) for name in names] for row in rows], dtype=float)


def _minimised(loss: Callable[[Array], tuple[float, Array]], names: list[str], penalty: float) -> dict[str, float]:
    penalties = np.array([0.0 if name == "bias" else penalty for name in names])

    def penalised(coefficients: Array) -> tuple[float, Array]:
        value, gradient = loss(coefficients)
        return value + penalties @ coefficients**2, gradient + 2 * penalties * coefficients

    bounds = [
        (None, None)
        if name in _EITHER_WAY
        else (None, 0)
        if name in AGAINST
        else (_AT_LEAST.get(name, 0), _AT_MOST.get(name))
        for name in names
    ]
    best = minimize(penalised, np.zeros(len(names)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return {name: round(float(value), 3) for name, value in zip(names, best, strict=True) if abs(value) >= 0.001}
