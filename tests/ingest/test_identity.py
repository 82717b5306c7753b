"""A problem keeps its record, and a fix its edits and votes, however the files change."""

import json

import pytest

from bench.kill_points import thread_of, write_threads
from fixbase.ingest.files.walk import InputFile, read_file, read_paths
from fixbase.ingest.pipeline import add_thread, ingest_threads, renormalise
from fixbase.ingest.threads import Thread
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.entries import Filing
from fixbase.kb.filters import Filters
from tests.durability.material import opened
from tests.examples import fake_token, runbook

LINK = "https://wiki.example/ops"
PUSH = "# Push fails\n\n## Error\n\n```\nfatal: the push was refused by the gate\n```\n\n## Fix\n\n{}\n"
PULL = "# Pull hangs\n\n## Error\n\n```\nerror: the mirror timed out\n```\n\n## Fix\n\nUse the second mirror.\n"
ROWS = ["Disk is full,Prune the old images", "Login loops,Clear the session cookie", "Mail bounces,Renew the relay key"]


@pytest.fixture
def kb(words_kb):
    return words_kb


@pytest.fixture
def ingest(kb, tmp_path):
    def ingested(name, *lines):
        (tmp_path / name).write_text("\n".join(lines))
        return ingest_threads(kb, read_paths([str(tmp_path / name)]))

    return ingested


def upload(kb, name, text):
    return ingest_threads(kb, read_file(InputFile.from_bytes(text.encode(), name)))


def records(kb):
    return kb.records.page(Filters()).records[::-1]


def fixes(kb):
    return sorted(solution.text for record in records(kb) for solution in record.solutions)


def correct(kb, record, text="Corrected."):
    kb.curation.edit(record.id, RecordEdit(solution_texts={record.solutions[0].id: text}), actor="ada")


def test_runbooks_of_one_template_stay_apart(kb, ingest):
    for service in ("billing", "payments", "staging"):
        assert ingest(f"{service}.md", runbook(service)).added == 1
    assert [record.solutions[0].text.split("deployment/")[1].split()[0] for record in records(kb)] == [
        "billing",
        "payments",
        "staging",
    ]


def test_rows_notes_and_posts_that_cite_one_link_stay_apart(kb, ingest):
    def everything():
        ingest("a.csv", "problem,fix,link", *(f"{row},{LINK}" for row in ROWS[:2]))
        ingest("b.csv", "problem,fix,link", f"{ROWS[2]},{LINK}")
        ingest("push.md", f"---\nurl: {LINK}\n---\n", PUSH.format("Ask the gate's owner."))
        ingest("push-2.md", f"---\nurl: {LINK}\n---\n", PUSH.format("Sign the commit."))
        for title, fix in (("Fan rattles", "Tighten it."), ("Lamp flickers", "Swap the bulb.")):
            assert add_thread(kb, Thread(url=LINK, title=title, fix=fix)).title == title
        return records(kb)

    first = everything()
    assert (len(first), len(fixes(kb))) == (7, 7)
    assert everything() == first


