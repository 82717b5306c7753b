"""Settings of the server. Each is read from the environment as FIXBASE_<NAME>."""

import json
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, IPvAnyNetwork, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

from fixbase.api.http.hosts import is_loopback
from fixbase.kb.admin.keys import Role
from fixbase.kb.exceptions import InputError
from fixbase.kb.records import DEFAULT_COLLECTION
from fixbase.kb.settings import EnvironmentSettings
from fixbase.kb.system.posix import usable_cores
from fixbase.kb.text.strings import checked_name

DISCOVERY_PATH = "/.well-known/openid-configuration"
EVERY = "*"  # as a group, everyone whom the provider signs in; as a collection, all of them
EMAIL = "email:"  # before an address, in place of a group


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    """`a=x, a=y` gives `[("a", "x"), ("a", "y")]`, and so does `{"a": ["x", "y"]}`, for names that hold commas."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("{"):
        listed = json.loads(value).items()
        return [(who, each) for who, given in listed for each in (given if isinstance(given, list) else [given])]
    parts = [entry.rpartition("=") for entry in value.replace("\n", ",").split(",") if entry.strip()]
    if not all(who.strip() and given.strip() for who, _, given in parts):
        raise ValueError("write each entry as GROUP=VALUE, with commas between them")
    return [(who.strip(), given.strip()) for who, _, given in parts]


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
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    oidc_scopes: Words = Field(default_factory=lambda: ["email", "profile"])
    oidc_groups_claim: str = "groups"
    oidc_roles: Annotated[list[tuple[str, Role]], NoDecode, BeforeValidator(_pairs)] = Field(default_factory=list)
    oidc_collections: Annotated[list[tuple[str, str]], NoDecode, BeforeValidator(_pairs)] = Field(default_factory=list)
    oidc_domains: Words = Field(default_factory=list)
    oidc_session_hours: int = Field(12, ge=1, le=30 * 24)
    rate_limit: int = Field(60_000, ge=1, description="Requests a minute, for each key, person or address.")
    search_queue: int = Field(256, ge=0, description="Searches that may wait for a core.")
    search_processes: int = Field(default_factory=lambda: max(1, min(usable_cores() - 1, 4)), ge=0, le=64)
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

    @field_validator("oidc_issuer")
    @classmethod
    def _is_reached_safely(cls, issuer: str | None) -> str | None:
        if issuer is None:
            return None
        parts = urlsplit(issuer := issuer.strip().removesuffix(DISCOVERY_PATH).rstrip("/"))
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
        if not is_safe or not parts.hostname or "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("give the provider's https address, such as https://id.example.com/realms/staff")
        return issuer

    @field_validator("oidc_collections")
    @classmethod
    def _can_name_collections(cls, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        try:
            return [(who, name if name == EVERY else checked_name(name, "collection")) for who, name in pairs]
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from None

    @field_validator("oidc_domains")
    @classmethod
    def _as_in_addresses(cls, domains: list[str]) -> list[str]:
        return [domain.lower().removeprefix("@") for domain in domains]

    @model_validator(mode="after")
    def _has_all_that_signing_in_needs(self) -> Self:
        needed = ("oidc_issuer", "oidc_client_id", "oidc_roles", "public_url")
        missing = [f"FIXBASE_{name.upper()}" for name in needed if not getattr(self, name)]
        if missing and (self.oidc_issuer or self.oidc_client_id or self.oidc_roles):
            raise ValueError(f"signing in through OpenID Connect also needs {' and '.join(missing)}")
        return self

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
