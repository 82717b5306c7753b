"""What an answer claims, and the words for it. Every interface takes both from here."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from fixbase.kb.records import Standing
from fixbase.kb.results import Result, SearchReply


@dataclass(frozen=True)
class Wording:
    heading: str
    tone: Literal["match", "advice", "unsure", "none"]
    meaning: str
    for_another: str = ""  # the heading where the record answers an error that is not the likeliest failure


class Claim(Wording, Enum):
    KNOWN_FIX = "Known fix", "match", "This record is this very problem.", "Fix for another error"
    GENERAL_ADVICE = (
        "General advice",
        "advice",
        "This helps with this kind of message. Your particular cause is still to be found.",
        "Advice for another error",
    )
    UNCONFIRMED = (
        "Known problem, no confirmed fix",
        "unsure",
        "Someone met this very problem. What was offered is not known to have fixed it.",
        "Lead for another error",
    )
    UNSOLVED = (
        "Known problem, no fix yet",
        "unsure",
        "Someone met this very problem, but no fix is on record.",
        "Another error, known but with no fix yet",
    )
    CAUSES_VARY = (
        "Seen before, causes vary",
        "unsure",
        "Others met this message, for reasons of their own. Yours may be another.",
    )
    NO_EXACT_MATCH = "No exact match", "unsure", "Only similar records were found. Compare before you try a fix."
    NO_KNOWN_FIX = "No known fix", "none", "Nothing here matches it."
    NO_ERROR = "No error found", "none", "Nothing in it reads as a failure, so there is nothing to look up."


OURS_FIRST = "Where the two differ, follow your team's record above."


@dataclass(frozen=True)
class StandingWording:
    label: str
    meaning: str


STANDINGS: dict[Standing, StandingWording] = {
    "fix": StandingWording("Fix", "accepted, confirmed, voted up or stated as the cure"),
    "suggestion": StandingWording("Suggestion", "worth trying, but not confirmed"),
    "pointer": StandingWording("Pointer", "names a change or thread that holds the fix"),
}


def claim_of(reply: SearchReply) -> Claim:
    """About the likeliest failure alone. A match for another error of the paste does not count."""
    results = [result for result in reply.results if is_for_likeliest(result, reply)]
    match = next((result for result in results if result.verdict == "match"), None)
    if match and reply.verdict == "match":
        return claim_of_result(match)
    if reply.verdict == "related":
        return Claim.CAUSES_VARY if reply.causes else Claim.NO_EXACT_MATCH
    return Claim.NO_ERROR if reply.nothing_failed else Claim.NO_KNOWN_FIX


def claim_of_result(result: Result) -> Claim:
    """What one record would claim for its own `matched_error`. It rests on the solution that is shown, the first."""
    if result.verdict != "match":
        return Claim.NO_EXACT_MATCH if result.verdict == "related" else Claim.NO_KNOWN_FIX
    if not result.solutions:
        return Claim.UNSOLVED
    if result.general:
        return Claim.GENERAL_ADVICE
    return Claim.KNOWN_FIX if result.solutions[0].standing == "fix" else Claim.UNCONFIRMED


def cause_label(result: Result) -> str:
    """Only of a match for this very problem is the record's cause also the asker's."""
    return "Its cause" if result.verdict != "match" else "Usual cause" if result.general else "Cause"


def is_for_likeliest(result: Result, reply: SearchReply) -> bool:
    return not reply.errors or result.matched_error in (None, reply.errors[0].text)
