"""The readers, in the order in which they are asked. Other packages add theirs to the `fixbase.readers` group."""

import logging
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import cast

from fixbase.ingest.inputs import InputFile, Reader

ENTRY_POINT_GROUP = "fixbase.readers"

# The more particular a format, the earlier it stands. Each is imported when a file first gets that far.
BUILT_IN = (
    "readers.documents",
    "readers.spreadsheet",
    "services.stackexchange.dump",
    "services.slack.export",
    "services.discord.reader",
    "services.discourse.reader",
    "services.github.reader",
    "services.jira.reader",
    "services.gitlab.reader",
    "services.confluence.pages",
    "services.stackexchange.reader",
    "readers.json_lines",
    "readers.ticket_xml",
    "readers.mbox",
    "services.confluence.reader",
    "readers.html_page",
    "readers.notes",
    "readers.csv_table",
    "readers.text_page",
)


def reader_for(file: InputFile, *, mapped: bool = False) -> Reader | None:
    """With `mapped`, the user has said what the fields of any JSON or table hold."""
    for name in ("json_lines", "csv_table") if mapped else ():
        if (module := import_module(f"fixbase.ingest.readers.{name}")).can_be_mapped(file):
            return cast(Reader, module)
    return next((reader for reader in _readers() if reader.recognises(file)), None)


def _readers() -> Iterator[Reader]:
    yield from _third_party()
    for name in BUILT_IN:
        yield cast(Reader, import_module(f"fixbase.ingest.{name}"))


@cache
def _third_party() -> list[Reader]:
    from importlib.metadata import entry_points

    loaded = []
    for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
        try:
            loaded.append(entry.load())
        except Exception as error:  # one broken plugin must not stop every ingest
            logging.getLogger(__name__).warning("The reader %s could not be loaded: %s", entry.name, error)
    return loaded
