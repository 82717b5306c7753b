"""Settings of the CI webhooks and the weekly digest. Each is read from the environment as FIXBASE_<NAME>."""

from typing import Literal

from pydantic import Field, SecretStr, field_validator

from fixbase.api.chat.settings import Visible
from fixbase.kb.settings import EnvironmentSettings

_ADDRESS = r"^https?://[\w.:\[\]-]+(/[\w.~-]*)*$"


class CiSettings(EnvironmentSettings):
    ci_github_secret: SecretStr | None = Field(None, description="Or several: each webhook may have its own.")
    ci_github_token: SecretStr | None = None
    ci_github_api_url: str = Field("https://api.github.com", pattern=_ADDRESS)
    ci_gitlab_secret: SecretStr | None = Field(None, description="Or several, secret tokens and signing tokens alike.")
    ci_gitlab_token: SecretStr | None = None
    ci_gitlab_url: str = Field("https://gitlab.com", pattern=_ADDRESS)
    ci_collections: Visible
    ci_comments: bool = True
    digest_webhook: SecretStr | None = None
    digest_format: Literal["slack", "mattermost", "teams"] = "slack"
    digest_collections: Visible

    @field_validator("ci_github_token", "ci_gitlab_token", "digest_webhook", mode="before")
    @classmethod
    def _fit_for_a_request(cls, secret: str | None) -> str | None:
        secret = (secret or "").strip()
        if not (secret.isascii() and secret.isprintable()):
            raise ValueError("it holds characters that no token or address has")
        return secret or None

    @field_validator("digest_webhook")
    @classmethod
    def _is_an_address(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret and not secret.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("it must be the whole address of an incoming webhook")
        return secret


def revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""
