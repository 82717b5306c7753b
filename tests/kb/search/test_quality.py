"""Floors for the verdict, on the project's own text. They are no measure of it: docs/ranking.md has that."""

import numpy as np

from bench.ranking import labels
from bench.ranking.staging import staged
from fixbase.kb.filters import Filters
from fixbase.kb.search.engine import worth_searching
from fixbase.kb.search.query import queries_in
from fixbase.kb.search.scoring import learned_ranker, ordered

PASTES = labels.written(labels.HERE / "pastes.tsv", "written")


def claimed(kb, paste):
    reply = kb.search(paste.text)
    return reply.results[0].id if reply.verdict == "match" else None


def test_pastes_get_the_right_entry_or_none(starter):
    graded = labels.graded_entries()
    claims = [(paste, claimed(starter, paste)) for paste in PASTES]
    claims = [(paste, entry) for paste, entry in claims if entry is None or entry in graded]
    assert len(claims) > 400
    assert np.mean([entry in paste.grades for paste, entry in claims if paste.grades]) >= 0.75
    assert np.mean([entry in paste.grades for paste, entry in claims if entry]) >= 0.9


def test_an_error_is_found_inside_a_wrapper(starter):
    entries = [starter.get(entry) for entry in sorted(labels.graded_entries())[::5]]
    wrapped = [paste for entry in entries for paste in staged(entry) if paste.bucket == "staged/wrapped"]
    assert len(wrapped) > 140
    assert np.mean([claimed(starter, paste) in paste.grades for paste in wrapped]) >= 0.88


def test_every_fitted_feature_is_still_measured(starter, known):
    """A renamed feature would otherwise count as 0, and nothing would say so."""
    ranker, measured = learned_ranker(), {"bias"}
    for kb, texts in [
        (starter, [paste.text for paste in PASTES[::4]]),
        (known, ["KeyError: 'id'", "the disk is full"]),
    ]:
        vectors = kb._indexer.vectors_for_search(kb._indexer.words_for_search())
        for queries in filter(None, (worth_searching(queries_in(text)) for text in texts)):
            searches = kb._engine.start(queries, kb._indexer.words.view(Filters()))
            rows = ordered([search.evidence(vectors) for search in searches], ranker.linear)
            measured.update(name for row in rows for name in row.features)
    fitted = {name for weights in ranker.linear.values() for name in weights}
    assert fitted.union(*(trees.names.tolist() for trees in ranker.trees.values())) - measured == set()
