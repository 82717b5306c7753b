"""Makes the missing vectors in a process that outlives the command, so that no search waits for the model."""

import os
import subprocess
import sys
import time
from pathlib import Path

from filelock import FileLock, Timeout

from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.system import posix

_LOCK, _PROBLEM = "embedding.lock", "embedding.problem"
_RETRY_SECONDS = 600
_UNDER_WAY = "The model is being prepared in the background, which takes a few minutes and may download it."


def embed_later(kb: KnowledgeBase) -> str | None:
    """Starts that process if any record lacks its vectors. Returns what to tell the user."""
    stats, problem = kb.stats(), kb.folder / _PROBLEM
    if stats.embedded >= stats.records or kb.status().model_problem:
        return None
    try:
        with FileLock(kb.folder / _LOCK, timeout=0):
            failure = problem.read_text(encoding="utf-8") if problem.exists() else None
            if failure and time.time() - problem.stat().st_mtime < _RETRY_SECONDS:
                return f"{failure} `fixbase reindex` tries again."
        nothing, command = subprocess.DEVNULL, [sys.executable, "-P", "-m", __name__, str(kb.folder)]
        subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing, **posix.in_own_session())
    except Timeout:
        return _UNDER_WAY
    except OSError as error:
        return f"The model cannot be prepared: {error}."
    return f"{failure} It is being tried again in the background." if failure else _UNDER_WAY


def _embed(folder: Path) -> None:
    """Nobody reads this process's output, so a failure is left in a file for the next search to show."""
    with FileLock(folder / _LOCK, timeout=1):
        try:
            with KnowledgeBase.open(folder) as kb:
                kb.embed()
                failure = kb.status().model_problem
        except Exception as error:
            failure = f"Embedding failed: {error}"
        if failure:
            (folder / _PROBLEM).write_text(failure, encoding="utf-8")
        else:
            (folder / _PROBLEM).unlink(missing_ok=True)


if __name__ == "__main__" and os.path.isdir(sys.argv[1]):
    posix.lower_priority()
    _embed(Path(sys.argv[1]))
