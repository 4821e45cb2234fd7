"""Evaluates one check against the sandbox as it stands."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from reeval_operator.contracts import pod_layout
from reeval_operator.durations import spell
from reeval_operator.grading import checks as facts
from reeval_operator.supervisor.output import Output, clip
from reeval_operator.supervisor.sandbox import files
from reeval_operator.supervisor.sockets import port_is_open

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from reeval_operator.contracts.attempt import Check, ModelRoute, Step
    from reeval_operator.grading.checks import Finding
    from reeval_operator.supervisor.agent.conversation import Conversation
    from reeval_operator.supervisor.diff.patch import Diff
    from reeval_operator.supervisor.sandbox.containers import Sandbox
    from reeval_operator.supervisor.sandbox.shell import Process

LARGEST_FILE = 16 << 20
REGEX_TIMEOUT = 10.0
SERVE_TIMEOUT = 120.0


class Checks:
    def __init__(self, sandbox: Sandbox, conversation: Conversation, diff: Diff, judge: ModelRoute | None) -> None:
        self.results: list[Check] = []
        self.logs: dict[str, str] = {}
        self.contacted: set[str] = set()  # by turns
        self._sandbox, self._conversation, self._diff, self._judge = sandbox, conversation, diff, judge
        self._started: list[Process] = []
        self._attempt_json = f"{sandbox.checks.folder}/attempt.json"

    def passes(self, step: Step, seconds: float) -> bool:
        try:
            holds, message = self._find(step, seconds)
        except _SlowRegex:
            holds, message = None, f"the regex took over {spell(REGEX_TIMEOUT)}; simplify it"
        if holds and step["negated"]:
            message = f"expected the opposite, but {message}"
        passed = holds is not None and holds != step["negated"]
        status: Any = "pass" if passed else "error" if holds is None else "fail"
        shown = "" if passed else clip(self._sandbox.safe(message), 2500)
        self.results.append({"name": step["name"], "status": status, "message": shown})
        return passed

    def clear_away(self) -> None:
        """Before a turn: ends what checks left running, but not what setup did."""
        while self._started:
            self._started.pop().kill()
        with suppress(FileNotFoundError):
            os.unlink(self._attempt_json)

    def _find(self, step: Step, seconds: float) -> Finding:
        kind, args = step["kind"], step["args"]
        if kind == "run":
            return self._run(step, seconds)
        if kind == "serve":
            return self._serve(step, seconds)
        if kind == "judge":
            return self._ask_judge(step)
        transcript = self._conversation.transcript
        with _regex_timeout():
            if kind == "hasFile":
                return self._has_file(args)
            if kind == "diff":
                return facts.in_diff(args, self._diff.changes())
            if kind == "reply":
                holds, found = facts.in_text(
                    args, transcript.reply, "the reply", whole=self._conversation.reply_is_whole
                )
                return holds, found + self._sandbox.tail(transcript.reply)
            if kind == "contacted":
                return facts.in_hosts(args["value"], self.contacted, whole=not self._sandbox.proxy.overflowed)
            if kind == "limits":
                return facts.within_limits(args, self._used())
            return facts.in_calls(kind, args, transcript.events, whole=not transcript.overflowed)

    def _has_file(self, args: dict[str, Any]) -> Finding:
        try:
            content = files.read(files.locate(args["path"]), LARGEST_FILE + 1)
        except (FileNotFoundError, NotADirectoryError) as error:
            return False, f"there is no file {args['path']}" + ("" if error.errno else f": {error.strerror}")
        except OSError as error:
            return None, f"{args['path']} cannot be read: {error.strerror}"
        text = content.decode(errors="replace")
        holds, found = facts.in_text(args, text, args["path"], whole=len(content) <= LARGEST_FILE)
        return holds, found + self._sandbox.tail(text)

    def _used(self) -> dict[str, float | None]:
        conversation = self._conversation
        calls = [call for call in conversation.calls if call["by"] == "agent"]
        tokens = sum(call["input"] + call["output"] + call["cacheRead"] + call["cacheWrite"] for call in calls)
        return {
            "tokens": tokens if calls else None,
            "toolCalls": None if conversation.transcript.overflowed else conversation.tool_calls,
            "duration": self._sandbox.clock.phases.get("agent", 0),
        }

    def _start(self, args: dict[str, Any], both: Output, stdout: Output) -> Process:
        so_far = {
            "transcript": self._conversation.transcript.events,
            "diff": {"files": self._diff.changes(), "patch": self._diff.patch()},
        }
        with open(self._attempt_json, "w") as file:
            file.write(json.dumps(so_far))
        env = self._sandbox.env("checks") | {
            "REEVAL_TURN": str(self._conversation.turn),
            "REEVAL_ATTEMPT_JSON": f"{pod_layout.CONTROL}/attempt.json",
            **({"PORT": str(args["port"])} if "port" in args else {}),
        }

        def out(data: bytes) -> None:
            both.write(data)
            stdout.write(data)

        process = self._sandbox.checks.start(args["value"], env, cwd=args.get("cwd", "."), out=out, err=both.write)
        self._started.append(process)
        return process

    def _run(self, step: Step, seconds: float) -> Finding:
        sandbox, args, both, stdout = self._sandbox, step["args"], Output(), Output()
        process = self._start(args, both, stdout)
        limit = min(args.get("timeout", seconds), seconds)
        in_time = sandbox.wait(process, limit)
        self.logs[step["name"]] = log = sandbox.log(both)
        if not in_time:
            return None, f"it timed out after {spell(limit)}{sandbox.tail(log)}"
        if process.exit_code != 0:
            holds = None if process.exit_code is None else False
            return holds, f"it {sandbox.ending(sandbox.checks, process)}{sandbox.tail(log)}"
        if "stdout" not in args:
            return True, f"it exited 0{sandbox.tail(log)}"
        with _regex_timeout():
            holds, found = facts.in_text(args["stdout"], stdout.text(), "its stdout", whole=not stdout.dropped)
        return holds, found + sandbox.tail(log)

    def _serve(self, step: Step, seconds: float) -> Finding:
        sandbox, args, both = self._sandbox, step["args"], Output()
        port, limit = args["port"], min(args.get("timeout", SERVE_TIMEOUT), seconds)
        if port_is_open(port):
            return None, f"port {port} was already open before the command ran"
        process = self._start(args, both, Output())
        deadline = sandbox.clock.now() + limit
        sandbox.wait(process, limit, lambda: port_is_open(port))
        # A command that exits 0 may have left its server in the background.
        while process.exit_code == 0 and not port_is_open(port) and sandbox.clock.now() < deadline:
            time.sleep(0.05)
        self.logs[step["name"]] = log = sandbox.log(both)
        if port_is_open(port):
            return True, f"port {port} opened"
        how = "timed out" if sandbox.clock.now() >= deadline else sandbox.ending(sandbox.checks, process)
        return False, f"it {how} before port {port} opened{sandbox.tail(log)}"

    def _ask_judge(self, step: Step) -> Finding:
        from reeval_operator.supervisor import judge

        relay, args = self._conversation.relay, step["args"]
        assert relay and self._judge
        events, patch = self._conversation.transcript.events, self._sandbox.safe(self._diff.patch())
        with self._sandbox.clock.stopped():  # a slow judge must not time the agent out
            answer, reasoning = judge.ask(
                relay, self._judge, args["question"], events, patch, args.get("transcript", False)
            )
        self.logs[step["name"]] = clip(self._sandbox.safe(reasoning), 128 << 10)
        return answer, f"the judge answered {'yes' if answer else 'no'}: {reasoning}"


class _SlowRegex(Exception):
    pass


@contextmanager
def _regex_timeout() -> Iterator[None]:
    """An agent's text can make a careless regex run for years."""

    def give_up(*_: object) -> None:
        raise _SlowRegex

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, REGEX_TIMEOUT)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
