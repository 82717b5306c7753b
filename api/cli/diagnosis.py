"""What `doctor` looks at. It loads no model, creates no knowledge base and asks no server but the database
and the sign-in provider."""

import difflib
import os
import platform
import shutil
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from packaging.requirements import Requirement

from fixbase.kb.exceptions import FixbaseError
from fixbase.kb.settings import DEFAULT_MODEL, NO_MODEL, Settings

if TYPE_CHECKING:
    from fixbase.kb.admin.keys import Key

_EXTRAS = {"postgres": "psycopg", "ray": "ray", "slack": "slack-bolt", "mcp": "mcp"}
_OTHER_SETTINGS = (
    "kb",
    "host",
    "port",
    "debug",
    "server",
    "key",
    "github_token",
    "stackexchange_key",
    "project",
    "job",
    "report_seconds",
)
_LOW_BYTES, _FULL_BYTES = 2**30, 16 * 2**20
_KEY_NOTICE = timedelta(days=14)


@dataclass(frozen=True)
class Finding:
    """The message of a warning or problem ends with its remedy."""

    level: Literal["ok", "warning", "problem"]
    topic: str
    message: str


def diagnose(folder: Path | None) -> Iterator[Finding]:
    versions = f"fixbase {_version('fixbase')}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    yield Finding("ok", "versions", f"{versions}, on {platform.system()} {platform.machine()}.")
    yield from _packages()
    try:
        settings = Settings.load()
    except FixbaseError as error:
        yield Finding("problem", "settings", str(error))
        return
    place = (folder or settings.home).expanduser().absolute()
    yield _folder(place, "knowledge base", "--kb")
    yield _folder(settings.cache, "model cache", "FIXBASE_CACHE")
    try:
        yield from list(_settings(settings)) or [Finding("ok", "settings", "They are valid and agree.")]
        yield from _sign_in()
        yield from _knowledge_base(place, settings)
    except FixbaseError as error:
        yield Finding("problem", "database", str(error))
    except ImportError as error:
        yield Finding("problem", "packages", f"{error}. Install fixbase again, in a new environment.")


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _packages() -> Iterator[Finding]:
    for needed in map(Requirement, metadata.requires("fixbase") or []):
        installed = _version(needed.name)
        if not needed.marker and not (installed and needed.specifier.contains(installed, prereleases=True)):
            state = f"version {installed}" if installed else "missing"
            yield Finding("problem", "packages", f"{needed.name} is {state}. Run `pip install '{needed}'`.")
    extras = [f"{extra} ({_version(package) or 'not installed'})" for extra, package in _EXTRAS.items()]
    yield Finding("ok", "extras", ", ".join(extras))


def _folder(path: Path, what: str, option: str) -> Finding:
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        remedy = f"Correct its permissions, or name another with {option}."
        return Finding("problem", "folders", f"The {what} at {path} is not a writable folder. {remedy}")
    free = shutil.disk_usage(nearest).free
    message = f"The {what} at {path} has {free / 2**30:,.1f} GiB free."
    if free >= _LOW_BYTES:
        return Finding("ok", "folders", message)
    level: Literal["problem", "warning"] = "problem" if free < _FULL_BYTES else "warning"
    return Finding(level, "folders", f"{message} Free some space, or name another folder with {option}.")


def _settings(settings: Settings) -> Iterator[Finding]:
    from fixbase.api.chat.settings import ChatSettings
    from fixbase.api.ci.settings import CiSettings
    from fixbase.api.http.settings import ServerSettings

    known = {*_OTHER_SETTINGS, *Settings.model_fields}
    for kind in (ServerSettings, ChatSettings, CiSettings):
        known.update(kind.model_fields)
        try:
            kind.load()
        except FixbaseError as error:
            yield Finding("problem", "settings", str(error))
    given = {name[8:].lower() for name, value in os.environ.items() if value and name.startswith("FIXBASE_")}
    # Only near misses, since plugins may have settings of their own.
    for name in sorted(given - known):
        for meant in difflib.get_close_matches(name, known, 1, 0.8):
            yield Finding("warning", "settings", f"FIXBASE_{name.upper()} is no setting. Use FIXBASE_{meant.upper()}.")
    if "slack_bot_token" in given and not given & {"slack_signing_secret", "slack_app_token"}:
        message = "FIXBASE_SLACK_BOT_TOKEN is set, but Slack's requests cannot be verified."
        yield Finding("warning", "settings", f"{message} Set FIXBASE_SLACK_SIGNING_SECRET too.")
    if settings.model == NO_MODEL and settings.device != "auto":
        yield Finding("warning", "settings", "FIXBASE_DEVICE does nothing while FIXBASE_MODEL is none. Unset one.")
    elif settings.device == "cuda" and "+cpu" in (_version("torch") or ""):
        remedy = "Install a CUDA build of torch, or unset FIXBASE_DEVICE."
        yield Finding("problem", "settings", f"FIXBASE_DEVICE is cuda, but this torch runs on CPUs only. {remedy}")


