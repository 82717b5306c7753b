import py7zr
import pytest

from fixbase.ingest.files.walk import ReadOptions, read_paths

POSTS = """<?xml version="1.0" encoding="utf-8"?><!-- a comment -->
<posts>
<row Id="9" PostTypeId="2" ParentId="1" Score="7" Body="&lt;p&gt;a &amp;amp;&#xA;&#x1B;b&lt;/p&gt;" OwnerUserId="5"
     CreationDate="2012-01-01T00:00:00.000" />
<row Id="1" PostTypeId="1" AcceptedAnswerId="9" Score="3" Title="Why is the disk full?" Body="x" Tags="|disk|du|"
     OwnerUserId="5" ContentLicense="CC BY-SA 4.0" />
<row Id="2" PostTypeId="1" Score="0" Title="Again" Tags="&lt;df&gt;" OwnerDisplayName="gone"
     Body="https://askubuntu.com/questions/1/why-is-the-disk-full https://superuser.com/questions/2/something-else" />
<row Id="3" PostTypeId="5" Body="a tag wiki" />
<row Id="4" PostTypeId="1" Title="Deleted" DeletionDate="2020-01-01T00:00:00.000" />
</posts>"""
USERS = '<users><row Id="5" DisplayName="Zoé" /></users>'
LINKS = """<postlinks><row Id="1" PostId="2" RelatedPostId="1" LinkTypeId="3" />
<row Id="2" PostId="1" RelatedPostId="2" LinkTypeId="1" /></postlinks>"""


def dump(tmp_path, name="superuser.com", posts=POSTS, codec="utf-8"):
    folder = tmp_path / name
    folder.mkdir()
    for table, text in {"Posts": posts, "Users": USERS, "PostLinks": LINKS}.items():
        (folder / f"{table}.xml").write_bytes(text.encode(codec))
    return [str(folder)]


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16-le"])
def test_rows_in_any_order_with_authors_licences_and_duplicates(tmp_path, codec):
    first, second = read_paths(dump(tmp_path, codec=codec))
    assert (first.id, first.tags, first.author, first.licence) == (
        "superuser.com:1",
        ["disk", "du"],
        "Zoé",
        "CC BY-SA 4.0",
    )
    (answer,) = first.answers
    assert (answer.body, answer.accepted, answer.by_asker) == ("<p>a &amp;\n\x1bb</p>", True, True)
    assert (answer.url, answer.licence) == ("https://superuser.com/a/9", "CC BY-SA 3.0")
    assert (first.duplicate_of, second.duplicate_of, second.author) == ([], ["superuser.com:1"], "gone")


def test_an_unnamed_dump_is_known_by_its_links_to_itself(tmp_path):
    assert next(read_paths(dump(tmp_path, "dump"))).id == "askubuntu.com:1"


def test_a_slice(tmp_path):
    notice, thread = read_paths(dump(tmp_path), ReadOptions(tags=("df",)))
    assert (notice.message, thread.title) == ("left out 1 without the tag df", "Again")


def test_tables_in_an_archive_each(tmp_path):
    for table, text in {"Posts": POSTS, "Users": USERS}.items():
        with py7zr.SevenZipFile(tmp_path / f"stackoverflow.com-{table}.7z", "w") as archive:
            archive.writestr(text, f"{table}.xml")
    first, _ = read_paths([str(tmp_path / "stackoverflow.com-Posts.7z")])
    assert (first.id, first.author) == ("stackoverflow.com:1", "Zoé")


def test_a_bad_row_and_a_cut_cost_only_themselves(tmp_path):
    bad, cut, thread = read_paths(dump(tmp_path, posts=POSTS.replace('Score="7"', "Score=7").split("Again")[0]))
    assert (bad.place[-6:], cut.place[-6:], thread.id) == ("line 3", "line 7", "superuser.com:1")


def test_entities_are_refused(tmp_path):
    posts = '<!DOCTYPE posts [<!ENTITY a "aaaa">]><posts><row Id="1" PostTypeId="1" Title="&a;" /></posts>'
    (refused,) = read_paths(dump(tmp_path, posts=posts))
    assert refused.failed
    assert "entities" in refused.reason
