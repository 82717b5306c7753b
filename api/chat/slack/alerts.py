"""Answers an alerting bot's message, whose title and its links stand in attachments, fields and buttons."""

import re
from collections.abc import Iterator

from fixbase.api.chat.search import ChatSearch
from fixbase.api.reply.model import Reply
from fixbase.ingest.readers.service_json import as_object, as_objects, as_text
from fixbase.ingest.services.slack.messages import Message, slack_text
from fixbase.kb.failures.alerts import alerts_in
from fixbase.kb.filters import Filters

_LABELLED_LINK = re.compile(r"<(https?://[^<>|\s]++)\|([^<>]*+)>")


def alert_in(message: Message) -> str | None:
    """The message as a paste, with each link after its label, if it announces an alert that is firing."""
    markup = "\n".join(dict.fromkeys(filter(None, _texts(message))))
    text = slack_text(_LABELLED_LINK.sub(r"\2 (\1)", markup))
    return text if any(alert.is_firing for alert in alerts_in(text)) else None


def runbook_for(alert: str, search: ChatSearch) -> Reply | None:
    """Nobody asked, so only the alert's own runbook is offered. An alert that has none is filed as a gap."""
    found = search.service.search(alert, 1, Filters(collections=search.collections), visible=search.collections)
    return Reply.of(found, search.portal_url) if found.alert and found.alert.found_by else None


def _texts(message: Message) -> Iterator[str]:
    """Titles come first, since the text above them is often only a list of people to wake."""
    attachments = [each for each in as_objects(message.get("attachments")) if "from_url" not in each]
    for attachment in attachments:
        yield _linked(attachment.get("title"), attachment.get("title_link"))
    yield as_text(message.get("text"))
    for part in (message, *attachments):
        yield from (as_text(part.get(name)) for name in ("pretext", "text"))
        yield from (f"{as_text(it.get('title'))}: {as_text(it.get('value'))}" for it in as_objects(part.get("fields")))
        yield from (_linked(button.get("text"), button.get("url")) for button in as_objects(part.get("actions")))
        for block in as_objects(part.get("blocks")):
            for element in (
                block,
                as_object(block.get("accessory")),
                *as_objects(block.get("fields")),
                *as_objects(block.get("elements")),
            ):
                text = element.get("text")
                yield _linked(as_object(text).get("text", text), element.get("url"))
    yield from (as_text(each.get("fallback")) for each in attachments if not each.get("title"))


def _linked(label: object, url: object) -> str:
    return f"{as_text(label)} ({as_text(url)})" if url else as_text(label)