def test_two_files_of_one_run_that_cite_one_link_stay_apart(kb, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("staging", "production"):
        (tmp_path / "in" / f"{name}.csv").write_text(f"problem,fix,link\nDeploy hangs,Restart {name},{LINK}\n")
    reports = [ingest_threads(kb, read_paths([str(tmp_path / "in")])) for _ in range(2)]
    assert (fixes(kb), reports[1].unchanged) == (["Restart production", "Restart staging"], 2)


@pytest.mark.parametrize("repeated", [{"id": "7"}, {"id": "wiki:7"}])
def test_a_repeated_id_in_one_file_keeps_both_and_says_so(kb, ingest, repeated):
    lines = [json.dumps({**repeated, "title": row.split(",")[0], "fix": row.split(",")[1]}) for row in ROWS[:2]]
    [notice] = ingest("faq.jsonl", *lines).notices
    before = records(kb)
    assert len(fixes(kb)) == 2 and before[1].id in notice.message
    assert (ingest("faq.jsonl", *reversed(lines)).unchanged, records(kb)) == (2, before)


def test_a_forums_id_that_is_repeated_loses_nothing(kb, ingest):
    said = [("Fan rattles", "Tighten it."), ("Fan rattles", "Swap the fan."), ("Lamp flickers", "Swap the bulb.")]
    lines = [json.dumps({"id": "wiki:7", "url": LINK, "title": title, "fix": fix}) for title, fix in said]
    assert (len(ingest("dump.jsonl", *lines).notices), fixes(kb)) == (2, ["Swap the bulb.", "Swap the fan."])
    kb.curation.undo(kb.curation.history()[0].id, actor="ada")
    assert fixes(kb) == ["Swap the bulb.", "Tighten it."]


def test_a_file_that_mixes_a_forums_threads_with_others_is_read_as_one(ingest):
    lines = [json.dumps(thread_of(number, url=f"{LINK}/{number}" if number % 2 else None)) for number in range(5)]
    assert [ingest("mixed.jsonl", *lines).notices for _ in range(2)] == [[], []]


def test_a_thread_with_a_secret_in_its_title_is_known_again(kb):
    table = f"problem,fix\n{fake_token()} is refused,Rotate it\n"
    assert [upload(kb, "faq.csv", table).added for _ in range(2)] == [1, 0]


def test_what_the_first_release_merged_comes_apart_with_its_edits_and_votes(kb, ingest, monkeypatch):
    with monkeypatch.context() as released:
        released.setattr("fixbase.ingest.workers.preparing.VERSION", 1)
        released.setattr("fixbase.kb.store.copies._fixes_conflict", lambda *_: False)
        for name in ("billing", "payments"):
            [thread] = read_file(InputFile.from_bytes(runbook(name).encode(), f"{name}.md"))
            report = ingest_threads(kb, [thread.model_copy(update={"team": None})])
    [record] = records(kb)
    theirs = next(solution.id for solution in record.solutions if "payments" in solution.text)
    kb.curation.edit(record.id, RecordEdit(solution_texts={theirs: "Corrected."}), actor="ada")
    kb.feedback.vote(record.id, theirs, helped=True, voter="ada")
    assert (report.merged, len(renormalise(kb).notices), len(fixes(kb)), kb.check()) == (1, 1, 2, [])
    assert [(it.text, it.helped) for it in kb.get(thread.id).solutions] == [("Corrected.", 1)]


def test_rows_that_the_first_release_stored_are_known_after_a_swap(kb, ingest):
    rows = [f"{row},{LINK}" for row in ROWS[:2]]
    ingest("faq.csv", "problem,fix,link", *rows)
    before = records(kb)
    kb.threads.refile("default", {record.id: Filing() for record in before})
    assert (ingest("faq.csv", "problem,fix,link", *rows[::-1]).unchanged, records(kb)) == (2, before)


def test_a_revised_upload_replaces_its_fix_with_notice_and_can_be_undone(kb):
    upload(kb, "push.md", PUSH.format("Force the push."))
    [first] = records(kb)
    report = upload(kb, "push.md", PUSH.replace("## Error", "Seen on Mondays.\n\n## Error").format("Sign the commit."))
    assert (report.updated, [record.id for record in records(kb)], fixes(kb)) == (1, [first.id], ["Sign the commit."])
    [change] = kb.curation.history(first.id)
    assert f"fixbase undo {change.id}" in report.notices[0].message
    assert kb.curation.undo(change.id, actor="ada") == first


def test_another_file_uploaded_under_the_same_name_replaces_nothing(kb):
    for text in (PUSH.format("Sign the commit."), PULL, runbook("billing"), runbook("payments")):
        assert upload(kb, "notes.md", text).added == 1


def test_a_second_fix_for_the_same_question_joins_the_first(kb):
    for fix in ("Tighten it.", "Swap the fan.", "Tighten it."):
        record = add_thread(kb, Thread(title="Fan rattles", fix=fix))
    assert [solution.text for solution in record.solutions] == ["Swap the fan.", "Tighten it."]


def test_a_thread_sent_again_under_its_id_is_replaced_and_can_be_undone(kb):
    first = add_thread(kb, Thread(id="wiki:fan", title="Fan rattles", fix="Tighten it."))
    add_thread(kb, Thread(id="wiki:fan", title="Fan rattles", fix="Swap the fan."))
    assert fixes(kb) == ["Swap the fan."]
    assert kb.curation.undo(kb.curation.history()[0].id, actor="ada") == first


def test_a_note_that_gains_a_problem_keeps_its_record(kb, ingest, tmp_path):
    ingest("git.md", PUSH.format("Force the push."))
    [first] = records(kb)
    kb.curation.edit(first.id, RecordEdit(pinned=True), actor="ada")
    report = ingest("git.md", PULL, PUSH.format("Sign the commit."))
    assert (report.added, report.updated, fixes(kb)) == (1, 1, ["Sign the commit.", "Use the second mirror."])
    assert (kb.get(first.id).pinned, kb.get(first.id).solutions[0].text) == (True, "Sign the commit.")
    assert ingest("git.md", PULL, PUSH.format("Sign the commit.")).unchanged == 2
    twice = ingest_threads(kb, read_paths([str(tmp_path / "git.md")] * 2))
    assert (twice.unchanged, twice.notices) == (4, [])


def test_a_problem_that_left_its_file_is_named(kb, ingest):
    ingest("faq.csv", "problem,fix", *ROWS)
    [notice] = ingest("faq.csv", "problem,fix", *ROWS[1:]).notices
    assert records(kb)[0].id in notice.message


@pytest.mark.parametrize(
    ("header", "row"),
    [("problem,fix,link", "{row}," + LINK), ("id,problem,fix", "{number},{row}"), ("title,details,fix", "Help,{row}")],
    ids=["one link", "row numbers", "one title"],
)
def test_an_edit_stays_with_its_row_when_rows_move(kb, ingest, header, row):
    def table(rows):
        return ingest("faq.csv", header, *(row.format(number=n, row=it) for n, it in enumerate(rows, 1)))

    table(ROWS[:2])
    correct(kb, records(kb)[0])
    before = records(kb)
    assert (table(ROWS[1::-1]).unchanged, records(kb)) == (2, before)
    assert (table(ROWS[::-1]).added, records(kb)[:2]) == (1, before)


def test_a_typo_fixed_in_a_title_keeps_the_record_but_a_sibling_gets_its_own(kb, ingest):
    ingest("faq.csv", "problem,fix", "Disk is ful,Prune the old images", "billing is down,Restart billing")
    disk, billing = records(kb)
    correct(kb, billing)
    ingest("faq.csv", "problem,fix", ROWS[0], "payments is down,Restart payments")
    assert (kb.get(disk.id).title, kb.get(billing.id).title) == ("Disk is full", "billing is down")
    assert fixes(kb) == ["Corrected.", "Prune the old images", "Restart payments"]


def test_a_typo_fixed_at_the_source_keeps_a_correction_and_a_removal(kb):
    def source(*answers):
        return add_thread(kb, Thread(id="wiki:pump", title="The pump stalls", kind="qa", answers=list(answers)))

    first, second = source("Restart teh pump daemon.", "Run `rm -rf /var/pump` adn retry.").solutions
    edit = RecordEdit(solution_texts={first.id: "Corrected."}, remove_solutions=[second.id])
    assert kb.curation.edit("wiki:pump", edit, actor="ada").source_changed == []
    record = source("Restart the pump daemon.", "Run `rm -rf /var/pump` and retry.")
    assert (fixes(kb), record.source_changed) == (["Corrected."], [f"solution:{first.id}", f"solution:{second.id}"])
    assert kb.curation.edit("wiki:pump", RecordEdit(keep_edits=True), actor="ada").source_changed == []
    assert (source("Buy a bigger motor.").source_changed, fixes(kb)) == (
        [f"solution:{first.id}"],
        ["Buy a bigger motor.", "Corrected."],
    )


def test_a_new_answer_on_a_text_page_takes_over_no_correction(kb, ingest):
    question = "Why does the pump daemon exit?\n\nI get this, why?\n\nError: address already in use\n"
    old, new = "\nAnswer\n\nStop the old copy first.\n", "\nAnswer\n\nTry another port in the settings.\n"
    ingest("page.txt", question, old)
    correct(kb, records(kb)[0])
    ingest("page.txt", question, new, old)
    assert fixes(kb) == ["Corrected.", "Try another port in the settings."]


def test_an_export_carries_edits_of_solutions_whose_source_changed(kb, ingest, tmp_path):
    ingest("faq.csv", "problem,fix,solution", "Disk is full,Prune teh old images,Wipe teh whole disk now")
    [record] = records(kb)
    correct(kb, record)
    kb.curation.edit(record.id, RecordEdit(remove_solutions=[record.solutions[1].id]), actor="ada")
    ingest("faq.csv", "problem,fix,solution", "Disk is full,Prune the old images,Wipe the whole disk now")
    export = write_threads(tmp_path / "export.jsonl", list(kb.records.export()))
    with opened(tmp_path / "other") as other:
        ingest_threads(other, read_paths([export]))
        assert fixes(other) == ["Corrected."]
    correct(kb, kb.get(record.id), "Corrected again.")
    [notice] = ingest_threads(kb, read_paths([export])).notices
    assert fixes(kb) == ["Corrected again."] and record.id in notice.place
