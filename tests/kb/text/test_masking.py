import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.kb.index.messages import Message
from fixbase.kb.text.masking import MAX_SIGNATURE, mask, signature
from fixbase.kb.text.terms import terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/home/a/app/main.c:10:5: error: oops", "C:\\work\\main.c:7:1: error: oops"),
        ("dial tcp 10.0.0.7:5432: refused", "dial tcp 192.168.1.20:6543: refused"),
        ("bad object 3f2a9c1d77e0", "bad object 9bc04e11aa52"),
        ("GET https://a.example/x?y=1 failed", "GET https://b.example/z failed"),
        ("at 2025-01-02T03:04:05Z on line 12", "at 2019-11-30 23:59:59 on line 7"),
        ("<Pool at 0x7f12ab34cd00> is closed", "<Pool at 0x10aa55f0> is closed"),
    ],
)
def test_one_error_has_one_signature(one, other):
    assert signature(one) == signature(other)


@pytest.mark.parametrize("kept", ["0x80070005", "ORA-00942", "exit code 137", "EADDRINUSE", "'yaml'", "apps/v1", "I/O"])
def test_deciding_words_stay(kept):
    assert kept in mask(f"failed with {kept} again")


def test_a_path_keeps_its_last_part():
    assert mask("cannot open /var/run/docker.sock") == "cannot open <path> docker.sock"


def test_a_message_tells_names_and_codes_from_wording():
    [message] = Message.readings('ERROR: role "auditor" does not exist in shop_db (exit status 64, ENOENT)')
    assert {"auditor", "shop_db"} <= set(message.names.split())
    assert "role" not in message.names
    assert set(message.codes.split()) == {"64", "enoent"}


def test_a_translated_message_is_also_read_into_english():
    _, english = Message.readings("Datei oder Verzeichnis nicht gefunden")
    assert set(terms("file directory")) <= set(english.terms.split())


def test_an_identifier_inside_chinese_is_a_term_of_its_own():
    assert {"pooltimeouterror", "错误"} <= set(terms("运行时出现PoolTimeoutError错误"))


@given(st.text(st.characters(exclude_categories=[])) | st.text("a1/\\:.-_'\"`<>@ \n"))
@settings(derandomize=True, deadline=None, max_examples=300)
def test_any_text_gives_a_storable_signature_and_a_reading(text):
    masked = signature(text)
    assert len(masked.encode().decode()) <= MAX_SIGNATURE
    assert "\0" not in masked
    printed = Message.readings(masked)[0]
    assert set(printed.names.split()) <= set(printed.terms.split())
