"""An error that people gave a record is matched as surely as the one that its source gave."""

from fixbase.kb.activity.curation import RecordEdit
from tests.examples import LOCK, LOCK_ERROR, QUOTA, QUOTA_ERROR, UNKNOWN_ERROR, fill


def answer(kb, error):
    reply = kb.search(error)
    return reply.verdict, reply.results[0].id


def test_a_merged_duplicates_error_is_still_a_match(words_kb):
    assert answer(fill(words_kb), QUOTA_ERROR) == ("match", QUOTA["id"])
    words_kb.curation.merge(QUOTA["id"], LOCK["id"], actor="ada")
    assert answer(words_kb, QUOTA_ERROR) == ("match", LOCK["id"])


def test_an_error_that_an_editor_typed_is_a_match(words_kb):
    fill(words_kb).curation.edit(LOCK["id"], RecordEdit(errors=[LOCK_ERROR, UNKNOWN_ERROR]), actor="ada")
    assert answer(words_kb, UNKNOWN_ERROR) == ("match", LOCK["id"])
