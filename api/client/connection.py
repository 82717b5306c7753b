"""One HTTP request to the team's server, through the proxy and with the certificates that the environment names.

It follows no redirect, as the key and the log would go along.
"""

import http.client
import os
import ssl
from base64 import b64encode
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import NamedTuple, Union
from urllib.parse import SplitResult, quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from fixbase.kb.exceptions import FixbaseError, InputError

_CONNECT_SECONDS = 5
_CA_SETTINGS = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")

Body = Union[bytes, Iterable[bytes], None]  # noqa: UP007, for Python 3.9


class Response(NamedTuple):
    status: int
    location: str
    body: bytes


class Connection:
    def __init__(self, url: str, key: str | None, more_roots: str | None = None) -> None:
        """`more_roots` is a file of certificates to trust besides the system's."""
        address = _parsed(url.strip())
        if not address or address.scheme not in ("http", "https"):
            raise InputError("The server's address is not valid. Give it whole, such as https://fixes.example.com.")
        self.key = (key or "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError("FIXBASE_KEY holds characters that no key has. Copy the key again.")
        self._address, self._more_roots = address, more_roots
        self._prefix = quote(address.path.rstrip("/"), safe="/%:@~+,=", errors="replace")
        self.url = f"{address.scheme}://{_place(address)}{self._prefix}"  # fit to show: it has no password

    def request(self, method: str, path: str, headers: dict[str, str], body: Body, seconds: float) -> Response:
        """`seconds` is the longest silence to wait through, once connected."""
        proxy, target, headers = self._proxy(), self._prefix + path, {"User-Agent": "fixbase", **headers}
        if credentials := _basic(self._address) or (self.key and f"Bearer {self.key}"):
            headers["Authorization"] = credentials
        to_proxy = {"Proxy-Authorization": _basic(proxy)} if proxy and proxy.username else {}
        host, port = _host_and_port(proxy or self._address)
        connection: http.client.HTTPConnection
        if self._address.scheme == "https":
            connection = http.client.HTTPSConnection(host, port, timeout=_CONNECT_SECONDS, context=self._trust())
            if proxy:
                connection.set_tunnel(*_host_and_port(self._address), to_proxy)
        else:
            connection = http.client.HTTPConnection(host, port, timeout=_CONNECT_SECONDS)
            if proxy:
                target, headers = self.url + path, headers | to_proxy
        try:
            with closing(connection):
                connection.connect()
                connection.sock.settimeout(seconds)
                with suppress(ConnectionError, ssl.SSLEOFError):  # a refusal may come before a long body is sent
                    connection.request(method, target, body, headers)
                response = connection.getresponse()
                return Response(response.status, response.getheader("Location", ""), response.read())
        except (OSError, http.client.HTTPException) as error:
            through = f" through the proxy {_place(proxy)}" if proxy else ""
            raise FixbaseError(f"Cannot reach {self.url}{through}: {_explained(error)}") from error

    def _proxy(self) -> SplitResult | None:
        proxies = getproxies()
        named = proxies.get(self._address.scheme) or proxies.get("all")
        if not named or proxy_bypass(_place(self._address)):
            return None
        proxy = _parsed(named if "://" in named else f"http://{named}")
        if not proxy or proxy.scheme != "http":
            raise InputError(
                "Only an http:// proxy can be used. Set HTTPS_PROXY to one, or name the server in NO_PROXY."
            )
        return proxy

    def _trust(self) -> ssl.SSLContext:
        setting = next((name for name in _CA_SETTINGS if os.environ.get(name)), None)
        if setting is None:
            context = ssl.create_default_context()
            if self._more_roots and not os.environ.get("SSL_CERT_DIR"):
                context.load_verify_locations(self._more_roots)
            return context
        path = os.environ[setting]
        try:
            is_folder = os.path.isdir(path)
            return ssl.create_default_context(capath=path) if is_folder else ssl.create_default_context(cafile=path)
        except OSError as error:
            raise InputError(f"{setting} names no file of certificates: {path}. Correct or unset it.") from error


def _parsed(url: str) -> SplitResult | None:
    with suppress(ValueError):
        address = urlsplit(url)
        host = _host_and_port(address)[0]
        if host and host.isprintable() and " " not in host:
            return address
    return None


def _host_and_port(address: SplitResult) -> tuple[str, int]:
    return (address.hostname or "").encode("idna").decode(), address.port or (443 if address.scheme == "https" else 80)


def _place(address: SplitResult) -> str:
    host = _host_and_port(address)[0]
    return (f"[{host}]" if ":" in host else host) + (f":{address.port}" if address.port else "")


def _basic(address: SplitResult) -> str:
    pair = f"{unquote(address.username or '')}:{unquote(address.password or '')}"
    return "" if pair == ":" else f"Basic {b64encode(pair.encode(errors='replace')).decode()}"


def _explained(error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = error.verify_message.rstrip(".")
        return f"its certificate is not trusted ({cause}). If your company signs it, name the CA in SSL_CERT_FILE."
    if isinstance(error, (ssl.SSLError, http.client.BadStatusLine)) and not isinstance(error, ConnectionError):
        return "it speaks another protocol. Check the port, and whether it takes http or https."
    cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return f"{cause[:200].rstrip('.')}. Check the address and that it runs."
