import pytest

from bench.kill_points import error_of
from fixbase.ingest.pipeline import ingest_threads, renormalise
from fixbase.ingest.starter import load_starter, starter_is_current
from fixbase.ingest.sync import remove_source
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.admin.sources import Source
from fixbase.kb.entries import STARTER_ORIGIN
from fixbase.kb.exceptions import InputError, NotFoundError
from tests.durability.material import first_hit, put


def write_note(pack, number, fix="Mend it."):
    title = error_of(number).partition(": ")[2]
    text = f"---\ntitle: {title}\n---\n\n## Error\n\n```\n{error_of(number)}\n```\n\n## Fix\n\n{fix}\n"
    (pack / "plant" / f"{number}.md").write_text(text)


@pytest.fixture
def pack(tmp_path):
    (tmp_path / "pack" / "plant").mkdir(parents=True)
    (tmp_path / "pack" / "pack.toml").write_text('licence = "MIT"\nstock_names = []')
    for number in range(5):
        write_note(tmp_path / "pack", number)
    return tmp_path / "pack"


def test_an_update_leaves_the_users_records_and_edits(kb, pack):
    assert starter_is_current(kb, pack) is None
    assert load_starter(kb, pack).added == 5
    put(kb, 20)
    own = kb.get("plant:20")
    for number in (0, 1):
        kb.curation.edit(f"starter:plant/{number}", RecordEdit(title="My title"), actor="ada")
    kb.curation.delete("starter:plant/3", actor="ada")
    for number in (0, 3, 5):
        write_note(pack, number, "A better fix.")
    for number in (1, 2):
        (pack / "plant" / f"{number}.md").unlink()

    assert starter_is_current(kb, pack) is False
    load_starter(kb, pack)
    assert starter_is_current(kb, pack) is True
    assert kb.get("plant:20") == own
    assert "A better fix." in kb.get("starter:plant/0").solutions[0].text
    assert [kb.get(f"starter:plant/{number}").title for number in (0, 1)] == ["My title"] * 2
    for gone in (2, 3):
        with pytest.raises(NotFoundError):
            kb.get(f"starter:plant/{gone}")
    assert (first_hit(kb, 5), kb.check()) == ("starter:plant/5", [])


def test_it_is_updated_in_the_collection_that_it_was_put_in(kb, pack):
    load_starter(kb, pack, collection="public")
    write_note(pack, 5)
    assert load_starter(kb, pack).added == 1
    assert kb.stats().collections == {"public": 6}


def test_a_restore_may_overwrite_the_pack_but_no_edit_of_it(kb, pack, tmp_path):
    load_starter(kb, pack)
    kb.backup(tmp_path / "backup.db")
    kb.restore(tmp_path / "backup.db")
    kb.curation.edit("starter:plant/0", RecordEdit(pinned=True), actor="ada")
    with pytest.raises(InputError, match="--replace"):
        kb.restore(tmp_path / "backup.db")
    assert kb.get("starter:plant/0").pinned


def test_it_is_a_source_that_stays_away_once_removed(kb, pack):
    load_starter(kb, pack)
    [source] = kb.sources.all()
    assert (source.name, source.kind, source.counts["added"]) == ("starter", "pack", 5)
    assert kb.get("starter:plant/0").pack == "starter"
    assert remove_source(kb, "starter", with_records=True) == 5
    assert starter_is_current(kb, pack) is True


def test_a_pack_that_was_stored_without_a_source_gets_one(kb, pack):
    kb.sources.add(Source(name="starter", kind="folder", target=str(pack)))
    stored = [Thread(id=f"starter:plant/{number}", title=error_of(number), site="starter") for number in (0, 9)]
    ingest_threads(kb, stored, collection="public", origin=STARTER_ORIGIN)
    kb.sources.note_starter("of the first release")
    kb.curation.edit("starter:plant/0", RecordEdit(title="My title"), actor="ada")
    assert starter_is_current(kb, pack) is False
    load_starter(kb, pack)
    assert (kb.stats().collections, len(kb.threads.ids_from("starter-2"))) == ({"public": 5}, 5)
    assert (kb.get("starter:plant/0").title, starter_is_current(kb, pack)) == ("My title", True)


def test_its_prepared_records_are_those_that_the_normaliser_makes(kb, pack):
    load_starter(kb, pack)
    assert renormalise(kb).unchanged == 5
