"""What the routes share, and the dependencies by which a route says who may call it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

from fastapi import Depends, Request

from fixbase.api.common.searching import SearchService
from fixbase.api.common.syncing import BackgroundSyncs
from fixbase.api.http.access import Access, Caller
from fixbase.api.http.limits import SMALL_BYTES, BoundedExecutor, RateLimiter
from fixbase.api.http.metrics import Metrics
from fixbase.api.http.settings import ServerSettings
from fixbase.kb.admin.keys import Role
from fixbase.kb.knowledge_base import KnowledgeBase

if TYPE_CHECKING:
    from fixbase.api.http.oidc.provider import Provider

_SIGN_IN_STEPS_A_MINUTE = 600


class Site:
    def __init__(self, kb: KnowledgeBase, settings: ServerSettings) -> None:
        self.kb, self.settings = kb, settings
        self.access = Access(kb.keys, settings)
        self.provider: Provider | None = None
        if settings.oidc_issuer:
            from fixbase.api.http.oidc import provider

            self.provider = provider.Provider(settings)
        self.sign_in_rates = RateLimiter(min(settings.rate_limit, _SIGN_IN_STEPS_A_MINUTE))
        self.searches = BoundedExecutor(max(2, settings.search_processes), settings.search_queue, max_wait_seconds=15)
        # A long log takes a process for seconds, so the others are left to the short searches.
        self._long_searches = BoundedExecutor(1, min(32, settings.search_queue), max_wait_seconds=60)
        self.syncs = BackgroundSyncs(kb)
        self.uploads = BoundedExecutor(1, 4, max_wait_seconds=300)
        self.metrics = Metrics(kb, lambda: self.searches.pending + self._long_searches.pending)
        self.service = SearchService(kb, self.metrics.count_search)

    def executor_for(self, size: int) -> BoundedExecutor:
        """Long logs queue apart, so that they cannot hold up a pasted line."""
        return self.searches if size <= SMALL_BYTES else self._long_searches

    def portal_url(self, request: Request) -> str:
        """The portal's address from outside, with no last slash."""
        if self.settings.public_url:
            return self.settings.public_url
        scheme = "https" if request.headers.get("x-forwarded-proto") == "https" else "http"
        return f"{scheme}://{quote(request.headers.get('host', 'localhost'), safe=':[]')}"


@dataclass(frozen=True)
class RequestContext:
    request: Request
    site: Site
    caller: Caller

    @property
    def kb(self) -> KnowledgeBase:
        return self.site.kb


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def context_of(request: Request) -> RequestContext:
    """AuthMiddleware has identified the caller of every route that is not open."""
    return RequestContext(request, site_of(request), request.state.caller)


def _needing(role: Role | None) -> Callable[[Request], Awaitable[RequestContext]]:
    async def check(request: Request) -> RequestContext:
        context = context_of(request)
        if role:
            context.caller.require(role)
        return context

    return check


Anyone = Annotated[RequestContext, Depends(_needing(None))]  # anyone whom AuthMiddleware lets in, anonymous readers too
Reader = Annotated[RequestContext, Depends(_needing("reader"))]
Editor = Annotated[RequestContext, Depends(_needing("editor"))]
Admin = Annotated[RequestContext, Depends(_needing("admin"))]
