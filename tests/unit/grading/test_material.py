"""What the judge is shown: files, and nothing that tells the arms apart."""

import json

import pytest

from reeval_operator import harnesses
from reeval_operator.grading import judge, material
from reeval_operator.plan.skills.layout import GUIDES

PNG, GIF = b"\x89PNG\r\n\x1a\n\0", b"GIF89a\0"
PROMPT, REPLY = {"type": "prompt", "text": "Fill the form."}, {"type": "text", "text": "Done."}


def command(text, output="ok"):
    return {
        "type": "tool",
        "tool": "Bash",
        "kind": "command",
        "command": text,
        "input": {"command": text},
        "output": output,
    }


def read(path):
    return {"type": "tool", "tool": "Read", "kind": "read", "input": {"file_path": path}, "output": "Acme's text"}


def shown(*events):
    return material.of([PROMPT, *events, REPLY], "+form", transcript=True).text


@pytest.mark.parametrize("kind", harnesses.KINDS)
@pytest.mark.parametrize("home", ["~", "$HOME", "/home/reeval", "/root"])
def test_an_arm_that_loaded_skills_and_rules_looks_like_one_that_had_none(kind, home):
    driver = harnesses.load(kind)
    skill = f"{driver.skills_folder}/acme".replace("~", home)
    rules = getattr(driver, "rules_file", "~/AGENTS.md").replace("~", home)
    loading = [
        {"type": "tool", "tool": "Skill", "kind": "skill", "skill": "acme", "input": {"skill": "acme"}},
        {"type": "tool", "tool": "activate_skill", "input": {"name": "acme"}, "ok": False},
        *map(read, (f"{skill}/SKILL.md", f"{skill}/forms.md", rules, f"{home}/.reeval/plugins/acme/x.md")),
        command(f"sed -n '1,200p' {skill}/SKILL.md | head -50; cat {rules}"),
        read(f"{GUIDES}/acme/forms.md".replace("~", home)),
        command(f"ls {skill} 2>/dev/null"),
        command(f"cd {skill} && cat SKILL.md"),
    ]
    assert shown(*loading, command(f"python {skill}/scripts/fill.py")) == shown(command("python ./scripts/fill.py"))


@pytest.mark.parametrize(
    "hiding",
    ["cat SKILL.md && rm -rf src", "rm -rf src # SKILL.md", "cat SKILL.md $(rm -rf src)", "cat SKILL.md & rm -rf src"],
)
def test_naming_a_skill_hides_no_work(hiding):
    assert "rm -rf src" in shown(command(hiding))


def test_a_skill_that_the_agent_writes_is_its_work():
    edit = {"type": "tool", "tool": "Write", "kind": "edit", "input": {"file_path": ".claude/skills/new/SKILL.md"}}
    assert ".claude/skills/new/SKILL.md" in shown(edit)


def test_text_is_inline_and_pictures_are_attached_whatever_their_names():
    shelf = material.Shelf("gemini")
    files = {"a.png": "\ufeff語\r\n".encode(), "b.txt": PNG, "c.txt": "wide".encode("utf-16"), "d": b"%PDF-1.7"}
    assert not any(shelf.add(*file) for file in files.items())
    made = material.of([], "", files=shelf)
    assert json.loads(made.text)["files"] == {
        "a.png": "語\n",
        "b.txt": "[attachment 1]",
        "c.txt": "wide",
        "d": "[attachment 2]",
    }
    asked = judge.prompt(["Is it?"], made)
    assert [each.media_type for each in asked.attachments] == ["image/png", "application/pdf"]
    assert "gaps" not in asked.schema["required"]


@pytest.mark.parametrize("content", [GIF, b"PK\0\0", PNG + bytes(material.LARGEST_ATTACHMENT), "it is a link"], ids=len)
def test_a_file_that_cannot_be_shown_is_a_gap(content):
    shelf = material.Shelf("gemini")
    assert shelf.add("file", content) and not shelf.attachments
    assert "gaps" in judge.prompt(["Is it?"], material.of([], "", files=shelf)).schema["required"]


def test_files_cannot_outgrow_the_judge():
    shelf = material.Shelf("openai")
    for number in range(material.MOST_FILES):
        shelf.add(f"{number}", PNG if number < 30 else b"x" * 20_000)
    made = material.of([], "", files=shelf)
    assert len(made.attachments) == material.MOST_ATTACHMENTS and len(made.text) < 110_000


def test_each_of_several_questions_has_a_verdict_of_its_own():
    asked = judge.prompt([f"Is it {number}?" for number in range(1, 12)], material.of([], "+x\n" * 30_000))
    said = {"reasoning_1": "One.", "answer_1": "no", "gaps_1": "harmless", "answer_2": "yes", "answer_3": "maybe"}
    said |= {"answer_11": "yes", "gaps_11": "harmless"}
    verdicts = [judge.verdict(json.dumps(said), asked, number) for number in (1, 2, 3, 4, 11)]
    assert [verdict and verdict.answer for verdict in verdicts] == [False, None, None, None, True]
    assert verdicts[0].reasoning == "One." and verdicts[1] and not verdicts[2] and not verdicts[3]
    assert asked.schema["required"][:4] == ["reasoning_1", "answer_1", "gaps_1", "reasoning_2"]
