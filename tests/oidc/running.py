"""Starts `provider.mjs`. Install it first: `npm install --no-package-lock --prefix tests/oidc`."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

FOLDER = Path(__file__).parent
SECRET = "a secret: with+signs%" + "/that need escaping"
ACCOUNTS = {
    "ada": {"email": "Ada@example.com", "email_verified": True, "groups": ["staff", "Support Team"]},
    "bob": {"email": "bob@example.com", "email_verified": False, "preferred_username": "bob", "groups": ["staff"]},
    "eve": {"email": "eve@other.example", "email_verified": True, "groups": ["guests", "<b>bold</b>"]},
}


class Provider:
    def __init__(self, issuer, client):
        self.issuer, self._client = issuer, client

    def configure(self, public_url, *, client=None, **options):
        """Returns the settings with which a server at `public_url` signs in here."""
        registered = {
            "client_id": "fixbase",
            "client_secret": SECRET,
            "redirect_uris": [f"{public_url}/login/callback"],
        }
        defaults = {"clients": [registered | (client or {})], "accounts": ACCOUNTS, "kid": "one", "userinfoOnly": False}
        self._client.post(f"{self.issuer}/configure", json=defaults | options).raise_for_status()
        return {
            "public_url": public_url,
            "oidc_issuer": self.issuer,
            "oidc_client_id": "fixbase",
            "oidc_client_secret": SECRET,
            "oidc_roles": "staff=reader, Support Team=editor",
        }

    def visit(self, url, account):
        """Signs in as a new browser would, and returns the address to which the provider sends it back."""
        self._client.cookies.clear()
        while url.startswith(self.issuer):
            is_form = "/interaction/" in url
            reply = self._client.post(url, data={"account": account}) if is_form else self._client.get(url)
            assert reply.is_redirect, reply.text
            url = str(reply.next_request.url)
        return url


@contextmanager
def running_provider():
    if not (shutil.which("node") and (FOLDER / "node_modules").is_dir()):
        pytest.skip(f"oidc-provider is not installed in {FOLDER}")
    command = ["node", FOLDER / "provider.mjs"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
        httpx.Client(trust_env=False, timeout=60) as client,
    ):
        yield Provider(process.stdout.readline().strip(), client)
