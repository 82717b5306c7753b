"""Turns the outline that a gap keeps of an error back into something that reads as one."""

import re

from fixbase.kb.text.masking import PLACEHOLDER

# Masking turns each example back into its placeholder, so the record still matches the original error.
_EXAMPLES = {"<id>": "0a1b2c3d", "<time>": "12:00:00", "<host>": "192.0.2.1", "<n>": "1", "<path>": "~", "<url>": ""}
_MASKED = re.compile(rf"(?P<path><path> (?=[\w.@%+~$-]))|(?P<url> <url>)|{PLACEHOLDER.pattern}")


def with_examples(outline: str) -> str:
    """`open <path> a.yml on <host>` gives `open /path/to/a.yml on 192.0.2.1`."""
    return _MASKED.sub(
        lambda found: "/path/to/" if found["path"] else "://example.com" if found["url"] else _EXAMPLES[found[0]],
        outline,
    )


def as_title(outline: str) -> str:
    """`open <path> a.yml on <host>` gives `open a.yml on …`."""
    return _MASKED.sub(lambda found: "" if found["path"] else "://…" if found["url"] else "…", outline)
