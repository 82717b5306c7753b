"""GitLab, Jira, Confluence and Slack."""

import json
import time

import pytest

from fixbase.ingest.connectors import http, watermark
from fixbase.ingest.services.confluence import connector as confluence
from fixbase.ingest.services.jira import connector as jira
from fixbase.ingest.sync import add_source
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import SyncError
from tests.ingest.connectors.stand_ins import DAY, FIX, Response
from tests.ingest.connectors.team_stand_ins import (
    ConfluenceCloud,
    ConfluenceDataCenter,
    GitLab,
    JiraCloud,
    JiraDataCenter,
    Slack,
)

JIRAS, WIKIS = [JiraCloud, JiraDataCenter], [ConfluenceCloud, ConfluenceDataCenter]
UNMARKED = {"opening": {"reactions": []}}


def on(*kinds):
    return pytest.mark.parametrize("team", kinds, indirect=True)


@pytest.fixture(params=[GitLab, *JIRAS, *WIKIS, Slack])
def team(request, token):
    with request.param() as running:
        yield running


@pytest.fixture
def stored(kb, team):
    """The stored threads, by their topics' numbers."""
    return lambda: {
        team.number_of(thread["id"]): thread
        for thread in (json.loads(each.json) for page in kb.threads.pages() for each in page)
    }


def fixes(thread):
    return [answer["body"] for answer in thread.get("answers", [])]


def test_changes_and_deletions_follow(synced, team, stored):
    team.add(7)
    synced.add(team)
    assert synced.sync().report.added == 7
    assert synced.sync().report.read == 0

    team.reply(3)
    team.add()
    del team.topics[5]
    result = synced.sync()
    assert (result.report.added, result.report.updated, result.report.unchanged, result.removed) == (1, 1, 0, 1)
    assert stored().keys() == team.topics.keys() and "timeout = 2" in fixes(stored()[3])[-1]
    assert synced.kb.search("ValveError: E0003 jammed").results[0].id == stored()[3]["id"]
    assert synced.sync(full=True).report.unchanged == 7


def test_a_bad_token_is_an_error_and_removes_nothing(synced, team, stored, token):
    team.add(2)
    synced.add(team)
    synced.sync()
    team.key = "another"
    message = synced.sync("failed").message
    assert "token" in message and token not in message and len(stored()) == 2
    target, options = team.source()
    with pytest.raises(SyncError, match=r"token.*was not added"):
        add_source(synced.kb, team.kind, target, name="second", options=options, on_found=print)
    assert [source.name for source in synced.kb.sources.all()] == ["it"]


def test_adding_says_what_was_found(kb, team):
    team.add(6)
    (target, options), found = team.source(), []
    add_source(kb, team.kind, target, options=options, on_found=found.append)
    assert {"slack": "#help in Garden", "confluence": "6 pages"}.get(team.kind, "6 issues") in found[0]


def test_a_sync_waits_for_a_rate_limit_and_resumes_after_a_long_one(synced, team, stored, monkeypatch):
    for module in (jira, confluence):
        monkeypatch.setattr(module, "BATCH", 3)
    team.add(7)
    synced.add(team)
    team.on(team.listing, Response(b"Slow down", 429, {"Retry-After": 17}))
    team.on(team.detail, Response(b"", 429, {"Retry-After": 3600}), after=5)
    kept = synced.sync("paused").report.added
    assert 17 in synced.waits.seconds and 0 < kept < 7
    report = synced.sync().report
    assert (report.added, report.unchanged) == (7 - kept, 0)


@on(GitLab, *JIRAS, *WIKIS)
def test_a_record_goes_when_its_source_is_restricted_and_returns_when_it_is_not(synced, team, stored):
    team.add(2)
    team.add(restricted=True)
    synced.add(team)
    (skip,) = synced.sync().report.skips
    assert "--restricted" in skip.reason and stored().keys() == {1, 2}
    for restricted, left in ((True, {2}), (False, {1, 2})):
        team.topics[1].restricted = restricted
        if team.kind != "confluence":  # there a restriction is no new version
            team.reply(1)
        synced.sync()
        assert stored().keys() == left


@on(GitLab, *JIRAS)
@pytest.mark.parametrize("asked", [False, True])
def test_all_comments_are_read_and_internal_ones_only_if_asked_for(synced, team, stored, asked):
    team.add(replies=23, hidden_reply=22)
    team.add(restricted=True)
    synced.add(team, restricted=asked)
    synced.sync()
    assert [answer["id"] for answer in stored()[1]["answers"]] == [str(n) for n in range(1, 24) if asked or n != 22]
    assert (2 in stored()) == asked


