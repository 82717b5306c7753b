"""Search replies made by hand, for tests of how they are shown."""

from fixbase.kb.records import Solution
from fixbase.kb.results import Cause, FoundError, Result, SearchReply, Why

PORTAL = "https://fixes.example.com"
ERROR = "Error: the port is taken"


def result(fix="Run `free-port`.", verdict="match", error=ERROR, standing="fix", edited_by=None, **fields):
    credit = {
        "author": fields.get("author", "Ines"),
        "score": 9,
        "edited_by": edited_by,
        "url": "https://example.com/q/1",
    }
    solutions = [Solution(id="1", text=fix, standing=standing, **credit)] if fix is not None else []
    known = {
        "id": "site:a/1",
        "title": "A taken port",
        "source": "example.com",
        "url": credit["url"],
        "confidence": 0.9,
    }
    why = Why(record_error="Error: the host is taken")
    return Result(**known | fields, solutions=solutions, verdict=verdict, matched_error=error, why=why)


def reply(*results, errors=(ERROR,), causes=None, **fields):
    """`causes` gives a line for each record's id."""
    found = [FoundError(text=text, line=10 * number) for number, text in enumerate(errors, 1)]
    verdict = next((each.verdict for each in results if not errors or each.matched_error == errors[0]), "none")
    lines = [Cause(record_id=name, collection="default", text=text) for name, text in (causes or {}).items()]
    return SearchReply(verdict=verdict, errors=found, results=list(results), causes=lines, **fields)
