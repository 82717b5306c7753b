"""What the bot reads from Slack and writes to it."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import httpx
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from fixbase.api.chat.search import belongs_to, post_late
from fixbase.api.chat.settings import ChatSettings
from fixbase.api.common.pastes import NotTextError, log_text
from fixbase.ingest.readers.service_json import as_object, as_objects, as_text
from fixbase.ingest.services.slack.blocks import texts_of
from fixbase.ingest.services.slack.messages import Message, display_name, slack_text
from fixbase.kb.exceptions import InputError, LimitError
from fixbase.kb.failures import find_failures

_MAX_FILES = 3
_MAX_FILE_BYTES = 10 * 1024 * 1024
_MAX_REDIRECTS = 4
_MAX_PAGES = 10
_MAX_NAMES = 30
_MAX_JUST_BEFORE = 3
_log = logging.getLogger(__name__)


class Workspace:
    def __init__(self, settings: ChatSettings) -> None:
        self._api = settings.slack_api_url.rstrip("/") + "/"
        token = settings.slack_bot_token and settings.slack_bot_token.get_secret_value()
        # No retry after a lost connection: the message may have been posted.
        self.client = WebClient(token or None, self._api, timeout=15, retry_handlers=[RateLimitErrorRetryHandler(2)])

    def post(self, channel: str, thread: str | None, message: dict[str, Any]) -> None:
        self.client.chat_postMessage(
            channel=channel, thread_ts=thread, unfurl_links=False, unfurl_media=False, **message
        )

    def can_respond(self, url: str) -> bool:
        return belongs_to(url, self._api)

    def respond(self, url: str, message: dict[str, Any]) -> None:
        """Seen only by the person who used the command, button or shortcut."""
        if self.can_respond(url):
            post_late(url, {"response_type": "ephemeral", "replace_original": False, **message})
        else:
            _log.warning("A reply was not sent, as its address is not Slack's. Check FIXBASE_SLACK_API_URL.")

    def thread(self, channel: str, start: str) -> list[Message]:
        messages: dict[str, Message] = {}  # each page repeats the first
        try:
            pages = self.client.conversations_replies(channel=channel, ts=start, limit=200)
            for _, page in zip(range(_MAX_PAGES), pages, strict=False):
                messages |= {as_text(each.get("ts")): each for each in as_objects(page.get("messages"))}
        except SlackApiError as error:
            raise InputError(f"I cannot read this thread ({cause_of(error)}). Invite me to the channel.") from error
        return list(messages.values())

    def just_before(self, channel: str, moment: str, seconds: int) -> list[Message]:
        """The channel's last few messages within `seconds` before that one, newest first. None if it cannot be read."""
        oldest = f"{float(moment) - seconds:.6f}"
        try:
            page = self.client.conversations_history(
                channel=channel, latest=moment, oldest=oldest, limit=_MAX_JUST_BEFORE
            )
        except SlackApiError:
            return []
        return [*as_objects(page.get("messages"))]

    def names(self, users: Iterable[str]) -> dict[str, str]:
        names = {}
        for user in list(dict.fromkeys(filter(None, users)))[:_MAX_NAMES]:
            with suppress(SlackApiError):  # a record is worth having without its authors' names
                found = as_object(self.client.users_info(user=user).get("user"))
                names[user] = display_name(as_object(found.get("profile"))) or display_name(found)
        return names

    def paste(self, message: Message) -> str:
        """The attached logs come first, so that the line numbers are theirs.

        Words that only point at a picture, such as "any idea?", are no paste.
        """
        logs = [self._log_in(file) for file in as_objects(message.get("files"))[:_MAX_FILES]]
        if logs and not any(logs) and not find_failures(written(message), 1):
            return ""
        return "\n".join(filter(None, [*logs, written(message)]))

    def _log_in(self, file: Message) -> str:
        url = as_text(file.get("url_private_download") or file.get("url_private"))
        # The download sends the bot's token, so only files on Slack's own hosts are fetched.
        if not belongs_to(url, self._api) or as_text(file.get("mimetype")).startswith(("image/", "video/", "audio/")):
            return ""
        try:
            content = self._download(url)
        except httpx.HTTPError as error:
            raise InputError(
                "I cannot fetch the attached file. Check that the app has the files:read scope."
            ) from error
        try:
            return log_text(content)
        except NotTextError:
            return ""

    def _download(self, url: str) -> bytes:
        """Enterprise Grid redirects to files-origin.slack.com, which needs the token that httpx would drop there."""
        headers, content = {"Authorization": f"Bearer {self.client.token}"}, bytearray()
        for _ in range(_MAX_REDIRECTS):
            with httpx.stream("GET", url, headers=headers, timeout=30) as reply:
                onward = reply.next_request and reply.next_request.url
                # A redirect with `redir` leads to the sign-in page, which must not be taken for the log.
                if onward and belongs_to(url := str(onward), self._api) and "redir" not in onward.params:
                    continue
                for chunk in reply.raise_for_status().iter_bytes():
                    content += chunk
                    if len(content) > _MAX_FILE_BYTES:
                        raise LimitError("An attached log may hold 10 MiB. Attach its end, or gzip it.")
                return bytes(content)
        raise httpx.TooManyRedirects("Slack kept redirecting.")


def written(message: Message) -> str:
    """As typed. Bots that report a failed build put their text in attachments or blocks."""
    return slack_text("\n".join(texts_of(message)))


def cause_of(error: SlackApiError) -> str:
    return as_text(as_object(getattr(error.response, "data", None)).get("error")) or "no reason given"
