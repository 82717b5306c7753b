from dataclasses import replace

import pytest

from fixbase.ingest.files.walk import InputFile, read_file
from fixbase.ingest.normalise import normalise
from fixbase.kb.filters import Filters
from tests.runbooks import with_pages

FIX = "Fetch first.\n\n```sh\n# not a heading\ngit pull --rebase\n```\n\nOutput:\n\n```\nDone\n```"
NOTE = f"""---
title: Push is refused
tags: [git]
verified: git 2.39.5
reproduce:
  run: git push
---
## Error
```
$ git push
fatal: refusing to merge unrelated histories
```
```
$ git push
quite unlike any message
```
## Cause
The remote moved on.
## Fix
{FIX}
"""


def read(text, name="note.md", **about):
    return list(read_file(replace(InputFile.from_bytes(text.encode(), name, id_prefix="wiki:page"), **about)))


def gist(text):
    return [(thread.title, [answer.body for answer in thread.answers]) for thread in read(text)]


@pytest.mark.parametrize("name", ["note.md", "stdin"])
def test_a_note(name):
    (thread,) = read(NOTE, name)
    assert (thread.id, thread.title, thread.tags) == ("wiki:page", "Push is refused", ["git"])
    assert (thread.verified, thread.kind) == ("git 2.39.5", "qa")
    assert thread.errors == ["fatal: refusing to merge unrelated histories", "quite unlike any message"]
    assert thread.body.endswith("```\n\nThe remote moved on.")
    assert [answer.body for answer in thread.answers] == [FIX]
    assert (thread.cause, thread.team, thread.path) == ("The remote moved on.", "fix", name)


@pytest.mark.parametrize(
    "page",
    [
        "# Ops\n## Disk full\n### Symptom\nx\n### Fix\nPrune.\n## Port taken\n### Problem\ny\n### Solution:\nStop it.",
        "# Ops\n## Disk full\n**Cause:** x\n\n**Fix**: Prune.\n\n---\n\n## Port taken\n**Solution**\nStop it.",
        "## Problem: Disk full\nx\n## Fix\nPrune.\n## Problem: Port taken\ny\n## Fix\nStop it.",
        "# Troubleshooting\n## Contents\n- a\n## Storage\n### 1. Disk full\nPrune.\n## `Port taken`\nStop it.",
        "FAQ\n===\n\nDisk full\n---------\nPrune.\n\nPort taken\n----------\nStop it.",
        "# Tool\n## Install\nRun it.\n## Known issues\n- **Disk full**: Prune.\n- **Port taken** — Stop it.",
        "# Ops\n| Problem | Fix |\n|---|---|\n| Disk full | Prune. |\n| Port taken | Stop it. |",
        "# FAQ\n<details><summary>Disk full</summary>\nPrune.\n</details>\n<summary>Port taken</summary>\nStop it.",
        "Q: Disk full\nA: Prune.\n\nQ: Port taken\nA: Stop it.",
        "## 问题\nDisk full\n## 解决方法\nPrune.\n## 问题\nPort taken\n## 解决方法\nStop it.",
    ],
)
def test_a_page_with_many_problems_gives_many_threads(page):
    found = [(title.rpartition(": ")[2], fixes) for title, fixes in gist(page) if not title.endswith("Install")]
    assert found == [("Disk full", ["Prune."]), ("Port taken", ["Stop it."])]


def test_ids_on_a_page_survive_a_new_entry():
    page = "# Troubleshooting\n{}## Disk full\nPrune."
    assert read(page.format(""))[0].id == read(page.format("## Port taken\nStop it.\n"))[1].id


def test_a_runbook_keeps_each_fix_with_what_follows_it():
    page = "# QueueStuck\n## Meaning\nx\n## Mitigation\nRestart.\n## Verification\nWatch.\n## Workaround\nWait."
    assert gist(page) == [("QueueStuck", ["Restart.\n\n**Verification**\n\nWatch.", "Wait."])]


def test_a_fix_under_its_cause_is_found():
    page = "# Slow\n## Symptom\nx\n## Cause 1\nDNS\n### Solution\nFlush.\n## Cause 2\nDisk\n### Solution\nPrune."
    assert gist(page) == [("Slow", ["Flush.", "Prune."])]


def test_an_error_under_a_plain_heading_is_the_problem():
    (thread,) = read("# Notes\n## Import fails\n```\nImportError: No module named yaml\n```\nInstall PyYAML.")
    assert (thread.errors, thread.answers[0].body) == (["ImportError: No module named yaml"], "Install PyYAML.")


def test_front_matter_may_state_the_error_and_need_not_be_valid_yaml():
    notice, thread = read(
        "---\ntitle: npm: no lock\nerror: npm ERR! code ENOLOCK\ntags: [npm, ci]\n---\nInstall first."
    )
    assert "not valid YAML" in notice.message
    assert (thread.title, thread.errors, thread.tags) == ("npm: no lock", ["npm ERR! code ENOLOCK"], ["npm", "ci"])
    assert thread.answers[0].body == "Install first."


