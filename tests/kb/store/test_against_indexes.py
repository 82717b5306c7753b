"""Whatever is done to the store, both indexes show the records that it holds and no others."""

import random
import shutil
from contextlib import suppress

from bench.kill_points import SMALL_MODEL, error_of
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError, NotFoundError
from fixbase.kb.filters import Filters
from tests.durability.material import copy_of, put

SITES, NUMBERS, STEPS = ("one", "two", "three"), range(4), 120


def act(kb, chance, stored):
    """One random change. `stored` follows which threads should exist."""
    name, other = (f"{chance.choice(SITES)}:{chance.choice(NUMBERS)}" for _ in range(2))
    match chance.choice(["put"] * 4 + ["edit", "vote", "merge", "delete", "undo", "withdraw", "remove", "lose"]):
        case "put":
            threads = [
                copy_of(chance.choice(NUMBERS), site) | {"id": f"{site}:{chance.choice(NUMBERS)}"}
                for site in chance.choices(SITES, k=3)
            ]
            put(kb, *threads, origin="feed")
            stored.update(thread["id"] for thread in threads)
        case "edit":
            kb.curation.edit(name, RecordEdit(title=f"Edit {chance.random()}"), actor="ada")
        case "vote":
            kb.feedback.vote(name, kb.get(name).solutions[0].id, helped=True, voter=other)
        case "merge":
            kb.curation.merge(name, other, actor="ada")
        case "delete":
            kb.curation.delete(name, actor="ada")
        case "undo":
            for change in kb.curation.history(limit=1):
                kb.curation.undo(change.id, actor="ada")
        case "withdraw":
            if kb.threads.withdraw("feed", [name]):
                stored.remove(name)
        case "remove":
            keys = kb.records.keys_of([name])
            doomed = {each for each in stored if kb.records.keys_of([each]) == keys}
            kb.remove(name)
            stored -= doomed
        case "lose":
            shutil.rmtree(kb.folder / "indexes", ignore_errors=True)


def test_the_indexes_follow_the_store(new_kb):
    kb, chance, stored = new_kb(SMALL_MODEL), random.Random(1), set()
    for step in range(STEPS):
        with suppress(NotFoundError, InputError):
            act(kb, chance, stored)
        assert set(kb.threads.digests("default", [f"{s}:{n}" for s in SITES for n in NUMBERS])) == stored
        if step % 4:
            continue
        kb.embed()
        assert kb.check() == []
        live = {key for key, (_, is_live) in kb.records.versions().items() if is_live}
        assert set(kb._indexer.words.view(Filters()).allowed()) == live
        vectors = kb._indexer.vectors()
        assert live <= set(vectors.nearest(vectors.embed(error_of(0)), 100))
        assert kb.stats().embedded == len(live)
        records = kb.records.by_keys(list(live)).values()
        names = [name for record in records for name in (record.id, *record.aliases)]
        assert len(names) == len(set(names))
        assert set(names) <= stored
