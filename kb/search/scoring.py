"""Applies the fitted models in learned/: an order for the candidates, and the chance that each would help."""

import json
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from operator import mul
from pathlib import Path

import numpy as np

from fixbase.kb.search.features import Comparison
from fixbase.kb.search.message_features import Features
from fixbase.kb.trees import Trees

LEARNED = Path(__file__).with_name("learned")
TREE_MODELS = ("note_helps", "case_helps", "case_is_same")
PHRASE_HEAD = "confidence/phrase"
SAME_MESSAGE = 0.75  # closeness

_RIVALS = 4
_HOPEFUL = 0.35  # a thread that is less likely to help is no match, so a guess at `is_same` does for it
_SAME_PLACE = 40  # characters; a phrase that ends this much later in the message names a deeper cause
_RIVALLED = ("closeness", "overlap", "known_in_paste", "in_problem", "context_mass", "phrase", "phrase_end")


@dataclass(frozen=True)
class Ranker:
    linear: Mapping[str, Mapping[str, float]]  # weights by feature, under names such as `order/error/vectors`
    trees: Mapping[str, Trees]


@dataclass
class Evidence:
    """All that was found for one query."""

    is_error: bool
    likelihood: float
    comparisons: Sequence[Comparison]
    cosines: Mapping[int, float]  # by record key
    cosines_are_calibrated: bool


@dataclass
class Scored:
    query: int
    comparison: Comparison
    features: Features
    score: float  # orders the candidates
    helps: float = 0.0  # the chance that the record is the very problem, or explains this kind of message
    is_same: float = 0.0  # the chance that it is the very problem


@cache
def learned_ranker() -> Ranker:
    trees = {name: Trees.load(LEARNED / f"{name}.npz") for name in TREE_MODELS}
    return Ranker(json.loads((LEARNED / "ranker.json").read_bytes()), trees)


def score(found: Sequence[Evidence], ranker: Ranker) -> list[Scored]:
    """Every candidate of every query, best first."""
    rows = ordered(found, ranker.linear)
    if not found[0].is_error:
        weights = ranker.linear[confidence_head(found[0])]
        for row in rows:
            row.helps = row.is_same = sigmoid(_weighted(row.features, weights))
        return rows
    cases, notes = [row for row in rows if _is_case(row)], [row for row in rows if not _is_case(row)]
    for row, helps in zip(notes, _chances(ranker.trees["note_helps"], notes), strict=True):
        if has_phrase(row.features):
            helps = sigmoid(_weighted(row.features, ranker.linear[PHRASE_HEAD]))
        row.helps, row.is_same = helps, 0.0 if row.comparison.record.general else helps
    for row, helps in zip(cases, _chances(ranker.trees["case_helps"], cases), strict=True):
        row.helps, row.is_same = helps, helps / 2
    hopeful = [row for row in cases if row.helps >= _HOPEFUL]
    for row, is_same in zip(hopeful, _chances(ranker.trees["case_is_same"], hopeful), strict=True):
        row.is_same = row.helps * is_same  # this model has seen only records that help
    return rows


def _is_case(row: Scored) -> bool:
    """An error that an editor gave a thread is their word that it belongs there, as a note's error is."""
    return row.comparison.record.kind == "case" and not row.features.get("curated_error")


def has_phrase(features: Features) -> bool:
    return "phrase" in features or "phrase_nearby" in features


def ordered(found: Sequence[Evidence], linear: Mapping[str, Mapping[str, float]]) -> list[Scored]:
    """Best first, each with the features that say how it stands among its rivals."""
    weights = linear[order_head(found)]
    rows = [
        Scored(number, comparison, features, _weighted(features, weights))
        for number, comparison, features in order_features(found)
    ]
    rows.sort(key=lambda row: -row.score)
    # Only like competes with like: a forum's thread must not make a team's note any less sure.
    fields: dict[tuple[int, str], list[Scored]] = {}
    for row in rows:
        kind = row.comparison.record.kind
        fields.setdefault((row.query, "team" if kind == "how-to" else kind), []).append(row)
    for field in fields.values():
        _add_rivalry(field)
    return rows


def _add_rivalry(field: list[Scored]) -> None:
    rivals = [row for row in field if not row.comparison.deciding_difference] or field[:1]
    best = [(name, f"{name}_behind", max([row.features.get(name, 0.0) for row in field])) for name in _RIVALLED]
    same_message = sum(row.features.get("closeness", 0.0) >= SAME_MESSAGE for row in rivals)
    has_particular = any(has_phrase(row.features) and not row.comparison.record.general for row in field)
    for row in field:
        features = row.features
        for name, behind, most in best:
            features[behind] = most - features.get(name, 0.0)
        features["outphrased"] = features["phrase_behind"] > 0
        features["phrase_is_wrapper"] = features["phrase_end_behind"] > _SAME_PLACE
        features["general_beside_particular"] = has_particular and row.comparison.record.general
        features["phrase_inside"] = "phrase" in features
        features["behind"] = max(0.0, min(rivals[0].score - row.score, 5.0))
        features["same_message_rivals"] = min(same_message, 5)
        features["ambiguous"] = _ambiguity(row, rivals[:_RIVALS])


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
        for comparison, cosines in zip(evidence.comparisons, _cosine_features(evidence), strict=True):
            rows.append((number, comparison, {**comparison.features, **shared, **cosines}))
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
            {
                "cosine": 10 * cosine * evidence.cosines_are_calibrated,
                "cosine_gap": gap,
                "common_cosine_gap": gap * ("common_replies" in comparison.features),
                "translated_cosine_gap": gap * comparison.features["translated"],
            }
        )
    return features


def table_of(rows: Sequence[Features], names: Sequence[str]) -> np.ndarray:
    return np.array([list(map(row.get, names, repeat(0.0))) for row in rows], np.float32)


def _chances(trees: Trees, rows: Sequence[Scored]) -> list[float]:
    if not rows:
        return []
    return list(trees.probabilities(table_of([row.features for row in rows], trees.names.tolist())).tolist())


def _weighted(features: Features, weights: Mapping[str, float]) -> float:
    return weights.get("bias", 0.0) + sum(map(mul, features.values(), map(weights.get, features, repeat(0.0))), 0.0)


def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-max(-30.0, min(30.0, logit))))
