"""The starter pack, kept in step with the installed release."""

import hashlib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from fixbase.ingest.threads import ReadItem, Thread
from fixbase.kb.entries import STARTER_ORIGIN
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.records import DEFAULT_COLLECTION

if TYPE_CHECKING:
    from fixbase.ingest.pipeline import IngestReport

PACK = Path(__file__).parents[1] / "data" / "starter"
MANIFEST = "pack.toml"
SOURCE = "starter"


def starter_is_current(kb: KnowledgeBase, pack: Path = PACK) -> bool | None:
    """None if this knowledge base never had the pack."""
    loaded = kb.sources.starter_digest()
    return None if loaded is None else loaded == _digest(pack)


def load_starter(kb: KnowledgeBase, pack: Path = PACK, *, collection: str | None = None) -> "IngestReport":
    """Adds and updates its entries, and withdraws those that it dropped. People's edits stay.

    It goes to `collection`, and is updated wherever it already is.
    """
    from fixbase.ingest.files.walk import InputFile, read_file
    from fixbase.ingest.pipeline import IngestReport, ingest_threads  # every search asks whether the pack is current

    ids: set[str | None] = set()
    manifest = tomllib.loads((pack / MANIFEST).read_text(encoding="utf-8"))

    def entries() -> Iterator[ReadItem]:
        for path in _notes(pack):
            file = InputFile.from_path(path, id_prefix=f"{SOURCE}:{path.relative_to(pack).with_suffix('').as_posix()}")
            for item in read_file(file):
                if isinstance(item, Thread):
                    item.site, item.licence = SOURCE, item.licence or manifest["licence"]
                    item.stock_names, item.team, item.path = manifest["stock_names"], None, None
                    ids.add(item.id)
                yield item

    report = IngestReport()
    places = {*kb.threads.collections_from(STARTER_ORIGIN), *([] if collection is None else [collection])}
    for place in sorted(places or {DEFAULT_COLLECTION}):
        ingest_threads(kb, entries(), collection=place, origin=STARTER_ORIGIN, report=report)
    kb.threads.withdraw(STARTER_ORIGIN, [known for known in kb.threads.ids_from(STARTER_ORIGIN) if known not in ids])
    kb.sources.note_starter(_digest(pack))
    return report


def _notes(pack: Path) -> list[Path]:
    return sorted(pack.glob("*/*.md"))


def _digest(pack: Path) -> str:
    summary = hashlib.sha256()
    for path in [pack / MANIFEST, *_notes(pack)]:
        summary.update(path.name.encode() + path.read_bytes())
    return summary.hexdigest()
