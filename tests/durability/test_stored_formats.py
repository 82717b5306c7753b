"""Every release must open what earlier ones stored. Add a file to stored/ with each migration, and change none.

Each is a backup of `furnish`, embedded with the default model, whose key is made of zeros.
"""

import gzip
from pathlib import Path

import pytest

from bench.kill_points import error_of
from fixbase.kb.store.schema import HEAD
from tests.durability.material import first_hit, opened, put

STORED = Path(__file__).with_name("stored")


def test_the_present_format_is_among_them():
    assert (STORED / f"{HEAD}.db.gz").exists()


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.db.gz")), ids=lambda path: path.name)
@pytest.mark.parametrize("name", ["fixbase.db", "backup.db"])
def test_it_opens_with_all_that_it_held(stored, name, tmp_path):
    (tmp_path / name).write_bytes(gzip.decompress(stored.read_bytes()))
    with opened(tmp_path) as kb:
        if name == "backup.db":
            kb.restore(tmp_path / name)
        assert (kb.stats().collections, kb.stats().embedded, kb.check()) == ({"default": 3, "internal": 1}, 4, [])
        edited = kb.get("plant:0")
        assert (edited.title, edited.pinned, edited.solutions[0].text) == (
            "Edited by a person",
            True,
            "Oil the sprocket.",
        )
        assert kb.get("plant:1").solutions[0].helped == 1
        assert list(kb.feedback.support([error_of(1)]).values()) == [1]
        assert kb.get("zmirror:1") == kb.get("plant:1")
        assert kb.get("plant:3").id == first_hit(kb, 3) == "plant:2"
        assert kb.sources.get("forum").cursor == {"page": 3}
        assert kb.keys.authenticate("fxb_" + "0" * 48).role == "editor"
        kb.curation.undo(kb.curation.history()[0].id, actor="ada")
        assert kb.get("plant:3").id == "plant:3"
        assert (put(kb, 0, 5).added, kb.check()) == (1, [])
