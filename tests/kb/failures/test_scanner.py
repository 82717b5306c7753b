from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.kb.failures.scanner import Scanner

PHRASES = ["err", "fail", "panic", "denied", "no space", "错误"]
SCANNER = Scanner([*PHRASES, "\ne: ", "____"])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PHRASES, "FAIL", "fai", "no ", "é", "\0", "\n", " "])).map("".join))
def test_it_finds_the_lines_that_a_plain_search_finds(text):
    lines = text.lower().split("\n")
    assert SCANNER.lines(text.encode()) == [
        at for at, line in enumerate(lines) if any(each in line for each in PHRASES)
    ]


def test_no_phrase_is_lost_wherever_a_long_text_is_cut():
    assert SCANNER.lines(b"no space\n" * 40_000) == list(range(40_000))


def test_a_phrase_may_ask_for_the_start_of_a_line():
    assert SCANNER.lines(b"E: one\nsee: two\nfail\nE: four") == [0, 2, 3]


def test_names_can_be_left_out():
    assert SCANNER.lines(b"src/fail.c\nit_err, then panic\n____ test_a ____", in_names=False) == [1, 2]
