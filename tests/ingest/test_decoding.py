import pytest

from fixbase.ingest.inputs import CHUNK_BYTES, InputFile

TEXTS = {
    "cp1252": ["It doesn’t start", "Der Schlüssel ist ungültig", "configuração", "£5 — “quoted”", "il y a à faire"],
    "cp1251": ["Ошибка: файл не найден", "npm не работает", "ОШИБКА", "Сбой"],
    "gb18030": ["找不到模块 requests", "安装失败，请重试", "错误", "無法連線到伺服器"],
    "shift_jis": ["モジュールが見つかりません", "エラー: 接続できない", "設定", "pipで失敗"],
}


def both_ways(data):
    file = InputFile.from_bytes(data, "page")
    assert "".join(file.pieces()) == file.text()
    return file.text(), file.doubts


@pytest.mark.parametrize(("codec", "text"), [(codec, text) for codec, texts in TEXTS.items() for text in texts])
def test_a_few_words_are_enough_to_tell_legacy_encodings(codec, text):
    page = f"Traceback (most recent call last):\n{text}\nexit 1\n"
    decoded, (doubt,) = both_ways(page.encode(codec))
    assert decoded == page
    assert "save it as UTF-8" in doubt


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


def test_one_bad_byte_does_not_make_utf8_something_else():
    text, (doubt,) = both_ways("Ошибка сборки".encode() + b"\xff\n")
    assert text == "Ошибка сборки\ufffd\n"
    assert "replaced" in doubt


def test_a_declared_encoding_is_believed_unless_the_text_belies_it():
    page = '<meta charset="koi8-r">Ошибка сборки'
    assert both_ways(page.encode("koi8-r")) == (page, set())
    page = '<meta charset="iso-8859-1">Ошибка сборки'
    assert both_ways(page.encode("cp1251"))[0] == page
