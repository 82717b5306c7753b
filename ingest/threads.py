"""A thread is what a source said. It is also the JSON Lines import format."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from fixbase.kb.records import SolutionTranslation, Translation


class Answer(BaseModel):
    id: str | None = None
    body: str = ""
    score: int | None = None
    accepted: bool | None = None
    author: str | None = None
    author_url: str | None = None
    by_asker: bool | None = None
    is_bot: bool | None = None
    reply_to: str | None = Field(None, description="The id of the answer that this one replies to.")
    url: str | None = None
    licence: str | None = None
    created: str | None = None
    translations: list[SolutionTranslation] = Field(default_factory=list)


class Thread(BaseModel):
    id: str | None = None
    url: str | None = None
    site: str | None = None
    lang: str | None = None
    title: str = ""
    body: str = ""
    format: Literal["html", "markdown", "text", "jira"] | None = Field(None, description="Guessed when absent.")
    kind: Literal["qa", "forum"] | None = Field(
        None, description="qa: every answer is meant as one. forum: they are plain replies. Guessed when absent."
    )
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
    answers: list[Answer] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not (self.title.strip() or self.body.strip()):
            raise ValueError("a thread needs a title or a body")
        return self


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
