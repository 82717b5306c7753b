"""The solved threads of Slack channels, through the Web API.

A reply does not move its thread in a channel's history, so a sync lists the past again and compares each thread's
version. It goes back 30 days, and to the beginning when a review is due.
"""

import re
import time
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from typing import Any

from pydantic import Field

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import (
    BaseUrl,
    Event,
    Removed,
    Restricted,
    Run,
    Target,
    TokenEnv,
    converted,
    source_name,
)
from fixbase.ingest.connectors.http import Http, Reply, TryAgain
from fixbase.ingest.connectors.watermark import DAY, LOOK_BACK, review_is_due
from fixbase.ingest.ids import digest
from fixbase.ingest.normalise import normalise
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers.service_json import Json, as_object, as_objects, as_text, names
from fixbase.ingest.services.slack.messages import display_name, is_spoken, slack_thread
from fixbase.ingest.threads import Skipped, Thread
from fixbase.kb.exceptions import InputError, LimitError, SyncError

PUBLIC_API = "https://slack.com/api"
WATCHED_FOR = 7 * DAY
_PACE = ((50, 60.0),)  # Tier 3
_CHECK_MARKS = ["white_check_mark", "heavy_check_mark", "ballot_box_with_check"]
_CHANNEL_ID = re.compile(r"[CG][A-Z0-9]{6,}")
_PASSING_ERRORS = ("ratelimited", "internal_error", "fatal_error", "service_unavailable", "request_timeout")


class Options(connectors.Options):
    reaction: list[str] = Field(_CHECK_MARKS, description="The emoji that marks a thread solved, if not a check mark.")
    token_env: TokenEnv
    restricted: Restricted
    base_url: BaseUrl


class _SlackError(SyncError):
    """A reply with `ok: false`."""

    def __init__(self, message: str, reply: Json) -> None:
        super().__init__(message)
        self.code, self.scopes = reply.get("error"), as_text(reply.get("provided")).split(",")


def check(target: str, options: Options) -> Target:
    channels = [name.lstrip("#").rpartition("/archives/")[2] for name in re.split(r"[,\s]+", target) if name]
    if not channels or not all(re.fullmatch(r"[\w.-]{1,80}", name) for name in channels):
        raise InputError("Name the channels, with commas between them, such as help,deploys. Ids work too.")
    return Target(",".join(channels), source_name("-".join(["slack", *channels])))


def probe(run: Run) -> str:
    with _Slack(run) as slack:
        workspace = slack.call("auth.test")
        channels = [slack.readable(name) for name in run.source.target.split(",")]
        for channel in channels:
            slack.call("conversations.history", channel=channel["id"], limit=1)  # needs a scope of its own
        return slack.shown(f"{', '.join('#' + it['name'] for it in channels)} in {workspace.get('team')}")


def changes(run: Run) -> Iterator[Event]:
    with _Slack(run) as slack:
        yield from slack.changes()


