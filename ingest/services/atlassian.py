"""What Jira and Confluence share: their options and their ways of signing in."""

import re
from typing import Annotated

import httpx
from pydantic import Field

from fixbase.ingest import connectors
from fixbase.ingest.connectors.contract import BaseUrl, Restricted, Run, TokenEnv
from fixbase.ingest.connectors.http import Http
from fixbase.kb.exceptions import InputError, SyncError

_PACE = ((10, 1.0),)

Key = Annotated[str, Field(pattern=r"^[\w~.@:-]+$")]


class Options(connectors.Options):
    token_env: TokenEnv
    username: str = Field("", description="On Cloud, the email address of the token's owner.")
    restricted: Restricted
    base_url: BaseUrl


def is_cloud(address: str) -> bool:
    return bool(re.match(r"https://[^/]+\.atlassian\.net(?:/|$)", address))


def check_sign_in(address: str, options: Options) -> None:
    if options.username and not options.token_env:
        raise InputError("--username needs a token. Name the variable that holds it with --token-env.")
    if is_cloud(address) and options.token_env and not (options.username or options.base_url):
        raise InputError("Atlassian Cloud takes a token with its owner's email address. Give that as --username.")


def client(run: Run, options: Options) -> Http:
    """Cloud's API tokens go with a user name, and Data Center's personal access tokens go alone."""
    token = run.token()
    auth = httpx.BasicAuth(options.username, token) if options.username else None
    headers = {"Authorization": f"Bearer {token}"} if token and not auth else {}
    return Http(options.base_url or run.source.target, run.stop, headers=headers, token=token, pace=_PACE, auth=auth)


def bad_token(run: Run, product: str) -> SyncError:
    """Both products treat a bad token as no token, and would answer every search with an empty list."""
    message = f"{product} did not accept the token in {run.option('token_env')}. Check that it has not expired"
    if is_cloud(run.source.target) and not run.option("base_url"):
        message += (
            f", and --username. A token with scopes needs --base-url https://api.atlassian.com/ex/{product.lower()}/ID"
        )
    return SyncError(f"{message}.")


def quoted(values: list[str]) -> str:
    """A list for JQL or CQL: `["OPS", "DEV"]` gives `("OPS", "DEV")`."""
    return "(" + ", ".join('"' + re.sub(r'["\\]', r"\\\g<0>", value) + '"' for value in values) + ")"
