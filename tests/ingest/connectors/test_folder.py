import json

import pytest

from fixbase.ingest.sync import add_source

NOTE = "# Valve {0} jams\n\n## Error\n\n```\nValveError: E{0} jammed\n```\n\n## Fix\n\nOil valve {0} and turn it {1}.\n"


@pytest.fixture
def notes(synced, tmp_path):
    folder = tmp_path / "notes"
    (folder / "valves").mkdir(parents=True)
    (folder / "valves" / "one.md").write_text(NOTE.format(101, "left"))
    (folder / "two.md").write_text(NOTE.format(202, "left"))
    add_source(synced.kb, "folder", str(folder), name="it")
    return folder


def test_edited_files_are_updated_and_deleted_files_removed(synced, notes):
    assert synced.sync().report.added == 2
    assert synced.sync().report.read == 0
    (notes / "valves" / "one.md").write_text(NOTE.format(101, "right"))
    (notes / "two.md").unlink()
    result = synced.sync()
    assert (result.report.updated, result.removed) == (1, 1)
    assert "right" in synced.kb.get("it:valves/one").solutions[0].text
    assert [found.id for found in synced.kb.search("ValveError: E202 jammed").results] == ["it:valves/one"]


def test_a_renamed_file_leaves_one_record(synced, notes):
    synced.sync()
    (notes / "two.md").rename(notes / "three.md")
    synced.sync()
    assert (synced.kb.stats().records, synced.kb.get("it:three").aliases) == (2, [])


def test_a_missing_folder_removes_nothing(synced, notes):
    synced.sync()
    notes.rename(notes.with_name("moved"))
    assert "no record was removed" in synced.sync("failed").message
    assert synced.kb.stats().records == 2


def test_a_broken_file_keeps_its_records_and_a_companion_file_counts(synced, notes):
    issue = {"html_url": "https://github.com/garden/pump/issues/5", "number": 5, "title": "Pump stops", "body": "Why?"}
    (notes / "5.issue.json").write_text(json.dumps(issue))
    synced.sync()
    (notes / "5.comments.json").write_text(json.dumps([{"html_url": "", "issue_url": "", "body": "Prime it."}]))
    assert synced.sync().report.updated == 1
    (notes / "5.issue.json").write_text(json.dumps(issue)[:-3])
    result = synced.sync()
    assert (result.report.failed, result.removed) == (1, 0)


def test_a_slack_thread_gains_the_replies_of_later_days(synced, notes):
    started = "1700000000.000100"
    question = {"type": "message", "user": "U1", "ts": started, "thread_ts": started, "text": "Why does the pump stop?"}
    reply = question | {"user": "U2", "ts": "1700090000.000100", "text": "Run `pumpctl prime` first."}
    (notes / "help").mkdir()
    (notes / "channels.json").write_text(json.dumps([{"id": "C0000001", "name": "help"}]))
    (notes / "help" / "2023-11-14.json").write_text(json.dumps([question]))
    synced.sync()
    (notes / "help" / "2023-11-15.json").write_text(json.dumps([reply]))
    assert synced.sync().report.read == 1
    assert "pumpctl prime" in synced.kb.get(f"slack:C0000001/{started}").solutions[0].text
    assert synced.sync().report.read == 0
    (notes / "channels.json").write_text(json.dumps([{"id": "C0000001", "name": "help", "is_private": True}]))
    assert synced.sync().removed == 1
