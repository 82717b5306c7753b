"""Finds the error messages in a paste, a log or a forum post."""

from fixbase.kb.failures.baseline import Baseline
from fixbase.kb.failures.finder import Failure, find_failures
from fixbase.kb.failures.fingerprints import fingerprint
from fixbase.kb.failures.joining import narrower_texts
from fixbase.kb.failures.posts import errors_in_post
from fixbase.kb.failures.vagueness import names_no_cause

__all__ = ["Baseline", "Failure", "errors_in_post", "find_failures", "fingerprint", "names_no_cause", "narrower_texts"]
