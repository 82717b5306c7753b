from fixbase.kb.failures import Baseline, find_failures

PASSING = "2031-03-04T05:06:07.1Z \x1b[31merror: cache a3f9 is cold after 31ms\x1b[0m\nall good"
FAILING = "error: cache 77b0c1 is cold after 4ms\nld: cannot find -lpear"


def test_a_line_that_a_passing_run_prints_is_no_cause():
    assert [failure.line for failure in find_failures(FAILING)] == [1, 2]
    assert [failure.line for failure in find_failures(FAILING, baseline=Baseline.of(PASSING))] == [2]


def test_a_known_heading_over_a_new_detail_is_a_cause():
    baseline = Baseline.of("error: the shelf reports:\n  no stock yet")
    assert find_failures("error: the shelf reports:\n  it is on fire", baseline=baseline)
    assert not find_failures("error: the shelf reports:\n  no stock yet", baseline=baseline)


def test_a_stored_baseline_holds_no_text_and_one_of_another_version_no_line():
    data = Baseline.of(PASSING).data
    assert b"cache" not in data
    assert Baseline(data).holds(["all  good", "all bad"]) == [True, False]
    assert Baseline(b"\xff" + data[1:]).holds(["all good"]) == [False]
