import pytest

from fixbase.kb.text.phrases import flattened, parse_phrase


@pytest.mark.parametrize(
    ("phrase", "text", "around", "is_found"),
    [
        ("role * does not exist", 'FATAL:  Role "ada"\n│ does not exist', "", True),
        ("role * does not exist", "does not exist: role", "", False),
        ("role * does not exist", "role " + "x " * 200 + "does not exist", "", False),
        ("not a tty", '{"stderr": "the device is \\"not\\" a TTY\\n"}', "", True),
        ("Error: Cannot find module", "Cannot find module 'a'", "", True),
        ("Error: Cannot find module", "TS2307: Cannot find module 'a'", "", False),
        ("tty", "a pretty picture", "", False),
        ("KeyError + os.environ", "KeyError: 'HOME'", "x = os.environ['HOME']", True),
        ("KeyError + os.environ", "KeyError: 'HOME'", "x = row['HOME']", False),
        ("*", "anything", "", False),
        ("a.b (c", "xx a.b (c) yy", "", True),
    ],
)
def test_a_phrase_is_found_by_its_words_in_order(phrase, text, around, is_found):
    assert (parse_phrase(phrase).end_in(flattened(text), flattened(around)) is not None) == is_found
