"""Cross-validated figures: each query is scored by a ranker that saw nothing of its group."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bench.ranking.examples import Example
from bench.ranking.fitting import fit
from fixbase.kb.results import MATCH_CONFIDENCE
from fixbase.kb.search.scoring import Scored, is_decisive, rank

FOLDS = 4
_PASTES = ("tools/terminal", "tools/ci-log", "tools/line")
_BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.001)


@dataclass
class Outcome:
    example: Example
    top: list[Scored]

    @property
    def hits(self) -> list[bool]:
        return [row.comparison.candidate.key in self.example.right_keys for row in self.top]

    @property
    def confidence(self) -> float:
        return self.top[0].confidence if self.top else 0.0


def cross_validate(examples: Sequence[Example], without: Collection[str] = ()) -> tuple[list[Outcome], list[Outcome]]:
    """The outcomes with vectors, and with words alone."""
    with_vectors, words_only = [], []
    for fold in range(FOLDS):
        ranker = fit([example for example in examples if _fold(example) != fold], without)
        for example in examples:
            if _fold(example) == fold:
                by_words = rank(example.words_only, ranker, {})
                is_settled = is_decisive(example.words_only, by_words)
                final = by_words if is_settled else rank(example.with_vectors, ranker, {})
                with_vectors.append(Outcome(example, final[:5]))
                words_only.append(Outcome(example, by_words[:5]))
    return with_vectors, words_only


def figures(outcomes: Sequence[Outcome]) -> dict[str, list[bool]]:
    tally = defaultdict(list)
    for outcome in outcomes:
        example, hits, sure = outcome.example, outcome.hits, outcome.confidence >= MATCH_CONFIDENCE
        bucket, setting = example.query.bucket, example.setting
        kind = "described" if "described" in bucket else "errors"
        if bucket.startswith(("tools/", "starter/")) and sure and not setting.endswith("-answer"):
            tally[f"{setting}: claimed matches that are right"].append(hits[0])
        if not example.right_keys:
            tally[f"{setting}: no match claimed on unanswerable {kind}"].append(not sure)
            continue
        if bucket in _PASTES:
            tally[f"{setting}: right match claimed on pastes"].append(sure and hits[0])
        elif bucket.startswith(("tools/", "starter/")):
            tally[f"{setting}: right match claimed on {bucket}"].append(sure and hits[0])
        if setting != "tiny":
            name = "tools/all pastes" if bucket in _PASTES else bucket
            tally[f"{setting}: {name} hit@1"].append(any(hits[:1]))
            tally[f"{setting}: {name} hit@5"].append(any(hits))
    return dict(sorted(tally.items()))


def reliability(outcomes: Sequence[Outcome]) -> list[str]:
    """Of the first result, on the queries whose labels are complete."""
    labelled = [each for each in outcomes if each.top and each.example.query.bucket.startswith(("tools/", "starter/"))]
    lines = []
    for low, high in pairwise(_BANDS):
        if band := [each for each in labelled if low <= each.confidence < high]:
            mean, right = (
                sum(each.confidence for each in band) / len(band),
                sum(each.hits[0] for each in band) / len(band),
            )
            lines.append(f"{low:.1f} to {high:.1f}: mean confidence {mean:.2f}, right {right:.2f}, n={len(band)}")
    return lines


def _fold(example: Example) -> int:
    return zlib.crc32(example.query.group.encode()) % FOLDS