class _Slack(Http):
    def __init__(self, run: Run) -> None:
        self._run, self._options = run, Options.of(run)
        base = self._options.base_url or PUBLIC_API
        token = run.token("FIXBASE_SLACK_BOT_TOKEN") if base == PUBLIC_API else run.token()
        if not token:
            raise SyncError("Slack needs a bot token. Name the variable that holds it with --token-env.")
        super().__init__(base, run.stop, headers={"Authorization": f"Bearer {token}"}, token=token, pace=_PACE)
        self._cursor: Json = {"ids": {}, "channels": {}} | deepcopy(run.source.cursor)
        self._stored = set(run.stored_ids)
        self._people: dict[str, str] = {}
        self._may_name_people = True

    def call(self, method: str, **params: Any) -> Json:
        given = {name: value for name, value in params.items() if value}
        reply = as_object(self.request(f"/{method}", given, check=_check_reply).data)
        if reply["ok"]:
            return reply
        error, needed = self.shown(reply.get("error")), self.shown(as_text(reply.get("needed")))
        remedy = (
            f"Give the app the scope {needed}, and reinstall it" if needed else "Check the bot's token and channels"
        )
        raise _SlackError(f"Slack answered {error} to {method}. {remedy}.", reply)

    def _pages(self, method: str, key: str, **params: Any) -> Iterator[list[Json]]:
        used = [""]
        while True:
            reply = self.call(method, limit=200, cursor=used[-1], **params)
            yield as_objects(reply[key])
            if not (following := as_text(as_object(reply.get("response_metadata")).get("next_cursor"))):
                return
            if following in used:
                raise SyncError("Slack gave the same page twice, so its list is incomplete. Sync again later.")
            used.append(following)

    def changes(self) -> Iterator[Event]:
        team = self.call("auth.test").get("team_id")
        # A token of another workspace sees none of the channels either, and that must remove nothing.
        is_same_team = self._cursor.setdefault("team", team) == team and "team" in self._run.source.cursor
        for channel in sorted({name.partition(":")[2].partition("/")[0] for name in self._stored}):
            if not self._options.restricted and self._info(channel).get("is_private", is_same_team):
                ids = [name for name in self._stored if name.startswith(f"slack:{channel}/")]
                yield Removed(sorted(ids), restricted=True)
                self._cursor["channels"].pop(channel, None)
                yield self._checkpoint()
        faults = []
        for name in self._run.source.target.split(","):
            try:
                found = self.readable(name)
            except InputError as error:  # the other channels are still read
                faults.append(str(error))
                continue
            state = self._cursor["channels"].setdefault(found["id"], {"threads": {}, "reviewed": 0, "messages": 0})
            if "scan" in state:  # that an earlier sync did not finish
                yield from self._scan(found, state)
            is_review = review_is_due(state["reviewed"], state["messages"])
            oldest = 0 if is_review else state["scanned"] - LOOK_BACK
            # Given `oldest` without `latest`, Slack would start from the old end.
            latest = f"{time.time() + DAY:.6f}"
            state["scan"] = {"began": time.time(), "oldest": oldest, "latest": latest, "messages": 0}
            yield from self._scan(found, state)
        if faults:
            raise SyncError(" ".join(faults))

    def readable(self, name: str) -> Json:
        """The channel of that name or id. Its id is kept, so that it is still found after a rename."""
        known = name if _CHANNEL_ID.fullmatch(name) else self._cursor["ids"].get(name) or self._find(name)
        channel = self._info(known) if known else {}
        if "id" not in channel or (channel.get("is_private") and not self._options.restricted):
            raise InputError(f"Slack shows no channel {name}. A private one needs --restricted, and the bot in it.")
        if not channel.get("is_member"):
            raise InputError(f"The bot is not in the channel {name}. Invite it there with /invite.")
        self._cursor["ids"][name] = known
        return channel

    def _find(self, name: str) -> str | None:
        types = "public_channel,private_channel" if self._options.restricted else "public_channel"
        channels = (channel for page in self._pages("conversations.list", "channels", types=types) for channel in page)
        return next((channel["id"] for channel in channels if channel.get("name") == name.lower()), None)

    def _info(self, channel: str) -> Json:
        """Empty if the token does not see it."""
        try:
            return {"is_private": False} | as_object(self.call("conversations.info", channel=channel)["channel"])
        except _SlackError as error:
            if error.code == "channel_not_found":
                return {}
            if error.code == "missing_scope" and "channels:read" in error.scopes:  # so it is groups:read that it lacks
                return {"is_private": True}
            raise

    def _scan(self, channel: Json, state: Json) -> Iterator[Event]:
        """Goes back through the history from `latest`, which it moves as it goes."""
        scan, versions = state["scan"], state["threads"]
        prefix = f"slack:{channel['id']}/"
        known = {name.removeprefix(prefix) for name in self._stored if name.startswith(prefix)} | set(versions)
        window = {"oldest": scan["oldest"] and f"{scan['oldest']:.6f}", "latest": scan["latest"]}
        for page in filter(None, self._pages("conversations.history", "messages", channel=channel["id"], **window)):
            threads = {it["ts"]: it for it in page if it.get("reply_count") and is_spoken(it)}
            for started, opening in threads.items():
                if versions.get(started) != (version := _version(opening)):
                    yield from self._thread(channel, started)
                    versions[started] = version
                    yield self._checkpoint()
            # Only a gap between messages is a deletion. Slack's retention hides the oldest ones, and their fixes stay.
            oldest, latest = min((it["ts"] for it in page), key=float), float(scan["latest"])
            if gone := [it for it in known - threads.keys() if float(oldest) <= float(it) < latest]:
                yield Removed(sorted(prefix + started for started in gone))
                for started in gone:
                    versions.pop(started, None)
            scan["latest"], scan["messages"] = oldest, scan["messages"] + len(page)
            yield self._checkpoint()
        state["scanned"] = state.pop("scan")["began"]
        if not scan["oldest"]:
            state["reviewed"], state["messages"] = scan["began"], scan["messages"]
        yield self._checkpoint()

    def _checkpoint(self) -> Checkpoint:
        channels = {
            channel: {name: dict(value) if isinstance(value, dict) else value for name, value in state.items()}
            for channel, state in self._cursor["channels"].items()
        }
        return Checkpoint(self._cursor | {"ids": dict(self._cursor["ids"]), "channels": channels})

    def _thread(self, channel: Json, started: str) -> Iterator[Event]:
        name, place = f"slack:{channel['id']}/{started}", f"#{channel['name']}, thread {started}"
        try:
            pages = list(self._pages("conversations.replies", "messages", channel=channel["id"], ts=started))
        except _SlackError as error:
            if error.code != "thread_not_found":
                raise
            return
        by_time = {message["ts"]: message for page in pages for message in page}  # every page repeats the first message
        messages = [by_time[moment] for moment in sorted(by_time, key=float)]
        self._learn_names(messages)
        thread = converted(
            place, partial(slack_thread, messages, channel["id"], channel_name=channel["name"], names=self._people)
        )
        marks = {emoji.strip(":") for emoji in self._options.reaction}
        marked = {message["ts"] for message in messages if marks.intersection(names(message.get("reactions")))}
        if isinstance(thread, Thread):
            for answer in thread.answers:
                answer.accepted = answer.id in marked or None
            if not (marked or _is_confirmed(thread)):
                thread = Skipped(place, "not solved: it has no check mark, and its asker confirmed no fix")
                if name in self._stored:
                    yield Removed([name])
        yield thread

    def _learn_names(self, messages: list[Json]) -> None:
        mentioned = re.findall(r"<@(\w+)", " ".join(as_text(message.get("text")) for message in messages))
        for user in sorted({*mentioned, *(as_text(message.get("user")) for message in messages)} - {"", *self._people}):
            if not self._may_name_people:
                return
            try:
                found = as_object(self.call("users.info", user=user).get("user"))
            except _SlackError as error:
                found, self._may_name_people = {}, error.code != "missing_scope"
            self._people[user] = display_name(as_object(found.get("profile"))) or display_name(found)


def _version(opening: Json) -> str:
    """An edit or a reaction on a reply does not show on the first message, so a recent thread changes once a day."""
    is_recent = time.time() - float(opening.get("latest_reply") or 0) < WATCHED_FOR
    facts = (opening.get("reply_count"), opening.get("latest_reply"), opening.get("edited"))
    return digest(*map(str, facts), *names(opening.get("reactions")), str(is_recent and time.time() // DAY))


def _is_confirmed(thread: Thread) -> bool:
    try:
        return any(solution.confirmed for solution in normalise(thread).solutions)
    except LimitError:
        return False


def _check_reply(reply: Reply) -> None:
    data = as_object(reply.data)
    if "ok" not in data:
        raise TryAgain("its reply is not that of Slack's Web API")
    if data.get("error") in _PASSING_ERRORS:
        raise TryAgain(data["error"], 60 if data["error"] == "ratelimited" else None)
