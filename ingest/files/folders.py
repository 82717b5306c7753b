"""Folders, on disk or inside an archive."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from fixbase.ingest.inputs import InputFile, printable
from fixbase.ingest.threads import Skipped

_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "Thumbs.db", "desktop.ini"}


@dataclass
class Listing:
    files: dict[str, InputFile] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)
    left_out: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class Folder:
    name: str
    place: str
    list: Callable[[], Listing]


def is_clutter(name: str) -> bool:
    """Hidden files, and what operating systems, editors and package managers leave behind."""
    return name.startswith((".", "~$")) or name in _CLUTTER


def on_disk(path: Path, root: Path | None = None) -> Folder:
    top = root or path.resolve()
    return Folder(printable(path.resolve().name), printable(str(path)), lambda: _list(path, top))


def _list(path: Path, root: Path) -> Listing:
    listing = Listing()
    with os.scandir(path) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            if is_clutter(entry.name):
                continue
            place = printable(entry.path)
            if entry.is_symlink():
                # A link that stays inside is read under its real name; one that leaves could expose any file.
                if not Path(os.path.realpath(entry.path)).is_relative_to(root):
                    listing.left_out.append(Skipped(place, "a link that leaves the folder; name it to have it read"))
            elif entry.is_dir():
                listing.folders[entry.name] = on_disk(Path(entry.path), root)
            elif entry.is_file():
                listing.files[entry.name] = InputFile.from_path(entry.path)
            else:
                listing.left_out.append(Skipped(place, "not a regular file"))
    return listing
