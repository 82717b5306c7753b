"""What the bot does once Slack has had its acknowledgement, and so with no deadline."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fixbase.api.chat.search import ChatSearch
from fixbase.api.chat.slack.alerts import alert_in, runbook_for
from fixbase.api.chat.slack.blocks import HELPED, WITHDRAW, Json, message, receipt
from fixbase.api.chat.slack.workspace import Workspace, written
from fixbase.api.common.addresses import path_of
from fixbase.api.reply.model import Reply
from fixbase.api.reply.record_parts import title_of
from fixbase.ingest.pipeline import add_thread
from fixbase.ingest.readers.service_json import as_object, as_objects, as_text
from fixbase.ingest.services.slack.messages import Message, is_spoken, slack_thread
from fixbase.kb.exceptions import InputError, StoreError
from fixbase.kb.failures import find_failures

_LEADING_MENTION = re.compile(r"\A\s*+<@\w++(?:\|[^<>]*+)?>")
_WORD = re.compile(r"\w")
_MAX_LOOKED_BACK = 20
_MAX_WORDS_OF_A_NUDGE = 12
_JUST_BEFORE_SECONDS = 15 * 60


@dataclass(frozen=True)
class SlackHandlers:
    search: ChatSearch
    workspace: Workspace
    body: Message  # Slack's whole payload

    def answer(self) -> None:
        """A mention or a direct message."""
        event = self._part("event")
        try:
            answer = self.search.answer(self._question(event))
        except InputError as error:
            answer = str(error)
        self._post_once(event, answer)

    def volunteer(self) -> None:
        """A message in a channel that has opted in."""
        event = self._part("event")
        if self._own_user and f"<@{self._own_user}" in as_text(event.get("text")):
            return  # it arrives as a mention too
        try:
            reply = self.search.volunteer(self.workspace.paste(event))
        except InputError:
            return
        if reply:
            self._post_once(event, reply)

    def answer_alert(self) -> None:
        """Another bot's message in a channel that has opted in."""
        event = self._part("event")
        if not self._is_own(event) and (alert := alert_in(event)) and (reply := runbook_for(alert, self.search)):
            self._post_once(event, reply)

    def vote(self) -> str | Json:
        action = as_objects(self.body.get("actions"))[0]
        record_id, collection, solution_id, error = json.loads(action["value"])
        feedback, helped = self.search.service.kb.feedback, action["action_id"] == HELPED
        visible = [name for name in self.search.collections if name == collection]
        voter = f"slack:{self._part('team').get('id')}:{self._part('user').get('id')}"
        if action["action_id"] == WITHDRAW:
            feedback.withdraw(record_id, solution_id, voter=voter, error=error, collections=visible)
            return "Your vote is withdrawn."
        feedback.vote(record_id, solution_id, helped=helped, voter=voter, error=error, collections=visible)
        text = "Thanks. That helps the next person find it." if helped else "Thanks. It will rank lower for this error."
        return receipt(text, action["value"])

    def save(self, editors: Sequence[str] | None) -> str:
        """The thread of the message on which the shortcut was used."""
        user, channel, chosen = self._part("user"), self._part("channel"), self._part("message")
        if editors is not None and user.get("id") not in editors:
            raise InputError("Only some people may save threads here. Ask one of them, or whoever runs fixbase.")
        if not self.workspace.client.token:
            raise InputError("I cannot read threads. Set FIXBASE_SLACK_BOT_TOKEN on the server.")
        everything = self.workspace.thread(channel["id"], chosen.get("thread_ts") or chosen["ts"])
        messages = everything[:1] + [each for each in everything[1:] if is_spoken(each) and not each.get("bot_id")]
        if len(messages) < 2:
            raise InputError("Nobody has replied in this thread yet. Reply with the fix, then save it.")
        names = self.workspace.names(as_text(each.get("user")) for each in messages)
        thread = slack_thread(messages, channel["id"], channel_name=channel.get("name"), names=names)
        for reply in thread.answers:
            if reply.id == chosen["ts"]:  # choosing a reply says that it is the fix
                reply.accepted = True
        actor = f"{user.get('username') or user.get('name') or user.get('id')} (Slack)"
        record = add_thread(
            self.search.service.kb, thread, collection=self.search.collections[0], source="slack", actor=actor
        )
        place = self.search.portal_url + path_of(record) if self.search.portal_url else record.id
        advice = "" if record.solutions else "\nNo reply reads as a fix. Use the shortcut on the one that is."
        return f"Saved “{title_of(record)}” in the collection {record.collection}: {place}{advice}"

    @property
    def _own_user(self) -> str:
        return next((as_text(each.get("user_id")) for each in as_objects(self.body.get("authorizations"))), "")

    def _part(self, name: str) -> Message:
        return as_object(self.body.get(name))

    def _question(self, event: Message) -> str:
        paste = self.workspace.paste(self._without_mention(event))
        if not _WORD.search(paste):
            if event.get("files"):
                raise InputError("I can read only text. Paste the error, or attach the log itself.")
            earlier = self._above(event)
            said = map(written, earlier if event.get("thread_ts") else [])
            return self._error_in(earlier) or next(filter(_WORD.search, said), "")
        # A few words with no error and no answer of their own, such as "any idea?", are about the error above.
        if len(paste.split()) <= _MAX_WORDS_OF_A_NUDGE and not find_failures(paste, 1):
            with suppress(InputError):  # where the thread cannot be read, the words are all there is
                if (error := self._error_in(self._above(event))) and not self.search.has_match(paste):
                    return error
        return paste

    def _without_mention(self, event: Message) -> Message:
        text, own = as_text(event.get("text")), re.escape(self._own_user)
        text = re.sub(rf"<@{own}(?:\|[^<>]*+)?>", "", text) if own else _LEADING_MENTION.sub("", text)
        return {**event, "text": text.lstrip(" :,")}

    def _above(self, event: Message) -> list[Message]:
        """The earlier messages of its thread, nearest first. Outside a thread, those of a channel just before it."""
        if event.get("thread_ts"):
            messages = self.workspace.thread(event["channel"], event["thread_ts"])[::-1]
        elif event.get("channel_type") == "im":  # the error there has had its answer
            messages = []
        else:
            messages = self.workspace.just_before(event["channel"], event["ts"], _JUST_BEFORE_SECONDS)
        earlier = [each for each in messages if float(each["ts"]) < float(event["ts"]) and not self._is_own(each)]
        return list(map(self._without_mention, earlier))

    def _error_in(self, earlier: list[Message]) -> str:
        """The nearest message that holds an error. It tries the latest few, then the one that opened the thread."""
        pastes = map(self.workspace.paste, [*earlier[:_MAX_LOOKED_BACK], *earlier[_MAX_LOOKED_BACK:][-1:]])
        return next((paste for paste in pastes if find_failures(paste, 1)), "")

    def _is_own(self, other: Message) -> bool:
        own = (("user", self._own_user), ("app_id", self.body.get("api_app_id")))
        return any(value and other.get(name) == value for name, value in own)

    def _post_once(self, event: Message, answer: Reply | str) -> None:
        """Marks the event as handled only now, so that Slack's retry is answered if the first try crashed earlier."""
        try:
            is_first = self.search.service.kb.leases.first_time(f"slack:{event['channel']}:{event['ts']}")
        except StoreError:  # better to answer twice than never
            is_first = True
        if is_first:
            thread = event.get("thread_ts") or (None if event.get("channel_type") == "im" else event["ts"])
            self.workspace.post(event["channel"], thread, message(answer))
