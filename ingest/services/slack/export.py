"""Slack exports: a folder for each channel, with a file for each day."""

import posixpath
import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from pydantic import ValidationError

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.scratch import Groups, scratch_database
from fixbase.ingest.readers.service_json import Json, as_object, as_objects, as_text, documents, keys_in
from fixbase.ingest.services.slack.messages import display_name, is_spoken, slack_thread
from fixbase.ingest.threads import Notice, ReadItem, Skipped, explain
from fixbase.kb.exceptions import InputError

_CHANNEL_LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json")
_USER_LISTS = ("users.json", "org_users.json")
LISTS = (*_CHANNEL_LISTS, *_USER_LISTS, "integration_logs.json", "canvases.json", "lists.json")
_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.json")
_MESSAGE_TIME = re.compile(r'"ts"\s{0,8}:\s{0,8}"\d{9,10}\.\d{6}"')


class Workspace:
    """The lists of channels and people at the top of an export, each read when first needed."""

    def __init__(self, find: Callable[[str], InputFile | None]) -> None:
        self._find = find

    def channel(self, name: str) -> tuple[str, bool]:
        """Its id, and whether it is private. In an export, any channel that is not listed as public is."""
        return self._channels.get(name) or (name, any(map(self._find, _CHANNEL_LISTS)))

    @cached_property
    def names(self) -> dict[str, str]:
        return {
            as_text(user.get("id")): display_name(as_object(user.get("profile"))) or display_name(user)
            for listing in _USER_LISTS
            for user in _entries(self._find(listing))
        }

    @cached_property
    def _channels(self) -> dict[str, tuple[str, bool]]:
        return {
            as_text(entry.get("name") or entry.get("id")): (
                as_text(entry.get("id") or entry.get("name")),
                listing != "channels.json" or bool(entry.get("is_private")),
            )
            for listing in _CHANNEL_LISTS
            for entry in _entries(self._find(listing))
        }


def recognises(file: InputFile) -> bool:
    return bool(_MESSAGE_TIME.search(file.head)) and {"type", "ts"} <= keys_in(file)


def days_in(files: Mapping[str, InputFile]) -> list[InputFile]:
    """The day files, if these are the files of a channel."""
    days = [file for name, file in sorted(files.items()) if _DAY_FILE.fullmatch(name)]
    with suppress(InputError, OSError):
        if any(recognises(replace(day)) for day in days[:3]):
            return days
    return []


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    name = posixpath.basename(posixpath.dirname(file.origin or file.place))
    return read_channel(name, file.place, [file], Workspace(lambda other: file.sibling(f"../{other}")), options)


def read_channel(
    name: str, place: str, days: Sequence[InputFile], workspace: Workspace, options: ReadOptions
) -> Iterator[ReadItem]:
    """Replies lie in the file of their own day, so a channel's days are read together."""
    channel, private = workspace.channel(name)
    if private and not options.private_channels:
        yield Skipped(place, "a private channel or direct messages; pass --private-channels to read it")
        return
    with scratch_database() as database:
        threads = Groups(database, place)
        alone = 0
        for day in days:
            alone += yield from _gather(day, threads)
        found = False
        for messages in threads:
            found = True
            if isinstance(messages, Skipped):
                yield messages
                continue
            by_time = {as_text(message.get("ts")): message for message in messages}
            opening = by_time.pop(as_text(messages[0]["thread_ts"]), None)
            where = f"{place}, thread {as_text(messages[0]['thread_ts'])[:20]}"
            if opening is None or not is_spoken(opening):
                yield Skipped(where, "its first message was deleted, or is older than the export")
                continue
            replies = [by_time[time] for time in sorted(by_time)]
            try:
                yield slack_thread([opening, *replies], channel or "export", channel_name=name, names=workspace.names)
            except ValidationError as error:
                yield Skipped(where, explain(error))
        if not found:
            yield Skipped(place, "no message in this channel has a thread of replies")
        elif alone:
            yield Notice(place, f"messages without a thread of replies were left out ({alone:,})")


def _gather(day: InputFile, threads: Groups) -> Generator[Skipped, None, int]:
    """Returns how many messages belong to no thread."""
    alone = 0
    try:
        for document in documents(day):
            if isinstance(document, Skipped):
                yield document
            for message in as_objects(as_object(document).get("messages", document)):
                if started := as_text(message.get("thread_ts")):
                    threads.add(started, message)
                else:
                    alone += is_spoken(message)
    except InputError as error:
        yield Skipped(day.place, str(error), failed=True)
    return alone


def _entries(file: InputFile | None) -> list[Json]:
    return [entry for document in documents(file) for entry in as_objects(document)] if file else []
