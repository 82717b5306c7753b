"""An editor's word that a record fixes a failure outweighs the ranker's doubt."""

from fixbase.kb.activity.runs.tallies import Fix
from fixbase.kb.results import SearchReply

_CONFIDENCE = 0.9


def put_first(reply: SearchReply, fix: Fix) -> None:
    """Unless it is outdated, voted down or filtered out, or another of the team's records is the match already."""
    result = next((each for each in reply.results if (each.id, each.collection) == (fix.id, fix.collection)), None)
    if not result or result.outdated or not result.solutions:
        return
    first, solution = reply.results[0], result.solutions[0]
    if solution.not_helped > solution.helped or (reply.verdict == "match" and first.team and not first.general):
        return
    result.verdict, result.general = "match", False
    result.matched_error = reply.errors[0].text if reply.errors else None
    result.confidence = max(result.confidence, _CONFIDENCE)
    reply.verdict, reply.causes = "match", []
    reply.results = [result, *(each for each in reply.results if each is not result)]
