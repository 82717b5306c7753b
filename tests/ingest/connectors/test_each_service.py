"""What is peculiar to one service."""

import pytest

from fixbase.ingest.services.discourse import connector as discourse
from fixbase.ingest.services.stackexchange import connector as stackexchange
from tests.ingest.connectors.stand_ins import DAY, START, Response, Topic


def accepted(thread):
    return [answer["body"] for answer in thread["answers"] if answer.get("accepted")]


@pytest.mark.parametrize("newer_forum", [False, True])
def test_discourse_long_topic_solved_past_the_first_chunk(synced, forum, newer_forum):
    forum.solved_as_list, forum.lists_stream = newer_forum, not newer_forum
    forum.add(replies=47, accepted=44)
    synced.add(forum)
    synced.sync()
    assert synced.matches(forum)
    best = synced.kb.get("127.0.0.1:1").solutions[0]
    assert (best.accepted, "= 44" in best.text) == (True, True)


def test_discourse_stops_at_old_topics_but_not_at_an_old_pinned_one(synced, forum):
    forum.add(5, pinned=True)
    forum.add(20, step=10 * DAY)
    synced.add(forum)
    synced.sync()
    forum.add(2)
    forum.requests.clear()
    assert synced.sync().report.added == 2
    assert forum.paths("/t/") == ["/t/26.json", "/t/27.json"]
    assert max(int(request.get("page", 0)) for request in forum.requests) == 2


def test_discourse_deletion_during_the_listing_hides_no_other_topic(synced, forum):
    forum.add(12)
    forum.on("/latest", lambda: forum.topics.pop(11), after=1)
    synced.add(forum)
    synced.sync()
    assert synced.matches(forum)


def test_discourse_answers_accepted_without_a_bump_and_deleted_topics(synced, forum, monkeypatch):
    forum.add(12, step=20 * DAY)
    synced.add(forum)
    synced.sync()
    forum.topics[12].accepted = forum.topics[1].accepted = 1
    del forum.topics[2]
    assert synced.sync().report.read == 1
    assert accepted(synced.threads()[12])

    monkeypatch.setattr(discourse, "REVIEW_EVERY", 0)
    result = synced.sync()
    assert (result.report.read, result.removed) == (1, 1)
    assert accepted(synced.threads()[1])


def test_discourse_outage_that_answers_404_removes_nothing(synced, forum):
    forum.add()
    synced.add(forum)
    synced.sync()
    forum.reply(1)
    forum.on("", Response(b"", 404), after=1, times=2)
    synced.sync("failed")
    assert synced.replies() == {1: 1}
    synced.sync()
    assert synced.matches(forum)


def test_discourse_private_category(synced, forum, token, monkeypatch):
    forum.key = token
    forum.add(6, category=2)
    forum.add(category=1)
    synced.add(forum, category=["help"], token_env="GARDEN_TOKEN")
    forum.on("/t/", Response({"extras": {"wait_seconds": 9}}, 429))
    synced.sync()
    assert (len(synced.threads()), synced.waits.seconds) == (6, [9])
    monkeypatch.delenv("GARDEN_TOKEN")
    assert "GARDEN_TOKEN is not set" in synced.sync("failed").message


def test_discourse_names_the_categories_it_has(synced, forum):
    synced.add(forum, category=["suport"])
    assert "chat, support" in synced.sync("failed").message


def test_stack_exchange_past_25_pages_with_backoff_and_without_unanswered(synced, site):
    site.page_size, site.backoff = 2, 11
    site.add(30)
    site.add(replies=130)
    site.add(25, replies=0)
    synced.add(site)
    synced.sync()
    assert synced.replies() == {**dict.fromkeys(range(1, 31), 1), 31: 130}
    assert len(site.paths("/questions$")) > 25
    assert synced.waits.seconds[0] == 11


def test_stack_exchange_stops_at_the_quota_and_resumes(synced, site):
    site.add(12)
    site.quota = 3
    synced.add(site)
    assert "quota" in synced.sync("paused").message
    assert (len(site.requests), len(synced.threads())) == (3, 5)
    assert "no more requests until" in synced.sync("paused").message
    site.quota = 300
    assert synced.sync().report.read == 7


def test_stack_exchange_acceptance_and_deletion_are_not_activity(synced, site, monkeypatch):
    site.add(3, replies=2)
    synced.add(site)
    synced.sync()
    site.topics[1].accepted = 2
    del site.topics[2]
    assert synced.sync().report.read == 1
    assert "= 2" in accepted(synced.threads()[1])[0]
    assert synced.sync().report.read == 0

    monkeypatch.setattr(stackexchange, "DAY", 0)
    assert synced.sync().removed == 1
    assert synced.matches(site)


