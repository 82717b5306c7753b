import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers import reader_for
from fixbase.ingest.services.discourse import reader as discourse_json
from fixbase.ingest.services.github import reader as github_json
from fixbase.ingest.services.jira import reader as jira_json
from fixbase.ingest.services.stackexchange import reader as stackexchange_json
from fixbase.ingest.threads import Notice, Skipped, Thread

TOPIC = {
    "id": 9,
    "slug": "pump",
    "title": "Pump stops",
    "tags": [{"id": 1, "name": "pump"}, "water"],
    "accepted_answers": [{"post_number": 3}],
    "post_stream": {
        "stream": [1, 2, 3, 4, 5, 6],
        "posts": [
            {
                "post_number": 1,
                "username": "maple",
                "cooked": "<p>Why?</p>",
                "avatar_template": "/user_avatar/f.example/m",
            },
            {"post_number": 2, "username": "spam", "cooked": "Buy", "hidden": True},
            {"post_number": 3, "username": None, "cooked": "Prime it", "actions_summary": [{"id": 2, "count": 4}]},
            {"post_number": 4, "username": "maple", "cooked": "Thanks", "reply_to_post_number": 3},
            {"post_number": 5, "username": "mod", "cooked": "A whisper", "post_type": 4},
        ],
    },
}
ISSUE = {
    "html_url": "https://github.com/garden/pump/issues/5",
    "number": 5,
    "title": "Pump stops",
    "body": None,
    "user": {"login": "maple"},
    "labels": [{"name": "bug"}],
    "comments": 2,
}
COMMENTS = [
    {"html_url": f"{ISSUE['html_url']}#issuecomment-{number}", "issue_url": "", **fields}
    for number, fields in enumerate(
        [
            {"body": "Duplicate of #3", "user": {"login": "tidy[bot]"}},
            {"body": "Prime it\r\nfirst", "user": None, "reactions": {"+1": 5, "-1": 1, "eyes": 9}},
        ]
    )
]
QUESTION = {
    "question_id": 12,
    "title": "Why &quot;pump&quot;?",
    "body_markdown": "`a &lt; b`",
    "link": "https://superuser.com/questions/12/why",
    "creation_date": 1400000000,
    "accepted_answer_id": 13,
    "owner": {"user_id": 1, "display_name": "Ren&#233;"},
}
ANSWER = {"question_id": 12, "answer_id": 13, "body_markdown": "Prime it", "owner": {"user_type": "does_not_exist"}}
CODE = {"type": "codeBlock", "content": [{"type": "text", "text": "a < b\n  c"}]}
TICKET = {
    "key": "PUMP-2",
    "self": "https://jira.example.org/rest/api/3/issue/1",
    "fields": {
        "summary": "Pump stops",
        "description": {"type": "doc", "content": [CODE]},
        "reporter": {"accountId": "1", "displayName": "Maple"},
        "issuelinks": [{"type": {"name": "Duplicate"}, "outwardIssue": {"key": "PUMP-1"}}],
        "comment": {
            "comments": [
                {"id": "7", "author": {"accountId": "1"}, "body": {"text": "<x>", "marks": [{"type": "code"}]}},
                {"id": "8", "body": {"text": "For staff"}, "visibility": {"type": "role"}},
            ]
        },
    },
}
SAMPLES = {discourse_json: TOPIC, github_json: ISSUE, stackexchange_json: QUESTION, jira_json: TICKET}


def read_file(file):
    return list(reader_for(file).read(file, ReadOptions()))


def read(*documents):
    return read_file(InputFile.from_bytes("".join(map(json.dumps, documents)).encode(), "saved.json"))


def test_discourse_topic():
    thread, notice = read(TOPIC)
    assert (thread.id, thread.url, thread.tags) == ("f.example:9", "https://f.example/t/pump/9", ["pump", "water"])
    assert [(it.id, it.accepted, it.score, it.by_asker, it.reply_to) for it in thread.answers] == [
        ("9/3", True, 4, False, None),
        ("9/4", False, 0, True, "9/3"),
    ]
    assert "5 of the topic's 6 posts" in notice.message


def test_a_discourse_listing_points_to_sync():
    (skipped,) = read({"topic_list": {"topics": [{"id": 1, "title": "Pump"}]}})
    assert "source add discourse" in skipped.reason


def test_github_issue_with_its_comments_beside_it(tmp_path):
    (tmp_path / "5.issue.json").write_text(json.dumps(ISSUE))
    (tmp_path / "5.comments.json").write_text(json.dumps(COMMENTS))
    (thread,) = read_file(InputFile.from_path(tmp_path / "5.issue.json"))
    assert (thread.id, thread.tags) == ("github.com/garden/pump:5", ["bug"])
    assert thread.duplicate_of == ["github.com/garden/pump:3"]
    bot, fix = thread.answers
    assert (bot.is_bot, fix.body, fix.score, fix.author, fix.by_asker) == (True, "Prime it\nfirst", 4, None, False)
    (skipped,) = read_file(InputFile.from_path(tmp_path / "5.comments.json"))
    assert (skipped.failed, "5.issue.json" in skipped.reason) == (False, True)


