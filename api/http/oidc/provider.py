"""The code flow with PKCE, through Authlib, and what to say when the provider does not play its part."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import httpx2
from authlib.integrations.base_client import InvalidIDTokenError, MismatchingIssuerError, OAuthError
from authlib.integrations.starlette_client import OAuth, StarletteOAuth2App
from joserfc.errors import JoseError

from fixbase.api.http.oidc.members import GOOGLE, Account, Claims, groups_in
from fixbase.api.http.settings import DISCOVERY_PATH, ServerSettings

_WAIT_SECONDS = 10
_CHECK_CLIENT = "Check FIXBASE_OIDC_CLIENT_ID and FIXBASE_OIDC_CLIENT_SECRET."
_REMEDIES = {
    "invalid_client": _CHECK_CLIENT,
    "unauthorized_client": f"{_CHECK_CLIENT} The client must be allowed the authorization code flow.",
    "invalid_scope": "Correct FIXBASE_OIDC_SCOPES, or allow the client those scopes.",
    "invalid_grant": "The sign-in took too long, or was used already. Try again.",
    "access_denied": "The sign-in was cancelled, or the provider does not let this account use fixbase.",
}
_CLOCKS = "Check the clocks of this server and the provider."
_SIGNING = "The provider must sign with one of its published keys, such as by RS256."
_TOKEN_REMEDIES = {"expired_token": _CLOCKS, "invalid_token": _CLOCKS}
_TOKEN_REMEDIES |= dict.fromkeys(("invalid_key_id", "invalid_key_type", "bad_signature", "missing_key"), _SIGNING)
_log = logging.getLogger(__name__)


class ProviderError(Exception):
    """Its message names the cause and the remedy, and holds no secret."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class Attempt(NamedTuple):
    """What must be kept from the start of a sign-in until the browser comes back."""

    state: str
    nonce: str
    code_verifier: str


