"""The connector kit. A connector turns a service into threads; docs/sync.md shows how to write one."""

from fixbase.ingest.connectors.contract import Options, Removed, Run, Target
from fixbase.ingest.connectors.http import Http, Missing, Paused, Refused, Reply, TryAgain, checked_address
from fixbase.ingest.connectors.watermark import Watermark
from fixbase.ingest.pipeline import Checkpoint

__all__ = [
    "Checkpoint",
    "Http",
    "Missing",
    "Options",
    "Paused",
    "Refused",
    "Removed",
    "Reply",
    "Run",
    "Target",
    "TryAgain",
    "Watermark",
    "checked_address",
]
