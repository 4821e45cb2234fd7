import pytest

from reeval_operator.grading import checks as facts

CHANGES = [{"path": "src/App.tsx", "status": "modified"}, {"path": "README.md", "status": "added"}]
EVENTS = [
    {"type": "text", "text": "I ran rm -rf"},
    {"type": "tool", "tool": "Bash", "kind": "command", "command": "npm install lodash", "input": {"why": "é"}},
    {"type": "tool", "tool": "mcp__docs__find", "kind": "mcp", "server": "docs", "mcpTool": "find"},
    {"type": "tool", "tool": "Skill", "kind": "skill", "skill": "acme:deploy"},
]


@pytest.mark.parametrize(
    ("wanted", "holds"),
    [
        ({"equals": [{"path": "README.md"}, {"path": "./src/App.tsx", "status": "modified"}]}, True),
        ({"equals": [{"path": "README.md"}, {"path": "src/App.tsx", "status": "added"}]}, False),
        ({"equals": [{"path": "README.md"}]}, False),
        ({"equals": []}, False),
        ({"touches": ["src/", "*.md"]}, True),
        ({"touches": ["src/", "*.py"]}, False),
        ({"within": ["src/", "*.md"]}, True),
        ({"within": ["src/"]}, False),
        ({"within": ["!*.md"]}, False),
    ],
)
def test_checks_on_the_diff(wanted, holds):
    assert facts.in_diff(wanted, CHANGES)[0] is holds


@pytest.mark.parametrize(
    ("kind", "wanted", "holds"),
    [
        ("agentRan", {"matches": "npm install .*lodash"}, True),
        ("agentRan", {"contains": "rm -rf"}, False),
        ("calledTool", {"name": "Bash", "input": {"contains": "é"}}, True),
        ("calledTool", {"name": "command"}, True),
        ("calledTool", {"name": "Bash", "input": {"contains": "other"}}, False),
        ("calledMcp", {"server": "docs"}, True),
        ("calledMcp", {"server": "docs", "tool": "other"}, False),
        ("usedSkill", {"value": "deploy"}, True),
        ("usedSkill", {"value": "acme"}, False),
    ],
)
def test_checks_on_calls_cannot_tell_from_part_of_a_transcript(kind, wanted, holds):
    assert facts.in_calls(kind, wanted, EVENTS, whole=True)[0] is holds
    assert facts.in_calls(kind, wanted, EVENTS, whole=False)[0] is (holds or None)


def test_text_must_meet_every_term():
    wanted = {"contains": "a", "matches": "b$"}
    assert facts.in_text(wanted, "ab", "it")[0]
    assert facts.in_text(wanted, "ba", "it") == (False, 'it does not contain "a" and match "b$"')
    assert facts.in_text(wanted, "b", "it", whole=False)[0] is None


def test_what_is_not_known_passes_neither_way():
    assert facts.in_hosts("*.a.test", {"b.a.test"}, whole=False)[0]
    assert [facts.in_hosts("a.test", {"b.test"}, whole=whole)[0] for whole in (True, False)] == [False, None]
    used = {"tokens": None, "toolCalls": 3, "duration": 61}
    assert facts.within_limits({"toolCalls": 3}, used)[0]
    assert facts.within_limits({"tokens": 9}, used)[0] is None
    assert facts.within_limits({"tokens": 9, "duration": 60}, used) == (False, "duration: 1m1s, over the limit of 1m")
