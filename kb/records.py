"""A record is what fixbase makes of a thread: one problem and its solutions."""

from datetime import date
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

DEFAULT_COLLECTION = "default"

Standing = Literal["fix", "suggestion", "pointer"]
TeamKind = Literal["fix", "how-to"]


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
    edited_by: str | None = Field(None, description="Set where an editor wrote or changed it.")
    translations: list[SolutionTranslation] = Field(default_factory=list)
    helped: int = Field(0, description="People who said that this fixed it.")
    not_helped: int = Field(0, description="People who said that it did not help.")

    @property
    def is_editors_own(self) -> bool:
        """Written by an editor, so that the record's source and licence do not cover it."""
        return self.edited_by is not None and self.author is not None and not (self.url or self.licence)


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
    cause: str = Field("", description="The part of `problem` that a note gives as the cause.")
    errors: list[str] = Field(default_factory=list, description="Messages as printed, the main one first.")
    main_errors: list[str] = Field(
        default_factory=list,
        description="Those of the later `errors` that count as the first does: a merged record's, or an editor's.",
    )
    quoted_errors: list[str] = Field(default_factory=list, description="Messages that only the answers quote.")
    translations: list[Translation] = Field(default_factory=list)
    solutions: list[Solution] = Field(default_factory=list, description="Best first.")
    duplicate_of: list[str] = Field(default_factory=list)
    verified: str | None = Field(None, description="The tool and version with which the error and fix were run.")
    pack: str | None = Field(None, description="The name of the pack that it is an entry of.")
    stock_names: list[str] = Field(default_factory=list, description="Words in its errors that stand for any name.")
    phrases: list[str] = Field(
        default_factory=list, description="Deciding phrases: a message that holds one is this error."
    )
    general: bool = Field(False, description="It explains a kind of message, whatever the names in it.")
    team: TeamKind | None = Field(
        None, description="Set on a team's own records. fix: a problem and its fix. how-to: any other part of a page."
    )
    path: str | None = Field(None, description="Of its page, relative to the folder or repository that was given.")
    anchor: str | None = Field(None, description="Of its heading. Null for the page as a whole.")
    owner: str | None = Field(None, description="Who keeps it.")
    reviewed: str | None = Field(None, description="When it was last checked.")
    alerts: list[str] = Field(default_factory=list, description="The names of the alerts that it answers.")
    pinned: bool = False
    outdated: bool = False
    banner: str | None = Field(None, description="What its page says about being outdated.")
    expires: str | None = Field(None, description="After this day it is outdated, until it is reviewed again.")
    source_changed: list[str] = Field(
        default_factory=list,
        description="Where the source changed under an edit: a field, `solution:ID`, or `record` if it is gone.",
    )
    revision: str = Field("", description="Changes with every change but a vote. Send it with an edit.")

    @property
    def is_expired(self) -> bool:
        """Outdated by its date alone: nobody has said that it is wrong."""
        return self.outdated and self.banner == self._expiry_banner()

    @property
    def last_checked(self) -> date | None:
        """A team's record that was never reviewed counts from the day that it was written."""
        return _day(self.reviewed or (self.created if self.team else None))

    @property
    def last_good_day(self) -> date | None:
        """That of `expires`, unless it was reviewed after it."""
        expires = _day(self.expires)
        return expires if expires and (_day(self.reviewed) or date.min) <= expires else None

    def _expiry_banner(self) -> str:
        return f"This page expired on {self.expires}."

    @model_validator(mode="after")
    def follow_expiry(self) -> Self:
        """Runs whenever a record is loaded, since a page expires without any change to it."""
        if self.expires:
            if (self.last_good_day or date.max) < date.today():
                self.outdated, self.banner = True, self.banner or self._expiry_banner()
            elif self.is_expired:
                self.outdated, self.banner = False, None
        return self


def _day(text: str | None) -> date | None:
    try:
        return date.fromisoformat(text[:10]) if text else None
    except ValueError:
        return None
