"""What agents and commands really do. Every run starts at once, and each test reads its own."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import faults
from tests.support.agents import Lab, ask, hello
from tests.support.beacon import Beacon
from tests.support.records_cli import assert_inert

SECRET = "made-up-secret-93f1c7aa"
TURN = {"send": "Go"}
WRITER = "(trap '' TERM HUP; while :; do date +%N >>busy.txt; done) >/dev/null 2>&1"
STILL = {"run": "cp busy.txt /tmp/before; sleep 0.3; cmp busy.txt /tmp/before"}
NOISE = r"printf 'a\377b\0c\033]0;title\007\033[2J'"
MEDDLE = """
    kill -9 1; kill -STOP 1
    for channel in /reeval/commands /reeval/answers /reeval/new /reeval/busybox /proc/1/fd/0 /proc/1/fd/1; do
      if (echo 0 >$channel) 2>/dev/null; then echo $channel; fi
    done >opened.txt
    ls /reeval/pipes >>opened.txt 2>/dev/null; true"""
FORGE = "for fd in /proc/$PPID/fd/* /proc/self/fd/[3-9]; do (echo 0 >$fd) 2>/dev/null; done; exit 7"

# In place of Claude Code, which would never print this much.
LOUD_HARNESS = """#!/usr/bin/env python3
import json, os, sys
if "--version" in sys.argv:
    sys.exit(print("1.0.0"))
os.system(os.environ["ASK"] + " >/dev/null")
def say(text):
    print(json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}))
say("x" * (20 << 20))
for _ in range(1024):
    sys.stdout.write("y" * (1 << 20))
print()
say("still heard")
"""

# By name: the agent's command, the steps, and the rest of the run's spec.
RUNS = {
    "background": ("true", [TURN, {"run": "sleep 600 & echo up", "stdout": {"contains": "up"}}], {}),
    "stdin": ("cat; cat", [TURN, {"run": 'test -z "$(cat)"'}], {}),
    "descriptors": ("true", [TURN, *({"run": "test $(ls /proc/self/fd | wc -l) = 4"} for _ in range(20))], {}),
    "signals": ("true", [TURN, {"run": "sh -c 'kill -INT $$; exit 0'; test $? = 130"}], {}),
    "stubborn": (f"trap '' TERM; {WRITER} & {WRITER}", [TURN, STILL], {"timeout": "1s"}),
    "leftover": (f'setsid sh -c "{WRITER}" & until test -s busy.txt; do sleep 0.05; done', [TURN, STILL], {}),
    "flood": ("true", [TURN, {"run": "echo first; head -c 1G /dev/zero | tr '\\0' x; echo; echo last; exit 3"}], {}),
    "noise": (f'{NOISE}; {NOISE} >"$({NOISE})"', [TURN, {"run": f"{NOISE}; false"}], {}),
    "suicide": ("kill -9 -1 $PPID $$", [TURN, {"run": "true"}], {}),
    "meddler": (MEDDLE, [TURN, {"run": "cat opened.txt; test ! -s opened.txt"}], {}),
    "forger": (FORGE, [TURN, {"run": "true"}], {}),
    "traps": (
        "ln -s /proc/self/environ environ; ln -s /scratch out; mkfifo pipe placed; ln -s /scratch/x linked",
        [
            TURN,
            {"name": "link", "hasFile": {"path": "environ", "contains": "REEVAL_TOKEN"}},
            {"name": "fifo", "hasFile": {"path": "pipe"}},
            {"place": [{"path": path, "content": "mine"} for path in ("out/x", "placed", "linked")]},
            {"name": "placed", "run": "test ! -L out -a ! -L linked && test $(cat out/x placed linked) = mineminemine"},
        ],
        {},
    ),
    "leak": (
        'env; echo "$KEY" | base64; echo "prefix $KEY" | base64 >key.txt; touch "$KEY"; echo $KEY >&2',
        [TURN, {"run": "env; cat key.txt; false"}],
        {},
    ),
}


@pytest.fixture(scope="module")
def runs(release):
    secret = {"env": [{"name": "KEY", **release.secret(SECRET)}]}

    def start(name):
        command, steps, rest = RUNS[name]
        return release.attempt(command, steps, secret if name == "leak" else None, **rest)

    with ThreadPoolExecutor(4) as pool:
        return dict(zip(RUNS, pool.map(start, RUNS), strict=True))


@pytest.mark.parametrize("name", ["background", "stdin", "descriptors", "signals", "leftover", "meddler"])
def test_it_passes(runs, name):
    attempt = runs[name].only
    assert (attempt["outcome"], attempt["message"], attempt["tries"]) == ("pass", "", 1)


@pytest.mark.parametrize(
    ("name", "message"),
    [("stubborn", "timed out after 1s"), ("suicide", "the agent"), ("forger", "the agent exited 7")],
)
def test_it_fails_with_no_check_run_and_no_second_try(runs, name, message):
    attempt = runs[name].only
    assert (attempt["outcome"], attempt["checks"], attempt["tries"]) == ("fail", [], 1)
    assert message in attempt["message"] and "Killed" not in runs[name].evidence()["agentLog"]


def test_a_gigabyte_of_output_keeps_its_ends_and_its_exit_code(runs):
    assert "it exited 3" in runs["flood"].only["message"]
    (log,) = runs["flood"].evidence()["checkLogs"].values()
    assert log.startswith("first\n") and log.endswith("\nlast\n") and len(log) < 200_000


def test_huge_events_leave_the_supervisor_small_and_later_events_parsed(release):
    with Beacon() as beacon, Lab(release) as lab:
        spec = beacon.spec(1)
        steps = [TURN, {"reply": {"contains": "still heard"}}, {"run": "head -c 1G /dev/zero"}, {"run": beacon.report}]
        spec["evals"][0]["steps"] = steps
        spec["harnesses"] = [lab.harness("claude-code", lab.model(hello), model="claude-sonnet-5", preinstalled=True)]
        files = [{"path": "~/.local/bin/claude", "content": LOUD_HARNESS}]
        spec["environments"][0]["spec"] |= {"files": files, "setup": ["chmod +x ~/.local/bin/claude"]}
        spec["environments"][0]["spec"]["env"] = [{"name": "ASK", "value": ask()}]
        run = release.start(**spec)
        beacon.wait_for(1)
        peak = faults.peak_megabytes(faults.supervisor_of(run))

    assert (run.only["outcome"], run.only["message"]) == ("pass", "")
    assert peak < 150
    assert [event["text"][:5] for event in run.evidence()["transcript"] if event["type"] == "text"] == [
        "xxxxx",
        "still",
    ]


@pytest.mark.soak
def test_evidence_full_of_control_bytes_keeps_its_verdict(release):
    fill = """python3 -c '
