"""What the routes share, and the dependencies by which a route says who may call it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request

from fixbase.api.http.access import Access, Caller
from fixbase.api.http.limits import SMALL_BYTES, Lane
from fixbase.api.http.metrics import Metrics
from fixbase.api.http.settings import ServerSettings
from fixbase.kb.keys import Role
from fixbase.kb.knowledge_base import KnowledgeBase


class Site:
    def __init__(self, kb: KnowledgeBase, settings: ServerSettings) -> None:
        self.kb, self.settings = kb, settings
        self.access = Access(kb.keys, settings)
        self.searches = Lane(max(2, settings.search_processes), settings.search_queue, patience_seconds=15)
        # A long log takes a process for seconds, so the others are left to the short searches.
        self._long_searches = Lane(1, min(32, settings.search_queue), patience_seconds=60)
        self.uploads = Lane(1, 4, patience_seconds=300)
        self.metrics = Metrics(kb, lambda: self.searches.pending + self._long_searches.pending)

    def lane_for(self, size: int) -> Lane:
        """Long logs queue apart, so that they cannot hold up a pasted line."""
        return self.searches if size <= SMALL_BYTES else self._long_searches

    def portal_url(self, request: Request) -> str:
        """The portal's address from outside, with no last slash."""
        if self.settings.public_url:
            return self.settings.public_url
        scheme = "https" if request.headers.get("x-forwarded-proto") == "https" else "http"
        return f"{scheme}://{quote(request.headers.get('host', 'localhost'), safe=':[]')}"


@dataclass(frozen=True)
class Visit:
    request: Request
    site: Site
    caller: Caller

    @property
    def kb(self) -> KnowledgeBase:
        return self.site.kb


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def visit_of(request: Request) -> Visit:
    """The gate has identified the caller of every route that is not open."""
    return Visit(request, site_of(request), request.state.caller)


def _needing(role: Role | None) -> Callable[[Request], Awaitable[Visit]]:
    async def check(request: Request) -> Visit:
        visit = visit_of(request)
        if role:
            visit.caller.require(role)
        return visit

    return check


Anyone = Annotated[Visit, Depends(_needing(None))]  # anyone whom the gate lets in, anonymous readers too
Reader = Annotated[Visit, Depends(_needing("reader"))]
Editor = Annotated[Visit, Depends(_needing("editor"))]
Admin = Annotated[Visit, Depends(_needing("admin"))]
