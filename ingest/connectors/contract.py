"""What a connector is given, and what it gives back."""

import os
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Protocol, Self, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from fixbase.ingest.connectors.http import checked_address
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers.service_json import as_list
from fixbase.ingest.threads import ReadItem, Skipped, Thread, explain
from fixbase.kb.admin.sources import Source
from fixbase.kb.exceptions import SyncError


class Options(BaseModel):
    """A connector's options. Each field is a flag of `source add`, and its description is the flag's help."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def of(cls, run: "Run") -> Self:
        return cls(**run.source.options)

    @field_validator("*", mode="before")
    @classmethod
    def _one_value_as_a_list(cls, value: Any, info: ValidationInfo) -> Any:
        return as_list(value) if get_origin(cls.model_fields[info.field_name or ""].annotation) is list else value


Tags = Annotated[list[str], Field(default_factory=list, description="Only this tag or label.")]
TokenEnv = Annotated[str, Field(default="", description="The environment variable that holds the token.")]
Restricted = Annotated[
    bool,
    Field(default=False, description="Also take restricted pages and issues, internal notes and private channels."),
]
BaseUrl = Annotated[
    str,
    Field(default="", description="The API's address, if it is not the usual one."),
    AfterValidator(checked_address),
]


@dataclass(frozen=True)
class Target:
    """What `source add` was given, checked and in the form to store, with a default name for the source."""

    address: str
    name: str


@dataclass(frozen=True)
class Removed:
    """Threads that are gone from the source. `restricted`: the service said that they are no longer for everyone."""

    ids: list[str]
    restricted: bool = False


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
        return as_list(self.source.options.get(name) or [])

    def token(self, *usual_variables: str) -> str:
        """Reads the variable named by --token-env, or else the usual ones. Pass those only for a fixed host."""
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
    """A module, or any object, with these members. One that lists names in `OPTIONS` gets its options as a dict.

    It may also have `probe(run) -> str`, which tries the service for `source add` and says what it found.
    """

    Options: type[Options]

    def check(self, target: str, options: Any) -> Target:
        """Raises InputError for a target or option that cannot work. Makes no request."""

    def changes(self, run: Run) -> Iterator[Event]:
        """What changed since `run.source.cursor`. Raises SyncError when the service cannot be read.

        A sync that starts from a Checkpoint's cursor must need nothing that was yielded before it.
        """


def source_name(text: str) -> str:
    """A default name for a source: `Team notes/2` gives `Team-notes-2`."""
    return re.sub(r"[^\w.-]+", "-", text).strip(".-")[:100] or "notes"


def converted(place: str, convert: Callable[[], Thread | None]) -> Thread | Skipped:
    """Skips a thread that is empty or over a limit, so that the sync goes on."""
    try:
        return convert() or Skipped(place, "it shows no question")
    except ValidationError as error:
        return Skipped(place, explain(error), failed=True)
