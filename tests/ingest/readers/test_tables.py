import io

import openpyxl
import pytest

from fixbase.ingest.files.walk import InputFile, read_file


def read(data, name="faq.csv"):
    return list(read_file(InputFile.from_bytes(data.encode() if isinstance(data, str) else data, name, id_prefix="f")))


def gist(threads):
    return [(thread.title, [answer.body for answer in thread.answers]) for thread in threads]


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "table",
    [
        'question,answer\nDisk full,"Prune, then\nretry"\n',
        'sep=;\r\nKnown problems;\r\n;\r\n PROBLEM ;Solution\r\n\r\nDisk full;"Prune, then\r\nretry"\r\n',
        'Resolution\tOwner\tIssue_Description\n"Prune, then\nretry"\tOps\tDisk full',
        'Frage;Lösung\nDisk full;"Prune, then\nretry"\nFrage;Lösung\n',
    ],
)
def test_tables_as_people_save_them(table):
    assert gist(read(table)) == [("Disk full", ["Prune, then\nretry"])]


def test_an_error_column_is_the_error():
    (thread,) = read("Error message,Cause,Fix,Tags\nE: no space,Logs grew,Prune,disk;linux\n", "stdin")
    assert (thread.title, thread.errors, thread.tags) == ("E: no space", ["E: no space"], ["disk", "linux"])
    assert thread.body.endswith("Logs grew")


def test_bad_rows_are_named_and_the_rest_goes_in():
    *faults, thread, orphan = read('question,answer\nA,one,two\n"B"x,b\nC,c\n,no question\n')
    assert [fault.place for fault in [*faults, orphan]] == [
        "faq.csv, row 2",
        "faq.csv, row 3 (line 3)",
        "faq.csv, row 5",
    ]
    assert thread.title == "C"


def test_an_id_that_is_used_twice_loses_nothing():
    threads = read("id,question,answer\n1,A,a\n1,B,b\n1,A,c\n")
    assert gist(threads) == [("A", ["a", "c"]), ("B", ["b"])]
    assert threads[0].id != threads[1].id


@pytest.mark.parametrize("header", ["name,price", "time,description,action", "title,year"])
def test_other_tables_are_left_out(header):
    (skipped,) = read(f"{header}\n1,2\n")
    assert not skipped.failed
    assert "question and answer" in skipped.reason


def test_data_explorer_posts():
    table = "Id,PostTypeId,ParentId,AcceptedAnswerId,Score,Title,Body,Tags\n"
    table += "8,2,5,,3,,<p>So.</p>,\n5,1,,8,1,How?,<p>Hm</p>,<a><b>"
    (thread,) = read(table, "superuser.com.csv")
    assert (thread.id, thread.url, thread.tags) == ("superuser.com:5", "https://superuser.com/questions/5", ["a", "b"])
    assert [(answer.body, answer.score, answer.accepted) for answer in thread.answers] == [("<p>So.</p>", 3, True)]
    assert "which site" in read(table, "QueryResults.csv")[0].message


def test_each_sheet_of_a_workbook_is_a_table():
    header = ["ID", "Problem", "Fix"]
    data = workbook(
        Web=[["Our fixes"], [], header, [1, 404, "Redeploy"]], Db=[header, [1.0, "Locked", "Wait"]], X=[[1]]
    )
    *threads, other = read(data, "upload")
    assert gist(threads) == [("404", ["Redeploy"]), ("Locked", ["Wait"])]
    assert [thread.id for thread in threads] == ["f:Web/1", "f:Db/1"]
    assert other.place == "upload, sheet X"


def test_a_row_that_repeats_the_one_before_is_read_once():
    skipped, thread = read("question,answer\n" + ",Prune\n" * 2000 + "Disk full,Prune\n")
    assert "no question" in skipped.reason
    assert gist([thread]) == [("Disk full", ["Prune"])]