@on(GitLab, JiraDataCenter, ConfluenceDataCenter)
def test_a_deletion_during_the_listing_removes_no_other_record(synced, team, stored):
    team.add(12)
    synced.add(team)
    synced.sync()
    first_listed, requests_before = {"jira": (12, 4), "confluence": (1, 2)}.get(team.kind, (1, 1))
    team.on(team.listing, lambda: team.topics.pop(first_listed), after=requests_before)
    assert synced.sync().removed == 0
    assert first_listed not in team.topics and synced.sync().removed == 1


@on(GitLab, ConfluenceCloud)
def test_any_of_several_labels(synced, team, stored):
    for tags in (("pump",), ("hose", "tap"), ("tap",), ("pump", "hose")):
        team.add(tags=tags)
    synced.add(team, tag=["pump", "hose"])
    assert synced.sync().report.read == 3
    team.topics[2].tags = ("tap",)
    synced.sync()
    assert stored().keys() == {1, 4}


@on(GitLab, JiraCloud)
def test_a_change_that_is_listed_late_is_not_missed(synced, team, stored, monkeypatch):
    monkeypatch.setattr(watermark, "SMALL_SOURCE", 0)
    team.add(3)
    synced.add(team)
    synced.sync()
    team.topics[1].replies, team.topics[1].active = 2, team.topics[1].active + 1
    assert synced.sync().report.updated == 1


@on(GitLab)
def test_gitlab_group_with_a_moved_issue_and_a_misspelt_path(kb, synced, team, stored):
    team.add()
    team.add(extra={"moved_to_id": 600})
    add_source(kb, "gitlab", f"{team.url}/groups/garden/-/issues", name="it", options=team.source()[1])
    team.on("/issues", Response(b"Retry later", 429, {"RateLimit-Reset": int(time.time()) + 40}))
    synced.sync()
    assert synced.waits.seconds == [pytest.approx(40, abs=15)]
    assert [answer["url"] for thread in stored().values() for answer in thread["answers"]] == [
        f"{team.url}/garden/pump/-/issues/1#note_1"
    ]
    with pytest.raises(SyncError, match="no project or group gardn"):
        add_source(kb, "gitlab", f"{team.url}/gardn", options=team.source()[1], on_found=print)


@on(JiraCloud)
def test_jira_takes_jql_and_names_its_faults(kb, synced, team, stored):
    team.add()
    synced.add(team, jql='text ~ "order by x" OR labels = pump ORDER BY "Story Points" DESC')
    synced.sync()
    assert team.requests[-1].body["jql"].startswith('project in ("OPS") AND (text ~ "order by x" OR labels = pump) AND')
    assert (stored()[1]["url"], stored()[1]["resolution"]) == (f"{team.url}/browse/OPS-1", "Fixed")
    for wrong, said in (({"jql": "nonsense"}, "Error in the JQL"), ({"project": ["OSP"]}, "no project OSP")):
        with pytest.raises(SyncError, match=said):
            add_source(kb, "jira", team.url, options=team.source()[1] | wrong, on_found=print)


@on(JiraCloud)
def test_jira_issue_keeps_its_edits_when_moved_and_goes_with_them_when_restricted(kb, synced, team):
    issue = team.add(2)
    synced.add(team)
    synced.sync()
    kb.curation.edit("127.0.0.1:OPS-2", RecordEdit(title="Our own title"), actor="maple")
    issue.extra = {"key": "DEV-7"}
    synced.sync()
    assert (kb.get("127.0.0.1:DEV-7").title, kb.stats().records) == ("Our own title", 2)
    issue.restricted = True
    team.reply(2)
    assert (synced.sync().removed, kb.stats().records) == (1, 1)


@on(JiraCloud, ConfluenceCloud)
def test_a_token_that_expires_during_a_sync_removes_nothing(synced, team, stored):
    team.add(3)
    synced.add(team)
    synced.sync()
    team.on(team.listing, lambda: setattr(team, "key", "another"), after=1)
    assert "token" in synced.sync("failed").message and len(stored()) == 3


@on(JiraCloud, ConfluenceCloud, Slack)
def test_a_proxys_own_json_is_not_an_empty_list(synced, team, stored):
    team.add()
    synced.add(team)
    synced.sync()
    team.on(team.listing, Response({"status": "maintenance"}), times=http.ATTEMPTS)
    assert "could not be read" in synced.sync("failed").message and len(stored()) == 1


