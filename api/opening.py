"""Opens the knowledge base that a person means."""

import os

from fixbase.ingest.starter import load_starter, starter_is_current
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.progress import Progress
from fixbase.kb.settings import Settings


def open_knowledge_base(
    folder: str | os.PathLike[str] | None, progress: Progress | None = None, *, starter: bool = True
) -> KnowledgeBase:
    """A named one starts empty. The user's own gets the starter pack, and any that has the pack gets its updates."""
    settings = Settings.load()
    is_new = not (folder is None or settings.database_url or os.path.exists(KnowledgeBase.file_in(folder)))
    kb = KnowledgeBase.open(settings.home if folder is None else folder, settings=settings, progress=progress)
    try:
        if is_new and progress:  # the folder's name may have been mistyped
            progress.say(f"Created a new, empty knowledge base at {kb.folder}.")
        current = starter_is_current(kb) if starter else True
        if current is False or (current is None and folder is None and not settings.database_url):
            kb.progress.say("Updating the starter pack." if current is False else "Loading the starter pack.")
            load_starter(kb)
    except BaseException:
        kb.close()
        raise
    return kb
