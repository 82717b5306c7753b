"""What a connector is given, and what it gives back."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import ValidationError

from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.threads import ReadItem, Skipped, Thread, explain
from fixbase.kb.admin.sources import Source
from fixbase.kb.exceptions import SyncError


@dataclass(frozen=True)
class Target:
    """What `source add` was given, checked and in the form to store, with a default name for the source."""

    address: str
    name: str


@dataclass(frozen=True)
class Removed:
    """Threads that are gone from the source."""

    ids: list[str]


Event = ReadItem | Checkpoint | Removed


@dataclass(frozen=True)
class Run:
    """One sync of one source."""

    source: Source
    stored_ids: frozenset[str]  # of the threads that earlier syncs of it stored
    stop: threading.Event

    def option(self, name: str) -> str:
        return str(self.source.options.get(name) or "")

    def values(self, name: str) -> list[str]:
        return list(self.source.options.get(name) or [])

    def token(self, *usual_variables: str) -> str:
        """From the variable that the source names, else from a usual one. Pass those for a fixed host only."""
        named = self.option("token_env")
        for variable in [named] if named else usual_variables:
            if token := os.environ.get(variable, "").strip():
                if not (token.isascii() and token.isprintable()):
                    raise SyncError(f"{variable} holds characters that no token has. Set it to the token alone.")
                return token
        if named:
            raise SyncError(f"The environment variable {named} is not set. Put the token in it and sync again.")
        return ""


class Connector(Protocol):
    """A module, or any object, with these members."""

    OPTIONS: Collection[str]

    def check(self, target: str, options: dict[str, Any]) -> Target:
        """Raises InputError for a target or option that cannot work. Makes no request."""

    def changes(self, run: Run) -> Iterator[Event]:
        """What changed since `run.source.cursor`. Raises SyncError when the service cannot be read.

        A sync that starts from a Checkpoint's cursor must need nothing that was yielded before it.
        """


def converted(place: str, convert: Callable[[], Thread | None]) -> Thread | Skipped:
    """One thread that is empty or over a limit must not hold up those after it."""
    try:
        return convert() or Skipped(place, "it shows no question")
    except ValidationError as error:
        return Skipped(place, explain(error), failed=True)
