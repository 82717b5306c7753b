"""Writes the sample of today's stored format. Run it once for each new format: python -m tests.durability.samples"""

import gzip
import hashlib
import tempfile
import time
from pathlib import Path

from sqlalchemy import update

from bench.kill_points import error_of, thread_of
from fixbase.ingest.packs.building import build
from fixbase.ingest.sync import add_source, sync_source
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.settings import DEFAULT_MODEL
from fixbase.kb.store.schema import HEAD
from fixbase.kb.store.tables import KeyRow, SourceRow
from tests.durability.material import furnish, opened, put, report_runs

STORED = Path(__file__).with_name("stored")
UNANSWERED = "LadleError: cannot open /home/ada/yard/ladle.cfg"
FIXES = ["Tighten the left bolt by a quarter turn.", "Replace the whole housing.", "Call the night shift."]
ENTRY = "# The hopper is empty\n\n## Error\n\n```\nHopperError: nothing to feed\n```\n\n## Fix\n\nFill the hopper.\n"


def key_of(digit):
    return "fxb_" + digit * 48


def curate(kb):
    """All that people could do in the first release, in the collection `yard`."""
    dates = {11: "2021-05-06T23:00:00-05:00", 12: "2021-05-07", 13: "last spring"}
    put(
        kb,
        thread_of(10, answers=FIXES),
        *(thread_of(it, created=dates.get(it)) for it in range(11, 16)),
        collection="yard",
    )
    first, second, third = (solution.id for solution in kb.get("plant:10").solutions)
    kb.curation.edit(
        "plant:10", RecordEdit(solution_texts={first: "Tighten both."}, remove_solutions=[second]), actor="bob"
    )
    kb.feedback.vote("plant:10", third, helped=False, voter="ada", error=error_of(10))
    edit = RecordEdit(problem="It squeals.", errors=["SquealError: too loud"], tags=["noise"], outdated=True)
    kb.curation.edit("plant:11", edit, actor="bob")
    kb.curation.edit("plant:11", RecordEdit(title="A mistake"), actor="bob")
    kb.curation.undo(kb.curation.history("plant:11")[0].id, actor="bob")
    kb.curation.delete("plant:15", actor="bob")
    brought = kb.curation.merge("plant:14", "plant:12", actor="bob").solutions[1]
    kb.feedback.vote("plant:12", brought.id, helped=True, voter="bob")
    for _ in range(2):
        kb.gaps.note(UNANSWERED, kb.search(UNANSWERED), ["yard"])
    kb.gaps.save()
    kb.keys.create("former", "reader", ["yard"])
    kb.keys.revoke("former")


def extend(kb, folder):
    """What format 0002 added."""
    report_runs(kb)
    put(kb, thread_of(20, former_ids=["plant:old"]), collection="shop")
    kb.feedback.vote("plant:20", "a", helped=True, voter="ada", error=error_of(20))
    put(kb, thread_of(20, answers=[FIXES[2]]), collection="shop")
    kb.curation.edit("plant:20", RecordEdit(owner="ada", reviewed="2026-03-31", alerts=["PumpDown"]), actor="ada")
    (notes := folder / "feeder").mkdir()
    (notes / "hopper.md").write_text(ENTRY)
    build(notes)[0].write(folder / "feeder.pack")
    sync_source(kb, add_source(kb, "pack", str(folder / "feeder.pack"), collection="shop").name)
    kb.leases.first_time("an event")
    for name in ("expired", "expiring"):
        kb.keys.create(name, "reader", ["shop"])
    with kb._database.write() as write:
        write.session.exec(update(SourceRow).filter_by(name="feeder").values(target="/srv/feeder.pack"))
        for name, digit, expires in (("ci", "0", None), ("expired", "1", time.time()), ("expiring", "2", 2.0**32)):
            digest = hashlib.sha256(key_of(digit).encode()).hexdigest()
            write.session.exec(update(KeyRow).filter_by(name=name).values(digest=digest, expires=expires))


def main():
    with tempfile.TemporaryDirectory() as folder, opened(Path(folder, "kb"), DEFAULT_MODEL) as kb:
        furnish(kb)
        curate(kb)
        extend(kb, Path(folder))
        kb.embed()
        kb.backup(backup := Path(folder, "backup.db"))
        with (STORED / f"{HEAD}.db.gz").open("xb") as sample:
            sample.write(gzip.compress(backup.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