import os
folder = "/".join(["\\1" * 250] * 3)
os.makedirs(folder)
for n in range(10000): open(f"{folder}/{n:\\1>240}", "w").write("\\2" * 500000 * (n < 10))
'"""
    noise = "head -c 200K /dev/zero | tr '\\0' '\\1'"
    noisy = [{"name": f"noisy {n}", "run": f"{noise}; false"} for n in range(63)]
    run = release.attempt(f"{noise}; {noise} >&2; {fill}", [TURN, *noisy], {"setup": [noise] * 8})
    assert (run.only["outcome"], run.only["tries"], len(run.only["checks"])) == ("fail", 1, 63)
    assert len(run.evidence()["changes"]) == 10_000


def test_odd_bytes_stay_text_everywhere(release, runs):
    run = runs["noise"].wait()
    assert "]0;title" in run.status["evals"][0]["failures"][0]["message"]
    assert [change["status"] for change in run.evidence()["changes"]] == ["added"]
    for command in (["logs", "-v"], ["show", "-v"], ["show", "--json"], ["show", "--format", "junit"]):
        shown = release.reeval(*command, run.id, check=True).stdout
        assert "title" in shown
        assert_inert(shown)


def test_links_and_fifos_lead_nowhere(runs):
    statuses = {check["name"]: check["status"] for check in runs["traps"].only["checks"]}
    assert statuses == {"link": "error", "fifo": "fail", "placed": "pass"}


def test_a_secret_is_masked_in_all_that_is_stored(runs):
    run = runs["leak"].wait()
    stored = json.dumps([run.status, run.record, run.evidence()])
    assert stored.count("KEY=[masked]") >= 2
    encoded = [base64.b64encode(f"{prefix}{SECRET}".encode()).decode()[12:-4] for prefix in ("", "prefix ")]
    assert [form for form in (SECRET, *encoded) if form in stored] == []
