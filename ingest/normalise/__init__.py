"""The one normaliser: a thread in, a record out."""

from fixbase.ingest.normalise.markup import to_markdown
from fixbase.ingest.normalise.record import normalise, normalise_all
from fixbase.ingest.normalise.secrets import redact_thread

VERSION = 2  # stored with each thread; raise it when the same thread gives another record

__all__ = ["VERSION", "normalise", "normalise_all", "redact_thread", "to_markdown"]
