import pytest

from reeval_operator.grading import scores
from reeval_operator.grading.checks import Finding, result

JUNIT = """<?xml version="1.0"?><testsuites><testsuite name="s" tests="9" failures="0">
<testcase name="a"/><testcase name="b"><system-out>error</system-out></testcase><testcase name="c"/>
<testcase name="d"><failure/></testcase><testcase name="e"><skipped/></testcase></testsuite></testsuites>"""


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("1", 1),
        (" 0.25\r\n", 0.25),
        (".5", 0.5),
        ("-0", 0),
        ('{"reward": 0.5, "seconds": 80}', 0.5),
        ('{"a": true, "b": 0, "c": 0.5}', 0.5),
        (JUNIT, 0.75),
        ('<testsuite xmlns="x"><error/><testcase/></testsuite>', 0.5),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_score_is_read_in_each_form(text, score, encoding):
    finding = scores.from_file("r", text.encode(encoding))
    assert (finding.score, finding.holds) == (score, score == 1)


@pytest.mark.parametrize(
    "text",
    [
        *("", "\n", "yes", "nan", "inf", "1.01", "-1", "80", "1 1", "[1]", "{}", '{"a": "1"}', '{"a": {"b": 1}}'),
        *('{"a": NaN}', '{"reward": 2}', '{"a": 1', '{"a":' * 100_000, "<a>", "<html/>", JUNIT[:-5]),
        "<testsuite><testcase><skipped/></testcase></testsuite>",
        '<?xml version="1.0" encoding="nothing"?><testcase/>',
        '<!DOCTYPE a [<!ENTITY e SYSTEM "file:///nowhere">]><testcase>&e;</testcase>',
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_undecided_and_never_zero(text):
    finding = scores.from_file("r", text.encode())
    assert (finding.holds, finding.score) == (None, None) and finding.message.startswith("r holds no score: ")


def conclude(*checks, trouble=None):
    """Each is a score, or "never" for one that did not run, and its step's options."""
    steps = [{"kind": "run", "name": "", "negated": False, "required": False, "args": {}} | own for _, own in checks]
    found = [Finding(score == 1, f"it scored {score}", score=score) for score, _ in checks if score != "never"]
    summary = scores.conclude([{"kind": "send"}, *steps], list(map(result, steps, found)), trouble)
    return summary["outcome"], summary["score"], summary["weight"], summary["message"]


def test_the_score_is_the_weighted_mean_and_a_pass_needs_every_check():
    assert conclude((1, {"weight": 3}), (0.5, {})) == ("fail", 3.5 / 4, 4, "it scored 0.5")
    assert conclude((1, {"weight": 0.1}), (1, {"weight": 0.2}), (1, {"weight": 0.7}))[:2] == ("pass", 1)


def test_a_check_that_never_ran_counts_as_zero():
    assert conclude((1, {}), ("never", {}), trouble="it crashed") == ("fail", 0.5, 2, "it crashed")


def test_a_reported_check_decides_nothing_unless_it_ends_the_steps():
    assert conclude((0, {"reportOnly": True}), (1, {})) == ("pass", 1, 1, "")
    assert conclude((0, {"reportOnly": True})) == ("pass", 1, 0, "")
    assert conclude((0, {"reportOnly": True, "required": True}), ("never", {})) == ("fail", 0, 1, "it scored 0")


def test_the_checks_after_a_score_below_its_floor_are_left_out():
    floor = {"args": {"stopBelow": 0.6}}
    assert conclude((1, floor), (0.5, floor), ("never", {}))[:3] == ("fail", 0.75, 2)