class Provider:
    """Nothing is cached. Sign-ins are rare, and this way a key that the provider adds or withdraws counts at once."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings, self._tls = settings, httpx2.create_ssl_context()
        self._discovery_url = f"{(settings.oidc_issuer or '').rstrip('/')}{DISCOVERY_PATH}"
        self.host = urlsplit(self._discovery_url).netloc
        self.redirect_uri = f"{settings.public_url}/login/callback"

    async def begin(self, *, ask_again: bool = False) -> tuple[str, Attempt]:
        """Where to send the browser. With `ask_again`, the provider does not take its own session for an answer."""
        prompt = "select_account" if self._settings.oidc_issuer == GOOGLE else "login"
        async with self._client() as client:
            made = await client.create_authorization_url(self.redirect_uri, **({"prompt": prompt} if ask_again else {}))
        return made["url"], Attempt(made["state"], made["nonce"], made["code_verifier"])

    async def finish(self, code: str, attempt: Attempt) -> Account:
        """Authlib checks the ID token's signature, issuer, audience, time and nonce."""
        async with self._client() as client:
            token = await client.fetch_access_token(self.redirect_uri, code=code, code_verifier=attempt.code_verifier)
            if not (claims := await client.parse_id_token(token, attempt.nonce)):
                raise ProviderError(f"{self.host} sent no ID token. Allow the client the scope openid.")
            more = await self._userinfo(client, {**token, "userinfo": claims})
        return Account.of([claims, more], self._settings.oidc_groups_claim)

    async def sign_out_url(self) -> str | None:
        """The page that ends the provider's own session, if it has one."""
        async with self._client() as client:
            url: str | None = client.server_metadata.get("end_session_endpoint")
            query = urlencode({"client_id": self._settings.oidc_client_id})
            return url and f"{url}{'&' if '?' in url else '?'}{query}"

    async def check(self) -> None:
        """All that can be tried without a person. A made-up code shows whether the client's secret is refused."""
        try:
            async with self._client() as client:
                if not (await client.fetch_jwk_set()).get("keys"):
                    raise ProviderError(f"{self.host} publishes no signing key. {_SIGNING}")
                await client.fetch_access_token(self.redirect_uri, code="fixbase-doctor", code_verifier="0" * 43)
        except ProviderError as error:
            if error.code in ("", "invalid_client", "unauthorized_client"):  # each provider has its word for a bad code
                raise

    def refusal(self, code: str, description: str | None) -> ProviderError:
        said = f"{code[:60]} ({description[:300].rstrip('.')})" if description else code[:60]
        return ProviderError(f"{self.host} answered {said}. {_REMEDIES.get(code, 'Its log may say more.')}", code)

    async def _userinfo(self, client: StarletteOAuth2App, token: dict[str, Any]) -> Claims:
        """Some providers give groups or addresses only here. Its failure matters only if the groups are missing."""
        try:
            return await client.userinfo(token=token) if client.server_metadata.get("userinfo_endpoint") else {}
        except httpx2.HTTPError as error:
            if groups_in(token["userinfo"], self._settings.oidc_groups_claim) is None:
                raise
            _log.warning("Going by the ID token alone. %s", self._explained(error))
            return {}

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[StarletteOAuth2App]:
        """A client that has read the provider's settings. Whatever fails in the block becomes a ProviderError."""
        settings, secret = self._settings, self._settings.oidc_client_secret
        scope = " ".join(dict.fromkeys(["openid", *settings.oidc_scopes]))
        options = {"scope": scope, "code_challenge_method": "S256", "timeout": _WAIT_SECONDS, "verify": self._tls}
        client = OAuth().register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=secret and secret.get_secret_value(),
            server_metadata_url=self._discovery_url,
            client_kwargs=options,
        )
        try:
            async with asyncio.timeout(3 * _WAIT_SECONDS):
                metadata = await client.load_server_metadata()
                for name in ("authorization_endpoint", "token_endpoint", "jwks_uri"):
                    if not isinstance(metadata.get(name), str):
                        raise ProviderError(f"{self._discovery_url} names no {name}. Check FIXBASE_OIDC_ISSUER.")
                methods = metadata.get("token_endpoint_auth_methods_supported") or ()
                if secret and "client_secret_post" in methods and "client_secret_basic" not in methods:
                    client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
                yield client
        except (OAuthError, JoseError, httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
            raise self._explained(error) from error
        except (ValueError, TypeError, KeyError, AttributeError) as error:  # a web page, or JSON of another shape
            remedy = "Check FIXBASE_OIDC_ISSUER, and any proxy in between."
            raise ProviderError(f"The reply of {self.host} is not one of OpenID Connect. {remedy}") from error

    def _explained(self, error: Exception) -> ProviderError:
        if isinstance(error, MismatchingIssuerError):
            mismatch = (error.description or "").partition(" If the")[0][:400]
            return ProviderError(f"{mismatch} Set FIXBASE_OIDC_ISSUER to the provider's own name for itself.")
        if isinstance(error, InvalidIDTokenError | JoseError):
            remedy = _TOKEN_REMEDIES.get(error.error or "", "Check the client's settings at the provider.")
            return ProviderError(f"The ID token from {self.host} is not valid ({str(error).strip(': ')}). {remedy}")
        if isinstance(error, OAuthError) and error.error == "access_denied":  # here it is the client that is denied
            return ProviderError(f"{self.host} answered access_denied. {_CHECK_CLIENT}")
        if isinstance(error, OAuthError):
            return self.refusal(str(error.error), error.description and str(error.description))
        if isinstance(error, httpx2.HTTPStatusError):
            status, url = error.response.status_code, error.request.url.copy_with(query=None)
            remedy = "Try again later." if status >= 500 or status == 429 else "Check FIXBASE_OIDC_ISSUER."
            return ProviderError(f"{url} answered with status {status}. {remedy}")
        if isinstance(error, TimeoutError | httpx2.TimeoutException):
            return ProviderError(f"{self.host} did not answer in time. Try again later.")
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            remedy = "If it comes from your own authority, name that one's certificate in SSL_CERT_FILE."
            return ProviderError(f"The certificate of {self.host} is not trusted ({error}). {remedy}")
        cause = str(error) or type(error).__name__
        return ProviderError(f"{self.host} cannot be reached ({cause}). Try again later, or check FIXBASE_OIDC_ISSUER.")
