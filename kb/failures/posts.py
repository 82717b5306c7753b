"""Finds the error messages in a forum post."""

from fixbase.kb.failures.finder import find_failures


def errors_in_post(markdown: str, limit: int = 5) -> list[str]:
    """Return the error messages that a post quotes, the main one first."""
    return [failure.text for failure in find_failures(markdown, limit)]
