import pytest

from fixbase.kb.text.cleaning import clean_paste


@pytest.mark.parametrize(
    "raw",
    [
        "\x1b[1;31mdisk is full\x1b[0m\r",
        "^[[31mdisk is full^[[0m",
        "10%\r80%\rdisk is full",
        "2031-03-04T05:06:07.1234567Z ##[error]disk is full",
        "2031-03-04T05:06:07.123456Z 01E disk is full",
        "[2031-03-04T05:06:07.123Z] disk is full",
        "build\tRun tests\t2031-03-04T05:06:07.1234567Z disk is full",
        "\x1b_bk;t=1930000000000\x07disk is full",
        "updater | 2031/03/04 05:06:07 disk is full",
        "shelf.a (local-exec): disk is full",
        "#14 3.207 disk is full",
        "web-1  | 2031/03/04 05:06:07 disk is full",
        "│ disk is full    │",
        "\ufeffdisk\xa0is full\0",
    ],
)
def test_only_the_programs_words_remain(raw):
    assert clean_paste(f"{raw}\n{raw}") == "disk is full\ndisk is full"


@pytest.mark.parametrize("line", ["    7 | int x = y;", "main.c:12:30: error: no", "a[0] | b", "[ERROR] no"])
def test_output_that_resembles_a_prefix_stays(line):
    assert clean_paste(line) == line


def test_the_parts_of_a_gitlab_line_are_joined_and_the_line_count_is_kept():
    parts = ["0aE disk", "0aE+ is", "0aE+ full", "00O next"]
    trace = "\n".join(f"2031-03-04T05:06:07.123456Z {part}" for part in parts)
    assert clean_paste(trace) == "disk is full\n\n\nnext"
