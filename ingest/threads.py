"""A thread is what a source said. It is also the JSON Lines import format."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, model_validator

from fixbase.ingest import loose_fields
from fixbase.ingest.limits import MAX_REPLIES, MAX_THREAD_CHARS, TOO_MANY_REPLIES, in_mib
from fixbase.kb.records import SolutionTranslation, TeamKind, Translation

ThreadKind = Literal["qa", "forum", "tracker", "ticket"]


class Answer(BaseModel):
    id: str | None = None
    body: str = ""
    score: int | None = None
    accepted: bool | None = None
    author: str | None = None
    author_url: str | None = None
    by_asker: bool | None = None
    is_bot: bool | None = None
    reply_to: str | None = Field(default=None, description="The id of the answer that this one replies to.")
    url: str | None = None
    licence: str | None = None
    created: str | None = None
    translations: list[SolutionTranslation] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any) -> Any:
        return loose_fields.answer(value)


@dataclass(frozen=True)
class Provenance:
    """How a thread came by its id. It is no part of what the thread says, so it makes no two threads differ."""

    # given: by its author, for everywhere. scoped: holds within its file. made: of its address or its text.
    id_kind: Literal["given", "scoped", "made"] = field(default="given", compare=False)
    file: str | None = field(default=None, compare=False)  # the same for every version of its file
    name: str = field(default="", compare=False)
    place: str = field(default="", compare=False)
    is_lasting: bool = field(default=False, compare=False)  # the file has a path, as an upload has not


_NO_FILE = Provenance()


class Thread(BaseModel):
    id: str | None = None
    url: str | None = None
    site: str | None = None
    lang: str | None = None
    title: str = ""
    body: str = ""
    format: Literal["html", "markdown", "text", "jira"] | None = Field(default=None, description="Guessed when absent.")
    kind: ThreadKind | None = Field(
        default=None,
        description="qa: every answer is meant as one. forum: they are plain replies. tracker: developers discuss a "
        "bug. ticket: a request that someone resolves. Guessed when absent.",
    )
    resolution: str | None = Field(default=None, description='How a ticket ended, such as "Fixed" or "Duplicate".')
    tags: list[str] = Field(default_factory=list)
    score: int | None = None
    created: str | None = None
    author: str | None = None
    author_url: str | None = None
    licence: str | None = None
    duplicate_of: list[str] = Field(default_factory=list)
    translations: list[Translation] = Field(default_factory=list)
    errors: list[str] = Field(default_factory=list, description="Output that the source itself marks as the error.")
    verified: str | None = None
    pack: str | None = None
    stock_names: list[str] = Field(default_factory=list)
    phrases: list[str] = Field(default_factory=list)
    general: bool = False
    cause: str = Field(default="", description="The part of `body` that gives the cause.")
    team: TeamKind | None = Field(default=None, description="Marks a team's own fix or how-to.")
    path: str | None = None
    anchor: str | None = None
    owner: str | None = None
    reviewed: str | None = None
    alerts: list[str] = Field(default_factory=list)
    outdated: bool = False
    banner: str | None = None
    expires: str | None = None
    former_ids: list[str] = Field(default_factory=list, description="Ids that parts of it had, which stay valid.")
    answers: list[Answer] = Field(default_factory=list)
    _provenance: Provenance = PrivateAttr(_NO_FILE)

    @property
    def provenance(self) -> Provenance:
        return self._provenance

    def with_provenance(self, provenance: Provenance) -> Self:
        self._provenance = provenance
        return self

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any) -> Any:
        fields = loose_fields.thread(value)
        if (
            isinstance(fields, dict)
            and isinstance(fields.get("answers"), list)
            and len(fields["answers"]) > MAX_REPLIES
        ):
            raise ValueError(TOO_MANY_REPLIES)
        return fields

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not (self.title.strip() or self.body.strip()):
            raise ValueError("a thread needs a title or a body")
        if len(self.title) + len(self.body) + sum(len(answer.body) for answer in self.answers) > MAX_THREAD_CHARS:
            raise ValueError(f"the thread is over the limit of {in_mib(MAX_THREAD_CHARS)} of text; shorten it")
        return self


@dataclass(frozen=True)
class Exported:
    """A line of `fixbase export`: the threads behind one record, its collection, and what editors changed."""

    threads: list[Thread]
    collection: str
    edits: dict[str, Any]


@dataclass(frozen=True)
class Skipped:
    """Something that was left out. `failed` tells bad input from input that holds no Q&A."""

    place: str
    reason: str
    failed: bool = False


@dataclass(frozen=True)
class Notice:
    """Something that went in, but that the user should know about."""

    place: str
    message: str


ReadItem = Thread | Exported | Skipped | Notice


def dump_thread(thread: Thread) -> str:
    return thread.model_dump_json(exclude_defaults=True)


def thread_or_skipped(fields: Any, place: str) -> Thread | Skipped:
    try:
        return Thread.model_validate(fields)
    except ValidationError as error:
        return Skipped(place, explain(error), failed=True)


def explain(error: ValidationError) -> str:
    """The first fault in a line, without the input, which may hold secrets."""
    fault = error.errors(include_input=False)[0]
    message = fault["msg"].removeprefix("Value error, ")
    name = ".".join(map(str, fault["loc"]))
    return f"{name}: {message[0].lower()}{message[1:]}" if name else message
