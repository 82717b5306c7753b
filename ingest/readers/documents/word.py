"""Word documents, converted by mammoth."""

import html
import re
import zipfile
from typing import Any

import mammoth

from fixbase.ingest.files import archives
from fixbase.ingest.inputs import InputFile
from fixbase.ingest.limits import MIB, in_mib
from fixbase.ingest.normalise import to_markdown
from fixbase.ingest.readers.documents.typeset import is_code_font, with_labels
from fixbase.kb.exceptions import InputError, LimitError

_MAX_XML_BYTES = 16 * MIB  # mammoth holds about 40 times as much in memory
_CODE_STYLES = ("Code", "Source Code", "HTML Preformatted", "Preformatted Text", "Plain Text", "Macro Text")
_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1.title:fresh",
        "p.Title => h1.title:fresh",
        "p[style-name^='toc '] => !",
        "r[style-name='HTML Code'] => code",
        "r[style-name='Verbatim Char'] => code",
        *(f"p[style-name='{name}'] => pre:separator('\\n')" for name in _CODE_STYLES),
    ]
)
_TITLE = re.compile(r'<h1 class="title">(.*?)</h1>')
_PARAGRAPHS_IN_CELL = re.compile(r"(?<=<t[dh]>)<p>|</p>(?=</t[dh]>)")


def convert(file: InputFile) -> tuple[str, dict[str, Any]]:
    with archives.seekable(file) as stream:
        try:
            _check(zipfile.ZipFile(stream))
            page = mammoth.convert_to_html(
                stream, style_map=_STYLES, transform_document=_code_by_font, convert_image=lambda image: []
            ).value
        except (zipfile.BadZipFile, KeyError, OSError) as error:
            raise InputError("it is damaged, or is no Word document; open it and save it again as .docx") from error
    title = _TITLE.search(page)
    matter = {"title": html.unescape(re.sub(r"<[^<>]*+>", "", title[1]))} if title else {}
    return with_labels(to_markdown(_PARAGRAPHS_IN_CELL.sub("", _TITLE.sub("", page, 1)), "html")), matter


def _check(document: zipfile.ZipFile) -> None:
    parts = [
        part
        for part in document.infolist()
        if "/media/" not in part.filename and "/embeddings/" not in part.filename and "/fonts/" not in part.filename
    ]
    if any(part.compress_type not in archives.BOUNDED_ZIP_METHODS for part in document.infolist()):
        raise InputError("it is packed in a way that Word never does; save it again")
    if sum(part.file_size for part in parts) > _MAX_XML_BYTES or any(
        part.file_size > 8 * _MAX_XML_BYTES for part in document.infolist()
    ):
        raise LimitError(f"it holds over {in_mib(_MAX_XML_BYTES)} of text and markup; split it")


@mammoth.transforms.paragraph  # type: ignore[untyped-decorator]
def _code_by_font(paragraph: Any) -> Any:
    """Few people use a style for code. They set it in Consolas or Courier."""
    runs = mammoth.transforms.get_descendants_of_type(paragraph, mammoth.documents.Run)
    if runs and all(is_code_font(run.font or "") for run in runs):
        return paragraph.copy(style_name="Code", style_id="Code")
    as_code = mammoth.transforms.run(
        lambda run: run.copy(style_name="HTML Code") if is_code_font(run.font or "") else run
    )
    return as_code(paragraph)
