"""Finds the built starter pack. A wheel carries it, and a clone builds it into the cache."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fixbase.ingest.packs.manifest import files_in
from fixbase.ingest.packs.pack_file import Pack, header_of
from fixbase.kb.exceptions import InputError

STARTER = "starter"  # the pack's name, and the target of a source that follows it
_ROOT = Path(__file__).parents[2]
NOTES = _ROOT / "data" / STARTER
BUILT = _ROOT / "data" / "starter.pack"
_CODE = ("ingest", "kb/failures", "kb/text")  # what makes records of notes
_BUILDS_KEPT = 16


def stamp(notes: Path = NOTES) -> str:
    """Changes when the pack does. Every command asks for it, so it reads no note."""
    return header_of(BUILT).digest if _is_built(notes) else _state_of([notes])


def starter_pack(cache: Path, notes: Path = NOTES) -> Pack:
    if _is_built(notes):
        return Pack.at(BUILT)
    path = cache / "packs" / f"{_state_of([notes, *(_ROOT / folder for folder in _CODE)])}.pack"
    with suppress(OSError, InputError):  # not built yet, or damaged
        pack = Pack.at(path)
        path.touch()
        return pack
    pack = build_starter(notes)
    with suppress(OSError):  # without a writable cache, it is built each time that it is loaded
        pack.write(path)
        for old in sorted(path.parent.glob("*.pack"), key=lambda each: each.stat().st_mtime)[:-_BUILDS_KEPT]:
            old.unlink()
    return pack


def build_starter(notes: Path = NOTES) -> Pack:
    from fixbase.ingest.packs.building import build

    return build(notes, name=STARTER, with_records=True)[0]


def _is_built(notes: Path) -> bool:
    return notes == NOTES and BUILT.exists()


def _state_of(folders: Iterable[Path]) -> str:
    """A digest of the files' names, sizes and times."""
    files = ((path, entry.stat()) for folder in folders for path, entry in files_in(folder))
    states = [(path, status.st_size, status.st_mtime_ns) for path, status in files]
    return hashlib.sha256(ascii(states).encode()).hexdigest()[:32]


if __name__ == "__main__":
    from fixbase.kb.settings import Settings

    starter_pack(Settings.load().cache)
