"""A connector turns a service into threads. Other packages add theirs to the `fixbase.connectors` group."""

from importlib import import_module
from importlib.metadata import entry_points
from typing import cast

from fixbase.ingest.connectors.contract import Connector, Event, Removed, Run, Target
from fixbase.ingest.pipeline import Checkpoint
from fixbase.kb.exceptions import InputError

__all__ = ["BUILT_IN", "Checkpoint", "Connector", "Event", "Removed", "Run", "Target", "connector_for"]

ENTRY_POINT_GROUP = "fixbase.connectors"
BUILT_IN = ("discourse", "folder", "github", "stackexchange")


def connector_for(kind: str) -> Connector:
    if kind in BUILT_IN:
        return cast(
            Connector,
            import_module(f"{__name__}.folder" if kind == "folder" else f"fixbase.ingest.services.{kind}.connector"),
        )
    plugins = entry_points(group=ENTRY_POINT_GROUP)
    if kind not in plugins.names:
        kinds = ", ".join(sorted({*BUILT_IN, *plugins.names}))
        raise InputError(f"There is no connector named {kind!r}. The kinds of source are: {kinds}.")
    try:
        return cast(Connector, plugins[kind].load())
    except Exception as error:
        raise InputError(f"The {kind} connector could not be loaded ({error}). Reinstall its package.") from error
