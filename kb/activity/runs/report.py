"""A reported run, checked and redacted."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, field_validator

from fixbase.kb.text.redaction import redact
from fixbase.kb.text.strings import digest, storable

MAX_FILES = 100
_MAX_READ = 20_000
_CLOCK_SKEW = timedelta(days=1)
_STATUSES = {"success": "passed", "failure": "failed"}  # as GitHub, GitLab and Jenkins word them


def _safe(value: Any, length: int) -> Any:
    """Long text is cut and not refused, as a report must not fail over a long commit message."""
    if value is None or type(value) is int:
        return "" if value is None else str(value)
    return redact(storable(value[:_MAX_READ])).strip()[:length] if isinstance(value, str) else value


Name = Annotated[str, BeforeValidator(lambda value: _safe(value, 200))]
Text = Annotated[str, BeforeValidator(lambda value: _safe(value, 1000))]


class Run(BaseModel):
    project: Name = Field(min_length=1)
    job: Name = Field(min_length=1)
    status: Literal["failed", "passed"]
    id: Text = Field("", description="A repeated id counts once for each project, job and status.")
    branch: Name = ""
    commit: Name = ""
    message: Text = Field("", description="Of the commit.")
    files: list[Name] = Field(default_factory=list, description=f"That the commit changed. {MAX_FILES} are kept.")
    url: Text = Field("", description="Of the run.")
    finished_at: datetime | None = Field(None, description="Puts late reports in order. Default: when it arrives.")
    attempt: Name = Field("", description="Runs of a job that share it ran side by side, and are no retries.")

    @field_validator("status", mode="before")
    @classmethod
    def _in_our_words(cls, status: Any) -> Any:
        return _STATUSES.get(status.lower(), status.lower()) if isinstance(status, str) else status

    @field_validator("files", mode="before")
    @classmethod
    def _as_a_short_list(cls, files: Any) -> Any:
        listed = [line for line in files.splitlines() if line.strip()] if isinstance(files, str) else files or []
        return listed[:MAX_FILES] if isinstance(listed, list) else listed

    @field_validator("finished_at")
    @classmethod
    def _in_the_past(cls, moment: datetime | None) -> datetime | None:
        moment = moment and moment.replace(tzinfo=moment.tzinfo or UTC)
        if moment and moment > datetime.now(UTC) + _CLOCK_SKEW:
            raise ValueError("it lies in the future. Check the clock and the time zone")
        return moment

    def job_key(self, collection: str) -> str:
        return digest(collection, self.project, self.job)

    def new_key(self, collection: str) -> str:
        """Equal for two reports of one run. With neither an id nor a time, each report is a run of its own."""
        moment = self.finished_at and f"{self.finished_at.timestamp()} {self.branch} {self.commit}"
        return digest(self.job_key(collection), self.status, self.id or moment or secrets.token_hex(16))