@on(ConfluenceCloud)
def test_confluence_restrictions_are_inherited(synced, team, stored):
    team.add()
    team.add(extra={"under": [50, 9001]})
    team.add(extra={"under": [team.restricted_folder]})
    team.add(extra={"under": [50]})
    synced.add(team)
    synced.sync()
    assert stored().keys() == {1, 2, 4} and len(team.paths("/restriction/")) == 2
    team.topics[1].restricted = True
    assert synced.sync().removed == 2
    assert stored()[4]["url"].startswith(f"{team.url}/wiki/spaces/OPS/pages/9004")
    team.add(extra={"under": [51]})
    team.on("/51/restriction", Response({}, 403))
    assert "may not read" in synced.sync().report.skips[-1].reason and stored().keys() == {4}


@on(ConfluenceCloud)
def test_confluence_page_that_loses_one_of_its_problems(kb, synced, team):
    section = "<h2>Hose {0} leaks</h2><h3>Error</h3><pre>HoseError: {0} leaks</pre><h3>Fix</h3><p>Tape hose {0}.</p>"
    page = team.add(extra={"storage": "".join(map(section.format, ("red", "blue", "green")))})
    synced.add(team)
    assert synced.sync().report.added == 3
    page.extra["storage"] = "".join(map(section.format, ("red", "green")))
    team.reply(1)
    assert (synced.sync().removed, kb.stats().records) == (1, 2)
    with pytest.raises(SyncError, match="no space OSP"):
        add_source(kb, "confluence", team.source()[0], options=team.source()[1] | {"space": ["OSP"]}, on_found=print)


@on(Slack)
def test_slack_takes_solved_threads_only(synced, team, stored):
    team.add(replies=7, accepted=6, extra=UNMARKED)
    team.add(extra=UNMARKED | {"thanks": "That fixed it, thanks!"})
    team.add(extra=UNMARKED | {"thanks": "No luck, it still jams."})
    team.add()
    synced.add(team)
    assert "not solved" in synced.sync().report.skips[0].reason
    assert stored().keys() == {1, 2, 4} and (stored()[1]["author"], len(fixes(stored()[1]))) == ("asker", 7)
    assert [it["body"] for it in stored()[1]["answers"] if it.get("accepted")] == [FIX.format(6)]
    team.topics[3].extra, team.topics[4].extra = {}, UNMARKED
    team.topics[2].extra = {"opening": {"subtype": "tombstone"}}
    synced.sync()
    assert stored().keys() == {1, 3}


@on(Slack)
def test_slack_keeps_what_retention_hides_and_drops_a_channel_made_private(synced, team, stored):
    team.add(3)
    synced.add(team)
    synced.sync()
    team.hidden_before, team.channel["name"] = team.began + 2.5 * 3600, "renamed"
    assert synced.sync().removed == 0
    team.on("auth.test", Response({"ok": True, "team_id": "T2"}))
    team.on("conversations.info", Response({"ok": False, "error": "channel_not_found"}), times=2)
    assert synced.sync("failed").removed == 0
    team.channel["is_private"] = True
    assert "--restricted" in synced.sync("failed").message and not stored()


@on(Slack)
def test_slack_private_channel_and_a_bot_that_is_not_in_it(synced, team, stored):
    team.add()
    team.channel |= {"is_private": True, "is_member": False}
    synced.add(team, restricted=True)
    assert "/invite" in synced.sync("failed").message
    team.channel["is_member"] = True
    team.on("users.info", Response({"ok": False, "error": "missing_scope", "needed": "users:read"}))
    assert synced.sync().report.added == 1


@on(Slack)
def test_slack_lists_a_long_history_whole_only_once_a_day(synced, team, stored, monkeypatch):
    monkeypatch.setattr(watermark, "SMALL_SOURCE", 0)
    team.began = int(time.time()) - 30 * DAY - 9000  # so the first two threads are over 30 days old
    team.add(9)
    synced.add(team)
    synced.sync()
    team.reply(1)
    assert (synced.sync().report.read, len(stored())) == (0, 9)
    assert float(team.requests[-1].get("oldest")) == pytest.approx(time.time() - 30 * DAY, abs=600)
    monkeypatch.setattr(watermark, "DAY", 0)
    assert synced.sync().report.updated == 1
