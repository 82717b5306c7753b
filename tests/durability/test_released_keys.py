"""Keys that users' databases hold. The expected values in stored/keys.json came from the first release: change none."""

import json
from pathlib import Path

import pytest
from sqlalchemy import update

from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.ids import with_final_id
from fixbase.ingest.normalise import normalise_all
from fixbase.ingest.threads import Thread
from fixbase.kb.records import Record
from fixbase.kb.store.entries import copy_hashes_of
from fixbase.kb.store.tables import VoteRow
from fixbase.kb.text.masking import signature
from fixbase.kb.text.strings import digest
from tests.durability.material import put

RELEASED = json.loads(Path(__file__).with_name("stored").joinpath("keys.json").read_bytes())


@pytest.mark.parametrize("case", RELEASED["errors"])
def test_a_gaps_signature_and_a_votes_digest(case):
    assert (signature(case["error"]), digest(signature(case["error"]))) == (case["signature"], case["digest"])


@pytest.mark.parametrize("case", RELEASED["pastes"])
def test_a_vote_still_lifts_its_record_though_its_error_is_redacted_or_unfolded(case, words_kb):
    put(words_kb, 0)
    words_kb.feedback.vote("plant:0", "a", helped=True, voter="ada")
    assert words_kb.search(case["paste"]).verdict == "none"
    with words_kb._database.write() as write:
        write.session.exec(update(VoteRow).values(signature=case["digest"]))
    reply = words_kb.search(case["paste"])
    assert (reply.verdict != "none", reply.results[0].id) == (True, "plant:0")
    assert "Wq7zzk41" not in reply.model_dump_json()


@pytest.mark.parametrize("case", RELEASED["threads"])
def test_the_ids_of_a_thread_and_its_solutions(case):
    [record] = normalise_all([with_final_id(Thread(**case["thread"]), "api")])
    assert (record.id, [solution.id for solution in record.solutions]) == (case["id"], case["solutions"])


@pytest.mark.parametrize("case", RELEASED["files"])
def test_the_ids_from_a_file(case):
    file = InputFile.from_bytes(case["text"].encode(), case["name"], id_prefix=case["prefix"])
    file.origin = case["origin"]
    assert [item.id for item in read_file(file) if isinstance(item, Thread)] == case["ids"]


@pytest.mark.parametrize("case", RELEASED["records"])
def test_copy_keys(case):
    assert sorted(copy_hashes_of(Record(**case["record"]))) == case["hashes"]
