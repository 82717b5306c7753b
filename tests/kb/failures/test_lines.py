import pytest

from fixbase.kb.failures.lines import is_code, is_error, tells_of_trouble


@pytest.mark.parametrize(
    ("line", "error", "trouble", "code"),
    [
        ("ld: cannot find -lpear", True, True, False),
        ("KeyError: 'pear'", True, True, False),
        ("Msg 208, Level 16, State 1", True, False, False),
        ("Error when saving a basket", False, True, False),
        ("I get this error: nothing is saved", False, True, False),
        ("the till won't start", False, True, False),
        ("for row in rows:", False, False, True),
        ("for me it works", False, False, False),
        ("ada@shop:~$ make", False, False, True),
        ("at shop.Till.open(Till.java:9)", False, False, True),
        ("till.open() does the same on a laptop.", False, False, False),
    ],
)
def test_what_a_line_is(line, error, trouble, code):
    assert (is_error(line), tells_of_trouble(line), is_code(line)) == (error, trouble, code)