def test_yaml_tricks_cost_nothing():
    aliases = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)) + "tags: *a60"
    for matter in (aliases, "tags: " + "[" * 50_000):
        assert read(f"---\n{matter}\n---\n## Problem\nx\n## Fix\ny")[-1].tags == []


def test_a_confluence_page():
    page = """<html><head><title>Ops : Mail bounces</title></head><body><div id="breadcrumbs">Home</div>
    <div class="page-metadata">Created by <span class="author">Sam Example</span></div>
    <div id="main-content" class="wiki-content group"><div class="toc-macro">Problem Solution</div>
    <h2>Problem</h2><p>Mail bounces.</p><div class="expand-container"><div class="expand-control">Solution</div>
    <div class="code panel"><pre class="syntaxhighlighter-pre">postqueue -f &amp;&amp;\n  mailq</pre></div></div>
    </div><div id="footer">Document generated by Confluence</div></body></html>"""
    (thread,) = read(page, "Mail-bounces_1.html")
    assert (thread.title, thread.author, thread.body) == ("Mail bounces", "Sam Example", "Mail bounces.")
    assert thread.answers[0].body == "```\npostqueue -f &&\n  mailq\n```"


RUNBOOK = """# Billing runbook
## The exporter restarts in a loop
Its log has:
```
LeaseTimeout: could not acquire the lease of shard 7
```
Release it with `leasectl drop 7`.
## Badge expired
Error: `gatekeeper: the badge is past its date`

Run `gatekeeper renew`.
## Slow invoices
To fix it, add a worker.
## Releasing
Tag the commit.
## Contacts
The billing channel.
"""


def test_every_section_of_a_runbook_is_kept():
    found = [(thread.title, thread.team, thread.errors, thread.answers[0].body) for thread in read(RUNBOOK)]
    lease, badge = "LeaseTimeout: could not acquire the lease of shard 7", "gatekeeper: the badge is past its date"
    assert found == [
        ("Billing runbook", "how-to", [], "**Contacts**\n\nThe billing channel."),
        ("Billing runbook: The exporter restarts in a loop", "fix", [lease], "Release it with `leasectl drop 7`."),
        ("Billing runbook: Badge expired", "fix", [badge], "Run `gatekeeper renew`."),
        ("Billing runbook: Slow invoices", "fix", [], "To fix it, add a worker."),
        ("Billing runbook: Releasing", "how-to", [], "Tag the commit."),
    ]


def test_a_runbooks_steps_are_its_fix():
    page = "# Mailer is down\n## Symptoms\nNo mail.\n## 1. Log in\nUse the bastion.\n## 2. Restart\nRun `mailctl up`."
    (thread,) = read(page)
    assert (thread.id, thread.title, thread.body, thread.team) == ("wiki:page", "Mailer is down", "No mail.", "fix")
    assert thread.answers[0].body == "**1. Log in**\n\nUse the bastion.\n\n**2. Restart**\n\nRun `mailctl up`."


def test_a_fix_is_not_cut_at_a_block_of_settings():
    fix = "Set this:\n\n```yaml\nname: relay\n```\n\nThen reload."
    (thread,) = read(f"# FAQ\n## Mail cannot leave\n{fix}")
    assert (normalise(thread).errors, thread.answers[0].body) == ([], fix)


def test_a_command_that_ends_a_fix_is_no_error():
    fix = "Open the port.\n\n```\nwallctl allow 25/tcp\n```"
    (thread,) = read(f"# Troubleshooting\n## Mail does not arrive\n{fix}")
    assert (thread.errors, [answer.body for answer in thread.answers]) == ([], [fix])


@pytest.mark.parametrize(
    ("path", "page", "title"),
    [
        ("mail/queue-stalls.md", "## Steps to check\n1. Look at the log.", "queue stalls"),
        ("mail/README.md", "# Troubleshooting\n## Relay\nAsk it.", "mail Troubleshooting: Relay"),
        ("a.md", "# Mailer\n## Troubleshooting\n### Bounces\n#### Grafana\nOpen it.", "Mailer: Bounces: Grafana"),
        ("a.md", "# Mailer\n## Restarting the mailer\nRun it.", "Restarting the mailer"),
    ],
)
def test_a_title_names_its_page(path, page, title):
    assert [thread.title for thread in read(page, path.rpartition("/")[2], path=path)] == [title]


def test_errors_are_found_in_headings_and_prose_but_prose_is_no_error():
    page = """# Mailer
## Why do I get `relay list is sealed`?
Unseal it.
## Backlog
The log shows `spool write failed:
read-only volume`. Run `mailctl ls` and
see whether delivery is failing too often when the link is slow.
## Errors
```
Sender is on hold.
```
Lift the hold.
```
Alias loops.
```
Remove the alias.
"""
    records = list(map(normalise, read(page)))
    errors = ["relay list is sealed", "spool write failed: read-only volume", "Sender is on hold.", "Alias loops."]
    assert [record.errors for record in records] == [[error] for error in errors]
    assert records[-1].solutions[0].text == "Remove the alias."


