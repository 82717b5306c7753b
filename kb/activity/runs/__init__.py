"""The runs that CI jobs and commands report, and the history of each failure in them. No log is kept."""

from fixbase.kb.activity.runs.listing import Failures, Listed, Occurrence, View, fix_in
from fixbase.kb.activity.runs.recording import Runs
from fixbase.kb.activity.runs.report import Run
from fixbase.kb.activity.runs.tallies import Fix

__all__ = ["Failures", "Fix", "Listed", "Occurrence", "Run", "Runs", "View", "fix_in"]
