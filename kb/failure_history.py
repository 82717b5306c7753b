"""What the reported runs have shown of one failure. It says what was seen, and claims no cause."""

from datetime import datetime

from pydantic import BaseModel, Field


class Ending(BaseModel):
    """The first later commit on which a job that had failed passed."""

    commit: str
    message: str = ""
    files: list[str] = Field(default_factory=list, description="That the commit changed.")
    url: str | None = Field(None, description="Of the passing run.")
    project: str
    job: str
    at: datetime


class History(BaseModel):
    fingerprint: str
    error: str = Field(description="As it was last printed, redacted.")
    count: int = Field(description="The runs that failed with it.")
    first_seen: datetime
    last_seen: datetime
    projects: list[str] = Field(description="The most affected first.")
    flaky: bool = Field(description="A job failed with it, then passed on the same commit.")
    retries: int = Field(0, description="How often a job that failed with it ran again on the same commit.")
    retries_passed: int = Field(0, description="How many of those runs passed.")
    ended_by: list[Ending] = Field(description="The first passing commits, latest first.")
