"""What a search returns."""

from typing import Literal

from pydantic import BaseModel, Field

from fixbase.kb.failure_history import History
from fixbase.kb.records import Record

Verdict = Literal["match", "related", "none"]

MATCH_CONFIDENCE = 0.5


class FoundError(BaseModel):
    text: str
    line: int = Field(description="Counted from 1, with lines split on \\n only.")
    fingerprint: str = Field("", description="Equal for two runs of one failure. It starts with its method's version.")


class Why(BaseModel):
    """How the pasted error compares with the record."""

    record_error: str | None = Field(None, description="The record's closest error. Null where its prose matched.")
    shared: list[str] = Field(default_factory=list)
    only_in_query: list[str] = Field(default_factory=list)
    only_in_record: list[str] = Field(default_factory=list)


class Result(Record):
    confidence: float = Field(
        description="An estimate of the chance that it is this very problem, or explains this kind of message."
    )
    verdict: Verdict = Field(description="Of this result alone. Interfaces for people fold `none` away.")
    general: bool = Field(False, description="The match explains this kind of message. The cause is still to be found.")
    matched_error: str | None = Field(description="Which of the reply's errors it answers. Null for a prose query.")
    why: Why


class Cause(BaseModel):
    """What was behind the same message for someone else."""

    record_id: str = Field(description="Of one of the reply's results.")
    collection: str
    text: str = Field(description="One line of plain text.")


class FoundAlert(BaseModel):
    name: str
    found_by: Literal["link", "name"] | None = Field(None, description="How its runbook was found, if it has one.")


class SearchReply(BaseModel):
    verdict: Verdict = Field(
        description="Of the likeliest failure. match: the first result answers it. related: worth a look."
    )
    errors: list[FoundError] = Field(description="Found in the paste, likeliest cause first.")
    results: list[Result] = Field(description="The nearest records, whatever the verdict.")
    causes: list[Cause] = Field(
        default_factory=list,
        description="The distinct causes that others found for this message. Empty where the fix is known.",
    )
    nothing_failed: bool = Field(False, description="The paste is a log with no error in it, so nothing was searched.")
    alert: FoundAlert | None = Field(None, description="Set where the paste is an alert.")
    history: History | None = Field(None, description="Of the likeliest of the errors that reported runs failed with.")
    notice: str | None = Field(None, description="Says so when the search ran on words alone or on another model.")
