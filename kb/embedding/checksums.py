"""Notices a model's files being overwritten. Damaged weights still load, and give vectors that mean nothing."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from fixbase.kb.exceptions import ModelError
from fixbase.kb.system.files import crc32_of, replacing

_CHECKSUMS = "checksums.json"


def is_intact(folder: Path, names: tuple[str, ...], *, thorough: bool = False) -> bool:
    """Whether an export's files are as the first call found them.

    Unless `thorough`, a file is read only if the system has noted a change to it since the last call.
    """
    try:
        known = json.loads((folder / _CHECKSUMS).read_bytes())
    except (OSError, ValueError):
        known = {}
    found = {}
    for name in names:
        if not (folder / name).is_file():
            return False
        status, (checksum, stamp) = (folder / name).stat(), known.get(name, (None, None))
        now = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        found[name] = [crc32_of(folder / name) if thorough or stamp != now else checksum, now]
        if checksum not in (None, found[name][0]):
            return False
    if found != known:
        with suppress(OSError), replacing(folder / _CHECKSUMS) as draft:  # a saved copy may be read-only
            draft.write_text(json.dumps(found))
    return True


def verify_download(snapshot: Path) -> None:
    """Hugging Face's cache links each large file to one that is named by its SHA-256."""
    for path in snapshot.rglob("*"):
        if path.is_symlink() and re.fullmatch("[0-9a-f]{64}", (blob := path.resolve()).name) and blob.is_file():
            with blob.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != blob.name:
                    raise ModelError(f"The downloaded {path.name} is damaged. Delete {blob}, and it is fetched again.")
