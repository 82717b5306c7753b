"""A team's pages, for the tests of alerts and of trust."""

from fixbase.ingest.files.walk import read_paths
from fixbase.ingest.pipeline import ingest_threads

PAGES = {
    "mail/RelayDown.md": "# RelayDown\n## Meaning\nNo probe reached it.\n## Mitigation\nRun `relayctl up`.",
    "mail/SpoolerDown.md": "# SpoolerDown\n## Meaning\nIt has left the list of targets.\n## Mitigation\nStart it.",
    "mail/queue.md": "# The queue\nIt holds mail.\n## Draining it\nRun `mailctl drain`.\n## QueueTooLong\nAdd one.",
    "mail/troubleshooting.md": "# Mailer\n## Mail cannot leave\nOpen port 25.",
    "db/troubleshooting.md": "---\nalerts: [Ledger lag high]\n---\n# Ledger\nVacuum it.",
    "db/ClickHouse.md": "# ClickHouse\nWe keep statistics there.",
    "old/FaxLineBusy.md": "# FaxLineBusy\n> DEPRECATED: the fax is gone.\n## Symptom\nIt beeps.\n## Fix\nDial again.",
    "Watchdog.md": "# Watchdog\nIt always fires.",
}


def with_pages(kb, folder, pages=PAGES, **options):
    for path, text in pages.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    ingest_threads(kb, read_paths([folder]), **options)
    return kb


def alert(name, summary="It has left the list of targets.", status="firing", **annotations):
    return {"status": status, "labels": {"alertname": name}, "annotations": {"summary": summary, **annotations}}
