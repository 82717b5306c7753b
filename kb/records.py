"""A record is what fixbase makes of a thread: one problem and its solutions."""

from typing import Literal

from pydantic import BaseModel, Field

DEFAULT_COLLECTION = "default"

Standing = Literal["fix", "suggestion", "pointer"]


class Translation(BaseModel):
    language: str
    title: str = ""
    problem: str = ""


class SolutionTranslation(BaseModel):
    language: str
    text: str


class Solution(BaseModel):
    id: str = Field("", description="Stable within its record; feedback and edits refer to it.")
    text: str = Field(description="Markdown.")
    standing: Standing = Field(
        "fix",
        description="fix: accepted, confirmed, voted up or stated as the cure. suggestion: worth trying. "
        "pointer: names a change or thread that holds the fix.",
    )
    score: int | None = None
    accepted: bool = Field(False, description="The source site's own mark.")
    confirmed: bool = Field(False, description="The asker said that it worked.")
    author: str | None = None
    author_url: str | None = None
    url: str | None = None
    licence: str | None = None
    created: str | None = None
    translations: list[SolutionTranslation] = Field(default_factory=list)
    helped: int = Field(0, description="People who said that this fixed it.")
    not_helped: int = Field(0, description="People who said that it did not help.")


class Record(BaseModel):
    id: str
    aliases: list[str] = Field(default_factory=list, description="Ids of the copies merged into it.")
    title: str = ""
    url: str | None = None
    source: str | None = Field(None, description="The site or file that it came from.")
    language: str = "en"
    tags: list[str] = Field(default_factory=list)
    author: str | None = None
    author_url: str | None = None
    licence: str | None = None
    created: str | None = None
    score: int | None = None
    replies: int = Field(0, description="How many replies the thread drew, fixes or not.")
    collection: str = DEFAULT_COLLECTION
    problem: str = Field("", description="Markdown, with the asker's follow-ups.")
    errors: list[str] = Field(default_factory=list, description="Messages as printed, the main one first.")
    quoted_errors: list[str] = Field(default_factory=list, description="Messages that only the answers quote.")
    translations: list[Translation] = Field(default_factory=list)
    solutions: list[Solution] = Field(default_factory=list, description="Best first.")
    duplicate_of: list[str] = Field(default_factory=list)
    verified: str | None = Field(None, description="The tool and version with which the error and fix were run.")
    stock_names: list[str] = Field(default_factory=list, description="Words in its errors that stand for any name.")
    pinned: bool = False
    outdated: bool = False