def test_stack_exchange_errors_are_passed_on(synced, site):
    synced.add(site)
    site.on("", site.error(400, "bad_parameter", "No site found"))
    assert "bad_parameter (No site found)" in synced.sync("failed").message


@pytest.mark.parametrize(("path", "header"), [("/2.3", "X-API-Access-Token"), ("/v2.3/teams/garden", "Authorization")])
def test_stack_overflow_for_teams(synced, site, token, path, header):
    site.add()
    synced.add(site, team=True, token_env="GARDEN_TOKEN", base_url=site.url + path)
    synced.sync()
    request = site.requests[0]
    assert token in request.headers[header]
    assert (request.get("site"), request.get("team")) == ("", "garden" if path == "/2.3" else "")


def test_github_issues_and_answered_discussions(synced, github, token):
    github.add(replies=12)
    github.add(is_pull_request=True)
    github.discussions = {n: Topic(n, START + n, replies=8, accepted=7 if n < 17 else None) for n in range(10, 18)}
    synced.add(github, token_env="GARDEN_TOKEN")
    synced.sync()
    assert synced.replies() == {1: 12, **dict.fromkeys(range(10, 17), 15)}
    assert "= 7" in accepted(synced.threads()[10])[0]

    github.discussions[17].accepted = 1
    github.on("graphql", Response({"errors": [{"type": "RATE_LIMITED"}]}))
    assert synced.sync().report.read == 1
    assert synced.waits.seconds == [60]

    github.on("graphql", Response({"errors": [{"type": "FORBIDDEN", "message": "Not accessible"}]}))
    assert "Not accessible" in synced.sync("failed").message


def test_github_without_a_token_stops_at_the_limit_and_resumes(synced, github):
    github.add(8)
    github.remaining = 4
    synced.add(github)
    paused = synced.sync("paused")
    assert (paused.report.added, "discussions" in paused.report.notices[0].message) == (3, True)
    github.remaining = 60
    assert synced.sync().report.read == 5


@pytest.mark.parametrize("change", [{"deleted_at": "2024-01-01T00:00:00Z"}, {"archetype": "private_message"}])
def test_discourse_topics_that_only_an_admin_still_sees_are_removed(synced, forum, monkeypatch, change):
    forum.add(3)
    synced.add(forum)
    synced.sync()
    forum.topics[2].extra = change
    monkeypatch.setattr(discourse, "REVIEW_EVERY", 0)
    assert synced.sync().removed == 1
    assert synced.threads().keys() == {1, 3}


def test_discourse_muted_categories_are_listed_by_themselves(synced, forum):
    forum.muted = (2,)
    forum.add(category=1)
    forum.add(category=2)
    synced.add(forum)
    synced.sync()
    assert synced.matches(forum)


def test_discourse_keeps_under_the_limit_of_admin_keys(synced, forum, token):
    forum.key, forum.page_size = token, 100
    forum.add(replies=1200)
    synced.add(forum, token_env="GARDEN_TOKEN")
    sent_before_a_long_wait = []
    synced.waits.wait = lambda seconds: seconds > 10 and sent_before_a_long_wait.append(len(forum.requests))
    forum.on("posts", Response({"post_stream": {"posts": []}}), times=100)
    synced.sync()
    assert len(forum.requests) > 60 > sent_before_a_long_wait[0]


def test_github_minimized_comments_are_left_out(synced, github):
    github.add(replies=2, hidden_reply=1)
    synced.add(github)
    synced.sync()
    assert [answer["id"] for answer in synced.threads()[1]["answers"]] == ["2"]


def test_github_deleted_issues_and_discussions_are_removed(synced, github, token):
    github.add(7)
    github.discussions = {n: Topic(n, START + n, accepted=1) for n in (8, 9, 10)}
    synced.add(github, token_env="GARDEN_TOKEN")
    synced.sync()
    del github.topics[3], github.discussions[8]
    github.discussions[9].accepted = None
    assert synced.sync().removed == 2
    assert synced.threads().keys() == {1, 2, 4, 5, 6, 7, 9, 10}


def test_github_without_a_token_takes_no_discussion_for_a_deleted_issue(synced, github):
    github.add(4)
    synced.add(github)
    synced.sync()
    del github.topics[3]
    github.discussions = {3: Topic(3, START, accepted=1)}
    assert synced.sync().removed == 0
    github.discussions = {}
    assert synced.sync().removed == 1
