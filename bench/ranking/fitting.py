"""Fits the whole ranker. Boosted trees judge whether a record would help: one set for notes, two for forum threads."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import lightgbm
import numpy as np

from bench.ranking.examples import Example
from bench.ranking.linear import AGAINST, FOR, Weights, fit_linear, logistic_fit
from bench.trees import exported, rescaled
from fixbase.kb.search.message_features import Features
from fixbase.kb.search.scoring import PHRASE_HEAD, Ranker, has_phrase, ordered, table_of
from fixbase.kb.trees import Trees

# These lean on the size of the knowledge base, or on which site a thread is from.
_UNUSED = {
    *("bm25_error", "bm25_body", "cosine", "cosine_gap", "translated_cosine_gap", "no_vectors", "unlikely", "later"),
    *(
        "phrase_end",
        "curated_error",
        "solved",
        "has_fix",
        "common_replies",
        "common_cosine_gap",
        "votes",
        "many_replies",
        "behind",
    ),
}
# A pack's titles and fixes echo its errors, and a team's need not.
_UNUSED_FOR_NOTES = {
    *("length", "errors", "message_share", "same_message_rivals", "general", "fix_echo", "fix_code", "fix_length"),
    *("title_absent", "in_title", "title_in_paste", "message_in_title", "title_is_message", "context_in_title"),
    *("in_fix", "in_fix_opening", "message_in_fix", "fix_in_paste", "tags_in_paste"),
}
_UNUSED_FOR_CASES = {"tags_in_paste"}
_FOR_PHRASES = {
    *("bias", "phrase", "phrase_inside", "phrase_nearby", "after_phrase", "unexplained", "outphrased", "phrase_behind"),
    *("phrase_is_wrapper", "overlap", "tags_in_paste", "context_share", "asked_found", "overlap_behind", "same_code"),
    "general_beside_particular",
}
_BUCKET_WEIGHT = {"wild": 2.5, "pairs": 1.5, "graded": 1.0, "written": 1.0, "tools": 1.0, "staged": 0.2}
_LEADERS = 4  # ungraded records further down teach nothing new
_FAR = 0.3  # an ungraded record whose message is less close than this is taken not to help
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.06,
    "num_leaves": 31,
    "min_sum_hessian_in_leaf": 2.0,
    "lambda_l2": 10,
    "feature_fraction": 0.4,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "num_threads": 1,
    "verbose": -1,
    "seed": 0,
}
ROUNDS = 300
# In log-odds. The best of several threads is less often right than its own estimate says, as luck helped to pick it.
CAUTION = 0.3


class Pair(NamedTuple):
    features: Features
    grade: int
    weight: float
    is_case: bool
    example: Example


def fit(examples: Sequence[Example]) -> Ranker:
    linear = fit_linear(examples)
    pairs = [pair for example in examples for pair in pairs_of(example, linear)]
    notes = [pair for pair in pairs if not pair.is_case and not has_phrase(pair.features)]
    cases = [pair for pair in pairs if pair.is_case]
    # A staged paste always holds its entry's phrase and all else too, so it cannot show how far a phrase alone goes.
    phrased = [
        (features | {"bias": 1}, grade > 0, weight * (0.1 if "staged" in example.paste.bucket else 1))
        for features, grade, weight, _, example in pairs
        if has_phrase(features)
    ]
    linear[PHRASE_HEAD] = logistic_fit(phrased, _FOR_PHRASES, penalty=1.0)
    trees = {
        "note_helps": _fit_trees(notes, 1, _UNUSED_FOR_NOTES, depth=4),
        "case_helps": rescaled(_fit_trees(cases, 1, _UNUSED_FOR_CASES), 1, -CAUTION),
        "case_is_same": _fit_trees([pair for pair in cases if pair.grade], 2, _UNUSED_FOR_CASES),
    }
    return Ranker(linear, trees)


def pairs_of(example: Example, linear: Weights) -> Iterator[Pair]:
    """Duplicate links are left out: they miss too many right answers to calibrate on."""
    weight = _BUCKET_WEIGHT.get(example.paste.bucket.partition("/")[0])
    if not weight or not example.queries[0].is_error:
        return
    weight *= 0.5 if example.setting in ("tiny", "bench-answer", "notes") else 1
    rows = ordered(example.words_only, linear)
    for place, row in enumerate(row for row in rows if row.query == 0):
        grade, features = example.grades.get(row.comparison.candidate.key), row.features
        is_case = row.comparison.record.kind == "case"
        is_phrased = has_phrase(features)
        if grade is not None:
            yield Pair(features, grade, weight, is_case, example)
        elif example.paste.is_complete:
            # With the answer taken out, an entry whose phrase is there may well help, and nobody graded it.
            if (place < _LEADERS or is_phrased) and not (is_phrased and example.setting.endswith("-answer")):
                yield Pair(features, 0, weight * (0.3 if is_case else 1), is_case, example)
        elif place < _LEADERS and features.get("closeness", 0.0) < _FAR and not is_phrased:
            yield Pair(features, 0, weight / 2, is_case, example)


def _fit_trees(pairs: Sequence[Pair], least_grade: int, unused: set[str], depth: int = 6) -> Trees:
    names = sorted({name for pair in pairs for name, value in pair.features.items() if value} - _UNUSED - unused)
    data = lightgbm.Dataset(
        table_of([pair.features for pair in pairs], names),
        np.array([pair.grade >= least_grade for pair in pairs]),
        weight=np.array([pair.weight for pair in pairs]),
    )
    signs = [(name in FOR) - (name in AGAINST) for name in names]
    parameters = PARAMETERS | {"monotone_constraints": signs, "max_depth": depth}
    return exported([lightgbm.train(parameters, data, ROUNDS)], names)
