"""Keys that users' databases hold. Each file in stored/ has the values that its release gave: change none."""

import json
from pathlib import Path

import pytest
from sqlalchemy import update

from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.ids import with_final_id
from fixbase.ingest.normalise import normalise_all
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.runs import Run
from fixbase.kb.failures import Baseline
from fixbase.kb.failures.fingerprints import fingerprint, outline
from fixbase.kb.records import Record
from fixbase.kb.store.entries import copy_hashes_of
from fixbase.kb.store.tables import VoteRow
from fixbase.kb.text.masking import signature
from fixbase.kb.text.strings import digest
from tests.durability.material import put

RELEASED = json.loads(Path(__file__).with_name("stored").joinpath("keys.json").read_bytes())
OF_0002 = json.loads(Path(__file__).with_name("stored").joinpath("keys-0002.json").read_bytes())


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


@pytest.mark.parametrize("case", OF_0002["errors"])
def test_a_failures_fingerprint_and_a_gaps_outline(case):
    assert (fingerprint(case["error"]), outline(case["error"])) == (case["fingerprint"], case["outline"])
    assert fingerprint(case["outline"]) == case["fingerprint"]


@pytest.mark.parametrize("case", OF_0002["runs"])
def test_the_keys_of_a_run_and_its_job(case):
    run = Run(**case["run"])
    assert (run.job_key("default"), run.new_key("default")) == (case["job_key"], case["key"])


@pytest.mark.parametrize("case", OF_0002["baselines"])
def test_a_baselines_shapes(case):
    assert Baseline.of(case["log"]).data.hex() == case["shapes"]


@pytest.mark.parametrize("case", OF_0002["pages"])
def test_the_ids_of_a_pages_sections_and_the_key_of_their_file(case):
    file = InputFile.from_bytes(case["text"].encode(), case["name"], id_prefix="notes:" + case["name"].split(".")[0])
    assert [[item.id, item.provenance.file] for item in read_file(file) if isinstance(item, Thread)] == case["ids"]
