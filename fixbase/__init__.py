"""Paste an error, get the fix that worked. docs/python-api.md lists what is public; the rest may change."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fixbase.api.library import KnowledgeBase
    from fixbase.ingest.threads import Thread
    from fixbase.kb.exceptions import FixbaseError, InputError, NotFoundError
    from fixbase.kb.records import Record
    from fixbase.kb.results import SearchReply

__all__ = ["FixbaseError", "InputError", "KnowledgeBase", "NotFoundError", "Record", "SearchReply", "Thread"]

# Python started in a clone imports this folder instead of the installed one. There, kb/ and the others lie beside it.
if not os.path.isdir(os.path.join(__path__[0], "kb")):
    __path__.append(os.path.dirname(__path__[0]))

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "FixbaseError": "kb.exceptions",
    "InputError": "kb.exceptions",
    "KnowledgeBase": "api.library",
    "NotFoundError": "kb.exceptions",
    "Record": "kb.records",
    "SearchReply": "kb.results",
    "Thread": "ingest.threads",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fixbase' has no attribute {name!r}")
    return getattr(import_module(f"fixbase.{_HOMES[name]}"), name)
