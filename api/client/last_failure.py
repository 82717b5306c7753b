"""The last failure that `run` saw, which is what `add` writes the fix for."""

import json
import os
import sys
from pathlib import Path

from fixbase.kb.exceptions import InputError


def remember_failure(command: str, error: str | None) -> None:
    """With no error it forgets the one before, so that a fix is never filed under an older failure."""
    from fixbase.kb.text.redaction import redact

    path = _place()
    path.unlink(missing_ok=True)
    if error:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(json.dumps([redact(command)[:200], redact(error)]))


def last_failure() -> tuple[str, str]:
    try:
        command, error = json.loads(_place().read_text())
    except (FileNotFoundError, ValueError):
        raise InputError(
            "No failure with an error has been seen. Run the command as: fixbase run -- COMMAND."
        ) from None
    return command, error


def _place() -> Path:
    """In the folder that `Settings.home` names, which needs libraries."""
    usual = {"win32": "~/AppData/Local/fixbase", "darwin": "~/Library/Application Support"}
    data = os.environ.get("XDG_DATA_HOME", "").strip() or usual.get(sys.platform, "~/.local/share")
    return Path(os.path.expanduser(os.environ.get("FIXBASE_HOME") or f"{data}/fixbase"), "last-failure.json")
