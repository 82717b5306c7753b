"""Puts the API, the portal, chat and MCP together, and serves them until a signal ends it."""

import errno
import signal
import socket
import threading
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Request, Response
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Match

from fixbase.api import portal
from fixbase.api.chat import chat_router
from fixbase.api.ci import ci_router
from fixbase.api.ci.digest import Digest
from fixbase.api.ci.settings import CiSettings
from fixbase.api.http import alerts, curation, logs, operations, problems, records, runs, search, sources
from fixbase.api.http.access import CREATE_A_KEY
from fixbase.api.http.connections import KEEP_ALIVE_SECONDS, Connection
from fixbase.api.http.description import DescribedApp
from fixbase.api.http.hosts import is_loopback
from fixbase.api.http.middleware import METHODS, AuthMiddleware, LoggingMiddleware
from fixbase.api.http.settings import ServerSettings
from fixbase.api.http.site import Site
from fixbase.api.mcp import mount_mcp
from fixbase.ingest.sync import run_due_syncs
from fixbase.kb.exceptions import InputError
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.progress import logger
from fixbase.kb.system.background import repeat
from fixbase.kb.system.posix import raise_open_file_limit

_GRACE_SECONDS = 25  # under the 30 that Kubernetes and most supervisors allow
_SYNC_EVERY_SECONDS = 60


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
    for router in (search.router, alerts.router, operations.router, records.router, curation.router, sources.router):
        app.include_router(router)
    app.include_router(chat_router(site))
    app.include_router(runs.router)
    app.include_router(ci_router(site))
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
        await portal.read_refused_form(request)
        return portal.error_page(request, refusal)
    return problems.problem_response(refusal, logs.request_id.get())


def _takes(request: Request, method: str) -> bool:
    return any(route.matches({**request.scope, "method": method})[0] == Match.FULL for route in request.app.routes)


def run_server(kb: KnowledgeBase, settings: ServerSettings, host: str, port: int) -> None:
    is_locked = kb.keys.exist() or bool(settings.oidc_issuer)
    if not is_locked and not is_loopback(host):
        raise InputError(f"With no key, anyone who can reach {host or 'this machine'} could edit. {CREATE_A_KEY}")
    raise_open_file_limit()
    app = create_app(kb, settings)
    config = uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,  # access control needs the peer's own address
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server, stop = uvicorn.Server(config), app.state.site.syncs.stop
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again once requests have finished
        signal.signal(number, server.handle_exit)
    with _listening(host, port) as listener:
        kb.follow(settings.search_processes)
        digest = Digest(kb, CiSettings.load(), settings.public_url)
        chores = threading.Timer(2, repeat, (lambda: _do_chores(kb, digest, stop), _SYNC_EVERY_SECONDS, stop))
        chores.daemon = True
        chores.start()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}{settings.prefix}/"
        logger.info("Serving on %s%s", address, "" if is_locked else " (no key yet, so to this machine only)")
        try:
            server.run([listener])
        finally:
            stop.set()
            chores.cancel()
            chores.join(timeout=3)  # a sync saves its place as it goes, so it is safe to abandon


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048, dualstack_ipv6=host == "::")
    except (OSError, ValueError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Stop what holds it, or pass another --port.") from error
        raise InputError(f"Cannot listen on {host}:{port}: {error}. Check --host and --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _do_chores(kb: KnowledgeBase, digest: Digest, stop: threading.Event) -> None:
    kb.gaps.expire()
    kb.worth.expire()
    kb.runs.expire()
    kb.failures.refresh_fixes()
    digest.send_if_due()
    run_due_syncs(kb, stop)
