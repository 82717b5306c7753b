"""Settings of the chat routes. Each is read from the environment as FIXBASE_<NAME>."""

import base64
from typing import Annotated

from pydantic import Field, SecretStr, field_validator

from fixbase.api.http.settings import Words
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.settings import EnvironmentSettings

_ADDRESS = r"^https?://[\w.:\[\]-]+(/[\w.~-]*)*$"

Visible = Annotated[Words, Field(default_factory=lambda: [DEFAULT_COLLECTION], min_length=1)]


class ChatSettings(EnvironmentSettings):
    slack_signing_secret: SecretStr | None = None
    slack_bot_token: SecretStr | None = None
    slack_app_token: SecretStr | None = Field(None, description="Turns Socket Mode on.")
    slack_collections: Visible
    slack_channels: Words = Field(default_factory=list, description="Ids of channels in which it replies unasked.")
    slack_editors: Words | None = Field(None, description="Ids of those who may save a thread. Default: everyone.")
    slack_api_url: str = Field("https://slack.com/api/", pattern=_ADDRESS)
    mattermost_token: SecretStr | None = Field(None, description="Or several: each command and webhook has its own.")
    mattermost_url: str | None = Field(None, pattern=_ADDRESS, description="Where a late reply may be sent.")
    mattermost_bot_token: SecretStr | None = Field(None, description="Lets a webhook answer in threads.")
    mattermost_collections: Visible
    teams_secret: SecretStr | None = Field(None, description="Or several: each team's webhook has its own.")
    teams_collections: Visible

    @field_validator("slack_signing_secret", "slack_bot_token", "slack_app_token", mode="before")
    @classmethod
    def _without_a_files_last_newline(cls, secret: str | None) -> str | None:
        return (secret or "").strip() or None

    @field_validator("teams_secret")
    @classmethod
    def _is_base64(cls, secret: SecretStr | None) -> SecretStr | None:
        try:
            teams_keys(secret)
        except ValueError:
            raise ValueError("it must be the security token as Teams showed it, in base64") from None
        return secret


def each_of(secrets: SecretStr | None) -> list[str]:
    return secrets.get_secret_value().replace(",", " ").split() if secrets else []


def teams_keys(secrets: SecretStr | None) -> list[bytes]:
    return [key for secret in each_of(secrets) if (key := base64.b64decode(secret, validate=True))]
