"""The JSON of GitLab and Confluence, and Atlassian's two forms of rich text."""

import json

import pytest

from fixbase.ingest.files.walk import read_file
from fixbase.ingest.inputs import InputFile
from fixbase.ingest.normalise import to_markdown
from fixbase.ingest.services.confluence import storage
from fixbase.ingest.services.jira import adf


def read(document):
    return list(read_file(InputFile.from_bytes(json.dumps(document).encode(), "saved.json")))


def macro(name, inside, **parameters):
    given = "".join(f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in parameters.items())
    return f'<ac:structured-macro ac:name="{name}">{given}{inside}</ac:structured-macro>'


def test_gitlab_issues_without_what_is_confidential():
    issue = {"iid": 4, "project_id": 9, "title": "Pump stops", "web_url": "https://git.example/garden/pump/-/issues/4"}
    notes = [{"body": "Prime it."}, {"body": "closed", "system": True}, {"body": "Staff only.", "internal": True}]
    listing = [
        issue | {"discussions": [{"notes": notes}]},
        issue | {"confidential": True},
        issue | {"iid": 5, "user_notes_count": 2},
    ]
    thread, skipped, _, internal, incomplete = read(listing)
    assert (thread.id, thread.url) == ("git.example:9/4", issue["web_url"])
    assert [answer.body for answer in thread.answers] == ["Prime it."]
    assert "confidential" in skipped.reason and "1 internal" in internal.message and "source add" in incomplete.message


def test_confluence_pages_keep_apart_and_restricted_ones_stay_out():
    body = {"storage": {"value": "<h2>Problem</h2><p>PumpError: dry</p><h2>Solution</h2><p>Prime it.</p>"}}
    pages = [{"id": n, "title": "Pump stops", "body": body, "_links": {"webui": f"/pages/{n}"}} for n in "123"]
    pages[2]["restrictions"] = {"read": {"restrictions": {"user": {"results": [{"username": "boss"}]}}}}
    one, two, skipped = read({"results": pages, "_links": {"base": "https://wiki.example/wiki"}})
    assert (one.id, two.id, one.answers[0].body) == ("wiki.example:1", "wiki.example:2", "Prime it.")
    assert two.url.startswith("https://wiki.example/wiki/pages/2") and "restricted" in skipped.reason


@pytest.mark.parametrize(
    ("source", "markdown"),
    [
        (
            macro(
                "code",
                "<ac:plain-text-body><![CDATA[a <b> &nbsp;\n  c]]]]><![CDATA[>]]></ac:plain-text-body>",
                language="sql",
            ),
            "```sql\na <b> &nbsp;\n  c]]>\n```",
        ),
        (macro("toc", "", maxLevel=2) + "<p>Caf&eacute; &amp; bar & more<br/>x</p>", "Café & bar & more"),
        (macro("expand", "<ac:rich-text-body><p>Oil it.</p></ac:rich-text-body>", title="Fix"), "##### Fix\n\nOil it."),
        (
            '<p><ac:link><ri:page ri:content-title="Pump care"/></ac:link> next</p>',
            "[Pump care](https://wiki.example/display/OPS/Pump+care) next",
        ),
        (
            "<ac:task-list><ac:task><ac:task-id>3</ac:task-id><ac:task-body>Oil</ac:task-body></ac:task></ac:task-list>",
            "- Oil",
        ),
        ("<p><ac:placeholder>Type here</ac:placeholder>Unclosed <b>tag", "Unclosed **tag**"),
    ],
)
def test_storage_format(source, markdown):
    assert to_markdown(storage.to_html(source, "https://wiki.example/display/OPS"), "html").startswith(markdown)


def test_adf_nodes_without_text_children_and_unknown_ones():
    def node(kind, *content, **attributes):
        return {"type": kind, "attrs": attributes, "content": list(content)}

    words = node(
        "paragraph",
        node("mention", text="@Maple"),
        {"type": "text", "text": " on "},
        node("date", timestamp="86400000"),
    )
    document = node(
        "doc", node("expand", node("novelty", words), title="Who"), node("paragraph", node("placeholder", text="Type"))
    )
    assert to_markdown(adf.to_html(document), "html") == "##### Who\n\n@Maple on 1970-01-02"
