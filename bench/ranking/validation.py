"""Figures for examples that the ranker was not fitted on."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bench.ranking.examples import Example
from bench.ranking.fitting import fit
from fixbase.kb.search.scoring import Ranker, score
from fixbase.kb.search.verdict import Ruling, decide, needs_vectors, overall, shortlist

FOLDS = 4
_PASTES = ("tools/terminal", "tools/ci-log", "tools/line")
_BANDS = (0, 0.15, 0.3, 0.5, 0.7, 0.9, 1.001)


@dataclass
class Outcome:
    example: Example
    top: list[Ruling]
    was_embedded: bool

    @property
    def grades(self) -> list[int | None]:
        ungraded = 0 if self.example.paste.is_complete else None
        return [self.example.grades.get(ruling.key, ungraded) for ruling in self.top]

    @property
    def is_match(self) -> bool:
        return overall(self.top) == "match"


def outcome(example: Example, ranker: Ranker) -> Outcome:
    rulings = decide(score(example.words_only, ranker), example.queries, {})
    if embeds := needs_vectors(rulings, example.queries[0]):
        rulings = decide(score(example.with_vectors, ranker), example.queries, {})
    return Outcome(example, shortlist(rulings, 5), embeds)


def cross_validate(examples: Sequence[Example]) -> list[Outcome]:
    outcomes = []
    for fold in range(FOLDS):
        ranker = fit([example for example in examples if _fold(example) != fold])
        outcomes += [outcome(example, ranker) for example in examples if _fold(example) == fold]
    return outcomes


def report(outcomes: Sequence[Outcome]) -> None:
    tally = defaultdict(list)
    for each in outcomes:
        for name, good in _checks(each):
            tally[f"{each.example.setting}: {name}"].append(good)
    for name, goods in sorted(tally.items()):
        print(f"{name:72}{sum(goods) / len(goods):.3f}  n={len(goods)}")
    for bucket, setting in (("wild", "pack"), ("pairs", "bench")):
        own = [each for each in outcomes if (each.example.paste.bucket, each.example.setting) == (bucket, setting)]
        print("\n".join(f"{bucket} {line}" for line in _reliability(own)))


def _checks(each: Outcome) -> Iterator[tuple[str, bool]]:
    paste, grades = each.example.paste, each.grades
    first, is_known = grades[0] if grades else 0, 2 in each.example.grades.values()
    bucket = "tools/all pastes" if paste.bucket in _PASTES else paste.bucket
    if not paste.is_complete:
        if each.is_match and first is not None:
            yield f"{bucket}, claimed matches that help", first >= 1
            if not each.top[0].general:
                yield f"{bucket}, particular matches that are the very problem", first == 2
        if is_known and not paste.is_vague:
            yield f"{bucket}, known errors answered", each.is_match and first == 2
            yield f"{bucket}, known errors in the first three", 2 in grades[:3]
        return
    if is_known and each.example.setting in ("bench", "pack", "mixed"):
        yield f"{bucket}, hit@1", first == 2
        yield f"{bucket}, hit@5", 2 in grades
    if "duplicate" not in bucket and "question" not in bucket:
        if not is_known:
            yield f"{bucket}, no match where none is right", not each.is_match
            if each.example.setting.endswith("-answer"):
                return
        else:
            yield f"{bucket}, known errors answered", each.is_match and first == 2
        if each.is_match:
            yield f"{bucket}, claimed matches that are right", first == 2


def _reliability(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Of the first result, where it is graded."""
    graded = [(each.top[0].confidence, each.grades[0]) for each in outcomes if each.top and each.grades[0] is not None]
    for low, high in pairwise(_BANDS):
        if band := [(confidence, grade) for confidence, grade in graded if low <= confidence < high]:
            mean, helped = sum(pair[0] for pair in band) / len(band), sum(bool(pair[1]) for pair in band) / len(band)
            yield f"{low:.2f} to {high:.2f}: mean confidence {mean:.2f}, helped {helped:.2f}, n={len(band)}"


def _fold(example: Example) -> int:
    return zlib.crc32(example.paste.group.encode()) % FOLDS
