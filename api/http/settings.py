"""Settings of the server. Each is read from the environment as FIXBASE_<NAME>."""

from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, IPvAnyNetwork, field_validator, model_validator
from pydantic_settings import NoDecode

from fixbase.kb.admin.keys import Role
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.settings import EnvironmentSettings
from fixbase.kb.system.posix import usable_cores


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Words = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class ServerSettings(EnvironmentSettings):
    public_url: str | None = Field(None, pattern=r"^https?://[\w.:\[\]-]+(/[\w.~-]+)*/?$")
    cors_origins: Words = Field(default_factory=list)
    anonymous_read: bool = False
    anonymous_collections: Words = Field(default_factory=lambda: [DEFAULT_COLLECTION])
    trusted_proxies: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_split)] = Field(default_factory=list)
    sso_header: str | None = Field(None, pattern=r"^[A-Za-z0-9-]+$")
    sso_role: Role = "reader"
    sso_editors: Words = Field(default_factory=list)
    sso_collections: Words | None = None
    rate_limit: int = Field(60_000, ge=1, description="Requests a minute, for each key, person or address.")
    search_queue: int = Field(256, ge=0, description="Searches that may wait for a core.")
    search_processes: int = Field(default_factory=lambda: min(usable_cores(), 4), ge=0, le=64)
    max_upload_mib: int = Field(256, ge=1)

    @field_validator("public_url")
    @classmethod
    def _without_last_slash(cls, url: str | None) -> str | None:
        return url and url.rstrip("/")

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: list[str]) -> list[str]:
        for origin in origins:
            parts = urlsplit(origin)
            if parts.scheme not in ("http", "https") or not parts.netloc or parts.path.strip("/") or "*" in origin:
                raise ValueError("list whole origins, such as https://wiki.example.com")
        return [origin_of(origin) for origin in origins]

    @model_validator(mode="after")
    def _knows_the_proxy(self) -> Self:
        if self.sso_header and not self.trusted_proxies:
            raise ValueError("FIXBASE_SSO_HEADER needs the proxy's address in FIXBASE_TRUSTED_PROXIES")
        return self

    @property
    def prefix(self) -> str:
        """The path under which people reach the portal: empty, or such as `/fixes`."""
        return urlsplit(self.public_url or "").path


def origin_of(url: str) -> str:
    parts = urlsplit(url.lower())
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"
