"""What the site of a thread says about its replies and its licence."""

import re
from enum import Enum, auto

from fixbase.ingest.threads import Thread

_STACK_EXCHANGE = re.compile(
    r"\b(?:stackoverflow|stackexchange|serverfault|superuser|askubuntu)\.com\b|\bmathoverflow\.net\b"
)
_TRACKER = re.compile(r"github\.com|gitlab|jira|bugzilla|youtrack|atlassian\.net|/issues/\d|/browse/[A-Z]|\bbugs\.")
_FORUM = re.compile(r"discuss|discourse|forum|community|reddit|/t/|viewtopic|/threads/")
_HOST = re.compile(r"(?:[a-z0-9-]{1,63}\.){1,5}(?:com|org|net|dev|(?!md|[gx]z)[a-z]{2})")


class Venue(Enum):
    QA = auto()
    FORUM = auto()
    TRACKER = auto()
    UNKNOWN = auto()


def venue_of(thread: Thread) -> Venue:
    """A declared kind wins. Without one, the address and the replies decide."""
    if thread.kind:
        return {"qa": Venue.QA, "forum": Venue.FORUM}.get(thread.kind, Venue.TRACKER)
    place = _place(thread)
    if _TRACKER.search(place) and not _FORUM.search(place.partition("/")[0]) and "/discussions/" not in place:
        return Venue.TRACKER
    if _STACK_EXCHANGE.search(place):
        return Venue.QA
    converses = any(
        answer.by_asker or answer.reply_to or (thread.author and answer.author == thread.author)
        for answer in thread.answers
    )
    return Venue.FORUM if converses or _FORUM.search(place) else Venue.UNKNOWN


def base_of(thread: Thread) -> str | None:
    """The address of the thread's site, if that names a host. "faq.md" is a file, although .md is a domain."""
    return f"https://{thread.site}/" if _HOST.fullmatch(thread.site or "") else None


def licence_of(thread: Thread) -> str | None:
    """Everything on Stack Exchange is under some version of CC BY-SA, whether or not an export says so."""
    return thread.licence or ("CC BY-SA" if _STACK_EXCHANGE.search(_place(thread)) else None)


def _place(thread: Thread) -> str:
    return f"{thread.site or ''} {thread.url or ''}"[:500]
