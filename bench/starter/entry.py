"""A starter entry, whose front matter is stricter than that of other packs' notes."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import ConfigDict, Field

from fixbase.ingest.packs.verifier import entry
from fixbase.ingest.packs.verifier.entry import ERROR_SECTION, EntryError, Reproduction

__all__ = ["ERROR_SECTION", "PACK", "Entry", "EntryError", "FrontMatter", "Reproduction", "entry_paths"]

PACK = Path(__file__).resolve().parents[2] / "data" / "starter"


class FrontMatter(entry.FrontMatter):
    model_config = ConfigDict(extra="forbid")

    title: str
    tags: list[str] = Field(min_length=1)
    general: bool = False
    phrases: list[str] = Field(default_factory=list)
    verified: str | None = None


class Entry(entry.Entry):
    front_matter = FrontMatter
    encoding = "utf-8"
    guards_prose = False


def entry_paths(paths: Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        if not path.exists():
            raise EntryError(f"{path} does not exist; name an entry or a folder of entries")
        found += sorted(path.rglob("*.md")) if path.is_dir() else [path]
    return found
