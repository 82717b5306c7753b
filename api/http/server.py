"""Runs the app on a socket, with the background work, until a signal ends it."""

import errno
import signal
import socket
import threading

import uvicorn

from fixbase.api.http.access import CREATE_A_KEY, is_loopback
from fixbase.api.http.app import create_app
from fixbase.api.http.settings import ServerSettings
from fixbase.ingest.sync import run_due_syncs
from fixbase.kb.exceptions import FixbaseError, InputError
from fixbase.kb.knowledge_base import KnowledgeBase
from fixbase.kb.progress import logger

_GRACE_SECONDS = 25  # under the 30 that Kubernetes and most supervisors allow
_KEEP_ALIVE_SECONDS = 75  # over the 60 of common proxies, so that they are the ones to close
_SYNC_EVERY_SECONDS = 60


def run_server(kb: KnowledgeBase, settings: ServerSettings, host: str, port: int) -> None:
    has_keys = kb.keys.exist()
    if not has_keys and not is_loopback(host):
        raise InputError(f"With no key, anyone who can reach {host or 'this machine'} could edit. {CREATE_A_KEY}")
    config = uvicorn.Config(
        create_app(kb, settings),
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,  # access control needs the peer's own address
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server, stop = uvicorn.Server(config), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again once requests have finished
        signal.signal(number, server.handle_exit)
    with _listening(host, port) as listener:
        kb.follow(settings.search_processes)
        chores = threading.Thread(target=_do_chores, args=(kb, stop), daemon=True)
        chores.start()
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}{settings.prefix}/"
        logger.info("Serving on %s%s", address, "" if has_keys else " (no key yet, so to this machine only)")
        try:
            server.run([listener])
        finally:
            stop.set()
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


def _do_chores(kb: KnowledgeBase, stop: threading.Event) -> None:
    pause = 2.0
    while not stop.wait(pause):
        pause = _SYNC_EVERY_SECONDS
        try:
            kb.gaps.expire()
            run_due_syncs(kb, stop)
        except Exception as error:
            logger.warning(
                "Background work failed and will be retried: %s", error, exc_info=not isinstance(error, FixbaseError)
            )
