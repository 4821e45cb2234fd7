"""Takes the checks of one attempt: gathers their evidence from the sandbox, and leaves the deciding to `grading`."""

from __future__ import annotations

import json
import os
import signal
import time
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from reeval_operator.contracts import pod_layout
from reeval_operator.durations import spell
from reeval_operator.errors import InfraError
from reeval_operator.grading import commands
from reeval_operator.grading.checks import CHECKS, Finding, Observed, in_text, result
from reeval_operator.providers import tokens
from reeval_operator.supervisor.output import Output, clip
from reeval_operator.supervisor.sandbox import files
from reeval_operator.supervisor.sockets import port_is_open

if TYPE_CHECKING:
    from collections.abc import Iterator

    from reeval_operator.contracts.attempt import Check, Spec, Step
    from reeval_operator.supervisor.agent.conversation import Conversation
    from reeval_operator.supervisor.diff.patch import Diff
    from reeval_operator.supervisor.sandbox.containers import Sandbox
    from reeval_operator.supervisor.sandbox.shell import Process

LARGEST_FILE = 16 << 20
REGEX_TIMEOUT = 10.0
SERVE_TIMEOUT = 120.0
SURVEY_TIMEOUT = 10.0


class Checks:
    def __init__(self, sandbox: Sandbox, conversation: Conversation, diff: Diff, spec: Spec) -> None:
        self.results: list[Check] = []
        self.logs: dict[str, str] = {}
        self.contacted: set[str] = set()  # the hosts that turns asked for
        self._sandbox, self._conversation, self._diff, self._judge = sandbox, conversation, diff, spec["judge"]
        self._metered = bool(spec["agent"] and spec["agent"]["route"])
        self._started: list[Process] = []
        self._absent: set[str] = set()  # programs that checks name, and that were not there before the first turn
        self._attempt_json = f"{sandbox.checks.folder}/attempt.json"
        self._in_pod = {"run": self._run, "serve": self._serve, "hasFile": self._has_file, "judge": self._ask_judge}

    def survey(self, steps: list[Step]) -> None:
        """Notes which programs the environment lacks, so that their absence is not put down to the agent."""
        named = {program for step in steps for program in _programs(step)}
        if not named:
            return
        script = f'for p in {" ".join(named)}; do command -v "$p" >/dev/null || test -e "$p" || echo "$p"; done'
        sandbox, printed = self._sandbox, Output()
        process = sandbox.checks.start(script, sandbox.env("checks"), out=printed.write, err=Output().write)
        sandbox.wait(process, SURVEY_TIMEOUT)
        self._absent = set(printed.text().split())

    def take(self, step: Step, seconds: float) -> Check:
        try:
            if step["kind"] in self._in_pod:
                finding = self._in_pod[step["kind"]](step, seconds)
            else:
                observed = self._observed()
                with _regex_timeout():
                    finding = CHECKS[step["kind"]](step["args"], observed)
        except _SlowRegex:
            finding = Finding(None, f"the regex took over {spell(REGEX_TIMEOUT)}; simplify it")
        check = result(step, finding)
        if check["message"]:
            check["message"] = clip(self._sandbox.safe(check["message"]) + self._sandbox.tail(finding.quote), 2500)
        if self._absent.intersection(_programs(step)):
            check["lackedProgram"] = True
        self.results.append(check)
        return check

    def clear_away(self) -> None:
        """Ends what checks left running, but not what setup did, so that the next turn finds nothing of theirs."""
        while self._started:
            self._started.pop().kill()
        with suppress(FileNotFoundError):
            os.unlink(self._attempt_json)

    def _observed(self) -> Observed:
        conversation, transcript = self._conversation, self._conversation.transcript
        whole = {
            "events": transcript.whole,
            "reply": conversation.reply_is_whole,
            "hosts": not self._sandbox.proxy.overflowed,
        }
        return Observed(
            events=transcript.happened,
            reply=transcript.reply,
            changes=self._diff.changes(),
            hosts=self.contacted,
            arrivals=conversation.arrivals(),
            skills_present=conversation.skills_present(),
            skills_loaded=conversation.skills_loaded(),
            used=self._used(),
            partial=[part for part in whole if not whole[part]],
        )

    def _used(self) -> dict[str, float | None]:
        transcript = self._conversation.transcript
        used = {
            "toolCalls": transcript.tool_calls if transcript.whole else None,
            "duration": self._sandbox.clock.phases.get("agent", 0),
        }
        if self._metered:
            calls = [call for call in self._conversation.calls if call["by"] == "agent"]
            used["tokens"] = sum(map(tokens.total, calls)) if calls else None
        return used

    def _has_file(self, step: Step, seconds: float) -> Finding:
        path = step["args"]["path"]
        try:
            content = files.read(files.locate(path), LARGEST_FILE + 1)
        except (FileNotFoundError, NotADirectoryError) as error:
            return Finding(False, f"there is no file {path}" + ("" if error.errno else f": {error.strerror}"))
        except OSError as error:
            return Finding(None, f"{path} cannot be read: {error.strerror}")
        with _regex_timeout():
            return in_text(step["args"], content.decode(errors="replace"), path, whole=len(content) <= LARGEST_FILE)

    def _start(self, step: Step) -> _Command:
        args, transcript = step["args"], self._conversation.transcript
        so_far = {
            "transcript": transcript.happened,
            "transcriptIsWhole": transcript.whole and transcript.outputs_whole,
            "diff": {"files": self._diff.changes(), "patch": self._diff.patch()},
        }
        with open(self._attempt_json, "w") as file:
            file.write(json.dumps(so_far))
        env = self._sandbox.env("checks") | {
            "REEVAL_TURN": str(self._conversation.turn),
            "REEVAL_ATTEMPT_JSON": f"{pod_layout.CONTROL}/attempt.json",
            **({"PORT": str(args["port"])} if "port" in args else {}),
        }
        command = _Command(self._sandbox, step, env)
        self._started.append(command.process)
        return command

    def _run(self, step: Step, seconds: float) -> Finding:
        args, transcript = step["args"], self._conversation.transcript
        command, limit = self._start(step), min(args.get("timeout", seconds), seconds)
        in_time = self._sandbox.wait(command.process, limit)
        self.logs[step["name"]] = log = self._sandbox.log(command.both)
        if not in_time:
            return Finding(None, f"it timed out after {spell(limit)}", log)
        if "REEVAL_ATTEMPT_JSON" in args["value"] and not (transcript.whole and transcript.outputs_whole):
            return Finding(None, "it reads the transcript, and a part of that was lost", log)
        succeeded, how = command.ending()
        if not succeeded or "stdout" not in args:
            return Finding(succeeded, how, log)
        with _regex_timeout():
            finding = in_text(args["stdout"], command.stdout.text(), "its stdout", whole=not command.stdout.dropped)
        return finding._replace(quote=log)

    def _serve(self, step: Step, seconds: float) -> Finding:
        sandbox, args = self._sandbox, step["args"]
        port, limit = args["port"], min(args.get("timeout", SERVE_TIMEOUT), seconds)
        if port_is_open(port):
            return Finding(None, f"port {port} was already open before the command ran")
        command, deadline = self._start(step), sandbox.clock.now() + limit
        in_time = sandbox.wait(command.process, limit, lambda: port_is_open(port))
        # A command that exits 0 may have left its server in the background.
        while command.process.exit_code == 0 and not port_is_open(port) and sandbox.clock.now() < deadline:
            time.sleep(0.05)
        self.logs[step["name"]] = log = sandbox.log(command.both)
        if port_is_open(port):
            return Finding(True, f"port {port} opened")
        if not in_time:
            return Finding(None, f"it timed out before port {port} opened", log)
        succeeded, how = command.ending()
        return Finding(None if succeeded is None else False, f"{how} before port {port} opened", log)

    def _ask_judge(self, step: Step, seconds: float) -> Finding:
        from reeval_operator.supervisor import judge

        relay, args = self._conversation.relay, step["args"]
        assert relay and self._judge
        transcript = self._conversation.transcript
        if len(transcript.events) < len(transcript.happened) or (args.get("transcript") and not transcript.whole):
            return Finding(None, "a part of the transcript was lost, so the judge was not asked")
        events, patch = transcript.events, self._sandbox.safe(self._diff.patch())
        try:
            with self._sandbox.clock.stopped():  # a slow judge must not time the agent out
                answer, reasoning = judge.ask(
                    relay, self._judge, args["question"], events, patch, args.get("transcript", False)
                )
        except InfraError as fault:
            # An agent's text can confuse a judge, and that must not win a failed attempt another try.
            failed = any(check["status"] != "pass" and "unavailable" not in check for check in self.results)
            if failed and fault.reason == "JudgeMalformed":
                return Finding(None, str(fault))
            raise
        self.logs[step["name"]] = clip(self._sandbox.safe(reasoning), 128 << 10)
        said = {True: "answered yes", False: "answered no", None: "could not tell"}[answer]
        return Finding(answer, f"the judge {said}: {reasoning}")


