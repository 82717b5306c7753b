import pytest

from fixbase.kb.exceptions import NotFoundError
from tests.examples import LOCK, LOCK_ERROR, PRIVATE, QUOTA_ERROR, fill


def test_votes_reorder_solutions_and_a_person_counts_once(kb):
    first, second = fill(kb).get(LOCK["id"]).solutions
    for error in (LOCK_ERROR, LOCK_ERROR, QUOTA_ERROR, None):
        record = kb.feedback.vote(LOCK["id"], second.id, helped=True, voter="ada", error=error)
    assert [(each.id, each.helped) for each in record.solutions] == [(second.id, 1), (first.id, 0)]

    record = kb.feedback.vote(LOCK["id"], second.id, helped=False, voter="ada")
    assert [(each.id, each.helped, each.not_helped) for each in record.solutions] == [
        (first.id, 0, 0),
        (second.id, 0, 1),
    ]


def test_support_follows_the_error_across_machines(kb):
    key, record = fill(kb).records.find(LOCK["id"])
    for voter, helped in (("ada", True), ("bob", True), ("eve", False)):
        error = f"cannot lock /home/{voter}/app/state.db"
        kb.feedback.vote(record.id, record.solutions[0].id, helped=helped, voter=voter, error=error)
    assert kb.feedback.support([QUOTA_ERROR, "cannot lock /srv/build/state.db"]) == {(1, key): 1}


def test_a_vote_needs_a_solution_that_the_voter_can_see(kb):
    solution = fill(kb).get(PRIVATE["id"]).solutions[0]
    with pytest.raises(NotFoundError):
        kb.feedback.vote(PRIVATE["id"], solution.id, helped=True, voter="ada", collections=["default"])
    with pytest.raises(NotFoundError):
        kb.feedback.vote(PRIVATE["id"], "nothing", helped=True, voter="ada")


def test_a_vote_on_a_part_of_an_error_counts_for_the_whole_unless_it_names_no_cause(kb):
    key, record = fill(kb).records.find(LOCK["id"])
    for voter, error in (("ada", "OSError: the shelf is locked"), ("bob", "Error applying plan:")):
        kb.feedback.vote(record.id, record.solutions[0].id, helped=True, voter=voter, error=error)
    assert kb.feedback.support(["OSError: the shelf is locked\nRuntimeError: no stock"]) == {(0, key): 1}
    assert kb.feedback.support(["Error applying plan:\n* shelf.a: quota is used up"]) == {}
