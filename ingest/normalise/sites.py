"""What the site of a thread says about its replies and its licence."""

import re

from fixbase.ingest.threads import Thread, ThreadKind

_STACK_EXCHANGE = re.compile(
    r"\b(?:stackoverflow|stackexchange|serverfault|superuser|askubuntu)\.com\b|\bmathoverflow\.net\b"
)
_TRACKER = re.compile(r"github\.com|gitlab|jira|bugzilla|youtrack|atlassian\.net|/issues/\d|/browse/[A-Z]|\bbugs\.")
_FORUM = re.compile(r"discuss|discourse|forum|community|reddit|/t/|viewtopic|/threads/")
_HOST = re.compile(r"(?:[a-z0-9-]{1,63}\.){1,5}(?:com|org|net|dev|(?!md|[gx]z)[a-z]{2})")


def kind_of(thread: Thread) -> ThreadKind | None:
    """A declared kind wins. Without one, the address and the replies decide, if they can."""
    if thread.kind:
        return thread.kind
    place = _place(thread)
    if _is_tracker(place):
        return "tracker"
    if _STACK_EXCHANGE.search(place):
        return "qa"
    if thread.resolution:
        return "ticket"
    converses = any(
        answer.by_asker or answer.reply_to or (thread.author and answer.author == thread.author)
        for answer in thread.answers
    )
    return "forum" if converses or _FORUM.search(place) else None


def upgraded(thread: Thread) -> Thread:
    """A thread that normaliser 1 stored. It had no kind for trackers, and its readers called them forums."""
    return (
        thread.model_copy(update={"kind": "tracker"})
        if thread.kind == "forum" and _is_tracker(_place(thread))
        else thread
    )


def _is_tracker(place: str) -> bool:
    """True for "github.com/acme/svc/issues/7", but not for "forum.gitlab.com" or a GitHub discussion."""
    host = place.replace("://", " ").partition("/")[0]
    return bool(_TRACKER.search(place)) and not _FORUM.search(host) and "/discussions/" not in place


def base_of(thread: Thread) -> str | None:
    """The address of the thread's site, if that names a host. "faq.md" is a file, although .md is a domain."""
    return f"https://{thread.site}/" if _HOST.fullmatch(thread.site or "") else None


def licence_of(thread: Thread) -> str | None:
    """Everything on Stack Exchange is under some version of CC BY-SA, whether or not an export says so."""
    return thread.licence or ("CC BY-SA" if _STACK_EXCHANGE.search(_place(thread)) else None)


def _place(thread: Thread) -> str:
    return f"{thread.site or ''} {thread.url or ''}"[:500]