def test_github_search_result_leaves_out_pull_requests():
    items = read({"items": [ISSUE, ISSUE | {"number": 6, "pull_request": {"url": "x"}}]})
    assert list(map(type, items)) == [Thread, Skipped, Notice]


def test_github_discussion_from_graphql():
    url = "https://github.com/garden/pump/discussions/8"
    reply = {"url": f"{url}#discussioncomment-2", "body": "Prime it", "author": {"login": "birch"}, "upvoteCount": 3}
    comment = {"url": f"{url}#discussioncomment-1", "body": "Which pump?", "replies": {"nodes": [reply]}}
    discussion = {"url": url, "title": "Pump", "body": "Why?", "comments": {"nodes": [comment]}, "answer": dict(reply)}
    (thread,) = read({"data": {"repository": {"discussions": {"nodes": [discussion]}}}})
    assert [(it.id, it.accepted, it.reply_to) for it in thread.answers] == [("1", False, None), ("2", True, "1")]


def test_stack_exchange_pages_written_back_to_back():
    (thread,) = read({"items": [ANSWER]}, {"items": [QUESTION]})
    assert (thread.id, thread.title, thread.body) == ("superuser.com:12", 'Why "pump"?', "`a < b`")
    assert (thread.format, thread.author, thread.licence) == ("markdown", "René", "CC BY-SA 3.0")
    assert [(it.url, it.accepted, it.by_asker) for it in thread.answers] == [
        ("https://superuser.com/a/13", True, False)
    ]


def test_a_team_has_its_own_ids_and_no_public_licence():
    (thread,) = read(QUESTION | {"link": "https://stackoverflow.com/c/garden/questions/12"})
    assert (thread.id, thread.licence) == ("stackoverflow.com/c/garden:12", None)


def test_jira_document_format_and_restricted_comments():
    thread, notice = read({"issues": [TICKET]})
    assert (thread.id, thread.url) == ("jira.example.org:PUMP-2", "https://jira.example.org/browse/PUMP-2")
    assert (thread.body, thread.duplicate_of) == ("<pre><code>a &lt; b\n  c</code></pre>", ["jira.example.org:PUMP-1"])
    assert [(answer.body, answer.by_asker) for answer in thread.answers] == [("<code>&lt;x&gt;</code>", True)]
    assert "restricted" in notice.message


def test_jira_wiki_markup():
    (thread,) = read({"key": "PUMP-2", "fields": {"summary": "Pump", "description": "{code}x{code}"}})
    assert (thread.format, thread.body) == ("jira", "{code}x{code}")


@pytest.mark.parametrize("sample", SAMPLES.values())
def test_a_cut_file_keeps_its_whole_part_and_says_so(sample):
    items = read_file(InputFile.from_bytes(f"{json.dumps(sample)}\n{json.dumps(sample)[:-9]}".encode(), "saved.json"))
    assert sum(isinstance(item, Thread) for item in items) == 1
    assert sum(isinstance(item, Skipped) and item.failed for item in items) == 1


@pytest.mark.parametrize("sample", SAMPLES.values())
def test_a_fence_a_comment_and_numbers_with_a_point_change_nothing(sample):
    floats = json.dumps(json.loads(json.dumps(sample), parse_int=float))
    copied = f"// from the API\n```json\n{floats}\n```\n"
    assert read_file(InputFile.from_bytes(copied.encode("utf-16"), "saved.json")) == read(sample)


def test_a_plain_thread_from_github_is_left_to_its_own_reader():
    line = {"url": ISSUE["html_url"], "title": "Pump", "body": '{"number": 1, "login": 2}', "answers": []}
    file = InputFile.from_bytes(json.dumps(line).encode(), "threads.jsonl")
    assert not any(reader.recognises(file) for reader in SAMPLES)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(list(SAMPLES)), st.randoms(use_true_random=False))
def test_fields_of_the_wrong_type_never_crash(reader, random):
    def spoil(value):
        if random.random() > 0.9:
            return random.choice([None, [], {}, [[1]], {"id": []}, -1, 1e99, True, "", "\ud800\0", "http://["])
        if isinstance(value, dict):
            return {key: spoil(inner) for key, inner in value.items()}
        return list(map(spoil, value)) if isinstance(value, list) else value

    file = InputFile.from_bytes(json.dumps(spoil(SAMPLES[reader])).encode(), "saved.json")
    assert list(reader.read(file, ReadOptions()))