def test_subheadings_under_an_error_are_its_fixes_and_their_ids_stay_valid():
    fixes = "### For good\nUpgrade.\n### For today\nRestart."
    parts = read(f"# FAQ\n## Upgrades\n{fixes}")
    (thread,) = read(f"# FAQ\n## How do I fix `index is behind`?\nThe index is old.\n{fixes}")
    assert (thread.errors, thread.body, len(thread.answers)) == (["index is behind"], "The index is old.", 2)
    assert thread.former_ids == [part.id for part in parts] == ["wiki:page/vmqj75tvgjrv", "wiki:page/6wglhonjacoq"]


LINKS = """# Mailer
## Set it up
See [DNS](../net/dns.md#mx), [below](#x), [the RFC][rfc] and `a[0](b.c)`.
## Refs
[rfc]: https://rfc.example/1
"""


def test_links_lead_to_the_source_where_its_address_is_known():
    (thread,) = read(LINKS, path="mail/setup.md", url="https://git.example/ops/mail/setup.md")
    assert thread.url == "https://git.example/ops/mail/setup.md#set-it-up"
    assert normalise(thread).solutions[0].text == (
        "See [DNS](https://git.example/ops/net/dns.md#mx), [below](https://git.example/ops/mail/setup.md#x), "
        "[the RFC](https://rfc.example/1) and `a[0](b.c)`."
    )


def test_links_name_the_page_where_no_address_is_known():
    (thread,) = read(LINKS, path="mail/setup.md")
    assert normalise(thread).solutions[0].text.startswith("See DNS (`net/dns.md`), below, [the RFC](https:")


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        (
            "a.mdx",
            "import Tabs from '@theme/Tabs';\n\n<Tabs>\n<TabItem label=\"Linux\">\n\n```\n<Tabs> <Host>\n```\n"
            "</TabItem>\n</Tabs>\n{/* draft */}",
        ),
        (
            "a.md",
            '{{< tabs name="os" >}}\n{{% tab name="Linux" %}}\n{{< highlight sh >}}\n<Tabs> <Host>\n'
            "{{< /highlight >}}\n{{% /tab %}}\n{{< /tabs >}}\n<!--\n## Draft\n-->",
        ),
    ],
)
def test_components_and_shortcodes_leave_only_what_they_show(name, steps):
    (thread,) = read(f"+++\ntitle = 'Mailer'\n+++\n## Install\n{steps}", name)
    assert thread.title == "Mailer: Install"
    assert thread.answers[0].body.replace("```sh", "```").split() == ["**Linux**", "```", "<Tabs>", "<Host>", "```"]


@pytest.mark.parametrize(
    ("opening", "banner"),
    [
        ("---\nstatus: Deprecated\n---\n# Mailer", "This page is marked as deprecated."),
        ("---\nexpires: 2020-05-01\n---\n# Mailer", "This page expired on 2020-05-01."),
        ("---\nexpires: 2020-05-01\nlast-reviewed: 2021-01-01\n---\n# Mailer", None),
        ("---\nexpires: 2999-01-01\ndeprecated: false\n---\n# Mailer", None),
        ("# Mailer\n> **OBSOLETE:** use [the relay](relay.md).", "OBSOLETE: use the relay."),
        ("# Mailer\n> [!WARNING]\n> This runbook is out of date.", "This runbook is out of date."),
        ("# [Archived] Mailer", "[Archived] Mailer"),
        ("# Mailer\nThis runbook will be deprecated one day. Expired mail is dropped.", None),
    ],
)
def test_a_page_that_says_it_is_outdated(opening, banner):
    records = list(map(normalise, read(f"{opening}\n## Draining\nStop it.\n## Filling\nStart it.")))
    assert {(record.outdated, record.banner) for record in records} == {(bool(banner), banner)}


@pytest.mark.parametrize(
    "opening",
    [
        "---\nowners: [post]\nlastReviewed: 2025-03-04T10:00:00Z\nalerts: MailLate, MailLost\n---\n# Mailer",
        "# Mailer\n- **Owner:** post\n- Last reviewed: 4 March 2025\n- Alerts: `MailLate`, `MailLost`",
    ],
)
def test_who_keeps_a_page_and_which_alerts_it_answers(opening):
    thread = read(f"{opening}\n## Draining\nStop it.")[-1]
    assert (thread.owner, thread.reviewed, thread.alerts) == ("post", "2025-03-04", ["MailLate", "MailLost"])


def test_a_changed_page_keeps_the_ids_of_subheadings_that_became_fixes(kb, tmp_path):
    fixes = "### For good\nUpgrade to the next release.\n### For today\nRestart the indexer."
    with_pages(kb, tmp_path / "pages", {"faq.md": f"# FAQ\n## Upgrades\n{fixes}"})
    before = [record.id for record in kb.records.page(Filters()).records]
    with_pages(kb, tmp_path / "pages", {"faq.md": f"# FAQ\n## How do I fix `index is behind`?\nIt is old.\n{fixes}"})
    assert [kb.get(name).errors for name in before] == [["index is behind"]] * 2
