import io
import zipfile

import pytest

from fixbase.ingest.files.walk import InputFile, ReadOptions, read_file
from fixbase.ingest.normalise import normalise

ERROR = "spoold: FATAL queue 4 is locked by another writer"

RST = f"""\
:owner: post

Mailer
======

.. toctree::

   other

Mail is stuck
-------------

Error
~~~~~

.. code-block:: text
   :caption: The log

   {ERROR}

Fix
~~~

.. tab:: Linux

   Run ``spoolctl unlock 4``.

.. include:: /etc/hostname

Adding a domain
---------------

#. Read :doc:`the guide <dns>`.
"""

ASCIIDOC = f"""\
= Mailer
:owner: post
:tool: spoolctl

== Mail is stuck

.Error
[source,text]
----
{ERROR} <1>
----

////
== A draft
////

.Fix
Run `{{tool}} unlock 4`.

Adding a domain
---------------

. Read xref:dns.adoc[the guide].
"""

# Each line has its Word style, and its font and size in a PDF.
TYPESET = [
    ("Title", "Helvetica-Bold", 22, "Mailer"),
    ("", "Helvetica", 10, "Owner: post"),
    ("Heading2", "Helvetica-Bold", 15, "Mail is stuck"),
    ("", "Helvetica", 10, "Error"),
    ("", "Courier", 10, ERROR),
    ("", "Helvetica", 10, "Fix"),
    ("", "Helvetica", 10, "Run spoolctl unlock 4."),
    ("Heading2", "Helvetica-Bold", 15, "Adding a domain"),
    ("", "Helvetica", 10, "Read the guide, which says what to ask of the people who keep our names."),
]


def docx(lines):
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style or "Normal"}"/></w:pPr>'
        f'<w:r><w:rPr><w:rFonts w:ascii="{font}"/></w:rPr><w:t>{text}</w:t></w:r></w:p>'
        for style, font, _, text in lines
    )
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("word/document.xml", f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>')
    return data.getvalue()


def pdf(lines):
    text = "".join(
        f"BT /{font} {size} Tf 72 {700 - 30 * number} Td ({text}) Tj ET\n"
        for number, (_, font, size, text) in enumerate(lines)
    )
    text += "BT /Helvetica 10 Tf 300 20 Td (1) Tj ET" if lines else ""
    fonts = "".join(f"/{font} <</Type/Font/Subtype/Type1/BaseFont/{font}>>" for font in {line[1] for line in lines})
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<<{fonts}>>>>>>",
        f"<</Length {len(text)}>>\nstream\n{text}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def read(data, name):
    return list(read_file(InputFile.from_bytes(data, name), ReadOptions(base_url="https://ops.example/")))


@pytest.mark.parametrize(
    ("name", "data", "anchor"),
    [
        ("mail.rst", RST.encode(), "mail-is-stuck"),
        ("mail.adoc", ASCIIDOC.encode(), "_mail_is_stuck"),
        ("mail.docx", docx(TYPESET), "mail-is-stuck"),
        ("mail.pdf", pdf(TYPESET), "page=1"),
    ],
    ids=["rst", "adoc", "docx", "pdf"],
)
def test_every_format_gives_the_same_records(name, data, anchor):
    problem, how_to = map(normalise, read(data, name))
    assert (problem.title, problem.team, problem.errors) == ("Mailer: Mail is stuck", "fix", [ERROR])
    assert (problem.owner, problem.url) == ("post", f"https://ops.example/{name}#{anchor}")
    assert problem.problem.replace("```text", "```") == f"```\n{ERROR}\n```"
    assert "Run spoolctl unlock 4." in problem.solutions[0].text.replace("`", "")
    assert (how_to.title, how_to.team) == ("Mailer: Adding a domain", "how-to")
    assert how_to.solutions[0].text.endswith(("our names.", f"[the guide](https://ops.example/dns.{name[5:]})."))


def test_an_include_is_named_and_not_read():
    assert (
        read(RST.encode(), "mail.rst")[0]
        .answers[0]
        .body.endswith("See [/etc/hostname](https://ops.example/etc/hostname).")
    )


@pytest.mark.parametrize(
    ("name", "data", "reason"),
    [
        ("scan.pdf", pdf([]), "run OCR"),
        ("cut.pdf", pdf(TYPESET)[:40], "damaged PDF"),
        ("cut.docx", docx(TYPESET)[:200], "damaged"),
        ("huge.docx", docx([("", "Arial", 10, " " * 17_000_000)]), "over 16 MiB"),
    ],
    ids=["scan", "cut pdf", "cut docx", "huge"],
)
def test_a_document_that_cannot_be_read_says_why(name, data, reason):
    (skipped,) = read(data, name)
    assert reason in skipped.reason