def _sign_in() -> Iterator[Finding]:
    import asyncio

    from fixbase.api.http.settings import EVERY, ServerSettings

    try:
        settings = ServerSettings.load()
    except FixbaseError:  # reported with the settings
        return
    if not settings.oidc_issuer:
        return
    from fixbase.api.http.oidc.provider import Provider, ProviderError

    provider = Provider(settings)
    try:
        asyncio.run(provider.check())
    except ProviderError as error:
        yield Finding("problem", "sign-in", str(error))
    else:
        message = f"{provider.host} answers, and does not refuse the client."
        yield Finding("ok", "sign-in", f"{message} It must allow the redirect address {provider.redirect_uri}")
    if EVERY in dict(settings.oidc_roles) and not settings.oidc_domains:
        remedy = "Unless only your own people have one, set FIXBASE_OIDC_DOMAINS."
        yield Finding("warning", "sign-in", f"Anyone with an account at {provider.host} gets a role. {remedy}")


def _keys(keys: "list[Key]") -> Iterator[Finding]:
    from fixbase.kb.admin.keys import as_utc

    notice = datetime.fromtimestamp(time.time(), UTC) + _KEY_NOTICE
    for key in keys:
        if key.expires and key.expires < notice and not key.revoked:
            message = f"The key {key.name} {'expired' if key.has_expired else 'expires'} on {as_utc(key.expires)}."
            remedy = "Give its holder another from `fixbase key create`, and revoke this one."
            yield Finding("warning", "keys", f"{message} {remedy}")


def _knowledge_base(folder: Path, settings: Settings) -> Iterator[Finding]:
    from fixbase.kb.knowledge_base import KnowledgeBase

    has_file = os.path.exists(file := KnowledgeBase.file_in(folder))
    if not (has_file or settings.database_url):
        yield Finding("ok", "database", "There is none yet. The first command creates it.")
        yield from _model(None, None, settings)
        return
    if has_file and settings.database_url:
        remedy = "Unset it, or move the records over with `fixbase backup` and `fixbase restore`."
        yield Finding("warning", "settings", f"FIXBASE_DATABASE_URL hides {file}. {remedy}")
    with KnowledgeBase.open(folder, settings=settings) as kb:
        if problems := kb.check(indexes=False):
            yield Finding("problem", "database", " ".join(problems))
            return
        stats = kb.stats()
        yield Finding("ok", "database", f"{kb.status().place} holds {stats.records:,} records.")
        if stats.records and not kb.has_word_index():
            remedy = "The next search rebuilds it; `fixbase check` does so now."
            yield Finding("warning", "indexes", f"The word index is missing, outdated or damaged. {remedy}")
        elif stats.records:
            yield Finding("ok", "indexes", "The word index opens. `fixbase check` compares it with the database.")
        if stats.embedded < stats.records and settings.model != NO_MODEL:
            message = f"{stats.records - stats.embedded:,} records are found by words alone."
            yield Finding("warning", "indexes", f"{message} `fixbase reindex`, or a running server, embeds them.")
        for source in kb.sources.all():
            if source.last_error:
                message = f"The last sync of {source.name} did not finish: {source.last_error}"
                yield Finding("warning", "sources", f"{message} `fixbase sync` tries again.")
        yield from _keys(kb.keys.all())
        yield from _model(stats.model, stats.model_revision, settings)


def _model(own: str | None, revision: str | None, settings: Settings) -> Iterator[Finding]:
    from fixbase.kb.embedding.model_cache import OFFLINE_REMEDY, ready_model

    if settings.model == NO_MODEL:
        yield Finding("ok", "model", "None, as FIXBASE_MODEL says: searches go by words alone.")
        return
    name = own or settings.model or DEFAULT_MODEL
    model = ready_model(name, revision, settings)
    if not model and name.startswith(("/", ".", "~")) and not os.path.isdir(name):
        yield Finding("problem", "model", f"There is no model folder at {name}. Put it back, or correct FIXBASE_MODEL.")
    elif not model:
        message = f"{name} is not ready here, so the next ingest or serve fetches and exports it."
        yield Finding("warning", "model", f"{message} {OFFLINE_REMEDY}")
    elif not model.is_intact(thorough=True):
        yield Finding(
            "problem", "model", f"Files in {model.folder} are missing or damaged. Delete it, or copy it anew."
        )
    else:
        yield Finding("ok", "model", f"{model.name} is ready in {model.folder}.")
    if own and settings.model and not (model.is_named(settings.model) if model else own == settings.model):
        remedy = f"Unset it, or run `fixbase reindex --model {settings.model}`."
        yield Finding(
            "warning", "settings", f"FIXBASE_MODEL is ignored, as the records are embedded with {own}. {remedy}"
        )
