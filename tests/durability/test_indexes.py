"""The indexes are derived: whatever happens to their files, they are rebuilt."""

import os
import shutil
import time

import pytest

from bench.kill_points import thread_of
from tests.durability.material import first_hit, opened, put


def files(indexes, pattern):
    found = [path for path in indexes.glob(pattern) if path.is_file()]
    assert found
    return found


def scramble(path):
    content = path.read_bytes()
    with path.open("r+b") as file:
        file.write(bytes(byte ^ 0x55 for byte in content[: len(content) // 2]))


DAMAGE = {
    "all removed": shutil.rmtree,
    "folder removed": lambda indexes: shutil.rmtree(next(indexes.glob("words-*"))),
    "mark garbled": lambda indexes: (indexes / "words.json").write_text("[1, 2"),
    "list of segments removed": lambda indexes: files(indexes, "words-*/meta.json")[0].unlink(),
    "segment removed": lambda indexes: files(indexes, "words-*/*.idx")[0].unlink(),
    "postings scrambled": lambda indexes: [scramble(path) for path in files(indexes, "words-*/*.idx")],
    "all cut short": lambda indexes: [path.write_bytes(b"") for path in files(indexes, "words-*/*")],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_search_rebuilds_a_damaged_index(tmp_path, damage):
    with opened(tmp_path) as kb:
        put(kb, *range(6))
    DAMAGE[damage](tmp_path / "indexes")
    with opened(tmp_path) as kb:
        assert [first_hit(kb, number) for number in range(6)] == [f"plant:{number}" for number in range(6)]
        assert kb.check() == []


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_running_server_rebuilds_a_damaged_index(tmp_path, damage):
    with opened(tmp_path) as kb:
        put(kb, *range(6))
        kb.follow()
        kb._indexer.ready.wait()
        assert first_hit(kb, 0) == "plant:0"
        with kb._indexer.words._lock():  # so that all the damage is done before the repair starts
            DAMAGE[damage](tmp_path / "indexes")
        time.sleep(0.1)
        assert first_hit(kb, 1) == "plant:1"
        put(kb, thread_of(6))
        assert [first_hit(kb, 2), first_hit(kb, 6)] == ["plant:2", "plant:6"]
    with opened(tmp_path) as kb:
        assert kb.check() == []


def test_a_sound_index_is_not_rebuilt(tmp_path):
    with opened(tmp_path) as kb:
        put(kb, *range(6))
        built = list(tmp_path.glob("indexes/words-*"))
        for number in range(12):  # enough commits to have segments merged
            put(kb, thread_of(number % 3, title=f"Version {number}"))
    with opened(tmp_path) as kb:
        assert kb.check() == []
    assert list(tmp_path.glob("indexes/words-*")) == built


def test_check_repairs_decay_that_left_no_trace(tmp_path):
    with opened(tmp_path) as kb:
        put(kb, *range(6))
    for path in files(tmp_path, "indexes/words-*/*.idx"):
        scramble(path)
        os.utime(path, (0, 0))
    with opened(tmp_path) as kb:
        assert kb.check() == []
        assert not path.exists()
        assert first_hit(kb, 3) == "plant:3"


def test_check_tells_when_the_store_was_changed_behind_the_index(tmp_path):
    with opened(tmp_path) as kb:
        put(kb, 0, 1)
        with kb._database.write() as write:
            write.session.connection().exec_driver_sql("UPDATE records SET live = 0 WHERE key = 1")
        assert "fixbase reindex" in kb.check()[0]
        kb.reindex()
        assert kb.check() == []
