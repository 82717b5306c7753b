import json

from bench.kill_points import SMALL_MODEL, thread_of, write_threads
from fixbase.kb.knowledge_base import KnowledgeBase
from tests.durability.material import copy_of, fixbase


def test_a_second_ingest_embeds_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXBASE_MODEL", SMALL_MODEL)
    file = write_threads(tmp_path / "in.jsonl", [thread_of(0), thread_of(1), copy_of(1, "mirror")])
    ingest = ["ingest", file, "--kb", tmp_path / "kb"]
    assert (
        fixbase(*ingest, "--no-embed").out
        == "2 added, 0 updated, 1 merged as copies, 0 unchanged, 0 skipped; 0 embedded.\n"
    )
    assert [json.loads(fixbase(*ingest, "--json").out)["embedded"] for _ in range(2)] == [2, 0]


def test_vectors_that_a_server_made_first_count_as_made(tmp_path, monkeypatch):
    def after_the_server(kb, remote):
        with KnowledgeBase.open(kb.folder) as server:
            assert embed(server) == 1
        return embed(kb, remote)

    embed = KnowledgeBase.embed
    monkeypatch.setenv("FIXBASE_MODEL", SMALL_MODEL)
    monkeypatch.setattr(KnowledgeBase, "embed", after_the_server)
    done = fixbase("ingest", write_threads(tmp_path / "in.jsonl", [thread_of(0)]), "--kb", tmp_path / "kb")
    assert done.out == "1 added, 0 updated, 0 unchanged, 0 skipped; all embedded.\n"


def test_bad_lines_are_named_and_the_rest_goes_in(tmp_path):
    file = write_threads(tmp_path / "in.jsonl", [thread_of(0), {"score": 1}, thread_of(1)])
    done = fixbase("ingest", file, "--no-embed", "--collection", "team", "--kb", tmp_path / "kb")
    assert (done.status, done.out.startswith("2 added"), "needs a title or a body" in done.err) == (0, True, True)
    assert json.loads(fixbase("stats", "--json", "--kb", tmp_path / "kb").out)["collections"] == {"team": 2}


def test_an_ingest_of_nothing_fails_with_the_reason(tmp_path):
    (tmp_path / "empty.txt").touch()
    for paths, reason in [([], "Name a file"), ([tmp_path / "absent"], "no file"), ([tmp_path / "empty.txt"], "empty")]:
        done = fixbase("ingest", *paths, "--no-embed", "--kb", tmp_path / "kb")
        assert (done.status, reason in done.err) == (2, True)


def test_parse_shows_the_records_and_stores_none(tmp_path):
    file = write_threads(tmp_path / "in.jsonl", [copy_of(1, "two"), copy_of(1, "one")])
    [record] = json.loads(fixbase("parse", file, "--json", "--kb", tmp_path / "kb").out)
    assert (record["id"], record["aliases"]) == ("one:1", ["two:1"])
    assert "plant mend 1" in fixbase("parse", file).out
    assert not (tmp_path / "kb").exists()


def test_a_map_and_an_encoding_are_passed_on(tmp_path):
    (tmp_path / "t.csv").write_bytes("Headline,Steps\nСбой,Oil the pinion.\n".encode("cp1251"))
    options = ["--map", "title=Headline", "--map", "fix=Steps", "--encoding", "cp1251", "--json"]
    (record,) = json.loads(fixbase("parse", tmp_path / "t.csv", *options).out)
    assert (record["title"], record["solutions"][0]["text"]) == ("Сбой", "Oil the pinion.")
