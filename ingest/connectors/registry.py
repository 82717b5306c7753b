"""Finds the connector for a kind of source."""

from importlib.metadata import EntryPoint, entry_points
from typing import cast

from fixbase.ingest.connectors.contract import Connector
from fixbase.kb.exceptions import InputError

GROUP = "fixbase.connectors"
# Listed here and not in pyproject.toml, so that a clone works without being installed again.
_BUILT_IN = {"folder": "fixbase.ingest.connectors.folder", "pack": "fixbase.ingest.packs.connector"} | {
    kind: f"fixbase.ingest.services.{kind}.connector"
    for kind in ("confluence", "discourse", "git", "github", "gitlab", "jira", "slack", "stackexchange")
}


def kinds() -> dict[str, EntryPoint]:
    """A plugin replaces the built-in connector of its name, so a new built-in one cannot break a plugin's sources."""
    built_in = [EntryPoint(kind, module, GROUP) for kind, module in _BUILT_IN.items()]
    return {point.name: point for point in [*built_in, *entry_points(group=GROUP)]}


def connector_for(kind: str) -> Connector:
    if kind not in (known := kinds()):
        raise InputError(f"There is no connector named {kind!r}. The kinds of source are: {', '.join(sorted(known))}.")
    try:
        return cast(Connector, known[kind].load())
    except Exception as error:
        raise InputError(f"The {kind} connector could not be loaded ({error}). Reinstall its package.") from error
