"""A team builds a pack, and another installs and updates it."""

import functools
import gzip
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import typer

from fixbase.api.cli import packs
from fixbase.ingest.packs.manifest import Manifest
from fixbase.ingest.packs.pack_file import Pack
from fixbase.ingest.sync import add_source, sync_source
from fixbase.kb.activity.curation import RecordEdit
from fixbase.kb.exceptions import InputError, NotFoundError, SyncError
from fixbase.kb.index.indexed_record import IndexedRecord

ERRORS = {
    "quota": "deployctl: error: the quota of namespace widget is used up",
    "lock": "FATAL: release lock is held by another pipeline",
    "sign": "error: artifact signature was rejected by the gateway",
}


def write_note(folder, name, fix="Ask the platform team.", matter=""):
    text = f"---\ntitle: The {name} stops a deploy\n{matter}---\n\n## Error\n\n```\n{ERRORS[name]}\n```\n\n"
    (folder / "deploy" / f"{name}.md").write_text(f"{text}## Cause\n\nThe {name} is at fault.\n\n## Fix\n\n{fix}\n")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "notes" / "deploy").mkdir(parents=True)
    (tmp_path / "notes" / "pack.toml").write_text(
        'name = "platform"\nversion = 1\nlicense = "MIT"\nstock_names = ["widget"]'
    )
    for name in ERRORS:
        write_note(tmp_path / "notes", name)
    return tmp_path / "notes"


@pytest.fixture
def built(folder, tmp_path):
    def build():
        packs.build(folder, tmp_path / "fixes.pack")
        return tmp_path / "fixes.pack"

    return build


def install(kb, target):
    return sync_source(kb, add_source(kb, "pack", str(target), on_found=print).name)


def test_an_entry_keeps_what_its_note_and_manifest_say(words_kb, folder, built):
    write_note(folder, "quota", matter='general: true\nphrases: ["quota of namespace * is used up"]\n')
    assert install(words_kb, built()).report.added == 3
    record = words_kb.get("platform:deploy/quota")
    assert (record.pack, record.licence, record.stock_names, record.general) == ("platform", "MIT", ["widget"], True)
    assert (record.phrases, record.cause) == (["quota of namespace * is used up"], "The quota is at fault.")
    assert IndexedRecord.of(record).kind == "pack"
    assert words_kb.search(ERRORS["quota"].replace("widget", "payroll")).results[0].id == record.id


def test_an_update_leaves_edits_and_votes(words_kb, folder, built):
    install(words_kb, built())
    words_kb.curation.edit("platform:deploy/quota", RecordEdit(title="My title"), actor="ada")
    lock = words_kb.get("platform:deploy/lock")
    words_kb.feedback.vote(lock.id, lock.solutions[0].id, helped=True, voter="ada")
    write_note(folder, "quota", "Raise the quota.")
    (folder / "deploy" / "sign.md").unlink()
    built()
    result = sync_source(words_kb, "platform")
    assert (result.report.updated, result.report.unchanged, result.removed) == (1, 1, 1)
    quota = words_kb.get("platform:deploy/quota")
    assert (quota.title, quota.solutions[0].text) == ("My title", "Raise the quota.")
    assert words_kb.get("platform:deploy/lock").solutions[0].helped == 1
    with pytest.raises(NotFoundError):
        words_kb.get("platform:deploy/sign")


def test_it_installs_from_a_url(words_kb, built, tmp_path):
    built()
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        threading.Thread(target=web.serve_forever, args=(0.01,), daemon=True).start()
        try:
            assert install(words_kb, f"http://127.0.0.1:{web.server_port}/fixes.pack").report.added == 3
            with pytest.raises(SyncError, match="404"):
                install(words_kb, f"http://127.0.0.1:{web.server_port}/absent.pack")
        finally:
            web.shutdown()


def test_only_verify_runs_a_notes_commands_and_no_secret_is_published(words_kb, folder, built, tmp_path, capsys):
    ran, secret = tmp_path / "ran", "ghp_" + "aB3dE6gH9" * 4
    steps = f"reproduce:\n  needs: [bash]\n  setup: touch {ran}\n  run: cat lock\n  expect: No such file\n  fix: "
    write_note(folder, "lock", f"Use {secret}.", f"owner: ops\n{steps}touch lock\n")
    install(words_kb, built())
    published = gzip.decompress(built().read_bytes()).decode()
    assert not (ran.exists() or str(ran) in published or secret in published)
    packs.verify(folder)
    assert ran.exists()
    write_note(folder, "lock", matter=f"{steps}touch other\n")
    with pytest.raises(typer.Exit):
        packs.verify(folder)
    assert "FAILED deploy/lock: `then` failed" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "is damaged"),
        (lambda path: path.write_text("<html>Sign in</html>"), "is not a pack"),
        (lambda path: path.unlink(), "cannot be read"),
        (lambda path: Pack.of(Manifest(name="other"), []).write(path), "held the pack platform"),
        (lambda path: Pack.of(Manifest(name="platform"), [b'{"id":"wiki:1","title":"A"}']).write(path), "whose id"),
    ],
)
def test_a_bad_update_changes_nothing(words_kb, built, spoil, complaint):
    install(words_kb, path := built())
    before = words_kb.revision()
    spoil(path)
    result = sync_source(words_kb, "platform")
    assert (result.outcome, words_kb.revision()) == ("failed", before)
    assert complaint in result.message


def test_notes_saved_on_windows_give_the_same_pack(folder, built):
    clean = built().read_bytes()
    for path in [folder / "pack.toml", *folder.rglob("*.md")]:
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert built().read_bytes() == clean


@pytest.mark.parametrize(("manifest", "complaint"), [("name =", "not valid TOML"), ('name = "a:b"', "name: ")])
def test_a_bad_manifest_is_named(folder, built, manifest, complaint):
    (folder / "pack.toml").write_text(manifest)
    with pytest.raises(InputError, match=complaint):
        built()


def test_writing_replaces_the_output_but_never_prose(folder, capsys):
    steps = "reproduce:\n  needs: [bash]\n  run: cat lock\n  expect: No such file\n  fix: touch lock\n"
    write_note(folder, "lock", matter=steps)
    packs.verify(folder, write=True)
    note = folder / "deploy" / "lock.md"
    assert "cat: lock: No such file" in note.read_text()
    note.write_text(note.read_text().replace("## Cause", "## Impact\n\nNobody can deploy.\n\n## Cause"))
    with pytest.raises(typer.Exit):
        packs.verify(folder, write=True)
    assert "Nobody can deploy." in note.read_text()
    assert "would replace your text" in capsys.readouterr().out


def test_the_manifest_names_the_helpers_and_services(folder, capsys):
    (folder / "pack.toml").write_text('[verify]\nhelpers = "kit"\nservices = "kit"')
    (folder / "kit").mkdir()
    (folder / "kit" / "locks.sh").write_text('unlock() { touch "$LOCK"; }')
    service = "import contextlib\nNEEDS = []\n@contextlib.contextmanager\ndef start(folder):\n"
    (folder / "kit" / "gate.py").write_text(service + "    yield {'LOCK': str(folder / 'lock')}\n")
    steps = "reproduce:\n  needs: [bash]\n  service: gate\n  run: cat $LOCK\n  expect: No such file\n  fix: unlock\n"
    write_note(folder, "lock", matter=steps)
    packs.verify(folder)
    assert "1 passed" in capsys.readouterr().out
