import pytest

from fixbase.api.common.pastes import log_text
from fixbase.ingest.files.walk import read_file
from fixbase.ingest.inputs import CHUNK_BYTES, InputFile, ReadOptions
from fixbase.kb.exceptions import InputError

TEXTS = {
    "cp1252": ["It doesn’t start", "Der Schlüssel ist ungültig", "configuração", "£5 — “quoted”", "il y a à faire"],
    "cp1251": ["Ошибка: файл не найден", "npm не работает"],
    "gb18030": ["找不到模块 requests", "安装失败，请重试", "無法連線到伺服器"],
    "shift_jis": [
        "モジュールが見つかりません",
        "エラー: 接続できない",
        "pipで失敗",
        "エラー: モジュール C:\\work を読み込めません。設定を確認してください。",
    ],
    "cp850": ["Le chemin d'accès spécifié est introuvable"],
    "cp866": ["Ошибка: файл не найден"],
}


def both_ways(data, encoding=None):
    file = InputFile.from_bytes(data, "page")
    file.encoding = encoding
    assert "".join(file.pieces()) == file.text()
    return file.text(), file.doubts


@pytest.mark.parametrize(("codec", "text"), [(codec, text) for codec, texts in TEXTS.items() for text in texts])
def test_a_legacy_encoding_is_guessed_with_a_notice(codec, text):
    page = f"Traceback (most recent call last):\n{text}\nexit 1\n"
    decoded, (doubt,) = both_ways(page.encode(codec))
    assert decoded == log_text(page.encode(codec)) == page
    assert "--encoding" in doubt


@pytest.mark.parametrize(
    ("codec", "text"), [("cp1251", "ОШИБКА"), ("cp1251", "Сбой"), ("gbk", "错误"), ("sjis", "設定")]
)
def test_a_named_encoding_reads_what_is_too_short_to_guess(codec, text):
    table = f"problem,fix\n{text},Restart it\n".encode(codec)
    (thread,) = read_file(InputFile.from_bytes(table, "t.csv"), ReadOptions(encoding=codec))
    assert text in thread.title + thread.body
    assert log_text(text.encode(codec), codec) == text


@pytest.mark.parametrize("name", ["klingon", "punycode", "base64"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(InputError, match=name):
        ReadOptions(encoding=name)


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_unicode_and_line_ends(codec, line_end):
    page = "error: café\n找不到 🙂\n"
    assert both_ways(page.replace("\n", line_end).encode(codec)) == (page, set())


def test_the_first_accent_may_come_late():
    page = "plain line\n" * 60_000 + "déjà vu\n"
    assert both_ways(page.encode("cp1252"))[0] == page


@pytest.mark.parametrize("tail", ["\r\nx", "é\n"])
def test_a_chunk_may_end_inside_a_character_or_line_end(tail):
    page = "\n" + "x" * (CHUNK_BYTES - 2) + tail
    assert both_ways(page.encode()) == (page.replace("\r\n", "\n"), set())


def test_bytes_that_the_named_encoding_lacks_are_replaced_with_a_notice():
    text, (doubt,) = both_ways("Ошибка сборки".encode() + b"\xff\n", "utf-8")
    assert text == "Ошибка сборки\ufffd\n"
    assert "replaced" in doubt


@pytest.mark.parametrize(
    ("codec", "text"), [("koi8-r", "Ошибка сборки"), ("Shift_JIS", "C:\\設定"), ("gb2312", "错误")]
)
def test_a_declared_encoding_is_believed(codec, text):
    page = f'<meta charset="{codec}">{text}'
    assert both_ways(page.encode(codec))[0] == page
    mail = f"Subject: a\nContent-Type: text/plain; charset={codec}\n\n{text}"
    assert next(read_file(InputFile.from_bytes(mail.encode(codec), "a.eml"))).body == text


def test_a_log_full_of_colour_is_text():
    log = "\x1b[31merror\x1b[0m: no \x1b[1mcafé\x1b[0m\n"
    assert log_text(log.encode()) == log
    assert log_text(log.replace("é", "e").encode()) == log.replace("é", "e")
