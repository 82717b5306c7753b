"""The Bolt app. Each listener acknowledges at once, and leaves what may take long to a worker."""

import logging
import re
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import closing
from typing import Any

from pydantic import SecretStr
from slack_bolt import Ack, App, BoltContext, BoltRequest
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.signature import SignatureVerifier
from starlette.exceptions import HTTPException
from starlette.responses import Response

from fixbase.api.chat.search import STILL_LOOKING, TOO_SLOW, ChatSearch
from fixbase.api.chat.settings import ChatSettings
from fixbase.api.chat.slack.blocks import HELPED, NOT_HELPED, WITHDRAW, Json, message
from fixbase.api.chat.slack.handlers import SlackHandlers
from fixbase.api.chat.slack.workspace import Workspace, cause_of
from fixbase.api.http.limits import BoundedExecutor
from fixbase.api.http.problems import refusal_for
from fixbase.ingest.services.slack.messages import slack_text

DEADLINE_SECONDS = 2.4
SAVE_THREAD = "save_thread"

_ANYTHING = re.compile("")
_TYPED_SUBTYPES = (None, "file_share", "thread_broadcast")
_REMEMBERED_EVENTS = 10_000
_MAX_RECONNECT_SECONDS = 300
_log = logging.getLogger(__name__)
_bolt_log = logging.getLogger("fixbase.bolt")
_bolt_log.setLevel(logging.CRITICAL)  # its lines quote requests, and so pastes

Payload = dict[str, Any]


class Bot:
    def __init__(self, search: ChatSearch, settings: ChatSettings) -> None:
        self._search, self._settings, self._workspace = search, settings, Workspace(settings)
        self._workers = BoundedExecutor(8, 256)
        self._seen: OrderedDict[str, None] = OrderedDict()
        self._seen_lock = threading.Lock()
        self._app = app = App(
            name=_bolt_log.name,  # Bolt gives the logger of this name the level of `logger`
            logger=_bolt_log,
            client=WebClient(base_url=self._workspace.client.base_url, logger=_bolt_log),
            # Bolt would check the token with Slack inside the deadline, and a slash command needs none.
            authorize=lambda enterprise_id, team_id: AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id),
            process_before_response=True,
            request_verification_enabled=False,  # `handle` does it, before the body is parsed
            ignoring_self_events_enabled=False,  # `_on_event` judges every bot's message
        )
        app.command(_ANYTHING)(self._on_command)
        app.event(_ANYTHING)(self._on_event)
        app.action(re.compile(f"^({HELPED}|{NOT_HELPED}|{WITHDRAW})$"))(self._on_button)
        app.shortcut(SAVE_THREAD)(self._on_shortcut)
        app.error(_on_error)

    def handle(self, body: bytes, headers: dict[str, str], secret: SecretStr, search: ChatSearch) -> Response:
        if not SignatureVerifier(secret.get_secret_value()).is_valid_request(body, headers):
            raise HTTPException(401, "The signature is wrong or old. Check FIXBASE_SLACK_SIGNING_SECRET and the clock.")
        try:
            request = BoltRequest(body=body.decode(), headers=dict(headers), context={"search": search})
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise HTTPException(400, "The body is not one that Slack sends. Check what is sending it.") from None
        if not isinstance(request.body.get("event", {}), dict):
            raise HTTPException(400, "The event is not an object. Check what is sending it.")
        answer = self._app.dispatch(request)
        return Response(answer.body, answer.status, answer.first_headers())

    def listen(self, token: SecretStr, stop: threading.Event) -> None:
        """Socket Mode, until `stop`. Once connected, the client reconnects by itself."""
        with closing(SocketModeHandler(self._app, token.get_secret_value())) as handler:
            pause = 2
            while not self._connect(handler) and not stop.wait(pause):
                pause = min(2 * pause, _MAX_RECONNECT_SECONDS)
            stop.wait()

    def _connect(self, handler: SocketModeHandler) -> bool:
        try:
            handler.connect()
        except Exception as error:
            cause = cause_of(error) if isinstance(error, SlackApiError) else type(error).__name__
            _log.warning("Cannot connect to Slack (%s), and will retry. Check FIXBASE_SLACK_APP_TOKEN.", cause)
            return False
        return True

    def _on_command(self, ack: Ack, body: Payload, context: BoltContext) -> None:
        search, url = context.get("search", self._search), body.get("response_url", "")
        try:
            answer = search.searchers.submit(lambda: message(search.answer(slack_text(body.get("text", "")))))
            if wait([answer], DEADLINE_SECONDS).done:
                reply = answer.result()
            elif self._workspace.can_respond(url):
                self._later(lambda: self._workspace.respond(url, answer.result()))
                reply = message(STILL_LOOKING)
            else:
                reply = message(TOO_SLOW)
        except HTTPException as overload:
            reply = message(overload.detail)
        ack(response_type="ephemeral", **reply)  # in the channel, Slack would show the paste with its secrets

    def _on_event(self, event: Payload, body: Payload, context: BoltContext) -> None:
        if event.get("subtype") not in (*_TYPED_SUBTYPES, "bot_message"):
            return
        handlers, kind = self._handlers(body, context), event.get("type")
        is_invited = kind == "message" and event.get("channel") in self._settings.slack_channels
        if event.get("bot_id") or event.get("subtype") == "bot_message":
            # In a thread a bot only reports on its alert, and two bots could answer each other for ever.
            if not is_invited or event.get("thread_ts") not in (None, event.get("ts")):
                return
            job = handlers.answer_alert
        elif kind == "app_mention" or (kind == "message" and event.get("channel_type") == "im"):
            job = handlers.answer
        elif is_invited:
            job = handlers.volunteer
        else:
            return
        if not self._workspace.client.token:
            _log.warning("A Slack message was not answered. Set FIXBASE_SLACK_BOT_TOKEN.")
            return
        # This only saves the search when Slack retries. `_post_once` keeps replicas from answering twice.
        identity = f"{kind}:{event.get('channel')}:{event.get('ts')}"
        with self._seen_lock:
            if identity not in self._seen:
                self._later(job)
                self._seen[identity] = None
                if len(self._seen) > _REMEMBERED_EVENTS:
                    self._seen.popitem(last=False)

    def _on_button(self, ack: Ack, body: Payload, context: BoltContext) -> None:
        self._later(lambda: self._report(body, self._handlers(body, context).vote))
        ack()

    def _on_shortcut(self, ack: Ack, body: Payload, context: BoltContext) -> None:
        handlers = self._handlers(body, context)
        self._later(lambda: self._report(body, lambda: handlers.save(self._settings.slack_editors)))
        ack()

    def _handlers(self, body: Payload, context: BoltContext) -> SlackHandlers:
        return SlackHandlers(context.get("search", self._search), self._workspace, body)

    def _report(self, body: Payload, job: Callable[[], str | Json]) -> None:
        try:
            outcome = job()
        except Exception as error:
            outcome = refusal_for(error).detail
        self._workspace.respond(body.get("response_url", ""), message(outcome) if isinstance(outcome, str) else outcome)

    def _later(self, job: Callable[[], None]) -> None:
        def logged() -> None:
            try:
                job()
            except Exception as error:
                _on_error(error)

        self._workers.submit(logged)


def _on_error(error: Exception) -> None:
    if isinstance(error, SlackApiError):
        _log.warning("Slack refused a reply (%s). Check the bot token, its scopes and the channel.", cause_of(error))
    else:
        _log.error("A Slack request failed", exc_info=error)
