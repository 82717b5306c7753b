"""Puts the server together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Match

from fixbase.api import portal
from fixbase.api.chat import chat_router
from fixbase.api.http import curation, logs, operations, problems, records, search
from fixbase.api.http.description import DescribedApp
from fixbase.api.http.middleware import METHODS, AuthMiddleware, LoggingMiddleware
from fixbase.api.http.settings import ServerSettings
from fixbase.api.http.site import Site
from fixbase.api.mcp import mount_mcp
from fixbase.kb.knowledge_base import KnowledgeBase


def create_app(kb: KnowledgeBase, settings: ServerSettings) -> FastAPI:
    app = DescribedApp(
        title="fixbase",
        summary="Paste an error, or a whole failed log, and get the fix that worked.",
        version=version("fixbase"),
        servers=[{"url": settings.prefix}] if settings.prefix else None,
        docs_url=None,  # both pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.site = site = Site(kb, settings)
    for router in (search.router, operations.router, records.router, curation.router):
        app.include_router(router)
    app.include_router(chat_router(site))
    mount_mcp(app)
    for router in portal.ROUTERS:
        app.include_router(router, include_in_schema=False)
    for kind in problems.EXPECTED:
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(AuthMiddleware, site=site, refuse=_refuse)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=METHODS,
            allow_headers=["Authorization", "Content-Type"],
            expose_headers=["Retry-After", "X-Request-Id"],
        )
    app.add_middleware(LoggingMiddleware, site=site)  # the last added is the outermost
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    refusal = problems.refusal_for(error)
    if refusal.status_code == 405:  # the router names only the methods of the first route that fits the path
        refusal.headers = {"Allow": ", ".join(method for method in METHODS if _takes(request, method))}
    if "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/v1/"):
        return portal.error_page(request, refusal)
    return problems.problem_response(refusal, logs.request_id.get())


def _takes(request: Request, method: str) -> bool:
    return any(route.matches({**request.scope, "method": method})[0] == Match.FULL for route in request.app.routes)