class _Command:
    """The shell command of a `run` or `serve` check, and what it prints."""

    def __init__(self, sandbox: Sandbox, step: Step, env: dict[str, str]) -> None:
        self.both, self.stdout, self._stderr = Output(), Output(), Output()
        self._sandbox, self._text = sandbox, step["args"]["value"]
        # A wrapper can hide that its child ran out of memory. Asking takes time, and only `not` could pass on that.
        self._memory_kills = sandbox.checks.memory_kills() if step["negated"] else None
        cwd = step["args"].get("cwd", ".")
        self.process = sandbox.checks.start(self._text, env, cwd=cwd, out=self._write_out, err=self._write_err)

    def ending(self) -> tuple[bool | None, str]:
        """Whether it succeeded, or None if it did not run to its own end, and the same in words."""
        shell, code = self._sandbox.checks, self.process.exit_code
        how = "it exited 0" if code == 0 else f"it {self._sandbox.ending(shell, self.process)}"
        if why := commands.unfinished(self._text, code, self._stderr.text()):
            return None, how if code is None else f"{how} ({why})"
        if code and self._memory_kills is not None and shell.memory_kills() > self._memory_kills:
            return None, how
        return code == 0, how

    def _write_out(self, data: bytes) -> None:
        self.both.write(data)
        self.stdout.write(data)

    def _write_err(self, data: bytes) -> None:
        self.both.write(data)
        self._stderr.write(data)


def _programs(step: Step) -> list[str]:
    """The programs that a check's command names, with the home folder spelled out."""
    if step["kind"] not in ("run", "serve"):
        return []
    named = commands.programs(step["args"]["value"])
    return [name.replace("$HOME", pod_layout.HOME).replace("~", pod_layout.HOME) for name in named]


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
