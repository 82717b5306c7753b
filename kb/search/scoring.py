"""Turns comparisons into an order and a calibrated confidence, with the weights in learned/ranker.json."""

import json
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from operator import mul
from pathlib import Path

from fixbase.kb.results import MATCH_CONFIDENCE, Verdict
from fixbase.kb.search.features import Comparison, Features

RANKER_FILE = Path(__file__).with_name("learned") / "ranker.json"

Ranker = Mapping[str, Mapping[str, float]]
"""Weights by feature, under names such as `order/error/vectors` and `confidence/prose/words`."""

_AT_MOST_RELATED = 0.8 * MATCH_CONFIDENCE
_AFTER_ONE_CONFIRMATION = 0.75
_RELATED_CONFIDENCE = 0.1
_SIBLING_CLOSENESS = 0.5
_NEGLIGIBLE = 0.0005
_DECISIVE = 0.8
_RIVALS = 4
_PLAUSIBLE_SHARE = 0.3  # a failure at least this likely, beside the likeliest, counts in full
_PINNED, _OUTDATED, _PER_VOTE = 1.0, -1.5, 2.0


@dataclass
class Evidence:
    """All that was found for one question."""

    is_error: bool
    likelihood: float
    comparisons: Sequence[Comparison]
    cosines: Mapping[int, float]  # by record key
    cosines_are_calibrated: bool


@dataclass
class Scored:
    question: int
    comparison: Comparison
    features: Features
    score: float
    confidence: float = 0.0

    @property
    def verdict(self) -> Verdict:
        """A sibling is surely not this very problem, and is still worth a look."""
        if self.confidence >= MATCH_CONFIDENCE:
            return "match"
        is_sibling = self.features.get("closeness", 0.0) >= _SIBLING_CLOSENESS
        return "related" if is_sibling or self.confidence >= _RELATED_CONFIDENCE else "none"


@cache
def learned_ranker() -> Ranker:
    ranker: Ranker = json.loads(RANKER_FILE.read_bytes())
    return ranker


def rank(found: Sequence[Evidence], ranker: Ranker, support: Mapping[tuple[int, int], int]) -> list[Scored]:
    """Each record once, best first. `support` is people's feedback, by (question, record key)."""
    best: dict[int, Scored] = {}
    rows = ordered(found, ranker)
    for number, evidence in enumerate(found):
        theirs = [row for row in rows if row.question == number]
        plausibility = min(1.0, evidence.likelihood / (_PLAUSIBLE_SHARE * found[0].likelihood + 1e-9))
        weights = ranker[confidence_head(evidence)]
        ceiling = 1.0
        for row in theirs:
            own = _sigmoid(_weighted(row.features, weights)) * plausibility if ceiling > _NEGLIGIBLE else 0.0
            row.confidence = min(own, ceiling, _AT_MOST_RELATED if row.comparison.deciding_difference else 1.0)
            if not row.comparison.deciding_difference:
                ceiling = row.confidence
            _apply_feedback(row, support.get((number, row.comparison.candidate.key), 0))
    for row in sorted(rows, key=lambda row: (row.confidence < MATCH_CONFIDENCE, -row.score)):
        best.setdefault(row.comparison.candidate.key, row)
    return list(best.values())


def ordered(found: Sequence[Evidence], ranker: Ranker) -> list[Scored]:
    weights = ranker[order_head(found)]
    rows = [
        Scored(number, comparison, features, _weighted(features, weights))
        for number, comparison, features in order_features(found)
    ]
    rows.sort(key=lambda row: -row.score)
    for number in range(len(found)):
        theirs = [row for row in rows if row.question == number]
        rivals = [row for row in theirs if not row.comparison.deciding_difference][:_RIVALS] or theirs[:1]
        for row in theirs:
            row.features["behind"] = max(0.0, min(rivals[0].score - row.score, 5.0))
        for row in theirs[: 2 * _RIVALS]:
            row.features["ambiguous"] = _ambiguity(row, rivals)
    return rows


def is_decisive(found: Sequence[Evidence], best_first: Sequence[Scored]) -> bool:
    """Whether the model need not run: the words are sure, or they found the message, whose siblings it cannot part."""
    if not best_first or "closeness" not in (features := best_first[0].features):
        return False
    is_printed_in_english = found[0].is_error and not features["translated"]
    return best_first[0].confidence >= _DECISIVE or (
        is_printed_in_english and features["closeness"] >= _SIBLING_CLOSENESS
    )


def _ambiguity(row: Scored, leaders: Sequence[Scored]) -> float:
    """High when the paste is only part of this record's error, and fits another record's just as well."""
    found = row.features.get("asked_found", 0.0)
    has_rival = any(other is not row and other.features.get("asked_found", 0.0) >= found - 0.02 for other in leaders)
    return has_rival * found * (1 - row.features.get("known_in_paste", 0.0))


def order_features(found: Sequence[Evidence]) -> list[tuple[int, Comparison, Features]]:
    rows = []
    for number, evidence in enumerate(found):
        shared = {
            "unlikely": -math.log((evidence.likelihood + 1e-3) / (found[0].likelihood + 1e-3)),
            "later": number > 0,
        }
        for comparison, closeness in zip(evidence.comparisons, _cosine_features(evidence), strict=True):
            rows.append((number, comparison, comparison.features | shared | closeness))
    return rows


def order_head(found: Sequence[Evidence]) -> str:
    return _head("order", found[0], bool(found[0].cosines))


def confidence_head(evidence: Evidence) -> str:
    return _head("confidence", evidence, evidence.cosines_are_calibrated and bool(evidence.cosines))


def _head(purpose: str, evidence: Evidence, with_vectors: bool) -> str:
    return f"{purpose}/{'error' if evidence.is_error else 'prose'}/{'vectors' if with_vectors else 'words'}"


def _cosine_features(evidence: Evidence) -> list[Features]:
    """A record that still waits for its vector counts as middling."""
    cosines = [evidence.cosines.get(comparison.candidate.key) for comparison in evidence.comparisons]
    known = [cosine for cosine in cosines if cosine is not None]
    if not known:
        return [{"no_vectors": 1.0} for _ in cosines]
    middle, top = statistics.median(known), max(known)
    features = []
    for comparison, cosine in zip(evidence.comparisons, cosines, strict=True):
        cosine = middle if cosine is None else cosine
        gap = 10 * (cosine - top)
        features.append(
            {"cosine": 10 * cosine, "cosine_gap": gap, "translated_cosine_gap": gap * comparison.features["translated"]}
        )
    return features


def _apply_feedback(row: Scored, votes: int) -> None:
    profile = row.comparison.candidate.profile
    row.score += _PINNED * profile.pinned + _OUTDATED * profile.outdated
    if votes > 0:
        row.score += 100 + votes
        row.confidence = max(row.confidence, 1 - (1 - _AFTER_ONE_CONFIRMATION) / votes)
    elif votes < 0:
        row.score += _PER_VOTE * votes
        row.confidence *= 0.8**-votes
    if profile.outdated:
        row.confidence = min(row.confidence, _AT_MOST_RELATED)


def _weighted(features: Features, weights: Mapping[str, float]) -> float:
    return weights.get("bias", 0.0) + sum(map(mul, features.values(), map(weights.get, features, repeat(0.0))), 0.0)


def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-max(-30.0, min(30.0, logit))))
