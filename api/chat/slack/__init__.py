"""Slack, over HTTP and Socket Mode. It needs the `slack` extra, which is imported only once a secret is set."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.exceptions import HTTPException

from fixbase.api.chat.search import ChatSearch, switched_off
from fixbase.api.chat.settings import ChatSettings
from fixbase.api.http.limits import BoundedExecutor

_NEEDS_BOLT = "Slack needs a package that is not installed. Install fixbase with its extra: fixbase[slack]."
_log = logging.getLogger(__name__)


def slack_router(search: ChatSearch, settings: ChatSettings) -> APIRouter:
    bot = None
    if settings.slack_signing_secret or settings.slack_app_token:
        if find_spec("slack_bolt"):
            from fixbase.api.chat.slack.bot import Bot

            bot = Bot(search, settings)
        else:
            _log.warning(_NEEDS_BOLT)

    @asynccontextmanager
    async def socket_mode(app: FastAPI) -> AsyncIterator[None]:
        stop = threading.Event()
        if bot and settings.slack_app_token:
            threading.Thread(target=bot.listen, args=(settings.slack_app_token, stop), daemon=True).start()
        yield
        stop.set()

    router, executor = APIRouter(lifespan=socket_mode), BoundedExecutor(32, 64, max_wait_seconds=3)

    @router.post("/chat/slack")
    async def slack(request: Request) -> Response:
        if not (secret := settings.slack_signing_secret):
            raise switched_off("FIXBASE_SLACK_SIGNING_SECRET")
        if not bot:
            raise HTTPException(501, _NEEDS_BOLT)
        body, here = await request.body(), search.reached_by(request)
        return await executor.run(lambda: bot.handle(body, dict(request.headers), secret, here))

    return router
