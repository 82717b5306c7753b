import json
import re

import pytest

from fixbase.ingest.files.walk import InputFile, read_file, read_paths
from fixbase.ingest.ids import with_final_id
from fixbase.ingest.threads import Thread

TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"
PASSWORD = "tr0ub4dor" + "zq9x"
NOTE = "## {0}\n\n### Error\n\nIt is refused.\n\n### Fix\n\nRotate it.\n\n"


def assert_no_secret(thread):
    names = json.dumps([thread.id, thread.duplicate_of, [(each.id, each.reply_to) for each in thread.answers]])
    assert TOKEN[4:14].lower() not in names.lower() and PASSWORD not in names
    assert with_final_id(thread, "again").id == thread.id


@pytest.mark.parametrize(
    "fields",
    [
        {"title": f"{TOKEN} is refused"},
        {"title": f"password=**{PASSWORD}** is refused"},
        {"title": "", "body": f"<p>DB_PASSWORD=<b>{PASSWORD}</b></p>", "format": "html"},
        {"id": TOKEN},
        {"id": f"wiki:{TOKEN}"},
        {"id": f"{TOKEN}:1"},
        {"id": f"postgres://app:{PASSWORD}@db.example/app"},
        {"id": "1", "site": f"https://app:{PASSWORD}@wiki.example"},
        {"url": f"https://wiki.example/t?password={PASSWORD}"},
        {"url": f"https://wiki.example/t?db=postgres://app:{PASSWORD}@db.example"},
        {"url": "https://hooks.slack.com/" + f"services/T0000001/B0000001/{PASSWORD}"},
        {"duplicate_of": [f"wiki:{TOKEN}", TOKEN]},
        {"answers": [{"id": TOKEN, "body": "Rotate it."}, {"reply_to": TOKEN, "body": "Thanks."}]},
    ],
)
def test_an_id_holds_no_secret(fields):
    assert_no_secret(with_final_id(Thread(**{"title": "It is refused"} | fields), "api"))


def test_neither_a_files_name_nor_a_heading_gives_one_away(tmp_path):
    path = tmp_path / f"{TOKEN}.md"
    path.write_text(NOTE.format(f"{TOKEN} is refused") + NOTE.format(f"password={PASSWORD} fails"))
    threads = [*read_paths([str(path)]), *read_file(InputFile.from_path(path, id_prefix=f"wiki:{path.stem}"))]
    assert len({thread.id for thread in threads}) == 4
    for thread in threads:
        assert_no_secret(thread)


def test_ids_that_differ_only_in_a_secret_stay_apart():
    assert len({with_final_id(Thread(id=f"wiki:{TOKEN}{end}", title="Refused"), "api").id for end in "ab"}) == 2


@pytest.mark.parametrize("given", ["auth:login-fails-3fa9c1d2e0", "password:reset2024", "so:12345678"])
def test_an_ordinary_id_is_kept(given):
    assert with_final_id(Thread(id=given, title="Refused"), "api").id == given


def test_a_page_gets_a_short_id_that_outlives_edits_and_is_its_own(tmp_path):
    def id_of(folder, title, fix):
        path = tmp_path / folder / "Why the pump daemon exits at start - Garden Forum.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{title}\n\nI get this, why?\n\nError: address already in use\n\nAnswer\n\n{fix}\n")
        (thread,) = read_paths([str(path)])
        return thread.id

    title = "The pump daemon exits at start after the upgrade to the newest release"
    first = id_of("a", title, "Stop the old copy.")
    assert re.fullmatch(r"why-the-pump-daemon-exit:[a-z2-7]{12}", first)
    assert id_of("a", title, "Reboot the machine.") == first
    assert (
        len({first, id_of("b", title, "Stop the old copy."), id_of("a", f"{title} again", "Stop the old copy.")}) == 3
    )


def test_the_problems_of_a_note_keep_their_ids_in_any_order(tmp_path):
    def ids_by_title(*titles):
        path = tmp_path / "faq.md"
        path.write_text("---\nurl: https://wiki.example/faq\n---\n" + "".join(map(NOTE.format, titles)))
        return {thread.title: thread.id for thread in read_paths([str(path)])}

    assert ids_by_title("Push fails", "Pull fails") == ids_by_title("Pull fails", "Push fails")
